package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/bitcode"
	"github.com/burnish-rl/burnish/internal/llvm/response"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	compileLimit  = 5 * time.Minute
	scratchPrefix = "burnish-corpus-"
)

// These are clang's names for the languages, but for bitcode, which it calls ir too.
const (
	plainC   = "c"
	cxx      = "c++"
	openCL   = "cl"
	textIR   = "ir"
	binaryIR = "bitcode"
)

func language(file string) string {
	switch filepath.Ext(file) {
	case ".c":
		return plainC
	case ".cc", ".cpp", ".cxx", ".c++", ".C":
		return cxx
	case ".cl":
		return openCL
	case ".ll":
		return textIR
	case ".bc":
		return binaryIR
	}
	return ""
}

func (p *Program) language() string { return cmp.Or(p.lang, language(p.file)) }

// Bitcode returns the program before any pass has run. Sources are compiled as
// CompilerGym compiles them, at -O1 with the passes turned off: -O0 would mark
// each function optnone and noinline. Of a bitcode file, only the version is checked.
func (p *Program) Bitcode(ctx context.Context, clang *toolchain.Clang) ([]byte, error) {
	content, err := p.content(ctx, clang)
	if err != nil {
		return nil, err
	}
	if p.language() == binaryIR {
		if err := bitcode.Check(p.path, content, clang.Major); err != nil {
			return nil, err
		}
		return content, nil
	}
	c, err := p.command(clang, content)
	if err != nil {
		return nil, err
	}
	if !p.settled && p.language() != textIR {
		// Only the preprocessor knows which headers a source reads today.
		if content, err = p.compile(ctx, &c, "-E"); err != nil {
			return nil, err
		}
	}
	key := fmt.Appendf(nil, "%q %q %q %q %q\n%s", clang.Path, clang.Build, clang.Triple, c.Dir, c.Args, content)
	return cached(key, func() ([]byte, error) { return p.compile(ctx, &c, "-c", "-emit-llvm") })
}

func (p *Program) content(ctx context.Context, clang *toolchain.Clang) ([]byte, error) {
	if p.text != nil {
		return p.text(ctx, clang)
	}
	return readFile(p.path)
}

func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	return data, nil
}

func noPasses(level string) []string {
	return []string{level, "-Xclang", "-disable-llvm-passes", "-w", "-fno-crash-diagnostics"}
}

func (p *Program) command(clang *toolchain.Clang, content []byte) (toolchain.Command, error) {
	c := toolchain.Command{Path: clang.Path, Dir: p.dir, Args: noPasses("-O1"), Limit: compileLimit}
	if p.language() == textIR {
		// Left alone, clang would replace the module's target with its own.
		if triple := regexp.MustCompile(`(?m)^\s*target\s+triple\s*=\s*"([^"]+)"`).FindSubmatch(content); triple != nil {
			c.Args = append(c.Args, "--target="+string(triple[1]))
		}
	}
	// A response file's words are a part of the cache's key, as any other flags are.
	flags, err := p.expandedFlags()
	if err != nil {
		return c, err
	}
	c.Args = append(c.Args, flags...)
	// Text goes through a pipe, so that no path of this machine is in its bitcode.
	if p.text != nil {
		c.Stdin = content
	}
	c.Args = append(c.Args, "-o", "-", "-x", p.language(), cmp.Or(p.path, "-"))
	return c, nil
}

// expandedFlags reads response files, and leaves out the flags that write files.
func (p *Program) expandedFlags() ([]string, error) {
	flags, err := response.Expand(p.dir, p.flags)
	if err != nil {
		return nil, fault.Inputf("%s: its flags cannot be read: %w", cmp.Or(p.path, p.Name), err)
	}
	return bitcodeFlags(flags), nil
}

// compile runs c to the given stage. If clang refuses flags that were meant for
// another compiler, it takes them out of c and tries again.
func (p *Program) compile(ctx context.Context, c *toolchain.Command, stage ...string) ([]byte, error) {
	for {
		attempt := *c
		attempt.Args = slices.Concat(stage, c.Args)
		out, err := toolchain.Run(ctx, attempt)
		exit, ok := errors.AsType[*toolchain.ExitError](err)
		if err == nil {
			return out.Stdout, nil
		} else if !ok {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		kept := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return p.foreign && refuses(exit.Stderr, arg) })
		if len(kept) == len(c.Args) {
			return nil, fault.Inputf("%s does not compile:\n%w", cmp.Or(p.path, p.Name), err)
		}
		c.Args = kept
	}
}

func refuses(diagnostics, flag string) bool {
	return slices.ContainsFunc([]string{"unknown argument: ", "unknown argument ", "unsupported option "}, func(phrase string) bool {
		return strings.Contains(diagnostics, "error: "+phrase+"'"+flag+"'")
	})
}
