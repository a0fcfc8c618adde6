package measure

import (
	"context"
	"math"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// Timing compares two models on one feed.
type Timing struct {
	// Baseline and Candidate are median seconds per run.
	Baseline, Candidate float64
	// Ratio is the speed-up; Low and High bound its 95% confidence interval.
	Ratio, Low, High float64
	// Rounds is the number of pairs of fresh sessions that were timed.
	Rounds int
	// BaselineSamples and CandidateSamples are paired seconds per run.
	BaselineSamples, CandidateSamples []float64
}

// Faster reports whether the candidate wins beyond noise. One interval in forty
// lies above 1 by chance, so it must clear a further 1%.
func (t Timing) Faster() bool { return t.Low > 1.01 }

// Slower reports whether the candidate loses beyond noise, or seems to lose
// more than 3% in a timing too noisy to tell.
func (t Timing) Slower() bool { return t.High < 1 || t.Ratio < 0.97 }

const (
	wantedRounds = 8
	warmupPasses = 3
	minSample    = 500 * time.Microsecond
)

// Compare times two models in pairs for about the given duration, loading
// included, and returns a Timing for each feed. However short the duration, it
// loads each model once and runs it three times on each feed.
func Compare(ctx context.Context, runtime *ort.Runtime, baseline, candidate string, feeds []ort.Feed, duration time.Duration) ([]Timing, error) {
	if len(feeds) == 0 {
		return nil, nil
	}
	c := comparison{runtime: runtime, paths: [2]string{baseline, candidate}, feeds: feeds,
		timings: make([]Timing, len(feeds)), logs: make([][][]float64, len(feeds))}
	end := time.Now().Add(duration)
	for round := range wantedRounds {
		start := time.Now()
		if err := c.round(ctx, round%2, time.Until(end)/time.Duration(wantedRounds-round)); err != nil {
			return nil, err
		}
		// Rounds come in twos, one for each order of creation, while there is time.
		needed := time.Since(start) / 2
		if round%2 == 1 {
			needed *= 3
		}
		if time.Until(end) < needed {
			break
		}
	}
	for i := range c.timings {
		t := &c.timings[i]
		t.Baseline, t.Candidate, t.Rounds = median(t.BaselineSamples), median(t.CandidateSamples), len(c.logs[i])
		t.Ratio, t.Low, t.High = interval(c.logs[i])
	}
	return c.timings, nil
}

type comparison struct {
	runtime *ort.Runtime
	paths   [2]string
	feeds   []ort.Feed
	timings []Timing
	logs    [][][]float64 // by feed, round and pair: the logarithm of the speed-up
}

// round times fresh sessions, of which paths[first] is created and run first.
func (c *comparison) round(ctx context.Context, first int, duration time.Duration) error {
	start := time.Now()
	var sessions []*ort.Session
	for _, side := range []int{first, 1 - first} {
		s, err := c.runtime.Open(ctx, c.paths[side], ort.OptimizeAll)
		if err != nil {
			return err
		}
		defer s.Close()
		sessions = append(sessions, s)
	}
	// Where loading is slow, fewer rounds are better than rounds that time nothing.
	loading := time.Since(start)
	share := max(duration-loading, min(loading, duration)) / time.Duration(len(c.feeds))
	plan := ort.Plan{Warmup: warmupPasses, MinSample: minSample, Duration: share, MinPasses: 2}
	for i, feed := range c.feeds {
		samples, err := c.runtime.Time(ctx, feed, plan, sessions...)
		if err != nil {
			return err
		}
		before, after := samples[first], samples[1-first]
		logs := make([]float64, len(before))
		for j := range logs {
			logs[j] = math.Log(before[j] / after[j])
		}
		c.logs[i] = append(c.logs[i], logs)
		t := &c.timings[i]
		t.BaselineSamples, t.CandidateSamples = append(t.BaselineSamples, before...), append(t.CandidateSamples, after...)
	}
	return nil
}
