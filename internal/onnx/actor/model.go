package actor

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// Model is an ONNX actor in a file. It is safe for concurrent use. Its worker
// starts at the first Bind.
type Model struct {
	// Metadata holds the file's own properties.
	Metadata map[string]string

	path   string
	inputs []graph.Port
	// squashed has the outputs that come straight from a Tanh.
	squashed map[string]bool

	mutex   sync.Mutex
	runtime *ort.Runtime
	session *ort.Session
	closed  bool
}

// Open reads a model's inputs and outputs. What is wrong with the file is an input error.
func Open(path string) (*Model, error) {
	f, err := modelfile.Load(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	g := f.Model.Graph
	m := &Model{Metadata: map[string]string{}, path: path, inputs: slices.Clone(g.Required()), squashed: map[string]bool{}}
	for i := range m.inputs {
		m.inputs[i].Wire = nil // a view of the file
	}
	for _, p := range f.Model.Metadata {
		m.Metadata[p.Key] = p.Value
	}
	for _, n := range g.Nodes {
		reshapes := slices.Contains([]string{"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast"}, n.Op)
		if len(n.Inputs) > 0 && len(n.Outputs) > 0 && (n.Op == "Tanh" || reshapes && m.squashed[n.Inputs[0]]) {
			m.squashed[n.Outputs[0]] = true
		}
	}
	return m, nil
}

// Close ends the worker. It may be called again.
func (m *Model) Close() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	runtime := m.runtime
	m.runtime, m.closed = nil, true
	if runtime == nil {
		return nil
	}
	return runtime.Close()
}

func (m *Model) start(ctx context.Context, options ort.Options) (_ *ort.Session, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.closed {
		return nil, fault.Inputf("%s: the actor is closed", m.path)
	}
	if m.runtime == nil {
		if m.runtime, err = ort.Start(ctx, options); err != nil {
			return nil, err
		}
	}
	if m.session == nil {
		m.session, err = m.runtime.Open(ctx, m.path, ort.OptimizeAll)
	}
	return m.session, m.blame(err)
}

// blame makes ONNX Runtime's refusal an input error that names the file.
func (m *Model) blame(err error) error {
	if errors.Is(err, ort.ErrRefused) || errors.Is(err, ort.ErrRun) {
		return fault.Inputf("%s: %w", m.path, err)
	}
	return err
}

// Range says what a continuous output is in.
type Range string

// The ranges.
const (
	// Auto, which "" means too, is Scale for an output that comes straight from a Tanh, and otherwise Clip.
	Auto Range = "auto"
	// Clip takes it to be in the environment's units.
	Clip Range = "clip"
	// Scale maps -1 and 1 to the bounds, and then clips.
	Scale Range = "scale"
)

// Options says how to run an actor.
type Options struct {
	// Runtime is read by a Model's first Bind.
	Runtime ort.Options
	Range   Range
	// HashText numbers a node's text, for the input node_texts.
	HashText func(string) int32
}

// Actor is a Model bound to an environment's spaces. It is safe for concurrent use.
type Actor struct {
	model   *Model
	session *ort.Session
	action  env.Space
	feeder  *feeder
	reader  *reader
}

// Bind matches the model's inputs and outputs to the spaces, by their names, types
// and shapes and by one trial run. A mismatch is an input error.
func (m *Model) Bind(ctx context.Context, observation, action env.Space, options Options) (a *Actor, err error) {
	if !slices.Contains([]Range{"", Auto, Clip, Scale}, options.Range) {
		return nil, fault.Inputf("there is no way %q to read an actor's output: choose auto, clip or scale", options.Range)
	}
	a = &Actor{model: m, action: action}
	if a.feeder, err = newFeeder(m.inputs, observation, action, options.HashText); err != nil {
		return nil, fault.Inputf("%s: the actor is for other spaces: %w", m.path, err)
	}
	if a.session, err = m.start(ctx, options.Runtime); err != nil {
		return nil, err
	}
	outputs, err := a.run(ctx, blank(&observation), env.Mask{})
	if err != nil {
		return nil, err
	}
	if a.reader, err = newReader(outputs, a.feeder.rows, &action); err == nil && action.Kind == env.KindFloats {
		auto := options.Range == "" || options.Range == Auto
		err = a.reader.setRange(options.Range == Scale || auto && m.squashed[outputs[a.reader.chosen].Name], auto)
	}
	if err != nil {
		return nil, fault.Inputf("%s: the actor is for other actions: %w", m.path, err)
	}
	return a, nil
}

// blank is an observation of zeros.
func blank(s *env.Space) (o env.Observation) {
	size := elements(s)
	o = env.Observation{Floats: make([]float32, size), Ints: make([]int64, size), Bytes: make([]byte, size), Dict: map[string]env.Observation{}}
	for _, field := range s.Fields {
		o.Dict[field.Name] = blank(&field)
	}
	if g := s.Graph; g != nil {
		o.Graph = &env.Graph{
			NodeTypes: []int32{0}, NodeFeatures: make([]float32, len(g.NodeFeatures)), Globals: make([]float32, len(g.Globals)),
		}
	}
	return o
}

// Samples reports whether the model gives a distribution for Act to draw from.
func (a *Actor) Samples() bool { return a.reader.samples }

func (a *Actor) run(ctx context.Context, o env.Observation, m env.Mask) ([]ort.Output, error) {
	feed, err := a.feeder.feed(o, m)
	if err != nil {
		return nil, fault.Inputf("the observation does not fit its space: %w", err)
	}
	outputs, err := a.session.Run(ctx, feed)
	return outputs, a.model.blame(err)
}

// Act chooses a legal action: the actor's own or its best if rng is nil, and
// otherwise a sample from its logits or probabilities, if it gives any.
func (a *Actor) Act(ctx context.Context, o env.Observation, m env.Mask, rng *rand.Rand) (env.Action, error) {
	if n := a.action.N; a.action.Kind == env.KindDiscrete && (m.Legal != nil && len(m.Legal) != n || m.Locations != nil && len(m.Locations) != n) {
		return env.Action{}, fault.Inputf("the mask is not for %s", a.action.String())
	}
	outputs, err := a.run(ctx, o, m)
	if err != nil {
		return env.Action{}, err
	}
	action, err := a.reader.read(outputs, m, rng)
	if err != nil {
		return env.Action{}, fault.Inputf("%s: %w", a.model.path, err)
	}
	return action, nil
}

// describe shows a tensor as `"obs" (float32 1x4)`.
func describe(name string, typ fmt.Stringer, shape graph.Shape) string {
	return fmt.Sprintf("%q (%v %v)", name, typ, shape)
}
