package algebra

import (
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// exactIntegers is the magnitude up to which float32 holds every integer.
const exactIntegers = 1 << 24

// position maps the integers from first to last onto 1, 2, …, all lower ones
// onto 0 and all higher ones onto the next. It goes through float32 because old
// opsets cannot clip integers; rounding moves no integer across a bound.
func position(g *builder, index value, first, last int64) value {
	bounded := g.Clip(g.Cast(index, tensor.Float32), float64(first-1), float64(last+1))
	return g.Cast(g.Op("Sub", bounded, g.Scalar(tensor.Float32, float64(first-1))), tensor.Int64)
}

// isTable reports whether multiplying t by a one-hot row picks a row: 0·∞ would not be 0.
func isTable(t *tensor.Tensor) bool {
	return t.Rank() == 2 && t.Len() > 0 && t.Dims[0] < exactIntegers/4 && t.Finite()
}

var equalMatMulAsGather = rule{
	Name:    "equal-matmul-as-gather",
	Doc:     "Cast(Equal(i, [0, 1, …]))·T => Gather(T, i), with zeros where i is out of range",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(MatMul (Cast (Equal ?index ?range:const)) ?table:const)"),
	When: func(m match) bool {
		index, span, table := m.Value("index"), m.Value("range"), m.Const("table")
		if !isTable(table) || !index.Type.IsInt() || !index.Dim(-1).Is(1) || span.Rank() > index.Rank() ||
			!span.Dim(-1).Is(table.Dims[0]) || int64(span.Const.Len()) != table.Dims[0] || math.Abs(span.Const.Float(0)) > exactIntegers/4 {
			return false
		}
		first := span.Const.Int(0)
		return slices.Equal(span.Const.Ints(), tensor.Span(first, first+table.Dims[0]))
	},
	Build: func(m match, g *builder) value {
		index, table, first := m.Value("index"), m.Const("table"), m.Const("range").Int(0)
		rows := position(g, g.Squeeze(index, int64(index.Rank()-1)), first, first+table.Dims[0]-1)
		return g.Gather(g.Const(table.Pad(0, 1, 1)), 0, rows)
	},
	Example: func(s *build.Sketch) {
		typ, first, count := build.Pick(s, tensor.Int32, tensor.Int64), s.Int(-1, 2), s.Int(2, 9)
		index := s.TypedInput(typ, append(anyDims(s, s.Int(1, 3)), 1)...)
		span := s.Const(tensor.FromInts(typ, tensor.Span(first, first+count), build.Pick(s, []int64{count}, []int64{1, count})...))
		s.Output(s.Op("MatMul", s.Cast(either(s, "Equal", index, span), tensor.Float32), s.Weight(count, s.Int(1, 6))))
	},
}

var oneHotMatMulAsGather = rule{
	Name:    "one-hot-matmul-as-gather",
	Doc:     "OneHot(i)·T => Gather(T, i), with zeros where i is out of range",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(MatMul (OneHot:hot ?index ?depth:const ?values:const) ?table:const)"),
	When: func(m match) bool {
		index, table, axis := m.Value("index"), m.Const("table"), m.Node("hot").Int("axis", -1)
		depth, ok := infer.Scalar(m.Value("depth").Info)
		// Before opset 11 the standard and ORT disagree on negative indices.
		return m.Opset() >= 11 && ok && isTable(table) && depth == float64(table.Dims[0]) && index.Type.IsInt() &&
			(axis == -1 || axis == int64(index.Rank())) && slices.Equal(m.Const("values").Floats(), []float64{0, 1})
	},
	Build: func(m match, g *builder) value {
		table := m.Const("table")
		depth := table.Dims[0]
		// A negative index counts from the end. Row depth is the added row of zeros.
		rows := slices.Concat([]int64{depth}, tensor.Span(0, depth), tensor.Span(0, depth+1))
		return g.Gather(g.Const(table.Pad(0, 0, 1)), 0, g.Gather(g.Ints(rows...), 0, position(g, m.Value("index"), -depth, depth-1)))
	},
	Example: func(s *build.Sketch) {
		s.Opset = max(s.Opset, 11)
		depth := s.Int(2, 9)
		hot := s.Op("OneHot", s.TypedInput(tensor.Int64, anyDims(s, s.Int(2, 3))...),
			s.Scalar(tensor.Int64, float64(depth)), s.Const(tensor.FromFloats(tensor.Float32, []float64{0, 1}, 2)))
		s.Output(s.Op("MatMul", hot, s.Weight(depth, s.Int(1, 6))))
	},
}

// lookupRegion is the elementwise nodes whose results depend only on the row that a Gather picked.
type lookupRegion struct {
	nodes []*graph.Node
	// exits are the values of the region that something outside it needs.
	exits []value
}

// maxLookupNodes bounds the time spent evaluating one region over its table.
const maxLookupNodes = 32

func lookupRegionOf(m match) lookupRegion {
	var region lookupRegion
	table := m.Value("table")
	members := []value{m.Result()}
	foreign := func(v value) bool {
		if v.Const == nil {
			return v.Present() && !slices.ContainsFunc(members, func(member value) bool { return member.Name == v.Name })
		}
		// A constant may vary within a row, but not with the position of the index.
		indexAxes := max(v.Rank()-(table.Rank()-1), 0)
		return tensor.Count(v.Const.Dims[:indexAxes]) != 1 || !keepsShape(v, m.Result())
	}
	for i := 0; i < len(members) && len(members) <= maxLookupNodes; i++ {
		for _, n := range m.Users(members[i]) {
			if n.Is(tabulated...) && !slices.Contains(region.nodes, n) && !slices.ContainsFunc(m.Inputs(n), foreign) {
				region.nodes, members = append(region.nodes, n), append(members, m.Output(n, 0))
			}
		}
	}
	for _, v := range members {
		if m.Escapes(v) || slices.ContainsFunc(m.Users(v), func(n *graph.Node) bool { return !slices.Contains(region.nodes, n) }) {
			region.exits = append(region.exits, v)
		}
	}
	return region
}

// tabulated lists the elementwise operators that infer.Fold evaluates on floats.
var tabulated = []string{
	"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Neg", "Abs", "Relu", "Clip",
	"Reciprocal", "Sqrt", "Exp", "Log", "Erf", "Tanh", "Sigmoid", "Sin", "Cos",
}

// evaluate applies the region to the whole table. It returns nil when it cannot.
func (r lookupRegion) evaluate(m match) map[string]*tensor.Tensor {
	table := m.Const("table")
	tables := map[string]*tensor.Tensor{m.Result().Name: table}
	scope := func(name string) graph.Info {
		if t := tables[name]; t != nil {
			return graph.ConstInfo(t)
		}
		c := m.Info(name).Const
		return graph.ConstInfo(c.Reshape(c.Dims[max(c.Rank()-table.Rank(), 0):]...))
	}
	for _, n := range r.nodes {
		out := infer.Fold(n, m.Opset(), scope, int64(len(table.Raw)))
		if out == nil {
			return nil
		}
		tables[n.Outputs[0]] = out[0]
	}
	return tables
}

var foldIntoTable = rule{
	Name:    "fold-into-table",
	Doc:     "f(Gather(T, i)) => Gather(f(T), i), for any elementwise formula f with constant parameters",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(Gather ?table:const ?index)"),
	When: func(m match) bool {
		return isFloat32(m.Result()) && m.Root().Int("axis", 0) == 0 && len(lookupRegionOf(m).nodes) > 0
	},
	// A second exit, or another reader of the table, would add a table to the file.
	Promising: func(m match) bool {
		return largeResult(m) && len(lookupRegionOf(m).exits) == 1 && m.Only(m.Value("table")) != nil
	},
	Build: func(m match, g *builder) value {
		region := lookupRegionOf(m)
		tables := region.evaluate(m)
		for _, v := range region.exits {
			if tables != nil && v.Name != m.Result().Name {
				g.Replace(v, g.Like(m.Root(), g.Const(tables[v.Name]), m.Value("index")))
			}
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		width := s.Int(1, 6)
		rows := s.Gather(s.Weight(12, width), 0, s.TypedInput(tensor.Int64, -1, 5))
		x := either(s, "Add", rows, s.Weight(build.Pick(s, []int64{width}, []int64{1, 1, width})...))
		gate := s.Op(build.Pick(s, "Tanh", "Sigmoid", "Relu"), either(s, "Mul", x, number(s, 1.7)))
		s.Output(s.Op("Add", either(s, "Mul", x, gate), s.Weight(5, width)))
		if s.Coin() {
			s.Output(x)
		}
	},
}
