package verify

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// Interface checks, without running anything, that a caller of the original can
// call the candidate: the same inputs and outputs, in the same order, with the
// same types and dimensions, and no metadata lost. With mayFreeze, inputs that
// have a default may have become constants.
func Interface(original, candidate *graph.Model, mayFreeze bool) error {
	before, after := original.Graph.Required(), candidate.Graph.Required()
	if err := samePorts("input", before, after); err != nil {
		return err
	}
	symbols := map[string]bool{}
	for i, p := range before {
		keeps := func(a, b graph.Dim) bool { return a == b || a == graph.Unknown && !b.Known() }
		if (p.Shape == nil) != (after[i].Shape == nil) || !slices.EqualFunc(p.Shape, after[i].Shape, keeps) {
			return mismatch("input %q was declared %q and is declared %q", p.Name, p.Shape, after[i].Shape)
		}
		for _, d := range p.Shape {
			symbols[d.Sym] = d != graph.Unknown
		}
	}
	before, after = original.Graph.Outputs, candidate.Graph.Outputs
	if err := samePorts("output", before, after); err != nil {
		return err
	}
	for i, p := range before {
		// A dimension that says nothing to the caller may be refined.
		keeps := func(a, b graph.Dim) bool { return a == b || !a.Known() && !symbols[a.Sym] }
		if p.Shape != nil && (after[i].Shape == nil || !slices.EqualFunc(p.Shape, after[i].Shape, keeps)) {
			return mismatch("output %q was declared %q and is declared %q", p.Name, p.Shape, after[i].Shape)
		}
	}
	offered, kept := overridable(original.Graph), overridable(candidate.Graph)
	for _, w := range original.Graph.Initializers {
		if !mayFreeze && offered[w.Name] != nil && kept[w.Name] == nil {
			return mismatch("input %q can no longer be overridden", w.Name)
		}
	}
	for _, p := range original.Metadata {
		if !slices.Contains(candidate.Metadata, p) {
			return mismatch("the metadata entry %q is lost or changed", p.Key)
		}
	}
	return nil
}

func isInput(g *graph.Graph, name string) bool {
	return slices.ContainsFunc(g.Inputs, func(p graph.Port) bool { return p.Name == name })
}

func samePorts(kind string, before, after []graph.Port) error {
	for i, p := range before {
		switch {
		case i >= len(after) || after[i].Name != p.Name:
			return mismatch("%s %q is gone or has moved from position %d", kind, p.Name, i)
		case after[i].Type != p.Type:
			return mismatch("%s %q was %s and is %s", kind, p.Name, p.Type, after[i].Type)
		}
	}
	if len(after) > len(before) {
		return mismatch("there is a new %s, %q", kind, after[len(before)].Name)
	}
	return nil
}

// declaredShapes checks that the candidate's outputs are as it declares them, where the original's are.
func declaredShapes(original, candidate *graph.Graph, outputs []ort.Output) error {
	fits := func(p graph.Port, dims []int64) bool {
		return p.Shape == nil || slices.EqualFunc(p.Shape, dims, func(d graph.Dim, n int64) bool { return !d.Known() || d.N == n })
	}
	for i, o := range outputs[:min(len(outputs), len(original.Outputs))] {
		if t := o.Tensor(); t != nil && fits(original.Outputs[i], t.Dims) && !fits(candidate.Outputs[i], t.Dims) {
			return mismatch("output %q is declared %q but is %s", o.Name, candidate.Outputs[i].Shape, graph.FixedShape(t.Dims...))
		}
	}
	return nil
}
