package shrink

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// Survey names the staged search with its moves in random order and no policy.
// It finds less, and its record says something of every move.
const Survey = "survey"

// The shares of the search at which its stages end. Settings and inlining come
// first, since they change the functions that the last stage works on.
const (
	settingsUntil = 0.25
	inliningUntil = 0.5
)

// With forecasts a stage ends when it promises too little, and at these shares at the latest.
const (
	steeredSettingsUntil = 0.4
	steeredInliningUntil = 0.7
)

// A survey learns of one setting from an evaluation, and of a move in each function.
const (
	surveyedSettingsUntil = 0.34
	surveyedInliningUntil = 0.55
)

// fewestRounds is the batches that the estimating stages need, to do better than a proposal.
const fewestRounds = 4

type trials = func(context.Context, target.State) ([][]target.Move, error)

var (
	settingTrials  = singly(always((*size.State).SettingMoves))
	inliningTrials = singly((*size.State).InlineMoves)
	functionTrials = singly((*size.State).FunctionMoves)
	finalTrials    = singly(always((*size.State).FinalMoves))
)

// stages takes the time that there is for estimates, which counts only if there is a Budget.
func (r *run) stages(estimating time.Duration) []search.Stage {
	// A file too large for any estimate may still have time for real builds of the openings.
	openings := once(func(_ context.Context, s target.State) ([][]target.Move, error) {
		return s.(*size.State).Openings(), nil
	})
	short := r.Evals > 0 && r.Evals < fewestRounds || r.Budget > 0 && estimating < fewestRounds*r.target.CompileTime
	switch {
	case r.oddsmaker() != nil && (short || r.target.DriverOnly()):
		proposals := once(func(ctx context.Context, _ target.State) ([][]target.Move, error) { return r.proposals(ctx), nil })
		return []search.Stage{{Trials: proposals}, {Trials: unlessMoved(openings)}, {Trials: settingTrials, Until: 0.85}, {Trials: finalTrials}}
	case r.oddsmaker() != nil:
		return r.steeredStages(openings)
	case r.target.DriverOnly():
		return []search.Stage{{Trials: openings}, {Trials: settingTrials, Until: 0.85}, {Trials: finalTrials}}
	case r.Search == Survey:
		random := rand.New(rand.NewPCG(r.Seed, uint64(len(r.target.Unoptimized()))))
		return []search.Stage{
			{Trials: openings, Method: search.Sweep},
			{Trials: drawn(settingTrials, random), Method: search.Sweep, Until: surveyedSettingsUntil},
			{Trials: inliningTrials, Method: search.Sweep, Until: surveyedInliningUntil, Depth: 2},
			{Trials: shuffled(functionTrials, random), Method: search.Climb, Until: r.leaving(3)},
			{Trials: openings},
			{Trials: shuffled(finalTrials, random)},
		}
	}
	return slices.Concat([]search.Stage{
		{Trials: openings, Method: search.Sweep},
		{Trials: settingTrials, Method: search.Sweep, Until: settingsUntil},
		{Trials: inliningTrials, Method: search.Sweep, Until: inliningUntil, Depth: 2},
		{Trials: functionTrials, Method: search.Climb, Until: r.climbUntil()},
	}, r.rechecks(), []search.Stage{{Trials: openings}, {Trials: finalTrials}})
}

// fewestForRecheck is the shortest search that can spare the two real objects.
const fewestForRecheck = 20

// rechecks guards against moves on functions that make them less alike, so that less is outlined.
func (r *run) rechecks() []search.Stage {
	if !r.target.Outlines() || r.Evals > 0 && r.Evals < fewestForRecheck || r.Budget > 0 && r.Budget < fewestForRecheck/2*r.target.CompileTime {
		return nil
	}
	return []search.Stage{{Method: search.Recheck}}
}

// evalsPerObject is the evaluations of a steered search that pay for one more real object at its end.
const evalsPerObject = 20

func (r *run) steeredStages(openings trials) []search.Stage {
	opening := once(func(ctx context.Context, s target.State) ([][]target.Move, error) {
		from := s.(*size.State)
		moves, err := r.opening(ctx, from)
		if err != nil { // the search meets it too, and reports it
			return nil, nil
		}
		// The bolder list saves much in a few files, and logs hold its moves mostly as a group.
		return [][]target.Move{moves, from.Openings()[1]}, nil
	})
	rechecks := r.rechecks()
	return slices.Concat([]search.Stage{
		{Trials: opening, Method: search.Sweep},
		{Trials: unlessMoved(openings), Method: search.Sweep},
		{Trials: settingTrials, Method: search.Bundle, Until: steeredSettingsUntil},
		{Trials: inliningTrials, Method: search.Weigh, Until: steeredInliningUntil},
		{Trials: functionTrials, Method: search.Climb, Until: r.leaving(min(1+r.Evals/evalsPerObject, 4) + len(rechecks))},
	}, rechecks, []search.Stage{{Trials: unlessMoved(openings)}, {Trials: finalTrials, Method: search.Assume}})
}

// climbUntil leaves the last stage a few evaluations. Its time is the plan's reserve.
func (r *run) climbUntil() float64 {
	if r.Evals > 0 {
		return max(0.75, 1-6/float64(r.Evals))
	}
	return 0
}

// leaving is the share of the search after which so many evaluations are left.
func (r *run) leaving(evals int) float64 {
	if r.Evals > 0 {
		return max(0.5, 1-(float64(evals)+0.5)/float64(r.Evals))
	}
	return 0
}

func once(list trials) trials {
	offered := false
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		if offered {
			return nil, nil
		}
		offered = true
		return list(ctx, s)
	}
}

// unlessMoved offers trials only to a search that has found nothing.
func unlessMoved(list trials) trials {
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		if len(s.(*size.State).Recipe()) > 0 {
			return nil, nil
		}
		return list(ctx, s)
	}
}

func shuffled(list trials, random *rand.Rand) trials {
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		all, err := list(ctx, s)
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all, err
	}
}

// evenness is the place in a list at which drawn makes a trial half as likely as the first.
const evenness = 12

// drawn is shuffled for trials of which few get their turn. It favours those that come early, as the most promising do.
func drawn(list trials, random *rand.Rand) trials {
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		all, err := list(ctx, s)
		waits := map[target.Move]float64{}
		for place, trial := range all {
			waits[trial[0]] = random.ExpFloat64() * float64(evenness+place)
		}
		slices.SortStableFunc(all, func(a, b []target.Move) int { return cmp.Compare(waits[a[0]], waits[b[0]]) })
		return all, err
	}
}

type lister func(*size.State, context.Context) ([]target.Move, error)

func always(list func(*size.State) []target.Move) lister {
	return func(s *size.State, _ context.Context) ([]target.Move, error) { return list(s), nil }
}

// singly makes a trial of each move.
func singly(list lister) trials {
	return func(ctx context.Context, s target.State) ([][]target.Move, error) {
		moves, err := list(s.(*size.State), ctx)
		all := make([][]target.Move, len(moves))
		for i := range moves {
			all[i] = moves[i : i+1 : i+1]
		}
		return all, err
	}
}
