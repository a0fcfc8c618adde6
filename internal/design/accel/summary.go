package accel

import (
	"math"
	"slices"
)

// Tally sums up one workload's rows.
type Tally struct {
	Rows     int             `json:"rows"`
	Feasible int             `json:"feasible"`
	Failures map[Failure]int `json:"failures"`
	// Best is the least latency, or 0 if no row is feasible.
	Best float64 `json:"best_ms,omitempty"`
}

// Add counts a result.
func (t *Tally) Add(r Result) {
	if t.Rows++; t.Failures == nil {
		t.Failures = map[Failure]int{}
	}
	if !r.Feasible() {
		t.Failures[r.Failure]++
	} else if t.Feasible++; t.Feasible == 1 || r.Milliseconds() < t.Best {
		t.Best = r.Milliseconds()
	}
}

// Joint is one design's rows, one for each of several workloads.
type Joint []Row

// EvaluateAll runs every workload on a design.
func EvaluateAll(workloads []*Workload, d Design, maxArea float64) Joint {
	rows := make(Joint, len(workloads))
	for i, w := range workloads {
		rows[i] = Row{w, d, w.Evaluate(d, maxArea)}
	}
	return rows
}

// Failed returns the first row that is not feasible, or nil.
func (j Joint) Failed() *Row {
	if i := slices.IndexFunc(j, func(r Row) bool { return !r.Feasible() }); i >= 0 {
		return &j[i]
	}
	return nil
}

// Milliseconds is the geometric mean of the latencies, so that a long workload weighs no
// more than a short one. It is infinite if any fails.
func (j Joint) Milliseconds() float64 {
	if j.Failed() != nil {
		return math.Inf(1)
	}
	mean := 1.0
	for _, r := range j {
		mean *= math.Pow(r.Milliseconds(), 1/float64(len(j)))
	}
	return mean
}
