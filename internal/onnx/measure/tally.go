package measure

import (
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/store"
)

// site is one node with one set of shapes.
type site struct {
	step                      *step
	op, node, inputs, outputs string
}

// tensors counts the tensors that the profiler describes at each call.
func (s site) tensors() int { return strings.Count(s.inputs, "{") + strings.Count(s.outputs, "{") }

// series holds the profiler's readings of one site, in seconds.
type series struct {
	site
	key      store.Key
	calls    int // in the last run
	readings []float64
}

// tally gathers a profile's readings by site.
type tally struct {
	series []*series // in the order of their first call
	bySite map[site]*series
	totals []float64 // of each run
}

func newTally(graph *outline, runs []ort.Execution) *tally {
	t := &tally{bySite: map[site]*series{}}
	var graphs []*outline
	if graph != nil {
		graphs = append(graphs, graph)
	}
	for _, run := range runs {
		for _, s := range t.series {
			s.calls = 0
		}
		t.add(graphs, run.Kernels)
		t.totals = append(t.totals, float64(run.Micros)/1e6)
	}
	return t
}

func (t *tally) add(graphs []*outline, events []ort.Event) {
	for i, st := range align(graphs, events) {
		e := &events[i]
		at := site{st, e.Op, e.Node, e.Inputs, e.Outputs}
		s := t.bySite[at]
		var known step
		if st != nil {
			known = *st
		}
		if s == nil {
			// A loop's own time depends on how often it goes round.
			s = &series{site: at, key: digest("kernel %s %q %s %s %s %d", known.signature[:], e.Op, e.Provider, e.Inputs, e.Outputs, len(e.Bodies))}
			t.series, t.bySite[at] = append(t.series, s), s
		}
		own := e.Micros
		for _, body := range e.Bodies {
			own -= body.Micros
			t.add(known.bodies, body.Kernels)
		}
		s.calls++
		s.readings = append(s.readings, float64(max(own, 0))/1e6)
	}
}

// reading is a kind of kernel's time per call, profiler included, and its number of calls.
type reading struct {
	seconds float64
	calls   int
}

// readings merges the sites that run the same kind of kernel.
func (t *tally) readings() map[store.Key]reading {
	merged := map[store.Key]reading{}
	for _, s := range t.series {
		if s.calls > 0 {
			r := merged[s.key]
			r.calls += s.calls
			r.seconds += (low(s.readings) - r.seconds) * float64(s.calls) / float64(r.calls)
			merged[s.key] = r
		}
	}
	return merged
}

// steady reports whether the runs agree well enough to be remembered beyond this search.
func (t *tally) steady() bool { return median(t.totals) < 1.03*low(t.totals) }
