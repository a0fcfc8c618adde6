package target

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Env presents states as an env.Session. It calls on a state only what its
// EnvConfig asks for, and nothing more after a move that changed nothing.
//
// A move has no effect when Apply returns ErrNotApplicable or a state of the same
// Hash. Any other error from Apply, or from costing or observing the result, costs
// that one move and is the step's Info.Failure. Only an error that matches
// burnish.ErrInput, and the end of the context, fail the call.
type Env struct {
	table *table
	open  *atomic.Int64 // this Env and its forks; nil once closed

	episode *episode
	scale   float64
	top     *frame
	view    view
}

// frame is an episode after a step. It never changes, so forks share their past.
type frame struct {
	before *frame
	state  State
	moves  []Move
	cost   float64
	ended  bool
	// withdrawn is that of the frame's view.
	withdrawn []Move
}

var _ env.Session = (*Env)(nil)

// NewEnv returns an environment that has no episode yet. It loads nothing, and
// does not call Close if it fails.
func NewEnv(config EnvConfig) (*Env, error) {
	t, err := newTable(config)
	if err != nil {
		return nil, err
	}
	e := &Env{table: t, open: new(atomic.Int64)}
	e.open.Add(1)
	return e, nil
}

// Spec implements env.Env.
func (e *Env) Spec() *env.Spec { return &e.table.spec }

// Reset implements env.Env.
func (e *Env) Reset(ctx context.Context, start env.Start) (env.Step, error) {
	if e.open == nil {
		return env.Step{}, env.ErrClosed
	}
	t := e.table
	first, task, err := t.Load(ctx, start)
	if err != nil {
		return env.Step{}, err
	}
	ep := &episode{first: first, task: task, bases: make([]base, len(t.Rewards))}
	ep.holders.Add(1)
	dropped := ep
	defer func() { t.release(dropped) }()
	b := base{scale: 1}
	if t.reward >= 0 {
		if b, err = t.baseOf(ctx, ep, t.reward); err != nil {
			return env.Step{}, err
		}
	}
	v, err := t.viewAtCost(ctx, first, b.cost)
	if err != nil {
		return env.Step{}, err
	}
	if v.exhausted() {
		return env.Step{}, fault.Inputf("the task %q has no legal move, and the environment has no action that stops", task)
	}
	dropped = e.episode
	e.episode, e.scale, e.top, e.view = ep, b.scale, &frame{state: first, cost: v.cost}, v
	return e.show(), nil
}

func (e *Env) show() env.Step {
	return env.Step{
		Observation: e.view.observation, Mask: e.view.mask, Terminated: e.top.ended,
		Info: env.Info{Task: e.episode.task, Metrics: e.view.metrics},
	}
}

// started returns an error unless there is an episode, which may have ended.
func (e *Env) started() error {
	switch {
	case e.open == nil:
		return env.ErrClosed
	case e.top == nil:
		return env.ErrNoEpisode
	}
	return nil
}

// Step implements env.Env.
func (e *Env) Step(ctx context.Context, a env.Action) (env.Step, error) {
	return e.Steps(ctx, []env.Action{a})
}

// Steps implements env.Session. Only the last state is costed and observed. When
// actions are AlwaysLegal, a state that has the method
//
//	ApplyAll(context.Context, []Move) (State, error)
//
// is given all the moves at once. If anything fails, they are taken again one by one.
func (e *Env) Steps(ctx context.Context, actions []env.Action) (env.Step, error) {
	if err := e.started(); err != nil {
		return env.Step{}, err
	}
	if e.top.ended {
		return env.Step{}, env.ErrNoEpisode
	}
	for _, a := range actions {
		if err := e.table.spec.Action.CheckAction(a); err != nil {
			return env.Step{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return env.Step{}, err
	}
	from := walk{table: e.table, state: e.top.state, view: e.view}
	w := from
	var err error
	if len(actions) > 1 {
		err = w.hurry(ctx, actions)
	}
	if len(actions) == 1 || err != nil && !fatal(ctx, err) {
		w = from
		err = w.take(ctx, actions, true)
	}
	if err != nil {
		// A worker that was stopped for the context's sake may report only that it died.
		return env.Step{}, cmp.Or(ctx.Err(), err)
	}
	before := e.top
	e.top, e.view = &frame{before, w.state, w.moves, w.view.cost, w.stopped || w.view.exhausted(), w.view.withdrawn}, w.view
	step := e.show()
	step.Reward = (before.cost - w.view.cost) / e.scale
	if e.table.reward >= 0 {
		step.Reward += float64(w.illegal) * e.table.IllegalReward
	}
	step.Info.NoEffect = !w.changed || w.state.Hash() == before.state.Hash()
	step.Info.Illegal, step.Info.Failure = w.illegal > 0, w.failure
	return step, nil
}

// Undo implements env.Session.
func (e *Env) Undo(ctx context.Context) (env.Step, error) {
	if err := e.started(); err != nil {
		return env.Step{}, err
	}
	before := e.top.before
	if before == nil {
		return env.Step{}, env.ErrNoUndo
	}
	// Frames keep no view, since an observation can be far larger than a state.
	if before.state.Hash() != e.top.state.Hash() || !slices.Equal(before.withdrawn, e.top.withdrawn) {
		v, err := e.table.viewAtCost(ctx, before.state, before.cost)
		if err != nil {
			return env.Step{}, err
		}
		e.view = e.table.without(v, before.withdrawn...)
	}
	e.top, e.view.cost = before, before.cost
	return e.show(), nil
}

// Fork implements env.Session. It copies no state, and its result is an *Env.
func (e *Env) Fork(context.Context) (env.Session, error) {
	if e.open == nil {
		return nil, env.ErrClosed
	}
	e.open.Add(1)
	if e.episode != nil {
		e.episode.holders.Add(1)
	}
	fork := *e
	return &fork, nil
}

// Observe implements env.Session.
func (e *Env) Observe(ctx context.Context, space string) (env.Observation, error) {
	if err := e.started(); err != nil {
		return env.Observation{}, err
	}
	if _, err := e.table.findObservation(space); err != nil {
		return env.Observation{}, err
	}
	o, err := e.top.state.Observe(ctx, space)
	if err != nil {
		return env.Observation{}, err
	}
	return e.table.number(o, e.view.menu), nil
}

// Return implements env.Session.
func (e *Env) Return(ctx context.Context, reward string) (float64, error) {
	if err := e.started(); err != nil {
		return 0, err
	}
	t := e.table
	i, err := t.findReward(reward)
	if err != nil {
		return 0, err
	}
	b, err := t.baseOf(ctx, e.episode, i)
	if err != nil {
		return 0, err
	}
	cost := e.top.cost
	if i != t.reward {
		if cost, err = t.Rewards[i].costOf(ctx, e.top.state); err != nil {
			return 0, err
		}
	}
	return (b.cost - cost) / b.scale, nil
}

// Close implements env.Env.
func (e *Env) Close() error {
	if e.open == nil {
		return nil
	}
	e.table.release(e.episode)
	last := e.open.Add(-1) == 0
	*e = Env{table: e.table}
	if last && e.table.Close != nil {
		return e.table.Close()
	}
	return nil
}

// State is the current state, or nil when there is no episode.
func (e *Env) State() State {
	if e.top == nil {
		return nil
	}
	return e.top.state
}

// Path lists the moves that lead from the first state to the current one. It has
// those that had no effect, and not those that were masked, failed or undone.
func (e *Env) Path() []Move {
	var path []Move
	for f := e.top; f != nil; f = f.before {
		for _, move := range slices.Backward(f.moves) {
			path = append(path, move)
		}
	}
	slices.Reverse(path)
	return path
}

// Move returns the move that an action stands for in the current state. It
// reports false for Stop, and for an action that is masked or outside the space.
func (e *Env) Move(a env.Action) (Move, bool) {
	if e.top == nil || e.table.spec.Action.CheckAction(a) != nil {
		return Move{}, false
	}
	return e.table.move(e.view.menu, a)
}

// Action is the reverse of Move, with which a stored path can be replayed.
func (e *Env) Action(move Move) (env.Action, bool) {
	i, offered := e.table.indexOf(move)
	switch {
	case !offered || e.top == nil:
		return env.Action{}, false
	case e.table.AlwaysLegal:
		return env.Action{Index: i}, move == Move{Name: move.Name}
	}
	l := slices.Index(e.view.moves[i], move)
	return env.Action{Index: i, Location: max(l, 0)}, l >= 0
}
