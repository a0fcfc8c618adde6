package rulegen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// A family is one or more ONNX operators that obey the same laws, so that one
// rule serves them all. The first stands for the rest until a rule is verified.
type family struct {
	// word stands for the family in the names of rules.
	word  string
	ops   []string
	arity int
	// label ties the family's nodes on both sides of a rule to the same operator and attributes.
	label               string
	commutes, pointwise bool
	// axial operators act along some axes and treat the others alike. Those that reduce combine elements there.
	axial, reduces bool
	settings       []setting
}

// A setting is a choice of attributes with which graphs are enumerated. Those that models hold more often come later.
type setting struct {
	attrs []graph.Attr
	// literal spells the setting where no label can: on one side of a rule only.
	literal string
	// facts are true of the setting. The $ stands for a variable of the operand's rank.
	facts []condition
}

type attrs = []graph.Attr

func arithmetic(op string, arity int, commutes bool) family {
	return family{word: strings.ToLower(op), ops: []string{op}, arity: arity, commutes: commutes, pointwise: true}
}

func reduction(word, op, label string) family {
	along := func(axis int64) setting {
		return setting{
			attrs: attrs{graph.Ints("axes", axis), graph.Int("keepdims", 1)},
			facts: []condition{{label + ".keepdims = 1", fair}, {fmt.Sprintf("%s.axes = [%d]", label, axis), strict}},
		}
	}
	return family{
		word: word, ops: []string{op}, arity: 1, label: label, axial: true, reduces: true,
		settings: []setting{along(-1), along(-2)},
	}
}

func slice(axis int64, facts ...condition) setting {
	return setting{attrs: attrs{graph.Ints("axes", axis), graph.Ints("starts", 1), graph.Ints("ends", 3)}, facts: facts}
}

func concat(axis int64, literal string, facts ...condition) setting {
	return setting{attrs: attrs{graph.Int("axis", axis)}, literal: literal, facts: facts}
}

func pool(word, op, label string, more ...graph.Attr) family {
	return family{word: word, ops: []string{op}, arity: 1, label: label, axial: true, reduces: true, settings: []setting{
		{attrs: attrs{graph.Ints("kernel_shape", 2, 2)}, facts: []condition{{label + ".pads = 0", fair}}},
		{attrs: append(attrs{graph.Ints("kernel_shape", 3, 3), graph.Ints("pads", 1, 1, 1, 1)}, more...)},
	}}
}

// families is the vocabulary. Its axes are those of the variables' sample shape.
var families = []family{
	arithmetic("Add", 2, true), arithmetic("Sub", 2, false), arithmetic("Mul", 2, true), arithmetic("Div", 2, false),
	arithmetic("Max", 2, true), arithmetic("Min", 2, true),
	arithmetic("Neg", 1, false), arithmetic("Reciprocal", 1, false),
	// These never decrease, so they commute with a maximum.
	{word: "act", ops: []string{"Sigmoid", "Relu", "Clip", "Tanh"}, arity: 1, label: "f", pointwise: true},
	{word: "softmax", ops: []string{"Softmax"}, arity: 1, label: "s", axial: true, reduces: true, settings: []setting{
		{attrs: attrs{graph.Int("axis", 3)}, facts: []condition{{"s.axis = -1", strict}}},
	}},
	{word: "matmul", ops: []string{"MatMul"}, arity: 2},
	{word: "conv", ops: []string{"Conv"}, arity: 2, label: "k", axial: true, settings: []setting{
		{facts: []condition{{"k.group = 1", fair}, {"k.pads = 0", fair}, {"k.strides = 1", fair}}},
	}},
	pool("avgpool", "AveragePool", "p", graph.Int("count_include_pad", 1)),
	pool("maxpool", "MaxPool", "q"),
	{word: "globalavg", ops: []string{"GlobalAveragePool"}, arity: 1, label: "g", axial: true, reduces: true},
	{word: "globalmax", ops: []string{"GlobalMaxPool"}, arity: 1, label: "h", axial: true, reduces: true},
	reduction("sum", "ReduceSum", "r"), reduction("mean", "ReduceMean", "m"), reduction("reducemax", "ReduceMax", "x"),
	{word: "transpose", ops: []string{"Transpose"}, arity: 1, label: "t", axial: true, settings: []setting{
		{attrs: attrs{graph.Ints("perm", 0, 2, 3, 1)}},
	}},
	{word: "swap", ops: []string{"Transpose"}, arity: 1, settings: []setting{
		{attrs: attrs{graph.Ints("perm", 0, 1, 3, 2)}, literal: ":swap"},
	}},
	{word: "view", ops: []string{"Flatten", "Reshape", "Squeeze", "Unsqueeze"}, arity: 1, label: "v", settings: []setting{
		{attrs: attrs{graph.Int("axis", 2)}},
	}},
	{word: "slice", ops: []string{"Slice"}, arity: 1, label: "i", axial: true, settings: []setting{
		slice(1, condition{"i.axes < 2", fair}, condition{"i.axes < rank($) - 2", fair}),
		slice(2, condition{"i.axes = [-2]", strict}, condition{"i.axes < rank($) - 1", fair}),
		slice(3, condition{"i.axes = [-1]", strict}),
	}},
	{word: "pad", ops: []string{"Pad"}, arity: 1, label: "z", axial: true, settings: []setting{
		{attrs: attrs{graph.Ints("pads", 0, 1, 0, 0, 0, 0, 0, 0)}},
	}},
	{word: "concat", ops: []string{"Concat"}, arity: 2, label: "j", axial: true, settings: []setting{
		concat(1, "", condition{"j.axis < 2", fair}, condition{"j.axis < rank($) - 2", fair}),
		concat(2, "{axis=-2}", condition{"j.axis = -2", strict}, condition{"j.axis < rank($) - 1", fair}),
		concat(3, "{axis=-1}", condition{"j.axis = -1", strict}),
	}},
}

// Operators lists the ONNX operators that rules can be generated over.
func Operators() (names []string) {
	for _, f := range families {
		names = append(names, f.ops...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A symbol is a family in one of its settings: a letter of the enumerated graphs.
type symbol struct {
	*family
	setting
	node *graph.Node
}

// alphabet returns the symbols of the named operators, or of all when none is named.
func alphabet(operators []string) (symbols []*symbol, err error) {
	known := Operators()
	for _, op := range operators {
		if !slices.Contains(known, op) {
			return nil, fault.Inputf("--operators: rules cannot be generated over %q; %schoose among %s", op, fault.Suggestion(op, known), strings.Join(known, ", "))
		}
	}
	for _, f := range families {
		stand := f.ops[0]
		f.ops = slices.DeleteFunc(slices.Clone(f.ops), func(op string) bool { return len(operators) > 0 && !slices.Contains(operators, op) })
		if len(f.ops) == 0 {
			continue
		}
		if f.settings == nil {
			f.settings = []setting{{}}
		}
		for _, s := range f.settings {
			symbols = append(symbols, &symbol{&f, s, &graph.Node{Op: stand, Attrs: s.attrs}})
		}
	}
	return symbols, nil
}

// A role says where a value may go.
type role int

const (
	data role = iota
	// scalar values show the laws that hold for some broadcasts only.
	scalar
	// filter values are the weights of a Conv.
	filter
)

// sampleDims are the shapes on which graphs are compared. The filter is 1×1,
// since what holds of every Conv holds of that one.
var sampleDims = map[role][]int64{data: {1, 4, 3, 3}, scalar: {}, filter: {2, 4, 1, 1}}

// inputRoles are those of the variables that graphs draw on.
var inputRoles = []role{data, data, data, scalar, filter, filter}
