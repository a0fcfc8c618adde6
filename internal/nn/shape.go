package nn

import "github.com/burnish-rl/burnish/internal/nn/kernel"

// Reshape returns the same values in another shape. One size may be -1, to be
// worked out from the other.
func (v Var) Reshape(rows, cols int) Var {
	if rows == -1 && cols > 0 {
		rows = len(v.data) / cols
	} else if cols == -1 && rows > 0 {
		cols = len(v.data) / rows
	}
	v.require(rows >= 0 && cols >= 0 && rows*cols == len(v.data), "Reshape", "a shape of the same size")
	return Var{v.view(rows, cols, v.data, passBack)}
}

// SliceRows returns the rows in [from, to).
func (v Var) SliceRows(from, to int) Var {
	v.require(0 <= from && from <= to && to <= v.rows, "SliceRows", "a range within it")
	n := v.view(to-from, v.cols, v.span(v.data, from, to), sliceRowsBack)
	n.i = from
	return Var{n}
}

func sliceRowsBack(n *node) {
	grad := n.span(n.a.sum(), n.i, n.i+n.rows)
	kernel.Add(grad, grad, n.grad)
}

// SliceCols returns the columns in [from, to).
func (v Var) SliceCols(from, to int) Var {
	v.require(0 <= from && from <= to && to <= v.cols, "SliceCols", "a range within it")
	n := v.result(v.rows, to-from, sliceColsBack)
	n.i = from
	n.takeCols(n.data, v.node, v.data, from, 0, n.rows, false)
	return Var{n}
}

func sliceColsBack(n *node) { n.putCols(n.grad, n.a, n.a.sum(), n.i, 0, n.rows, true) }

// takeCols fills rows lo to hi of s, which is shaped like n, from those of
// from, which is shaped like wide, starting at column col.
func (n *node) takeCols(s []float32, wide *node, from []float32, col, lo, hi int, add bool) {
	if lo < hi {
		kernel.CopyBlock(n.span(s, lo, hi), from[lo*wide.cols+col:], hi-lo, n.cols, n.cols, wide.cols, add)
	}
}

// putCols is the reverse of takeCols.
func (n *node) putCols(s []float32, wide *node, to []float32, col, lo, hi int, add bool) {
	if lo < hi {
		kernel.CopyBlock(to[lo*wide.cols+col:], n.span(s, lo, hi), hi-lo, n.cols, wide.cols, n.cols, add)
	}
}

// Concat joins matrices side by side.
func (t *Tape) Concat(parts ...Var) Var {
	cols := 0
	for _, p := range parts {
		if p.rows != parts[0].rows {
			parts[0].mismatch("Concat", p.node)
		}
		cols += p.cols
	}
	n := t.join(parts[0].rows, cols, parts, concatBack)
	n.splitRows(func(n *node, lo, hi int) {
		col := 0
		for _, i := range n.index {
			p := n.tape.nodes[i]
			p.putCols(p.data, n, n.data, col, lo, hi, false)
			col += p.cols
		}
	})
	return Var{n}
}

func concatBack(n *node) {
	n.i = 0
	for _, i := range n.index {
		if n.a = n.tape.nodes[i]; n.a.needs {
			_, n.add = n.a.sink()
			n.splitRows(func(n *node, lo, hi int) { n.a.takeCols(n.a.grad, n, n.grad, n.i, lo, hi, n.add) })
		}
		n.i += n.a.cols
	}
}

// Stack joins matrices one under another.
func (t *Tape) Stack(parts ...Var) Var {
	rows := 0
	for _, p := range parts {
		if p.cols != parts[0].cols {
			parts[0].mismatch("Stack", p.node)
		}
		rows += p.rows
	}
	n, at := t.join(rows, parts[0].cols, parts, stackBack), 0
	for _, p := range parts {
		at += copy(n.data[at:], p.data)
	}
	return Var{n}
}

func stackBack(n *node) {
	rest := n.grad
	for _, i := range n.index {
		p := n.tape.nodes[i]
		if p.needs {
			p.receive(rest[:len(p.data)])
		}
		rest = rest[len(p.data):]
	}
}

// join records an operation on any number of parts, whose places go in index.
func (t *Tape) join(rows, cols int, parts []Var, back func(*node)) *node {
	n := t.node(rows, cols, t.floats.take(rows*cols))
	n.back, n.index = back, t.ints.take(len(parts))
	for i, p := range parts {
		n.index[i] = int32(n.also(p.node).at)
	}
	return n
}

// Pick returns from each row i the value in column cols[i], as a column.
func (v Var) Pick(cols []int32) Var {
	v.require(len(cols) == v.rows, "Pick", "an index for every row")
	v.requireIndex("Pick", cols, v.cols)
	n := v.result(v.rows, 1, pickBack)
	n.index = cols
	for i, j := range cols {
		n.data[i] = v.data[i*v.cols+int(j)]
	}
	return Var{n}
}

func pickBack(n *node) {
	grad := n.a.sum()
	for i, j := range n.index {
		grad[i*n.a.cols+int(j)] += n.grad[i]
	}
}

// Gather returns the given rows, which may repeat.
func (v Var) Gather(rows []int32) Var {
	v.requireIndex("Gather", rows, v.rows)
	n := v.result(len(rows), v.cols, gatherBack)
	n.index = rows
	n.splitRows(func(n *node, lo, hi int) {
		kernel.Gather(n.span(n.data, lo, hi), n.a.data, n.index[lo:hi], n.cols, false)
	})
	return Var{n}
}

func gatherBack(n *node) {
	n.a.sum()
	n.splitEdges(n.index, func(n *node, lo, hi int) { kernel.ScatterAdd(n.a.grad, n.span(n.grad, lo, hi), n.index[lo:hi], n.cols) })
}

// RepeatRows repeats each row in place: a, b becomes a, a, b, b.
func (v Var) RepeatRows(times int) Var {
	rows := v.tape.ints.take(v.rows * times)
	for i := range rows {
		rows[i] = int32(i / times)
	}
	return v.Gather(rows)
}

// Transpose exchanges rows and columns.
func (v Var) Transpose() Var { return v.transposeBlocks(v.rows, v.cols).Reshape(v.cols, v.rows) }

// transposeBlocks transposes each of the rows×cols matrices that lie one after another in v.
func (v Var) transposeBlocks(rows, cols int) Var {
	if rows <= 1 || cols <= 1 {
		return v
	}
	n := v.like(transposeBack)
	n.i, n.j = rows, cols
	transposeEach(n.data, v.data, rows, cols)
	return Var{n}
}

func transposeBack(n *node) {
	grad := n.tape.floats.take(len(n.grad))
	transposeEach(grad, n.grad, n.j, n.i)
	n.a.receive(grad)
}

func transposeEach(dst, src []float32, rows, cols int) {
	for at, size := 0, rows*cols; at < len(src); at += size {
		kernel.Transpose(dst[at:at+size], src[at:at+size], rows, cols)
	}
}
