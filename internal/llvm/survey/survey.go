// Package survey reports which parts of LLVM a machine has, and what to install
// for the others. It changes nothing.
package survey

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/proc"
)

const (
	workerKind = "llvm-survey"
	loadLimit  = time.Minute
)

// Tool is a program or library, where it is or else what to do about it.
type Tool struct {
	Name    string `json:"name"`
	Path    string `json:"path,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Report is what Run found.
type Report struct {
	// Ready says that there is a clang, and that its libLLVM loads if it has one.
	Ready bool             `json:"ready"`
	Clang *toolchain.Clang `json:"clang,omitempty"`
	Tools []Tool           `json:"tools"`
}

func (r *Report) add(name, path string, err error) {
	tool := Tool{Name: name, Path: path}
	if err != nil {
		tool.Problem = err.Error()
	}
	r.Tools = append(r.Tools, tool)
}

// Run surveys the clang of this name, or for "" the default one. The error says why it is not Ready.
func Run(ctx context.Context, name string) (Report, error) {
	var r Report
	clang, err := toolchain.Find(ctx, name)
	if err != nil {
		r.add("clang", "", err)
		return r, err
	}
	r.Clang = clang
	r.add("clang", clang.Path, nil)
	if clang.Library == "" {
		r.add("libLLVM", "", noLibrary(clang))
	} else {
		err = load(ctx, clang)
		r.add("libLLVM", clang.Library, err)
	}
	for _, tool := range []string{"opt", "llvm-stress"} {
		path, err := clang.Tool(tool)
		r.add(tool, path, err)
	}
	csmith, _, missing := corpus.Csmith()
	r.add("csmith", csmith, missing)
	r.Ready = err == nil
	return r, err
}

func noLibrary(clang *toolchain.Clang) error {
	switch {
	case os.Getenv(toolchain.LibraryEnv) == "none":
		return errors.New(toolchain.LibraryEnv + " is none")
	case clang.Major < toolchain.Oldest:
		return fmt.Errorf("it must be version %d or later; install a newer clang (`apt install clang-19` on Debian)", toolchain.Oldest)
	}
	return fmt.Errorf("this clang ships none; name the one of the same build in %s, or use Debian's clang (`apt install clang-19`) or that of `burnish setup llvm`", toolchain.LibraryEnv)
}

func load(ctx context.Context, clang *toolchain.Clang) error {
	worker := proc.New(proc.Spec{Kind: workerKind})
	defer worker.Close()
	problem, err := worker.Call(ctx, loadLimit, fmt.Appendf(nil, "%d %s", clang.Major, clang.Library))
	if err != nil {
		return fmt.Errorf("loading %s: %w", clang.Library, err)
	}
	if len(problem) > 0 {
		return fault.Inputf("%s; install this clang's own (`apt install libllvm%d` on Debian), or set %s to it or to none", problem, clang.Major, toolchain.LibraryEnv)
	}
	return nil
}

// WorkerMain returns at once unless this process was started to load a library for Run.
func WorkerMain() {
	proc.Serve(workerKind, func(request []byte) []byte {
		number, path, _ := strings.Cut(string(request), " ")
		major, _ := strconv.Atoi(number) // load wrote it
		if err := capi.Load(path, major); err != nil {
			return []byte(err.Error())
		}
		return nil
	})
}
