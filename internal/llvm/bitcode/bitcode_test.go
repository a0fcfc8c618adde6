package bitcode

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func TestCheckKnowsTheWriter(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for _, triple := range []string{"x86_64-linux-gnu", "arm64-apple-macos"} {
			args := []string{"--target=" + triple, "-w", "-x", "c", "-", "-c", "-emit-llvm", "-o", "-"}
			out, err := toolchain.Run(t.Context(), toolchain.Command{Path: clang.Path, Args: args, Stdin: []byte("int x;")})
			if err != nil {
				t.Fatal(err)
			}
			if err := Check("a.bc", out.Stdout, clang.Major); err != nil {
				t.Errorf("%s: %v", triple, err)
			}
			if err := Check("a.bc", out.Stdout, clang.Major-1); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "newer") {
				t.Errorf("%s, read by the version before: %v", triple, err)
			}
			// Damage is left for LLVM to find, and must not trip the reader.
			for i := range 64 {
				spoiled := slices.Clone(out.Stdout)
				spoiled[i] ^= 0xff
				if err := errors.Join(Check("a.bc", spoiled, 99), Check("a.bc", spoiled[:i], 99)); err != nil && !errors.Is(err, fault.ErrInput) {
					t.Errorf("byte %d: %v", i, err)
				}
			}
		}
	})
}
