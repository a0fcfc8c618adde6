// Package capability spells what a machine has, in words that a task's needs and a
// worker's offers are compared by. Two machines with the same words give the same
// results. It knows nothing of tasks or of clusters.
package capability

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// NativeLLVM names a compiler's build and its default target, such as "Debian clang version 19.1.7 (3+b1)
// for x86_64-pc-linux-gnu". Vendors patch their releases, so a version is not enough.
func NativeLLVM(c *toolchain.Clang) string {
	if c.Library == "" {
		return c.Build + " for " + c.Triple + " without libLLVM"
	}
	return c.Build + " for " + c.Triple
}

// ORT names a build of ONNX Runtime and the processor that it is timed on. A build goes by its commit,
// as in a run's summary. Its variant is a digest of its options and providers.
func ORT(info ort.Info) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", info.Build, info.Providers))
	build := fmt.Sprintf("variant %x", digest[:3])
	if _, rest, found := strings.Cut(info.Build, "git-commit-id="); found {
		commit, _, _ := strings.Cut(rest, ",")
		build = fmt.Sprintf("build %.10s, %s", commit, build)
	}
	return fmt.Sprintf("ONNX Runtime %s (%s) on %s", info.Version, build, info.CPU)
}
