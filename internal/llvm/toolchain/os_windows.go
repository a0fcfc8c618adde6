package toolchain

import (
	"os/exec"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Supported is nil on a system where burnish can use LLVM. This is none.
func Supported() error { return fault.Inputf("%w", onWindows{}) }

// onWindows counts as a machine without clang, on which everything else works.
type onWindows struct{}

func (onWindows) Error() string {
	return "burnish for Windows has no LLVM, which C, C++ and the LLVM environments need; use burnish for Linux, under WSL"
}

func (onWindows) Unwrap() error { return ErrNoClang }

func isolate(*exec.Cmd) {}
