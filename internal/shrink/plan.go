package shrink

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// The batch of a search that only Evals limits, whose result must not depend on the cores.
// Forecasts find more gains, and gains in one batch must be tried again together.
const (
	fixedWidth   = 4
	steeredWidth = 2
)

func (r *run) search(ctx context.Context, start []target.Move) (*search.Result, error) {
	baseline := r.target.Baseline()
	before, err := baseline.Cost(ctx)
	if err != nil {
		return nil, err
	}
	options := search.Options{
		Algorithm: r.Search, Evals: r.Evals, Parallelism: fixedWidth, MinGain: 0.5 / before.Objective,
		Guide: r.guide, World: r.world, Trace: r.trace,
		Progress: func(p search.Point) {
			r.progress(Progress{Stage: "searching", Evals: p.Evals, Ratio: p.Best / before.Objective})
		},
	}
	staged := r.Search == search.Staged || r.Search == Survey
	if staged && r.oddsmaker() != nil {
		options.Parallelism = steeredWidth
	}
	compile := r.target.CompileTime
	if r.Budget > 0 {
		options.Deadline = r.began.Add(r.Budget - r.checkTime - r.target.CheckTime())
		options.Parallelism = cmp.Or(max(r.Jobs, 0), runtime.GOMAXPROCS(0))
	}
	if staged {
		options.Plan = &search.Plan{Start: start, Seed: r.Seed, Round: compile, Clash: baseline.Clash}
		if !r.target.DriverOnly() {
			options.Plan.Reserve = min(2*compile, max(compile*3/4, r.Budget/12)) + time.Duration(len(r.rechecks()))*compile
		}
		options.Plan.Stages = r.stages(time.Until(options.Deadline) - options.Plan.Reserve)
	}
	return search.Run(ctx, baseline, options)
}

// lastChance returns the first opening, built, if there is time for that though there was none for a search.
func (r *run) lastChance(ctx context.Context) []target.Move {
	end := r.began.Add(r.Budget - r.checkTime)
	if time.Until(end) < (r.target.CompileTime-r.target.FrontEndTime)*3/4 {
		return nil
	}
	moves := r.target.Baseline().Openings()[0]
	state, _, err := search.Replay(ctx, r.target.Baseline(), moves)
	if err != nil {
		return nil
	}
	timed, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	if state.(*size.State).Prepare(timed); timed.Err() != nil {
		return nil
	}
	return moves
}
