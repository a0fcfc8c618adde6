// Package adapt is `burnish learn`: it trains the policy in use further on the user's
// recorded runs, tests the result by real searches on inputs that were held back, and
// adopts it only if it is better. It holds no learner and no search, and knows no terminal.
//
// A run may come from another machine, so nothing in one is trusted: see safeFlags.
package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/internal/version"
)

// DefaultBudget is the time for all targets together.
const DefaultBudget = 15 * time.Minute

// Options says what to learn from, and for how long. All may be zero.
type Options struct {
	// Stores are files to read in place of the user's own store, and Filter chooses among their runs.
	Stores []string
	Filter record.Filter

	Budget time.Duration
	// Steps is the length of the training, and Evals that of each search.
	Steps, Evals int
	Seed         uint64
	// Jobs is the number of cores for training and for compilers. Timings always run alone.
	Jobs int

	// DryRun trains and tests, and changes nothing.
	DryRun bool
	// Output is a file for the new policy, adopted or not. The runs must then be of one target.
	Output string

	// Clang and Library name the compiler and ONNX Runtime, as they do for optimize.
	Clang, Library string

	// Progress and Warn may be nil.
	Progress func(stage string, done, total int)
	Warn     func(string)
}

// Run learns for each target that has enough runs. If none has, the error is an input
// error that says how many more are needed, and it comes with the evidence. When ctx
// ends, a target that has not been decided stays as it was.
func Run(ctx context.Context, o Options) (*report.Learned, error) { return runWith(ctx, o, kindOf) }

func runWith(ctx context.Context, o Options, kindOf func(string, Options) kind) (*report.Learned, error) {
	began := time.Now()
	deadline := began.Add(cmp.Or(o.Budget, DefaultBudget))
	logs, err := readLogs(o.Stores, o.Filter)
	if err != nil {
		return nil, err
	}
	defer logs.close()
	targets := logs.targets()
	if o.Output != "" {
		if len(targets) > 1 {
			return nil, fault.Inputf("-o names one file, and there are runs on both models and C or C++; add --target llvm or --target onnx")
		} else if err := atomicfile.Check(o.Output, logs.paths...); err != nil {
			return nil, err
		}
	}
	scratch, err := atomicfile.NewScratch("", "burnish-learn-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Close() }() // the next run removes what is left

	r := &report.Learned{Command: "learn", Version: version.String(), DryRun: o.DryRun, DamagedRuns: logs.damaged, Targets: []*report.Lesson{}}
	var ready []*lesson
	for _, target := range targets {
		l := &lesson{Options: o, kind: kindOf(target, o), dir: filepath.Join(scratch.Dir, target), report: &report.Lesson{Target: target}}
		if !o.DryRun {
			unlock, err := lock(target)
			if err != nil {
				return nil, err
			}
			defer unlock()
		}
		if err := l.within(ctx, deadline, func(ctx context.Context) error { return l.plan(ctx, logs.of(target)) }); err != nil {
			return nil, err
		}
		if r.Targets = append(r.Targets, l.report); l.report.Outcome == "" {
			ready = append(ready, l)
		}
	}
	// One at a time, since timings must have the machine to themselves.
	for i, l := range ready {
		share := time.Until(deadline) / time.Duration(len(ready)-i)
		if err := l.within(ctx, time.Now().Add(share), l.learn); err != nil {
			l.report.Outcome, l.report.Reason = report.LessonFailed, err.Error()
		}
	}
	r.Seconds, r.Interrupted = time.Since(began).Seconds(), ctx.Err() != nil
	if err = failure(r, o); err != nil {
		r.Error = err.Error()
	}
	return r, err
}

// failure is the error of a call in which something broke, or no target got as far as a test.
func failure(r *report.Learned, o Options) error {
	if len(r.Targets) == 0 {
		where := "no search has been recorded yet"
		if !o.Filter.Empty() {
			where = "no recorded run meets the filters"
		} else if r.DamagedRuns > 0 {
			where = "every recorded run is damaged"
		}
		return fault.Inputf("%s, and learning needs runs on %d more files or models; `burnish optimize` and `burnish cc` record each search", where, leastTrained+leastTested)
	}
	var refusal string
	refused := 0
	for _, l := range r.Targets {
		switch l.Outcome {
		case report.LessonFailed:
			return errors.New(l.Headline())
		case report.TooFew, report.NoTool:
			if refused++; refusal != "" {
				refusal += ". "
			}
			refusal += l.Refusal()
		}
	}
	if refused < len(r.Targets) {
		return nil
	}
	return fault.Inputf("%s", refusal)
}

// kind is what differs between the targets.
type kind interface {
	// open finds the compiler or the runtime, and returns its name as a run has it.
	open(context.Context) (tool string, err error)
	lens() (*search.Lens, error)
	// subject makes a run's input ready to be searched again.
	subject(context.Context, store.Run) (subject, *skip)
	// modes names the ways in which a subject is searched.
	modes() []string
}

// subject is an input that was held back.
type subject interface {
	// compare searches with two policies, and returns for each mode the cost of
	// either result as a share of the baseline's. A nil policy is plain search.
	compare(ctx context.Context, c contest) ([]report.Pair, error)
}

// contest is what a subject is searched with.
type contest struct {
	before, after *search.Policy
	evals         int
	seed          uint64
	// dir is the only place to write.
	dir string
	// afterFirst alternates, since a search leaves measurements for the next.
	afterFirst bool
}

func kindOf(target string, o Options) kind {
	if target == shipped.ONNX {
		return &models{library: o.Library}
	}
	return &objects{name: o.Clang, jobs: o.Jobs}
}

func fitting(k kind) shipped.Fits {
	return func(p *search.Policy) error {
		lens, err := k.lens()
		if err == nil {
			_, err = p.Guide(lens)
		}
		return err
	}
}

// lesson is the work on one target.
type lesson struct {
	Options
	kind   kind
	dir    string
	report *report.Lesson

	history shipped.History
	ledger  *ledger
	// current is in use, and is nil for plain search. Training goes on from start, which may be nil too.
	current, start *search.Policy
	recipe         recipe
	tool           string
	runs           []run
	split          split
}

// within runs a stage until a deadline. Its end, or the caller's, is an outcome and no error.
func (l *lesson) within(caller context.Context, deadline time.Time, stage func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(caller, deadline)
	defer cancel()
	switch err := stage(ctx); {
	case err == nil:
		return nil
	case caller.Err() != nil:
		l.report.Outcome = report.LessonInterrupted
	case ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		l.report.Outcome = report.OutOfTime
	default:
		return err
	}
	return nil
}

func (l *lesson) progress(stage string, done, total int) {
	if l.Progress != nil {
		l.Progress(stage, done, total)
	}
}

func (l *lesson) warn(message string) {
	if l.report.Warnings = append(l.report.Warnings, message); l.Warn != nil {
		l.Warn(message)
	}
}

// plan divides the inputs, or sets an outcome that says why there is nothing to do.
func (l *lesson) plan(ctx context.Context, runs []run) (err error) {
	r := l.report
	inputs := group(runs)
	l.runs, r.Runs, r.Inputs = runs, len(runs), len(inputs)
	if err := l.readState(); err != nil {
		return err
	}
	if r.Idle = len(runs) - runsOf(inputs); l.ledger.Last == l.attempt(l.current.ID()) && l.Output == "" {
		r.Outcome = report.NothingNew
		return nil
	}
	if l.tool, err = l.kind.open(ctx); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		r.Outcome, r.Reason = report.NoTool, err.Error()
		return nil
	}
	if l.split, err = l.divide(ctx, inputs); err != nil {
		return err
	}
	r.HeldBack = len(l.split.tested)
	if r.Needed = max(leastTested-len(l.split.tested), 0) + max(leastTrained-len(l.split.trained), 0); r.Needed > 0 {
		r.Outcome = report.TooFew
	}
	return nil
}

// readState finds what is in use, what to go on from, and what earlier calls have done.
func (l *lesson) readState() (err error) {
	target := l.report.Target
	if l.history, err = shipped.ReadHistory(target); err != nil && !errors.Is(err, shipped.ErrDamaged) {
		return err
	}
	if l.ledger, err = readLedger(target, len(l.history.Changes) > 0); err != nil {
		return err
	}
	if l.recipe, err = recipeOf(target); err != nil {
		return err
	}
	l.Steps, l.Evals = cmp.Or(l.Steps, l.recipe.steps), cmp.Or(l.Evals, l.recipe.evals)
	fits := fitting(l.kind)
	var warning string
	if l.current, warning = shipped.ChooseOrWarn(target, "", fits); warning != "" {
		l.warn(warning)
	}
	if l.start = l.current; l.start == nil {
		// One that is not the default still knows more than a new network.
		l.start, _ = shipped.ChooseOrWarn(target, shipped.Name, fits)
	}
	l.report.Before = search.NoPolicy
	if l.current != nil {
		l.report.Before = l.current.Origin
	}
	return nil
}

// attempt identifies a call by all that decides its result. Testing again and
// again on the same inputs would sooner or later take luck for a gain.
func (l *lesson) attempt(policyID string) string {
	var ids []string
	for _, r := range l.runs {
		ids = append(ids, r.ID)
	}
	slices.Sort(ids)
	return keyOf(fmt.Sprint(ids, policyID, l.Steps, l.Evals, l.Seed, version.String()))
}

// learn explores, trains, tests and adopts.
func (l *lesson) learn(ctx context.Context) error {
	r := l.report
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	done, err := l.explore(ctx)
	if err != nil {
		return err
	}
	defer done()
	candidate, file, err := l.train(ctx)
	if err != nil || r.Outcome != "" {
		return err
	}
	if l.Output != "" {
		if err := atomicfile.WriteBytes(l.Output, file); err != nil {
			return err
		}
		r.Output = l.Output
	}
	if err := l.test(ctx, candidate); err != nil {
		return err
	}
	if l.DryRun || r.Outcome == report.TooFew {
		return nil
	}
	inUse := l.current.ID()
	if r.Outcome == report.Better {
		if err := l.history.Adopt(file, time.Now().UTC(), r.Gain()); err != nil {
			return err
		}
		r.Adopted, r.Policy, inUse = true, l.history.Path(), candidate.ID()
	}
	if r.Untested == 0 && r.Training.Steps == l.Steps { // or else more time could tell more
		l.ledger.Last = l.attempt(inUse)
		_ = l.ledger.write() // at worst the next call repeats this one
	}
	return nil
}
