//go:build unix

package toolchain

import (
	"os/exec"
	"syscall"
)

// Supported is nil on a system where burnish can use LLVM.
func Supported() error { return nil }

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
