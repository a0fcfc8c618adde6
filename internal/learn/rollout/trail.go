package rollout

import (
	"context"
	"errors"
	"maps"

	"github.com/burnish-rl/burnish/env"
)

// RecipeObservation names the observation that spells an episode's moves so far.
const RecipeObservation = "recipe"

// Trail is where an episode began, was at its best, and ended.
type Trail struct {
	Start, Best, End Point
	// Recipe leads to Best, which is the first state with the highest return.
	Recipe string
}

// Point is a state of an episode.
type Point struct {
	// Evaluations counts the Steps that led to another state or failed.
	Steps, Evaluations int
	Return             float64
	Metrics            map[string]float64
}

// follow adds the state that p has reached, by a reset or a step.
func (t *Trail) follow(ctx context.Context, e env.Env, step env.Step, p *Played) error {
	t.End = Point{Steps: p.Steps, Evaluations: p.Steps - p.NoEffect, Return: p.Return, Metrics: maps.Clone(step.Info.Metrics)}
	if p.Steps == 0 {
		t.Start = t.End
	} else if p.Return <= t.Best.Return {
		return nil
	}
	session, ok := e.(env.Session)
	if !ok {
		return errors.New("the environment gives no recipe on request")
	}
	recipe, err := session.Observe(ctx, RecipeObservation)
	t.Best, t.Recipe = t.End, recipe.Text
	return err
}
