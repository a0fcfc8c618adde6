package nn

import (
	"fmt"
	"math"
	"testing"
)

var activations = map[Activation]func(float64) float64{
	Identity: func(x float64) float64 { return x }, ReLU: rectify, Tanh: math.Tanh, Sigmoid: logistic,
}

func dense(x, w, b ref) ref {
	y := product(x, w)
	return table(y.rows, y.cols, func(i, j int) float64 { return y.at(i, j) + b.at(0, j) })
}

func TestMLP(t *testing.T) {
	for act, f := range activations {
		for _, rows := range []int{0, 1, 7} {
			ps := NewParams(nil)
			m := NewMLP(ps, "m", []int{3, 17, 2}, act, nil, nil)
			check(t, fmt.Sprint(act, rows), formula{
				inputs: shapes{{rows, 3}}, params: ps,
				run:  func(x []Var) Var { return m.Forward(x[0]) },
				want: func(x []ref) ref { return dense(dense(x[0], x[1], x[2]).apply(f), x[3], x[4]) },
			})
		}
	}
}

func TestEmbedding(t *testing.T) {
	ps, ids := NewParams(nil), []int32{4, 0, 4}
	e := NewEmbedding(ps, "e", 5, 3, nil)
	check(t, "repeated id", formula{
		inputs: shapes{{1, 1}}, params: ps,
		run:  func(x []Var) Var { return e.Forward(x[0].Tape(), ids) },
		want: func(x []ref) ref { return table(3, 3, func(i, j int) float64 { return x[1].at(int(ids[i]), j) }) },
	})
}

func groupNorm(groups int) func(x []ref) ref {
	return func(x []ref) ref {
		channels := x[1].cols
		group := func(j int) int { return j % channels / (channels / groups) }
		return table(x[0].rows, x[0].cols, func(i, j int) float64 {
			c := chosen(x[0], nil, func(r, k int) bool { return r == i && group(k) == group(j) })
			mean := total(len(c), func(k int) float64 { return c[k] }) / float64(len(c))
			variance := total(len(c), func(k int) float64 { return (c[k] - mean) * (c[k] - mean) }) / float64(len(c))
			return (x[0].at(i, j)-mean)/math.Sqrt(variance+1e-5)*x[1].at(0, j) + x[2].at(0, j)
		})
	}
}

func TestNorms(t *testing.T) {
	for _, rows := range []int{3, 0} {
		ps := NewParams(nil)
		l := NewLayerNorm(ps, "n", 11)
		check(t, "layer", formula{shapes{{rows, 11}}, ps, func(x []Var) Var { return l.Forward(x[0]) }, groupNorm(1)})
	}
	for _, c := range []struct{ pixels, groups int }{{4, 2}, {4, 1}, {4, 6}, {1, 2}} {
		ps := NewParams(nil)
		g := NewGroupNorm(ps, "n", c.groups, 6)
		check(t, fmt.Sprint("group", c), formula{shapes{{2, c.pixels * 6}}, ps, func(x []Var) Var { return g.Forward(x[0]) }, groupNorm(c.groups)})
	}
}

func convolve(x []ref, w Window) ref {
	filters := x[1].cols
	height, width := (w.Height+2*w.Padding-w.Kernel)/w.Stride+1, (w.Width+2*w.Padding-w.Kernel)/w.Stride+1
	return table(x[0].rows, height*width*filters, func(i, j int) float64 {
		return x[2].at(0, j) + total(x[1].rows, func(k int) float64 {
			row := j/filters/width*w.Stride - w.Padding + k/w.Channels/w.Kernel
			col := j/filters%width*w.Stride - w.Padding + k/w.Channels%w.Kernel
			if row < 0 || row >= w.Height || col < 0 || col >= w.Width {
				return 0
			}
			return x[0].at(i, (row*w.Width+col)*w.Channels+k%w.Channels) * x[1].at(k, j)
		})
	})
}

func TestConv(t *testing.T) {
	for _, c := range []struct {
		Window
		images, chunk int
		act           Activation
	}{
		{Window{Height: 4, Width: 5, Channels: 2, Kernel: 3, Stride: 1, Padding: 1}, 2, 9, ReLU},
		{Window{Height: 6, Width: 5, Channels: 3, Kernel: 2, Stride: 2}, 3, 2, Tanh},
		{Window{Height: 3, Width: 2, Channels: 1, Kernel: 3, Stride: 2, Padding: 1}, 21, 2, Sigmoid},
		{Window{Height: 2, Width: 2, Channels: 9, Kernel: 1, Stride: 1, Padding: 2}, 1, 1, Identity},
		{Window{Height: 3, Width: 3, Channels: 8, Kernel: 3, Stride: 1, Padding: 1}, 2, 1, Identity},
		{Window{Height: 3, Width: 3, Channels: 1, Kernel: 3, Stride: 1}, 0, 1, ReLU},
	} {
		ps := NewParams(nil)
		l := NewConv(ps, "c", c.Window, 3, c.act, nil)
		l.chunk = c.chunk
		check(t, fmt.Sprint(c), formula{
			inputs: shapes{{c.images, c.Height * c.Width * c.Channels}}, params: ps,
			run:  func(x []Var) Var { return l.Forward(x[0]) },
			want: func(x []ref) ref { return convolve(x, c.Window).apply(activations[c.act]) },
		})
	}
}

func (m ref) rowRange(from, count int) ref {
	return table(count, m.cols, func(i, j int) float64 { return m.at(from+i, j) })
}

// recur returns every step's output, then the last H and C.
func recur(x, h, c, w, b, recurrent ref) (all ref) {
	hidden := h.cols
	for at := 0; at < x.rows; at += h.rows {
		fresh, old, before := dense(x.rowRange(at, h.rows), w, b), product(h, recurrent), c
		gate := func(i, j, k int) float64 { return fresh.at(i, k*hidden+j) + old.at(i, k*hidden+j) }
		c = table(h.rows, hidden, func(i, j int) float64 {
			return logistic(gate(i, j, 1))*before.at(i, j) + logistic(gate(i, j, 0))*math.Tanh(gate(i, j, 2))
		})
		h = table(h.rows, hidden, func(i, j int) float64 { return logistic(gate(i, j, 3)) * math.Tanh(c.at(i, j)) })
		all = stacked(all, h)
	}
	return stacked(all, h, c)
}

func TestLSTM(t *testing.T) {
	ps := NewParams(nil)
	l := NewLSTM(ps, "l", 2, 5)
	inputs := shapes{{9, 2}, {3, 5}, {3, 5}}
	want := func(x []ref) ref { return recur(x[0], x[1], x[2], x[3], x[4], x[5]) }
	check(t, "sequence", formula{inputs, ps, func(x []Var) Var {
		out, last := l.Forward(x[0], 3, State{x[1], x[2]})
		return out.Tape().Stack(out, last.H, last.C)
	}, want})
	check(t, "steps", formula{inputs, ps, func(x []Var) Var {
		a := l.Step(x[0].SliceRows(0, 3), State{x[1], x[2]})
		b := l.Step(x[0].SliceRows(3, 6), a)
		c := l.Step(x[0].SliceRows(6, 9), b)
		return x[0].Tape().Stack(a.H, b.H, c.H, c.H, c.C)
	}, want})
	check(t, "from zero", formula{inputs[:1], ps, func(x []Var) Var {
		out, last := l.Forward(x[0], 3, State{})
		return out.Tape().Stack(out, last.H, last.C)
	}, func(x []ref) ref {
		zero := ref{3, 5, make([]float64, 15)}
		return recur(x[0], zero, zero, x[1], x[2], x[3])
	}})
}

func TestAttention(t *testing.T) {
	const batch, queries, keys, dim, width = 2, 2, 3, 6, 2
	for name, c := range map[string]struct{ given, full []bool }{
		"no mask":  {},
		"by key":   {bits("x.x .xx"), bits("x.x x.x .xx .xx")},
		"by query": {bits("x.. xx. ... xxx"), bits("x.. xx. ... xxx")},
	} {
		ps := NewParams(nil)
		a := NewAttention(ps, "a", dim, dim/width)
		check(t, name, formula{
			inputs: shapes{{batch * queries, dim}, {batch * keys, dim}}, params: ps,
			run: func(x []Var) Var { return a.Forward(x[0], x[1], batch, c.given) },
			want: func(x []ref) ref {
				q, k, v := dense(x[0], x[2], x[3]), dense(x[1], x[4], x[5]), dense(x[1], x[6], x[7])
				return dense(table(q.rows, dim, func(i, j int) float64 {
					head := j / width * width
					scores := table(q.rows, keys, func(i, key int) float64 {
						return total(width, func(d int) float64 { return q.at(i, head+d) * k.at(i/queries*keys+key, head+d) }) / math.Sqrt(width)
					})
					among := chosen(scores, c.full, func(r, _ int) bool { return r == i })
					return total(keys, func(key int) float64 {
						return math.Exp(logProbability(scores, c.full, i, key, among)) * v.at(i/queries*keys+key, j)
					})
				}), x[8], x[9])
			},
		})
	}
}
