package burnish

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// objectRun is one call of Optimize on C, C++ or LLVM IR.
type objectRun struct {
	run
	flags compilerFlags
	check *userCheck
}

func optimizeObject(ctx context.Context, options Options) (*Result, error) {
	r, err := newObjectRun(ctx, options)
	if err != nil {
		return nil, err
	}
	job, err := r.job(ctx)
	if err != nil {
		return nil, err
	}
	// The dependency file is the compiler's to write, but not in place: a failed run changes no file.
	var depends string
	if r.flags.dependencyFile != "" {
		scratch, err := atomicfile.NewScratch("", "burnish-depends-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = scratch.Close() }() // the next run removes what is left
		depends = filepath.Join(scratch.Dir, "object.d")
		job.OnceFlags = append(r.flags.dependencies, "-MF", depends)
	}
	r.stage("compiling")
	out, err := r.errand.Shrink(ctx, job)
	if err != nil {
		return nil, r.introduce(err)
	}
	r.stage("writing")
	// As in clang, it is written before the object. For preprocessed source and IR there is none.
	if rules, err := os.ReadFile(depends); err == nil {
		if err := atomicfile.WriteBytes(r.flags.dependencyFile, rules); err != nil {
			return nil, err
		}
	}
	if err := atomicfile.WriteBytes(r.Output, out.Object); err != nil {
		return nil, err
	}
	result := r.result(job.Options, out)
	return result, r.writeCompanions(result, llvmTarget, out.Moves)
}

// introduce puts a line before clang's refusal, which does not always name the file.
func (r *objectRun) introduce(err error) error {
	exit, ok := errors.AsType[*toolchain.ExitError](err)
	if !ok || exit.Program == checkName || !errors.Is(err, ErrInput) || strings.HasPrefix(err.Error(), r.Input+": ") {
		return err
	}
	return fault.Inputf("%s: %s could not compile it:\n%w", r.Input, exit.Program, exit)
}

// newObjectRun refuses a bad call before any compiler has run.
func newObjectRun(ctx context.Context, options Options) (*objectRun, error) {
	base, err := newRun(ctx, options, DefaultLLVMBudget, shrink.Searches())
	if err = cmp.Or(err, options.LLVM.validate(), checkSource(options.Input)); err != nil {
		return nil, err
	}
	if options.Search == shrink.NoSearch && (options.Budget > 0 || options.Evals > 0) {
		return nil, fault.Inputf("--budget and --evals limit a search, and --search none makes none; leave one out")
	}
	r := &objectRun{run: base, check: newUserCheck(options, base.errand.CheckTurn)}
	if r.flags, err = readCompilerFlags(r.LLVM.Flags, r.Input, r.Output, r.errand.KeepLevel); err != nil {
		return nil, err
	}
	r.Output = r.flags.output
	if err := r.loadPolicy(); err != nil {
		return nil, err
	}
	if err := r.checkOutputs([]string{r.Input}, r.flags.dependencyFile); err != nil {
		return nil, err
	}
	if ext := filepath.Ext(r.Output); isSource(r.Output) || slices.Contains([]string{".s", ".S", ".h", ".hpp"}, ext) {
		return nil, fault.Inputf("%s: the output is an object file, not a %s file; name it NAME.o", r.Output, ext)
	}
	return r, nil
}

func (o LLVMOptions) validate() error {
	switch {
	case o.Jobs < 0:
		return fault.Inputf("--jobs %d: give a whole number of at least 1", o.Jobs)
	case o.CheckTimeout < 0:
		return fault.Inputf("--check-timeout %v: give a time such as 30s or 5m", o.CheckTimeout)
	case o.CheckTimeout > 0 && o.Check == "":
		return fault.Inputf("--check-timeout limits the command of --check, and there is none; give one, or leave the flag out")
	}
	for _, pattern := range o.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fault.Inputf(`--exclude %q: this is no pattern; give a function's name, in which * stands for any text and \ goes before a literal [`, pattern)
		}
	}
	return nil
}

func checkSource(input string) error {
	info, err := os.Stat(input)
	if err != nil {
		return fault.Unreadable(input, err)
	}
	if !info.Mode().IsRegular() {
		return fault.Inputf("%s: is a folder, a device or a pipe; name a regular file, which can be compiled more than once", input)
	}
	return nil
}

// job reads the recipe and finds the compiler.
func (r *objectRun) job(ctx context.Context) (job shrink.Options, err error) {
	replayed, err := readRecipe(r.Recipe, llvmTarget)
	if err != nil {
		return job, err
	}
	if replayed != nil {
		if err := size.Validate(replayed.Moves); err != nil {
			return job, fault.Inputf("%s: %w", r.Recipe, err)
		}
	}
	x := r.LLVM
	clang, err := toolchain.Find(ctx, x.Clang)
	if err != nil {
		return job, err
	}
	job = shrink.Options{
		Options: size.Options{
			Clang: clang, Input: cmp.Or(r.errand.Source, r.Input), Dir: r.errand.Dir, Flags: r.flags.compile, Exclude: x.Exclude,
			StackGrowth: max(x.MaxStackGrowth, size.NoStackGrowth), Jobs: x.Jobs, Worker: r.Worker,
		},
		Budget: r.Budget, Evals: r.Evals, Search: r.Search, Seed: r.Seed, Policy: r.policy,
		Progress: func(p shrink.Progress) {
			if r.status.Evals = p.Evals; p.Ratio > 0 {
				r.status.Estimate = 1 / p.Ratio
			}
			r.stage(p.Stage)
		},
	}
	if strings.HasPrefix(job.Input, "-") || strings.HasPrefix(job.Input, "@") {
		job.Input = "./" + job.Input // or clang takes it for an option or a response file
	}
	if replayed != nil {
		job.Moves, job.Locked = replayed.Moves, true
	}
	if r.Record {
		job.Record = &record.Run{Command: "optimize"}
	}
	if x.Check != "" {
		job.Check = r.check.test
	}
	return job, nil
}
