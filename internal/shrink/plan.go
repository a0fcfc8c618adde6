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

// fixedWidth is the batch of a search that only Evals limits, whose result must not depend on the cores.
const fixedWidth = 4

// The shares of the search at which its stages end. Settings and inlining come
// first, since they change the functions that the last stage works on.
const (
	settingsUntil = 0.25
	inliningUntil = 0.5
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
	compile := r.target.CompileTime
	if r.Budget > 0 {
		options.Deadline = r.began.Add(r.Budget - r.checkTime - r.target.CheckTime())
		options.Parallelism = cmp.Or(max(r.Jobs, 0), runtime.GOMAXPROCS(0))
	}
	if r.Search == search.Staged {
		options.Plan = &search.Plan{Stages: r.stages(), Start: start, Seed: r.Seed, Round: compile}
		if !r.target.DriverOnly() {
			options.Plan.Reserve = min(2*compile, max(compile*3/4, r.Budget/12))
		}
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

func (r *run) stages() []search.Stage {
	// A file too large for any estimate may still have time for real builds of the openings.
	offered := false
	openings := func(_ context.Context, s target.State) ([][]target.Move, error) {
		if offered {
			return nil, nil
		}
		offered = true
		return s.(*size.State).Openings(), nil
	}
	settings, final := singly(always((*size.State).SettingMoves)), singly(always((*size.State).FinalMoves))
	if r.target.DriverOnly() {
		return []search.Stage{{Trials: openings}, {Trials: settings, Until: 0.85}, {Trials: final}}
	}
	return []search.Stage{
		{Trials: openings, Method: search.Sweep},
		{Trials: settings, Method: search.Sweep, Until: settingsUntil},
		{Trials: singly((*size.State).InlineMoves), Method: search.Sweep, Until: inliningUntil, Depth: 2},
		{Trials: singly((*size.State).FunctionMoves), Method: search.Climb, Until: r.climbUntil()},
		{Trials: openings},
		{Trials: final},
	}
}

// climbUntil leaves the last stage a few evaluations. Its time is the plan's reserve.
func (r *run) climbUntil() float64 {
	if r.Evals > 0 {
		return max(0.75, 1-6/float64(r.Evals))
	}
	return 0
}

type lister func(*size.State, context.Context) ([]target.Move, error)

func always(list func(*size.State) []target.Move) lister {
	return func(s *size.State, _ context.Context) ([]target.Move, error) { return list(s), nil }
}

// singly makes a trial of each move.
func singly(list lister) func(context.Context, target.State) ([][]target.Move, error) {
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		moves, err := list(s.(*size.State), ctx)
		trials := make([][]target.Move, len(moves))
		for i := range moves {
			trials[i] = moves[i : i+1 : i+1]
		}
		return trials, err
	}
}
