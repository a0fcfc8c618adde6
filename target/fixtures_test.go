package target_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// counters is a state of three small numbers, whose cost is their sum and 1.
type counters struct {
	values [3]byte
	// broken is set in a state that can be reached and not costed.
	broken bool
	calls  *calls
}

var (
	moveNames = []string{"lower", "halve", "idle", "decline", "crash", "break"}

	errCrash  = errors.New("the worker crashed")
	errBroken = errors.New("the state is broken")
)

const (
	lower = iota
	halve
	idle
	decline
	crash
	breaks
	stop
)

func (c counters) Moves(context.Context) (moves []target.Move, _ error) {
	c.calls.note("moves")
	for _, name := range moveNames {
		for i, v := range c.values {
			if v > 1 || v == 1 && name != "halve" {
				moves = append(moves, target.Move{Name: name, Site: strconv.Itoa(i)})
			}
		}
	}
	return moves, nil
}

func (c counters) Apply(_ context.Context, m target.Move) (target.State, error) {
	c.calls.note("apply")
	return c.apply(m)
}

func (c counters) apply(m target.Move) (counters, error) {
	i, _ := strconv.Atoi(m.Site) // a move with no site acts on the first
	switch m.Name {
	case "lower":
		c.values[i] -= min(c.values[i], 1)
	case "halve":
		c.values[i] /= 2
	case "decline":
		return c, target.ErrNotApplicable
	case "crash":
		return c, errCrash
	case "break":
		c.broken = true
	case "misspelt":
		return c, fault.Inputf("no such pass")
	}
	return c, nil
}

func (c counters) sum() float64 { return float64(c.values[0] + c.values[1] + c.values[2]) }

func (c counters) Cost(ctx context.Context) (target.Cost, error) {
	if c.calls.note("cost"); c.broken {
		return target.Cost{}, errBroken
	}
	return target.Cost{Objective: c.sum() + 1, Metrics: map[string]float64{"sum": c.sum()}}, ctx.Err()
}

func (c counters) Observe(ctx context.Context, space string) (env.Observation, error) {
	if c.calls.note(space); space == "values" {
		return env.Observation{Bytes: c.values[:]}, nil
	}
	g := &env.Graph{NodeTypes: make([]int32, len(c.values))}
	moves, err := c.Moves(ctx)
	for _, m := range slices.Backward(moves) {
		g.Sites = append(g.Sites, env.Site{Move: m.String(), Nodes: []int32{int32(m.Site[0] - '0')}})
	}
	return env.Observation{Graph: g}, err
}

func (c counters) Hash() (d target.Digest) {
	if copy(d[:], c.values[:]); c.broken {
		d[3] = 1
	}
	return d
}

// batched can also take several moves at once.
type batched struct{ counters }

func (b batched) ApplyAll(_ context.Context, moves []target.Move) (_ target.State, err error) {
	b.calls.note("all")
	for _, m := range moves {
		if b.counters, err = b.apply(m); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// calls records what was asked of states. A nil one records nothing.
type calls struct {
	mu    sync.Mutex
	names []string
}

func (c *calls) note(name string) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.names = append(c.names, name)
	}
}

// expect compares the calls since the last expect.
func (c *calls) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(c.names, " "); got != want {
		t.Errorf("the calls were %q, want %q", got, want)
	}
	c.names = nil
}

// sited has actions with locations, and starts from 7, 0, 8.
func sited(c *calls) target.EnvConfig {
	first := func(_ context.Context, s target.State) (float64, error) { return float64(s.Hash()[0]), nil }
	sum := func(ctx context.Context, s target.State) (float64, error) {
		cost, err := s.Cost(ctx)
		return cost.Metrics["sum"], err
	}
	return target.EnvConfig{
		Load: func(_ context.Context, start env.Start) (target.State, string, error) {
			return counters{values: [3]byte{7, byte(start.Seed % 5), 8}, calls: c, broken: start.Task == "broken"}, "counters", nil
		},
		Actions: moveNames, Locations: 3, Stop: "stop", IllegalReward: -100,
		Observations: []env.Space{
			{Name: "values", Kind: env.KindBytes, Shape: []int{3}},
			{Name: "graph", Kind: env.KindGraph, Graph: &env.GraphSpace{NodeTypes: []string{"counter"}}},
		},
		Rewards:     []target.Reward{{Name: "sum", Cost: sum}, {Name: "first", Cost: first, Scale: first}},
		Observation: "values", Reward: "sum", Deterministic: true,
	}
}

// fixed has actions that are always legal, as a compiler's passes are.
func fixed(c *calls) target.EnvConfig {
	config := sited(c)
	config.Load = func(context.Context, env.Start) (target.State, string, error) {
		return batched{counters{values: [3]byte{7, 0, 8}, calls: c}}, "counters", nil
	}
	config.Locations, config.AlwaysLegal, config.Stop = 0, true, ""
	return config
}

func begin(t testing.TB, config target.EnvConfig) (*target.Env, env.Step) {
	t.Helper()
	e, err := target.NewEnv(config)
	if err != nil {
		t.Fatal(err)
	}
	step, err := e.Reset(t.Context(), env.Start{})
	if err != nil {
		t.Fatal(err)
	}
	return e, step
}

// take takes one step, with each action at its first location.
func take(t *testing.T, e env.Session, indices ...int) env.Step {
	t.Helper()
	actions := make([]env.Action, len(indices))
	for i, index := range indices {
		actions[i].Index = index
	}
	step, err := e.Steps(t.Context(), actions)
	if err != nil {
		t.Fatal(err)
	}
	return step
}
