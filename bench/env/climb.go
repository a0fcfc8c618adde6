package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/env"
)

// climber is a hill climb over whole episodes, which its goroutines share.
type climber struct {
	advice
	space *env.Space

	mu       sync.Mutex
	best     []env.Action
	sum      float64
	episodes int
}

// climb returns the best episode that it finished within the budget, from the state that e is in.
func climb(ctx context.Context, e env.Session, a advice, budget time.Duration, seed uint64) (best []env.Action, episodes int, err error) {
	c := &climber{advice: a, space: &e.Spec().Action}
	timed, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	var group errgroup.Group
	for i := range runtime.NumCPU() {
		fork, err := e.Fork(ctx)
		if err != nil {
			return nil, 0, err
		}
		group.Go(func() error {
			defer fork.Close()
			if err := c.work(timed, fork, rand.New(rand.NewPCG(seed, uint64(i))), i == 0); timed.Err() == nil {
				return err
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	return c.best, c.episodes, err
}

func (c *climber) work(ctx context.Context, e env.Session, random *rand.Rand, leads bool) error {
	episode := c.opening
	for parent := episode; ; leads = false {
		if !leads {
			episode = c.mutate(parent, random)
		}
		step, err := e.Steps(ctx, episode)
		if err != nil {
			return err
		}
		if parent = c.offer(episode, step.Reward); parent == nil {
			parent = c.opening
		}
		if _, err := e.Undo(ctx); err != nil {
			return err
		}
	}
}

// offer keeps an episode that is better, or as good and no longer, and returns the best.
func (c *climber) offer(episode []env.Action, sum float64) []env.Action {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.episodes++; sum > c.sum || sum == c.sum && len(episode) <= len(c.best) {
		c.best, c.sum = episode, sum
	}
	return c.best
}

func (c *climber) mutate(parent []env.Action, random *rand.Rand) []env.Action {
	child := slices.Clone(parent)
	for range 1 + random.IntN(3) {
		pass := c.useful[random.IntN(len(c.useful))]
		if random.IntN(10) == 0 {
			pass = c.space.Sample(random, env.Mask{})
		}
		switch at, kind := random.IntN(len(child)), random.IntN(10); {
		case kind < 2 && len(child) > 1:
			child = slices.Delete(child, at, at+1)
		case kind < 4:
			pass = child[at]
			child = slices.Insert(slices.Delete(child, at, at+1), random.IntN(len(child)), pass)
		default:
			child = slices.Insert(child, random.IntN(len(child)+1), pass)
		}
	}
	return child
}
