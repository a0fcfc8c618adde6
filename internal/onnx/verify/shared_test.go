package verify

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
)

// Weights that differ in their last bits stand in for a correct rewrite of every layer.
func TestSharedModelsRaiseNoFalseAlarm(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/data/onnx/*/*.onnx")
	if len(paths) == 0 {
		t.Skip("no shared data")
	}
	// Rounding moves the outputs of these further than the default tolerance.
	tolerances := map[string]float64{"minifasnet_int8": 0.1, "qdq_int8": 0.02}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".onnx")
		if name == "custom_op" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			f, err := modelfile.Load(path)
			must(t, err)
			defer func() { _ = f.Close() }()
			v, plan := verifier(t, f.Model, Options{Tolerance: tolerances[name]})
			room := maxNudged
			r, err := v.Verify(t.Context(), f.Model.WithGraph(nudgeWeights(f.Model.Graph, rand.New(rand.NewPCG(7, 7)), &room)), 400*time.Millisecond)
			must(t, err)
			t.Logf("%d inputs at %q, %d of %d inner tensors, %d of %d branches, %v %v", r.Inputs, r.Shapes, r.Tensors, r.Rewritten, r.Exercised(), len(r.Branches), r.Largest, r.LargestInner)
			if plan.Guessed && len(plan.Timing) != 2 || len(plan.Notes) > 0 || r.Inputs < 2 || r.Rewritten > 0 && r.Tensors == 0 {
				t.Errorf("timed at %d sizes, notes %q, result %+v", len(plan.Timing), plan.Notes, r)
			}
			for _, b := range r.Branches {
				if !b.Exercised && (name == "nested_if" || b.If == r.Branches[0].If) {
					t.Errorf("%+v", b)
				}
			}
		})
	}
}
