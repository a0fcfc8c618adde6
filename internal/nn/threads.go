package nn

import "github.com/burnish-rl/burnish/internal/nn/kernel"

// SetThreads sets how many threads a large operation may use, for the whole
// process. 0 restores GOMAXPROCS. Results do not depend on it.
func SetThreads(n int) { kernel.SetThreads(n) }

// grain is the fewest values worth another thread. Even cheap loops are split,
// so that a sample stays in one core's cache from layer to layer.
const grain = 8192

// job lends a node's function to the kernels' threads.
type job struct {
	n   *node
	run func(n *node, lo, hi int)
}

func (j *job) Run(lo, hi int) { j.run(j.n, lo, hi) }

// split runs [0, count) in ranges that start at multiples of unit, on several
// threads. run must take nothing from the tape.
func (n *node) split(count, unit int, run func(n *node, lo, hi int)) {
	if count < 2*unit {
		run(n, 0, count)
		return
	}
	n.tape.job = job{n, run}
	kernel.Parallel(count, unit, &n.tape.job)
}

// band is the number of n's rows that make a grain.
func (n *node) band() int { return max(1, grain/max(1, n.cols)) }

// bands is the number of bands in n. A sum over rows is taken band by band, so
// that its order does not depend on the threads.
func (n *node) bands() int { return (n.rows + n.band() - 1) / n.band() }

// splitRows runs over n's rows in ranges of whole bands.
func (n *node) splitRows(run func(n *node, lo, hi int)) {
	if len(n.data) <= grain {
		run(n, 0, n.rows)
		return
	}
	n.split(n.rows, n.band(), run)
}

// loop is an element-wise kernel.
type loop func(dst, a, b []float32, add bool)

type loopJob struct {
	run       loop
	dst, a, b []float32
	add       bool
}

func (j *loopJob) Run(lo, hi int) { j.run(j.dst[lo:hi], j.a[lo:hi], j.b[lo:hi], j.add) }

// each runs a loop over slices of equal length, on several threads if they are long.
func (t *Tape) each(run loop, dst, a, b []float32, add bool) {
	if len(dst) < 2*grain {
		run(dst, a, b, add)
		return
	}
	t.loop = loopJob{run, dst, a, b, add}
	kernel.Parallel(len(dst), grain, &t.loop)
}

func addLoop(dst, a, b []float32, _ bool)    { kernel.Add(dst, a, b) }
func subLoop(dst, a, b []float32, _ bool)    { kernel.Sub(dst, a, b) }
func copyLoop(dst, a, _ []float32, add bool) { kernel.Scale(dst, a, 1, add) }
func negLoop(dst, a, _ []float32, add bool)  { kernel.Scale(dst, a, -1, add) }
func clearLoop(dst, _, _ []float32, _ bool)  { clear(dst) }

func (t *Tape) clear(s []float32) { t.each(clearLoop, s, s, s, false) }

// edgeJob runs the edges between two cuts.
type edgeJob struct {
	job
	cuts []int32
}

func (j *edgeJob) Run(part int) { j.run(j.n, int(j.cuts[part]), int(j.cuts[part+1])) }

// splitEdges runs over edges, each of which adds to the row that written names.
// It cuts them only where all rows before are below all rows after, as between
// the graphs of a batch, so no two threads write one row.
func (n *node) splitEdges(written []int32, run func(n *node, lo, hi int)) {
	t, parts := n.tape, len(written)*n.cols/grain
	if parts > 1 {
		parts = min(parts, kernel.Threads())
	}
	if parts <= 1 {
		run(n, 0, len(written))
		return
	}
	lowest, cuts := t.ints.take(len(written)), t.Ints(parts + 1)[:1]
	for e, low := len(written)-1, written[len(written)-1]; e >= 0; e-- {
		low = min(low, written[e])
		lowest[e] = low
	}
	highest := written[0]
	for e, row := range written {
		if highest < lowest[e] && e*parts >= len(cuts)*len(written) {
			cuts = append(cuts, int32(e))
		}
		highest = max(highest, row)
	}
	t.edges = edgeJob{job{n, run}, append(cuts, int32(len(written)))}
	kernel.Split(parts, len(cuts), &t.edges)
}
