package actor_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/actor"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestMain(m *testing.M) { orttest.Main(m) }

// sketch writes actors as other programs do.
type sketch struct{ *build.Sketch }

func (s sketch) in(name string, typ tensor.Type, dims ...int64) build.Value {
	shape := graph.FixedShape(dims...)
	if len(dims) > 0 && dims[0] < 0 {
		shape[0] = graph.Symbol("batch")
	}
	return s.Cast(s.NamedInput(name, typ, shape), tensor.Float32)
}

func (s sketch) out(name string, v build.Value) {
	s.Output(s.Add(&graph.Node{Op: "Identity", Inputs: []string{v.Name}, Outputs: []string{name}})...)
}

func (s sketch) argMax(v build.Value) build.Value {
	return s.OpWith("ArgMax", build.Attrs{graph.Int("axis", -1), graph.Int("keepdims", 0)}, v)
}

// echo gives its input of these dimensions as its output.
func echo(typ tensor.Type, dims ...int64) func(sketch) {
	return func(s sketch) { s.out("y", s.in("x", typ, dims...)) }
}

// trial is an actor in an environment, by default one with three floats and three actions.
type trial struct {
	model               func(sketch)
	observation, action env.Space
	options             actor.Options
	o                   env.Observation
	m                   env.Mask
}

func (c *trial) bind(t *testing.T) (*actor.Actor, error) {
	if c.observation.Kind == "" {
		c.observation = env.Space{Kind: env.KindFloats, Shape: []int{3}}
		if c.o.Floats == nil {
			c.o.Floats = []float32{0.25, 3, -0.5}
		}
	}
	if c.action.Kind == "" {
		c.action = env.Space{Kind: env.KindDiscrete, N: 3}
	}
	s, path := sketch{build.NewSketch(17, 0)}, filepath.Join(t.TempDir(), "actor.onnx")
	c.model(s)
	data, err := modelfile.Encode(s.Model())
	if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	m, err := actor.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	c.options.Runtime = ort.Options{Library: orttest.Library(t)}
	return m.Bind(t.Context(), c.observation, c.action, c.options)
}

func (c *trial) act(t *testing.T) (env.Action, error) {
	a, err := c.bind(t)
	if err != nil {
		return env.Action{}, err
	}
	return a.Act(t.Context(), c.o, c.m, nil)
}

// baselines is as Stable-Baselines3 documents: actions, values and log_prob, under names that say nothing.
func baselines(s sketch) {
	x := s.in("input", tensor.Float32, 1, 3)
	s.out("27", s.argMax(x))
	s.out("12", s.Reduce("ReduceSum", x, true, 1))
	s.out("35", s.Reduce("ReduceMax", x, false, 1))
}

func box(n int) env.Space {
	return env.Space{Kind: env.KindFloats, Shape: []int{n}, Low: []float64{-2}, High: []float64{2}}
}

func TestActorsAsOthersExportThem(t *testing.T) {
	const f32 = tensor.Float32
	notSecond := env.Mask{Legal: []bool{true, false, true}}
	image, pixels := env.Space{Kind: env.KindBytes, Shape: []int{1, 2, 3}}, env.Observation{Bytes: []byte{0, 200, 0, 0, 0, 0}}
	flat := func(typ tensor.Type, dims ...int64) func(sketch) {
		return func(s sketch) { s.out("y", s.Reshape(s.in("x", typ, dims...), 1, 6)) }
	}
	six := env.Space{Kind: env.KindDiscrete, N: 6}
	for name, c := range map[string]struct {
		trial
		want env.Action
	}{
		"dynamic batch":  {trial{model: echo(f32, -1, 3)}, env.Action{Index: 1}},
		"no batch axis":  {trial{model: echo(tensor.Float64, 3), m: notSecond}, env.Action{Index: 0}},
		"fixed batch":    {trial{model: echo(tensor.Float16, 8, 3)}, env.Action{Index: 1}},
		"three outputs":  {trial{model: baselines}, env.Action{Index: 1}},
		"channels last":  {trial{model: flat(tensor.Uint8, -1, 1, 2, 3), observation: image, o: pixels, action: six}, env.Action{Index: 1}},
		"channels first": {trial{model: flat(f32, 1, 3, 1, 2), observation: image, o: pixels, action: six}, env.Action{Index: 2}},
		"one-hot":        {trial{model: echo(f32, 1, 6), observation: six, o: env.Observation{Ints: []int64{4}}, action: six}, env.Action{Index: 4}},
		"a state's number": {trial{
			model:       func(s sketch) { s.out("y", s.Cast(s.in("x", tensor.Int64, 1), tensor.Int32)) },
			observation: six, o: env.Observation{Ints: []int64{4}}, action: six,
		}, env.Action{Index: 4}},
		"mask first": {trial{m: notSecond, model: func(s sketch) {
			s.out("y", s.argMax(s.Op("Mul", s.in("action_masks", f32, -1, 3), s.in("obs_0", f32, -1, 3))))
		}}, env.Action{Index: 0}},
		"scores replace a masked action": {trial{m: notSecond, model: func(s sketch) {
			x := s.in("x", f32, 1, 3)
			s.out("a", s.argMax(x))
			s.out("b", x)
		}}, env.Action{Index: 0}},
		"dict": {trial{
			model:       func(s sketch) { s.out("y", s.Concat(1, s.in("obs_goal", f32, 1, 1), s.in("place", f32, 1, 2))) },
			observation: env.Space{Kind: env.KindDict, Fields: []env.Space{{Name: "place", Kind: env.KindFloats, Shape: []int{2}}, {Name: "goal", Kind: env.KindScalar}}},
			o:           env.Observation{Dict: map[string]env.Observation{"place": {Floats: []float32{1, 5}}, "goal": {Scalar: 2}}},
		}, env.Action{Index: 2}},
		"clipped": {trial{model: echo(f32, 1, 3), action: box(3)}, env.Action{Floats: []float32{0.25, 2, -0.5}}},
		"scaled":  {trial{model: echo(f32, 1, 3), action: box(3), options: actor.Options{Range: actor.Scale}}, env.Action{Floats: []float32{0.5, 2, -1}}},
		"scaled after tanh": {trial{action: box(3), o: env.Observation{Floats: []float32{0, 99, -99}}, model: func(s sketch) {
			s.out("y", s.Op("Tanh", s.in("x", f32, 1, 3)))
		}}, env.Action{Floats: []float32{0, 2, -2}}},
		"named for its operator": {trial{action: box(3), model: func(s sketch) {
			x := s.in("x", f32, 1, 3)
			s.out("reshape", x)
			s.out("linear_5", s.Slice(x, 1, 0, 1))
		}}, env.Action{Floats: []float32{0.25, 2, -0.5}}},
		"value first": {trial{action: box(1), model: func(s sketch) {
			x := s.in("x", f32, 1, 3)
			s.out("value", s.Slice(x, 1, 1, 2))
			s.out("mu", s.Slice(x, 1, 0, 1))
		}}, env.Action{Floats: []float32{0.25}}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := c.act(t); err != nil || !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %v and %v, want %v", got, err, c.want)
			}
		})
	}
}

func TestMismatchesNameTheCause(t *testing.T) {
	const f32 = tensor.Float32
	for text, c := range map[string]trial{
		`input "x" (float32 1x4) does not take the observation (floats 3)`: {model: echo(f32, 1, 4)},
		`input "x" (uint8`:          {model: echo(tensor.Uint8, 1, 3)},
		"an integer action, or 2":   {model: echo(f32, 1, 3), action: env.Space{Kind: env.KindDiscrete, N: 2}},
		"needs an action (floats 1": {model: baselines, action: box(1)},
		"index 2 is not from 0":     {model: baselines, action: env.Space{Kind: env.KindDiscrete, N: 2}, o: env.Observation{Floats: []float32{0, 0, 1}}},
		"which is masked here":      {model: baselines, m: env.Mask{Legal: []bool{true, false, true}}},
		"2 elements, not 3":         {model: baselines, o: env.Observation{Floats: []float32{0, 0}}},
		"no bounds to scale to":     {model: echo(f32, 3), action: env.Space{Kind: env.KindFloats, Shape: []int{3}}, options: actor.Options{Range: actor.Scale}},
		"auto, clip or scale":       {model: baselines, options: actor.Options{Range: "tanh"}},
		`output "y" is NaN`:         {model: func(s sketch) { s.out("y", s.Op("Sqrt", s.in("x", f32, 1, 3))) }},
		"recurrent state":           {model: func(s sketch) { baselines(s); s.in("h", f32, 1, 64) }},
		"is not for 3 actions":      {model: func(s sketch) { baselines(s); s.in("mask", tensor.Bool, 1, 5) }},
		"refuses the model":         {model: func(s sketch) { s.out("y", s.Op("Softmax", s.NamedInput("x", tensor.Int64, graph.FixedShape(1)))) }, observation: env.Space{Kind: env.KindDiscrete, N: 3}},
	} {
		if _, err := c.act(t); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an input error with %q", err, text)
		}
	}
}

func TestSamplingFollowsLogitsAndProbabilitiesButNotValues(t *testing.T) {
	for name, want := range map[string]float64{"logits": 0.2, "probabilities": 0.2, "q_values": 0} {
		c := trial{o: env.Observation{Floats: []float32{0.1, 0.5, 0.4}}, model: func(s sketch) {
			x := s.in("x", tensor.Float32, 1, 3)
			if name == "logits" {
				x = s.Op("Log", x)
			}
			s.out(name, x)
		}}
		a, err := c.bind(t)
		if err != nil {
			t.Fatal(err)
		}
		const draws = 300
		var shares [3]float64
		rng := rand.New(rand.NewPCG(101, 0))
		for range draws {
			action, err := a.Act(t.Context(), c.o, env.Mask{Legal: []bool{true, false, true}}, rng)
			if err != nil {
				t.Fatal(err)
			}
			shares[action.Index] += 1. / draws
		}
		if shares[1] > 0 || math.Abs(shares[0]-want) > 0.07 {
			t.Errorf("%s: the shares are %v", name, shares)
		}
	}
}
