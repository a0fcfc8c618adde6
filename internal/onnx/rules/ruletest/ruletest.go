// Package ruletest checks rules against ONNX Runtime. It knows no rule.
package ruletest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/target"
)

// opsets covers each change in spelling. An example raises one that is too old for it.
var opsets = []int64{17, 7, 11, 13, 9, 18, 10, 14, 20, 12}

// Run draws each rule's example from many seeds and opsets, rewrites it with
// the graph checker on, and compares both models on ONNX Runtime. The rule must
// fire on every draw. BURNISH_RULE_SEEDS sets their number.
func Run(t *testing.T, rules []rewrite.Rule) {
	seeds, err := strconv.Atoi(os.Getenv("BURNISH_RULE_SEEDS"))
	if err != nil {
		seeds = 2 * len(opsets)
	}
	runtime := orttest.Runtime(t)
	for _, rule := range rules {
		t.Run(rule.Name, func(t *testing.T) {
			if rule.Doc == "" || rule.Example == nil {
				t.Fatal("the rule needs a Doc and an Example")
			}
			for seed := range seeds {
				s := build.NewSketch(opsets[seed%len(opsets)], uint64(seed))
				rule.Example(s)
				before := s.Model()
				variants := Variants(t, before, rule)
				if len(variants) == 0 {
					t.Fatalf("seed %d, opset %d: the rule does not fire on its example", seed, s.Opset)
				}
				for _, arg := range slices.Sorted(maps.Keys(variants)) {
					if err := compare(runtime, t.TempDir(), before, variants[arg], uint64(seed), rule.Class == rewrite.Exact); err != nil {
						t.Fatalf("seed %d, opset %d, argument %q: %v", seed, s.Opset, arg, err)
					}
				}
			}
		})
	}
}

// Variants applies a rule at every match, promising or not, and returns the
// result for each of its arguments that fires.
func Variants(t *testing.T, m *graph.Model, rule rewrite.Rule) map[string]*graph.Model {
	t.Helper()
	rule.Promising = nil
	engine := rewrite.NewEngine(m, []rewrite.Rule{rule})
	engine.Strict = true
	variants := map[string]*graph.Model{}
	if !rule.Class.Searched() {
		after, counts, err := engine.Tidy(t.Context(), m, rule.Class)
		if err != nil {
			t.Fatal(err)
		}
		if counts[rule.Name] > 0 {
			variants[""] = after
		}
		return variants
	}
	args := rule.Args
	if args == nil {
		args = []string{""}
	}
	for _, arg := range args {
		after, _, err := engine.Apply(t.Context(), m, target.Move{Name: rule.Name, Arg: arg})
		if err == nil {
			variants[arg] = after
		} else if !errors.Is(err, target.ErrNotApplicable) {
			t.Fatal(err)
		}
	}
	return variants
}

// Equivalent fails the test unless two models agree on random inputs of several sizes.
func Equivalent(t *testing.T, before, after *graph.Model) {
	t.Helper()
	if err := compare(orttest.Runtime(t), t.TempDir(), before, after, 0, false); err != nil {
		t.Fatal(err)
	}
}

func compare(runtime *ort.Runtime, dir string, before, after *graph.Model, seed uint64, exact bool) error {
	if err := verify.Interface(before, after, false); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(seed, 1))
	var feeds []ort.Feed
	for trial := range 4 {
		feeds = append(feeds, draw(before, random, trial))
	}
	run := func(name string, m *graph.Model, level ort.Level) ([][]ort.Output, error) {
		data, err := modelfile.Encode(m)
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, name+".onnx")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return nil, err
		}
		results, err := runtime.Run(context.Background(), path, level, feeds...)
		if err != nil {
			return nil, fmt.Errorf("the model %s: %w", name, err)
		}
		return results, nil
	}
	want, err := run("before", before, ort.OptimizeNone)
	if err != nil {
		return err
	}
	for _, level := range []ort.Level{ort.OptimizeNone, ort.OptimizeAll} {
		got, err := run("after", after, level)
		if err != nil {
			return err
		}
		for i := range feeds {
			if _, err := verify.Outputs(want[i], got[i], tolerance(before, exact && level == ort.OptimizeNone)); err != nil {
				return fmt.Errorf("input %d: %w", i, err)
			}
		}
	}
	return nil
}

// tolerance is ten times tighter than a user's, except where float16 rounds.
func tolerance(m *graph.Model, exact bool) float64 {
	switch {
	case exact:
		return 1e-30
	case slices.ContainsFunc(slices.Concat(m.Graph.Inputs, m.Graph.Outputs), func(p graph.Port) bool { return p.Type == tensor.Float16 }):
		return 0
	default:
		return 1e-4
	}
}

// draw makes one input. A dynamic first axis is 1 to 4 and any other 12 to 23.
// Floats lie in [-4, 4), 8-bit integers anywhere and wider ones in [-3, 12).
func draw(m *graph.Model, random *rand.Rand, trial int) ort.Feed {
	feed := ort.Feed{}
	sizes := map[string]int64{}
	for _, p := range m.Graph.Required() {
		dims := make([]int64, len(p.Shape))
		for axis, d := range p.Shape {
			if dims[axis] = d.N; d.Known() {
				continue
			}
			if sizes[d.Sym] == 0 {
				sizes[d.Sym] = 12 + random.Int64N(12)
				if axis == 0 {
					sizes[d.Sym] = int64(trial + 1)
				}
			}
			dims[axis] = sizes[d.Sym]
		}
		values := tensor.Zeros(p.Type, dims...)
		for i := range values.Len() {
			switch {
			case p.Type == tensor.String:
				values.Strings[i] = string(rune('a' + random.IntN(4)))
			case p.Type == tensor.Bool && values.Len() == 1:
				values.SetInt(i, int64(trial>>(len(feed)%2)&1))
			case p.Type == tensor.Bool:
				values.SetInt(i, random.Int64N(2))
			case p.Type.IsFloat():
				values.SetFloat(i, 8*random.Float64()-4)
			case p.Type.Bits() == 8:
				values.SetInt(i, random.Int64N(256))
			default:
				values.SetInt(i, random.Int64N(15)-3)
			}
		}
		feed[p.Name] = values
	}
	return feed
}
