package burnish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/internal/report"
)

// Compare verifies model b against model a and times both on this machine. Of the
// options it reads Report, Budget, Seed, Worker, Progress, and those of ONNX that
// choose inputs and the runtime. When the models differ it returns both a Result
// that says how, and an error that matches ErrMismatch.
func Compare(ctx context.Context, a, b string, options Options) (*Result, error) {
	for _, path := range []string{a, b} {
		if isSource(path) {
			return nil, fault.Inputf("%s: only ONNX models can be compared; `burnish optimize` reports the size of its object", path)
		}
	}
	x := options.ONNX
	r, err := newModelRun(ctx, "compare", Options{
		Input: a, Report: options.Report, Budget: options.Budget, Seed: options.Seed, Worker: options.Worker, Progress: options.Progress,
		ONNX: ONNXOptions{
			Shapes: x.Shapes, Inputs: x.Inputs, Tolerance: x.Tolerance,
			Library: x.Library, Provider: x.Provider, Threads: x.Threads, CustomOps: x.CustomOps,
		},
	})
	if err != nil {
		return nil, err
	}
	r.status.Budget = options.Budget
	r.stage("loading")
	if r.model, err = onnx.Open(ctx, a, r.forTarget()); err != nil {
		return nil, err
	}
	defer func() { _ = r.model.Close() }() // the next run removes any scratch files that are left
	rival, err := r.model.Rival(ctx, b)
	if err != nil {
		return nil, err
	}
	defer rival.Close()
	if err := r.checkOutputs(slices.Concat(r.inputs(), rival.Files())); err != nil {
		return nil, err
	}
	if err := r.load(); err != nil {
		return nil, err
	}
	if err := r.model.Unrunnable(); err != nil {
		return nil, fault.Inputf("%s cannot be compared: %w", a, err)
	}

	verdict := r.judge(ctx, rival, options.Budget > 0)
	if verdict != nil && !errors.Is(verdict, ErrMismatch) {
		return nil, verdict
	}
	r.evidence.FrozenInputs = rival.Frozen()
	r.describe(ctx, rival, b, verdict == nil)
	result := r.finish()
	return result, errors.Join(verdict, r.writeReport(result))
}

// judge verifies and times a rival. With spend, the timing takes what is left of the budget.
func (r *modelRun) judge(ctx context.Context, rival *onnx.Candidate, spend bool) error {
	r.stage("verifying")
	verified, err := rival.Verify(ctx, r.clock.verifying())
	if errors.Is(err, verify.ErrMismatch) {
		how := strings.TrimPrefix(err.Error(), verify.ErrMismatch.Error()+": ")
		r.evidence.Outcome, r.evidence.Reason = report.Different, how
		return fmt.Errorf("%w: %s", ErrMismatch, how)
	} else if err != nil {
		return err
	}
	r.recordVerification(verified)

	if r.clock.affords(2 * r.clock.leastTiming()) {
		// The costs only add the time by operator to the report, which stands without it.
		r.stage("profiling")
		_, _ = rival.State.Cost(ctx)
	}
	r.stage("timing")
	duration := r.clock.timing(2)
	if spend {
		duration = r.Budget - time.Since(r.clock.began) - r.clock.footprints()
	}
	timings, err := rival.Time(ctx, duration)
	if err != nil {
		return err
	}
	r.recordTimings(timings)
	r.evidence.Outcome, r.evidence.Speedup = report.NoGain, timings[0].Ratio
	if timings.Gain() {
		r.evidence.Outcome = report.Faster
	} else if slices.ContainsFunc(r.evidence.Timings, func(t report.Timing) bool { return t.High < 1 }) {
		r.evidence.Outcome = report.Slower
	}
	return nil
}
