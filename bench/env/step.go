package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
)

// stepProgram starts with about 1,100 instructions.
const stepProgram = "builtin-v0/sha256"

// stepTimes sums the times of steps, and of opt doing what some of them did.
type stepTimes struct {
	resets, steps, effective, opts clock
	instructions                   float64
}

type clock struct {
	total time.Duration
	count int
}

func (c *clock) add(d time.Duration) { c.total, c.count = c.total+d, c.count+1 }

func (c clock) milliseconds() float64 { return c.total.Seconds() * 1000 / float64(max(c.count, 1)) }

// benchStep times random steps beside opt. Short episodes keep the module near its
// first size and make more steps change it, so they are the harder case.
func benchStep(ctx context.Context, s settings) error {
	header("A step with Autophase and reward, caches off", "steps an episode", "instructions, mean", "steps that change the IR",
		"such a step, ms", "reset, ms", "step, ms", "`opt`, ms", "times faster")
	for _, length := range []int{10, 100} {
		t, err := timeSteps(ctx, s, length)
		if err != nil {
			return err
		}
		row(length, int(t.instructions)/t.steps.count, fmt.Sprintf("%d%%", 100*t.effective.count/t.steps.count), t.effective.milliseconds(),
			t.resets.milliseconds(), t.steps.milliseconds(), t.opts.milliseconds(), fmt.Sprintf("%.1f", t.opts.milliseconds()/t.steps.milliseconds()))
	}
	return nil
}

func timeSteps(ctx context.Context, s settings, length int) (t stepTimes, err error) {
	e, err := s.open(ctx, env.Options{"cache": "false", "task": stepProgram})
	if err != nil {
		return t, err
	}
	defer e.Close()
	if _, err := e.Reset(ctx, env.Start{}); err != nil { // compiles the program and starts the worker
		return t, err
	}
	// An action that LLVM has dropped costs nothing, which would flatter the mean.
	var actions []int
	var list []*passes.Pass
	table := passes.For(s.clang.Major)
	for i, name := range passes.Names() {
		if p, err := table.Find(name); err == nil && p.Pipeline != "" {
			actions, list = append(actions, i), append(list, p)
		}
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	for n := range s.count {
		if n%length == 0 {
			start := time.Now()
			if _, err := e.Reset(ctx, env.Start{}); err != nil {
				return t, err
			}
			t.resets.add(time.Since(start))
		}
		choice := random.IntN(len(actions))
		if n == 0 || random.IntN(25) == 0 {
			if err := t.timeOpt(ctx, s, e, list[choice]); err != nil {
				return t, err
			}
		}
		if err := t.timeStep(ctx, e, actions[choice]); err != nil {
			return t, err
		}
	}
	return t, nil
}

func (t *stepTimes) timeStep(ctx context.Context, e env.Session, action int) error {
	size, err := e.Observe(ctx, "IrInstructionCount")
	if err != nil {
		return err
	}
	t.instructions += size.Scalar
	start := time.Now()
	step, err := e.Step(ctx, env.Action{Index: action})
	took := time.Since(start)
	if t.steps.add(took); !step.Info.NoEffect {
		t.effective.add(took)
	}
	return err
}

// timeOpt runs opt with one pass on the current module. It computes no features, which is in its favour.
func (t *stepTimes) timeOpt(ctx context.Context, s settings, e env.Session, pass *passes.Pass) error {
	opt, err := s.clang.Tool("opt")
	if err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch("", "burnish-bench-")
	if err != nil {
		return err
	}
	defer scratch.Close()
	input := filepath.Join(scratch.Dir, "input.bc")
	if err := burnish.WriteBitcode(ctx, e, input); err != nil {
		return err
	}
	start := time.Now()
	// A pass that crashes opt has still taken its time.
	_ = exec.CommandContext(ctx, opt, "-passes="+pass.Pipeline, input, "-o", filepath.Join(scratch.Dir, "output.bc")).Run()
	t.opts.add(time.Since(start))
	return ctx.Err()
}
