package verify

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	// noiseMargin is how many times the original's own rounding noise a difference may be.
	noiseMargin = 8
	// maxNudged bounds the bytes of weights that are copied to be nudged.
	maxNudged = 32 << 20
)

// A doubt is a difference beyond the tolerance that rounding might explain.
type doubt struct {
	trial *trial
	tap   tap
	want  *tensor.Tensor
	gap   gap
	err   error // the verdict if rounding does not
}

// resolve runs the original with its inputs and weights nudged in their last
// bits. A tensor that then moves as far as the rewrite moved it is too
// ill-conditioned to tell anything. It returns the first doubt that remains.
func (v *Verifier) resolve(ctx context.Context, original tapped, trials []*trial, doubts []doubt) error {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, level := range []ort.Level{ort.OptimizeAll, ort.OptimizeNone} {
		room := maxNudged
		nudged := original.model.WithGraph(nudgeWeights(original.model.Graph, rng, &room))
		err := v.with(ctx, nudged, level, func(s *ort.Session) error {
			for _, t := range trials {
				if v.seeded == v.original && !slices.ContainsFunc(doubts, func(d doubt) bool { return d.trial == t }) {
					continue
				}
				f := maps.Clone(t.Feed())
				for _, name := range slices.Sorted(maps.Keys(f)) {
					f[name] = nudge(f[name], rng)
				}
				outputs, err := s.Run(ctx, f)
				if err != nil {
					return err
				}
				values := original.read(outputs)
				doubts = slices.DeleteFunc(slices.Clone(doubts), func(d doubt) bool {
					return d.trial == t && values[d.tap] != nil && explains(measure(d.want, values[d.tap]), d.gap)
				})
			}
			return nil
		})
		if len(doubts) == 0 || err != nil && !fromModel(err) {
			return err
		}
	}
	return doubts[0].err
}

func explains(noise, difference gap) bool {
	return noise.broken != "" || difference.broken == "" && difference.absolute <= noiseMargin*noise.absolute
}

// nudge moves floats by a few units in the last place. Whole numbers and short
// lists may be exponents, bounds or scales that decide a shape, and stay.
func nudge(t *tensor.Tensor, rng *rand.Rand) *tensor.Tensor {
	step := map[tensor.Type]float64{tensor.Float32: 0x1p-21, tensor.Float64: 0x1p-50, tensor.Float16: 0x1p-10, tensor.BFloat16: 0x1p-7}[t.Type]
	if step == 0 || t.Rank() <= 1 && t.Len() <= 8 {
		return t
	}
	return t.Map(func(x float64) float64 {
		if x == math.Trunc(x) {
			return x
		}
		return x * (1 + step*(2*rng.Float64()-1))
	})
}

func nudgeWeights(g *graph.Graph, rng *rand.Rand, room *int) *graph.Graph {
	some := func(t *tensor.Tensor) *tensor.Tensor {
		if len(t.Raw) > min(*room, maxNudged/32) {
			return t
		}
		*room -= len(t.Raw)
		return nudge(t, rng)
	}
	out := *g
	out.Initializers, out.Nodes = slices.Clone(g.Initializers), slices.Clone(g.Nodes)
	for i, w := range g.Initializers {
		out.Initializers[i].Tensor = some(w.Tensor)
	}
	for i, n := range g.Nodes {
		if t := n.Tensor("value"); n.Is("Constant") && t != nil {
			n = n.With(graph.Tensor("value", some(t)))
		}
		out.Nodes[i] = n.MapSubgraphs(func(sub *graph.Graph) *graph.Graph { return nudgeWeights(sub, rng, room) })
	}
	return &out
}
