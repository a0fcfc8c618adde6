package manual

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// climbs is the number of actions that climb tries when it is given none.
const climbs = 100

var errNoReward = fault.Inputf("the environment has no reward; choose one with `set reward=NAME`, from those that `rewards` lists")

// rank tries each legal action, and returns the best first. An interrupt leaves those that it has tried.
func (s *Shell) rank(ctx context.Context) (tried []Entry, err error) {
	actions, err := s.legal()
	if err != nil {
		return nil, err
	}
	err = s.explore(ctx, func(here *[]env.Action) error {
		for _, a := range actions {
			entry, err := s.try(ctx, *here, a)
			if err != nil {
				return err
			}
			tried = append(tried, entry)
		}
		return nil
	})
	slices.SortStableFunc(tried, func(a, b Entry) int { return cmp.Compare(b.Reward, a.Reward) })
	return tried, err
}

func (s *Shell) tryAll(ctx context.Context, _ []string) error {
	if !s.rewarded() {
		return errNoReward
	}
	tried, err := s.rank(ctx)
	rows := [][]string{{"ACTION", "REWARD"}}
	for _, e := range tried {
		if !e.NoEffect || e.Failure != "" {
			rows = append(rows, []string{e.Name, number(e.Reward), e.remark()})
		}
	}
	if len(rows) > 1 {
		s.table(rows)
	}
	if idle := len(tried) - len(rows) + 1; idle > 0 {
		s.printf("%d with no effect", idle)
	}
	return err
}

func (s *Shell) greedy(ctx context.Context, args []string) error {
	n, err := times(args, math.MaxInt)
	if err == nil && !s.rewarded() {
		err = errNoReward
	}
	if err != nil {
		return err
	}
	for range n {
		tried, err := s.rank(ctx)
		if err != nil {
			return err
		}
		if len(tried) == 0 || tried[0].Reward <= 0 {
			s.printf("no action gains here")
			return nil
		}
		if _, err := s.take(ctx, tried[0].Action); err != nil {
			return err
		}
		if s.showTop(); s.now.Done() {
			break
		}
	}
	return nil
}

func (s *Shell) climb(ctx context.Context, args []string) error {
	n, err := times(args, climbs)
	if err == nil && !s.rewarded() {
		err = errNoReward
	}
	if err != nil {
		return err
	}
	before, tried := len(s.stack), 0
	err = s.explore(ctx, func(keep *[]env.Action) error {
		for ; tried < n; tried++ {
			if err := s.goTo(ctx, *keep); err != nil || s.now.Done() && tried > 0 {
				return err
			}
			entry, err := s.take(ctx, s.env.Spec().Action.Sample(s.random, s.now.Mask))
			if err != nil {
				return err
			}
			if entry.Reward > 0 {
				*keep = s.actions()
				s.showTop()
			}
		}
		return nil
	})
	if tried > 0 {
		s.printf("kept %d of %d", len(s.stack)-before, tried)
	}
	return err
}

// simplify judges each shorter episode by playing it, since a step that gains nothing
// may be what lets a later one gain. With no reward it drops only the steps with no effect.
func (s *Shell) simplify(ctx context.Context, _ []string) error {
	before, best, ended := len(s.stack), s.sum(), s.now.Terminated
	var effective []env.Action
	for _, e := range s.stack {
		if !e.NoEffect {
			effective = append(effective, e.Action)
		}
	}
	err := s.explore(ctx, func(keep *[]env.Action) error {
		offer := func(shorter []env.Action) error {
			err := s.goTo(ctx, shorter)
			if errors.Is(err, errIllegal) || errors.Is(err, errEnded) {
				return nil
			}
			// The same state reached another way has a sum that is rounded differently.
			if err == nil && s.sum() >= best-1e-9*math.Abs(best) && (s.now.Terminated || !ended) {
				*keep, best = shorter, max(best, s.sum())
			}
			return err
		}
		err := offer(effective)
		for was := -1; err == nil && s.rewarded() && len(*keep) != was; {
			was = len(*keep)
			for i := was - 1; i >= 0 && err == nil; i-- {
				err = offer(slices.Concat((*keep)[:i], (*keep)[i+1:]))
			}
		}
		return err
	})
	if err == nil || len(s.stack) < before {
		s.printf("dropped %d of %d", before-len(s.stack), before)
		s.showPosition()
	}
	return err
}
