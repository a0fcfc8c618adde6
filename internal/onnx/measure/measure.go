// Package measure times model files on ONNX Runtime. A Meter ranks models by
// their kernels' times, Compare decides between two, and Load weighs one. The
// package knows nothing of rewrites or of whether outputs are right.
package measure

import (
	"context"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// Footprint is what a model takes to load and run once.
type Footprint struct {
	Load time.Duration
	// Resident is the growth in bytes after loading and running, and Peak is the
	// most on the way. Where the system tells only the peak, both are that.
	Resident, Peak int64
}

// A load that is quicker than quickLoad is repeated, and the quickest is reported.
const (
	quickLoad   = 100 * time.Millisecond
	loadRepeats = 2
)

// Load measures a model's footprint in a fresh worker. A nil feed skips the run.
func Load(ctx context.Context, runtime *ort.Runtime, path string, feed ort.Feed) (Footprint, error) {
	fresh := runtime.Fork()
	defer func() { _ = fresh.Close() }() // it holds nothing that could be lost
	// The first session of a process also builds the operator registry.
	if err := withModel(probe(1, 1), func(path string) error {
		_, err := fresh.Run(ctx, path, ort.OptimizeAll, probeFeed)
		return err
	}); err != nil {
		return Footprint{}, err
	}
	before, err := fresh.Memory(ctx)
	if err != nil {
		return Footprint{}, err
	}
	s, err := fresh.Open(ctx, path, ort.OptimizeAll)
	if err == nil && feed != nil {
		_, err = fresh.Time(ctx, feed, ort.Plan{MinPasses: 1}, s)
	}
	if err != nil {
		return Footprint{}, err
	}
	after, err := fresh.Memory(ctx)
	if err != nil {
		return Footprint{}, err
	}
	if after.Resident == 0 {
		before.Resident, after.Resident = before.Peak, after.Peak
	}
	f := Footprint{Load: s.LoadTime(), Resident: max(0, after.Resident-before.Resident)}
	f.Peak = max(f.Resident, after.Peak-before.Resident)
	for i := 0; i < loadRepeats && f.Load < quickLoad; i++ {
		s.Close()
		if s, err = fresh.Open(ctx, path, ort.OptimizeAll); err != nil {
			return Footprint{}, err
		}
		f.Load = min(f.Load, s.LoadTime())
	}
	return f, nil
}
