// Package legal infers which combinations of values a log leaves out. Most tools
// log only the designs that meet their constraints, and say nothing of the constraints.
// It never sees a result.
package legal

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// Rule holds for every logged design, though chance would have broken it many times.
type Rule struct {
	when     *condition
	quantity *quantity
	bound    float64
	upper    bool
}

// Broken reports whether a design goes against the rule.
func (r Rule) Broken(p space.Point) bool {
	return (r.when == nil || p[r.when.param] == r.when.level) && r.beyond(r.quantity.at(p))
}

func (r Rule) beyond(value float64) bool {
	if r.upper {
		return value > r.bound*(1+1e-9)
	}
	return value < r.bound*(1-1e-9)
}

// Doubt is the chance that a design which breaks the rule is legal all the same:
// nobody may have cared to try one. It is a prior, and larger for the rules with more ways to arise.
func (r Rule) Doubt() float64 {
	if r.when == nil {
		return 0.05
	}
	return 0.15
}

func (r Rule) String() string {
	if r.when == nil {
		return r.quantity.text(r.bound, r.upper)
	}
	return r.quantity.text(r.bound, r.upper) + " where " + r.when.text
}

const (
	mostRules    = 12
	mostSuspects = 1000
	decoyCount   = 4096
	falseAlarm   = 0.01 // the chance of any rule in a log whose parameters are independent
)

// suspect is a rule and the decoys that break it.
type suspect struct {
	Rule
	decoys []int32
}

// Infer finds rules among distinct designs. It compares them with decoys, in
// which each parameter is drawn on its own. A region that holds k decoys and no
// design would arise by chance with probability (decoys/(decoys+designs))^k.
func Infer(ctx context.Context, sp space.Space, points []space.Point, rng *rand.Rand) ([]Rule, error) {
	decoys := make([]space.Point, decoyCount)
	for i := range decoys {
		decoys[i] = make(space.Point, len(sp.Params))
		for j := range sp.Params {
			decoys[i][j] = points[rng.IntN(len(points))][j]
		}
		sp.Settle(decoys[i], rng)
	}
	suspects, tests := survey(ctx, sp, points, decoys, rng)
	needed := math.Log(float64(tests+1) / falseAlarm)

	var rules []Rule
	weights := slices.Repeat([]float64{1}, len(decoys))
	for len(rules) < mostRules && ctx.Err() == nil {
		total := floats.Sum(weights)
		if total == 0 {
			break
		}
		effective := total * total / floats.Dot(weights, weights)
		perWeight := math.Log1p(float64(len(points))/effective) * effective / total
		var best *suspect
		most := 0.0
		for i, s := range suspects {
			evidence := 0.0
			for _, d := range s.decoys {
				evidence += weights[d] * perWeight
			}
			// Of rules that explain about as much, the simplest is the likeliest to be the true one.
			if merit := evidence * math.Pow(0.9, s.complexity()); evidence > needed && merit > most {
				best, most = &suspects[i], merit
			}
		}
		if best == nil {
			break
		}
		rules = append(rules, best.Rule)
		for _, d := range best.decoys {
			weights[d] = 0
		}
		rake(sp, points, decoys, weights)
	}
	return rules, ctx.Err()
}

func (r Rule) complexity() float64 {
	if r.when == nil {
		return float64(len(r.quantity.params))
	}
	return float64(len(r.quantity.params)) + 1.5
}

// survey takes the range of each quantity under each condition for a rule, and keeps those that most decoys break.
func survey(ctx context.Context, sp space.Space, points, decoys []space.Point, rng *rand.Rand) (suspects []suspect, tests int) {
	type scope struct {
		when           *condition
		points, decoys []int32
	}
	meeting := func(all []space.Point, c *condition) (rows []int32) {
		for i, p := range all {
			if c == nil || p[c.param] == c.level {
				rows = append(rows, int32(i))
			}
		}
		return rows
	}
	var scopes []scope
	for _, c := range append([]*condition{nil}, conditions(sp)...) {
		if rows := meeting(points, c); len(rows) > 0 {
			scopes = append(scopes, scope{c, rows, meeting(decoys, c)})
		}
	}
	perDecoy := math.Log1p(float64(len(points)) / float64(len(decoys)))
	logged, drawn := make([]float64, len(points)), make([]float64, len(decoys))
	for _, q := range quantities(sp, rng) {
		if ctx.Err() != nil {
			break
		}
		for i, p := range points {
			logged[i] = q.at(p)
		}
		for i, p := range decoys {
			drawn[i] = q.at(p)
		}
		for _, s := range scopes {
			if s.when != nil && (slices.Contains(q.params, s.when.param) || len(q.params) > 1 && (!s.when.flag || !q.product)) {
				continue
			}
			low, high := math.Inf(1), 0.0
			for _, i := range s.points {
				if v := logged[i]; v < low || v > high {
					low, high = min(low, v), max(high, v)
				}
			}
			for _, r := range []Rule{{s.when, q, high, true}, {s.when, q, low, false}} {
				if r.upper && q.onlyLower || !r.upper && q.onlyUpper {
					continue
				}
				tests++
				var breaking []int32
				for _, i := range s.decoys {
					if r.beyond(drawn[i]) {
						breaking = append(breaking, i)
					}
				}
				if float64(len(breaking))*perDecoy > -math.Log(falseAlarm) {
					suspects = append(suspects, suspect{r, breaking})
				}
			}
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(len(b.decoys), len(a.decoys)) })
	return suspects[:min(len(suspects), mostSuspects)], tests
}

// rake reweights the remaining decoys until each parameter's values are as common
// as in the log. Otherwise a true rule, by making large values rare, would imply false ones.
func rake(sp space.Space, points, decoys []space.Point, weights []float64) {
	const bins = 16
	bin := func(p space.Point, j int) int { return p[j] * bins / max(bins, sp.Params[j].Levels()) }
	wanted := make([][bins]float64, len(sp.Params))
	for _, p := range points {
		for j := range p {
			wanted[j][bin(p, j)]++
		}
	}
	for range 4 {
		for j := range sp.Params {
			var have [bins]float64
			for i, p := range decoys {
				have[bin(p, j)] += weights[i]
			}
			for i, p := range decoys {
				if b := bin(p, j); have[b] > 0 {
					weights[i] *= wanted[j][b] / have[b]
				}
			}
		}
	}
}
