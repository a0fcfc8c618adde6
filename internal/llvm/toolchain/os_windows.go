package toolchain

import "os/exec"

func isolate(*exec.Cmd) {}
