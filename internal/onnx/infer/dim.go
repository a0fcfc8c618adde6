package infer

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// A Dim's Sym is a sorted product of factors, each of which is one of:
//
//	batch       a dim_param that is a plain word
//	x[2]        an input's dimension that has no usable name
//	#digest     a function of other dimensions
//	min(a,512)  the smaller of a size and a number
//	(a|b)       what a and b broadcast to
//
// A factor is never negative unless it carries markSigned. One that depends on
// the data of some node carries markLocal, and means nothing outside that
// node's graph.
const (
	markSigned = "~"
	markLocal  = "@"

	maxSymbol = 160 // bytes
	maxWord   = 48  // bytes
)

var (
	unknown = graph.Unknown
	zero    = graph.Fixed(0)
	one     = graph.Fixed(1)
)

func isUnknown(d graph.Dim) bool { return d.Sym == unknown.Sym }

func nonNegative(d graph.Dim) bool {
	return d.N >= 0 && !isUnknown(d) && !strings.Contains(d.Sym, markSigned)
}

// neverOne reports whether a size differs from 1 for every input.
func neverOne(d graph.Dim) bool { return !isUnknown(d) && d.N != 1 && d.N != -1 }

// isWord reports whether a name from the file can stand in a symbol as it is.
func isWord(s string) bool {
	return s != "" && len(s) <= maxWord && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.'
	})
}

// digest names the value of a function. Equal arguments give equal names.
func digest(mark, function string, args ...graph.Dim) graph.Dim {
	var buffer [256]byte
	text := append(binary.AppendUvarint(buffer[:0], uint64(len(function))), function...)
	for _, d := range args {
		if isUnknown(d) {
			return unknown
		}
		if strings.Contains(d.Sym, markLocal) && !strings.Contains(mark, markLocal) {
			mark += markLocal
		}
		text = append(binary.AppendUvarint(binary.AppendVarint(text, d.N), uint64(len(d.Sym))), d.Sym...)
	}
	sum := xxh3.Hash128(text).Bytes()
	var name [16]byte
	base64.RawURLEncoding.Encode(name[:], sum[:12])
	return graph.Symbol("#" + mark + string(name[:]))
}

// derive names the value of a function that is never negative.
func derive(function string, args ...graph.Dim) graph.Dim { return digest("", function, args...) }

// deriveLike names the value of a function that is negative only if an argument is.
func deriveLike(function string, args ...graph.Dim) graph.Dim {
	for _, d := range args {
		if !nonNegative(d) {
			return digest(markSigned, function, args...)
		}
	}
	return derive(function, args...)
}

// fresh names a dimension of a value about which nothing else is known.
func fresh(value string, axis int) graph.Dim {
	return digest(markLocal, value, graph.Fixed(int64(axis)))
}

func factors(d graph.Dim) []string {
	if d.Known() {
		return nil
	}
	return strings.Split(d.Sym, "*")
}

func ordered(a, b graph.Dim) (graph.Dim, graph.Dim) {
	if a.Sym > b.Sym || a.Sym == b.Sym && a.N > b.N {
		return b, a
	}
	return a, b
}

func checkedMul(a, b int64) (int64, bool) {
	p := a * b
	return p, a == 0 || p/a == b && (a != -1 || b != math.MinInt64)
}

func checkedAdd(a, b int64) (int64, bool) {
	s := a + b
	return s, (s > a) == (b > 0)
}

// Mul multiplies two dimensions. The result is Unknown when it overflows.
func Mul(a, b graph.Dim) graph.Dim {
	n, ok := checkedMul(a.N, b.N)
	switch {
	case !ok:
		return unknown
	case n == 0:
		return zero
	case isUnknown(a) || isUnknown(b):
		return unknown
	case a.Known() || b.Known():
		return graph.Dim{N: n, Sym: a.Sym + b.Sym}
	case len(a.Sym)+len(b.Sym) >= maxSymbol:
		a, b = ordered(a, b)
		return deriveLike("*", a, b)
	}
	all := append(factors(a), factors(b)...)
	slices.Sort(all)
	return graph.Dim{N: n, Sym: strings.Join(all, "*")}
}

// Add adds two dimensions. The result is Unknown when it overflows.
func Add(a, b graph.Dim) graph.Dim {
	switch {
	case isUnknown(a) || isUnknown(b):
		return unknown
	case a.Is(0):
		return b
	case b.Is(0):
		return a
	case a.Sym != b.Sym:
		a, b = ordered(a, b)
		return deriveLike("+", a, b)
	}
	switch n, ok := checkedAdd(a.N, b.N); {
	case !ok:
		return unknown
	case n == 0:
		return zero
	default:
		return graph.Dim{N: n, Sym: a.Sym}
	}
}

func sub(a, b graph.Dim) graph.Dim { return Add(a, Mul(b, graph.Fixed(-1))) }

// Quotient returns a/b when b divides a for every input on which b is not 0.
func Quotient(a, b graph.Dim) (graph.Dim, bool) {
	if isUnknown(a) || isUnknown(b) || b.N == 0 || a.N == math.MinInt64 || a.N%b.N != 0 {
		return unknown, false
	}
	if a, b = cancel(a, b); a.N == 0 {
		return zero, true
	} else if !b.Known() {
		return unknown, false
	}
	return graph.Dim{N: a.N / b.N, Sym: a.Sym}, true
}

// cancel removes the symbolic factors that a and b share.
func cancel(a, b graph.Dim) (graph.Dim, graph.Dim) {
	switch {
	case a.Known() || b.Known() || isUnknown(a):
		return a, b
	case a.Sym == b.Sym:
		return graph.Fixed(a.N), graph.Fixed(b.N)
	}
	top, bottom := factors(a), []string(nil)
	for _, f := range factors(b) {
		if i := slices.Index(top, f); i >= 0 {
			top = slices.Delete(top, i, i+1)
		} else {
			bottom = append(bottom, f)
		}
	}
	return graph.Dim{N: a.N, Sym: strings.Join(top, "*")}, graph.Dim{N: b.N, Sym: strings.Join(bottom, "*")}
}

// div divides as C does, towards zero.
func div(a, b graph.Dim) graph.Dim {
	if q, ok := Quotient(a, b); ok {
		return q
	}
	switch a, b = cancel(a, b); {
	case b.N == 0 || a.N == math.MinInt64:
		return unknown
	case a.Known() && b.Known():
		return graph.Fixed(a.N / b.N)
	default:
		return deriveLike("/", a, b)
	}
}

// vanishesWith reports whether a is 0 whenever b is.
func vanishesWith(a, b graph.Dim) bool {
	if a.Is(0) || b.Known() {
		return a.Is(0) || b.N != 0
	}
	have := factors(a)
	return !isUnknown(b) && !slices.ContainsFunc(factors(b), func(f string) bool { return !slices.Contains(have, f) })
}

// Count is the number of elements in a tensor of this shape.
func Count(s graph.Shape) graph.Dim {
	if s == nil {
		return unknown
	}
	n := one
	for _, d := range s {
		n = Mul(n, d)
	}
	return n
}

// operand spells a size so that it can stand inside another factor.
func operand(d graph.Dim) string {
	if d.N == 1 && len(d.Sym) <= maxWord && !strings.ContainsAny(d.Sym, "*|") {
		return d.Sym
	}
	return derive("=", d).Sym
}

// atMost is the smaller of a size and a limit that is not negative.
func atMost(d graph.Dim, limit int64) graph.Dim {
	switch {
	case d.Known() || limit == 0:
		return graph.Fixed(min(d.N, limit))
	case isUnknown(d):
		return unknown
	case limit == 1:
		return derive("min1", d) // unlike a larger limit, this one broadcasts against any size
	default:
		return graph.Symbol("min(" + operand(d) + "," + strconv.FormatInt(limit, 10) + ")")
	}
}

// broadcastDim reports false when the two sizes never broadcast.
func broadcastDim(a, b graph.Dim) (graph.Dim, bool) {
	switch {
	case a == b || b.Is(1):
		return a, true
	case a.Is(1):
		return b, true
	case a.Known():
		return a, !b.Known()
	case b.Known():
		return b, true
	case isUnknown(a) || isUnknown(b):
		return unknown, true
	}
	switch a, b = ordered(a, b); {
	case neverOne(a):
		return a, true
	case neverOne(b):
		return b, true
	}
	// Position tables are cut to the sequence's length: min(s,512) broadcasts against s only as s.
	if strings.HasPrefix(a.Sym, "min("+operand(b)+",") && !strings.Contains(a.Sym, "*") {
		return b, true
	}
	if strings.HasPrefix(b.Sym, "min("+operand(a)+",") && !strings.Contains(b.Sym, "*") {
		return a, true
	}
	all := append(alternatives(a), alternatives(b)...)
	slices.Sort(all)
	if set := "(" + strings.Join(slices.Compact(all), "|") + ")"; len(set) <= maxSymbol {
		return graph.Symbol(set), true
	}
	return derive("|", a, b), true
}

// alternatives lists the sizes that were broadcast to give d.
func alternatives(d graph.Dim) []string {
	if d.Sym[0] == '(' && d.Sym[len(d.Sym)-1] == ')' && !strings.Contains(d.Sym, "*") {
		return strings.Split(d.Sym[1:len(d.Sym)-1], "|")
	}
	return []string{operand(d)}
}

// Broadcast returns the shape of an elementwise operation on the given ones. It
// is nil when a rank is unknown or the shapes do not fit.
func Broadcast(shapes ...graph.Shape) graph.Shape {
	rank := 0
	for _, s := range shapes {
		if s == nil {
			return nil
		}
		rank = max(rank, len(s))
	}
	out := filled(rank, one)
	for _, s := range shapes {
		for i, d := range s {
			at, ok := rank-len(s)+i, false
			if out[at], ok = broadcastDim(out[at], d); !ok {
				return nil
			}
		}
	}
	return out
}

// either picks the more telling of two sizes that an operator requires to be equal.
func either(a, b graph.Dim) graph.Dim {
	if isUnknown(a) || b.Known() && !a.Known() {
		return b
	}
	return a
}

func filled(rank int, d graph.Dim) graph.Shape {
	if rank < 0 {
		return nil
	}
	s := make(graph.Shape, rank)
	for i := range s {
		s[i] = d
	}
	return s
}

// join is slices.Concat that never gives nil, which would be an unknown rank.
func join(parts ...graph.Shape) graph.Shape {
	if s := slices.Concat(parts...); s != nil {
		return s
	}
	return graph.Shape{}
}

// replace returns a copy of s with one dimension changed.
func replace(s graph.Shape, axis int, d graph.Dim) graph.Shape {
	s = slices.Clone(s)
	s[axis] = d
	return s
}
