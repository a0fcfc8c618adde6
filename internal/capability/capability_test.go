package capability

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

func TestOnlyWhatChangesResultsChangesTheWords(t *testing.T) {
	clang := toolchain.Clang{Path: "/a/clang", Build: "Debian clang version 19.1.7 (3)", Triple: "x86_64-pc-linux-gnu", Library: "/a/libLLVM.so"}
	moved, patched, bare, arm := clang, clang, clang, clang
	moved.Path, moved.Library = "/b/clang", "/b/libLLVM.so"
	patched.Build, bare.Library, arm.Triple = "Ubuntu clang version 19.1.7 (1)", "", "aarch64-linux-gnu"
	runtime := ort.Info{Version: "1.22.0", Build: "git-commit-id=1", Library: "/a", Threads: 1, CPU: "AMD EPYC (family 25, model 1)"}
	elsewhere, rebuilt, newer := runtime, runtime, runtime
	elsewhere.Library, elsewhere.Threads = "/b", 4
	rebuilt.Build, newer.CPU = "git-commit-id=1, build type=Debug", "AMD EPYC (family 25, model 17)"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{NativeLLVM(&clang), NativeLLVM(&moved), true},
		{NativeLLVM(&clang), NativeLLVM(&patched), false},
		{NativeLLVM(&clang), NativeLLVM(&bare), false},
		{NativeLLVM(&clang), NativeLLVM(&arm), false},
		{ORT(runtime), ORT(elsewhere), true},
		{ORT(runtime), ORT(rebuilt), false},
		{ORT(runtime), ORT(newer), false},
	} {
		if (c.a == c.b) != c.same {
			t.Errorf("%q and %q: same is %v, want %v", c.a, c.b, !c.same, c.same)
		}
	}
}
