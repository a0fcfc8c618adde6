// Package onnxtest holds small models that waste nearly all their time, and rules
// for them, so that tests of the pipeline depend neither on the real rules nor on
// a quiet machine.
package onnxtest

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Main is the whole body of TestMain. It keeps the tests' measurements out of the user's cache.
func Main(m *testing.M) {
	ort.WorkerMain()
	library, err := orttest.Find()
	if err := errors.Join(err, os.Setenv(ort.LibraryEnv, library)); err != nil {
		log.Fatalf("the tests need ONNX Runtime: %v", err)
	}
	hometest.Main(m)
}

// The last two dimensions of the input, whose first is dynamic.
const (
	Rows  = 64
	Width = 128
)

// Layer adds to x and returns a value of its shape.
type Layer func(s *build.Sketch, x build.Value) build.Value

// Model chains layers between the input "x" and one output.
func Model(seed uint64, layers ...Layer) *graph.Model {
	s := build.NewSketch(17, seed)
	shape := graph.FixedShape(1, Rows, Width)
	shape[0] = graph.Dim{Sym: "batch"}
	x := s.NamedInput("x", tensor.Float32, shape)
	for _, layer := range layers {
		x = layer(s, x)
	}
	s.Output(s.Op("Tanh", x))
	return s.Model()
}

// Save writes a model into a folder of its own.
func Save(t testing.TB, m *graph.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := modelfile.Save(t.Context(), m, path, nil); err != nil {
		t.Fatal(err)
	}
	return path
}

func heavy(s *build.Sketch, x build.Value) build.Value {
	for range 4 {
		x = s.Op("MatMul", x, s.Weight(Width, Width))
	}
	return x
}

// Waste is x + 0*heavy(x), which DropWaste removes.
func Waste(s *build.Sketch, x build.Value) build.Value {
	return s.Op("Add", x, s.Op("Mul", heavy(s, x), s.Scalar(tensor.Float32, 0)))
}

// Needed is x - heavy(x), which DropNeeded removes wrongly.
func Needed(s *build.Sketch, x build.Value) build.Value { return s.Op("Sub", x, heavy(s, x)) }

// NeededInBatches is Needed with a factor that is 0 for a batch of one, on which DropNeeded is right.
func NeededInBatches(s *build.Sketch, x build.Value) build.Value {
	batch := s.Cast(s.Slice(s.Op("Shape", x), 0, 0, 1), tensor.Float32)
	return s.Op("Sub", x, s.Op("Mul", heavy(s, x), s.Op("Log", batch)))
}

// Absorbed is max(x, min(heavy(x), x)), which is x and which ShiftToBatches rewrites.
func Absorbed(s *build.Sketch, x build.Value) build.Value {
	return s.Op("Max", x, s.Op("Min", heavy(s, x), x))
}

// Idle is an Identity, which DropIdentity removes.
func Idle(s *build.Sketch, x build.Value) build.Value { return s.Op("Identity", x) }

// The rules for the layers.
var (
	DropIdentity = rewrite.Line(rewrite.Exact, "drop-identity: (Identity ?x) => ?x", nil)
	DropWaste    = rewrite.Line(rewrite.Hardware, "drop-waste: (Add ?x (Mul ?w 0)) => ?x", nil)
	DropNeeded   = rewrite.Line(rewrite.Portable, "drop-needed: (Sub ?x ?w) => ?x", nil)
	// ShiftToBatches is right, and does no work on a batch of one but far more on any other.
	ShiftToBatches = rewrite.Rule{
		Name: "shift-to-batches", Class: rewrite.Portable, Pattern: rewrite.MustParse("(Max ?x (Min ?w ?x))"),
		Build: func(m rewrite.Match, g *rewrite.Builder) rewrite.Value {
			x := m.Value("x")
			rest, zeros := g.Slice(x, 0, 1, build.End), g.Const(tensor.Zeros(tensor.Float32, Width, Width))
			rest = g.Concat(1, rest, rest, rest, rest, rest, rest, rest, rest)
			for range 8 {
				rest = g.Op("MatMul", rest, zeros)
			}
			return g.Op("Add", x, g.Reduce("ReduceSum", rest, true, 0, 1))
		},
	}
)
