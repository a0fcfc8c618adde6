package policy

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Agent is a policy bound to an environment's spaces. It is for one goroutine at a time.
type Agent struct {
	*binding
	tape   *nn.Tape
	states *model.States
	batch  model.Batch

	slots, columns []int32
	// known says of each row whether any move that the policy knows is legal.
	known []bool
	mask  env.Mask

	// task is the head that acts, unless noTask says why there is none.
	task   int32
	noTask error

	imagination
}

func newAgent(b *binding) *Agent {
	a := &Agent{binding: b, tape: nn.NewTape(), states: model.NewStates(b.spaces)}
	a.task, a.noTask = b.policy.Actor.Arch.Task("")
	if n := b.spaces.Action.N; !b.spaces.Continuous() {
		a.mask = env.Mask{Legal: make([]bool, n), Locations: make([]int, n)}
	}
	return a
}

// Fork returns an Agent for another goroutine. They share the weights.
func (a *Agent) Fork() *Agent {
	fork := newAgent(a.binding)
	fork.task, fork.noTask = a.task, a.noTask
	if a.controller != nil {
		fork.controller = a.controller.Fork()
	}
	return fork
}

// Probabilities reports whether Scores gives log-probabilities. Otherwise it gives Q-values.
func (a *Agent) Probabilities() bool {
	return cmp.Or(a.controller, a).policy.Actor.Arch.Head == model.Categorical
}

// Samples reports whether the policy has a distribution for Act to draw from.
func (a *Agent) Samples() bool { return a.Probabilities() || a.spaces.Continuous() }

// Act chooses a legal action: the best if rng is nil, and otherwise a sample. A
// policy of Q-values takes the best either way.
func (a *Agent) Act(o env.Observation, m env.Mask, rng *rand.Rand) (env.Action, error) {
	var action [1]env.Action
	err := a.ActBatch(action[:], []env.Observation{o}, []env.Mask{m}, rng)
	return action[0], err
}

// ActBatch is Act for several observations at once. masks may be nil. It reuses the Floats of dst.
func (a *Agent) ActBatch(dst []env.Action, observations []env.Observation, masks []env.Mask, rng *rand.Rand) error {
	if len(dst) != len(observations) || masks != nil && len(masks) != len(dst) {
		return fault.Inputf("there are %d observations, %d masks and room for %d actions", len(observations), len(masks), len(dst))
	}
	if len(dst) == 0 {
		return nil
	}
	if a.policy.World != nil {
		return a.actThrough(dst, observations, masks, rng)
	}
	f, err := a.encode(observations, masks)
	if err != nil {
		return err
	}
	if a.spaces.Continuous() {
		return a.steer(dst, f.Gaussian(), rng)
	}
	scores, err := finiteOutput(f.Scores())
	if err != nil {
		return err
	}
	a.columns = slices.Grow(a.columns[:0], len(dst))[:len(dst)]
	if rng != nil && a.Probabilities() {
		model.SampleColumns(a.columns, scores, a.batch.Mask, rng)
	} else {
		f.Best(a.columns, scores)
	}
	for i := range dst {
		if dst[i], err = a.theirAction(i, maskAt(masks, i), rng); err != nil {
			return err
		}
	}
	return nil
}

func maskAt(masks []env.Mask, i int) env.Mask {
	if masks == nil {
		return env.Mask{}
	}
	return masks[i]
}

func finiteOutput(v nn.Var) (nn.Var, error) {
	if err := model.CheckFinite(v.Data()); err != nil {
		return v, fault.Inputf("the policy's output is not finite (%w): its weights or the observation are too large", err)
	}
	return v, nil
}

func (a *Agent) steer(dst []env.Action, g model.Normal, rng *rand.Rand) error {
	unit := g.Mode()
	if rng != nil {
		unit, _ = g.Sample(rng)
	} else if len(a.policy.Candidates) > 0 {
		unit = a.bestCandidate(g)
	}
	if _, err := finiteOutput(unit); err != nil {
		return err
	}
	for i := range dst {
		dst[i] = env.Action{Floats: append(dst[i].Floats[:0], unit.Row(i)...)}
		a.policy.Scalers.Action.ToEnv(dst[i].Floats, unit.Row(i))
	}
	return nil
}

// theirAction gives the choice for one row in the environment's numbering.
func (a *Agent) theirAction(row int, m env.Mask, rng *rand.Rand) (env.Action, error) {
	var action env.Action
	if a.known[row] {
		action = a.batch.Action(row, a.columns[row])
		action.Index = a.theirIndex(action.Index)
	}
	return a.locate(action, a.known[row], m, rng)
}

// locate completes a chosen action. With none chosen, it takes the first that is legal.
func (a *Agent) locate(action env.Action, chosen bool, m env.Mask, rng *rand.Rand) (env.Action, error) {
	for !chosen && model.LegalSites(&a.action, m, action.Index) == 0 {
		if action.Index++; action.Index == a.action.N {
			return env.Action{}, errNoAction
		}
	}
	if rng != nil && a.ignoresSites {
		action.Location = rng.IntN(model.LegalSites(&a.action, m, action.Index))
	}
	return action, nil
}

func (a *Agent) theirIndex(ours int) int {
	if a.theirs == nil {
		return ours
	}
	return a.theirs[ours]
}

// Scores rates every legal move, by the environment's index and then location.
// Higher is better. A move that is illegal or Unknown has a nil row. A policy
// without sites gives all locations of a move the same score.
func (a *Agent) Scores(o env.Observation, m env.Mask) ([][]float32, error) {
	if a.spaces.Continuous() {
		return nil, fault.Inputf("the policy's actions are continuous, so it has no moves to rate")
	}
	if a.policy.World != nil {
		return a.scoresThrough(o, m)
	}
	f, err := a.encode([]env.Observation{o}, []env.Mask{m})
	if err != nil {
		return nil, err
	}
	all, err := finiteOutput(f.Scores())
	if err != nil {
		return nil, err
	}
	scores := make([][]float32, a.action.N)
	for ours, sites := range a.mask.Locations {
		if sites == 0 {
			continue
		}
		first := all.Data()[a.batch.Column(0, env.Action{Index: ours}):]
		if a.ignoresSites {
			scores[a.theirIndex(ours)] = slices.Repeat(first[:1], sites)
		} else {
			scores[a.theirIndex(ours)] = slices.Clone(first[:sites])
		}
	}
	return scores, nil
}

func (a *Agent) encode(observations []env.Observation, masks []env.Mask) (f model.Features, err error) {
	if a.noTask != nil {
		return f, a.noTask
	}
	a.slots, a.known = a.slots[:0], a.known[:0]
	for i, o := range observations {
		if err := a.set(i, o, maskAt(masks, i)); err != nil {
			if len(observations) > 1 {
				err = fmt.Errorf("row %d: %w", i, err)
			}
			return f, err
		}
		a.states.SetTask(i, a.task)
		a.slots, a.known = append(a.slots, int32(i)), append(a.known, slices.Contains(a.mask.Legal, true))
	}
	a.batch.Gather(a.states, a.slots, a.policy.Scalers)
	a.tape.Reset()
	a.tape.SetGrad(false)
	return a.policy.Actor.Encode(a.tape, &a.batch), nil
}

// set stores an observation and its mask in the policy's numbering, and leaves that mask in a.mask.
func (a *Agent) set(slot int, o env.Observation, m env.Mask) (err error) {
	if a.translate != nil {
		if o, err = a.translate(o); err != nil {
			return fault.Inputf("the observation does not fit its space: %w", err)
		}
	}
	if a.spaces.Continuous() {
		return a.states.Set(slot, o, env.Mask{})
	}
	if err := model.CheckMask(&a.action, m); err != nil {
		return err
	}
	for ours := range a.mask.Legal {
		sites := 0
		if index := a.theirIndex(ours); index >= 0 {
			sites = model.LegalSites(&a.action, m, index)
		}
		a.mask.Legal[ours], a.mask.Locations[ours] = sites > 0, sites
	}
	if a.ours != nil && a.spaces.Sited() && a.spaces.HasGraph() {
		o = renumberSites(o, a.ours)
	}
	return a.states.Set(slot, o, a.mask)
}
