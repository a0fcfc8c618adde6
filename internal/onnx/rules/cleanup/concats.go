package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

var flattenConcat = rule{
	Name:    "flatten-concat",
	Doc:     "Concat(a, Concat(b, c)) => Concat(a, b, c)",
	Pattern: rewrite.MustParse("(Concat ...)"),
	Build: editParts(func(m match, _ *builder, axis int, parts []value) (flat []value, changed bool) {
		for _, part := range parts {
			// A part that is listed twice would double the list at every level.
			if n := m.Producer(part); n.Is("Concat") && m.Only(part) != nil && listedOnce(parts, part) {
				if own, ok := concatAxis(m, n); ok && own == axis {
					flat, changed = append(flat, m.Inputs(n)...), true
					continue
				}
			}
			flat = append(flat, part)
		}
		return flat, changed
	}),
	Example: func(s *sketch) {
		x, axis := someInput(s, 3), s.Int(0, 2)
		finish(s, s.Concat(axis, x, s.Concat(axis, s.Op("Neg", x), s.Op("Relu", x)), x))
	},
}

var dropEmptyParts = rule{
	Name:    "drop-empty-concat-inputs",
	Doc:     "Concat(a, empty, b) => Concat(a, b)",
	Pattern: rewrite.MustParse("(Concat ...)"),
	Build: editParts(func(m match, _ *builder, axis int, parts []value) ([]value, bool) {
		kept := slices.DeleteFunc(parts, func(v value) bool { return v.Dim(axis).Is(0) })
		return kept, len(kept) > 0 && len(kept) < len(m.Root().Inputs)
	}),
	Example: func(s *sketch) {
		x := someInput(s, 3)
		finish(s, s.Concat(1, x, s.Slice(x, 1, 1, 1), s.Op("Neg", x)))
	},
}

var joinSlices = rule{
	Name:    "join-adjacent-slices",
	Doc:     "Concat(..., x[i:j], x[j:k], ...) => Concat(..., x[i:k], ...)",
	Pattern: rewrite.MustParse("(Concat ...)"),
	Build: editParts(func(m match, g *builder, axis int, parts []value) (joined []value, changed bool) {
		for i := 0; i < len(parts); {
			x, whole := stretchOf(m, parts[i], axis)
			next := i + 1
			for ; x.Present() && next < len(parts); next++ {
				y, r := stretchOf(m, parts[next], axis)
				if y.Name != x.Name || r.Start != whole.End {
					break
				}
				whole.End = r.End
			}
			if next > i+1 {
				parts[i], changed = sliced(g, x, whole), true
			}
			joined, i = append(joined, parts[i]), next
		}
		return joined, changed
	}),
	Example: func(s *sketch) {
		x, cut := s.Input(batch(s), s.Int(6, 9)), s.Int(2, 4)
		parts := []value{s.Slice(x, 1, s.Int(0, 1), cut), s.Slice(x, 1, cut, build.Pick[int64](s, -1, build.End)), x}
		finish(s, s.Concat(1, parts[:s.Int(2, 3)]...))
	},
}

var joinSplit = rule{
	Name:    "join-split",
	Doc:     "Concat(..., all parts of Split(x), ...) => Concat(..., x, ...)",
	Pattern: rewrite.MustParse("(Concat ...)"),
	Build: editParts(func(m match, _ *builder, axis int, parts []value) ([]value, bool) {
		for i, part := range parts {
			n := m.Producer(part)
			if !n.Is("Split") || !slices.Equal(n.Outputs, m.Root().Inputs[i:min(i+len(n.Outputs), len(parts))]) {
				continue
			}
			if own, ok := infer.Axis(n.Int("axis", 0), part.Rank()); ok && own == axis {
				return slices.Replace(parts, i, i+len(n.Outputs), m.Input(n, 0)), true
			}
		}
		return nil, false
	}),
	Example: func(s *sketch) {
		a, b := s.Int(1, 3), s.Int(1, 3)
		x := s.Input(batch(s), a+b)
		finish(s, s.Concat(1, append(s.Split(x, 1, a, b), x)[:s.Int(2, 3)]...))
	},
}

// editParts makes the Build of a rule that gives a Concat other inputs.
func editParts(edit func(m match, g *builder, axis int, parts []value) ([]value, bool)) func(match, *builder) value {
	return func(m match, g *builder) value {
		axis, ok := concatAxis(m, m.Root())
		if !ok {
			return value{}
		}
		switch parts, changed := edit(m, g, axis, m.Inputs(m.Root())); {
		case !changed:
			return value{}
		case len(parts) == 1:
			return parts[0]
		default:
			return g.Like(m.Root(), parts...)
		}
	}
}

func listedOnce(parts []value, part value) bool {
	same := func(v value) bool { return v.Name == part.Name }
	return !slices.ContainsFunc(parts[slices.IndexFunc(parts, same)+1:], same)
}

// stretchOf returns x and a range within it, when v is that range and has no other user.
func stretchOf(m match, v value, axis int) (x value, r infer.Range) {
	n := m.Producer(v)
	if !n.Is("Slice") || m.Only(v) == nil {
		return value{}, r
	}
	x = m.Input(n, 0)
	ranges, ok := infer.Slices(n, m.Info)
	ranges = slices.DeleteFunc(ranges, func(r infer.Range) bool { return r.Whole(x.Dim(r.Axis)) })
	if !ok || len(ranges) != 1 || ranges[0].Axis != axis || ranges[0].Step != 1 || !x.Dim(axis).Known() {
		return value{}, r
	}
	first, count := ranges[0].Clamp(x.Dim(axis).N)
	return x, infer.Range{Axis: axis, Start: first, End: first + count, Step: 1}
}
