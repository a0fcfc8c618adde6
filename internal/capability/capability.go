// Package capability spells what a machine has, in words that a task's needs and a
// worker's offers are compared by. Two machines with the same words give the same
// results. It knows nothing of tasks or of clusters.
package capability

import (
	"crypto/sha256"
	"fmt"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// LLVM names a compiler's build, such as "Debian clang version 19.1.7 (3+b1)". Vendors patch
// their releases, so a version is not enough. It suits work that names its own target.
func LLVM(c *toolchain.Clang) string {
	if c.Library == "" {
		return c.Build + " without libLLVM"
	}
	return c.Build
}

// NativeLLVM adds the default target, for work that names none.
func NativeLLVM(c *toolchain.Clang) string { return LLVM(c) + " for " + c.Triple }

// ORT names a build of ONNX Runtime and the processor that it is timed on.
func ORT(info ort.Info) string {
	build := sha256.Sum256(fmt.Appendf(nil, "%q %q", info.Build, info.Providers))
	return fmt.Sprintf("ONNX Runtime %s (build %x) on %s", info.Version, build[:4], info.CPU)
}
