package rulecheck

import (
	"context"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/form"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

// newestOpset can spell every operator of package form.
const newestOpset = 18

// feeding collects the inputs of a model.
type feeding struct {
	feed ort.Feed
	// dynamic, unless 0, is a size that the model leaves open.
	dynamic int64
}

// instantiate adds an instance of the pattern to a model. It returns the zero
// Value if the model's opset cannot spell it. In may be nil.
func (s *sampler) instantiate(sketch *build.Sketch, d *draw, v values, in *feeding) build.Value {
	bound := map[string]build.Value{}
	for _, l := range s.leaves {
		if v[l.key] == nil {
			continue
		}
		t := rounded(l.typ, v[l.key])
		if l.constant {
			bound[l.key] = sketch.Const(t)
			continue
		}
		name, shape := sketch.Fresh("x"), graph.FixedShape(t.Dims...)
		if in != nil {
			in.feed[name] = t
			if axis := slices.Index(t.Dims, in.dynamic); axis >= 0 {
				shape[axis] = graph.Symbol("n" + strconv.FormatInt(in.dynamic, 10))
			}
		}
		bound[l.key] = sketch.NamedInput(name, l.typ, shape)
	}
	var write func(t *rewrite.Term) build.Value
	write = func(t *rewrite.Term) build.Value {
		if l := s.leafOf[t]; l != nil {
			return bound[l.key]
		}
		n := d.Nodes[t]
		operands := make([]build.Value, len(n.Ranks))
		for i := range operands {
			if operands[i] = write(t.Args[i]); !operands[i].Present() {
				return build.Value{}
			}
		}
		return form.Write(sketch.Builder, n.Op, operands...)
	}
	return write(s.law.Pattern)
}

func rounded(typ tensor.Type, t *exact.Tensor) *tensor.Tensor {
	out := tensor.Zeros(typ, t.Dims...)
	for i, v := range t.Values {
		out.SetFloat(i, v.Float())
	}
	return out
}

// rewritten applies a law wherever it fits. The error may be target.ErrNotApplicable.
func rewritten(ctx context.Context, law *rewrite.Law, m *graph.Model) (*graph.Model, error) {
	engine := rewrite.NewEngine(m, []rewrite.Rule{law.Rule()})
	engine.Strict = true
	after, _, err := engine.Apply(ctx, m, target.Move{Name: law.Name})
	return after, err
}

// fires reports whether the engine applies the law to an instance in an opset.
func (s *sampler) fires(ctx context.Context, opset int64, d *draw, v values, dynamic int64) bool {
	sketch := build.NewSketch(opset, 0)
	result := s.instantiate(sketch, d, v, &feeding{ort.Feed{}, dynamic})
	if !result.Present() {
		return false
	}
	sketch.Output(sketch.Op("Identity", result))
	_, err := rewritten(ctx, s.law, sketch.Model())
	return err == nil
}

// exampleDraws is how many instances an example is chosen from.
const exampleDraws = 12

// Rule is law.Rule with an Example, which is drawn from the pattern.
func Rule(law *rewrite.Law) rewrite.Rule {
	rule := law.Rule()
	rule.Example = func(sketch *build.Sketch) {
		s := newSampler(law, sketch.Rand.Uint64())
		var draws []*draw
		for range exampleDraws {
			d, err := s.next()
			if err != nil {
				return
			}
			draws = append(draws, d)
		}
		slices.SortStableFunc(draws, func(a, b *draw) int { return degeneracy(a) - degeneracy(b) })
		for _, opset := range []int64{sketch.Opset, newestOpset} {
			for _, d := range draws {
				if v := s.values(d, generic); s.fires(context.Background(), opset, d, v, 0) {
					sketch.Opset = opset
					result := s.instantiate(sketch, d, v, nil)
					if d.Nodes[law.Pattern].Op.Op == "Identity" {
						result = sketch.Op("Identity", result)
					}
					sketch.Output(result)
					return
				}
			}
		}
	}
	return rule
}

// degeneracy counts the sizes of 1 and the scalars, which make a poor example.
func degeneracy(d *draw) (n int) {
	for _, dims := range d.dims {
		n += max(0, 2-len(dims))
		for _, size := range dims {
			if size == 1 {
				n++
			}
		}
	}
	return n
}
