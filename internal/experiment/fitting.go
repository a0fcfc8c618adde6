package experiment

import (
	"context"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/fqi"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
)

// Fitting is a study of fitted Q-iteration on a tabular environment.
type Fitting struct {
	Setup
	fqi.Study
	Gamma   float64
	Threads int
	// Report is an HTML file, or "" for none.
	Report string
}

// Run returns the variants that have finished, if ctx ends after the first.
func (f Fitting) Run(ctx context.Context) (*report.Fitting, error) {
	start := time.Now()
	if sound := f.Gamma > 0 && f.Gamma <= 0.999; !sound {
		return nil, fault.Inputf("--gamma %v: give a discount above 0 and at most 0.999", f.Gamma)
	}
	if err := (Files{Report: f.Report}).checkPaths(nil); err != nil {
		return nil, err
	}
	st, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	defer st.first.Close()
	task, err := fqi.NewTask(f.Env, st.first, f.Gamma)
	if err != nil {
		return nil, err
	}
	nn.SetThreads(f.Threads)
	defer nn.SetThreads(0)
	r := &report.Fitting{
		Command: "diagnose fqi", Version: version.String(), Environment: st.Environment,
		States: task.States, Gamma: f.Gamma, Best: task.Best, Iterations: f.Iterations, Seed: f.Seed,
	}
	r.Variants, r.Projections, err = f.Study.Run(ctx, task)
	if r.Interrupted = err != nil; r.Interrupted && (ctx.Err() == nil || len(r.Variants) == 0) {
		return nil, err
	}
	r.Seconds = time.Since(start).Seconds()
	if f.Report != "" {
		if err := atomicfile.Write(f.Report, r.WriteHTML); err != nil {
			return r, err
		}
		r.Report = f.Report
	}
	return r, nil
}
