package legal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// condition picks the designs with one level of a parameter.
type condition struct {
	param, level int
	flag         bool // the parameter switches between a few modes
	text         string
}

// quantity is a function of a design that a rule may bound. It is never negative, and a claim is 0 or 1.
type quantity struct {
	params               []int
	at                   func(space.Point) float64
	text                 func(bound float64, upper bool) string
	product              bool
	onlyLower, onlyUpper bool
}

const (
	fewLevels  = 8
	mostOfKind = 300
)

func spell(p space.Param, level int) string {
	if p.Values[level] == "" {
		return "empty"
	}
	return p.Values[level]
}

func conditions(sp space.Space) (all []*condition) {
	for i, p := range sp.Params {
		if p.Levels() == 1 || p.Levels() > fewLevels {
			continue
		}
		for level := range p.Levels() {
			all = append(all, &condition{i, level, p.Levels() == 2 || !p.Ordered(), p.Name + " = " + spell(p, level)})
		}
	}
	return all
}

func quantities(sp space.Space, rng *rand.Rand) (all []*quantity) {
	var positive, whole []int
	for i, p := range sp.Params {
		if p.Levels() == 1 {
			continue
		}
		all = append(all, ofOne(i, p)...)
		if p.Ordered() && !p.Unset && p.Numbers[0] > 0 {
			positive = append(positive, i)
			if counts(p) {
				whole = append(whole, i)
			}
		}
	}
	for size := 2; size <= 4; size++ {
		for _, set := range subsets(positive, size, rng) {
			all = append(all, ratio(sp, set, nil))
			for i := 0; size < 4 && i < size*(size-1)/2; i++ {
				all = append(all, ratio(sp, without(set, i), set[i:i+1]))
			}
		}
	}
	for size := 2; size <= 3; size++ {
		for _, set := range subsets(whole, size, rng) {
			for i := range set {
				all = append(all, multiple(sp, set[i:i+1], without(set, i)))
			}
		}
	}
	return all
}

func without(set []int, i int) []int { return slices.Concat(set[:i], set[i+1:]) }

func counts(p space.Param) bool {
	return p.Ordered() && !p.Unset && !slices.ContainsFunc(p.Numbers, func(x float64) bool { return x < 1 || x != math.Trunc(x) || x > 1<<30 })
}

// subsets are all of a size, or a sample if there are too many.
func subsets(of []int, size int, rng *rand.Rand) (sets [][]int) {
	if len(of) < size {
		return nil
	}
	if combin.Binomial(len(of), size) <= mostOfKind {
		sets = combin.Combinations(len(of), size)
	} else {
		for range mostOfKind {
			sets = append(sets, slices.Sorted(slices.Values(rng.Perm(len(of))[:size])))
		}
	}
	for _, set := range sets {
		for i, j := range set {
			set[i] = of[j]
		}
	}
	return sets
}

func comparison(upper bool) string {
	if upper {
		return " <= "
	}
	return " >= "
}

// claim is a quantity that is 1 where it holds, so that an upper bound denies it.
func claim(params []int, yes, no string, holds func(space.Point) bool) *quantity {
	return &quantity{
		params: params,
		at: func(p space.Point) float64 {
			if holds(p) {
				return 1
			}
			return 0
		},
		text: func(_ float64, upper bool) string {
			if upper {
				return no
			}
			return yes
		},
	}
}

func ofOne(i int, p space.Param) (all []*quantity) {
	if !p.Ordered() || p.Levels() == 2 {
		for level := range min(p.Levels(), 4*fewLevels) {
			value := spell(p, level)
			all = append(all, claim([]int{i}, p.Name+" = "+value, p.Name+" != "+value, func(x space.Point) bool { return x[i] == level }))
		}
		return all
	}
	all = append(all, &quantity{
		params: []int{i},
		at:     func(x space.Point) float64 { return float64(x[i]) },
		text:   func(bound float64, upper bool) string { return p.Name + comparison(upper) + spell(p, int(bound)) },
	})
	for by := int64(2); counts(p) && by <= 256 && float64(2*by) < p.Numbers[p.Levels()-1]; by *= 2 {
		all = append(all, claim([]int{i}, fmt.Sprintf("%s is a multiple of %d", p.Name, by), fmt.Sprintf("%s is no multiple of %d", p.Name, by),
			func(x space.Point) bool { return int64(p.Numbers[x[i]])%by == 0 }))
	}
	return all
}

func product(sp space.Space, params []int, x space.Point) float64 {
	value := 1.0
	for _, i := range params {
		value *= sp.Params[i].Numbers[x[i]]
	}
	return value
}

func productText(sp space.Space, params []int) string {
	var names []string
	for _, i := range params {
		names = append(names, sp.Params[i].Name)
	}
	return strings.Join(names, " * ")
}

func ratio(sp space.Space, above, below []int) *quantity {
	name := productText(sp, above)
	if below != nil {
		name += " / " + productText(sp, below)
	}
	return &quantity{
		params: slices.Concat(above, below), product: below == nil,
		// A resource limits a long product from above, and nothing does from below.
		onlyUpper: below == nil && len(above) > 2,
		at:        func(x space.Point) float64 { return product(sp, above, x) / product(sp, below, x) },
		text: func(bound float64, upper bool) string {
			return name + comparison(upper) + strconv.FormatFloat(bound, 'g', 10, 64)
		},
	}
}

func multiple(sp space.Space, of, by []int) *quantity {
	q := claim(slices.Concat(of, by), productText(sp, of)+" is a multiple of "+productText(sp, by), "",
		func(x space.Point) bool { return int64(product(sp, of, x))%int64(product(sp, by, x)) == 0 })
	q.onlyLower = true
	return q
}
