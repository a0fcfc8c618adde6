package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// EnvConfig says how states appear as an environment. Load and Actions are required.
type EnvConfig struct {
	// Load returns the first state of an episode and the name of its task. Forks
	// may call it at the same time.
	Load func(context.Context, env.Start) (first State, task string, err error)
	// Release, if set, is called once for each Load that succeeded, when no Env
	// holds that episode any more.
	Release func(first State)
	// Close, if set, is called once, when the Env and all its forks are closed.
	Close func() error

	// Actions are the names of the moves, in the order of their indices. One that
	// is written name(arg) is for the moves with that argument. Others are not offered.
	Actions []string
	// Locations, if positive, makes an action a name and a location: the place of
	// a move among those of that name in State.Moves. Moves past this limit are not
	// offered. If it is zero, an action is the first move of its name.
	Locations int
	// AlwaysLegal makes action i the move of name Actions[i], with no site and no
	// argument. State.Moves is never called, and steps have no mask.
	AlwaysLegal bool
	// Stop, if set, names one more action, the last, which is always legal, at any
	// location, and ends the episode. Without it an episode ends when no move is left.
	Stop string
	// IllegalReward is the reward for each masked action, if steps carry a reward.
	IllegalReward float64
	// MaskFailed withdraws a move that failed or had no effect until the state
	// changes, so that a policy which would repeat it goes on. Later locations move up.
	MaskFailed bool

	// Observations are the spaces that State.Observe computes, and Observation
	// names the one that every step carries. Empty means none.
	Observations []env.Space
	Observation  string
	// Rewards are those on offer, and Reward names the one that every step
	// carries. Empty means none. With no Rewards there is one, named "objective":
	// the fall in Cost.Objective as a share of the first state's.
	Rewards []Reward
	Reward  string
	// Metrics puts the metrics of State.Cost in every step's Info.
	Metrics bool
	// Deterministic is that of env.Spec.
	Deterministic bool
}

// Reward is the fall in a cost. A step from state a to state b earns
// (Cost(a) - Cost(b)) / Scale(first), where first is the episode's first state.
type Reward struct {
	Name, Help string
	// Cost is called once for each state that a step ends in, and for Return.
	Cost func(context.Context, State) (float64, error)
	// Scale is called once in an episode, and must not give zero. Nil means 1.
	Scale func(ctx context.Context, first State) (float64, error)
}

func objective(ctx context.Context, s State) (float64, error) {
	cost, err := s.Cost(ctx)
	return cost.Objective, err
}

// table is an EnvConfig with its names resolved. Forks share it.
type table struct {
	EnvConfig
	spec    env.Spec
	indices map[string]int // of Actions
	reward  int            // in Rewards, or -1
}

func newTable(c EnvConfig) (*table, error) {
	switch {
	case c.Load == nil || len(c.Actions) == 0:
		return nil, errors.New("an EnvConfig needs Load and Actions")
	case c.Locations < 0 || c.Locations > 0 && c.AlwaysLegal:
		return nil, fmt.Errorf("an EnvConfig cannot have %d Locations when AlwaysLegal is %v", c.Locations, c.AlwaysLegal)
	case c.MaskFailed && c.AlwaysLegal:
		return nil, errors.New("an EnvConfig cannot have both MaskFailed and AlwaysLegal")
	}
	if len(c.Rewards) == 0 {
		c.Rewards = []Reward{{"objective", "the fall in the objective, as a share of the first state's", objective, objective}}
	}
	t := &table{EnvConfig: c, indices: map[string]int{}, reward: -1}
	labels := slices.Clone(c.Actions)
	if c.Stop != "" {
		labels = append(labels, c.Stop)
	}
	for i, name := range labels {
		if _, taken := t.indices[name]; taken {
			return nil, fmt.Errorf("an EnvConfig has two actions named %q", name)
		}
		t.indices[name] = i
	}
	delete(t.indices, c.Stop)
	t.spec = env.Spec{
		Action:       env.Space{Kind: env.KindDiscrete, N: len(labels), Locations: c.Locations, Labels: labels},
		Observations: c.Observations, Deterministic: c.Deterministic,
	}
	for _, r := range c.Rewards {
		if r.Cost == nil {
			return nil, fmt.Errorf("the reward %q has no Cost", r.Name)
		}
		t.spec.Rewards = append(t.spec.Rewards, env.Reward{Name: r.Name, Help: r.Help})
	}
	if c.Observation != "" {
		i, err := t.findObservation(c.Observation)
		if err != nil {
			return nil, err
		}
		t.spec.Observation = c.Observations[i]
	}
	if c.Reward != "" {
		i, err := t.findReward(c.Reward)
		if err != nil {
			return nil, err
		}
		t.reward, t.spec.Reward = i, t.spec.Rewards[i]
	}
	return t, nil
}

func (t *table) findObservation(name string) (int, error) {
	return find("observation", name, t.Observations, func(s *env.Space) string { return s.Name })
}

func (t *table) findReward(name string) (int, error) {
	return find("reward", name, t.Rewards, func(r *Reward) string { return r.Name })
}

func find[T any](what, name string, list []T, nameOf func(*T) string) (int, error) {
	for i := range list {
		if nameOf(&list[i]) == name {
			return i, nil
		}
	}
	if len(list) == 0 {
		return 0, fault.Inputf("there is no %s %q, nor any other", what, name)
	}
	names := make([]string, len(list))
	for i := range list {
		names[i] = nameOf(&list[i])
	}
	return 0, fault.Inputf("there is no %s %q; %schoose from %s", what, name, fault.Suggestion(name, names), strings.Join(names, ", "))
}

// indexOf finds the action that a move belongs to.
func (t *table) indexOf(m Move) (int, bool) {
	i, offered := t.indices[Move{Name: m.Name, Arg: m.Arg}.String()]
	if !offered {
		i, offered = t.indices[m.Name]
	}
	return i, offered
}

func (t *table) isStop(a env.Action) bool { return a.Index == len(t.Actions) }
