package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	defaultRunLimit = time.Minute
	// maxOutput ends a miscompiled program that prints for ever.
	maxOutput = 256 << 20
)

// ErrNotRunnable is matched by Link's error for a program that has no way to run.
var ErrNotRunnable = errors.New("is not a program that can be run")

// Run says how a program is linked and run.
type Run struct {
	LinkFlags []string
	// Args follow the program's name. It runs in an empty folder, so paths must be absolute.
	Args []string
	// Limit bounds one run. Zero means a minute.
	Limit time.Duration

	inputs  map[string]string // files to put in its folder, and their content
	outputs []string          // files that it writes there
	// unsteady says that what it prints differs between correct builds.
	unsteady bool
}

// Runnable reports whether Link can make an executable.
func (p *Program) Runnable() bool { return p.run != nil }

// WithRun returns a copy of the program that is linked and run in this way.
func (p *Program) WithRun(r Run) *Program {
	q := *p
	q.run = &r
	return &q
}

// Executable is a linked program in a scratch folder.
type Executable struct {
	name    string
	run     *Run
	scratch *atomicfile.Scratch
}

// Link makes an executable from the program's bitcode, or from an optimized
// version of it. The IR is not optimized, but the code generator is at -O2.
func (p *Program) Link(ctx context.Context, clang *toolchain.Clang, bitcode []byte) (*Executable, error) {
	if p.run == nil {
		return nil, fmt.Errorf("%s %w", p.Name, ErrNotRunnable)
	}
	// -O0 runs only the passes that are needed. Without them, libstdc++'s
	// always_inline functions would be undefined symbols.
	lowered, err := toolchain.Run(ctx, toolchain.Command{
		Path: clang.Path, Args: []string{"-O0", "-w", "-fno-crash-diagnostics", "-c", "-emit-llvm", "-x", textIR, "-", "-o", "-"}, Stdin: bitcode, Limit: compileLimit,
	})
	if err != nil {
		return nil, fmt.Errorf("linking %s: %w", p.Name, err)
	}
	scratch, err := atomicfile.NewScratch("", scratchPrefix)
	if err != nil {
		return nil, err
	}
	e := &Executable{p.Name, p.run, scratch}
	args := append(noPasses("-O2"), "-x", textIR, "-", "-x", "none", "-o", e.Path())
	if p.language() == cxx {
		args = append(args, "--driver-mode=g++")
	}
	_, err = toolchain.Run(ctx, toolchain.Command{
		Path: clang.Path, Args: append(args, p.run.LinkFlags...), Dir: p.dir, Stdin: lowered.Stdout, Limit: compileLimit,
		Env: []string{"TMPDIR=" + scratch.Dir},
	})
	if err != nil {
		_ = e.Close()
		return nil, fmt.Errorf("linking %s: %w", p.Name, err)
	}
	return e, nil
}

// Path is the linked file. Windows needs its extension, and other systems do not mind it.
func (e *Executable) Path() string { return filepath.Join(e.scratch.Dir, "program.exe") }

// Outcome is the result of a run that ended with status 0.
type Outcome struct {
	// Output is the standard output and then the files that the program is known
	// to write. It is the same for every correct build.
	Output  []byte
	Elapsed time.Duration
}

// Run runs the program once, in a new folder. The error of one that outlasts
// its limit matches toolchain.ErrTimeout.
func (e *Executable) Run(ctx context.Context) (Outcome, error) {
	dir, err := os.MkdirTemp(e.scratch.Dir, "run")
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // Close removes what is left
	for name, content := range e.run.inputs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return Outcome{}, err
		}
	}
	start := time.Now()
	out, err := toolchain.Run(ctx, toolchain.Command{
		Path: e.Path(), Args: e.run.Args, Dir: dir, Limit: cmp.Or(e.run.Limit, defaultRunLimit), MaxOutput: maxOutput,
	})
	outcome := Outcome{Output: out.Stdout, Elapsed: time.Since(start)}
	if err != nil {
		if printed := strings.TrimSpace(string(out.Stdout)); printed != "" {
			err = fmt.Errorf("%w, after printing %.200q", err, printed)
		}
		return Outcome{}, fmt.Errorf("running %s: %w", e.name, err)
	}
	if e.run.unsteady {
		outcome.Output = nil
	}
	for _, name := range e.run.outputs {
		written, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return Outcome{}, fmt.Errorf("running %s: it did not write %s", e.name, name)
		}
		outcome.Output = append(outcome.Output, written...)
	}
	return outcome, nil
}

// Close removes the executable.
func (e *Executable) Close() error { return e.scratch.Close() }
