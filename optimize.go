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

// Optimize writes a faster version of the input, or the input unchanged when it
// finds no gain. When ctx ends after the input has been read, Optimize still
// checks, times and writes the best so far. An error comes with a Result only
// if the model was written, and the recipe or the report then could not be.
func Optimize(ctx context.Context, options Options) (*Result, error) {
	return optimize(ctx, options, options.forTarget())
}

func optimize(ctx context.Context, options Options, forTarget onnx.Options) (*Result, error) {
	r, err := newRun(ctx, "optimize", options)
	if err != nil {
		return nil, err
	}
	r.Output = cmp.Or(r.Output, onnx.DefaultOutput(r.Input))
	var replayed *recipe
	if r.Recipe != "" {
		if replayed, err = readRecipe(r.Recipe); err != nil {
			return nil, err
		}
	}
	r.stage("loading")
	if r.model, err = onnx.Open(ctx, r.Input, forTarget); err != nil {
		return nil, err
	}
	defer func() { _ = r.model.Close() }() // the next run removes any scratch files that are left
	if err := r.checkOutputs(r.model.Files(), r.Output, r.Report, r.SaveRecipe); err != nil {
		return nil, err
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
	if r.SaveRecipe != "" {
		err = writeRecipe(r.SaveRecipe, output.State.Path())
	}
	result, reportErr := r.finish()
	if err = cmp.Or(err, reportErr); err != nil {
		// Not ErrInput, which promises that no file has changed.
		err = fmt.Errorf("%s was written, but: %s", r.Output, err.Error())
	}
	return result, err
}

// improve returns a staged and accepted file, or nil when the original is to be kept.
func (r *run) improve(ctx context.Context, replayed *recipe) (*onnx.Candidate, error) {
	r.evidence.Outcome = report.NoGain
	err := r.load()
	if err == nil && r.model.Unrunnable() != nil {
		return r.cleanUpOnly(ctx, replayed)
	}
	if err == nil {
		r.stage("profiling")
		_, err = r.model.Baseline().Cost(r.caller)
	}
	if errors.Is(err, ort.ErrCrashed) && !r.interrupted() {
		// The model has just run, so the crash was not its fault.
		_, err = r.model.Baseline().Cost(r.caller)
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
func (r *run) cleanUpOnly(ctx context.Context, replayed *recipe) (*onnx.Candidate, error) {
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

var stopReasons = map[search.Stop]string{
	search.Exhausted:   "no move was left to try",
	search.Budget:      "the budget was spent",
	search.Evals:       "the limit of --evals was reached",
	search.Interrupted: "it was interrupted",
}

// search returns the best state, and the moves to the earlier bests, the latest first.
func (r *run) search() (best *onnx.State, earlier [][]target.Move, err error) {
	r.stage("searching")
	start, err := r.model.Baseline().Cost(r.caller)
	if err != nil {
		return nil, nil, err
	}
	found, err := search.Run(r.caller, r.model.Baseline(), search.Options{
		Algorithm: r.Search, Deadline: r.clock.searchEnd(), Evals: r.Evals,
		Progress: func(p search.Point) {
			r.status.Evals, r.status.Estimate = p.Evals, start.Objective/p.Best
			r.stage("searching")
		},
	})
	if err != nil {
		return nil, nil, err
	}
	s := &report.Search{Name: cmp.Or(r.Search, search.Names()[0]), Evals: found.Evals, Stopped: stopReasons[found.Stop]}
	for _, p := range found.Curve {
		s.Seconds = p.Elapsed.Seconds()
		s.Curve = append(s.Curve, report.Point{Eval: p.Evals, Seconds: s.Seconds, Cost: p.Best / start.Objective, Move: p.Move.Name})
	}
	r.evidence.Search = s
	r.noteFailures(found.Failures)
	if found.Stop == search.Budget && found.Evals == 0 {
		r.evidence.Reason = fmt.Sprintf("the budget left no time to search this model; try --budget %.0fs", r.clock.ample().Seconds())
	}
	for _, path := range found.Earlier {
		earlier = append(earlier, path.Moves())
	}
	return found.Best.(*onnx.State), earlier, nil
}

func (r *run) noteFailures(failures []search.Failure) {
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
func (r *run) replay(ctx context.Context, moves []target.Move) (best *onnx.State, earlier [][]target.Move) {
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
	if !best.Changed() {
		r.evidence.Reason = "the recipe changes nothing in this model"
	}
	return best, earlier
}
