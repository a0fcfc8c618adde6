package adapt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/internal/store"
)

// objects is the kind for C, C++ and LLVM IR.
type objects struct {
	name  string
	jobs  int
	clang *toolchain.Clang
	// databases holds each compile_commands.json that has been looked for, and problem why one could not be read.
	databases map[string]map[string][][]string
	problem   error
}

func (k *objects) open(ctx context.Context) (_ string, err error) {
	if k.clang, err = toolchain.Find(ctx, k.name); err != nil {
		return "", err
	}
	return "LLVM " + k.clang.Version, nil
}

func (*objects) lens() (*search.Lens, error) { return shrink.Lens() }

func (*objects) modes() []string { return []string{report.Searching, report.NotSearching} }

// isLink reports whether a run searched a whole program, whose merged module was a temporary file.
func isLink(r store.Run) bool {
	return r.Target == shipped.LLVM && r.Command == "cc" && argv.Parse([]string{"./" + r.Input}).Args[0].Language == ""
}

func (k *objects) subject(ctx context.Context, r store.Run) (subject, *skip) {
	flags, refused := safeFlags(r.Flags)
	if refused == "" {
		restored, ok := k.restore(r, flags)
		if !ok && k.problem != nil {
			return nil, &skip{report.Withheld, k.problem.Error()}
		} else if !ok {
			return nil, &skip{cause: report.Withheld}
		}
		flags, refused = safeFlags(restored)
	}
	if refused != "" {
		return nil, &skip{report.Unsafe, refused}
	}
	flags = append(flags, "-Qunused-arguments") // no stored word then stands just before -c, to take it for a value
	source := argv.Parse(append(slices.Clip(flags), r.Input)).Inputs()
	if !filepath.IsAbs(r.Input) || len(source) != 1 || !source[0].IsC() && source[0].Language != "ir" {
		return nil, &skip{report.Unbuildable, "it is not C, C++ or LLVM IR"}
	}
	dir := r.Dir
	if info, err := os.Stat(dir); err != nil || !info.IsDir() { // as a build folder often is not
		dir = filepath.Dir(r.Input)
	}
	check := toolchain.Command{Path: k.clang.Path, Args: slices.Concat(flags, []string{"-fsyntax-only", r.Input}), Dir: dir, Limit: 5 * time.Minute, Tail: 1 << 16}
	if _, err := toolchain.Run(ctx, check); err != nil {
		return nil, &skip{report.Unbuildable, firstLine(err)}
	}
	return object{Clang: k.clang, Input: r.Input, Flags: flags, Dir: dir, Jobs: k.jobs}, nil
}

// restore takes the values of macros, which no store holds, from a compile_commands.json
// in or above the folder of the build or of the source, or in a folder "build" there.
func (k *objects) restore(r store.Run, flags []string) ([]string, bool) {
	if _, whole := record.Restore(flags, nil); whole {
		return flags, true
	}
	for _, dir := range []string{r.Dir, filepath.Dir(r.Input)} {
		for more := filepath.IsAbs(dir); more; dir, more = filepath.Dir(dir), dir != filepath.Dir(dir) {
			for _, command := range slices.Concat(k.database(dir)[r.Input], k.database(filepath.Join(dir, "build"))[r.Input]) {
				if restored, ok := record.Restore(flags, command); ok {
					return restored, true
				}
			}
		}
	}
	return nil, false
}

func (k *objects) database(dir string) map[string][][]string {
	path := filepath.Join(dir, "compile_commands.json")
	commands, read := k.databases[path]
	if read || !isFile(path) {
		return commands
	}
	if k.databases == nil {
		k.databases = map[string]map[string][][]string{}
	}
	commands, err := corpus.Commands(path)
	k.databases[path], k.problem = commands, cmp.Or(k.problem, err)
	return commands
}

// object is one compilation.
type object size.Options

func (o object) compare(ctx context.Context, c contest) (pairs []report.Pair, err error) {
	// Only the number of evaluations, or the context, may end a search.
	for _, how := range []shrink.Options{{Evals: c.evals}, {Search: shrink.NoSearch}} {
		how.Options, how.Seed = size.Options(o), c.seed
		var pair report.Pair
		if pair.Before, err = relativeSize(ctx, how, c.before); err == nil {
			pair.After, err = relativeSize(ctx, how, c.after)
		}
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

func (o object) explore(ctx context.Context, about record.Run, evals int, seed uint64) error {
	out, err := shrink.Run(ctx, shrink.Options{Options: size.Options(o), Search: shrink.Survey, Evals: evals, Seed: seed, Record: &about})
	if err == nil && out.Recorded.Warning != "" {
		err = errors.New(out.Recorded.Warning)
	}
	return err
}

func relativeSize(ctx context.Context, o shrink.Options, p *search.Policy) (float64, error) {
	o.Policy = p
	out, err := shrink.Run(ctx, o)
	switch {
	case err != nil:
		return 0, err
	case out.Disturbed:
		return 0, errors.New("a compiler ran out of time, so the searches were not equal")
	}
	return float64(max(out.After.Bytes, 1)) / float64(max(out.Before.Bytes, 1)), nil
}
