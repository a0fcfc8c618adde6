package shrink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// ErrChanged is Rebuild's error when the object is not the one that the fingerprint names.
var ErrChanged = size.ErrChanged

// WorkerMain returns at once unless this process is one of a run's workers.
func WorkerMain() { size.WorkerMain() }

// Rebuild replays a recipe with no baseline and no checks, about as fast as clang.
// It returns ErrChanged unless the loaded sections and the symbols are those of
// the fingerprint. Run with Locked then checks the result against the baseline.
func Rebuild(ctx context.Context, o size.Options, moves []target.Move, fingerprint string) (object, diagnostics []byte, err error) {
	return size.Rebuild(ctx, o, moves, fingerprint)
}

// Searches lists the names that Options.Search takes, the default first.
func Searches() []string {
	return slices.Concat([]string{search.Staged}, search.Names(), []string{search.Planned, Survey, NoSearch})
}

// Run compiles the baseline, searches, and returns the smallest object that passes
// the checks. A compile error matches fault.ErrInput and wraps a *toolchain.ExitError.
// When ctx ends after the baseline is made, the outcome is the best so far.
func Run(ctx context.Context, o Options) (*Outcome, error) {
	began := time.Now()
	if o.Search = cmp.Or(o.Search, search.Staged); !slices.Contains(Searches(), o.Search) {
		return nil, fault.Inputf("there is no search %q; %s", o.Search, fault.Choices(o.Search, Searches()))
	}
	if err := size.Validate(o.Moves); err != nil {
		return nil, err
	}
	if o.Findings != nil {
		if err := o.Findings.Validate(); err != nil {
			return nil, err
		}
		o.Search, o.Policy, o.Record = search.Staged, nil, nil
	}
	if o.Budget == 0 && o.Evals == 0 {
		o.Budget = DefaultBudget
	}
	// What has passed the checks elsewhere nearly always passes here, so it gets the kind that costs
	// less. That kind may refuse more, and only the other decides that a recipe is given up.
	if f := o.Findings; f != nil && o.Check == nil {
		first, brief := *f, o
		first.Recipes, brief.Findings, brief.Brief = f.Recipes[:min(len(f.Recipes), 1)], &first, true
		if outcome, err := (&run{Options: brief, began: began}).complete(ctx); err != nil || outcome.Improved || len(f.Recipes) == 0 {
			return outcome, err
		}
	}
	o.Brief = o.Search == NoSearch
	return (&run{Options: o, began: began}).complete(ctx)
}

func (r *run) complete(ctx context.Context) (*Outcome, error) {
	err := r.prepareLearning()
	if err != nil {
		return nil, err
	}
	r.progress(Progress{Stage: "compiling", Ratio: 1})
	if r.target, err = size.Open(ctx, r.Options.Options); err != nil {
		return nil, err
	}
	defer func() { _ = r.target.Close() }() // it only ends workers
	r.outcome = Outcome{Diagnostics: r.target.Diagnostics, DriverOnly: r.target.DriverOnly(), Reason: r.target.Unsupported}
	r.keepToKnownGround()
	if err := r.optimize(ctx); err != nil {
		return nil, err
	}
	r.outcome.Guided = r.Policy != nil || r.Findings != nil && r.Findings.Guided
	return &r.outcome, nil
}

// run is one call of Run.
type run struct {
	Options
	began   time.Time
	target  *size.Target
	outcome Outcome
	// trace is nil unless the search is to be recorded.
	trace *search.Trace
	guide search.Guide
	world search.World
	// unproposed is set once the guide has failed to make a proposal.
	unproposed bool
	// checkTime is how long the user's check takes.
	checkTime time.Duration
}

func (r *run) progress(p Progress) {
	if r.Progress != nil {
		r.Progress(p)
	}
}

func (r *run) optimize(ctx context.Context) error {
	// What has been found is checked and written even after an interruption.
	finishing, baseline := context.WithoutCancel(ctx), r.target.Baseline()
	if r.Check != nil {
		began := time.Now()
		if err := r.target.Verify(finishing, baseline, baseline); err != nil {
			return fault.Inputf("the check fails on clang's own object, so it can judge no other: %w", err)
		}
		r.checkTime, r.outcome.Behaviour = time.Since(began), true
	}
	_, applied, _ := search.Replay(finishing, baseline, r.Moves) // it fails only when its context ends
	r.outcome.Applied, r.outcome.Skipped = len(applied), len(r.Moves)-len(applied)

	candidates := [][]target.Move{applied}
	switch {
	case r.Locked || r.target.Unsupported != "":
	case r.Findings != nil:
		candidates = r.adopt(r.Findings)
	case r.Search == NoSearch:
		candidates = r.withoutSearch(ctx, applied)
	default:
		found, err := r.search(ctx, applied)
		if err != nil {
			return err
		}
		r.outcome.Search, r.outcome.Found = r.Search, found
		candidates = [][]target.Move{found.Path.Moves()}
		for _, path := range found.Earlier {
			candidates = append(candidates, path.Moves())
		}
		candidates = append(candidates, applied)
		if found.Evals == 0 && found.Stop == search.Budget {
			candidates = append(candidates, r.lastChance(ctx))
		}
	}
	best, path := r.choose(ctx, candidates)
	r.takeNotes(ctx)
	if err := r.describe(finishing, best); err != nil {
		return err
	}
	r.record(ctx, path)
	return nil
}

// The most candidates that are checked, which bounds the time beyond the budget or after an interruption.
const (
	mostCandidates  = 6
	hastyCandidates = 2
)

// choose returns the first candidate that gains and passes the checks, or the baseline.
func (r *run) choose(caller context.Context, candidates [][]target.Move) (*size.State, []target.Move) {
	ctx, baseline := context.WithoutCancel(caller), r.target.Baseline()
	seen := map[target.Digest]bool{baseline.Hash(): true}
	for i, moves := range candidates {
		state, _, _ := search.Replay(ctx, baseline, moves) // it fails only when its context ends
		if seen[state.Hash()] || len(seen) > mostCandidates || len(seen) > hastyCandidates && caller.Err() != nil {
			continue
		}
		seen[state.Hash()] = true
		r.outcome.Candidates++
		comparison, err := r.target.Compare(ctx, baseline, state)
		if err == nil && !comparison.Gain {
			continue
		} else if err == nil {
			r.progress(Progress{Stage: "checking", Evals: r.evals(), Ratio: 1 / comparison.Ratio})
			err = r.target.Verify(ctx, baseline, state)
		}
		if err == nil {
			r.outcome.Improved, r.outcome.Reason, r.outcome.Checks = true, "", r.target.Checks()
			r.outcome.untried = distinct(candidates[i:])
			return state.(*size.State), moves
		}
		refusal := "a candidate was refused: " + err.Error()
		r.outcome.Disturbed = r.outcome.Disturbed || timedOut(err)
		if r.outcome.Reason = cmp.Or(r.outcome.Reason, refusal); !slices.Contains(r.outcome.Notes, refusal) {
			r.outcome.Notes = append(r.outcome.Notes, refusal)
		}
	}
	r.outcome.Notes = slices.DeleteFunc(r.outcome.Notes, func(note string) bool { return note == r.outcome.Reason })
	return baseline, nil
}

func (r *run) evals() int {
	if r.outcome.Found == nil {
		return r.outcome.Candidates
	}
	return r.outcome.Found.Evals
}

func timedOut(err error) bool {
	return errors.Is(err, proc.ErrHung) || errors.Is(err, toolchain.ErrTimeout) || errors.Is(err, context.DeadlineExceeded)
}

func (r *run) takeNotes(ctx context.Context) {
	failures := r.target.Failures()
	if len(failures) > 0 {
		first, _, _ := strings.Cut(failures[0].Error(), "\n")
		r.outcome.Notes = append(r.outcome.Notes, fmt.Sprintf("LLVM failed on %d of the moves tried, which were left out; the first time: %s", len(failures), first))
	}
	for _, pattern := range r.target.Unmatched() {
		if note := fmt.Sprintf("no function matches the excluded pattern %q", pattern); !slices.Contains(r.outcome.Notes, note) {
			r.outcome.Notes = append(r.outcome.Notes, note)
		}
	}
	starved := r.outcome.Found != nil && r.outcome.Found.Evals == 0 && r.outcome.Found.Stop == search.Budget
	if starved && !r.outcome.Improved {
		r.outcome.Reason = cmp.Or(r.outcome.Reason, fmt.Sprintf("the budget left no time for a search, since clang alone takes %v", r.target.CompileTime.Round(10*time.Millisecond)))
	}
	r.outcome.Disturbed = r.outcome.Disturbed || starved && !r.outcome.Improved || ctx.Err() != nil || slices.ContainsFunc(failures, timedOut)
}

func (r *run) describe(ctx context.Context, best *size.State) (err error) {
	o := &r.outcome
	if o.Object, err = best.Object(ctx); err != nil {
		return err
	}
	if o.Fingerprint, err = best.Fingerprint(ctx); err != nil {
		return err
	}
	if o.Before, err = r.target.Baseline().Measure(ctx); err != nil {
		return err
	}
	o.After, err = best.Measure(ctx)
	o.Moves = best.Recipe()
	return err
}
