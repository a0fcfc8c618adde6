package burnish

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Policy chooses actions. It is what Train or LoadPolicy returned, and is safe for concurrent use.
type Policy struct {
	source *agent.Source
}

// LoadPolicy reads a policy that burnish trained, or an ONNX actor from anywhere,
// and tells them apart by content. A file that is damaged, newer or of another
// kind matches ErrInput. An ONNX file must stay in place until Close.
func LoadPolicy(path string) (*Policy, error) {
	source, err := agent.Open(path)
	if err != nil {
		return nil, err
	}
	return &Policy{source: source}, nil
}

// Save writes the policy as a safetensors file. An ONNX actor cannot be saved.
func (p *Policy) Save(path string) error {
	if p.source.Policy == nil {
		return fault.Inputf("an ONNX actor cannot be saved as a burnish policy")
	}
	return p.source.Policy.Save(path)
}

// ExportONNX writes the actor as an ONNX model that takes raw observations and
// masks, and gives the greedy action in the environment's units.
func (p *Policy) ExportONNX(path string) error {
	if p.source.Policy == nil {
		return fault.Inputf("the actor is an ONNX model already")
	}
	return agent.Export(p.source.Policy, "", path)
}

// Close ends the worker process of an ONNX actor, and with it the Agents. It may be called again.
func (p *Policy) Close() error { return p.source.Close() }

// AgentOptions says how an Agent acts. The zero value takes the best action.
type AgentOptions struct {
	// Sample draws actions from the policy's distribution, if it has one. Seed fixes the draws.
	Sample bool
	Seed   uint64

	// ONNXActions says how to read an ONNX actor's continuous output: "clip" cuts
	// it to the bounds, and "scale" first maps -1 and 1 to them. Empty means scale if
	// the output comes straight from a Tanh, and otherwise clip.
	ONNXActions string
	// Worker is a burnish binary to run an ONNX actor in. Empty means this program.
	Worker string
}

// Agent is a Policy bound to an environment. It is for one goroutine at a time.
type Agent struct {
	bound *agent.Agent
	rng   *rand.Rand
}

// Agent binds the policy to an environment's spaces. Moves and features that have
// labels are matched by them, so some may have come, gone or moved since training.
// The error for a policy of other spaces matches ErrInput.
func (p *Policy) Agent(ctx context.Context, spec *env.Spec, options AgentOptions) (*Agent, error) {
	bound, err := p.source.Bind(ctx, spec, agent.Options{Binary: options.Worker, Actions: options.ONNXActions})
	if err != nil {
		return nil, err
	}
	a := &Agent{bound: bound}
	if options.Sample {
		a.rng = rand.New(rand.NewPCG(options.Seed, 0))
	}
	return a, nil
}

// Act chooses an action that the mask allows, or that lies within the bounds.
func (a *Agent) Act(ctx context.Context, o env.Observation, m env.Mask) (env.Action, error) {
	return a.bound.Act(ctx, o, m, a.rng)
}

// SetTask chooses the head that acts, for a policy with one for each of several tasks:
// give it each episode's Info.Task. The error for a task that such a policy lacks
// matches ErrInput. Any other policy takes every name, and needs no call.
func (a *Agent) SetTask(name string) error { return a.bound.SetTask(name) }

// Reset begins an episode. A policy that was trained in a world model remembers the
// actions that Act has chosen since; without Reset it takes each state for an
// episode's first. Other policies have no memory.
func (a *Agent) Reset() { a.bound.Reset() }

// Unknown lists the environment's moves that the policy was not trained with. It
// takes one only when nothing else is legal.
func (a *Agent) Unknown() []string { return slices.Clone(a.bound.Unknown()) }
