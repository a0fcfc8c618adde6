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
	for at := 0; at < x.rows; at += batch {
		h, c := n.before(at)
		g := gates.span(gates.data, at, at+batch)
		if at > 0 || first.H.Valid() {
			kernel.Gemm(kernel.Product{M: batch, N: 4 * hidden, K: hidden, A: h, B: l.Recurrent.Data, C: g, Add: true})
		}
		kernel.LSTMCell(n.span(n.data, at, at+batch), n.span(n.saved, at, at+batch), g, c, hidden)
	}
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

// before returns the state that the step whose first row is at starts from.
func (n *node) before(at int) (h, c []float32) {
	if at == 0 {
		return n.b.data, n.c.data
	}
	return n.span(n.data, at-n.b.rows, at), n.span(n.saved, at-n.b.rows, at)
}

func lstmBack(n *node) {
	l, gates, batch, hidden := n.layer.(*LSTM), n.a, n.b.rows, n.cols
	rows := gates.rows
	dGates, dc := n.tape.floats.take(len(gates.data)), n.span(n.grad, rows, n.rows)
	transposed := n.tape.floats.take(len(l.Recurrent.Data))
	kernel.Transpose(transposed, l.Recurrent.Data, hidden, 4*hidden)
	for at := rows - batch; at >= 0; at -= batch {
		_, c := n.before(at)
		dg := gates.span(dGates, at, at+batch)
		kernel.LSTMCellGrad(dg, dc, n.span(n.grad, at, at+batch), gates.span(gates.data, at, at+batch), n.span(n.saved, at, at+batch), c, hidden)
		p := kernel.Product{M: batch, N: hidden, K: 4 * hidden, A: dg, B: transposed, Add: true}
		if at > 0 {
			p.C = n.span(n.grad, at-batch, at)
			kernel.Gemm(p)
		} else if n.b.needs {
			p.C = n.b.sum()
			kernel.Gemm(p)
		}
	}
	if n.trains {
		p := kernel.Product{M: hidden, N: 4 * hidden, TransA: true, C: l.Recurrent.Grad, Add: true}
		p.K, p.A, p.B = batch, n.b.data, gates.span(dGates, 0, batch)
		kernel.Gemm(p)
		p.K, p.A, p.B = rows-batch, n.span(n.data, 0, rows-batch), gates.span(dGates, batch, rows)
		kernel.Gemm(p)
	}
	if n.c.needs {
		n.c.receive(dc)
	}
	if gates.needs {
		gates.receive(dGates)
	}
}
