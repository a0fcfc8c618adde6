package env

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
)

// CheckOptions says how much Check plays.
type CheckOptions struct {
	// Episodes is 3 if zero, and Steps, the most in each, is 20.
	Episodes, Steps int
	// Task is that of every episode, and Seed that of the first.
	Task string
	Seed uint64
	// Skip names observations and rewards not to request of a Session.
	Skip []string
}

// Check plays random episodes, and returns the first way in which an environment
// breaks the contract of Env, or of Session if it is one. It does not close it.
func Check(ctx context.Context, e Env, options CheckOptions) error {
	if options.Episodes < 0 || options.Steps < 0 {
		return errors.New("CheckOptions cannot have a negative count")
	}
	c := checker{Env: e, CheckOptions: options, spec: e.Spec(), random: rand.New(rand.NewPCG(options.Seed, 0))}
	if err := c.spec.check(); err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	for i := range cmp.Or(options.Episodes, 3) {
		start := Start{Seed: options.Seed + uint64(i), Task: options.Task}
		if err := c.episode(ctx, start); err != nil {
			return fmt.Errorf("the episode of seed %d: %w", start.Seed, err)
		}
	}
	return nil
}

type checker struct {
	Env
	CheckOptions
	spec   *Spec
	random *rand.Rand
}

// played is an episode so far. It has one step more than actions: the reset.
type played struct {
	start   Start
	actions []Action
	steps   []Step
}

func (p *played) last() Step { return p.steps[len(p.steps)-1] }

func (c *checker) episode(ctx context.Context, start Start) error {
	first, err := c.checked(c.Reset(ctx, start))
	if err == nil && (first.Done() || first.Reward != 0) {
		err = errors.New("it has a reward, or is done")
	}
	if err != nil {
		return fmt.Errorf("reset: %w", err)
	}
	if _, err := c.Step(ctx, c.outside()); !errors.Is(err, ErrAction) {
		return wrongError("an action outside the space", err, "ErrAction")
	}
	p := &played{start: start, steps: []Step{first}}
	for len(p.actions) < cmp.Or(c.Steps, 20) && !p.last().Done() {
		a := c.spec.Action.Sample(c.random, p.last().Mask)
		step, err := c.checked(c.Step(ctx, a))
		if err == nil && step.Info.Illegal {
			err = errors.New("the mask allowed it, and it was illegal")
		}
		if err != nil {
			return fmt.Errorf("step %d, action %+v: %w", len(p.steps), a, err)
		}
		p.actions, p.steps = append(p.actions, a), append(p.steps, step)
	}
	if p.last().Done() {
		if _, err := c.Step(ctx, p.actions[0]); !errors.Is(err, ErrNoEpisode) {
			return wrongError("a step after the end", err, "ErrNoEpisode")
		}
	}
	if session, ok := c.Env.(Session); ok {
		if err := c.session(ctx, session, p); err != nil {
			return err
		}
	}
	if err := c.replay(ctx, p); err != nil {
		return err
	}
	return c.masked(ctx, start)
}

func wrongError(call string, got error, want string) error {
	if got == nil {
		return fmt.Errorf("%s gave no error, not %s", call, want)
	}
	return fmt.Errorf("%s did not give %s: %w", call, want, got)
}

func (c *checker) outside() Action {
	if space := &c.spec.Action; space.Kind == KindFloats {
		return Action{Floats: make([]float32, space.size()+1)}
	}
	return Action{Index: c.spec.Action.N}
}

// checked checks the result of a call, and returns a copy of it.
func (c *checker) checked(s Step, err error) (Step, error) {
	if err != nil {
		return s, err
	}
	if math.IsNaN(s.Reward) || math.IsInf(s.Reward, 0) {
		return s, fmt.Errorf("the reward is %v", s.Reward)
	}
	if err := c.checkMask(s); err != nil {
		return s, fmt.Errorf("mask: %w", err)
	}
	if err := checkObserved(&c.spec.Observation, s.Observation, s.Mask); err != nil {
		return s, fmt.Errorf("observation: %w", err)
	}
	return s.Clone(), nil
}

func checkObserved(space *Space, o Observation, m Mask) error {
	if err := space.CheckObservation(o); err != nil || o.Graph == nil {
		return err
	}
	for _, site := range o.Graph.Sites {
		if !m.Allows(Action{Index: site.Index, Location: site.Location}) {
			return fmt.Errorf("the site of %s belongs to a masked action", site.Move)
		}
	}
	return nil
}

func (c *checker) checkMask(s Step) error {
	m, space := s.Mask, &c.spec.Action
	switch {
	case m.Legal == nil && m.Locations == nil:
		return nil
	case len(m.Legal) != space.N:
		return fmt.Errorf("it has %d elements for %d actions", len(m.Legal), space.N)
	case !s.Done() && !slices.Contains(m.Legal, true):
		return errors.New("no action is legal, and the episode is not done")
	case m.Locations != nil && len(m.Locations) != space.N:
		return fmt.Errorf("it counts locations for %d of %d actions", len(m.Locations), space.N)
	}
	for i, count := range m.Locations {
		if count < 0 || count > space.Locations || m.Legal[i] != (count > 0) {
			return fmt.Errorf("action %d has %d of %d locations, and legal is %v", i, count, space.Locations, m.Legal[i])
		}
	}
	return nil
}

// differ says how two steps show different states. Only the masks must agree in
// an environment that is not deterministic.
func (c *checker) differ(a, b Step) error {
	switch {
	case !slices.Equal(a.Mask.Legal, b.Mask.Legal) || !slices.Equal(a.Mask.Locations, b.Mask.Locations):
		return errors.New("the masks differ")
	case a.Terminated != b.Terminated || a.Truncated != b.Truncated:
		return errors.New("only one is done, or for another reason")
	case c.spec.Deterministic && !reflect.DeepEqual(a.Observation, b.Observation):
		return errors.New("the observations differ")
	}
	return nil
}

func (c *checker) replay(ctx context.Context, p *played) error {
	if !c.spec.Deterministic {
		return nil
	}
	for i, want := range p.steps {
		var got Step
		var err error
		if i == 0 {
			got, err = c.checked(c.Reset(ctx, p.start))
		} else {
			got, err = c.checked(c.Step(ctx, p.actions[i-1]))
		}
		if err == nil && got.Reward != want.Reward {
			err = fmt.Errorf("the reward was %v and is now %v", want.Reward, got.Reward)
		}
		if err = cmp.Or(err, c.differ(want, got)); err != nil {
			return fmt.Errorf("step %d of a replay: %w", i, err)
		}
	}
	return nil
}

func (c *checker) masked(ctx context.Context, start Start) error {
	first, err := c.Reset(ctx, start)
	index := slices.Index(first.Mask.Legal, false)
	if err != nil || index < 0 {
		return err
	}
	step, err := c.checked(c.Step(ctx, Action{Index: index}))
	if err == nil && !step.Info.Illegal {
		err = errors.New("the step does not say that it was illegal")
	}
	if err != nil {
		return fmt.Errorf("the masked action %d: %w", index, err)
	}
	return nil
}
