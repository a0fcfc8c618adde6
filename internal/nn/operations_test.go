package nn

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
func rectify(x float64) float64  { return max(x, 0) }

// unary checks an operation on one matrix whose result has the given size.
func unary(t *testing.T, name string, in, out [2]int, run func(Var) Var, want func(x ref, i, j int) float64) {
	check(t, fmt.Sprint(name, in), formula{
		inputs: shapes{in},
		run:    func(x []Var) Var { return run(x[0]) },
		want:   func(x []ref) ref { return table(out[0], out[1], func(i, j int) float64 { return want(x[0], i, j) }) },
	})
}

func TestArithmetic(t *testing.T) {
	for name, op := range map[string]struct {
		run  func(a, b Var) Var
		want func(a, b float64) float64
	}{
		"Add": {Var.Add, func(a, b float64) float64 { return a + b }},
		"Sub": {Var.Sub, func(a, b float64) float64 { return a - b }},
		"Mul": {Var.Mul, func(a, b float64) float64 { return a * b }},
		"Div": {Var.Div, func(a, b float64) float64 { return a / b }},
		"Min": {Var.Min, math.Min},
		"Max": {Var.Max, math.Max},
		"the same operand twice": {
			func(a, b Var) Var { c := a.Mul(b); return c.Add(c).Add(c.Sub(c)).Add(c.Min(c)).Add(c.Div(c)) },
			func(a, b float64) float64 { return 3*a*b + 1 },
		},
	} {
		sizes := shapes{{3, 17}, {3, 1}, {1, 17}, {1, 1}}
		for _, a := range sizes {
			for _, b := range sizes {
				check(t, fmt.Sprint(name, a, b), formula{
					inputs: shapes{a, b},
					run:    func(x []Var) Var { return op.run(x[0], x[1]) },
					want: func(x []ref) ref {
						return table(max(a[0], b[0]), max(a[1], b[1]), func(i, j int) float64 { return op.want(x[0].at(i, j), x[1].at(i, j)) })
					},
				})
			}
		}
	}
	keep := []bool{true, false, false, true, true, false}
	check(t, "Where", formula{
		inputs: shapes{{2, 3}, {1, 3}},
		run:    func(x []Var) Var { return x[0].Where(keep, x[1]) },
		want: func(x []ref) ref {
			return table(2, 3, func(i, j int) float64 {
				if keep[i*3+j] {
					return x[0].at(i, j)
				}
				return x[1].at(i, j)
			})
		},
	})
}

func TestFunctions(t *testing.T) {
	for name, op := range map[string]struct {
		run  func(Var) Var
		want func(float64) float64
	}{
		"Exp":      {Var.Exp, math.Exp},
		"Tanh":     {Var.Tanh, math.Tanh},
		"Sigmoid":  {Var.Sigmoid, logistic},
		"ReLU":     {Var.ReLU, rectify},
		"Abs":      {Var.Abs, math.Abs},
		"Neg":      {Var.Neg, func(x float64) float64 { return -x }},
		"Square":   {Var.Square, func(x float64) float64 { return x * x }},
		"Softplus": {Var.Softplus, func(x float64) float64 { return math.Log(1 + math.Exp(x)) }},
		"Identity": {func(v Var) Var { return v.Activate(Identity) }, func(x float64) float64 { return x }},
		"Scale":    {func(v Var) Var { return v.Scale(3) }, func(x float64) float64 { return 3 * x }},
		"Log":      {func(v Var) Var { return v.Shift(5).Log() }, func(x float64) float64 { return math.Log(x + 5) }},
		"Sqrt":     {func(v Var) Var { return v.Shift(5).Sqrt() }, func(x float64) float64 { return math.Sqrt(x + 5) }},
		"Clamp":    {func(v Var) Var { return v.Clamp(-0.5, 1) }, func(x float64) float64 { return min(max(x, -0.5), 1) }},
		"Huber": {func(v Var) Var { return v.Huber(0.75) }, func(x float64) float64 {
			if math.Abs(x) <= 0.75 {
				return x * x / 2
			}
			return 0.75 * (math.Abs(x) - 0.375)
		}},
	} {
		for _, size := range (shapes{{5, 7}, {0, 3}}) {
			unary(t, name, size, size, op.run, func(x ref, i, j int) float64 { return op.want(x.at(i, j)) })
		}
	}
}

func TestSums(t *testing.T) {
	row := func(x ref, i, _ int) float64 { return total(x.cols, func(j int) float64 { return x.at(i, j) }) }
	col := func(x ref, _, j int) float64 { return total(x.rows, func(i int) float64 { return x.at(i, j) }) }
	all := func(x ref, _, _ int) float64 { return total(x.rows, func(i int) float64 { return row(x, i, 0) }) }
	for _, in := range (shapes{{5, 3}, {2, 19}, {1, 4}, {4, 1}, {1, 1}, {0, 3}}) {
		rows, cols := float64(max(in[0], 1)), float64(in[1])
		unary(t, "Sum", in, [2]int{1, 1}, Var.Sum, all)
		unary(t, "RowSum", in, [2]int{in[0], 1}, Var.RowSum, row)
		unary(t, "ColSum", in, [2]int{1, in[1]}, Var.ColSum, col)
		unary(t, "Mean", in, [2]int{1, 1}, Var.Mean, func(x ref, i, j int) float64 { return all(x, i, j) / rows / cols })
		unary(t, "RowMean", in, [2]int{in[0], 1}, Var.RowMean, func(x ref, i, j int) float64 { return row(x, i, j) / cols })
		unary(t, "ColMean", in, [2]int{1, in[1]}, Var.ColMean, func(x ref, i, j int) float64 { return col(x, i, j) / rows })
	}
}

// choice is the legal values that are reduced together.
type choice []float64

func (c choice) max() float64 {
	if len(c) == 0 {
		return 0
	}
	return slices.Max(c)
}

func (c choice) logSumExp() float64 {
	if len(c) == 0 {
		return Masked
	}
	return math.Log(total(len(c), func(k int) float64 { return math.Exp(c[k]) }))
}

// chosen collects the legal values of x at the places that in accepts.
func chosen(x ref, mask []bool, in func(i, j int) bool) (c choice) {
	for k, v := range x.data {
		if in(k/x.cols, k%x.cols) && (mask == nil || mask[k]) {
			c = append(c, v)
		}
	}
	return c
}

func logProbability(x ref, mask []bool, i, j int, among choice) float64 {
	if mask != nil && !mask[i*x.cols+j] {
		return Masked
	}
	return x.at(i, j) - among.logSumExp()
}

// bits makes a mask from a picture of it.
func bits(picture string) (mask []bool) {
	for _, r := range picture {
		if r != ' ' {
			mask = append(mask, r == 'x')
		}
	}
	return mask
}

func TestSoftmax(t *testing.T) {
	in, column := [2]int{4, 5}, [2]int{4, 1}
	for _, mask := range [][]bool{nil, bits("xxxxx .x.xx ..... ...x.")} {
		row := func(x ref, i int) choice { return chosen(x, mask, func(r, _ int) bool { return r == i }) }
		logP := func(x ref, i, j int) float64 { return logProbability(x, mask, i, j, row(x, i)) }
		p := func(x ref, i, j int) float64 { return math.Exp(logP(x, i, j)) }
		unary(t, "Softmax", in, in, func(v Var) Var { return v.Softmax(mask) }, p)
		unary(t, "LogSoftmax", in, in, func(v Var) Var { return v.LogSoftmax(mask) }, logP)
		unary(t, "LogSumExp", in, column, func(v Var) Var { return v.LogSumExp(mask) }, func(x ref, i, _ int) float64 { return row(x, i).logSumExp() })
		unary(t, "RowMax", in, column, func(v Var) Var { return v.RowMax(mask) }, func(x ref, i, _ int) float64 { return row(x, i).max() })
		unary(t, "Entropy", in, column, func(v Var) Var { return v.Entropy(mask) }, func(x ref, i, _ int) float64 {
			return -total(x.cols, func(j int) float64 { return p(x, i, j) * logP(x, i, j) })
		})
	}
}

func TestSegments(t *testing.T) {
	segment := []int32{3, 0, 3, 1, 0, 3}
	in, out := [2]int{6, 2}, [2]int{4, 2}
	group := func(x ref, mask []bool, s, col int) choice {
		return chosen(x, mask, func(i, j int) bool { return int(segment[i]) == s && j == col })
	}
	sum := func(x ref, s, j int) float64 {
		c := group(x, nil, s, j)
		return total(len(c), func(k int) float64 { return c[k] })
	}
	unary(t, "Sum", in, out, func(v Var) Var { return v.SegmentSum(segment, 4) }, sum)
	unary(t, "Max", in, out, func(v Var) Var { return v.SegmentMax(segment, 4) }, func(x ref, s, j int) float64 { return group(x, nil, s, j).max() })
	unary(t, "Mean", in, out, func(v Var) Var { return v.SegmentMean(segment, 4) }, func(x ref, s, j int) float64 {
		return sum(x, s, j) / float64(max(1, len(group(x, nil, s, j))))
	})
	for _, mask := range [][]bool{nil, bits("x. xx .x .x x. xx")} {
		logP := func(x ref, i, j int) float64 {
			return logProbability(x, mask, i, j, group(x, mask, int(segment[i]), j))
		}
		unary(t, "LogSumExp", in, out, func(v Var) Var { return v.SegmentLogSumExp(segment, 4, mask) }, func(x ref, s, j int) float64 { return group(x, mask, s, j).logSumExp() })
		unary(t, "LogSoftmax", in, in, func(v Var) Var { return v.SegmentLogSoftmax(segment, 4, mask) }, logP)
	}
	from := []int32{2, 2, 2, 0, 1, 4}
	for _, edges := range []int{6, 0} {
		unary(t, "Propagate", [2]int{5, 11}, [2]int{4, 11}, func(v Var) Var { return v.Propagate(from[:edges], segment[:edges], 4) }, func(x ref, i, j int) (sum float64) {
			for e, to := range segment[:edges] {
				if int(to) == i {
					sum += x.at(int(from[e]), j)
				}
			}
			return sum
		})
	}
	check(t, "Messages", formula{
		inputs: shapes{{5, 11}, {6, 11}},
		run:    func(x []Var) Var { return x[0].Shift(0).Messages(x[1].Shift(0), from, segment, 4) },
		want: func(x []ref) ref {
			return table(4, 11, func(i, j int) (sum float64) {
				for e, to := range segment {
					if int(to) == i {
						sum += rectify(x[0].at(int(from[e]), j) + x[1].at(e, j))
					}
				}
				return sum
			})
		},
	})
	unary(t, "no rows", [2]int{0, 2}, out, func(v Var) Var { return v.SegmentMean(nil, 4).Add(v.SegmentMax(nil, 4)) }, func(ref, int, int) float64 { return 0 })
}

func TestShapes(t *testing.T) {
	in, index := [2]int{4, 6}, []int32{3, 0, 3, 1}
	unary(t, "Reshape", in, [2]int{8, 3}, func(v Var) Var { return v.Reshape(-1, 3) }, func(x ref, i, j int) float64 { return x.data[i*3+j] })
	unary(t, "SliceRows", in, [2]int{2, 6}, func(v Var) Var { return v.SliceRows(1, 3) }, func(x ref, i, j int) float64 { return x.at(i+1, j) })
	unary(t, "SliceCols", in, [2]int{4, 3}, func(v Var) Var { return v.SliceCols(2, 5) }, func(x ref, i, j int) float64 { return x.at(i, j+2) })
	unary(t, "RepeatRows", in, [2]int{12, 6}, func(v Var) Var { return v.RepeatRows(3) }, func(x ref, i, j int) float64 { return x.at(i/3, j) })
	unary(t, "Pick", in, [2]int{4, 1}, func(v Var) Var { return v.Pick(index) }, func(x ref, i, _ int) float64 { return x.at(i, int(index[i])) })
	unary(t, "Gather", in, in, func(v Var) Var { return v.Gather(index) }, func(x ref, i, j int) float64 { return x.at(int(index[i]), j) })
	for _, in := range (shapes{{4, 6}, {1, 6}}) {
		unary(t, "Transpose", in, [2]int{in[1], in[0]}, Var.Transpose, func(x ref, i, j int) float64 { return x.at(j, i) })
	}
	check(t, "Concat", formula{
		inputs: shapes{{3, 2}, {3, 5}},
		run:    func(x []Var) Var { return x[0].Tape().Concat(x[0], x[1], x[0]) },
		want:   func(x []ref) ref { return flip(stacked(flip(x[0]), flip(x[1]), flip(x[0]))) },
	})
	check(t, "Stack", formula{
		inputs: shapes{{2, 3}, {5, 3}},
		run:    func(x []Var) Var { first := x[0].Shift(0); return first.Tape().Stack(first, x[1], first) },
		want:   func(x []ref) ref { return stacked(x[0], x[1], x[0]) },
	})
	check(t, "MatMul", formula{
		inputs: shapes{{7, 5}, {5, 17}},
		run:    func(x []Var) Var { return x[0].MatMul(x[1]) },
		want:   func(x []ref) ref { return product(x[0], x[1]) },
	})
}

func flip(m ref) ref { return table(m.cols, m.rows, func(i, j int) float64 { return m.at(j, i) }) }

func stacked(parts ...ref) (all ref) {
	for _, p := range parts {
		all = ref{all.rows + p.rows, p.cols, append(all.data, p.data...)}
	}
	return all
}

func product(a, b ref) ref {
	return table(a.rows, b.cols, func(i, j int) float64 {
		return total(a.cols, func(k int) float64 { return a.at(i, k) * b.at(k, j) })
	})
}
