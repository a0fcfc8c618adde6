package corpus

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// Written is a program's bitcode file, or the reason why it has none.
type Written struct {
	Name  string `json:"name"`
	Path  string `json:"path,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
	Error string `json:"error,omitempty"`
}

// Write saves the program's bitcode at path, or for "" under its own name in the current folder.
func (p *Program) Write(ctx context.Context, clang *toolchain.Clang, path string) (Written, error) {
	if path == "" {
		path = strings.TrimSuffix(p.file, filepath.Ext(p.file)) + ".bc"
	}
	if err := atomicfile.Check(path, p.path); err != nil {
		return Written{}, err
	}
	data, err := p.readableBitcode(ctx, clang)
	if err != nil {
		return Written{}, err
	}
	return Written{Name: p.Name, Path: path, Bytes: len(data)}, atomicfile.WriteBytes(path, data)
}

// readableBitcode is Bitcode, which clang has either made or been able to read.
func (p *Program) readableBitcode(ctx context.Context, clang *toolchain.Clang) ([]byte, error) {
	data, err := p.Bitcode(ctx, clang)
	if err != nil || p.language() != binaryIR {
		return data, err
	}
	_, err = toolchain.Run(ctx, toolchain.Command{
		Path: clang.Path, Args: append(noPasses("-O1"), "-c", "-emit-llvm", "-x", textIR, "-", "-o", "-"), Stdin: data, Limit: compileLimit,
	})
	if exit, ok := errors.AsType[*toolchain.ExitError](err); ok {
		cause, _, _ := strings.Cut(exit.Error(), "\n")
		return nil, fault.Inputf("%s: LLVM %s cannot read it (%s); it is damaged, so make it again", p.path, clang.Version, cause)
	}
	return data, err
}

// Write saves the bitcode of the dataset's first programs in a folder, using
// every core. A program that does not compile is reported and passed over.
// Done, if set, is called after each program, from any goroutine.
func (d *Dataset) Write(ctx context.Context, clang *toolchain.Clang, dir string, most int64, done func()) ([]Written, error) {
	programs, err := d.First(most)
	if err != nil {
		return nil, err
	}
	if err := spareInputs(programs, dir); err != nil {
		return nil, err
	}
	written := make([]Written, len(programs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range programs {
		if ctx.Err() != nil {
			group.Go(func() error { return context.Cause(ctx) })
			break
		}
		group.Go(func() (err error) {
			if written[i], err = p.writeBelow(ctx, clang, dir); done != nil {
				done()
			}
			return err
		})
	}
	return written, group.Wait()
}

func (p *Program) pathBelow(dir string) string { return filepath.Join(dir, p.stem+".bc") }

func (p *Program) writeBelow(ctx context.Context, clang *toolchain.Clang, dir string) (Written, error) {
	data, err := p.readableBitcode(ctx, clang)
	if errors.Is(err, fault.ErrInput) || errors.Is(err, toolchain.ErrTimeout) {
		return Written{Name: p.Name, Error: err.Error()}, nil
	} else if err != nil {
		return Written{}, err
	}
	path := p.pathBelow(dir)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return Written{}, fault.Inputf("%s: cannot be made a folder: %w; choose another path", filepath.Dir(path), atomicfile.Cause(err))
	}
	return Written{Name: p.Name, Path: path, Bytes: len(data)}, atomicfile.WriteBytes(path, data)
}

// spareInputs refuses a folder in which one program's bitcode would replace another program.
func spareInputs(programs []*Program, dir string) error {
	inputs := map[string]bool{}
	for _, p := range programs {
		if actual, err := filepath.EvalSymlinks(p.path); err == nil {
			inputs[actual] = true
		}
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, p := range programs {
		if actual, err := filepath.EvalSymlinks(p.pathBelow(absolute)); err == nil && inputs[actual] {
			return fault.Inputf("%s: is one of the programs, which burnish never changes; choose a folder outside the dataset", p.pathBelow(dir))
		}
	}
	return nil
}
