// Package form gives ONNX operators one spelling for all opsets, in which every
// parameter is an attribute, none is left to its default, and axes count from
// the front. It covers the operators that rules can be verified on. It knows
// their shapes, but not their values.
package form

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// MaxRank is the largest rank that rules are verified at.
const MaxRank = 5

// End stands for every bound of a Slice that lies beyond all sizes.
const End = 1e9

// Many is the Most of an operator that takes any number of operands.
const Many = math.MaxInt

// Spec describes an operator.
type Spec struct {
	// Least and Most count its operands, which are the inputs that are no parameters.
	Least, Most int
	// Attrs holds its attributes with their defaults. One without a value has
	// none, or one that depends on the rank.
	Attrs []graph.Attr

	since int64 // the opset from which it takes float32 and broadcasts
	bools int   // how many operands, from the first, are boolean
	test  bool  // the result is boolean
}

func list(name string) graph.Attr { return graph.Ints(name) }

var specs = func() map[string]Spec {
	unary := func(attrs ...graph.Attr) Spec { return Spec{Least: 1, Most: 1, Attrs: attrs} }
	noAxis := graph.Attr{Name: "axis", Kind: graph.KindInt}
	pool := []graph.Attr{list("kernel_shape"), graph.Ints("strides", 1), graph.Ints("pads", 0)}
	conv := []graph.Attr{graph.Ints("strides", 1), graph.Ints("pads", 0), graph.Ints("dilations", 1), graph.Int("group", 1)}
	table := map[string]Spec{}
	for names, spec := range map[string]Spec{
		"Identity Neg Abs Relu Reciprocal Sqrt Exp Log Sin Cos Tanh Sigmoid Softplus": unary(),
		"GlobalAveragePool GlobalMaxPool":                                             unary(),
		"ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd":                         unary(list("axes"), graph.Int("keepdims", 1)),

		"Add Sub Mul Div Pow PRelu MatMul": {Least: 2, Most: 2},
		"Sum Mean Max Min":                 {Least: 1, Most: Many, since: 8},

		"Erf":           {Least: 1, Most: 1, since: 9},
		"HardSwish":     {Least: 1, Most: 1, since: 14},
		"LeakyRelu":     unary(graph.Float("alpha", 0.01)),
		"Elu":           unary(graph.Float("alpha", 1)),
		"HardSigmoid":   unary(graph.Float("alpha", 0.2), graph.Float("beta", 0.5)),
		"Clip":          unary(graph.Float("min", math.Inf(-1)), graph.Float("max", math.Inf(1))),
		"Softmax":       unary(graph.Int("axis", -1)),
		"Less Greater":  {Least: 2, Most: 2, test: true},
		"Equal":         {Least: 2, Most: 2, test: true, since: 11},
		"Not":           {Least: 1, Most: 1, test: true, bools: 1},
		"And Or":        {Least: 2, Most: 2, test: true, bools: 2},
		"Where":         {Least: 3, Most: 3, bools: 1, since: 9},
		"Gemm":          {Least: 2, Most: 3, Attrs: []graph.Attr{graph.Float("alpha", 1), graph.Float("beta", 1), graph.Int("transA", 0), graph.Int("transB", 0)}},
		"Conv":          {Least: 2, Most: 3, Attrs: conv},
		"ConvTranspose": {Least: 2, Most: 3, Attrs: append(slices.Clone(conv), graph.Ints("output_padding", 0))},
		"MaxPool":       unary(pool...),
		"AveragePool":   unary(append(slices.Clone(pool), graph.Int("count_include_pad", 0))...),

		"Transpose":         unary(list("perm")),
		"Concat":            {Least: 1, Most: Many, Attrs: []graph.Attr{noAxis}},
		"Slice":             unary(list("axes"), list("starts"), list("ends"), graph.Ints("steps", 1)),
		"Gather":            unary(graph.Int("axis", 0), list("indices")),
		"Pad":               unary(list("pads")),
		"Reshape":           unary(list("shape")),
		"Flatten":           unary(graph.Int("axis", 1)),
		"Squeeze Unsqueeze": unary(list("axes")),
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = spec
		}
	}
	return table
}()

// Lookup describes an operator, if this package covers it.
func Lookup(op string) (Spec, bool) {
	spec, ok := specs[op]
	return spec, ok
}

// Operators lists the operators that this package covers.
func Operators() []string { return slices.Sorted(maps.Keys(specs)) }

// Operand is the element type of operand i.
func (s Spec) Operand(i int) tensor.Type { return typeOf(i < s.bools) }

// Result is the element type of the output.
func (s Spec) Result() tensor.Type { return typeOf(s.test) }

func typeOf(boolean bool) tensor.Type {
	if boolean {
		return tensor.Bool
	}
	return tensor.Float32
}

// Attr returns the default of the named attribute, or nil if there is no such attribute.
func (s Spec) Attr(name string) *graph.Attr { return (&graph.Node{Attrs: s.Attrs}).Attr(name) }

// Decimal is the number that a float32 attribute was written as: 0.1, not 0.100000001.
func Decimal(v float32) float64 {
	decimal, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
	return decimal
}

// Complete returns the normal form of an operator on operands of these ranks.
// A list with an entry for each axis may be given as a single number.
func Complete(op *graph.Node, ranks ...int) (*graph.Node, error) {
	spec, ok := specs[op.Op]
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is not covered", op.Op)
	case len(ranks) < spec.Least || len(ranks) > spec.Most:
		return nil, fmt.Errorf("%s cannot take %d inputs", op.Op, len(ranks))
	case len(spec.Attrs) == 0:
		return op, nil
	}
	c := completion{Node: &graph.Node{Op: op.Op, Attrs: slices.Clone(spec.Attrs)}, rank: ranks[0]}
	for i, a := range c.Attrs {
		if given := op.Attr(a.Name); given != nil {
			c.Attrs[i].Ints, c.Attrs[i].Floats = given.Ints, given.Floats
			// A single index of a Gather removes the axis, and a list of one does not.
			if a.Name == "indices" {
				c.Attrs[i].Kind = given.Kind
			}
		}
		if c.Attrs[i].Ints = slices.Clone(c.Attrs[i].Ints); a.Kind == graph.KindInt && len(c.Attrs[i].Ints) != 1 {
			return nil, fmt.Errorf("%s needs one number as its %s", op.Op, a.Name)
		}
	}
	if op.Op == "Reshape" && op.Attr("shape") == nil {
		return nil, errors.New("a Reshape needs its shape")
	}
	if c.normalize(); c.fault != "" {
		return nil, fmt.Errorf("%s of rank %d cannot have this %s", Spell(c.Node), c.rank, c.fault)
	}
	return c.Node, nil
}

type completion struct {
	*graph.Node
	rank int
	// fault names an attribute that is invalid.
	fault string
}

func (c *completion) require(name string, ok bool) {
	if !ok && c.fault == "" {
		c.fault = name
	}
}

// axes counts distinct axes from the front.
func (c *completion) axes(name string, rank int) []int64 {
	axes := c.Attr(name).Ints
	for i, a := range axes {
		axis, ok := infer.Axis(a, rank)
		c.require(name, ok && !slices.Contains(axes[:i], int64(axis)))
		if ok {
			axes[i] = int64(axis)
		}
	}
	c.require(name, len(axes) > 0)
	return axes
}

// spread gives a list count entries, none below least.
func (c *completion) spread(name string, count int, least int64) []int64 {
	a := c.Attr(name)
	if a == nil {
		return nil
	}
	if len(a.Ints) == 1 && count > 0 {
		a.Ints = slices.Repeat(a.Ints, count)
	}
	c.require(name, count > 0 && len(a.Ints) == count && slices.Min(a.Ints) >= least)
	return a.Ints
}

func (c *completion) otherwise(name string, values []int64) {
	if a := c.Attr(name); len(a.Ints) == 0 {
		a.Ints = values
	}
}

func (c *completion) normalize() {
	for _, flag := range []string{"keepdims", "transA", "transB", "count_include_pad"} {
		c.require(flag, c.Int(flag, 0) == 0 || c.Int(flag, 0) == 1)
	}
	all := tensor.Span(0, int64(c.rank))
	switch c.Op {
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd":
		c.otherwise("axes", all)
		slices.Sort(c.axes("axes", c.rank))
	case "Squeeze":
		slices.Sort(c.axes("axes", c.rank))
	case "Unsqueeze":
		slices.Sort(c.axes("axes", c.rank+len(c.Ints("axes"))))
	case "Softmax", "Concat":
		c.axes("axis", c.rank)
	case "Gather":
		c.axes("axis", c.rank)
		c.require("indices", len(c.Ints("indices")) > 0)
	case "Flatten":
		if c.Int("axis", 0) != int64(c.rank) {
			c.axes("axis", c.rank)
		}
	case "Transpose":
		slices.Reverse(all)
		c.otherwise("perm", all)
		c.require("perm", len(c.axes("perm", c.rank)) == c.rank)
	case "Pad":
		c.spread("pads", 2*c.rank, 0)
	case "Slice":
		c.slice()
	case "Conv", "ConvTranspose", "MaxPool", "AveragePool":
		c.spread("kernel_shape", c.rank-2, 1)
		c.spread("strides", c.rank-2, 1)
		c.spread("dilations", c.rank-2, 1)
		c.spread("output_padding", c.rank-2, 0)
		c.spread("pads", 2*(c.rank-2), 0)
		c.require("group", c.Int("group", 1) > 0)
	}
}

// slice sorts the ranges by axis, and spells all bounds beyond every size alike.
func (c *completion) slice() {
	c.otherwise("axes", tensor.Span(0, int64(len(c.Ints("starts")))))
	axes := slices.Clone(c.axes("axes", c.rank))
	c.spread("starts", len(axes), math.MinInt64)
	c.spread("ends", len(axes), math.MinInt64)
	c.spread("steps", len(axes), 1)
	if c.fault != "" {
		return
	}
	sorted := slices.Sorted(slices.Values(axes))
	for _, a := range c.Attrs {
		given := slices.Clone(a.Ints)
		for i, axis := range sorted {
			if a.Ints[i] = min(given[slices.Index(axes, axis)], End); a.Ints[i] <= -End {
				a.Ints[i] = 0
			}
		}
	}
}

// Same reports whether two normal forms are equal.
func Same(a, b *graph.Node) bool {
	return a.Op == b.Op && slices.EqualFunc(a.Attrs, b.Attrs, func(a, b graph.Attr) bool {
		return a.Kind == b.Kind && slices.Equal(a.Ints, b.Ints) && slices.Equal(a.Floats, b.Floats)
	})
}

// Axes lists the axes along which an operator in normal form combines, selects
// or moves the elements of its first operand. It reports false for one that
// has no such list.
func Axes(op *graph.Node, rank int) ([]int64, bool) {
	all := tensor.Span(0, int64(rank))
	switch op.Op {
	case "Concat", "Softmax", "Gather":
		return op.Ints("axis"), true
	case "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "Slice", "Squeeze":
		return op.Ints("axes"), true
	case "Conv", "ConvTranspose":
		return all[min(1, rank):], true
	case "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool":
		return all[min(2, rank):], true
	case "Transpose":
		perm := op.Ints("perm")
		return slices.DeleteFunc(all, func(axis int64) bool { return perm[axis] == axis }), true
	case "Pad":
		pads := op.Ints("pads")
		return slices.DeleteFunc(all, func(axis int64) bool { return pads[axis]+pads[rank+int(axis)] == 0 }), true
	}
	return nil, false
}

// Spell writes an operator as a rule would: Concat{axis=1}.
func Spell(op *graph.Node) string {
	var attrs []string
	for _, a := range op.Attrs {
		var values []string
		for _, v := range a.Ints {
			if values = append(values, strconv.FormatInt(v, 10)); v == End {
				values[len(values)-1] = "end"
			}
		}
		for _, v := range a.Floats {
			values = append(values, fmt.Sprint(v))
		}
		text := strings.Join(values, ",")
		if a.Kind == graph.KindInts {
			text = "[" + text + "]"
		}
		attrs = append(attrs, a.Name+"="+text)
	}
	if attrs == nil {
		return op.Op
	}
	return op.Op + "{" + strings.Join(attrs, ",") + "}"
}
