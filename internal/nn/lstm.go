package nn

import "github.com/burnish-rl/burnish/internal/nn/kernel"

// LSTM is a long short-term memory layer. Its gates are in PyTorch's order:
// input, forget, cell, output.
type LSTM struct {
	Input     *Linear // in × 4·hidden, with the gates' bias
	Recurrent *Param  // hidden × 4·hidden
}

// State is an LSTM's memory, with a row for each sequence. A zero Var means zeros.
type State struct{ H, C Var }

// NewLSTM adds name.input.weight, name.input.bias and name.recurrent to ps. The
// forget gate's bias starts at 1, so that early gradients reach far back.
func NewLSTM(ps *Params, name string, in, hidden int) *LSTM {
	l := &LSTM{
		Input:     NewLinear(ps, name+".input", in, 4*hidden, Identity, FanIn()),
		Recurrent: ps.New(name+".recurrent", hidden, 4*hidden, FanIn()),
	}
	kernel.Fill(l.Input.B.Data[hidden:2*hidden], 1)
	return l
}

// Step advances every sequence by one row of x. The output is the new H.
func (l *LSTM) Step(x Var, s State) State {
	_, next := l.Forward(x, x.rows, s)
	return next
}

// Forward runs batch sequences of equal length. Row t*batch+b of x and of out
// is step t of sequence b.
func (l *LSTM) Forward(x Var, batch int, first State) (out Var, last State) {
	x.require(batch > 0 && x.rows > 0 && x.rows%batch == 0, l.Recurrent.Name, "whole steps of the batch")
	hidden := l.Recurrent.Rows
	h, c := l.initial(x, first.H, batch), l.initial(x, first.C, batch)
	// The gates are worked out in place: a layer without an activation does
	// not need its output to go back.
	gates := l.Input.Forward(x)
	// The result is every step's H, then the last C.
	n := gates.result(x.rows+batch, hidden, lstmBack)
	n.b, n.c = n.also(h), n.also(c)
	n.madeBy(l, l.Recurrent)
	n.saved = n.tape.floats.take(x.rows * hidden)
	if !first.H.Valid() {
		n.i = batch // the first row that needs a product
	}
	if x.rows > batch {
		n.pack(l.Recurrent, false)
	}
	n.split(batch, n.sequences(), lstmForward)
	copy(n.span(n.data, x.rows, n.rows), n.span(n.saved, x.rows-batch, x.rows))
	all := Var{n}
	return all.SliceRows(0, x.rows), State{H: all.SliceRows(x.rows-batch, x.rows), C: all.SliceRows(x.rows, n.rows)}
}

func (l *LSTM) initial(x, state Var, batch int) *node {
	if !state.Valid() {
		return x.tape.Zeros(batch, l.Recurrent.Rows).node
	}
	state.require(state.rows == batch && state.cols == l.Recurrent.Rows, l.Recurrent.Name, "a state of batch x hidden")
	return state.node
}

// sequences returns the fewest sequences that are worth another thread. They do
// not depend on each other, so a thread takes its own through all steps.
func (n *node) sequences() int { return max(4, 1<<19/max(1, len(n.a.data)*n.cols/n.b.rows)) }

// before returns the state that sequences lo to hi bring to the step whose first row is at.
func (n *node) before(at, lo, hi int) (h, c []float32) {
	if at == 0 {
		return n.span(n.b.data, lo, hi), n.span(n.c.data, lo, hi)
	}
	at -= n.b.rows
	return n.span(n.data, at+lo, at+hi), n.span(n.saved, at+lo, at+hi)
}

func lstmForward(n *node, lo, hi int) {
	gates := n.a
	p := kernel.Product{M: hi - lo, N: gates.cols, K: n.cols, B: n.layer.(*LSTM).Recurrent.Data, Add: true}
	if n.packed != nil {
		p.B, p.PackedB = n.packed, true
	}
	for at := 0; at < gates.rows; at += n.b.rows {
		h, c := n.before(at, lo, hi)
		p.A, p.C = h, gates.span(gates.data, at+lo, at+hi)
		if at >= n.i {
			kernel.Gemm(p)
		}
		kernel.LSTMCell(n.span(n.data, at+lo, at+hi), n.span(n.saved, at+lo, at+hi), p.C, c, n.cols)
	}
}

func lstmBack(n *node) {
	l, gates, batch := n.layer.(*LSTM), n.a, n.b.rows
	// Nothing else reads the gates, so they have no gradient yet.
	gates.sink()
	if n.b.needs {
		n.b.sum()
	}
	n.pack(l.Recurrent, true)
	n.split(batch, n.sequences(), lstmStepsBack)
	if n.trains {
		p := kernel.Product{M: n.cols, N: gates.cols, TransA: true, C: l.Recurrent.Grad, Add: true}
		if n.i == 0 {
			p.K, p.A, p.B = batch, n.b.data, gates.span(gates.grad, 0, batch)
			kernel.Gemm(p)
		}
		p.K, p.A, p.B = gates.rows-batch, n.span(n.data, 0, gates.rows-batch), gates.span(gates.grad, batch, gates.rows)
		kernel.Gemm(p)
	}
	if n.c.needs {
		n.c.receive(n.span(n.grad, gates.rows, n.rows))
	}
}

func lstmStepsBack(n *node, lo, hi int) {
	gates, batch := n.a, n.b.rows
	dc := n.span(n.grad, gates.rows+lo, gates.rows+hi)
	p := kernel.Product{M: hi - lo, N: n.cols, K: gates.cols, B: n.packed, PackedB: true, Add: true}
	for at := gates.rows - batch; at >= 0; at -= batch {
		from, to := at+lo, at+hi
		_, c := n.before(at, lo, hi)
		p.A = gates.span(gates.grad, from, to)
		kernel.LSTMCellGrad(p.A, dc, n.span(n.grad, from, to), gates.span(gates.data, from, to), n.span(n.saved, from, to), c, n.cols)
		switch {
		case at > 0:
			p.C = n.span(n.grad, from-batch, to-batch)
		case n.b.needs:
			p.C = n.span(n.b.grad, lo, hi)
		default:
			return
		}
		kernel.Gemm(p)
	}
}
