package judge

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// Values compares a policy's own Q-values with the log, in a sample of its states. All are in the log's units.
type Values struct {
	// Gamma is the discount that the policy learned with.
	Gamma float64 `json:"gamma"`
	// Possible spans what any policy could earn with the logged rewards, and the zero at which values start.
	Possible Range `json:"possible"`
	// Chosen and Logged are the mean Q-values of the policy's actions and of the log's.
	Chosen float64 `json:"chosen"`
	Logged float64 `json:"logged"`
	// Above and Below are the shares of the policy's values that lie far outside Possible.
	Above float64 `json:"above"`
	Below float64 `json:"below"`
	// Seen spans the returns that followed the logged actions, and Real is their mean.
	Seen Range   `json:"seen"`
	Real float64 `json:"real"`
	// Clipped is set if the policy learned from clipped rewards, so that its values are not returns.
	Clipped bool `json:"clipped_rewards,omitempty"`

	// Returns and Qs have, for each logged action whose return is known, that return and its Q-value.
	Returns []float64 `json:"-"`
	Qs      []float64 `json:"-"`
}

// slack is how far beyond the possible values a Q-value may lie, as a share of that bound or of the largest return.
const slack = 0.25

// critic is a policy's Q-function in a log's spaces.
type critic struct {
	// agents are one that rates continuous actions, or one for each network that rates discrete ones.
	agents     []*policy.Agent
	continuous *model.ActionScaler
}

// critics lists a policy's networks that give Q-values.
func critics(p *policy.Policy) []*model.Network {
	nets := []*model.Network{p.Actor}
	for _, name := range slices.Sorted(maps.Keys(p.Networks)) {
		nets = append(nets, p.Networks[name])
	}
	return slices.DeleteFunc(nets, func(net *model.Network) bool {
		return !slices.Contains([]model.Head{model.QValues, model.Distributional, model.ActionValue}, net.Arch.Head)
	})
}

// HasValues reports whether a policy, which may be nil, has Q-values.
func HasValues(p *policy.Policy) bool { return p != nil && p.World == nil && len(critics(p)) > 0 }

func criticOf(p *policy.Policy, spec *env.Spec) (*critic, error) {
	if p.Actor.Spaces.Continuous() {
		agent, err := p.Bind(spec.Observation, spec.Action)
		return &critic{[]*policy.Agent{agent}, &p.Scalers.Action}, err
	}
	c := &critic{}
	for _, net := range critics(p) {
		agent, err := (&policy.Policy{Actor: net, Scalers: p.Scalers}).Bind(spec.Observation, spec.Action)
		if err != nil {
			return nil, err
		}
		c.agents = append(c.agents, agent)
	}
	return c, nil
}

// rate gives the least of the networks' values of each action, and NaN for a move that the policy does not know.
func (c *critic) rate(task string, p probe, actions ...env.Action) ([]float64, error) {
	least := slices.Repeat([]float64{math.Inf(1)}, len(actions))
	for _, agent := range c.agents {
		if err := agent.SetTask(task); err != nil {
			return nil, err
		}
		values, err := c.values(agent, p, actions)
		if err != nil {
			return nil, err
		}
		for i, v := range values {
			least[i] = min(least[i], float64(v))
		}
	}
	return least, nil
}

func (c *critic) values(agent *policy.Agent, p probe, actions []env.Action) (values []float32, err error) {
	if c.continuous != nil {
		for i, a := range actions {
			actions[i].Floats = slices.Clone(a.Floats)
			for j, x := range a.Floats {
				actions[i].Floats[j] = min(max(x, c.continuous.Low[j]), c.continuous.High[j])
			}
		}
		return agent.Values(slices.Repeat([]env.Observation{p.observation()}, len(actions)), actions)
	}
	scores, err := agent.Scores(p.observation(), p.mask())
	if err != nil {
		return nil, err
	}
	for _, a := range actions {
		value := float32(math.NaN())
		if a.Location < len(scores[a.Index]) {
			value = scores[a.Index][a.Location]
		}
		values = append(values, value)
	}
	return values, nil
}

// values returns nil if the policy has no Q-values, or the log no rewards to hold them against.
func (l *Log) values(ctx context.Context, p *policy.Policy, chosen []env.Action) (*Values, error) {
	if !HasValues(p) || l.Rewarded == 0 {
		return nil, nil
	}
	c, err := criticOf(p, l.Spec(p))
	if err != nil {
		return nil, err
	}
	v := &Values{Gamma: l.options.Gamma, Seen: empty}
	if gamma, err := strconv.ParseFloat(p.Settings["gamma"], 64); err == nil && gamma >= 0 && gamma <= 1 {
		v.Gamma = gamma
	}
	v.Possible = l.possible(v.Gamma).join(Range{})
	scaler := p.Scalers.Reward
	v.Clipped = scaler.Clip > 0 && max(-l.during.Low, l.during.High, -l.final.Low, l.final.High)*scaler.Factor() > scaler.Clip
	var own, logged, returns []float64
	var last *episode.Episode
	for i, probe := range l.probes {
		q, err := c.rate(l.task(probe.episode), probe, chosen[i], probe.action())
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if math.IsNaN(q[0] + q[1]) {
			continue
		}
		own, logged = append(own, scaler.Return(q[0], v.Gamma)), append(logged, scaler.Return(q[1], v.Gamma))
		if probe.episode != last {
			last, returns = probe.episode, l.returns(probe.episode, v.Gamma)
		}
		if sum := returns[probe.step]; !math.IsNaN(sum) {
			v.Returns, v.Qs = append(v.Returns, sum), append(v.Qs, logged[len(logged)-1])
			v.Seen.add(sum)
		}
	}
	if v.Returns == nil {
		return nil, nil
	}
	v.sumUp(own, logged)
	return v, nil
}

func (v *Values) sumUp(own, logged []float64) {
	v.Chosen, v.Logged, v.Real = stat.Mean(own, nil), stat.Mean(logged, nil), stat.Mean(v.Returns, nil)
	above, below := slack*max(v.Possible.High, v.Seen.size()), slack*max(-v.Possible.Low, v.Seen.size())
	for _, q := range own {
		if q > v.Possible.High+above && above > 0 {
			v.Above += 1 / float64(len(own))
		} else if q < v.Possible.Low-below && below > 0 {
			v.Below += 1 / float64(len(own))
		}
	}
}
