package shrink

import (
	"context"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// NoSearch is the Options.Search that builds only what the policy proposes, or without a policy a
// fixed recipe. No limit or seed applies, so the result depends on the input and the policy alone.
const NoSearch = "none"

// withoutSearch returns the candidates for choose, which builds a later one only if those
// before it fail. The caller's own recipe comes before the first proposal if it is no larger.
func (r *run) withoutSearch(ctx context.Context, own []target.Move) [][]target.Move {
	r.outcome.Search = NoSearch
	// Builds have many files that are all data, or that a macro has switched off.
	if cost, err := r.target.Baseline().Cost(ctx); err == nil && cost.Metrics["code"] == 0 {
		r.Policy = nil
		return [][]target.Move{own}
	}
	r.progress(Progress{Stage: "proposing", Ratio: 1})
	candidates := r.proposals(ctx)
	if r.Policy != nil && r.oddsmaker() == nil && ctx.Err() == nil {
		r.Policy = nil
		r.outcome.Notes = append(r.outcome.Notes, "the policy proposed nothing, so a fixed recipe was built; it takes one from `burnish train forecast`")
	}
	// With one core nothing is won by building what the checks need before it is known to gain.
	if first, _, err := search.Replay(ctx, r.target.Baseline(), candidates[0]); err == nil && r.Jobs != 1 {
		first.(*size.State).Prepare(ctx)
	}
	if len(own) == 0 {
		return candidates
	}
	place := 0
	if r.bytesOf(ctx, candidates[0]) < r.bytesOf(ctx, own) {
		place = 1
	}
	return slices.Insert(candidates, place, own)
}

func (r *run) bytesOf(ctx context.Context, moves []target.Move) float64 {
	state, _, err := search.Replay(ctx, r.target.Baseline(), moves)
	if err == nil {
		var cost target.Cost
		if cost, err = state.Cost(ctx); err == nil {
			return cost.Objective
		}
	}
	return math.Inf(1)
}
