package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A word is a general register that holds a count or an address.
type word = reg.GPVirtual

func (e *emitter) load(c gotypes.Component) word {
	r := e.GP64()
	e.Load(c, r)
	return r
}

func (e *emitter) integer(param string) word { return e.load(e.Param(param)) }
func (e *emitter) base(slice string) word    { return e.load(e.Param(slice).Base()) }
func (e *emitter) length(slice string) word  { return e.load(e.Param(slice).Len()) }

// stride loads a count of float32 values as bytes.
func (e *emitter) stride(param string) word {
	r := e.integer(param)
	e.SHLQ(operand.U8(2), r)
	return r
}

func (e *emitter) address(param string) operand.Mem {
	b, err := e.Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

func (e *emitter) scalar(param string) vector { return e.broadcast(e.address(param)) }

func (e *emitter) clone(r word) word {
	c := e.GP64()
	e.MOVQ(r, c)
	return c
}

func (e *emitter) counter() word {
	r := e.GP64()
	e.XORQ(r, r)
	return r
}

// advance moves each pointer on by n values.
func (e *emitter) advance(n word, pointers ...word) {
	for _, p := range pointers {
		e.LEAQ(operand.Mem{Base: p, Index: n, Scale: 4}, p)
	}
}

func (e *emitter) label(name string) operand.LabelRef {
	e.labels++
	return operand.LabelRef(fmt.Sprint(name, e.labels))
}

func (e *emitter) mark(l operand.LabelRef) { e.Label(string(l)) }

// unless emits body, and a jump over it on the flags as they stand.
func (e *emitter) unless(jump func(operand.Op), body func()) {
	skip := e.label("skip")
	jump(skip)
	body()
	e.mark(skip)
}

// when emits body to run if the bool parameter is set.
func (e *emitter) when(param string, body func()) {
	e.CMPB(e.address(param), operand.U8(0))
	e.unless(e.JE, body)
}

// eitherWay emits body for both values of the parameter add, which keeps the test out of its loops.
func (e *emitter) eitherWay(body func(add bool)) {
	done := e.label("done")
	e.when("add", func() {
		body(true)
		e.JMP(done)
	})
	body(false)
	e.mark(done)
}

// repeat emits body to run n times, and uses n up.
func (e *emitter) repeat(n word, body func()) {
	e.TESTQ(n, n)
	e.unless(e.JLE, func() {
		top := e.label("loop")
		e.mark(top)
		body()
		e.DECQ(n)
		e.JNE(top)
	})
}

// A span is a run of values: some whole vectors, then a masked tail.
type span struct {
	e        *emitter
	n, whole word
	mask     reg.Register
}

func (e *emitter) span(n word) span {
	whole, rest := e.clone(n), e.clone(n)
	e.ANDQ(operand.I8(-e.lanes), whole)
	e.SUBQ(whole, rest)
	return span{e, n, whole, e.firstLanes(rest)}
}

// A cursor is one vector's place in a span.
type cursor struct {
	e     *emitter
	index word
	slot  int          // vectors past index, in an unrolled loop
	mask  reg.Register // nil but in the tail
}

func (c cursor) at(base word) operand.Mem {
	return operand.Mem{Base: base, Index: c.index, Scale: 4, Disp: 4 * c.e.lanes * c.slot}
}

func (c cursor) get(base word) vector    { return c.e.read(c.at(base), c.mask) }
func (c cursor) set(base word, v vector) { c.e.write(c.at(base), c.mask, v) }

func (c cursor) put(base word, v vector, add bool) {
	if add {
		v = c.e.add(v, c.get(base))
	}
	c.set(base, v)
}

// pad replaces the lanes past the end of the span.
func (c cursor) pad(v vector, with float64) vector {
	if c.mask == nil {
		return v
	}
	return c.e.blend(c.mask, v, c.e.number(with))
}

// each emits body for every vector of the span.
func (s span) each(body func(cursor)) {
	s.groups(1, func(group []cursor) { body(group[0]) })
}

// groups emits body for size vectors at a time, then for those left over one by one.
func (s span) groups(size int, body func([]cursor)) {
	e, i := s.e, s.e.counter()
	if size > 1 {
		end := e.clone(s.n)
		e.ANDQ(operand.I8(-size*e.lanes), end)
		s.walk(i, end, size, body)
	}
	s.walk(i, s.whole, 1, body)
	e.CMPQ(i, s.n)
	e.unless(e.JGE, func() { body([]cursor{{e, i, 0, s.mask}}) })
}

func (s span) walk(i, end word, size int, body func([]cursor)) {
	e := s.e
	group := make([]cursor, size)
	for slot := range group {
		group[slot] = cursor{e, i, slot, nil}
	}
	e.CMPQ(i, end)
	e.unless(e.JGE, func() {
		top := e.label("loop")
		e.mark(top)
		body(group)
		e.ADDQ(operand.I8(size*e.lanes), i)
		e.CMPQ(i, end)
		e.JL(top)
	})
}

// total sums over the span; step adds one vector's share to the sum that it is given. Several sums hide the adder's latency.
func (s span) total(sums int, step func(c cursor, sum vector)) vector {
	e := s.e
	parts := e.zeros(sums)
	s.groups(sums, func(group []cursor) {
		for i, c := range group {
			step(c, parts[i])
		}
	})
	for _, part := range parts[1:] {
		e.accumulate(parts[0], part)
	}
	return e.across(e.VADDPS, parts[0])
}

func (e *emitter) accumulate(sum, x vector) { e.VADDPS(x, sum, sum) }

func (e *emitter) zeros(n int) []vector {
	vs := make([]vector, n)
	for i := range vs {
		vs[i] = e.zero()
	}
	return vs
}
