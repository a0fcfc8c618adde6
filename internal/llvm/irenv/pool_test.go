//go:build unix

package irenv

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/proc"
)

func signal(t *testing.T, s *State, sig syscall.Signal) {
	t.Helper()
	ids := s.engine.Processes()
	if len(ids) != 1 || syscall.Kill(ids[0], sig) != nil {
		t.Fatalf("the workers are %v", ids)
	}
}

func TestAMishapCostsAtMostOneMove(t *testing.T) {
	clang := llvmtest.Clang(t)
	opening, rest := []string{"-mem2reg", "-instcombine", "-licm"}, []string{"-gvn", "-simplifycfg"}
	want := after(t, load(t, clang, ""), slices.Concat(opening, rest)...)
	run := func(ctx context.Context, s *State, pipeline string) error {
		_, err := s.run(ctx, &passes.Pass{Name: "-mishap", Pipeline: pipeline})
		return err
	}
	for name, mishap := range map[string]func(*testing.T, *State) (ok bool){
		"crash": func(t *testing.T, s *State) bool {
			err := run(t.Context(), s, "function-import") // which ends the process when it has no summary
			return errors.Is(err, proc.ErrCrashed) && !errors.Is(err, fault.ErrInput)
		},
		"refusal": func(t *testing.T, s *State) bool {
			_, refused := errors.AsType[refusal](run(t.Context(), s, "no-such-pass"))
			return refused
		},
		"invalid IR": func(t *testing.T, s *State) bool {
			return run(t.Context(), s, "function(trigger-verifier-error)") != nil
		},
		"hang": func(t *testing.T, s *State) bool {
			signal(t, s, syscall.SIGSTOP)
			s.engine.pool.limit = 100 * time.Millisecond
			defer func() { s.engine.pool.limit = DefaultLimit }()
			return errors.Is(run(t.Context(), s, "no-op-module"), proc.ErrHung)
		},
		"cancellation": func(t *testing.T, s *State) bool {
			signal(t, s, syscall.SIGSTOP)
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			return errors.Is(run(ctx, s, "no-op-module"), context.DeadlineExceeded)
		},
		"kill": func(t *testing.T, s *State) bool {
			signal(t, s, syscall.SIGKILL)
			return run(t.Context(), s, "no-op-module") == nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := after(t, load(t, clang, ""), opening...)
			if !mishap(t, s) {
				t.Error("the move did not end as it should")
			}
			if got := after(t, s, rest...); got.Hash() != want.Hash() || !slices.Equal(look(t, got, "Autophase").Ints, look(t, want, "Autophase").Ints) {
				t.Error("the episode went on to other IR")
			}
		})
	}
}

func TestWorkersHoldFewModulesAndEndWithTheLastFork(t *testing.T) {
	ctx, en := t.Context(), engine(t, Options{Task: "builtin-v0/crc"})
	e := must(en.Env("", ""))
	must(e.Reset(ctx, env.Start{}))
	fork := must(e.Fork(ctx))
	for index := range 2 * maxModules {
		must(e.Step(ctx, env.Action{Index: index}))
		must(e.Undo(ctx))
	}
	if n := len(en.pool.workers[0].live); n != maxModules || len(en.pool.workers) != 1 {
		t.Errorf("there are %d workers, and the first holds %d modules", len(en.pool.workers), n)
	}
	id := en.Processes()[0]
	if err := e.Close(); err != nil || must(fork.Step(ctx, actions("-sroa")[0])).Info.NoEffect {
		t.Errorf("the fork does not outlive its parent: %v", err)
	}
	if err := fork.Close(); err != nil || !errors.Is(syscall.Kill(id, 0), syscall.ESRCH) {
		t.Errorf("the worker is still there: %v", err)
	}
}

func TestARememberedStepNeedsNoWorker(t *testing.T) {
	first := must(engine(t, Options{}).Load(t.Context(), env.Start{}))
	want := look(t, after(t, first, "-sroa", "-gvn"), "Autophase").Ints
	_ = first.engine.Close()
	if got := look(t, after(t, first, "-sroa", "-gvn"), "Autophase").Ints; !slices.Equal(got, want) {
		t.Errorf("Autophase is %v, and was %v", got, want)
	}
}

func TestAWorkerThatDoesNotStartIsNotTheProgramsFault(t *testing.T) {
	_, err := engine(t, Options{Worker: "false"}).Load(t.Context(), env.Start{})
	if !errors.Is(err, proc.ErrCrashed) || errors.Is(err, fault.ErrInput) {
		t.Error(err)
	}
}

func TestAWorkerGoesFirstToAVisitWhoseModuleItHolds(t *testing.T) {
	ours, other := &worker{busy: true}, &worker{busy: true}
	wait := func(home *worker, waited time.Duration) *waiter {
		return &waiter{home: home, since: time.Now().Add(-waited), given: make(chan *worker, 1)}
	}
	overdue, stranger, regular := wait(other, time.Hour), wait(other, -time.Hour), wait(ours, -time.Hour)
	p := &pool{waiting: []*waiter{overdue, stranger, regular}}
	for i, next := range []*waiter{overdue, regular, stranger} {
		if p.release(ours); len(next.given) != 1 || !ours.busy {
			t.Fatalf("release %d went to another visit", i)
		}
	}
	if p.giveUp(stranger); ours.busy {
		t.Error("a visit that gave up kept its worker")
	}
}

func TestAVisitWaitsForItsWorkerWhenAReplayWouldTakeLonger(t *testing.T) {
	home, other := &worker{busy: true}, &worker{}
	p := &pool{workers: []*worker{home, other}, most: 2}
	pass := &passes.Pass{Name: "gvn"}
	held := startPath(nil, 0).then(pass)
	held.visitor.Store(home)

	_, first, _ := p.ask(held.then(pass), true)
	if first == nil || other.busy {
		t.Fatal("two steps were replayed to save waiting for one")
	}
	if w, _, _ := p.ask(held.then(pass), true); w != other {
		t.Error("a second visit did not take the idle worker")
	}
	first.since = first.since.Add(time.Hour)
	if p.release(other); other.busy {
		t.Error("the visit was given a worker that lacks its module")
	}
	if p.release(home); len(first.given) != 1 {
		t.Error("the visit was not given its worker")
	}

	// The worker stays busy, as if its pass had hung.
	if w, from, err := p.take(t.Context(), held.then(pass)); w != other || from != nil || err != nil || len(p.waiting) > 0 {
		t.Errorf("a visit that ran out of patience got %p from %v (%v), not the idle worker", w, from, err)
	}
}
