package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	csmithEpisode = 100
	// About one program in ten runs for too long to be of use, or for ever.
	csmithLimit = 2 * time.Second
)

// trial is a program, and what it prints when clang compiles it at -O0.
type trial struct {
	env.Session
	clang   *toolchain.Clang
	program *corpus.Program
	want    []byte
}

// census hands out seeds and sums up their trials.
type census struct {
	sync.Mutex
	seed                                       uint64
	checked, skipped, effective, failed, wrong int
}

func benchCsmith(ctx context.Context, s settings) error {
	c := &census{seed: s.seed}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for range s.count {
		group.Go(func() error { return c.tryOne(ctx, s) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	header(fmt.Sprintf("csmith programs after %d random steps", csmithEpisode),
		"programs", "left out, as too slow at `-O0`", "steps that changed the IR", "moves that failed", "checksums that differ from `-O0`'s")
	row(c.checked, c.skipped, c.effective, c.failed, c.wrong)
	if c.wrong > 0 {
		return fmt.Errorf("%d programs were miscompiled", c.wrong)
	}
	return nil
}

// tryOne checks the next program that ends in time.
func (c *census) tryOne(ctx context.Context, s settings) error {
	e, err := s.open(ctx, env.Options{"observation": "none", "reward": "none"})
	if err != nil {
		return err
	}
	defer e.Close()
	var t *trial
	var seed uint64
	skipped := -1
	for err = toolchain.ErrTimeout; errors.Is(err, toolchain.ErrTimeout); skipped++ {
		c.Lock()
		seed, c.seed = c.seed, c.seed+1
		c.Unlock()
		t, err = newTrial(ctx, s.clang, e, seed)
	}
	if err != nil {
		return err
	}
	taken, changes, err := t.wander(ctx, rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return err
	}
	fault := t.check(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if fault != nil {
		fmt.Fprintf(os.Stderr, "MISCOMPILED %s: %v\n", t.program.Name, fault)
		fmt.Fprintf(os.Stderr, "%s is reduced to %v\n", t.program.Name, t.reduce(ctx, taken))
	}
	c.Lock()
	defer c.Unlock()
	c.skipped, c.effective, c.failed = c.skipped+skipped, c.effective+changes, c.failed+csmithEpisode-len(taken)
	if fault != nil {
		c.wrong++
	}
	if c.checked++; c.checked%25 == 0 {
		fmt.Fprintf(os.Stderr, "%d programs checked\n", c.checked)
	}
	return nil
}

func newTrial(ctx context.Context, clang *toolchain.Clang, e env.Session, seed uint64) (*trial, error) {
	program, err := corpus.Open(fmt.Sprint("generator://csmith-v0/", seed))
	if err != nil {
		return nil, err
	}
	source, err := program.Source(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := atomicfile.NewScratch("", "burnish-bench-")
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	reference := filepath.Join(scratch.Dir, "reference")
	if _, err := toolchain.Run(ctx, toolchain.Command{Path: clang.Path, Args: append(source.Flags, "-O0", "-w", source.Path, "-o", reference), Dir: source.Dir}); err != nil {
		return nil, err
	}
	out, err := toolchain.Run(ctx, toolchain.Command{Path: reference, Limit: csmithLimit})
	return &trial{e, clang, program, out.Stdout}, err
}

// wander plays a random episode, and returns the actions that did not fail.
func (t *trial) wander(ctx context.Context, random *rand.Rand) (taken []env.Action, changes int, err error) {
	if _, err := t.Reset(ctx, env.Start{Task: t.program.Name}); err != nil {
		return nil, 0, err
	}
	for range csmithEpisode {
		action := t.Spec().Action.Sample(random, env.Mask{})
		step, err := t.Step(ctx, action)
		if err != nil {
			return nil, 0, err
		}
		if step.Info.Failure != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", t.program.Name, step.Info.Failure)
			continue
		}
		if taken = append(taken, action); !step.Info.NoEffect {
			changes++
		}
	}
	return taken, changes, nil
}

// check runs the current state.
func (t *trial) check(ctx context.Context) error {
	bitcode, err := t.Observe(ctx, "Bitcode")
	if err != nil {
		return err
	}
	executable, err := t.program.Link(ctx, t.clang, bitcode.Bytes)
	if err != nil {
		return err
	}
	defer executable.Close()
	got, err := executable.Run(ctx)
	if err == nil && !bytes.Equal(got.Output, t.want) {
		err = fmt.Errorf("it prints %q, and at -O0 %q", got.Output, t.want)
	}
	return err
}

// reduce drops actions, in ever smaller groups, for as long as the program stays wrong.
func (t *trial) reduce(ctx context.Context, actions []env.Action) (names []string) {
	wrong := func(actions []env.Action) bool {
		_, err := t.Reset(ctx, env.Start{Task: t.program.Name})
		if err == nil {
			_, err = t.Steps(ctx, actions)
		}
		return err == nil && t.check(ctx) != nil
	}
	for size := len(actions) / 2; size > 0; size /= 2 {
		for end := len(actions); end > 0; end -= size {
			if fewer := slices.Concat(actions[:max(end-size, 0)], actions[end:]); wrong(fewer) {
				actions = fewer
			}
		}
	}
	for _, a := range actions {
		names = append(names, t.Spec().Action.Labels[a.Index])
	}
	return names
}
