package burnish

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
)

// run is one call of Optimize or Compare.
type run struct {
	Options
	// caller is the context whose end is an interruption.
	caller   context.Context
	clock    schedule
	model    *onnx.Target
	status   Progress
	evidence report.Run
}

func newRun(ctx context.Context, command string, options Options) (*run, error) {
	switch {
	case options.Input == "":
		return nil, fault.Inputf("no model was named; give an ONNX file or zoo:NAME")
	case options.Budget < 0:
		return nil, fault.Inputf("--budget %v: give a time such as 30s or 5m", options.Budget)
	case options.Evals < 0:
		return nil, fault.Inputf("--evals %d: give a whole number of at least 1", options.Evals)
	case options.Search != "" && !slices.Contains(search.Names(), options.Search):
		return nil, fault.Inputf("--search %q: choose one of %s", options.Search, strings.Join(search.Names(), ", "))
	}
	if options.Budget == 0 && options.Evals == 0 {
		options.Budget = DefaultBudget
	}
	return &run{
		Options: options, caller: ctx,
		clock:    schedule{began: time.Now(), budget: options.Budget},
		status:   Progress{Budget: options.Budget, Estimate: 1},
		evidence: report.Run{Command: command, Version: report.Version(), Speedup: 1},
	}, ctx.Err()
}

func (o Options) forTarget() onnx.Options {
	x := o.ONNX
	options := onnx.Options{
		Runtime:   ort.Options{Library: x.Library, Provider: x.Provider, Threads: x.Threads, CustomOps: x.CustomOps, Binary: o.Worker},
		Feed:      feed.Options{Shapes: x.Shapes, Inputs: x.Inputs, Seed: o.Seed},
		Tolerance: x.Tolerance, Portable: x.Portable, SkipRules: x.SkipRules, Keep: x.Keep, KeepInputs: x.KeepInputs, MaxGrowth: x.MaxGrowth,
	}
	if o.Budget > 0 && o.Budget < DefaultBudget {
		options.Feed.Patience = max(o.Budget/6, time.Second)
	}
	return options
}

func (r *run) stage(name string) {
	r.status.Stage, r.status.Elapsed = name, time.Since(r.clock.began)
	if r.Progress != nil {
		r.Progress(r.status)
	}
}

// interrupted reports whether the caller's context has ended, and then hurries all that follows.
func (r *run) interrupted() bool {
	if r.caller.Err() != nil && !r.evidence.Interrupted {
		r.evidence.Interrupted, r.clock.hurried = true, time.Now()
	}
	return r.evidence.Interrupted
}

func (r *run) notef(format string, args ...any) {
	r.evidence.Notes = append(r.evidence.Notes, fmt.Sprintf(format, args...))
}

// checkOutputs refuses, before any work is done, outputs that cannot be written,
// that are among the inputs or that are each other. An empty path is no output.
func (r *run) checkOutputs(inputs []string, outputs ...string) error {
	inputs = slices.Concat(inputs, r.ONNX.CustomOps, []string{r.ONNX.Inputs, r.Recipe})
	inputs = slices.DeleteFunc(inputs, func(path string) bool { return path == "" })
	var places []string
	for _, path := range outputs {
		if path == "" {
			continue
		}
		if err := atomicfile.Check(path, inputs...); err != nil {
			return err
		}
		place := resolved(path)
		if slices.Contains(places, place) {
			return fault.Inputf("%s: two outputs would be written to this file; give the model, the report and the recipe a name each", path)
		}
		places = append(places, place)
	}
	return nil
}

// resolved is a file's absolute path without links, whether or not the file exists.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// load starts the runtime and chooses the inputs.
func (r *run) load() error {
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

// finish closes the evidence and writes the page.
func (r *run) finish() (*Result, error) {
	e := r.evidence
	e.Notes = append(e.Notes, r.model.Notes()...)
	e.Seconds = time.Since(r.clock.began).Seconds()
	result := &Result{Output: r.Output, Improved: e.Outcome == report.Faster, evidence: &e}
	switch {
	case len(e.Timings) > 0 && (result.Improved || r.Output == ""):
		result.Speedup, result.Low, result.High = e.Timings[0].Speedup, e.Timings[0].Low, e.Timings[0].High
	case e.Outcome == report.NoGain:
		result.Speedup, result.Low, result.High = 1, 1, 1
	}
	if r.Report == "" {
		return result, nil
	}
	return result, atomicfile.Write(r.Report, result.WriteHTML)
}
