package burnish

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/errand"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// The targets, by their names in recipes and in JSON.
const (
	onnxTarget = "onnx"
	llvmTarget = "llvm"
)

// run is what every call of Optimize or Compare has, whatever its target.
type run struct {
	Options
	// caller is the context whose end is an interruption.
	caller context.Context
	errand errand.Errand
	began  time.Time
	status Progress
	// policy is nil for plain search.
	policy *search.Policy
	// policyWarning says why that is, if the default policy could not be used.
	policyWarning string
}

func newRun(ctx context.Context, options Options, defaultBudget time.Duration, searches []string) (run, error) {
	var err error
	switch {
	case options.Input == "":
		err = fault.Inputf("no input was named; give a file or zoo:NAME")
	case options.Budget < 0:
		err = fault.Inputf("--budget %v: give a time such as 30s or 5m", options.Budget)
	case options.Evals < 0:
		err = fault.Inputf("--evals %d: give a whole number of at least 1", options.Evals)
	case options.Search != "" && !slices.Contains(searches, options.Search):
		err = fault.Inputf("--search %q: there is no such search; %s", options.Search, fault.Choices(options.Search, searches))
	case options.Budget == 0 && options.Evals == 0:
		options.Budget = defaultBudget
	}
	return run{Options: options, caller: ctx, errand: errand.Of(ctx), began: time.Now(), status: Progress{Budget: options.Budget, Estimate: 1}}, cmp.Or(err, ctx.Err())
}

func (r *run) stage(name string) {
	r.status.Stage, r.status.Elapsed = name, time.Since(r.began)
	if r.Progress != nil {
		r.Progress(r.status)
	}
}

// checkOutputs refuses, before any work is done, outputs that cannot be written,
// that are among the inputs or that are each other. An empty path is no output.
func (r *run) checkOutputs(inputs []string, more ...string) error {
	outputs := append([]string{r.Output, r.Report, r.SaveRecipe}, more...)
	inputs = slices.Concat(inputs, []string{r.Recipe})
	if r.policy != nil {
		inputs = append(inputs, r.policy.Path)
	}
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
			return fault.Inputf("%s: two outputs would be written to this file; give the result, the report and the recipe a name each", path)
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

var stopReasons = map[search.Stop]string{
	search.Exhausted:   "no move was left to try",
	search.Budget:      "the budget was spent",
	search.Evals:       "the limit of --evals was reached",
	search.Interrupted: "it was interrupted",
}

func searchEvidence(name string, found *search.Result) *report.Search {
	s := &report.Search{Name: name, Evals: found.Evals, Stopped: stopReasons[found.Stop]}
	s.Sequences, s.Split = found.Planning.Sequences, found.Planning.Split
	for _, p := range found.Curve {
		s.Seconds = p.Elapsed.Seconds()
		s.Curve = append(s.Curve, report.Point{Eval: p.Evals, Seconds: s.Seconds, Cost: p.Best / found.Start.Objective, Move: p.Move.Name})
	}
	return s
}

func (r *run) writeReport(result *Result) error {
	if r.Report == "" {
		return nil
	}
	return atomicfile.Write(r.Report, result.WriteHTML)
}

// writeCompanions completes the result, and writes the recipe and the report, once the output is in place.
func (r *run) writeCompanions(result *Result, targetName string, moves []target.Move) error {
	if r.policyWarning != "" {
		result.Warnings = "burnish: warning: " + r.policyWarning + "\n" + result.Warnings
	}
	var err error
	if r.SaveRecipe != "" {
		err = writeRecipe(r.SaveRecipe, targetName, moves)
	}
	if err = cmp.Or(err, r.writeReport(result)); err != nil {
		// Not ErrInput, which promises that no file has changed.
		return fmt.Errorf("%s was written, but: %s", r.Output, err.Error())
	}
	return nil
}
