package rulecheck

import (
	"context"
	"errors"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

// cornerAttempts is the number of instances that are attempted with each list of sizes.
const cornerAttempts = 4000

// corners looks where the usual draws are thin. With sizes of 1 and 2 alone, shapes
// fit by chance, and so also in ways that the sampler does not aim at. Multiples of the
// sizes beside a bound leave room for groups and strides on its far side. A quotient of
// the law's numbers is where a scaled value meets a threshold.
func corners(ctx context.Context, law *rewrite.Law) *Counterexample {
	multiples := []int64{1}
	for _, n := range newSampler(law, 0).counts {
		multiples = append(multiples, 2*(n-1), 2*n, 2*(n+1))
	}
	for _, sizes := range [][]int64{{1, 2}, multiples} {
		s := newSampler(law, 2)
		s.sizes, s.limit = sizes, min(2*s.limit, maxLimit)
		for i, spent := 0, int64(0); i < cornerAttempts && spent < cornerAttempts*usualLimit && ctx.Err() == nil; i++ {
			d := s.attempt()
			if d == nil {
				continue
			}
			s.pool, spent = append(s.pool, d), spent+d.total+d.work/4
			how := pick(s, generic, quotients)
			if c := s.compare(d, s.values(d, how), &tally{}); c != nil && !errors.Is(c.invalid, errTooLarge) {
				c.spread = how
				return c
			}
		}
	}
	return nil
}

// bindBlindly gives the variables shapes of one rank, whatever their nodes need.
func (s *sampler) bindBlindly(d *draw) {
	rank := pick(s, 1, 2, 2, 2, 3, 3, 4)
	for _, l := range s.leaves {
		if l.Kind == rewrite.VarTerm && l.Must != "scalar" && !l.Optional {
			d.bind(l.key, s.shape(rank))
		}
	}
}
