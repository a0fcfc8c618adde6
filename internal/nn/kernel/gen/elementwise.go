package main

func (e *emitter) elementwise() {
	e.unary("relu", e.relu)
	e.unary("tanh", e.tanh)
	e.unary("sigmoid", e.sigmoid)
	e.unary("exp", e.exp)
	e.unary("log", e.log)
	e.unary("sqrt", e.sqrt)
	e.unary("softplus", e.softplus)

	e.binary("add", e.add)
	e.binary("sub", e.sub)
	e.binaryOrAdd("mul", e.mul)
	e.binaryOrAdd("div", e.div)
	e.binaryOrAdd("tanhGrad", func(dy, y vector) vector { return e.mul(dy, e.tanhSlope(y)) })
	e.binaryOrAdd("sigmoidGrad", func(dy, y vector) vector { return e.mul(dy, e.sigmoidSlope(y)) })
	e.binaryOrAdd("softplusGrad", func(dy, x vector) vector { return e.mul(dy, e.sigmoid(x)) })
	e.binaryOrAdd("reluGrad", e.reluGrad)

	e.kernel("scale", "dst, x []float32, alpha float32, add bool", func() {
		s, dst, x, alpha := e.span(e.length("dst")), e.base("dst"), e.base("x"), e.scalar("alpha")
		e.eitherWay(func(add bool) {
			s.each(func(c cursor) { c.put(dst, e.mul(c.get(x), alpha), add) })
		})
	})
	e.kernel("affine", "dst, x []float32, alpha, beta float32", func() {
		alpha, beta := e.scalar("alpha"), e.scalar("beta")
		e.transform(func(x vector) vector { return e.addProduct(e.copy(beta), x, alpha) })
	})
	e.kernel("clamp", "dst, x []float32, lo, hi float32", func() {
		lo, hi := e.scalar("lo"), e.scalar("hi")
		e.transform(func(x vector) vector { return e.clamp(x, lo, hi) })
	})
	e.kernel("fill", "dst []float32, v float32", func() {
		dst, v := e.base("dst"), e.scalar("v")
		e.span(e.length("dst")).each(func(c cursor) { c.set(dst, v) })
	})
	e.kernel("lerp", "dst, x []float32, tau float32", func() {
		dst, x, tau := e.base("dst"), e.base("x"), e.scalar("tau")
		e.span(e.length("dst")).each(func(c cursor) {
			old := c.get(dst)
			c.set(dst, e.addProduct(old, tau, e.sub(c.get(x), old)))
		})
	})
	// AVX2 has no masked load of bytes, so this takes whole vectors only.
	e.kernel("fromBytes", "dst []float32, x []byte, scale float32", func() {
		s, dst, x, scale := e.span(e.length("dst")), e.base("dst"), e.base("x"), e.scalar("scale")
		s.walk(e.counter(), s.whole, 1, func(group []cursor) {
			c := group[0]
			bytes := c.at(x)
			bytes.Scale = 1
			c.set(dst, e.mul(e.apply(e.VCVTDQ2PS, e.apply(e.VPMOVZXBD, bytes)), scale))
		})
	})
}

// transform emits dst = f(x).
func (e *emitter) transform(f func(x vector) vector) {
	dst, x := e.base("dst"), e.base("x")
	e.span(e.length("dst")).each(func(c cursor) { c.set(dst, f(c.get(x))) })
}

// combine emits dst = f(a, b), or adds it to dst.
func (e *emitter) combine(f func(a, b vector) vector, add bool) {
	dst, a, b := e.base("dst"), e.base("a"), e.base("b")
	e.span(e.length("dst")).each(func(c cursor) { c.put(dst, f(c.get(a), c.get(b)), add) })
}

func (e *emitter) unary(name string, f func(x vector) vector) {
	e.kernel(name, "dst, x []float32", func() { e.transform(f) })
}

func (e *emitter) binary(name string, f func(a, b vector) vector) {
	e.kernel(name, "dst, a, b []float32", func() { e.combine(f, false) })
}

func (e *emitter) binaryOrAdd(name string, f func(a, b vector) vector) {
	e.kernel(name, "dst, a, b []float32, add bool", func() {
		e.eitherWay(func(add bool) { e.combine(f, add) })
	})
}
