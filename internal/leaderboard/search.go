package leaderboard

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// DefaultBudget is the time of a search that is given no limit.
const DefaultBudget = 10 * time.Second

// Search is a random search. It plays episodes of random actions, ends each when it has
// stopped improving, and keeps the best state that any of them passed through.
type Search struct {
	// Budget and Steps limit the search of one program. With Steps alone, the seed fixes
	// the result on any number of threads.
	Budget time.Duration
	Steps  int
	// Patience is the number of steps that an episode takes past its best state. Zero means the number of actions.
	Patience int
}

func (s Search) budget() time.Duration {
	if s.Steps > 0 {
		return s.Budget
	}
	return cmp.Or(s.Budget, DefaultBudget)
}

// Effort is what a search has spent.
type Effort struct {
	Steps    int `json:"steps"`
	Episodes int `json:"episodes"`
	// Failed counts the steps at which a pass crashed, hung or made invalid IR.
	Failed int `json:"failed_steps"`
}

// walk is an episode of random actions, or the start of one.
type walk struct {
	steps []walkStep
	// sum is the return after the last step.
	sum float64
}

type walkStep struct {
	action           env.Action
	sum              float64
	noEffect, failed bool
}

// searcher is the state of a search, which its threads share. Episodes are numbered, and
// each depends only on the seed and its number. They count towards the limit in that
// order, whichever ends first.
type searcher struct {
	Search
	root     env.Session
	seed     uint64
	progress func(Effort, float64)

	mu      sync.Mutex
	begun   int
	waiting map[int]walk
	// spent and best cover the episodes before the first that is still running.
	spent Effort
	best  walk
	// seen and highest cover every step so far, and are only for show.
	seen    Effort
	highest float64
}

// run searches from the first state of root's episode, and leaves root in the best one.
// When ctx ends it keeps what it has, and returns no error.
func (s Search) run(ctx context.Context, root env.Session, seed uint64, threads int, progress func(Effort, float64)) (Effort, error) {
	r := &searcher{Search: s, root: root, seed: seed, progress: progress, waiting: map[int]walk{}}
	r.Steps, r.Patience = cmp.Or(s.Steps, math.MaxInt), cmp.Or(s.Patience, root.Spec().Action.N)
	limited, stop := context.WithCancel(ctx)
	defer stop()
	if budget := s.budget(); budget > 0 {
		defer time.AfterFunc(budget, stop).Stop()
	}
	errs := make([]error, min(cmp.Or(threads, math.MaxInt), runtime.GOMAXPROCS(0)))
	fault.Each(len(errs), func(i int) {
		defer stop()
		errs[i] = r.work(limited)
	})
	if err := cmp.Or(errs...); err != nil {
		return r.spent, err
	}
	return r.spent, r.best.follow(context.WithoutCancel(ctx), root)
}

// work plays episodes until those that count have used up the steps.
func (r *searcher) work(ctx context.Context) error {
	for ctx.Err() == nil {
		r.mu.Lock()
		if r.spent.Steps == r.Steps {
			r.mu.Unlock()
			return nil
		}
		number := r.begun
		r.begun++
		r.seen.Episodes++
		e, err := r.root.Fork(ctx)
		r.mu.Unlock()
		if err != nil {
			return err
		}
		w, err := r.play(ctx, e, rand.New(rand.NewPCG(r.seed, uint64(number))))
		r.count(number, w)
		if err = errors.Join(err, e.Close()); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (r *searcher) play(ctx context.Context, e env.Session, random *rand.Rand) (w walk, err error) {
	spec, peak := e.Spec(), 0.0
	for patience := r.Patience; patience > 0; {
		action := spec.Action.Sample(random, env.Mask{})
		step, err := e.Step(ctx, action)
		if err == nil {
			// A sum of rewards would round differently on each way to a state.
			w.sum, err = e.Return(ctx, spec.Reward.Name)
		}
		if err != nil {
			return w, err
		}
		w.steps = append(w.steps, walkStep{action, w.sum, step.Info.NoEffect, step.Info.Failure != nil})
		if patience--; w.sum > peak {
			peak, patience = w.sum, r.Patience
		}
		if left := r.note(w.sum); step.Done() || len(w.steps) >= left {
			break
		}
	}
	return w, nil
}

// note shows a step, and returns the most steps of a running episode that can still count.
func (r *searcher) note(sum float64) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen.Steps, r.highest = min(r.seen.Steps+1, r.Steps), max(r.highest, sum)
	r.progress(r.seen, r.highest)
	return r.Steps - r.spent.Steps
}

func (r *searcher) count(number int, w walk) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting[number] = w
	for r.spent.Steps < r.Steps {
		next, ended := r.waiting[r.spent.Episodes]
		if !ended {
			return
		}
		delete(r.waiting, r.spent.Episodes)
		steps := next.steps[:min(len(next.steps), r.Steps-r.spent.Steps)]
		r.spent.Steps, r.spent.Episodes = r.spent.Steps+len(steps), r.spent.Episodes+1
		for i, step := range steps {
			if step.failed {
				r.spent.Failed++
			}
			if step.sum > r.best.sum || step.sum == r.best.sum && i+1 < len(r.best.steps) {
				r.best = walk{steps[:i+1], step.sum}
			}
		}
	}
}

// follow takes the walk's steps that had an effect. One that leaves the IR's text as it
// was may still reorder its use lists, so if the return then differs it takes them all.
func (w walk) follow(ctx context.Context, e env.Session) error {
	var effective, all []env.Action
	for _, step := range w.steps {
		if !step.failed {
			all = append(all, step.action)
		}
		if !step.noEffect {
			effective = append(effective, step.action)
		}
	}
	if len(all) == 0 {
		return nil
	}
	if _, err := e.Steps(ctx, effective); err != nil {
		return err
	}
	if sum, err := e.Return(ctx, e.Spec().Reward.Name); err != nil || sum >= w.sum {
		return err
	}
	if _, err := e.Undo(ctx); err != nil {
		return err
	}
	_, err := e.Steps(ctx, all)
	return err
}
