package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/target"
)

// outcome is what a method found.
type outcome struct {
	// Bests holds each state that was the cheapest one measured so far, which a search that ended there would take.
	Bests   []found `json:"bests"`
	Evals   int     `json:"evals"`
	Seconds float64 `json:"seconds"`
	Stop    string  `json:"stop"`
	Machine string  `json:"machine"`
}

type found struct {
	Evals   int           `json:"evals"`
	Seconds float64       `json:"seconds"`
	Moves   []target.Move `json:"moves"`
	// Cost is an estimate, as a share of the original's.
	Cost float64 `json:"cost"`
}

// watched is a state that tells when it is costed.
type watched struct {
	*onnx.State
	costed func(*onnx.State, float64)
}

func (w watched) Apply(ctx context.Context, m target.Move) (target.State, error) {
	next, err := w.State.Apply(ctx, m)
	if err != nil {
		return nil, err
	}
	return watched{next.(*onnx.State), w.costed}, nil
}

func (w watched) Cost(ctx context.Context) (target.Cost, error) {
	cost, err := w.State.Cost(ctx)
	if err == nil {
		w.costed(w.State, cost.Objective)
	}
	return cost, err
}

func (j job) searchAll(ctx context.Context, t *onnx.Target) (any, error) {
	asEnv := func(s target.State) target.State { return modelenv.AsEnv(s.(watched).State) }
	lens, err := search.NewLens(modelenv.Name, modelenv.Recorded(), asEnv, modelenv.RecordedScale)
	if err != nil {
		return nil, err
	}
	var outcomes []*outcome
	for _, method := range j.words {
		options, err := optionsOf(method, lens)
		if err != nil {
			return nil, err
		}
		if j.record {
			options.Trace = &search.Trace{Lens: lens}
		}
		out, err := j.search(ctx, t, options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		outcomes = append(outcomes, out)
	}
	return outcomes, nil
}

func optionsOf(method string, lens *search.Lens) (options search.Options, err error) {
	name, file, guided := strings.Cut(method, "=")
	if options.Algorithm = name; !guided {
		return options, nil
	}
	policy, _, err := shipped.Choose(shipped.ONNX, file, nil)
	if policy == nil {
		return options, err
	}
	if name == search.Planned {
		options.World, err = policy.World(lens)
		return options, err
	}
	if options.Guide, err = policy.Guide(lens); err != nil {
		return options, err
	}
	switch oddsmaker, forecasts := options.Guide.(search.Oddsmaker); {
	case name == "values":
		options.Algorithm, options.Guide = "", values{options.Guide, policy.Scalers.Reward.Factor()}
	case name == "list" && forecasts:
		options.Algorithm, options.Guide = "", list{oddsmaker}
	}
	return options, nil
}

func (j job) search(ctx context.Context, t *onnx.Target, options search.Options) (*outcome, error) {
	start, err := t.Baseline().Cost(ctx)
	if err != nil {
		return nil, err
	}
	began, machine := time.Now(), t.Machine()
	out, evals := &outcome{Bests: []found{{Cost: 1}}, Machine: machine.CPU + ", ONNX Runtime " + machine.Version}, 0
	options.Evals, options.Progress = j.evals, func(p search.Point) { evals = p.Evals }
	if j.budget > 0 {
		options.Deadline = began.Add(j.budget)
	}
	costed := func(s *onnx.State, seconds float64) {
		if cost := seconds / start.Objective; cost < (1-search.DefaultMinGain)*out.Bests[len(out.Bests)-1].Cost {
			out.Bests = append(out.Bests, found{evals + 1, time.Since(began).Seconds(), s.Path(), cost})
		}
	}
	result, err := search.Run(ctx, watched{t.Baseline(), costed}, options)
	if err != nil {
		return nil, err
	}
	out.Evals, out.Seconds, out.Stop = result.Evals, time.Since(began).Seconds(), string(result.Stop)
	if options.Trace == nil || ctx.Err() != nil {
		return out, result.Guidance.Err
	}
	options.Trace.Accept(ctx, result.Path.Moves())
	saved := record.Save(ctx, record.Run{
		Command: "optimize", Target: shipped.ONNX, Input: j.model, Objective: "seconds", Search: options.Algorithm, Stop: result.Stop,
		Tool: "ONNX Runtime " + machine.Version, Machine: machine.CPU, Threads: machine.Threads, Began: j.began, Observing: time.Second / 2,
	}, options.Trace)
	if saved.Warning != "" {
		return nil, errors.New(saved.Warning)
	}
	return out, result.Guidance.Err
}

// values takes each Q-value, divided by the scale of the rewards, for a sure share of the cost.
type values struct {
	search.Guide
	scale float64
}

func (v values) Odds(ctx context.Context, start target.Cost, state target.State, moves []target.Move) ([]search.Odds, error) {
	scores, err := v.Rate(ctx, state, moves)
	odds := make([]search.Odds, len(scores))
	for i, score := range scores {
		saved := score / v.scale * start.Objective
		odds[i] = search.Odds{Gain: math.Max(saved, 0), Loss: math.Max(-saved, 0)}
	}
	return odds, err
}

// list makes a policy that reads no observation into a fixed list. Its own forecasts still grow with a site's share of the time.
type list struct{ search.Oddsmaker }

// usualChange is the share of the cost that the list expects any move to change, if it changes it.
const usualChange = 0.03

func (l list) Odds(ctx context.Context, start target.Cost, state target.State, moves []target.Move) ([]search.Odds, error) {
	odds, err := l.Oddsmaker.Odds(ctx, start, state, moves)
	for i, o := range odds {
		if !math.IsNaN(o.Gain) {
			odds[i].Gain, odds[i].Loss = o.Up*usualChange*start.Objective, o.Down*usualChange*start.Objective
		}
	}
	return odds, err
}

func (l list) Rate(ctx context.Context, state target.State, moves []target.Move) ([]float64, error) {
	odds, err := l.Odds(ctx, target.Cost{Objective: 1}, state, moves)
	scores := make([]float64, len(odds))
	for i, o := range odds {
		scores[i] = o.Gain
	}
	return scores, err
}
