// Package onnx is the target for ONNX models: it joins files, rules, the runtime,
// measurement and verification behind target.State. It knows no search and no
// report format.
package onnx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/measure"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

// Options configures a Target.
type Options struct {
	Runtime ort.Options
	Feed    feed.Options
	// Tolerance is the allowed difference as a share of an output's largest
	// magnitude. Zero means the default for each type.
	Tolerance float64
	// Rules replaces rules.All when it is not nil.
	Rules []rewrite.Rule
	// Portable leaves out the rules of class Hardware, and SkipRules those it names.
	Portable  bool
	SkipRules []string
	// Keep names tensors that stay in the graph.
	Keep []string
	// KeepInputs leaves weights overridable even when all are listed as inputs.
	KeepInputs bool
	// MaxGrowth is the cap on the output's size over the input's. Zero means the default.
	MaxGrowth float64
	// EverySite makes Moves list each site once, in the order of the rules and the
	// graph. Unlike the search's ranking, that does not depend on what was measured.
	// Several sites of a rule follow the move that acts at all, unless SingleSites.
	EverySite, SingleSites bool
	// Remember keeps whole states' costs in the user's cache, and takes them from there.
	Remember bool
}

// Target is one ONNX model with the runtime that checks and measures its versions.
type Target struct {
	options Options
	name    string
	file    *modelfile.File
	pool    *modelfile.Pool
	planner *feed.Planner
	rules   []rewrite.Rule
	engine  *rewrite.Engine
	// baseline lacks the metadata of an earlier run, which a candidate need not keep.
	baseline *State

	// Load sets these.
	runtime    *ort.Runtime
	cache      *store.Cache
	states     *store.States // nil unless Remember
	meter      *measure.Meter
	verifier   *verify.Verifier
	plan       *feed.Plan
	pace       Pace
	unrunnable error

	tidyMu sync.Mutex
	tidied map[string]*State // by the clean-up's argument

	lastOffers atomic.Pointer[offered]

	costMu    sync.Mutex
	estimates map[estimateKey]*estimate
	reference map[int][]ort.Output // the baseline's outputs, by size
}

var _ target.Target = (*Target)(nil)

// Open reads a model, a file or zoo:NAME, and checks the options against it. It runs nothing.
func Open(ctx context.Context, name string, options Options) (_ *Target, err error) {
	t := &Target{
		options: options, name: name,
		tidied: map[string]*State{}, estimates: map[estimateKey]*estimate{}, reference: map[int][]ort.Output{},
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	if t.rules, err = options.selectRules(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = t.Close() // the first error is the one to report
		}
	}()
	if t.pool, err = modelfile.NewPool(""); err != nil {
		return nil, err
	}
	if t.file, err = t.read(ctx, name); err != nil {
		return nil, err
	}
	t.baseline = &State{target: t, model: unstamped(t.file.Model)}
	if err := checkKeep(name, t.file.Model.Graph, options.Keep); err != nil {
		return nil, err
	}
	if t.planner, err = feed.New(t.baseline.model, options.Feed); err != nil {
		return nil, fault.Inputf("%s: %w", name, err)
	}
	t.engine = rewrite.NewEngine(t.baseline.model, t.rules)
	t.engine.Keep = options.Keep
	t.engine.KeepFunctions = slices.Contains(options.SkipRules, rewrite.InlineFunctions)
	return t, nil
}

// Load starts the runtime, finds inputs on which the model runs, and returns the
// untouched model. A model that does not run is no error: see Unrunnable.
func (t *Target) Load(ctx context.Context) (_ target.State, err error) {
	if t.plan != nil || t.unrunnable != nil {
		return t.baseline, nil
	}
	if t.runtime == nil {
		if t.runtime, err = ort.Start(ctx, t.options.Runtime); err != nil {
			return nil, err
		}
	}
	switch err := t.planFeeds(ctx); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, fault.ErrInput):
		return nil, fmt.Errorf("%s: %w", t.name, err)
	case errors.Is(err, feed.ErrUnrunnable) || fromModel(err):
		t.unrunnable = err
		return t.baseline, nil
	case err != nil:
		return nil, err
	}
	t.cache = store.OpenCache()
	if t.options.Remember {
		t.states = store.OpenStates()
	}
	t.meter = measure.NewMeter(t.runtime, t.cache)
	t.verifier = verify.New(t.runtime, t.pool, t.baseline.model, t.plan, verify.Options{Tolerance: t.options.Tolerance, MayFreeze: len(t.freezable()) > 0})
	return t.baseline, nil
}

func fromModel(err error) bool {
	return errors.Is(err, ort.ErrRefused) || errors.Is(err, ort.ErrRun) || errors.Is(err, ort.ErrCrashed) || errors.Is(err, ort.ErrHung)
}

// Pace is how long the baseline takes, from which the time for checks is estimated.
type Pace struct {
	Load time.Duration
	// Runs has one run at each timed size.
	Runs []time.Duration
	// Checks is the number of inputs that a full verification runs.
	Checks int
	// Bytes is the size of the model's files.
	Bytes int64
}

// Pass is the time of one run at every size.
func (p Pace) Pass() (total time.Duration) {
	for _, run := range p.Runs {
		total += run
	}
	return total
}

func (t *Target) planFeeds(ctx context.Context) error {
	session, err := t.runtime.Open(ctx, t.file.Path, ort.OptimizeAll)
	if err != nil {
		return err
	}
	defer session.Close()
	plan, err := t.planner.Plan(ctx, func(f feed.Feed) error {
		_, err := session.Run(ctx, f)
		return err
	})
	if err != nil {
		return err
	}
	pace := Pace{Load: session.LoadTime(), Checks: len(plan.Checks), Bytes: t.file.Size}
	for _, f := range plan.TimingFeeds() {
		start := time.Now()
		if _, err := session.Run(ctx, f); err != nil {
			return err
		}
		pace.Runs = append(pace.Runs, time.Since(start))
	}
	t.plan, t.pace = plan, pace
	return nil
}

// Baseline is the untouched model.
func (t *Target) Baseline() *State { return t.baseline }

// Unrunnable says, after Load, why the runtime cannot run the model. It is nil if it can.
func (t *Target) Unrunnable() error { return t.unrunnable }

// Plan lists the inputs that Load chose. It is nil when there are none.
func (t *Target) Plan() *feed.Plan { return t.plan }

// Pace is what Load measured.
func (t *Target) Pace() Pace { return t.pace }

// Machine describes the runtime that Load started, if it has.
func (t *Target) Machine() ort.Info {
	if t.runtime == nil {
		return ort.Info{}
	}
	return t.runtime.Info()
}

// WorkerPID is the id of the runtime's process after Load, or 0 while there is none.
func (t *Target) WorkerPID() int { return t.runtime.PID() }

// Files lists the model's file and its data files.
func (t *Target) Files() []string { return t.file.Paths() }

// Notes says what the user should know about the inputs and the cache.
func (t *Target) Notes() (notes []string) {
	if t.plan != nil {
		notes = slices.Clone(t.plan.Notes)
	}
	if t.cache != nil && t.cache.Problem() != nil {
		notes = append(notes, fmt.Sprintf("kernel times were not cached: %v", t.cache.Problem()))
	}
	return notes
}

// Verify implements target.Target. Its baseline is always the one that Load returned.
func (t *Target) Verify(ctx context.Context, _, candidate target.State) error {
	return t.VerifyWithin(ctx, candidate.(*State), 0)
}

// VerifyWithin is Verify with an allowance of time, of which zero is no limit.
func (t *Target) VerifyWithin(ctx context.Context, s *State, allowance time.Duration) error {
	if t.verifier == nil {
		return t.notRunning()
	}
	_, err := t.verifier.Verify(ctx, s.model, allowance)
	return err
}

func (t *Target) notRunning() error {
	if t.unrunnable != nil {
		return t.unrunnable
	}
	return errors.New("the model has not been loaded")
}

// compareTime is how long Compare times two states.
const compareTime = 3 * time.Second

// Compare implements target.Target.
func (t *Target) Compare(ctx context.Context, baseline, candidate target.State) (target.Comparison, error) {
	if t.plan == nil {
		return target.Comparison{}, t.notRunning()
	}
	var paths []string
	for _, s := range []target.State{baseline, candidate} {
		path, release, err := t.pool.Put(s.(*State).model)
		if err != nil {
			return target.Comparison{}, err
		}
		defer release()
		paths = append(paths, path)
	}
	timings, err := measure.Compare(ctx, t.runtime, paths[0], paths[1], t.plan.TimingFeeds(), compareTime)
	if err != nil {
		return target.Comparison{}, err
	}
	return target.Comparison{Ratio: timings[0].Ratio, Low: timings[0].Low, High: timings[0].High, Gain: Timings(timings).Gain()}, nil
}

// Write implements target.Target.
func (t *Target) Write(ctx context.Context, state target.State, path string) error {
	c, err := t.Stage(ctx, state.(*State), path)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Commit()
}

// Close implements target.Target. No state may be used after it.
func (t *Target) Close() (err error) {
	if t.runtime != nil {
		err = t.runtime.Close()
	}
	if t.cache != nil {
		t.cache.Close()
	}
	t.states.Close()
	err = errors.Join(err, t.file.Close())
	if t.pool != nil {
		err = errors.Join(err, t.pool.Close())
	}
	return err
}

// freezable lists the weights that are inputs only by an exporter's habit.
func (t *Target) freezable() []string {
	if t.options.KeepInputs || t.plan == nil {
		return nil
	}
	fed := t.plan.Timing[0].Feed()
	return slices.DeleteFunc(listedByHabit(t.baseline.model.Graph), func(name string) bool {
		return fed[name] != nil || slices.Contains(t.options.Keep, name)
	})
}

// listedByHabit returns the weights that are also inputs, if every float weight
// is and there are several. Fewer were listed so that callers can override them.
func listedByHabit(g *graph.Graph) (listed []string) {
	inputs := inputNames(g)
	floats := 0
	for _, w := range g.Initializers {
		if inputs[w.Name] {
			listed = append(listed, w.Name)
		}
		if w.Tensor.Type.IsFloat() {
			if floats++; !inputs[w.Name] {
				return nil
			}
		}
	}
	if floats < 2 {
		return nil
	}
	return listed
}

func inputNames(g *graph.Graph) map[string]bool {
	names := make(map[string]bool, len(g.Inputs))
	for _, p := range g.Inputs {
		names[p.Name] = true
	}
	return names
}
