// Package batch optimizes many inputs in one run, on this machine or with a
// cluster: it names the outputs, shares the cores, and sums up. Each input still
// goes through burnish.Optimize, so this package checks no result itself.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/errand"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

// Options says what to optimize. Its functions may be nil, and are never called by two goroutines at once.
type Options struct {
	// Inputs are files and zoo:NAMEs, or one compilation database.
	Inputs []string
	// Each holds the options of every input. Output, Recipe and SaveRecipe name folders, but for a
	// database SaveRecipe is the build's recipes file. Report covers all, and Jobs is shared by all.
	Each burnish.Options
	// Cluster, if set, does the searches.
	Cluster *cluster.Client

	// Progress counts the inputs that are over.
	Progress func(done, total int)
	// Warn is given what the compiler printed, and Fail the error of an input, as each comes.
	Warn func(text string)
	Fail func(error)
}

// Wanted reports whether inputs make a batch, and not one call of burnish.Optimize.
func Wanted(inputs []string) bool { return len(inputs) > 1 || compdb.Is(inputs[0]) }

// batch is one call of Run or One.
type batch struct {
	Options
	items []*item
	// ofBuild has the files that a database's compilers read and write.
	ofBuild []string
	// clang is nil when no input needs it.
	clang   *toolchain.Clang
	courier *courier
	book    *recipeBook
	// cores holds a token for each input that is being worked on here.
	cores     chan struct{}
	checkTurn sync.Mutex

	mu       sync.Mutex
	policies map[string]choice
	done     int
	// halt is why the cluster takes no more tasks.
	halt    error
	summary report.Batch
}

// item is one input.
type item struct {
	options burnish.Options
	errand  errand.Errand
	model   bool
	// weight orders the work, the longest first, so that no core idles long at the end.
	weight int64
	// entry is nil unless it comes from a database.
	entry *entry

	row report.BatchFile
	// alone is true for the item of One, the only kind whose result is kept.
	alone  bool
	result *burnish.Result
	err    error
	// early is true when err was known before any work, and said once it has been passed to Fail.
	early, said bool
}

// Run optimizes every input that it can. An error comes with a summary when some input failed
// or was not reached, and then matches fault.ErrInput only if the inputs alone were at fault.
func Run(ctx context.Context, o Options) (*report.Batch, error) {
	began := time.Now()
	b := newBatch(o)
	if err := b.plan(ctx); err != nil {
		return nil, err
	}
	tidy, err := b.makeFolders()
	defer tidy()
	if err == nil {
		err = b.checkCompanions()
	}
	if err == nil {
		err = b.work(ctx)
	}
	if err != nil {
		return nil, err
	}
	unsaved := b.book.flush(context.WithoutCancel(ctx))
	s := b.sumUp(began, ctx.Err() != nil)
	if s.Written == 0 && s.Failed == 0 {
		return nil, cmp.Or(b.halt, ctx.Err())
	}
	if err := b.sayTheRest(); err != nil {
		return nil, err
	}
	if o.Each.Report != "" {
		unsaved = cmp.Or(unsaved, atomicfile.Write(o.Each.Report, s.WriteHTML))
	}
	if unsaved != nil { // not an input error, which promises that no file has changed
		return s, errors.New(unsaved.Error())
	}
	return s, b.verdict(s)
}

// One is burnish.Optimize with the search on a cluster.
func One(ctx context.Context, o burnish.Options, client *cluster.Client) (*burnish.Result, error) {
	b := newBatch(Options{Cluster: client})
	it := &item{options: o, alone: true, model: isModel(o.Input, o.LLVM.Flags) && !namesLanguage(o.LLVM.Flags)}
	b.items = []*item{it}
	if err := b.work(ctx); err != nil {
		return nil, err
	}
	if it.result == nil && it.err == nil {
		return nil, cmp.Or(b.halt, ctx.Err())
	}
	return it.result, it.err
}

func newBatch(o Options) *batch {
	return &batch{Options: o, policies: map[string]choice{}, summary: report.Batch{Command: "optimize", Version: version.String()}}
}

// work makes the objects on all cores, and then the models one by one, when nothing else runs.
func (b *batch) work(ctx context.Context) error {
	var objects, models []*item
	for _, it := range b.items {
		switch {
		case it.err != nil:
			it.early = true
			b.finish(ctx, it, nil, it.err)
		case it.model:
			models = append(models, it)
		default:
			objects = append(objects, it)
		}
	}
	cores := cmp.Or(b.Each.LLVM.Jobs, runtime.GOMAXPROCS(0))
	b.cores = make(chan struct{}, cores)
	if b.Cluster != nil {
		var err error
		if b.courier, err = newCourier(b.Cluster, b.clang, b.Each.Worker, cores); err != nil {
			return err
		}
		defer b.courier.close()
	}
	b.progress()

	var running sync.WaitGroup
	start := func(it *item, work func()) {
		b.cores <- struct{}{}
		running.Go(func() {
			defer func() { <-b.cores }()
			b.guarded(ctx, it, work)
		})
	}
	for _, it := range models {
		if b.courier != nil {
			start(it, func() { b.searchModelElsewhere(ctx, it) })
		}
	}
	slices.SortStableFunc(objects, func(a, b *item) int { return cmp.Compare(b.weight, a.weight) })
	for i, it := range objects {
		if b.clang != nil { // fewer files than cores share them out
			it.options.LLVM.Jobs = max((cores+len(objects)-1-i)/len(objects), 1)
		}
		start(it, func() { b.optimize(ctx, it) })
	}
	if b.courier != nil {
		b.courier.hurry()
	}
	running.Wait()
	return b.timeModels(ctx, models)
}

func (b *batch) timeModels(ctx context.Context, models []*item) error {
	models = slices.DeleteFunc(models, func(it *item) bool { return it.row.Outcome != "" })
	if b.courier != nil && len(models) > 0 && ctx.Err() == nil {
		release, err := b.Cluster.HoldMachine(ctx)
		if err == nil {
			defer release()
		} else if ctx.Err() == nil {
			return err
		}
	}
	for _, it := range models {
		b.guarded(ctx, it, func() { b.optimize(ctx, it) })
	}
	return nil
}

// guarded keeps a fault of burnish's in one input from ending the others.
func (b *batch) guarded(ctx context.Context, it *item, work func()) {
	if caught := fault.Catch(work); caught.Cause != nil {
		b.finish(ctx, it, nil, fmt.Errorf("%s: internal error: %v; please report it", it.options.Input, caught.Cause))
	}
}

func (b *batch) optimize(ctx context.Context, it *item) {
	e := it.errand
	e.ChoosePolicy, e.CheckTurn, e.Size, e.Speed = b.choosePolicy, &b.checkTurn, it.row.TakeSize, it.row.TakeSpeed
	e.Amend = func(run *report.Run) {
		if it.errand.Amend != nil {
			it.errand.Amend(run)
		}
		run.Notes, run.Worker = slices.Concat(it.row.Notes, run.Notes), it.row.Worker
		run.Interrupted = run.Interrupted && (it.model || run.Worker == nil)
	}
	var keep func()
	e.Shrink = func(ctx context.Context, job shrink.Options) (*shrink.Outcome, error) {
		outcome, err := b.shrink(ctx, it, job)
		if err == nil && b.book != nil {
			finishing := context.WithoutCancel(ctx)
			if recipe := it.entry.planned.Recipe(job, outcome); b.book.hasBetter(finishing, job.Options, recipe) {
				it.row.Notes = append(it.row.Notes, "its earlier recipe stays, since that saves more or knows what the link keeps")
			} else {
				keep = func() { b.book.add(finishing, recipe) }
			}
		}
		return outcome, err
	}
	result, err := burnish.Optimize(errand.With(ctx, e), it.options)
	if result != nil && keep != nil {
		keep()
	}
	b.finish(ctx, it, result, err)
}

// choice is a policy that has been read, which all inputs of a target then share.
type choice struct {
	policy  *search.Policy
	warning string
	err     error
}

func (b *batch) choosePolicy(target, name string, fits shipped.Fits) (*search.Policy, string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c, known := b.policies[target+":"+name]
	if !known {
		c.policy, c.warning, c.err = shipped.Choose(target, name, fits)
		b.policies[target+":"+name] = c
	}
	return c.policy, c.warning, c.err
}

// finish notes how an input has ended.
func (b *batch) finish(ctx context.Context, it *item, result *burnish.Result, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if it.alone {
		it.result = result
	}
	if result != nil && result.Warnings != "" && b.Warn != nil {
		b.Warn(result.Warnings)
	}
	halted, isHalt := errors.AsType[haltError](err)
	switch {
	case isHalt && ctx.Err() == nil:
		it.row.Outcome, b.halt = report.Unfinished, cmp.Or(b.halt, halted.error)
		return
	case result == nil && ctx.Err() != nil:
		it.row.Outcome = report.Unfinished
		return
	case err != nil:
		it.row.Outcome, it.row.Error, it.err = report.Failed, err.Error(), err
		if it.said = it.early || strings.Contains(it.row.Error, it.options.Input); it.said && b.Fail != nil {
			b.Fail(err)
		}
	}
	b.done++
	b.progress()
}

// sayTheRest passes on the errors that do not name their input, each text once. If one
// has failed every input, as a wrong option does, it is the error of the whole call.
func (b *batch) sayTheRest() error {
	first := b.items[0]
	if !slices.ContainsFunc(b.items, func(it *item) bool { return it.err == nil || it.said || it.row.Error != first.row.Error }) && len(b.items) > 1 {
		return first.err
	}
	said := map[string]bool{}
	for _, it := range b.items {
		if it.err != nil && !it.said && !said[it.row.Error] && b.Fail != nil {
			said[it.row.Error] = true
			b.Fail(named(it.options.Input, it.err))
		}
	}
	return nil
}

func named(input string, err error) error {
	if strings.Contains(err.Error(), input) {
		return err
	}
	return fmt.Errorf("%s: %w", input, err)
}

func (b *batch) progress() {
	if b.Progress != nil {
		b.Progress(b.done, len(b.items))
	}
}

func (b *batch) sumUp(began time.Time, interrupted bool) *report.Batch {
	s := &b.summary
	for _, it := range b.items {
		it.row.Input, it.row.Outcome = it.options.Input, cmp.Or(it.row.Outcome, report.Unfinished)
		s.Add(it.row)
	}
	if b.clang != nil {
		s.Compiler = b.clang.Version
	}
	s.Seconds, s.Interrupted, s.Recipes = time.Since(began).Seconds(), interrupted, b.book.saved()
	return s
}

// verdict is the error of a batch that did not write every output.
func (b *batch) verdict(s *report.Batch) error {
	all := words.Count(len(s.Files), "file")
	switch {
	case b.halt != nil:
		return fmt.Errorf("%s of %s were not searched: %w", words.Grouped(s.Unfinished), all, b.halt)
	case s.Unfinished > 0 && b.Cluster != nil:
		return fmt.Errorf("interrupted with %s of %s left; the same command takes up what the cluster has found", words.Grouped(s.Unfinished), all)
	case s.Unfinished > 0:
		return fmt.Errorf("interrupted with %s of %s left", words.Grouped(s.Unfinished), all)
	case s.Failed == 0:
		return nil
	case slices.ContainsFunc(b.items, func(it *item) bool { return it.err != nil && !errors.Is(it.err, fault.ErrInput) }):
		return fmt.Errorf("%s of %s failed", words.Grouped(s.Failed), all)
	}
	return fault.Inputf("%s of %s failed", words.Grouped(s.Failed), all)
}
