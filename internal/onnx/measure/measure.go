// Package measure times model files on ONNX Runtime.
package measure

import (
	"context"
	"errors"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/store"
)

// Meter estimates run times from kernel times. Use one for a whole search.
type Meter struct{}

// NewMeter returns a Meter. The cache may be nil.
func NewMeter(runtime *ort.Runtime, cache *store.Cache) *Meter { return &Meter{} }

// Cost is the estimated time of one run.
type Cost struct {
	Seconds float64
	// Kernels lists what ONNX Runtime ran, in order; its length is the kernel count.
	Kernels []Kernel
	// ByOp is the seconds spent in each operator.
	ByOp map[string]float64
	// Whole is true when Seconds is the time of the whole model and not a sum of kernels.
	Whole bool
	// Outputs are those of one run.
	Outputs []ort.Output
}

// Kernel is one node of the graph that ONNX Runtime runs.
type Kernel struct {
	Op, Node string
	Seconds  float64
}

// Cost estimates the time of the model on a feed.
func (m *Meter) Cost(ctx context.Context, path string, feed ort.Feed) (Cost, error) {
	return Cost{}, errors.ErrUnsupported
}

// Timing compares two models on one feed.
type Timing struct {
	// Baseline and Candidate are median seconds per run.
	Baseline, Candidate float64
	// Ratio is the speed-up; Low and High bound its 95% confidence interval.
	Ratio, Low, High float64
	// BaselineSamples and CandidateSamples are paired seconds per run.
	BaselineSamples, CandidateSamples []float64
}

// Faster reports whether the candidate wins beyond noise.
func (t Timing) Faster() bool { return t.Low > 1 }

// Slower reports whether the candidate loses beyond noise.
func (t Timing) Slower() bool { return t.High < 1 }

// Compare times two models in pairs for about the given duration, and returns a Timing for each feed.
func Compare(ctx context.Context, runtime *ort.Runtime, baseline, candidate string, feeds []ort.Feed, duration time.Duration) ([]Timing, error) {
	return nil, errors.ErrUnsupported
}

// Footprint is what a model takes to load and run once.
type Footprint struct {
	Load time.Duration
	// Resident is the growth in bytes after loading and running; Peak is the most on the way.
	Resident, Peak int64
}

// Load measures a model's footprint in a fresh worker. A nil feed skips the run.
func Load(ctx context.Context, runtime *ort.Runtime, path string, feed ort.Feed) (Footprint, error) {
	return Footprint{}, errors.ErrUnsupported
}
