package burnish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/version"
)

// modelRun is one call of Optimize or Compare on ONNX models.
type modelRun struct {
	run
	clock    schedule
	model    *onnx.Target
	evidence report.Speed
	// own holds the rules of the user's files.
	own []rewrite.Rule
	// trace is nil unless the search is to be recorded, and found until there has been one.
	trace *search.Trace
	found *search.Result
	guide search.Guide
	world search.World
}

func newModelRun(ctx context.Context, command string, options Options) (*modelRun, error) {
	r, err := newRun(ctx, options, DefaultONNXBudget, append(search.Names(), search.Planned))
	return &modelRun{
		run: r, clock: schedule{began: r.began, budget: r.Budget},
		evidence: report.Speed{Run: report.Run{Command: command, Target: onnxTarget, Version: version.String()}, Speedup: 1},
	}, err
}

func (o Options) forTarget() onnx.Options {
	x := o.ONNX
	options := onnx.Options{
		Runtime:   ort.Options{Library: x.Library, Provider: x.Provider, Threads: x.Threads, CustomOps: x.CustomOps, Binary: o.Worker},
		Feed:      feed.Options{Shapes: x.Shapes, Inputs: x.Inputs, Seed: o.Seed},
		Tolerance: x.Tolerance, Portable: x.Portable, SkipRules: x.SkipRules, Keep: x.Keep, KeepInputs: x.KeepInputs, MaxGrowth: x.MaxGrowth,
	}
	if o.Budget > 0 && o.Budget < DefaultONNXBudget {
		options.Feed.Patience = max(o.Budget/6, time.Second)
	}
	return options
}

// interrupted reports whether the caller's context has ended, and then hurries all that follows.
func (r *modelRun) interrupted() bool {
	if r.caller.Err() != nil && !r.evidence.Interrupted {
		r.evidence.Interrupted, r.clock.hurried = true, time.Now()
	}
	return r.evidence.Interrupted
}

func (r *modelRun) notef(format string, args ...any) {
	r.evidence.Notes = append(r.evidence.Notes, fmt.Sprintf(format, args...))
}

// inputs lists the files that the run reads.
func (r *modelRun) inputs() []string {
	return slices.Concat(r.model.Files(), r.ONNX.CustomOps, r.ONNX.Rules, []string{r.ONNX.Inputs})
}

// load starts the runtime and chooses the inputs.
func (r *modelRun) load() error {
	r.stage("choosing inputs")
	_, err := r.model.Load(r.caller)
	r.clock.pace = r.model.Pace()
	info := r.model.Machine()
	r.evidence.Machine = report.Machine{CPU: info.CPU, Runtime: info.Version, Build: info.Build, Library: info.Library, Provider: info.Provider, Threads: info.Threads}
	if plan := r.model.Plan(); plan != nil {
		r.evidence.Sizes, r.evidence.SizesChosen = plan.Timing[0].Sizes, plan.Guessed
	}
	return err
}

// finish closes the evidence.
func (r *modelRun) finish() *Result {
	e := r.evidence
	e.Notes = append(e.Notes, r.model.Notes()...)
	e.Seconds = time.Since(r.began).Seconds()
	r.errand.Amend(&e.Run)
	r.errand.Speed(&e)
	result := &Result{Output: r.Output, Improved: e.Outcome == report.Faster, evidence: &e}
	switch {
	case len(e.Timings) > 0 && (result.Improved || r.Output == ""):
		result.Ratio, result.Low, result.High = e.Timings[0].Speedup, e.Timings[0].Low, e.Timings[0].High
	case e.Outcome == report.NoGain:
		result.Ratio, result.Low, result.High = 1, 1, 1
	}
	return result
}
