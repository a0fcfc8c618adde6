package measure

import (
	"time"

	"github.com/burnish-rl/burnish/internal/store"
)

// Sheet is the kernels of one model, and the state of the Meter that read them.
// It is plain data, which may be stored.
type Sheet struct {
	Lines []Line

	PerKernel, PerTensor, Floor float64
	Graphless                   bool
	Slowest                     time.Duration
}

// Line is one kernel. Reading is the seconds of a call, the profiler's included.
type Line struct {
	Op, Node       string
	Key            store.Key
	Reading        float64
	Calls, Tensors int
}

// Recall costs a model from its Sheet, and runs nothing. The sheet may be another
// Meter's: kernels that this one knows keep their times, and the rest are scaled to match.
func (m *Meter) Recall(s *Sheet) Cost {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slowest == 0 {
		m.overhead, m.graphless = &overhead{s.PerKernel, s.PerTensor, s.Floor}, s.Graphless
	}
	m.slowest = max(m.slowest, s.Slowest, 1)
	m.ledger.adopt(s.Lines)
	return m.price(s)
}

func (m *Meter) price(s *Sheet) Cost {
	cost := Cost{ByOp: map[string]float64{}, Kernels: make([]Kernel, len(s.Lines)), Sheet: s}
	var total time.Duration // whole nanoseconds add up the same in any order
	for i, l := range s.Lines {
		each := time.Duration(1e9 * m.overhead.net(m.ledger.fixed[l.Key], l.Tensors))
		spent := max(each, 1) * time.Duration(l.Calls)
		cost.Kernels[i] = Kernel{Op: l.Op, Node: l.Node, Seconds: spent.Seconds(), Calls: l.Calls}
		cost.ByOp[l.Op] += spent.Seconds()
		total += spent
	}
	cost.Seconds = total.Seconds()
	return cost
}

// adopt fixes the lines that are new, at the ratio of the known ones.
func (l *ledger) adopt(lines []Line) {
	var ratios []weighted
	for _, line := range lines {
		if known := l.fixed[line.Key]; known > 0 && line.Reading > 0 {
			ratios = append(ratios, weighted{known / line.Reading, known * float64(line.Calls)})
		}
	}
	scale := 1.0
	if len(ratios) > 0 {
		scale = weightedMiddle(ratios)
	}
	for _, line := range lines {
		if _, known := l.fixed[line.Key]; !known {
			l.fixed[line.Key] = scale * line.Reading
		}
	}
}
