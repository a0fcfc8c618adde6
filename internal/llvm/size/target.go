package size

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/target"
)

// Target is one compilation, with its baseline and its workers.
type Target struct {
	*compiler
	// Diagnostics is what clang printed for the baseline, and CompileTime is how long that took.
	Diagnostics []byte
	CompileTime time.Duration
	// FrontEndTime is the part of CompileTime that no candidate repeats.
	FrontEndTime time.Duration
	// Unsupported, if set, says why only the baseline can be built.
	Unsupported string

	original *built
	rules    rules
	// survey describes the input, and graph its calls. Both are empty without libLLVM.
	survey *transform.Survey
	graph  callGraph
	// options holds those of LLVM's options in the allow-list that this clang has.
	options map[string]bool

	screening screening
	portraits portraits

	mu       sync.Mutex
	builds   map[target.Digest]*built
	failures []error
}

var _ target.Target = (*Target)(nil)

// Open compiles the baseline and prepares for moves. Clang's refusal of the input is an input error.
func Open(ctx context.Context, o Options) (*Target, error) {
	if err := checkPatterns(o.Exclude); err != nil {
		return nil, err
	}
	c, err := newCompiler(ctx, o)
	if err != nil {
		return nil, err
	}
	t := &Target{compiler: c, builds: map[target.Digest]*built{}, survey: &transform.Survey{}}
	if err := t.open(ctx); err != nil {
		c.close()
		return nil, err
	}
	return t, nil
}

func (t *Target) open(ctx context.Context) error {
	if flag := t.flags.unsupported(); flag != "" {
		t.Unsupported = flag + " needs clang's own pipeline"
	}
	var data []byte
	var analysis *object.File
	var failed, unprepared error
	preparing, stop := context.WithCancel(ctx)
	defer stop()
	began := time.Now()
	together(func() {
		if data, t.Diagnostics, failed = t.baseline(ctx); failed != nil {
			stop()
		}
		t.CompileTime = time.Since(began)
	}, func() {
		if t.Unsupported == "" {
			analysis, unprepared = t.prepare(preparing)
		}
	})
	if failed != nil {
		return failed
	}
	if t.Prepared != nil { // whose analysis is the same work, but for the front end
		t.CompileTime = time.Since(began)
	}
	t.limit = 10*time.Second + 20*t.CompileTime
	t.original = &built{data: data}
	t.original.file, failed = object.Read(data)
	switch {
	case t.Unsupported != "":
	case failed != nil:
		t.Unsupported = failed.Error()
	case unprepared != nil:
		t.note(unprepared)
		first, _, _ := strings.Cut(unprepared.Error(), "\n")
		t.Unsupported = "the search could not start: " + first
	case len(t.survey.Functions) > 0 && !slices.ContainsFunc(t.survey.Functions, func(f transform.Function) bool { return f.Editable }):
		t.Unsupported = "every function is marked optnone, as at -O0, or is an interrupt handler or naked; make the input with -Oz"
	default:
		t.graph = graphOf(t.survey)
		t.rules = t.newRules(analysis)
		t.marks = t.rules.marksFor(t.survey.Symbols)
	}
	return nil
}

// prepare gets what moves need, and returns the baseline as analysisFlags make it.
func (t *Target) prepare(ctx context.Context) (*object.File, error) {
	flags := slices.Concat(analysisFlags, t.backEndFlags(recipe{}, false))
	var out toolchain.Output
	var err, undescribed error
	began := time.Now()
	if t.pool == nil {
		t.readOptions(ctx)
		out, err = t.fromSource(ctx, t.limit, flags...)
	} else {
		together(func() {
			_, err = t.frontEnd(ctx)
			t.FrontEndTime = time.Since(began)
		}, func() { t.warmUp(ctx) })
		if err == nil && t.sharesPipeline() {
			out, err = t.analyseShared(ctx, flags)
		} else if err == nil {
			together(func() { out, err = t.fromIR(ctx, t.source, flags...) }, func() { undescribed = t.describe(ctx) })
		}
	}
	if err = cmp.Or(err, undescribed); err != nil {
		return nil, err
	}
	return object.Read(out.Stdout)
}

func (t *Target) describe(ctx context.Context) error {
	job := t.job(recipe{})
	job.Whole.Describe = true
	for _, s := range steps {
		if s.do.Passes != "" {
			job.Whole.Try = append(job.Whole.Try, spelled(s.do.Passes, t.Clang.Major))
		}
	}
	reply, err := t.do(ctx, job)
	if errors.Is(err, proc.ErrCrashed) { // it may have been killed from outside
		reply, err = t.do(ctx, job)
	}
	if err == nil {
		t.survey = reply.Survey
	}
	return err
}

// readOptions asks clang which of LLVM's options it has, since versions and vendors differ.
func (t *Target) readOptions(ctx context.Context) {
	t.options = map[string]bool{}
	for name := range strings.FieldsSeq(t.ask(ctx, []string{"-mllvm", "-help-list-hidden"}, func(help string) string {
		var names []string
		for line := range strings.Lines(help) {
			if option, ok := strings.CutPrefix(line, "  -"); ok {
				names = append(names, strings.TrimSuffix(optionName(strings.Fields(option + " -")[0]), "["))
			}
		}
		return strings.Join(names, "\n")
	})) {
		t.options[name] = true
	}
}

// together runs functions at once. A panic in any reaches the caller.
func together(tasks ...func()) { fault.Each(len(tasks), func(i int) { tasks[i]() }) }

// note keeps the failure of a process, which has cost a move.
func (t *Target) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, err)
}

// Failures lists the crashes, hangs and refusals of LLVM so far.
func (t *Target) Failures() []error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.failures)
}

// CheckTime estimates how long the checks of a candidate take, but for the user's.
func (t *Target) CheckTime() time.Duration {
	if t.DriverOnly() || t.Outlines() { // the baseline is compiled once more
		return t.CompileTime
	}
	return t.CompileTime / 2
}

// DriverOnly reports whether only clang's options can be searched, for want of libLLVM.
func (t *Target) DriverOnly() bool { return t.pool == nil }

// Unoptimized returns the input as bitcode that no pass has touched, or nil if DriverOnly.
func (t *Target) Unoptimized() []byte { return t.source }

// Baseline returns the state with no move.
func (t *Target) Baseline() *State { return t.state(recipe{}) }

// Load returns the baseline.
func (t *Target) Load(context.Context) (target.State, error) { return t.Baseline(), nil }

// Compare sets two objects' sizes side by side. Sizes have no noise.
func (t *Target) Compare(ctx context.Context, baseline, candidate target.State) (target.Comparison, error) {
	before, err := baseline.Cost(ctx)
	if err != nil {
		return target.Comparison{}, err
	}
	after, err := candidate.Cost(ctx)
	if err != nil {
		return target.Comparison{}, err
	}
	ratio := before.Objective / after.Objective
	return target.Comparison{Ratio: ratio, Low: ratio, High: ratio, Gain: ratio > 1}, nil
}

// Write stores a state's object.
func (t *Target) Write(ctx context.Context, state target.State, path string) error {
	s, err := t.own(state)
	if err != nil {
		return err
	}
	data, err := s.Object(ctx)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data)
}

func (t *Target) own(state target.State) (*State, error) {
	if s, ok := state.(*State); ok && s.t == t {
		return s, nil
	}
	return nil, fmt.Errorf("the state is not one of %s", t.Input)
}

// Close ends the workers.
func (t *Target) Close() error {
	t.close()
	return nil
}
