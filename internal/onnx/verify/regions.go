package verify

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	// regionBytes bounds the original's inner tensors over all trials.
	regionBytes = 96 << 20
	// A stepped tensor is wrong when more than steppedShare of its elements are
	// off by more than steppedError of its largest magnitude.
	steppedShare = 0.1
	steppedError = 0.05
)

// compareRegions compares the inner tensors whose computation changed. An output
// that a Sigmoid or an ArgMax saturates hides what happens before it.
func (v *Verifier) compareRegions(ctx context.Context, candidate *graph.Model, trials []*trial, r *Result) error {
	count := min(len(trials), 2)
	for count < len(trials) && trials[count].Need == feed.Essential {
		count++
	}
	trials = trials[:count]
	// A second size is chosen to be about as large as the first.
	all := findRegions(v.seeded, candidate, feed.Dims(trials[0].Feed()))
	r.Rewritten = len(all)
	regions := sample(all, regionBytes/int64(len(trials)))
	err := v.compareTaps(ctx, candidate, regions, trials, r)
	if outer := slices.DeleteFunc(slices.Clone(regions), region.nested); fromModel(err) && len(outer) < len(regions) {
		r.Notes = append(r.Notes, "tensors inside branches could not be compared")
		err = v.compareTaps(ctx, candidate, outer, trials, r)
	}
	if fromModel(err) {
		r.Notes = append(r.Notes, fmt.Sprintf("only the outputs were compared, because with inner tensors exposed %v", err))
		return nil
	}
	return err
}

func (r region) nested() bool { return r.ours.site != "" || r.theirs.site != "" }

// compareTaps runs the graphs as they are written: exposing a tensor would stop
// the runtime's fusions anyway, and compareOutputs has tested those.
func (v *Verifier) compareTaps(ctx context.Context, candidate *graph.Model, regions []region, trials []*trial, r *Result) error {
	if len(regions) == 0 {
		return nil
	}
	var ours, theirs []tap
	for _, region := range regions {
		ours, theirs = append(ours, region.ours), append(theirs, region.theirs)
	}
	original, rewritten := expose(v.seeded, ours), expose(candidate, theirs)
	if err := v.tapOriginal(ctx, original, trials); err != nil {
		return err
	}
	var doubts []doubt
	compared := map[tap]bool{}
	err := v.with(ctx, rewritten.model, ort.OptimizeNone, func(s *ort.Session) error {
		for _, t := range trials {
			outputs, err := s.Run(ctx, t.Feed())
			if err != nil {
				return err
			}
			values := rewritten.read(outputs)
			for _, region := range regions {
				want, got := t.inner[region.ours], values[region.theirs]
				if want == nil || got == nil || !want.Type.Numeric() || !got.Type.Numeric() {
					continue
				}
				compared[region.ours] = true
				gap, relative, problem := region.compare(want, got, v.options.Tolerance)
				if problem == "" {
					r.LargestInner.raise(Difference{relative, region.ours.name, t.String()})
				} else {
					doubts = append(doubts, doubt{t, region.ours, want, gap, mismatch("the inner tensor %q %s, on %s", region.ours.name, problem, t)})
				}
			}
		}
		return nil
	})
	if err == nil && len(doubts) > 0 {
		err = v.resolve(ctx, original, trials, doubts)
	}
	if err == nil {
		r.Tensors = len(compared)
	}
	return err
}

// tapOriginal fills in the trials' inner tensors, unless an earlier candidate needed the same.
func (v *Verifier) tapOriginal(ctx context.Context, original tapped, trials []*trial) error {
	lacks := func(t *trial) bool {
		for at := range original.outputs {
			if _, ok := t.inner[at]; !ok {
				return true
			}
		}
		return false
	}
	if !slices.ContainsFunc(trials, lacks) {
		return nil
	}
	for _, t := range v.trials {
		t.inner = nil
	}
	return v.with(ctx, original.model, ort.OptimizeNone, func(s *ort.Session) error {
		for _, t := range trials {
			outputs, err := s.Run(ctx, t.Feed())
			if err != nil {
				return err
			}
			values := original.read(outputs)
			t.inner = map[tap]*tensor.Tensor{}
			for at := range original.outputs {
				t.inner[at] = values[at]
			}
		}
		return nil
	})
}

func (r region) compare(want, got *tensor.Tensor, tolerance float64) (g gap, relative float64, problem string) {
	typ := want.Type
	if r.nested() {
		// Only one of the two may have come out of a branch.
		typ = r.typ
		got = tensor.FromFloats(want.Type, got.Floats(), int64(got.Len()))
		if got.Len() == want.Len() {
			got = got.Reshape(want.Dims...)
		}
	}
	g = measure(want, got)
	if g.broken != "" && want.Type == got.Type && slices.Equal(want.Dims, got.Dims) && want.Type.IsFloat() && !newlyInfinite(want, got) {
		g.broken = "" // the original overflowed or was undefined there, and the outputs show whether that matters
	}
	if usual, _ := limits(typ); tolerance < usual {
		tolerance = usual // a tighter tolerance is a demand on the outputs
	}
	relative, problem = g.judge(typ, tolerance)
	if problem != "" && r.stepped && (want.Len() != got.Len() || !mostlyWrong(want, got)) {
		return g, 0, ""
	}
	return g, relative, problem
}

func newlyInfinite(want, got *tensor.Tensor) bool {
	for i := range want.Len() {
		if finite(want.Float(i)) && !finite(got.Float(i)) {
			return true
		}
	}
	return false
}

func mostlyWrong(want, got *tensor.Tensor) bool {
	scale, wrong := 0.0, 0
	for i := range want.Len() {
		if w := want.Float(i); finite(w) {
			scale = max(scale, math.Abs(w))
		}
	}
	for i := range want.Len() {
		if w, g := want.Float(i), got.Float(i); finite(w) && (!finite(g) || math.Abs(w-g) > steppedError*scale) {
			wrong++
		}
	}
	return float64(wrong) > steppedShare*float64(want.Len())
}
