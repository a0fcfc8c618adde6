package learn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// slowCall is the time of one environment's call from which goroutines repay their waking.
const slowCall = 50 * time.Microsecond

// pool calls several environments side by side. Their results are read in order
// afterwards, so it does not matter whether goroutines made the calls.
type pool struct {
	envs    []env.Env
	calls   []call
	threads int
	// cost is a running mean of the time of one call.
	cost time.Duration
}

// call is a Reset or a Step of one environment, and its result.
type call struct {
	lane   int
	reset  bool
	seed   uint64
	action env.Action

	step env.Step
	err  error
}

func (p *pool) grow(ctx context.Context, n int, makeEnv func(context.Context) (env.Env, error)) error {
	for len(p.envs) < n {
		e, err := makeEnv(ctx)
		if err != nil {
			return err
		}
		p.envs = append(p.envs, e)
	}
	return nil
}

// run makes the calls, and returns the first that failed, or nil.
func (p *pool) run(ctx context.Context) *call {
	if workers := min(p.threads, len(p.calls)); workers > 1 && p.cost >= slowCall {
		p.runAtOnce(ctx, workers)
	} else if len(p.calls) > 0 {
		start := time.Now()
		for i := range p.calls {
			p.do(ctx, &p.calls[i])
		}
		p.account(time.Since(start))
	}
	// An environment may report a cancelled call as a step that failed.
	if err := ctx.Err(); err != nil && len(p.calls) > 0 {
		p.calls[0].err = err
	}
	for i := range p.calls {
		if p.calls[i].err != nil {
			return &p.calls[i]
		}
	}
	return nil
}

func (p *pool) runAtOnce(ctx context.Context, workers int) {
	var next, spent atomic.Int64
	fault.Each(workers, func(int) {
		start := time.Now()
		for i := next.Add(1); i <= int64(len(p.calls)); i = next.Add(1) {
			p.do(ctx, &p.calls[i-1])
		}
		spent.Add(int64(time.Since(start)))
	})
	p.account(time.Duration(spent.Load()))
}

// account bounds each sample, so that one pause of the process does not make cheap environments look slow.
func (p *pool) account(spent time.Duration) {
	p.cost += (min(spent/time.Duration(len(p.calls)), 4*slowCall) - p.cost) / 8
}

func (p *pool) do(ctx context.Context, c *call) {
	if c.reset {
		c.step, c.err = p.envs[c.lane].Reset(ctx, env.Start{Seed: c.seed})
	} else {
		c.step, c.err = p.envs[c.lane].Step(ctx, c.action)
	}
}

func (p *pool) close() (err error) {
	for _, e := range p.envs {
		err = errors.Join(err, e.Close())
	}
	return err
}
