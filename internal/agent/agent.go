// Package agent acts with either kind of file: a burnish policy, or an ONNX actor.
// It also carries a policy's network across to ONNX, since neither side may know the other.
package agent

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/onnx/actor"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/shipped"
)

// Source is a policy or an ONNX actor. It is safe for concurrent use.
type Source struct {
	// Policy is nil for an ONNX actor.
	Policy *policy.Policy

	path string
	onnx *actor.Model
}

// FromPolicy returns the Source of a policy that is in memory.
func FromPolicy(p *policy.Policy) *Source { return &Source{Policy: p} }

// Open tells the kind of file by its content. What is wrong with it is an input error.
func Open(path string) (s *Source, err error) {
	if _, builtIn := shipped.Named(path); builtIn {
		p, err := shipped.Load(path)
		if err != nil {
			return nil, err
		}
		return &Source{Policy: p, path: path}, nil
	}
	head, err := ReadHead(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	s = &Source{path: path}
	switch {
	case len(head) == 0 || policy.Is(head):
		s.Policy, err = policy.Load(path)
	case strings.HasPrefix(string(head), "PK") || head[0] == 0x80:
		err = fault.Inputf("%s: it is a zip archive or a pickle, as PyTorch and Stable-Baselines3 save: export the actor as ONNX", path)
	default:
		// Every exporter writes the IR version first, which has this tag.
		if s.onnx, err = actor.Open(path); err != nil && head[0] != 0x08 {
			err = fault.Inputf("%s: it is neither a burnish policy, which `burnish train` writes, nor an ONNX model", path)
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// ReadHead gives enough of a file to tell its kind.
func ReadHead(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, 16))
}

// Close ends an ONNX actor's worker. It may be called again.
func (s *Source) Close() error {
	if s.onnx == nil {
		return nil
	}
	return s.onnx.Close()
}

// Options matter only to an ONNX actor.
type Options struct {
	// Binary and Library are those of ort.Options.
	Binary, Library string
	// Actions is an actor.Range: "auto" or "", "clip" or "scale".
	Actions string
}

// Agent is a Source bound to an environment. It is for one goroutine at a time.
type Agent struct {
	own  *policy.Agent
	onnx *actor.Actor
}

// Bind returns an input error if the Source is for other spaces.
func (s *Source) Bind(ctx context.Context, spec *env.Spec, options Options) (a *Agent, err error) {
	a = &Agent{}
	if s.Policy != nil {
		if a.own, err = s.Policy.Bind(spec.Observation, spec.Action); err != nil && s.path != "" {
			err = fmt.Errorf("%s: %w", s.path, err)
		}
	} else if err = s.checkExported(spec); err == nil {
		a.onnx, err = s.onnx.Bind(ctx, spec.Observation, spec.Action, actor.Options{
			Runtime: ort.Options{Binary: options.Binary, Library: options.Library},
			Range:   actor.Range(options.Actions), HashText: model.HashText,
		})
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Act chooses a legal action: the best if rng is nil, and otherwise a sample if there are probabilities.
func (a *Agent) Act(ctx context.Context, o env.Observation, m env.Mask, rng *rand.Rand) (env.Action, error) {
	if a.own != nil {
		return a.own.Act(o, m, rng)
	}
	return a.onnx.Act(ctx, o, m, rng)
}

// SetTask chooses the head of a policy that has one for each task.
func (a *Agent) SetTask(name string) error {
	if a.own == nil {
		return nil
	}
	return a.own.SetTask(name)
}

// Reset begins an episode, whose steps a policy with a world model then remembers.
func (a *Agent) Reset() {
	if a.own != nil {
		a.own.Reset()
	}
}

// Samples reports whether Act does anything with an rng.
func (a *Agent) Samples() bool {
	if a.own != nil {
		return a.own.Samples()
	}
	return a.onnx.Samples()
}

// Unknown lists the environment's moves that a policy was not trained with.
func (a *Agent) Unknown() []string {
	if a.own == nil {
		return nil
	}
	return a.own.Unknown
}
