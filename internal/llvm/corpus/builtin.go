package corpus

import (
	"context"
	"embed"
	"path"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// Recorded episodes name these programs, so a change to what one compiles to
// needs a new version of the dataset.
//
//go:embed programs
var embedded embed.FS

// Builtins returns the programs that are part of the binary. Each is one file
// that needs only the standard library and -lm, prints one line, and exits
// with status 0 only if its own checks pass.
func Builtins() []*Program {
	entries, _ := embedded.ReadDir("programs") // the compiler has checked that it exists
	var programs []*Program
	for _, entry := range entries {
		file := entry.Name()
		stem := strings.TrimSuffix(file, path.Ext(file))
		name := Builtin + "/" + stem
		p := &Program{
			Name: name, Package: strings.TrimPrefix(name, "benchmark://"),
			file: file, stem: stem, settled: true, flags: []string{"-std=gnu11"},
			text: func(context.Context, *toolchain.Clang) ([]byte, error) { return embedded.ReadFile("programs/" + file) },
			run:  &Run{LinkFlags: []string{"-lm"}},
		}
		if language(file) == cxx {
			p.flags = []string{"-std=gnu++17"}
		}
		programs = append(programs, p)
	}
	return programs
}

func builtinDataset() *Dataset {
	programs := Builtins()
	return &Dataset{
		Name: Builtin, Kind: Embedded, Description: "Self-checking C and C++ programs", License: "burnish's own",
		Size: int64(len(programs)), store: list{Builtin, programs},
	}
}
