package rulecheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/exact"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// runtimeOpsets has one opset for each set of spellings.
var runtimeOpsets = []int64{9, 11, 14, newestOpset}

const (
	// casesPerOpset share one model, since opening a session costs more than running it.
	casesPerOpset = 4
	// runtimeTolerance allows for the runtime's approximations of Tanh, Erf and the
	// like, as a share of a result's largest value. Exactness is checked elsewhere.
	runtimeTolerance = 1e-3
)

// A trial is an instance with its exact results.
type trial struct {
	*draw
	values  values
	dynamic int64
	want    *exact.Tensor
}

// Runtime writes instances of a true law as models of several opsets, some with
// a dynamic size, and lets the engine rewrite them. ONNX Runtime must give the
// exact result, to float32's rounding, both before and after. It counts the instances.
func Runtime(ctx context.Context, runtime *ort.Runtime, law *rewrite.Law) (cases int, err error) {
	dir, err := os.MkdirTemp("", "burnish-rule-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	r := runner{newSampler(law, 2), runtime, filepath.Join(dir, "rule.onnx")}
	for _, opset := range runtimeOpsets {
		trials, err := r.trials(ctx, opset)
		if err != nil {
			return 0, err
		}
		passed, err := r.check(ctx, opset, trials)
		if err != nil {
			return 0, err
		}
		cases += passed
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if cases == 0 {
		return 0, refusal{errors.New("it cannot be verified: no instance of its pattern could be rewritten and run on ONNX Runtime")}
	}
	return cases, nil
}

type runner struct {
	*sampler
	runtime *ort.Runtime
	path    string
}

func (r runner) trials(ctx context.Context, opset int64) (trials []trial, err error) {
	for i := 0; i < 5*casesPerOpset && len(trials) < casesPerOpset; i++ {
		d, err := r.next()
		if err != nil {
			return nil, refusal{err}
		}
		t := trial{draw: d, values: r.values(d, pick(r.sampler, generic, generic, positive))}
		if dims := d.dims[pick(r.sampler, r.leaves...).key]; i%2 == 1 && len(dims) > 0 && slices.Max(dims) > 1 {
			t.dynamic = slices.Max(dims)
		}
		if c := r.compare(d, t.values, &tally{}); c != nil {
			return nil, c.Shrink()
		}
		t.want, _ = r.evaluate(r.law.Pattern, d, t.values)
		if r.fires(ctx, opset, d, t.values, t.dynamic) {
			trials = append(trials, t)
		}
	}
	return trials, nil
}

// check counts the trials that pass, and leaves out those whose pattern the runtime refuses.
func (r runner) check(ctx context.Context, opset int64, trials []trial) (int, error) {
	if len(trials) == 0 {
		return 0, nil
	}
	sketch, feed := build.NewSketch(opset, 0), ort.Feed{}
	for _, t := range trials {
		sketch.Output(sketch.Op("Identity", r.instantiate(sketch, t.draw, t.values, &feeding{feed, t.dynamic})))
	}
	before, err := r.run(ctx, sketch.Model(), feed)
	if rejected(err) {
		if len(trials) == 1 {
			return 0, nil
		}
		first, err := r.check(ctx, opset, trials[:1])
		if err != nil {
			return 0, err
		}
		rest, err := r.check(ctx, opset, trials[1:])
		return first + rest, err
	} else if err != nil {
		return 0, err
	}
	model, err := rewritten(ctx, r.law, sketch.Model())
	if err != nil {
		return 0, err
	}
	after, err := r.run(ctx, model, feed)
	if rejected(err) {
		return 0, refusal{fmt.Errorf("ONNX Runtime runs its pattern in opset %d, but not its replacement: %w", opset, err)}
	} else if err != nil {
		return 0, err
	}
	for i, t := range trials {
		for side, outputs := range [][]ort.Output{before, after} {
			if err := t.agrees(outputs[i].Tensors[0]); err != nil {
				return 0, refusal{fmt.Errorf("it holds for real numbers, but not on ONNX Runtime: in opset %d, on %s, the %s %w",
					opset, r.spell(r.law.Pattern, t.draw, false), []string{"pattern", "replacement"}[side], err)}
			}
		}
	}
	return len(trials), nil
}

func (r runner) run(ctx context.Context, m *graph.Model, feed ort.Feed) ([]ort.Output, error) {
	data, err := modelfile.Encode(m)
	if err == nil {
		err = os.WriteFile(r.path, data, 0o600)
	}
	if err != nil {
		return nil, err
	}
	results, err := r.runtime.Run(ctx, r.path, ort.OptimizeNone, feed)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// agrees allows a result the rounding of the pattern, not that of the
// replacement, so that a replacement which loses all precision fails.
func (t trial) agrees(result *tensor.Tensor) error {
	if !slices.Equal(result.Dims, t.want.Dims) {
		return fmt.Errorf("gives the shape %s, not %s", graph.FixedShape(result.Dims...), graph.FixedShape(t.want.Dims...))
	}
	scale := 1.0
	for _, v := range t.want.Values {
		if v.Known() {
			scale = max(scale, math.Abs(v.Float()))
		}
	}
	for i, want := range t.want.Values {
		if !want.Known() || scale > 1e30 {
			continue
		}
		if got := result.Float(i); !(math.Abs(got-want.Float()) <= runtimeTolerance*scale+16*want.Rounding32()) {
			return fmt.Errorf("gives %.7g, not %.7g", got, want.Float())
		}
	}
	return nil
}

// rejected reports whether the model is at fault, not the runtime's process.
func rejected(err error) bool { return errors.Is(err, ort.ErrRefused) || errors.Is(err, ort.ErrRun) }
