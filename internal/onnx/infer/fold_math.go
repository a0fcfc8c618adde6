package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The kernels here compute. Floats are computed in float64 and rounded once,
// which for +, -, ×, ÷ and the square root gives just what the narrower type
// does. A kernel declines where C++ leaves the result open, or builds of ORT differ.

// maxProductWork bounds the multiply-adds of a folded matrix product.
const maxProductWork = 1 << 27

// integral reports whether every value of the type fits an int64.
func integral(t tensor.Type) bool { return t.IsInt() && t != tensor.Uint64 }

// fits reports whether an integer type can hold v.
func fits(t tensor.Type, v float64) bool {
	limit := math.Ldexp(1, t.Bits())
	if t == tensor.Uint8 || t == tensor.Uint16 || t == tensor.Uint32 || t == tensor.Uint64 {
		return v >= 0 && v < min(limit, 1<<63)
	}
	return v >= -limit/2 && v < limit/2
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func foldCast(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x := c.value(0)
	if x.Type == typ {
		return x
	}
	if !x.Type.Numeric() || !typ.Numeric() {
		return nil
	}
	out := tensor.Zeros(typ, dims...)
	for i := range out.Len() {
		switch v := x.Float(i); {
		case x.Type.IsFloat() && typ.IsInt() && !fits(typ, math.Trunc(v)), x.Type == tensor.Uint64 && x.Int(i) < 0:
			return nil
		case x.Type.IsFloat() || typ == tensor.Float64:
			out.SetFloat(i, v)
		case typ.IsFloat():
			out.SetFloat(i, float64(float32(x.Int(i)))) // through float64 it would be rounded twice
		default:
			out.SetInt(i, x.Int(i))
		}
	}
	return out
}

// unary is a function of one element, for the kinds of type on which it is defined.
type unary struct {
	float   func(float64) float64
	integer func(int64) int64
	logical bool // integer takes booleans instead
}

var unaries = map[string]unary{
	"Neg":        {float: func(v float64) float64 { return -v }, integer: func(v int64) int64 { return -v }},
	"Abs":        {float: math.Abs, integer: func(v int64) int64 { return max(v, -v) }},
	"Relu":       {float: func(v float64) float64 { return max(v, 0) }, integer: func(v int64) int64 { return max(v, 0) }},
	"Sign":       {float: func(v float64) float64 { return float64(cmp.Compare(v, 0)) }, integer: func(v int64) int64 { return int64(cmp.Compare(v, 0)) }},
	"Not":        {integer: func(v int64) int64 { return truth(v == 0) }, logical: true},
	"BitwiseNot": {integer: func(v int64) int64 { return ^v }},
	"Reciprocal": {float: func(v float64) float64 { return 1 / v }},
	"Sigmoid":    {float: func(v float64) float64 { return 1 / (1 + math.Exp(-v)) }},
	"Sqrt":       {float: math.Sqrt},
	"Floor":      {float: math.Floor},
	"Ceil":       {float: math.Ceil},
	"Round":      {float: math.RoundToEven},
	"Exp":        {float: math.Exp},
	"Log":        {float: math.Log},
	"Erf":        {float: math.Erf},
	"Tanh":       {float: math.Tanh},
	"Sin":        {float: math.Sin},
	"Cos":        {float: math.Cos},
	"Tan":        {float: math.Tan},
	"Atan":       {float: math.Atan},
}

func hasNaN(t *tensor.Tensor) bool {
	return t.Type.IsFloat() && !t.All(func(v float64) bool { return !math.IsNaN(v) })
}

func foldUnary(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x, op := c.value(0), unaries[c.Op]
	switch {
	case typ.IsFloat() && op.float != nil && !hasNaN(x):
		return x.Map(op.float)
	case op.integer == nil || op.logical && typ != tensor.Bool || !op.logical && !integral(typ):
		return nil
	}
	out := tensor.Zeros(typ, dims...)
	for i := range out.Len() {
		out.SetInt(i, op.integer(x.Int(i)))
	}
	return out
}

// binaryOp is unary for two elements. Its functions report false to decline.
type binaryOp struct {
	float   func(a, b float64) (float64, bool)
	integer func(a, b int64) (int64, bool)
	logical bool
}

func plus[T int64 | float64](a, b T) (T, bool)    { return a + b, true }
func minus[T int64 | float64](a, b T) (T, bool)   { return a - b, true }
func times[T int64 | float64](a, b T) (T, bool)   { return a * b, true }
func smaller[T int64 | float64](a, b T) (T, bool) { return min(a, b), !math.IsNaN(float64(min(a, b))) }
func larger[T int64 | float64](a, b T) (T, bool)  { return max(a, b), !math.IsNaN(float64(max(a, b))) }
func and(a, b int64) (int64, bool)                { return a & b, true }
func or(a, b int64) (int64, bool)                 { return a | b, true }
func xor(a, b int64) (int64, bool)                { return a ^ b, true }

// divisible excludes the divisions that trap.
func divisible(a, b int64) bool {
	return b != 0 && (b != -1 || a != math.MinInt64 && a != math.MinInt32)
}

var binaries = map[string]binaryOp{
	"Add":        {float: plus[float64], integer: plus[int64]},
	"Sum":        {float: plus[float64]},
	"Sub":        {float: minus[float64], integer: minus[int64]},
	"Mul":        {float: times[float64], integer: times[int64]},
	"Min":        {float: smaller[float64], integer: smaller[int64]},
	"Max":        {float: larger[float64], integer: larger[int64]},
	"And":        {integer: and, logical: true},
	"Or":         {integer: or, logical: true},
	"Xor":        {integer: xor, logical: true},
	"BitwiseAnd": {integer: and},
	"BitwiseOr":  {integer: or},
	"BitwiseXor": {integer: xor},
	"Div": {
		float: func(a, b float64) (float64, bool) { return a / b, true },
		integer: func(a, b int64) (int64, bool) {
			if !divisible(a, b) {
				return 0, false
			}
			return a / b, true
		},
	},
	"Mod": {integer: func(a, b int64) (int64, bool) {
		if !divisible(a, b) {
			return 0, false
		}
		if r := a % b; r != 0 && (r < 0) != (b < 0) {
			return r + b, true
		}
		return a % b, true
	}},
	"Pow": {
		float: func(a, b float64) (float64, bool) { return math.Pow(a, b), true },
		integer: func(a, b int64) (int64, bool) {
			// ORT goes through floating point, so only a small power is exact.
			p := math.Pow(float64(a), float64(b))
			return int64(p), b >= 0 && math.Abs(p) < 1<<31
		},
	},
}

// fmod is Mod with the sign of the dividend. ORT takes integers through float64.
var fmod = binaryOp{
	float: func(a, b float64) (float64, bool) { return math.Mod(a, b), true },
	integer: func(a, b int64) (int64, bool) {
		if !divisible(a, b) || max(math.Abs(float64(a)), math.Abs(float64(b))) >= 1<<53 {
			return 0, false
		}
		return a % b, true
	},
}

// apply sets out[at] from a[i] and b[j].
func (op binaryOp) apply(out *tensor.Tensor, at int, a *tensor.Tensor, i int, b *tensor.Tensor, j int) bool {
	switch typ := out.Type; {
	case typ.IsFloat() && op.float != nil:
		v, ok := op.float(a.Float(i), b.Float(j))
		out.SetFloat(at, v)
		return ok
	case op.integer != nil && (op.logical && typ == tensor.Bool || !op.logical && integral(typ)):
		v, ok := op.integer(a.Int(i), b.Int(j))
		out.SetInt(at, v)
		return ok
	default:
		return false
	}
}

func foldBinary(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	op, out := binaries[c.Op], c.value(0)
	if c.Op == "Mod" && c.Int("fmod", 0) != 0 {
		op = fmod
	}
	if len(c.args) != 2 && (!c.Is("Sum", "Min", "Max") || int64(len(c.args)) > maxProductWork/tensor.Count(dims)) {
		return nil
	}
	for i := 1; i < len(c.args); i++ {
		a, b, ok := out, c.value(i), true
		if b == nil || b.Type != typ && (c.Op != "Pow" || !integral(b.Type) && (!typ.IsFloat() || !b.Type.IsFloat())) {
			return nil
		}
		out = tensor.Zeros(typ, dims...)
		eachBroadcast(dims, [][]int64{a.Dims, b.Dims}, func(at int, from []int) { ok = ok && op.apply(out, at, a, from[0], b, from[1]) })
		if !ok {
			return nil
		}
	}
	return out
}

func holds[T cmp.Ordered](op string, a, b T) bool {
	switch op {
	case "Less":
		return a < b
	case "LessOrEqual":
		return a <= b
	case "Greater":
		return a > b
	case "GreaterOrEqual":
		return a >= b
	default:
		return a == b
	}
}

func foldCompare(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	a, b := c.value(0), c.value(1)
	if a.Type != b.Type || !a.Type.Numeric() || a.Type == tensor.Uint64 {
		return nil
	}
	out := tensor.Zeros(typ, dims...)
	eachBroadcast(dims, [][]int64{a.Dims, b.Dims}, func(at int, from []int) {
		if a.Type.IsFloat() {
			out.Raw[at] = byte(truth(holds(c.Op, a.Float(from[0]), b.Float(from[1]))))
		} else {
			out.Raw[at] = byte(truth(holds(c.Op, a.Int(from[0]), b.Int(from[1]))))
		}
	})
	return out
}

func foldClip(c *call, typ tensor.Type, _ []int64) *tensor.Tensor {
	x := c.value(0)
	low, high, ok := ClipBounds(c.Node, c.scope)
	exact := func(v float64) bool { return math.Abs(v) < 1<<53 }
	// An absent bound is the type's largest finite number, which an infinity exceeds.
	if !ok || !(low <= high) || !x.Finite() || !typ.IsFloat() && !(x.All(exact) && low < 1<<53 && high > -1<<53) {
		return nil
	}
	return x.Map(func(v float64) float64 { return min(max(v, low), high) })
}

func foldRange(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	start, step := c.value(0), c.value(2)
	if step.Type != typ || start.Len() != 1 || step.Len() != 1 || !typ.Numeric() {
		return nil
	}
	out := tensor.Zeros(typ, dims...)
	out.CopyFrom(0, start, 0, 1)
	// ORT adds the step again and again, and so gathers rounding errors.
	for i, add := 1, binaries["Add"]; i < out.Len(); i++ {
		if !add.apply(out, i, out, i-1, step, 0) {
			return nil
		}
	}
	return out
}

func foldCumSum(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x, given := c.value(0), c.size(1)
	axis, ok := Axis(given.N, len(dims))
	if !ok || !given.Known() || c.Int("exclusive", 0) != 0 || c.Int("reverse", 0) != 0 || typ.Bits() < 32 {
		return nil
	}
	out, inner, add := tensor.Zeros(typ, dims...), int(tensor.Count(dims[axis+1:])), binaries["Add"]
	if !eachIndex(dims, func(at int64, index []int64) bool {
		out.CopyFrom(at, x, at, 1)
		return index[axis] == 0 || add.apply(out, int(at), out, int(at)-inner, x, int(at))
	}) {
		return nil
	}
	return out
}

func foldReduce(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	x := c.value(0)
	axes, ok := Axes(c.Node, c.scope)
	// With no axes to reduce, builds of ORT differ on whether elements are still squared.
	if !ok || len(axes) == 0 || x.Len() == 0 || !typ.IsFloat() && !integral(typ) || !x.Finite() {
		return nil
	}
	kept := slices.Clone(x.Dims)
	for _, axis := range axes {
		kept[axis] = 1
	}
	start, step := 0.0, func(total, v float64) float64 { return total + v }
	switch c.Op {
	case "ReduceProd":
		start, step = 1, func(total, v float64) float64 { return total * v }
	case "ReduceMin":
		start, step = math.Inf(1), math.Min
	case "ReduceMax":
		start, step = math.Inf(-1), math.Max
	case "ReduceL1":
		step = func(total, v float64) float64 { return total + math.Abs(v) }
	case "ReduceL2", "ReduceSumSquare":
		step = func(total, v float64) float64 { return total + v*v }
	}
	totals := slices.Repeat([]float64{start}, int(tensor.Count(dims)))
	eachBroadcast(x.Dims, [][]int64{kept}, func(at int, to []int) {
		v := step(totals[to[0]], x.Float(at))
		// Integers are exact while every partial result is.
		ok = ok && (typ.IsFloat() || math.Abs(v) < 1<<52 && math.Abs(x.Float(at)) < 1<<52 && fits(typ, v))
		totals[to[0]] = v
	})
	for i, total := range totals {
		switch c.Op {
		case "ReduceMean":
			totals[i] = total / float64(x.Len()/len(totals))
		case "ReduceL2":
			totals[i] = math.Sqrt(total)
		}
	}
	if !ok {
		return nil
	}
	return tensor.FromFloats(typ, totals, dims...)
}

func foldMatMul(c *call, typ tensor.Type, dims []int64) *tensor.Tensor {
	a, b := c.value(0), c.value(1)
	if a.Rank() == 1 {
		a = a.Reshape(1, a.Dims[0])
	}
	if b.Rank() == 1 {
		b = b.Reshape(b.Dims[0], 1)
	}
	aBatch, bBatch := a.Dims[:a.Rank()-2], b.Dims[:b.Rank()-2]
	rows, depth, columns := int(a.Dims[len(aBatch)]), int(b.Dims[len(bBatch)]), int(b.Dims[len(bBatch)+1])
	if a.Type != b.Type || !typ.IsFloat() && !integral(typ) || int64(depth) > maxProductWork/tensor.Count(dims) {
		return nil
	}
	out, batch := tensor.Zeros(typ, dims...), dims[:max(len(aBatch), len(bBatch))]
	if typ.IsFloat() {
		multiply(a.Floats(), b.Floats(), batch, [][]int64{aBatch, bBatch}, rows, depth, columns, out.SetFloat)
	} else {
		multiply(a.Ints(), b.Ints(), batch, [][]int64{aBatch, bBatch}, rows, depth, columns, out.SetInt)
	}
	return out
}

func multiply[T int64 | float64](a, b []T, batch []int64, from [][]int64, rows, depth, columns int, set func(int, T)) {
	sums := make([]T, columns)
	eachBroadcast(batch, from, func(at int, matrix []int) {
		for row := range rows {
			clear(sums)
			for k, left := range a[(matrix[0]*rows+row)*depth:][:depth] {
				for column, right := range b[(matrix[1]*depth+k)*columns:][:columns] {
					sums[column] += left * right
				}
			}
			for column, sum := range sums {
				set((at*rows+row)*columns+column, sum)
			}
		}
	})
}
