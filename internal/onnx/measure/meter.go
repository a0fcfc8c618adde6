package measure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/store"
)

// Cost is the estimated time of one run.
type Cost struct {
	Seconds float64
	// Kernels lists what ONNX Runtime ran, in order; its length is the kernel count.
	Kernels []Kernel
	// ByOp is the seconds spent in each operator.
	ByOp map[string]float64
	// Whole is true when Seconds is the time of the whole model and not a sum of
	// kernels. Kernels and ByOp are then empty.
	Whole bool
	// Outputs are those of one run.
	Outputs []ort.Output
	// Sheet is what Recall needs to cost the model again. It is nil when Whole.
	Sheet *Sheet
}

// Kernel is one node of the graph that ONNX Runtime runs. The nodes in a body
// are kernels of their own, and their time is not part of the If, Loop or Scan.
type Kernel struct {
	Op, Node string
	// Seconds is the total of all Calls in one run.
	Seconds float64
	Calls   int
}

// Meter estimates run times from kernel times. It gives each kind of kernel one
// time for good, so two models differ in cost only by the kernels that they do
// not share. Use one for a whole search. It is safe for concurrent use.
type Meter struct {
	runtime *ort.Runtime

	mu       sync.Mutex
	ledger   *ledger
	overhead *overhead
	// slowest is the longest that a successful Cost has taken, or 0 before the first.
	slowest time.Duration
	// graphless is set when saving the optimized graph would write too much.
	graphless bool
	// familiar counts the latest models in a row that had no new kernel.
	familiar int
}

// NewMeter returns a Meter. The cache may be nil.
func NewMeter(runtime *ort.Runtime, cache *store.Cache) *Meter {
	info := runtime.Info()
	scope := store.Scope{CPU: info.CPU, Build: info.Version + " " + info.Build, Provider: info.Provider, Threads: info.Threads}
	return &Meter{runtime: runtime, ledger: newLedger(cache, scope)}
}

const (
	// A candidate that takes this much longer than every model before it has hung.
	hangFactor, hangFloor = 20, 15 * time.Second

	// The first model's kernels anchor all others, so they get longer.
	firstWindow, window = 400 * time.Millisecond, 35 * time.Millisecond
	minRuns, maxRuns    = 3, 40
	// busyRuns is enough for each short kernel to have a reading that nothing interrupted.
	busyRuns = 9
	// plainWindow is how long a whole model is timed without the profiler.
	plainWindow = 100 * time.Millisecond
	// coldRuns is how many runs allocate memory and touch it for the first time.
	coldRuns = 2
	// slowRun is the time in seconds above which one reading of each kernel has to do.
	slowRun = 0.5

	// familiarRun is how many models must have had no new kernel before the same is
	// guessed of one whose graph is not saved. A wrong guess costs a second session.
	familiarRun = 2

	// largeFile is the size in bytes above which a model is not copied for each estimate.
	largeFile = 64 << 20
)

// Cost estimates the time of a model on a feed.
func (m *Meter) Cost(ctx context.Context, path string, feed ort.Feed) (cost Cost, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slowest > 0 {
		limit := max(hangFactor*m.slowest, hangFloor)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("ONNX Runtime: %w within %v", ort.ErrHung, limit.Round(time.Second)))
		defer cancel()
	}
	start := time.Now()
	// Other providers return from a kernel before it is done, or compile many into one.
	if provider := m.runtime.Info().Provider; provider == "cpu" || provider == "xnnpack" {
		cost, err = m.byKernels(ctx, path, feed)
	} else {
		cost, err = m.whole(ctx, path, feed)
	}
	if err == nil {
		if m.slowest = max(m.slowest, time.Since(start)); cost.Sheet != nil {
			cost.Sheet.Slowest = m.slowest
		}
	}
	return cost, err
}

func (m *Meter) byKernels(ctx context.Context, path string, feed ort.Feed) (Cost, error) {
	if m.overhead == nil {
		o, err := calibrate(ctx, m.runtime)
		if err != nil {
			return Cost{}, fmt.Errorf("calibrating the profiler: %w", err)
		}
		m.overhead = &o
	}
	p, err := m.profile(ctx, path, feed, m.slowest > 0)
	if err == nil && !p.timed && !m.ledger.knows(slices.Collect(maps.Keys(p.readings))) {
		p, err = m.profile(ctx, path, feed, false)
	}
	if err != nil {
		return Cost{}, err
	}
	if len(p.readings) == 0 {
		return m.whole(ctx, path, feed)
	}
	if m.familiar++; !m.ledger.holds(p.readings) {
		m.familiar = 0
	}
	if p.timed {
		m.ledger.enter(p.readings, p.contexts, p.tally.steady())
	}
	if p.plain > 0 {
		*m.overhead = m.overhead.fit(p.tally, p.plain)
	}
	sheet := &Sheet{PerKernel: m.overhead.perKernel, PerTensor: m.overhead.perTensor, Floor: m.overhead.floor, Graphless: m.graphless}
	for _, s := range p.tally.series {
		if s.calls > 0 {
			sheet.Lines = append(sheet.Lines, Line{Op: s.op, Node: s.node, Key: s.key, Reading: m.ledger.fixed[s.key], Calls: s.calls, Tensors: s.tensors()})
		}
	}
	cost := m.price(sheet)
	cost.Outputs = p.outputs
	return cost, nil
}

// profiled is what one profiled session showed.
type profiled struct {
	outputs  []ort.Output
	tally    *tally
	readings map[store.Key]reading
	contexts []store.Key
	timed    bool // false when there was only a cold run
	// plain is the seconds of a run without the profiler, where they are wanted for overhead.fit.
	plain float64
}

// profile runs a model with the profiler on. A session can be profiled only
// once, so whether one run will do has to be guessed from the graph beforehand.
func (m *Meter) profile(ctx context.Context, path string, feed ort.Feed, mayGuess bool) (profiled, error) {
	var p profiled
	session, graph, err := m.open(ctx, path)
	if err != nil {
		return p, err
	}
	defer session.Close()
	start := time.Now()
	if p.outputs, err = session.Run(ctx, feed); err != nil {
		return p, err
	}
	p.contexts = contexts(graph, feed)
	if p.timed = !mayGuess || graph == nil && m.familiar < familiarRun || !m.ledger.knows(p.contexts); p.timed {
		plan := ort.Plan{Duration: window, MinPasses: minRuns + coldRuns - 1, MaxPasses: maxRuns}
		if m.slowest == 0 {
			plan.Duration = firstWindow
		}
		plan.MinPasses = max(1, min(plan.MinPasses, int(2*slowRun/time.Since(start).Seconds())))
		if err := m.repeat(ctx, feed, plan, session.Session); err != nil {
			return p, err
		}
	}
	runs, err := session.End(ctx)
	if err != nil {
		return p, err
	}
	p.tally = newTally(graph, runs[max(0, min(coldRuns, len(runs)-1)):])
	p.readings = p.tally.readings()
	if m.slowest == 0 && m.overhead.matters(p.tally) {
		p.plain, err = m.timePlainly(ctx, session.Session, feed)
	}
	return p, err
}

// repeat runs a session by a plan. If other processes took most of its time, it makes up for the lost runs.
func (m *Meter) repeat(ctx context.Context, feed ort.Feed, plan ort.Plan, session *ort.Session) error {
	samples, err := m.runtime.Time(ctx, feed, plan, session)
	if err != nil || len(samples[0]) == 0 {
		return err
	}
	wanted := min(busyRuns, plan.Duration.Seconds()/2/slices.Min(samples[0]))
	if lost := int(wanted) - len(samples[0]); lost > 0 {
		_, err = m.runtime.Time(ctx, feed, ort.Plan{MinPasses: lost}, session)
	}
	return err
}

// open starts a profiled session and reads the graph that it runs, if that can be had.
func (m *Meter) open(ctx context.Context, path string) (*ort.Profiled, *outline, error) {
	save := ort.SaveChanged
	if m.graphless {
		save = ort.SaveNothing
	} else if fileSize(path) > largeFile {
		save = ort.SaveApart
	}
	session, err := m.runtime.Profile(ctx, path, save)
	if errors.Is(err, ort.ErrRefused) && save != ort.SaveNothing {
		// The graph may be too large for one file, or for the disk.
		save = ort.SaveNothing
		session, err = m.runtime.Profile(ctx, path, save)
	}
	if err != nil {
		return nil, nil, err
	}
	// Keys with and without the graph differ, so the first model decides for all.
	if m.slowest == 0 {
		m.graphless = save == ort.SaveNothing || fileSize(session.GraphPath()) > largeFile
	}
	if m.graphless || save == ort.SaveNothing {
		return session, nil, nil
	}
	data, err := os.ReadFile(session.GraphPath())
	if err != nil {
		session.Close()
		return nil, nil, err
	}
	return session, readOutline(data), nil
}

// fileSize is 0 for a missing file, which whoever opens it reports.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// contexts identifies each of a graph's steps as well as is possible without a run.
func contexts(graph *outline, feed ort.Feed) []store.Key {
	if graph == nil {
		return nil
	}
	var sizes []byte
	for _, name := range slices.Sorted(maps.Keys(feed)) {
		sizes = fmt.Append(sizes, feed[name].Type, feed[name].Dims)
	}
	var keys []store.Key
	graph.all(func(st *step) { keys = append(keys, digest("context %s %s", st.context[:], sizes)) })
	return keys
}

// whole times the model as one piece.
func (m *Meter) whole(ctx context.Context, path string, feed ort.Feed) (Cost, error) {
	session, err := m.runtime.Open(ctx, path, ort.OptimizeAll)
	if err != nil {
		return Cost{}, err
	}
	defer session.Close()
	outputs, err := session.Run(ctx, feed)
	if err != nil {
		return Cost{}, err
	}
	seconds, err := m.timePlainly(ctx, session, feed)
	return Cost{Seconds: seconds, Whole: true, Outputs: outputs}, err
}

func (m *Meter) timePlainly(ctx context.Context, session *ort.Session, feed ort.Feed) (float64, error) {
	plan := ort.Plan{Warmup: warmupPasses, MinSample: minSample, Duration: plainWindow, MinPasses: minRuns}
	samples, err := m.runtime.Time(ctx, feed, plan, session)
	if err != nil {
		return 0, err
	}
	return low(samples[0]), nil
}
