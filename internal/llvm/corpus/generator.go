package corpus

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	seeds = math.MaxUint32 + 1
	// csmithRunLimit is short because csmith's programs end at once or not at all.
	csmithRunLimit = 10 * time.Second
)

// generator is a store whose programs are numbered by their seeds.
type generator struct {
	short string
	fill  func(p *Program, seed string)
}

func (g generator) dataset(description, license string) *Dataset {
	return &Dataset{Name: "generator://" + g.short, Kind: Generated, Description: description, License: license, Size: seeds, store: g}
}

func (g generator) index() (int64, func(int64) (*Program, error), error) {
	return seeds, func(i int64) (*Program, error) { return g.program(strconv.FormatInt(i, 10), nil) }, nil
}

func (g generator) program(path string, _ url.Values) (*Program, error) {
	n, err := strconv.ParseUint(path, 10, 32)
	if err != nil {
		return nil, fault.Inputf("generator://%s/%s: the seed must be a whole number from 0 to %d", g.short, path, int64(seeds-1))
	}
	seed := strconv.FormatUint(n, 10)
	p := &Program{Name: "generator://" + g.short + "/" + seed, Package: g.short + "/" + seed, stem: seed, settled: true}
	g.fill(p, seed)
	return p, nil
}

// Csmith returns the csmith on the PATH and the folder of the headers that its programs include.
func Csmith() (program, headers string, err error) {
	if program, err = exec.LookPath("csmith"); err != nil {
		return "", "", fault.Inputf("csmith was not found; install it (`apt install csmith libcsmith-dev` on Debian)")
	}
	actual, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", "", err
	}
	include := filepath.Join(filepath.Dir(filepath.Dir(actual)), "include")
	for _, pattern := range []string{"csmith*/csmith.h", "csmith.h"} {
		if found, _ := filepath.Glob(filepath.Join(include, pattern)); len(found) > 0 {
			return program, filepath.Dir(found[len(found)-1]), nil
		}
	}
	return "", "", fault.Inputf("csmith.h was not found under %s; install it (`apt install libcsmith-dev` on Debian)", include)
}

func csmithDataset() *Dataset {
	return generator{"csmith-v0", func(p *Program, seed string) {
		program, headers, missing := Csmith()
		p.file, p.flags = "csmith-"+seed+".c", []string{"-w", "-I" + headers}
		p.run = &Run{LinkFlags: []string{"-lm"}, Limit: csmithRunLimit}
		p.text = func(ctx context.Context, _ *toolchain.Clang) ([]byte, error) {
			if missing != nil {
				return nil, missing
			}
			return generate(ctx, program, "--seed", seed)
		}
	}}.dataset("Random C programs from csmith, which print a checksum", "BSD")
}

func stressDataset() *Dataset {
	return generator{"llvm-stress-v0", func(p *Program, seed string) {
		p.file = "llvm-stress-" + seed + ".ll"
		p.text = func(ctx context.Context, clang *toolchain.Clang) ([]byte, error) {
			if clang == nil {
				return nil, fault.Inputf("%s has no source; use its bitcode", p.Name)
			}
			program, err := clang.Tool("llvm-stress")
			if err != nil {
				return nil, err
			}
			return generate(ctx, program, "--seed="+seed)
		}
	}}.dataset("Random IR from llvm-stress", "Apache-2.0 with LLVM exceptions")
}

// generate returns what a generator prints, from the cache if this build of it has been asked before.
func generate(ctx context.Context, program string, args ...string) ([]byte, error) {
	info, err := os.Stat(program)
	if err != nil {
		return nil, err
	}
	return cached(fmt.Appendf(nil, "%q %d %d %q", program, info.Size(), info.ModTime().UnixNano(), args), func() ([]byte, error) {
		// csmith writes platform.info to its working folder.
		scratch, err := atomicfile.NewScratch("", scratchPrefix)
		if err != nil {
			return nil, err
		}
		defer func() { _ = scratch.Close() }() // a later run sweeps what is left
		out, err := toolchain.Run(ctx, toolchain.Command{Path: program, Args: args, Dir: scratch.Dir, Limit: compileLimit})
		return out.Stdout, err
	})
}
