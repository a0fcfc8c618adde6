package onnx

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/measure"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/target"
)

// The metrics of a Cost, for one run. Time, in seconds, is the objective.
const (
	Time          = "time"
	MultiplyAdds  = "multiply-adds"
	MemoryTraffic = "memory-traffic" // in bytes
	Kernels       = "kernels"
)

// ErrTooLarge is matched by the error of a state whose file would be past the cap on growth.
var ErrTooLarge = errors.New("the file would grow past --max-growth")

// defaultSlack is the growth in bytes that any model is allowed by default.
const defaultSlack = 8 << 20

type estimateKey struct {
	hash target.Digest
	size int // in the plan's timing cases
}

// estimate is all that is remembered of a state.
type estimate struct {
	measured measure.Cost
	// owners has, for each kernel, the digest of the node that it is named after, or 0.
	// The names differ between the paths to a state.
	owners []uint64
	work   infer.Load
	err    error
}

// Cost implements target.State. It fails for a model that has grown past the cap,
// or whose outputs on the timing input are beyond the tolerance.
func (s *State) Cost(ctx context.Context) (target.Cost, error) { return s.CostAt(ctx, 0) }

// CostAt is Cost at one of the plan's timed sizes.
func (s *State) CostAt(ctx context.Context, size int) (target.Cost, error) {
	e := s.estimate(ctx, size)
	if e.err != nil {
		return target.Cost{}, e.err
	}
	return target.Cost{Objective: e.seconds(), Metrics: map[string]float64{
		Time: e.seconds(), MultiplyAdds: e.work.MultiplyAdds, MemoryTraffic: e.work.Bytes, Kernels: float64(len(e.measured.Kernels)),
	}}, nil
}

// seconds is positive even for a model that runs no kernel.
func (e *estimate) seconds() float64 { return max(e.measured.Seconds, 1e-9) }

// Savings returns the estimated share of the baseline's time that each step of
// History saved. It measures nothing: the saving of a step that was never costed
// is counted with the next one that was.
func (s *State) Savings() []float64 {
	t := s.target
	savings := make([]float64, len(s.history))
	base := t.known(t.baseline.Hash())
	if base == nil {
		return savings
	}
	last := base
	for i, step := range s.history {
		if e := t.known(step.hash); e != nil {
			savings[i], last = (last.seconds()-e.seconds())/base.seconds(), e
		}
	}
	return savings
}

func (t *Target) known(hash target.Digest) *estimate {
	t.costMu.Lock()
	defer t.costMu.Unlock()
	if e := t.estimates[estimateKey{hash, 0}]; e != nil && e.err == nil {
		return e
	}
	return nil
}

// Forget drops the estimates that a crash spoiled, since it may have come from
// outside, and all but the baseline's if there are more than limit.
func (t *Target) Forget(limit int) {
	t.costMu.Lock()
	defer t.costMu.Unlock()
	all := len(t.estimates) > limit
	maps.DeleteFunc(t.estimates, func(key estimateKey, e *estimate) bool {
		return all && key.hash != t.baseline.Hash() || errors.Is(e.err, ort.ErrCrashed)
	})
}

func (s *State) estimate(ctx context.Context, size int) *estimate {
	t := s.target
	if t.plan == nil {
		return &estimate{err: t.notRunning()}
	}
	// The baseline comes first: it gives the reference outputs, and the meter its hang limit.
	if s != t.baseline {
		if base := t.baseline.estimate(ctx, size); base.err != nil {
			return base
		}
	}
	t.costMu.Lock()
	defer t.costMu.Unlock()
	key := estimateKey{s.Hash(), size}
	e := t.estimates[key]
	if e == nil {
		e = &estimate{}
		// An interruption says nothing of the model, and nothing can be costed without the baseline.
		if e.err = s.measure(ctx, size, e); e.err == nil || ctx.Err() == nil && s != t.baseline {
			t.estimates[key] = e
		}
	}
	return e
}

func (s *State) measure(ctx context.Context, size int, e *estimate) error {
	if err := s.checkGrowth(); err != nil {
		return err
	}
	if s.recall(size, e) {
		return e.err
	}
	e.err = s.run(ctx, size, e)
	s.remember(size, e)
	return e.err
}

func (s *State) run(ctx context.Context, size int, e *estimate) error {
	t := s.target
	path, release, err := s.scratchFile()
	if err != nil {
		return err
	}
	defer release()
	input := t.plan.Timing[size].Feed()
	cost, err := t.meter.Cost(ctx, path, input)
	if err != nil {
		return err
	}
	if s == t.baseline {
		t.reference[size] = cost.Outputs
	} else if err := t.checkOutputs(ctx, size, cost.Outputs); err != nil {
		return err
	}
	cost.Outputs = nil
	e.measured, e.owners, e.work = cost, owners(s.model, cost.Kernels), infer.Work(s.model, infer.Model(s.model, feed.Dims(input))).Total
	return nil
}

// scratchFile writes the model with seeds, so that the first runs of all versions draw the same random numbers.
func (s *State) scratchFile() (path string, release func(), err error) {
	t := s.target
	if path, release, err = t.pool.Put(verify.Seeded(s.model, t.baseline.model)); err == nil {
		t.makeRoom()
	}
	return path, release, err
}

// checkOutputs first runs the baseline if its cost was recalled.
func (t *Target) checkOutputs(ctx context.Context, size int, outputs []ort.Output) error {
	if _, known := t.reference[size]; !known {
		path, release, err := t.baseline.scratchFile()
		if err != nil {
			return err
		}
		defer release()
		runs, err := t.runtime.Run(ctx, path, ort.OptimizeAll, t.plan.Timing[size].Feed())
		if err != nil {
			return err
		}
		t.reference[size] = runs[0]
	}
	_, err := verify.Outputs(t.reference[size], outputs, t.options.Tolerance)
	return err
}

func (s *State) checkGrowth() error {
	t := s.target
	if !s.tidy { // the baseline, or a model from elsewhere
		return nil
	}
	// Both sides are counted as burnish writes them, which a file's own encoding may not match.
	before := float64(modelfile.Size(t.baseline.model))
	limit := max(2*before, before+defaultSlack)
	if t.options.MaxGrowth > 0 {
		limit = t.options.MaxGrowth * before
	}
	if after := float64(modelfile.Size(s.model)); after > limit {
		return fmt.Errorf("%w: %.1f%% more than the input's size", ErrTooLarge, 100*(after/before-1))
	}
	return nil
}
