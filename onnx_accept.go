package burnish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

const (
	// maxAttempts bounds the candidates that are checked, and with them the chance that noise passes for a gain.
	maxAttempts = 6
	// worthChecking is the estimated share of the time that a fall-back must save to have a chance of being accepted.
	worthChecking = 0.02
)

// accept returns the staged file of the best state that is right and faster, or
// nil. It mends a state that is neither, or falls back on an earlier one, while there is time.
func (r *modelRun) accept(ctx context.Context, state *onnx.State, earlier [][]target.Move) (*onnx.Candidate, error) {
	tried := map[target.Digest]bool{}
	for attempt := 1; ; attempt++ {
		tried[state.Hash()] = true
		c, timings, err := r.examine(ctx, state)
		if c != nil {
			r.evidence.Outcome, r.evidence.Reason, r.evidence.Speedup = report.Faster, "", timings[0].Ratio
			r.recordTimings(timings)
			return c, nil
		}
		if err != nil && !onnx.Unsound(err) {
			return nil, err
		}
		if r.evidence.Reason == "" {
			r.evidence.Reason = r.objection(timings, err)
			r.recordTimings(timings)
		}
		if r.interrupted(); attempt == maxAttempts || !r.clock.affords(0) {
			return nil, nil
		}

		r.stage("repairing")
		var next *onnx.State
		if err != nil {
			next = r.withoutWrongMove(ctx, state, err)
		} else if size := timings.Slower(); size > 0 && timings[0].Ratio > 1 {
			next = r.withoutSlowMoves(ctx, state, size)
		}
		usable := func() bool { return next != nil && !tried[next.Hash()] && r.promising(ctx, next) }
		// Halving the path reaches a state that differs enough, in few attempts.
		for ; !usable() && len(earlier) > 0 && r.clock.affords(0); earlier = earlier[1:] {
			if next = nil; len(earlier[0]) <= (len(state.Path())+1)/2 {
				next = r.rebuild(ctx, earlier[0])
			}
		}
		if !usable() || !r.clock.affords(0) {
			return nil, nil
		}
		state = next
	}
}

// examine stages, verifies and times a state. It returns the file only if it is accepted.
func (r *modelRun) examine(ctx context.Context, state *onnx.State) (accepted *onnx.Candidate, timings onnx.Timings, err error) {
	r.stage("writing")
	c, err := r.model.Stage(ctx, state, r.Output)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if accepted == nil {
			c.Close()
		}
	}()
	r.stage("verifying")
	r.interrupted()
	verified, err := c.Verify(ctx, r.clock.verifying())
	if err != nil {
		return nil, nil, err
	}
	r.stage("timing")
	r.interrupted()
	timings, err = c.Time(ctx, r.clock.timing(1))
	// The longer timing replaces the first, so that a lucky one is not picked from two.
	if r.interrupted(); err == nil && timings.Doubtful() {
		if longer := r.clock.secondTiming(timings[0].Ratio); longer > 0 {
			r.stage("timing again")
			timings, err = c.Time(ctx, longer)
		}
	}
	if err != nil || !timings.Gain() {
		return nil, timings, err
	}
	r.recordVerification(verified)
	return c, timings, nil
}

// objection says why a candidate was turned down.
func (r *modelRun) objection(timings onnx.Timings, err error) string {
	switch size := timings.Slower(); {
	case err != nil:
		return fmt.Sprintf("the best candidate failed its check: %v", err)
	case size > 0:
		return "the best candidate is slower at " + r.model.Plan().Timing[size].Sizes
	case size == 0:
		return "the best candidate is slower when timed as a whole"
	}
	return "the best candidate's gain is within noise"
}

func (r *modelRun) rebuild(ctx context.Context, moves []target.Move) *onnx.State {
	state, _, err := search.Replay(ctx, r.model.Baseline(), moves)
	if err != nil {
		return r.model.Baseline()
	}
	return state.(*onnx.State)
}

func (r *modelRun) promising(ctx context.Context, state *onnx.State) bool {
	before, err := r.model.Baseline().Cost(ctx)
	after, afterErr := state.Cost(ctx)
	return errors.Join(err, afterErr) == nil && after.Objective < (1-worthChecking)*before.Objective
}

// withoutWrongMove finds by bisection the first move after which verification
// fails, and replays the others. If time runs out it returns the moves known to be right.
func (r *modelRun) withoutWrongMove(ctx context.Context, state *onnx.State, cause error) *onnx.State {
	moves := state.Path()
	right, wrong := 0, len(moves) // lengths of prefixes
	for wrong-right > 1 {
		if r.interrupted(); !r.clock.affords(r.clock.leastVerify()) {
			r.notef("the last %d moves were dropped, because after them %v", len(moves)-right, cause)
			return r.rebuild(ctx, moves[:right])
		}
		middle := (right + wrong) / 2
		if err := r.model.VerifyWithin(ctx, r.rebuild(ctx, moves[:middle]), r.clock.verifying()); err == nil {
			right = middle
		} else {
			wrong, cause = middle, err
		}
	}
	switch guilty := moves[right]; guilty {
	case onnx.ExactCleanUp:
		return nil
	case onnx.CleanUp:
		r.notef("only exact clean-ups were used, because with the others %v", cause)
		moves[right] = onnx.ExactCleanUp
	default:
		r.notef("%s was dropped, because with it %v", guilty, cause)
		moves = slices.Delete(moves, right, wrong)
	}
	return r.rebuild(ctx, moves)
}

// withoutSlowMoves replays a state's moves, but for those that raise the cost at another size.
func (r *modelRun) withoutSlowMoves(ctx context.Context, state *onnx.State, size int) *onnx.State {
	kept := r.model.Baseline()
	cost, err := kept.CostAt(ctx, size)
	if err != nil {
		return nil
	}
	var dropped []string
	for _, move := range state.Path() {
		if r.interrupted(); !r.clock.affords(r.clock.leastTiming()) {
			break
		}
		applied, err := kept.Apply(ctx, move)
		if err != nil {
			continue
		}
		next := applied.(*onnx.State)
		// Every other move implies the clean-up.
		after, err := next.CostAt(ctx, size)
		if err == nil && (after.Objective < (1+search.DefaultMinGain)*cost.Objective || move.Name == onnx.CleanUp.Name) {
			kept, cost = next, after
			_, _ = next.Cost(ctx) // only to credit the move's rule
		} else if !slices.Contains(dropped, move.Name) {
			dropped = append(dropped, move.Name)
		}
	}
	if dropped != nil {
		r.notef("moves of %s were dropped, because they are slower at %s", strings.Join(dropped, ", "), r.model.Plan().Timing[size].Sizes)
	}
	return kept
}
