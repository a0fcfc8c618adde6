package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxRegion bounds the elementwise nodes between two Transposes that cancel.
const maxRegion = 16

var cancelTransposes = rule{
	Name:    "cancel-transposes",
	Doc:     "Transpose(Transpose(x, p), the inverse of p) => x",
	Pattern: rewrite.MustParse("(Transpose (Transpose:inner ?x))"),
	Shared:  true,
	When:    func(m match) bool { return undoes(m, m.Node("inner")) },
	Build:   keepX,
	Example: func(s *sketch) {
		perm, inverse := somePerm(s, 4)
		y := s.Transpose(someInput(s, 4), perm...)
		s.Output(y)
		finish(s, s.Transpose(y, inverse...))
	},
}

var mergeTransposes = rule{
	Name:    "merge-transposes",
	Doc:     "Transpose(Transpose(x, p), q) => Transpose(x, p[q])",
	Pattern: rewrite.MustParse("(Transpose (Transpose:inner ?x))"),
	Build: func(m match, g *builder) value {
		if perm := combinedPerm(m, m.Node("inner")); perm != nil {
			return g.Transpose(m.Value("x"), perm...)
		}
		return value{}
	},
	Example: func(s *sketch) {
		perm, _ := somePerm(s, 4)
		finish(s, s.Transpose(s.Op("Transpose", someInput(s, 4)), perm...))
	},
}

var cancelDistantTransposes = rule{
	Name:    "cancel-transposes-around-elementwise",
	Doc:     "Transpose(f(Transpose(x, p), ...), the inverse of p) => f(x, ...), for elementwise f",
	Pattern: rewrite.MustParse("(Transpose ?y)"),
	Build: func(m match, g *builder) value {
		perm, ok := infer.Perm(m.Root(), m.Info)
		r := region{m: m, perm: perm, moved: map[string]value{}}
		if !ok || !r.collect(m.Value("y")) || len(r.moved) == 0 || !r.closed() {
			return value{}
		}
		return r.move(g, m.Value("y"))
	},
	Example: func(s *sketch) {
		perm, inverse := somePerm(s, 4)
		x := s.Input(someDims(s, 4)...)
		y := s.Op("Add", s.Transpose(x, perm...), s.Transpose(s.Op("Neg", x), perm...))
		y = s.Op("Mul", y, factors(s, perChannel(s, y, int(s.Int(0, 3)))...))
		finish(s, s.Transpose(s.Op("Sub", y, s.Clip(y, -1, 2)), inverse...))
	},
}

var transposeToReshape = rule{
	Name:    "transpose-to-reshape",
	Doc:     "a Transpose that moves only axes of size 1 => Reshape",
	Pattern: rewrite.MustParse("(Transpose ?x)"),
	When: func(m match) bool {
		perm, ok := infer.Perm(m.Root(), m.Info)
		moved := slices.DeleteFunc(perm, func(axis int64) bool { return m.Value("x").Dim(int(axis)).Is(1) })
		return ok && slices.IsSorted(moved) && !m.Only(m.Result()).Is("Transpose")
	},
	Build: func(m match, g *builder) value { return reshaped(g, m.Value("x"), m.Result().Shape, -1) },
	Example: func(s *sketch) {
		x := s.Input(batch(s), s.Int(2, 4), s.Int(2, 4), 1)
		finish(s, s.Transpose(x, build.Pick(s, []int64{0, 3, 1, 2}, []int64{3, 0, 1, 2})...))
	},
}

// combinedPerm is the permutation of inner followed by the root, or nil.
func combinedPerm(m match, inner *graph.Node) []int64 {
	first, firstOK := infer.Perm(inner, m.Info)
	perm, ok := infer.Perm(m.Root(), m.Info)
	if !ok || !firstOK || len(first) != len(perm) {
		return nil
	}
	for i, axis := range perm {
		perm[i] = first[axis]
	}
	return perm
}

func undoes(m match, inner *graph.Node) bool {
	perm := combinedPerm(m, inner)
	return perm != nil && slices.IsSorted(perm)
}

// region is the elementwise nodes above a Transpose, up to the Transposes that it undoes.
type region struct {
	m     match
	perm  []int64
	nodes []*graph.Node
	// moved maps a value to its transpose.
	moved map[string]value
}

// collect reports whether v can be had transposed without a Transpose.
func (r *region) collect(v value) bool {
	n := r.m.Producer(v)
	switch {
	case !v.Present() || v.Rank() == 0 || slices.Contains(r.nodes, n):
		return true
	case v.Const != nil:
		return v.Rank() <= len(r.perm) && v.Const.Movable() && rewritable(r.m, v)
	case n.Is("Transpose"):
		r.moved[v.Name] = r.m.Input(n, 0)
		return undoes(r.m, n)
	case n == nil || !infer.IsElementwise(n) || v.Rank() != len(r.perm) || len(r.nodes) == maxRegion:
		return false
	}
	r.nodes = append(r.nodes, n)
	return !slices.ContainsFunc(r.m.Inputs(n), func(in value) bool { return !r.collect(in) })
}

// closed reports whether the region's nodes die with the root.
func (r *region) closed() bool {
	outside := func(n *graph.Node) bool { return n != r.m.Root() && !slices.Contains(r.nodes, n) }
	return !slices.ContainsFunc(r.nodes, func(n *graph.Node) bool {
		v := r.m.Output(n, 0)
		return r.m.Escapes(v) || slices.ContainsFunc(r.m.Users(v), outside)
	})
}

func (r *region) move(g *builder, v value) value {
	if done, ok := r.moved[v.Name]; ok {
		return done
	}
	if !v.Present() || v.Rank() == 0 || v.Const != nil && v.Const.Len() == 1 {
		return v
	}
	if c := v.Const; c != nil {
		dims := append(slices.Repeat([]int64{1}, len(r.perm)-c.Rank()), c.Dims...)
		return g.Const(c.Reshape(dims...).Transpose(r.perm...))
	}
	inputs := r.m.Inputs(r.m.Producer(v))
	for i, in := range inputs {
		inputs[i] = r.move(g, in)
	}
	r.moved[v.Name] = g.Like(r.m.Producer(v), inputs...)
	return r.moved[v.Name]
}

func somePerm(s *sketch, rank int64) (perm, inverse []int64) {
	perm, inverse = tensor.Span(0, rank), make([]int64, rank)
	s.Rand.Shuffle(len(perm), func(i, j int) { perm[i], perm[j] = perm[j], perm[i] })
	for i, axis := range perm {
		inverse[axis] = int64(i)
	}
	return perm, inverse
}
