package target

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/burnish-rl/burnish/env"
)

// menu is the moves of a state, numbered. It is zero when all are always legal.
type menu struct {
	moves [][]Move // by index, then location
	mask  env.Mask
}

func (t *table) menuOf(ctx context.Context, s State) (menu, error) {
	if t.AlwaysLegal {
		return menu{}, nil
	}
	moves, err := s.Moves(ctx)
	if err != nil {
		return menu{}, err
	}
	return t.menuFrom(moves), nil
}

func (t *table) menuFrom(moves []Move) menu {
	m := menu{moves: make([][]Move, len(t.Actions))}
	for _, move := range moves {
		if i, offered := t.indexOf(move); offered && len(m.moves[i]) < max(t.Locations, 1) {
			m.moves[i] = append(m.moves[i], move)
		}
	}
	m.mask.Legal = make([]bool, t.spec.Action.N)
	if t.Locations > 0 {
		m.mask.Locations = make([]int, t.spec.Action.N)
	}
	for i := range m.mask.Legal {
		// Any location goes with Stop, so that an agent need not mask its second head for it.
		count := max(t.Locations, 1)
		if i < len(m.moves) {
			count = len(m.moves[i])
		}
		m.mask.Legal[i] = count > 0
		if t.Locations > 0 {
			m.mask.Locations[i] = count
		}
	}
	return m
}

// without takes moves off a view.
func (t *table) without(v view, moves ...Move) view {
	if len(moves) > 0 {
		v.menu = t.menuFrom(slices.DeleteFunc(slices.Concat(v.moves...), func(m Move) bool { return slices.Contains(moves, m) }))
		v.observation, v.withdrawn = t.number(v.observation, v.menu), slices.Concat(v.withdrawn, moves)
	}
	return v
}

// move returns the move of an action in the space, unless it is Stop or masked.
func (t *table) move(m menu, a env.Action) (Move, bool) {
	switch {
	case t.isStop(a) || !m.mask.Allows(a):
		return Move{}, false
	case t.AlwaysLegal:
		return Move{Name: t.Actions[a.Index]}, true
	}
	return m.moves[a.Index][a.Location], true
}

func (m menu) exhausted() bool { return m.mask.Legal != nil && !slices.Contains(m.mask.Legal, true) }

// number gives a graph's sites the indices and locations of their actions, and
// drops those that are not on the menu.
func (t *table) number(o env.Observation, m menu) env.Observation {
	if o.Graph == nil || len(o.Graph.Sites) == 0 {
		return o
	}
	actions := map[string]env.Action{}
	for i, name := range t.Actions {
		if t.AlwaysLegal {
			actions[name] = env.Action{Index: i}
			continue
		}
		for l, move := range m.moves[i] {
			actions[move.String()] = env.Action{Index: i, Location: l}
		}
	}
	g := *o.Graph
	g.Sites = nil
	for _, site := range o.Graph.Sites {
		if a, offered := actions[site.Move]; offered {
			site.Index, site.Location = a.Index, a.Location
			g.Sites = append(g.Sites, site)
		}
	}
	slices.SortFunc(g.Sites, func(a, b env.Site) int { return cmp.Or(a.Index-b.Index, a.Location-b.Location) })
	o.Graph = &g
	return o
}

// view is all that a step shows of a state. Nothing in it changes once it is made.
type view struct {
	menu
	observation env.Observation
	metrics     map[string]float64
	cost        float64 // of the reward that steps carry
	withdrawn   []Move  // see MaskFailed
}

// viewOf costs a state first: one that has no cost is ruled out before more is spent on it.
func (t *table) viewOf(ctx context.Context, s State) (view, error) {
	cost, err := t.costOf(ctx, s)
	if err != nil {
		return view{}, err
	}
	return t.viewAtCost(ctx, s, cost)
}

func (t *table) viewAtCost(ctx context.Context, s State, cost float64) (v view, err error) {
	v.cost = cost
	if v.menu, err = t.menuOf(ctx, s); err == nil {
		err = t.observe(ctx, s, &v)
	}
	return v, err
}

// costOf is the cost of the reward that steps carry, or 0 if they carry none.
func (t *table) costOf(ctx context.Context, s State) (float64, error) {
	if t.reward < 0 {
		return 0, nil
	}
	return t.Rewards[t.reward].costOf(ctx, s)
}

// observe completes a view that has its menu.
func (t *table) observe(ctx context.Context, s State, v *view) error {
	if t.Metrics {
		cost, err := s.Cost(ctx)
		if err != nil {
			return err
		}
		v.metrics = cost.Metrics
	}
	if t.Observation != "" {
		o, err := s.Observe(ctx, t.Observation)
		if err != nil {
			return err
		}
		v.observation = t.number(o, v.menu)
	}
	return nil
}

func (r *Reward) costOf(ctx context.Context, s State) (float64, error) {
	cost, err := r.Cost(ctx, s)
	if err == nil && (math.IsNaN(cost) || math.IsInf(cost, 0)) {
		err = fmt.Errorf("the cost of the reward %q is %v", r.Name, cost)
	}
	return cost, err
}

// episode is what is fixed at a reset. Forks share it.
type episode struct {
	first State
	task  string
	// holders counts the Envs that are in this episode.
	holders atomic.Int64

	mu    sync.Mutex
	bases []base // by reward
}

func (t *table) release(e *episode) {
	if e != nil && e.holders.Add(-1) == 0 && t.Release != nil {
		t.Release(e.first)
	}
}

// base is a reward's cost at the first state, and its scale, which is zero until known.
type base struct{ cost, scale float64 }

func (t *table) baseOf(ctx context.Context, e *episode, reward int) (b base, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b = e.bases[reward]; b.scale != 0 {
		return b, nil
	}
	r := &t.Rewards[reward]
	if b.cost, err = r.costOf(ctx, e.first); err != nil {
		return base{}, err
	}
	b.scale = 1
	if r.Scale != nil {
		if b.scale, err = r.Scale(ctx, e.first); err != nil {
			return base{}, err
		}
		if b.scale == 0 || math.IsNaN(b.scale) {
			return base{}, fmt.Errorf("the scale of the reward %q is %v", r.Name, b.scale)
		}
	}
	e.bases[reward] = b
	return b, nil
}
