package listing

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// printer names inputs x, weights w and other values t, in the order in which it meets them.
type printer struct {
	names   map[string]string
	counts  map[string]int
	weights map[string]*tensor.Tensor
}

func newPrinter() *printer {
	return &printer{names: map[string]string{}, counts: map[string]int{}}
}

func (p *printer) name(value, letter string) string {
	if value == "" {
		return "_"
	}
	if p.names[value] == "" {
		p.counts[letter]++
		p.names[value] = letter + strconv.Itoa(p.counts[letter])
	}
	return p.names[value]
}

func (p *printer) model(m *graph.Model) []string {
	p.weights = map[string]*tensor.Tensor{}
	return p.graph(m.Graph, "")
}

func (p *printer) graph(g *graph.Graph, indent string) (lines []string) {
	for _, w := range g.Initializers {
		p.weights[w.Name] = w.Tensor
	}
	for _, in := range g.Inputs {
		delete(p.weights, in.Name) // an overridable weight is no constant
		lines = append(lines, indent+"input "+p.name(in.Name, "x")+": "+in.Type.String()+list(in.Shape, graph.Dim.String))
	}
	for _, n := range g.Nodes {
		lines = append(lines, p.node(n, indent)...)
	}
	return append(lines, indent+"output "+join(g.Outputs, ", ", func(out graph.Port) string { return p.operand(out.Name) }))
}

func (p *printer) node(n *graph.Node, indent string) []string {
	line := n.Op + "(" + join(n.Inputs, ", ", p.operand) + ")"
	line = indent + join(n.Outputs, ", ", func(out string) string { return p.name(out, "t") }) + " = " + line
	var bodies []string
	for _, a := range n.Attrs {
		for _, body := range a.Graphs {
			bodies = append(bodies, indent+"  "+a.Name+":")
			bodies = append(bodies, p.graph(body, indent+"    ")...)
		}
		if len(a.Graphs) == 0 {
			line += " " + a.Name + "=" + attribute(a)
		}
	}
	return append([]string{line}, bodies...)
}

func (p *printer) operand(value string) string {
	t := p.weights[value]
	if t == nil {
		return p.name(value, "t")
	}
	if text, ok := literal(t); ok {
		return text
	}
	return p.name(value, "w") + list(t.Dims, integer)
}

// literal spells out a single number or a short list of integers.
func literal(t *tensor.Tensor) (string, bool) {
	switch {
	case t.Type == tensor.String || !t.Movable():
		return "", false
	case t.Type.IsFloat() && t.Len() == 1:
		return number(t.Float(0)), true
	case t.Type.IsFloat():
		return "", false
	case t.Rank() == 0:
		return integer(t.Int(0)), true
	case t.Rank() == 1 && t.Len() <= 8:
		return list(t.Ints(), integer), true
	}
	return "", false
}

func attribute(a graph.Attr) string {
	var items []string
	for _, v := range a.Ints {
		items = append(items, integer(v))
	}
	for _, v := range a.Floats {
		items = append(items, number(float64(v)))
	}
	for _, t := range a.Tensors {
		text, ok := literal(t.Tensor)
		if !ok {
			text = t.Tensor.Type.String() + list(t.Tensor.Dims, integer)
		}
		items = append(items, text)
	}
	text := strings.Join(append(items, a.Strings...), ",")
	if slices.Contains([]graph.AttrKind{graph.KindInts, graph.KindFloats, graph.KindStrings, graph.KindTensors}, a.Kind) {
		return "[" + text + "]"
	}
	return text
}

func number(v float64) string { return fmt.Sprintf("%.4g", v) }

func integer(v int64) string {
	if v == math.MaxInt64 {
		return "end"
	}
	return strconv.FormatInt(v, 10)
}

func list[T any](items []T, text func(T) string) string { return "[" + join(items, ",", text) + "]" }

func join[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}
