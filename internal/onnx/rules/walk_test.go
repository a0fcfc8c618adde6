package rules

import (
	"errors"
	"fmt"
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

func TestMain(m *testing.M) { orttest.Main(m) }

// sizes pairs a dynamic first axis with all other dynamic axes. Verification meets few of these.
var sizes = [][2]int64{{2, 13}, {1, 1}, {3, 2}, {1, 5}, {0, 12}}

// Each written example goes through the clean-ups and a few moves of any rule. BURNISH_RULE_SEEDS sets the number of walks.
func TestRandomWalksKeepTheOutputs(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("BURNISH_RULE_SEEDS"))
	if err != nil {
		seeds = 1
	}
	opsets := []int64{10, 13, 18, 7, 11, 20, 9, 17}
	for i, rule := range Written() {
		t.Run(rule.Name, func(t *testing.T) {
			for seed := range seeds {
				s := build.NewSketch(opsets[(i+seed)%len(opsets)], uint64(seed))
				rule.Example(s)
				before := s.Model()
				after, moves := walk(t, before, rule.Name, s.Rand)
				if err := agree(t, before, after, s.Rand); err != nil {
					t.Errorf("seed %d, opset %d, moves %v: %v", seed, s.Opset, moves, err)
				}
			}
		})
	}
}

// walk makes a few random moves, starting with one of the named rule if there is one, and tidies around each.
func walk(t *testing.T, m *graph.Model, first string, random *rand.Rand) (*graph.Model, []target.Move) {
	t.Helper()
	rules := All()
	for i := range rules {
		// Few moves are promising on tensors as small as an example's.
		rules[i].Promising = nil
	}
	engine := rewrite.NewEngine(m, rules)
	engine.Strict = true
	var moves []target.Move
	for {
		tidy, _, err := engine.Tidy(t.Context(), m, rewrite.Fold)
		if err != nil {
			t.Fatalf("after %v: %v", moves, err)
		}
		offers, err := engine.Offers(t.Context(), tidy)
		if err != nil {
			t.Fatalf("after %v: %v", moves, err)
		}
		if len(offers) == 0 || len(moves) == 4 {
			return tidy, moves
		}
		own := slices.DeleteFunc(slices.Clone(offers), func(o rewrite.Offer) bool { return o.Move.Name != first })
		if len(moves) == 0 && len(own) > 0 {
			offers = own
		}
		move := offers[random.IntN(len(offers))].Move
		moves = append(moves, move)
		if m, _, err = engine.Apply(t.Context(), tidy, move); errors.Is(err, target.ErrNotApplicable) {
			m = tidy
		} else if err != nil {
			t.Fatalf("after %v: %v", moves, err)
		}
	}
}

var errNeverRuns = errors.New("the example runs at no size")

// agree compares two models at each of the sizes at which the first one runs.
func agree(t *testing.T, before, after *graph.Model, random *rand.Rand) error {
	t.Helper()
	runtime, original, rewritten := orttest.Runtime(t), save(t, before), save(t, after)
	var feeds []ort.Feed
	var want [][]ort.Output
	var used [][2]int64
	// Over no steps, the runtime leaves the final state of these unwritten.
	recurrent := slices.ContainsFunc(before.Graph.Nodes, func(n *graph.Node) bool { return n.Is("LSTM", "GRU", "RNN") })
	for _, size := range sizes {
		if recurrent && size[0] == 0 {
			continue
		}
		feed, dynamic := draw(before, size, random)
		outputs, err := runtime.Run(t.Context(), original, ort.OptimizeNone, feed)
		// An image smaller than a pool's window gives an empty result, which a Conv moved behind the pool refuses.
		if err == nil && (size[0] == 0 || !dynamic || !slices.ContainsFunc(outputs[0], empty)) {
			feeds, want, used = append(feeds, feed), append(want, outputs[0]), append(used, size)
		}
		if !dynamic {
			break
		}
	}
	if len(feeds) == 0 {
		return errNeverRuns
	}
	for _, level := range []ort.Level{ort.OptimizeNone, ort.OptimizeAll} {
		got, err := runtime.Run(t.Context(), rewritten, level, feeds...)
		if err != nil {
			return fmt.Errorf("level %v: %w", level, err)
		}
		for i := range got {
			if _, err := verify.Outputs(want[i], got[i], 0); err != nil {
				return fmt.Errorf("sizes %v, level %v: %w", used[i], level, err)
			}
		}
	}
	return verify.Interface(before, after, false)
}

func empty(o ort.Output) bool {
	return slices.ContainsFunc(o.Tensors, func(t *tensor.Tensor) bool { return t.Rank() >= 4 && t.Len() == 0 })
}

func save(t *testing.T, m *graph.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	data, err := modelfile.Encode(m)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// draw makes one input, and reports whether any of its sizes was free.
func draw(m *graph.Model, size [2]int64, random *rand.Rand) (feed ort.Feed, dynamic bool) {
	feed = ort.Feed{}
	for _, p := range m.Graph.Required() {
		dims := make([]int64, len(p.Shape))
		for axis, d := range p.Shape {
			if dims[axis] = d.N; !d.Known() {
				dims[axis], dynamic = size[min(axis, 1)], true
			}
		}
		values := tensor.Zeros(p.Type, dims...)
		for i := range values.Len() {
			switch {
			case p.Type == tensor.String:
				values.Strings[i] = string(rune('a' + random.IntN(4)))
			case p.Type == tensor.Bool:
				values.SetInt(i, random.Int64N(2))
			case p.Type.IsFloat():
				values.SetFloat(i, 8*random.Float64()-4)
			default:
				values.SetInt(i, random.Int64N(15)-3)
			}
		}
		feed[p.Name] = values
	}
	return feed, dynamic
}
