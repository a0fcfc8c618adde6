package ort

import (
	"math"
	"time"
	"unsafe"
)

// inputs is a feed as Run takes it.
type inputs struct {
	names  []*byte
	values []uintptr
}

func (l *library) bind(feed Feed) inputs {
	var in inputs
	for name, t := range feed {
		in.names = append(in.names, cString(name))
		in.values = append(in.values, l.newValue(name, t))
	}
	return in
}

// runInto fills results, which must be zero, with values that the caller releases.
func (l *library) runInto(s *loaded, in inputs, results []uintptr) {
	l.do(run, s.handle, 0,
		uintptr(unsafe.Pointer(unsafe.SliceData(in.names))), uintptr(unsafe.Pointer(unsafe.SliceData(in.values))), uintptr(len(in.names)),
		uintptr(unsafe.Pointer(unsafe.SliceData(s.outputs))), uintptr(len(s.outputs)), uintptr(unsafe.Pointer(unsafe.SliceData(results))))
}

func (l *library) outputs(s *loaded, in inputs) []Output {
	results := make([]uintptr, len(s.outputs))
	l.runInto(s, in, results)
	defer l.release(releaseValue, results...)
	outputs := make([]Output, len(results))
	for i, value := range results {
		outputs[i].Name = goString(s.outputs[i])
		outputs[i].Layout = l.flatten(value, &outputs[i].Tensors)
	}
	return outputs
}

// sample returns the mean seconds of a number of runs.
func (l *library) sample(s *loaded, in inputs, runs int) float64 {
	results := make([]uintptr, len(s.outputs))
	start := clock()
	for range runs {
		l.runInto(s, in, results)
		l.release(releaseValue, results...)
		clear(results)
	}
	return max(clock()-start, time.Nanosecond).Seconds() / float64(runs)
}

// maxRepeats bounds the runs in one sample, should the clock not have moved.
const maxRepeats = 1000

func (l *library) time(sessions []*loaded, in inputs, plan Plan) [][]float64 {
	start, fastest := time.Now(), math.Inf(1)
	for pass := 0; pass < plan.Warmup && (pass == 0 || time.Since(start) < plan.Duration/4); pass++ {
		for _, s := range sessions {
			fastest = min(fastest, l.sample(s, in, 1))
		}
	}
	runs := int(min(max(1, math.Round(plan.MinSample.Seconds()/fastest)), maxRepeats))

	samples := make([][]float64, len(sessions))
	for pass := 0; l.err == nil; pass++ {
		// Several sessions stop only after a backward pass, so that each has led equally often.
		balanced := len(sessions) == 1 || pass%2 == 0
		enough := time.Since(start) >= plan.Duration || (plan.MaxPasses > 0 && pass >= plan.MaxPasses)
		if balanced && enough && pass >= plan.MinPasses {
			break
		}
		for i := range sessions {
			if pass%2 == 1 {
				i = len(sessions) - 1 - i
			}
			samples[i] = append(samples[i], l.sample(sessions[i], in, runs))
		}
	}
	return samples
}
