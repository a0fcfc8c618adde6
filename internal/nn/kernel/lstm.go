package kernel

// LSTMCell advances rows of hidden units. A row of gates holds the i, f, g and
// o pre-activations, and is replaced by their activations. c may be cPrev.
func LSTMCell(h, c, gates, cPrev []float32, hidden int) {
	same3(len(h), len(c), len(cPrev))
	same(len(gates), 4*len(h))
	rows := divide(len(h), hidden)
	if vector() {
		lstmCellVector(h, c, gates, cPrev, rows, hidden)
		return
	}
	for row := range rows {
		i, f, g, o := quarters(gates, row, hidden)
		for j := range hidden {
			at := row*hidden + j
			i[j], f[j], g[j], o[j] = sigmoid(i[j]), sigmoid(f[j]), tanh(g[j]), sigmoid(o[j])
			c[at] = f[j]*cPrev[at] + i[j]*g[j]
			h[at] = o[j] * tanh(c[at])
		}
	}
}

// LSTMCellGrad writes the pre-activations' gradient to dGates, which may be
// gates, and turns dc from the gradient of c into that of cPrev.
func LSTMCellGrad(dGates, dc, dh, gates, c, cPrev []float32, hidden int) {
	same3(len(dh), len(c), len(cPrev))
	same(len(dh), len(dc))
	same3(len(dGates), len(gates), 4*len(dh))
	rows := divide(len(dh), hidden)
	if vector() {
		lstmCellGradVector(dGates, dc, dh, gates, c, cPrev, rows, hidden)
		return
	}
	for row := range rows {
		is, fs, gs, os := quarters(gates, row, hidden)
		di, df, dg, do := quarters(dGates, row, hidden)
		for j := range hidden {
			at := row*hidden + j
			i, f, g, o, t := is[j], fs[j], gs[j], os[j], tanh(c[at])
			d := dc[at] + dh[at]*o*(1-t*t)
			di[j], df[j], dg[j], do[j] = d*g*i*(1-i), d*cPrev[at]*f*(1-f), d*i*(1-g*g), dh[at]*t*o*(1-o)
			dc[at] = d * f
		}
	}
}

func quarters(gates []float32, row, n int) (i, f, g, o []float32) {
	gates = gates[4*n*row:]
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n : 4*n]
}
