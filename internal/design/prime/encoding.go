package prime

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// mostKnots bounds the embeddings of an ordered parameter. Levels between two knots interpolate them.
const mostKnots = 16

// encoding turns designs and contexts into the network's inputs.
type encoding struct {
	space  space.Space
	tokens []token
	// For each knot: its token, and its place from −1 to 1 on an ordered parameter's scale.
	owners    []int32
	positions []float32
	contexts  []setting
}

// token is a parameter that varies.
type token struct {
	param  int
	places []place // for each level
}

// place lies a share of the way from one knot to another.
type place struct {
	below, above int32
	share        float32
}

// setting is what the network knows of a context.
type setting struct {
	vector []float32
	// standIns are the contexts whose predictions are averaged for this one:
	// itself, or all logged ones if neither rows nor features describe it.
	standIns []int
}

// newEncoding is told which contexts have a feasible row.
func newEncoding(d space.Data, logged []int) *encoding {
	e := &encoding{space: d.Space, contexts: settings(d, logged)}
	for k, p := range d.Space.Params {
		if p.Levels() > 1 {
			e.tokens = append(e.tokens, token{k, e.addKnots(p)})
		}
	}
	return e
}

func (e *encoding) addKnots(p space.Param) []place {
	add := func(position float64) int32 {
		e.owners, e.positions = append(e.owners, int32(len(e.tokens))), append(e.positions, float32(position))
		return int32(len(e.owners) - 1)
	}
	places, first := make([]place, p.Levels()), int32(len(e.owners))
	interpolated := p.Ordered() && p.Levels() > mostKnots
	if interpolated {
		for i := range mostKnots {
			add(2*float64(i)/(mostKnots-1) - 1)
		}
	}
	for level, at := range p.Positions() {
		switch {
		case !p.Ordered() || p.Unset && level == 0:
			knot := add(0)
			places[level] = place{knot, knot, 0}
		case interpolated:
			whole, share := math.Modf(at * (mostKnots - 1))
			places[level] = place{first + int32(whole), first + min(int32(whole)+1, mostKnots-1), float32(share)}
		default:
			knot := add(2*at - 1)
			places[level] = place{knot, knot, 0}
		}
	}
	return places
}

// settings describes contexts by their features if those tell the logged ones apart, and otherwise by name alone.
func settings(d space.Data, logged []int) []setting {
	all := make([]setting, max(len(d.Contexts), 1))
	featured := len(logged) > 1
	for i, c := range logged {
		featured = featured && len(d.Contexts[c].Features) > 0 && !slices.ContainsFunc(logged[:i], func(other int) bool {
			return slices.Equal(d.Contexts[c].Features, d.Contexts[other].Features)
		})
	}
	for c := range all {
		s := setting{standIns: logged}
		at := slices.Index(logged, c)
		switch {
		case featured:
			s.vector = make([]float32, len(d.Features))
			if len(d.Contexts[c].Features) > 0 {
				s.standIns = []int{c}
				for f := range s.vector {
					s.vector[f] = standardFeature(d.Contexts, logged, c, f)
				}
			}
		case len(logged) > 1:
			if s.vector = make([]float32, len(logged)); at >= 0 {
				s.vector[at], s.standIns = 1, []int{c}
			}
		}
		all[c] = s
	}
	return all
}

// standardFeature measures feature f of context c against the logged contexts', by ratios if all of those are positive.
func standardFeature(contexts []space.Context, logged []int, c, f int) float32 {
	value, values := contexts[c].Features[f], make([]float64, len(logged))
	for i, other := range logged {
		values[i] = contexts[other].Features[f]
	}
	if slices.Min(values) == slices.Max(values) {
		return 0
	}
	if slices.Min(values) > 0 {
		value = math.Log(max(value, 0))
		for i := range values {
			values[i] = math.Log(values[i])
		}
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	if !(deviation > 0) || math.IsInf(deviation, 0) {
		return 0
	}
	// Far beyond the logged contexts the network's output means nothing.
	const farthest = 3
	return float32(min(max((value-mean)/deviation, -farthest), farthest))
}
