package measure

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/internal/store"
)

// sketch saves a model of one image, and returns it with a feed.
func sketch(t *testing.T, seed uint64, body func(*build.Sketch, build.Value) build.Value) (string, ort.Feed) {
	t.Helper()
	s := build.NewSketch(17, seed)
	x := s.Input(1, 16, 16, 16)
	s.Port(graph.Port{Name: body(s, x).Name, Type: tensor.Float32})
	path := filepath.Join(t.TempDir(), "m.onnx")
	if err := os.WriteFile(path, must(modelfile.Encode(s.Model())), 0o600); err != nil {
		t.Fatal(err)
	}
	return path, ort.Feed{x.Name: s.Uniform(tensor.Float32, -1, 1, 1, 16, 16, 16)}
}

func convThen(ops ...string) func(*build.Sketch, build.Value) build.Value {
	return func(s *build.Sketch, x build.Value) build.Value {
		x = s.Conv(x, s.Weight(16, 16, 3, 3), build.Value{})
		for _, op := range ops {
			x = s.Op(op, x)
		}
		return x
	}
}

func TestSharedKernelsCancelExactly(t *testing.T) {
	m := NewMeter(orttest.Runtime(t), nil)
	cost := func(seed uint64, ops ...string) Cost {
		path, feed := sketch(t, seed, convThen(ops...))
		return must(m.Cost(t.Context(), path, feed))
	}
	base, reweighted, longer := cost(1, "Relu"), cost(2, "Relu"), cost(3, "Relu", "Sin")
	if base.Whole || base.Seconds <= 0 || base.Seconds != reweighted.Seconds {
		t.Errorf("other weights change the cost from %v to %v", base.Seconds, reweighted.Seconds)
	}
	if base.ByOp["Relu"] != 0 {
		t.Errorf("Relu is not fused, so this is not the graph that runs: %v", base.ByOp)
	}
	if sin := longer.ByOp["Sin"]; sin <= 0 || math.Abs(longer.Seconds-base.Seconds-sin) > 1e-12 || len(longer.Kernels) != len(base.Kernels)+1 {
		t.Errorf("%v is not %v and a Sin", longer.ByOp, base.ByOp)
	}
	if got := base.Outputs[0].Tensor().Dims; !slices.Equal(got, []int64{1, 16, 14, 14}) {
		t.Errorf("the output has shape %v", got)
	}
}

func TestANewKernelIsTimedAfterAWrongGuess(t *testing.T) {
	m := NewMeter(orttest.Runtime(t), nil)
	m.overhead, m.slowest, m.graphless = new(overhead), time.Second, true
	for i, ops := range [][]string{{"Cos"}, {"Cos"}, {"Cos"}, {"Cos"}, {"Sin"}} {
		path, feed := sketch(t, 1, convThen(ops...))
		if cost := must(m.Cost(t.Context(), path, feed)); cost.ByOp[ops[0]] < 1e-7 || m.familiar != i%4 {
			t.Errorf("model %d: %v, after %d familiar ones", i, cost.ByOp, m.familiar)
		}
	}
}

func TestKeysTellApartWhatShapesDoNot(t *testing.T) {
	m := NewMeter(orttest.Runtime(t), nil)
	m.overhead, m.slowest = new(overhead), time.Second
	transpose := func(perm ...int64) func(*build.Sketch, build.Value) build.Value {
		return func(s *build.Sketch, x build.Value) build.Value { return s.Transpose(x, perm...) }
	}
	slice := func(step int64) func(*build.Sketch, build.Value) build.Value {
		return func(s *build.Sketch, x build.Value) build.Value {
			return s.SliceAxes(x, []int64{0}, []int64{8 * step}, []int64{3}, []int64{step})
		}
	}
	for name, pair := range map[string][2]func(*build.Sketch, build.Value) build.Value{
		"fused activation": {convThen("Relu"), convThen("Tanh")},
		"attribute":        {transpose(0, 2, 1, 3), transpose(0, 1, 3, 2)},
		"constant setting": {slice(1), slice(2)},
	} {
		keys := map[store.Key]bool{}
		var each int
		for _, body := range pair {
			path, feed := sketch(t, 1, body)
			p := must(m.profile(t.Context(), path, feed, false))
			for key := range p.readings {
				keys[key] = true
			}
			each = len(p.readings)
		}
		if len(keys) != each+1 {
			t.Errorf("%s: two models of %d kernels have %d kinds, want one more", name, each, len(keys))
		}
	}
}

func TestKnownGraphRunsOnce(t *testing.T) {
	m := NewMeter(orttest.Runtime(t), nil)
	path, feed := sketch(t, 1, convThen("Sin"))
	must(m.Cost(t.Context(), path, feed))
	if p := must(m.profile(t.Context(), path, feed, true)); p.timed || len(p.tally.totals) != 1 {
		t.Errorf("a known graph is run %d times", len(p.tally.totals))
	}
}

func TestRefusedModelLeavesTheMeterUsable(t *testing.T) {
	m := NewMeter(orttest.Runtime(t), nil)
	path, feed := sketch(t, 1, convThen("NoSuchOp"))
	if _, err := m.Cost(t.Context(), path, feed); !errors.Is(err, ort.ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
	path, feed = sketch(t, 1, convThen())
	if c := must(m.Cost(t.Context(), path, feed)); len(c.Kernels) == 0 || m.graphless {
		t.Errorf("%+v", c.Kernels)
	}
	if c := must(m.whole(t.Context(), path, feed)); !c.Whole || c.Seconds <= 0 || len(c.Outputs) != 1 {
		t.Errorf("%+v", c)
	}
}

func TestBodiesAreCountedOnce(t *testing.T) {
	body := ort.Execution{Micros: 45, Kernels: []ort.Event{{Op: "Neg", Micros: 40}}}
	run := ort.Execution{Micros: 100, Kernels: []ort.Event{{Op: "Loop", Micros: 97, Bodies: []ort.Execution{body, body}}}}
	if got := (overhead{}).total(newTally(nil, []ort.Execution{run, run})); math.Abs(got-87e-6) > 1e-12 {
		t.Errorf("got %v s, want 7 µs in the loop and twice 40 in its body", got)
	}
}

func read(seconds map[byte]float64) map[store.Key]reading {
	readings := map[store.Key]reading{}
	for key, s := range seconds {
		readings[store.Key{key}] = reading{s, 1}
	}
	return readings
}

func TestDriftIsCorrectedAcrossSearches(t *testing.T) {
	cache := store.OpenCacheAt(filepath.Join(t.TempDir(), "cache.db"))
	defer cache.Close()
	want := func(l *ledger, key byte, seconds float64) {
		t.Helper()
		if got := l.fixed[store.Key{key}]; math.Abs(got-seconds) > 1e-9 {
			t.Errorf("kernel %d has %v, want %v", key, got, seconds)
		}
	}
	first := newLedger(cache, store.Scope{})
	first.enter(read(map[byte]float64{1: 100, 2: 10}), nil, true)
	first.enter(read(map[byte]float64{1: 150, 2: 90, 3: 30}), nil, true)
	first.enter(read(map[byte]float64{1: 100, 4: 5}), nil, false)
	want(first, 2, 10)
	want(first, 3, 20)

	second := newLedger(cache, store.Scope{})
	if second.knows([]store.Key{{4}}) {
		t.Error("an unsteady reading was cached")
	}
	second.enter(read(map[byte]float64{1: 200, 2: 10, 3: 41}), nil, false)
	want(second, 3, 20)
	want(second, 2, 5)

	faster := newLedger(cache, store.Scope{})
	faster.enter(read(map[byte]float64{1: 50}), nil, true)
	want(faster, 1, 50)
	if faster.knows([]store.Key{{3}}) {
		t.Error("a reading from a slower machine is still used")
	}
}

func TestLoadSeesTheWeights(t *testing.T) {
	const size = 4 * 4096 * 1024
	path, feed := sketch(t, 1, func(s *build.Sketch, x build.Value) build.Value {
		return s.Op("MatMul", s.Reshape(x, 1, 4096), s.Const(tensor.Zeros(tensor.Float32, 4096, 1024)))
	})
	if f := must(Load(t.Context(), orttest.Runtime(t), path, feed)); f.Load <= 0 || f.Resident < size*9/10 || f.Peak < f.Resident {
		t.Errorf("%+v for %d bytes of weights", f, size)
	}
}
