package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/target"
)

const (
	soakEpisode = 100
	// A kill is ordered at one step in killEvery, and comes up to killDelay later: in a pass, a replay or a pause.
	killEvery = 100
	killDelay = 5 * time.Millisecond
)

// soak plays random episodes on workers that it kills, and then each again on a
// worker that it leaves alone. That one is the witness, and shows any growth of memory.
type soak struct {
	options            irenv.Options
	victims, witnesses *irenv.Engine
	victim, witness    *target.Env
	random             *rand.Rand
	orders             chan time.Duration

	steps, episodes, kills, failed, unsteady int
	lost                                     []string
}

// runSoak calls report after each tenth of the steps, and returns the processes that are left.
func runSoak(ctx context.Context, s settings, task string, report func(*soak)) (k *soak, leaked []string, err error) {
	options := irenv.Options{Clang: s.clang.Path, Task: task}
	k = &soak{options: options, victims: irenv.New(options), witnesses: irenv.New(options), random: rand.New(rand.NewPCG(s.seed, 0)), orders: make(chan time.Duration)}
	if k.victim, err = k.victims.Env("Autophase", "IrInstructionCountOz"); err != nil {
		return nil, nil, err
	}
	if k.witness, err = k.witnesses.Env("Autophase", "IrInstructionCountOz"); err != nil {
		return nil, nil, err
	}
	kills := make(chan int)
	go func() { kills <- k.kill() }()
	for tenths := 0; err == nil && k.steps < s.count; {
		if err = k.play(ctx, s.seed+uint64(k.episodes)); err == nil && 10*k.steps/s.count > tenths {
			tenths = 10 * k.steps / s.count
			report(k)
		}
	}
	close(k.orders)
	k.kills = <-kills
	err = errors.Join(err, k.victim.Close(), k.witness.Close())
	return k, children(), err
}

func (k *soak) kill() (kills int) {
	for delay := range k.orders {
		time.Sleep(delay)
		for _, id := range k.victims.Processes() {
			if p, err := os.FindProcess(id); err == nil {
				if p.Kill() == nil {
					kills++
				}
				_ = p.Release()
			}
		}
	}
	return kills
}

func (k *soak) play(ctx context.Context, seed uint64) error {
	if _, err := k.victim.Reset(ctx, env.Start{Seed: seed}); err != nil {
		return err
	}
	var taken []env.Action
	var last env.Step
	sum := 0.0
	for range soakEpisode {
		if k.random.IntN(killEvery) == 0 {
			k.orders <- time.Duration(k.random.Int64N(int64(killDelay)))
		}
		action := k.victim.Spec().Action.Sample(k.random, env.Mask{})
		step, err := k.victim.Step(ctx, action)
		if err != nil {
			return err
		}
		if step.Info.Failure != nil {
			k.failed++
			fmt.Fprintf(os.Stderr, "%s: %v\n", step.Info.Task, step.Info.Failure)
		} else {
			taken = append(taken, action)
		}
		k.steps, sum, last = k.steps+1, sum+step.Reward, step
	}
	k.episodes++
	if _, err := k.witness.Reset(ctx, env.Start{Seed: seed}); err != nil {
		return err
	}
	want, err := k.witness.Steps(ctx, taken)
	if err != nil {
		return err
	}
	if k.victim.State().Hash() != k.witness.State().Hash() {
		if unsteady, err := k.varies(ctx, seed, taken); unsteady || err != nil {
			k.unsteady++
			return err
		}
	} else if math.Abs(want.Reward-sum) < 1e-9 && slices.Equal(last.Observation.Ints, want.Observation.Ints) {
		return nil
	}
	k.lost = append(k.lost, want.Info.Task+": "+k.victim.State().(*irenv.State).CommandLine())
	return nil
}

// varies reports whether undisturbed episodes differ among themselves. A few of LLVM's
// passes follow the order of addresses, which changes from process to process, under opt as well.
func (k *soak) varies(ctx context.Context, seed uint64, actions []env.Action) (bool, error) {
	for range 30 {
		e, err := irenv.New(k.options).Env("", "")
		if err != nil {
			return false, err
		}
		if _, err = e.Reset(ctx, env.Start{Seed: seed}); err == nil {
			_, err = e.Steps(ctx, actions)
		}
		differs := err == nil && e.State().Hash() != k.witness.State().Hash()
		if err := errors.Join(err, e.Close()); differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}

func benchSoak(ctx context.Context, s settings) error {
	header("Random steps with workers killed at random", "steps", "this process, MB", "a worker that is never killed, MB", "open files")
	k, leaked, err := runSoak(ctx, s, "builtin-v0", func(k *soak) {
		files, _ := os.ReadDir("/proc/self/fd") // elsewhere than on Linux all three figures are 0
		row(k.steps, residentMB(os.Getpid()), residentMB(k.witnesses.Processes()...), len(files))
	})
	if err != nil {
		return err
	}
	fmt.Printf("\n%d episodes, %d workers killed. Episodes lost: %d. Episodes whose IR varies without any kill: %d. Moves that failed: %d. Processes left: %d.\n",
		k.episodes, k.kills, len(k.lost), k.unsteady, k.failed, len(leaked))
	if len(k.lost)+len(leaked) > 0 {
		return fmt.Errorf("processes left: %v; episodes lost:\n%s", leaked, strings.Join(k.lost, "\n"))
	}
	return nil
}

func residentMB(ids ...int) int {
	total := 0
	for _, id := range ids {
		var size, resident int
		if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", id)); err == nil {
			_, _ = fmt.Sscan(string(text), &size, &resident) // it counts as 0
		}
		total += resident
	}
	return total * os.Getpagesize() >> 20
}

// children lists this process's children, those that have ended but were not waited for included.
func children() (ids []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is well formed
	for _, path := range all {
		stat, _ := os.ReadFile(path) // it may have ended
		// The line is "id (name) state parent ...".
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
			ids = append(ids, filepath.Base(filepath.Dir(path)))
		}
	}
	return ids
}
