package feed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"
)

const (
	maxTrials   = 120 // for one point
	maxSettings = 16  // of the switches together
	maxProbes   = 48  // for one setting
)

// point is a way to call the model: everything but the random values.
type point struct {
	layout layout
	sizes  sizes
	fixed  map[string]float64 // inputs whose elements all have one value
	filler int                // index in fillers
}

type search struct {
	*Planner
	ctx      context.Context
	try      func(Feed) error
	verdicts map[string]error
	wasted   time.Duration
}

// first returns the first point on which the model runs, or the first failure.
func (s *search) first(points iter.Seq[point]) (found point, failure error) {
	trials := 0
	for at := range points {
		key := fmt.Sprint(at.sizes, at.fixed, at.filler)
		err, known := s.verdicts[key]
		if !known {
			start := time.Now()
			if err = fmt.Errorf("the inputs would take more than %d GiB", maxBytes>>30); s.affordable(at.sizes) {
				err = s.try(s.draw(at, 0))
			}
			if s.verdicts[key] = err; err != nil {
				s.wasted += time.Since(start)
			}
		}
		if err == nil {
			return at, nil
		}
		if failure == nil {
			failure = fmt.Errorf("at %s: %w", s.describe(at.sizes), err)
		}
		if trials++; trials >= maxTrials || s.wasted > s.options.Patience || s.ctx.Err() != nil {
			break
		}
	}
	if failure == nil {
		failure = errors.New("there is nothing to try")
	}
	return found, failure
}

// choices yields every way to pick one index below each length, those with the smallest sum first.
func choices(lengths []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		pick := make([]int, len(lengths))
		room := make([]int, len(lengths)+1) // the largest sum from each position on
		for i, n := range slices.Backward(lengths) {
			room[i] = room[i+1] + n - 1
		}
		var fill func(i, sum int) bool
		fill = func(i, sum int) bool {
			if i == len(pick) {
				return yield(pick)
			}
			for n := max(sum-room[i+1], 0); n <= min(sum, lengths[i]-1); n++ {
				if pick[i] = n; !fill(i+1, sum-n) {
					return false
				}
			}
			return true
		}
		for sum := 0; sum <= room[0] && fill(0, sum); {
			sum++
		}
	}
}

// steps gives how many sizes there are to try for each role. The width follows the height.
func (l layout) steps(count func(role) int) []int {
	lengths := slices.Repeat([]int{1}, int(roles))
	for r := range roles {
		if l.has(r) {
			lengths[leader(r)] = count(r)
		}
	}
	return lengths
}

func leader(r role) role {
	if r == width {
		return height
	}
	return r
}

// firstPoint completes the given sizes. Inputs that are not given keep their earlier size where they can.
func (s *search) firstPoint(given, earlier sizes) (point, error) {
	return s.first(s.guesses(given, earlier, s.settings()))
}

func (p *Planner) guesses(given, earlier sizes, settings []map[string]float64) iter.Seq[point] {
	ranks := []int{0}
	if slices.ContainsFunc(p.inputs, func(in *input) bool { return in.Shape == nil && given[in.Name] == nil }) {
		ranks = []int{2, 4, 3, 1, 0}
	}
	var layouts []layout
	for _, rank := range ranks {
		layouts = append(layouts, p.layout(given, rank))
	}
	ladders := p.ladders(layouts[0], given, earlier)
	lengths := slices.Concat(layouts...).steps(func(r role) int { return len(ladders[r]) })
	return func(yield func(point) bool) {
		seen, picks := map[string]bool{}, 0
		for pick := range choices(append(lengths, len(layouts), len(settings), p.fillerCount())) {
			at := point{layout: layouts[pick[roles]], fixed: settings[pick[roles+1]], filler: pick[roles+2]}
			at.sizes = p.resolve(at.layout, given, func(_, _ int, r role) int64 {
				return ladders[r][min(pick[leader(r)], len(ladders[r])-1)]
			})
			key := fmt.Sprint(at.sizes, pick[roles+1:])
			// Given sizes make many picks alike.
			if picks++; picks > 20*maxTrials || !seen[key] && !yield(at) {
				return
			}
			seen[key] = true
		}
	}
}

// ladders is usual, led by what the user's sizes and the model's fixed ones suggest.
func (p *Planner) ladders(l layout, given, earlier sizes) [roles][]int64 {
	hints := map[role]int64{}
	for _, known := range []sizes{earlier, given} {
		for k, axes := range l {
			for i, a := range axes {
				if dims := known[p.inputs[k].Name]; a.symbol != "" && len(dims) == len(axes) {
					hints[a.role] = dims[i]
				}
			}
		}
	}
	for _, axes := range l {
		if _, ok := hints[width]; !ok && len(axes) == 4 && axes[3].role == width && axes[2].symbol == "" {
			if hints[width] = axes[2].fixed; axes[2].fixed <= 64 {
				hints[width] = 320 // a line of text
			}
		}
	}
	ladders := usual
	for r := range roles {
		n, ok := hints[r]
		if !ok && leader(r) == height && hints[height]+hints[width] > 0 {
			n, ok = usual[r][0], true // keeps the pairs aligned
		}
		if ok {
			ladders[r] = append([]int64{n}, usual[r]...)
		}
	}
	return ladders
}

// resized returns a point with each dynamic axis mapped to a new size.
func (p *Planner) resized(at point, size func(r role, n int64) int64) point {
	old := at.sizes
	at.sizes = p.resolve(at.layout, nil, func(k, i int, r role) int64 { return size(r, old[p.inputs[k].Name][i]) })
	return at
}

// neighbours yields other sizes than a point's, those that change every axis first.
func (p *Planner) neighbours(from point) []point {
	type ranked struct {
		point
		kept int
	}
	var all []ranked
	for pick := range choices(from.layout.steps(func(r role) int { return len(alternatives(r, 3)) })) {
		kept := map[role]bool{}
		at := p.resized(from, func(r role, n int64) int64 {
			options := alternatives(r, n)
			next := options[min(pick[leader(r)], len(options)-1)]
			if next == n {
				kept[leader(r)] = true
			}
			return next
		})
		if !at.sizes.equal(from.sizes) && !slices.ContainsFunc(all, func(r ranked) bool { return r.sizes.equal(at.sizes) }) {
			all = append(all, ranked{at, len(kept)})
		}
		if len(all) >= maxTrials {
			break
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.kept - b.kept })
	points := make([]point, len(all))
	for i, r := range all {
		points[i] = r.point
	}
	return points
}

func (s *search) secondPoint(from point) (point, bool) {
	points := s.neighbours(from)
	// Text recognizers declare any height and accept one.
	if from.layout.has(height) && from.layout.has(width) {
		wider := s.resized(from, func(r role, n int64) int64 {
			if r == height {
				return n
			}
			return alternatives(r, n)[0]
		})
		i := slices.IndexFunc(points, func(at point) bool { return !s.differsIn(at, from, height) })
		points = slices.Insert(points, max(i, min(1, len(points))), wider)
	}
	at, err := s.first(slices.Values(points))
	return at, err == nil
}

func (p *Planner) differsIn(a, b point, r role) bool {
	for k, axes := range a.layout {
		for i, x := range axes {
			if name := p.inputs[k].Name; x.symbol != "" && x.role == r && a.sizes[name][i] != b.sizes[name][i] {
				return true
			}
		}
	}
	return false
}

func (p *Planner) dynamic() bool {
	return slices.ContainsFunc(p.layout(nil, 1), func(axes []axis) bool {
		return slices.ContainsFunc(axes, func(a axis) bool { return a.symbol != "" })
	})
}

// settings lists ways to set the switches, the usual one first. The user's data says what is usual.
func (p *Planner) settings() (all []map[string]float64) {
	var names []string
	var values [][]float64
	var lengths []int
	for _, in := range p.inputs {
		if options := in.switchValues(); len(options) > 0 {
			if len(p.own) > 0 && p.own[0][in.Name].Len() > 0 {
				options = unique(append([]float64{p.own[0][in.Name].Float(0)}, options...))
			}
			names, values, lengths = append(names, in.Name), append(values, options), append(lengths, len(options))
		}
	}
	for pick := range choices(lengths) {
		setting := map[string]float64{}
		for i, name := range names {
			setting[name] = values[i][pick[i]]
		}
		if all = append(all, setting); len(all) == maxSettings {
			break
		}
	}
	return all
}

// steeredPoints finds a size for each other setting of the switches, since a branch may need its own.
func (s *search) steeredPoints(from point) (points []point) {
	for _, setting := range s.settings() {
		if maps.Equal(setting, from.fixed) {
			continue
		}
		start := from
		start.fixed = setting
		near := append([]point{start}, s.neighbours(start)...)
		at, err := s.first(slices.Values(near[:min(len(near), maxTrials/4)]))
		if err != nil {
			at, err = s.first(s.guesses(nil, nil, []map[string]float64{setting}))
		}
		if err == nil {
			points = append(points, at)
		}
	}
	return points
}

// probes lists cases that might turn an If: sizes and values on both sides of
// the constants in its condition.
func (p *Planner) probes(from point) (cases []Case) {
	for _, in := range p.inputs {
		if !in.steers || len(in.switchValues()) > 0 || !in.Type.Numeric() {
			continue
		}
		if in.Type.IsFloat() {
			cases = append(cases, p.newCase(from, negativeStyle, Probe))
		}
		for _, v := range unique(append(in.around(), 0, 1, -1, 100, -100)) {
			at := from
			at.fixed = maps.Clone(from.fixed)
			at.fixed[in.Name] = v
			c := p.newCase(at, 0, Probe)
			c.Wide = true
			cases = append(cases, c)
		}
	}
	cases = cases[:min(len(cases), maxProbes)]
	seen := []sizes{from.sizes}
	for _, limit := range p.sizeLimits {
		for _, n := range []int64{limit, limit + 1, limit - 1} {
			for r := range total {
				at := p.resized(from, func(of role, old int64) int64 {
					if of == r && n > 0 {
						return n
					}
					return old
				})
				if len(seen) <= maxProbes && !slices.ContainsFunc(seen, at.sizes.equal) && p.growth(from, at) <= 16 {
					seen, cases = append(seen, at.sizes), append(cases, p.newCase(at, 0, Probe))
				}
			}
		}
	}
	return cases
}

// growth is how many times larger the inputs become. Anything under 64 KiB counts as that much.
func (p *Planner) growth(from, to point) float64 {
	before, after := 0.0, 0.0
	for _, in := range p.inputs {
		before += byteSize(in.Type, from.sizes[in.Name])
		after += byteSize(in.Type, to.sizes[in.Name])
	}
	return after / max(before, 64<<10)
}

func unique[T comparable](values []T) (out []T) {
	seen := map[T]bool{}
	for _, v := range values {
		if !seen[v] {
			seen[v], out = true, append(out, v)
		}
	}
	return out
}
