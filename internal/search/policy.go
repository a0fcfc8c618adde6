package search

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/forecast"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/target"
)

// NoPolicy is the name that stands for plain search, as an empty one does.
const NoPolicy = "none"

// Policy is a trained policy and where it came from.
type Policy struct {
	*policy.Policy
	Path string
	// Digest is the SHA-256 of the policy as a file, in hexadecimal.
	Digest string
	// Origin is FromBinary or FromLearn, and empty for a file that the user named.
	Origin string
	// Default is true when the user named none, and so may never have heard of a policy.
	Default bool
}

// The origins of a Policy: built in, or adopted by `burnish learn`.
const (
	FromBinary = "shipped"
	FromLearn  = "learned"
)

// LoadPolicy reads a policy's file, and returns nil for NoPolicy. Every error is an input error.
func LoadPolicy(path string) (*Policy, error) {
	if path == "" || path == NoPolicy {
		return nil, nil
	}
	p, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	// The file is not read again, since it may be a pipe or have been replaced.
	data, err := p.Encode()
	if err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return &Policy{Policy: p, Path: path, Digest: fmt.Sprintf("%x", sha256.Sum256(data))}, nil
}

// ID is the Digest, or empty for no policy.
func (p *Policy) ID() string {
	if p == nil {
		return ""
	}
	return p.Digest
}

// Knows reports whether any of these moves is one of the policy's.
func (p *Policy) Knows(labels []string) bool {
	return slices.ContainsFunc(p.Action().Labels, func(label string) bool { return slices.Contains(labels, label) })
}

// Agent binds the policy to an environment's actions, and to the one of its
// observations that the policy reads. It returns that observation's name.
func (p *Policy) Agent(spec *env.Spec) (*policy.Agent, string, error) {
	space := spec.Observation
	if i := slices.IndexFunc(spec.Observations, func(s env.Space) bool { return s.Name == p.Observation().Name }); i >= 0 {
		space = spec.Observations[i]
	}
	agent, err := p.Bind(space, spec.Action)
	if err != nil {
		return nil, "", fault.Inputf("%s: %w; train it again with this version, or give --policy none", p.Path, err)
	}
	return agent, space.Name, nil
}

// Guide makes the policy a guide among the states that a lens shows. It is for one search at a time.
func (p *Policy) Guide(lens *Lens) (Guide, error) {
	agent, own, err := p.bind(lens)
	if err != nil {
		return nil, err
	}
	if forecast.Made(p.Policy) {
		return &oddsGuide{agent: agent, lens: own}, nil
	}
	return &policyGuide{agent: agent, lens: own}, nil
}

// bind returns an agent for a lens's environment, and a lens that shows the observation that it reads.
func (p *Policy) bind(lens *Lens) (*policy.Agent, *Lens, error) {
	if !p.Knows(lens.config.Actions) {
		origin := "its training data"
		if p.Env != "" {
			origin = fmt.Sprintf("%q", p.Env)
		}
		return nil, nil, fault.Inputf("%s: the policy is for another target: it has the actions of %s, and this input needs those of %s; train one with `--env %s`, or give --policy none", p.Path, origin, lens.Env, lens.Env)
	}
	if err := p.checkTasks(); err != nil {
		return nil, nil, err
	}
	agent, observation, err := p.Agent(lens.Spec)
	if err != nil {
		return nil, nil, err
	}
	own := *lens
	own.config.Observation = observation
	return agent, &own, nil
}

// policyGuide remembers one state, which a staged search asks about for each batch.
type policyGuide struct {
	agent  *policy.Agent
	lens   *Lens
	state  target.Digest
	scores map[siteAction]float64
}

// siteAction is an action by its index and the key of its site.
type siteAction struct {
	index int
	site  string
}

func (g *policyGuide) Rate(ctx context.Context, state target.State, moves []target.Move) ([]float64, error) {
	if g.scores == nil || state.Hash() != g.state {
		if err := g.look(ctx, state); err != nil {
			return nil, err
		}
	}
	scores := slices.Repeat([]float64{math.NaN()}, len(moves))
	for i, m := range moves {
		if index, found := g.lens.Index(m); found {
			if score, rated := g.scores[siteAction{index, m.Site}]; rated {
				scores[i] = score
			}
		}
	}
	return scores, nil
}

func (g *policyGuide) look(ctx context.Context, state target.State) error {
	if err := chooseTask(g.agent, state); err != nil {
		return err
	}
	view, err := g.lens.Show(ctx, state)
	if err != nil {
		return err
	}
	rows, err := g.agent.Scores(view.Observation, view.Mask)
	if err != nil {
		return err
	}
	g.state, g.scores = state.Hash(), map[siteAction]float64{}
	for index, moves := range view.Moves {
		row := rows[index]
		if len(row) == 0 {
			continue
		}
		// An environment may have only single sites where a search also has the move that acts at all.
		g.scores[siteAction{index, ""}] = g.pooled(row)
		for location, score := range row {
			g.scores[siteAction{index, moves[location].Site}] = float64(score)
		}
	}
	return nil
}

// pooled is the log of the probability of any of the sites, or the best of their values.
func (g *policyGuide) pooled(row []float32) float64 {
	best, sum := float64(slices.Max(row)), 0.0
	if !g.agent.Probabilities() {
		return best
	}
	for _, score := range row {
		sum += math.Exp(float64(score) - best)
	}
	return best + math.Log(sum)
}
