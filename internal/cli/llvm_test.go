package cli

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// TestPlay steps through environments that need no compiler.
func TestPlay(t *testing.T) { runLearningScripts(t, "testdata/play", "TERM", "xterm") }

func TestLLVMTools(t *testing.T) {
	runLearningScripts(t, "testdata/llvm", toolchain.ClangEnv, llvmtest.Clang(t).Path)
}
