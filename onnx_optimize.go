package burnish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func optimizeModel(ctx context.Context, options Options, forTarget onnx.Options) (*Result, error) {
	r, err := newModelRun(ctx, "optimize", options)
	if err != nil {
		return nil, err
	}
	r.Output = cmp.Or(r.Output, onnx.DefaultOutput(r.Input))
	replayed, err := readRecipe(r.Recipe, onnxTarget)
	if err != nil {
		return nil, err
	}
	if found := r.errand.Found; found != nil {
		replayed, r.evidence.Record = &recipe{Moves: found}, recordEvidence(r.errand.Recorded)
	}
	if err := r.loadRules(&forTarget); err != nil {
		return nil, err
	}
	r.noteUnknownRules(replayed, forTarget.Rules)
	if err := r.prepareLearning(); err != nil {
		return nil, err
	}
	r.stage("loading")
	if r.model, err = onnx.Open(ctx, r.Input, forTarget); err != nil {
		return nil, err
	}
	defer func() { _ = r.model.Close() }() // the next run removes any scratch files that are left
	if err := r.checkOutputs(r.inputs()); err != nil {
		return nil, err
	}
	if r.errand.HandOver != nil {
		r.errand.HandOver(r.policy, r.about())
		return nil, nil
	}

	// An interruption ends the search, and nothing after it.
	ctx = context.WithoutCancel(ctx)
	output, err := r.improve(ctx, replayed)
	if err == nil && output == nil {
		r.stage("writing")
		output, err = r.model.Stage(ctx, r.model.Baseline(), r.Output)
	}
	if err != nil {
		return nil, err
	}
	defer output.Close()
	r.evidence.Rules, r.evidence.FrozenInputs = contributions(output.State), output.Frozen()
	r.describe(ctx, output, r.Output, true)
	if err := output.Commit(); err != nil {
		return nil, err
	}
	r.record(ctx, output.State.Path())
	result := r.finish()
	return result, r.writeCompanions(result, onnxTarget, output.State.Path())
}

// improve returns a staged and accepted file, or nil when the original is to be kept.
func (r *modelRun) improve(ctx context.Context, replayed *recipe) (*onnx.Candidate, error) {
	r.evidence.Outcome = report.NoGain
	err := r.load()
	if err == nil && r.model.Unrunnable() != nil {
		return r.cleanUpOnly(ctx, replayed)
	}
	if err == nil {
		r.stage("profiling")
		_, err = r.model.Baseline().Cost(r.caller)
		if errors.Is(err, ort.ErrCrashed) && !r.interrupted() {
			// The model has just run, so the crash was not its fault.
			_, err = r.model.Baseline().Cost(r.caller)
		}
	}
	if err != nil && r.interrupted() {
		r.evidence.Reason = "the run was interrupted before the search began"
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	var best *onnx.State
	var earlier [][]target.Move
	if replayed != nil {
		best, earlier = r.replay(ctx, replayed.Moves)
	} else if best, earlier, err = r.search(); err != nil {
		return nil, err
	}
	if best.Exact() {
		r.notef("only exact clean-ups were used: this model amplifies the rounding of the others past the tolerance")
	}
	if !best.Changed() {
		return nil, nil
	}
	return r.accept(ctx, best, earlier)
}

// cleanUpOnly handles a model that the runtime cannot run.
func (r *modelRun) cleanUpOnly(ctx context.Context, replayed *recipe) (*onnx.Candidate, error) {
	r.evidence.Outcome, r.evidence.Reason = report.Untimed, r.model.Unrunnable().Error()
	if replayed != nil {
		r.evidence.Recipe = &report.Recipe{Path: r.Recipe, Skipped: len(replayed.Moves)}
	}
	r.stage("cleaning up")
	state, err := r.model.Baseline().Apply(ctx, onnx.CleanUp)
	if err != nil {
		r.notef("the clean-ups were left out: %v", err)
		return nil, nil
	}
	c, err := r.model.Stage(ctx, state.(*onnx.State), r.Output)
	if err == nil {
		if _, err = c.Verify(ctx, 0); err != nil {
			c.Close()
		}
	}
	if onnx.Unsound(err) {
		r.notef("the clean-ups were left out: %v", err)
		return nil, nil
	}
	return c, err
}

// search returns the best state, and the moves to the earlier bests, the latest first.
func (r *modelRun) search() (best *onnx.State, earlier [][]target.Move, err error) {
	r.stage("searching")
	start, err := r.model.Baseline().Cost(r.caller)
	if err != nil {
		return nil, nil, err
	}
	r.noteIdleRules()
	found, err := search.Run(r.caller, r.model.Baseline(), search.Options{
		Algorithm: r.Search, Deadline: r.clock.searchEnd(), Evals: r.Evals, Guide: r.guide, World: r.world, Trace: r.trace,
		Progress: func(p search.Point) {
			r.status.Evals, r.status.Estimate = p.Evals, start.Objective/p.Best
			r.stage("searching")
		},
	})
	if err != nil {
		return nil, nil, err
	}
	r.found, r.evidence.Search = found, searchEvidence(cmp.Or(r.Search, search.Names()[0]), found)
	r.describeGuidance(&r.evidence.Run, found.Guidance)
	r.noteFailures(found.Failures)
	if found.Stop == search.Budget && found.Evals == 0 {
		r.evidence.Reason = fmt.Sprintf("the budget left no time to search this model; try --budget %.0fs", r.clock.ample().Seconds())
	}
	for _, path := range found.Earlier {
		earlier = append(earlier, path.Moves())
	}
	return found.Best.(*onnx.State), earlier, nil
}

func (r *modelRun) noteFailures(failures []search.Failure) {
	if len(failures) == 0 {
		return
	}
	first := failures[0]
	if name := first.Move.Name; name == "" {
		r.notef("the moves could not be listed: %v", first.Err)
	} else if len(failures) == 1 {
		r.notef("a candidate of %s was ruled out: %v", name, first.Err)
	} else {
		r.notef("%d candidates were ruled out, the first of %s: %v", len(failures), name, first.Err)
	}
}

// replay applies a recipe, and returns the result and its prefixes, the longest
// first. While there is time it costs each move, to credit the rules and to
// skip a move that now spoils the outputs.
func (r *modelRun) replay(ctx context.Context, moves []target.Move) (best *onnx.State, earlier [][]target.Move) {
	r.stage("replaying")
	counts := &report.Recipe{Path: r.Recipe}
	r.evidence.Recipe = counts
	best = r.model.Baseline()
	var failures []search.Failure
	end := r.clock.searchEnd()
	for _, move := range moves {
		next, err := best.Apply(ctx, move)
		if err == nil && !r.interrupted() && (end.IsZero() || time.Now().Before(end)) {
			_, err = next.Cost(ctx)
		}
		if err != nil {
			if counts.Skipped++; !errors.Is(err, target.ErrNotApplicable) {
				failures = append(failures, search.Failure{Move: move, Err: err})
			}
			continue
		}
		if best.Changed() {
			earlier = append([][]target.Move{best.Path()}, earlier...)
		}
		// An exact clean-up that changes nothing is still taken, because it binds the moves after it.
		if best = next.(*onnx.State); best.Changed() {
			counts.Applied++
		} else {
			counts.Skipped++
		}
		r.stage("replaying")
	}
	r.noteFailures(failures)
	if counts.Applied+counts.Skipped == 0 {
		r.evidence.Reason = "the recipe has no moves"
	} else if !best.Changed() {
		r.evidence.Reason = "the recipe changes nothing in this model"
	}
	return best, earlier
}
