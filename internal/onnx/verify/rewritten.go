package verify

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// value is a node's output somewhere in a model.
type value struct {
	tap
	node *graph.Node
	info graph.Info
}

// inventory lists the values of the main graph and of its branches, in order.
type inventory struct {
	values  []value
	byName  map[string][]int
	weights map[string]*tensor.Tensor
}

// takeInventory infers what it can of each value when it has the inputs' sizes.
func takeInventory(m *graph.Model, sizes map[string][]int64) *inventory {
	inv := &inventory{byName: map[string][]int{}, weights: map[string]*tensor.Tensor{}}
	var walk func(g *graph.Graph, at site, known map[string]graph.Info, outer infer.Scope)
	walk = func(g *graph.Graph, at site, known map[string]graph.Info, outer infer.Scope) {
		scope := func(name string) graph.Info {
			if info, ok := known[name]; ok || outer == nil {
				return info
			}
			return outer(name)
		}
		for _, w := range g.Initializers {
			inv.weights[w.Name] = w.Tensor
			known[w.Name] = graph.ConstInfo(w.Tensor)
		}
		for _, n := range g.Nodes {
			if isIf(n) {
				for _, name := range branchNames {
					walk(n.Body(name), at.branch(n, name), map[string]graph.Info{}, scope)
				}
			}
			if sizes != nil && at != "" {
				for i, info := range infer.Node(n, m.Opset(), scope) {
					known[n.Outputs[i]] = info
				}
				delete(known, "")
			}
			for _, name := range n.Outputs {
				if t := n.Tensor("value"); n.Is("Constant") && t != nil {
					inv.weights[name] = t
				} else if name != "" {
					inv.byName[name] = append(inv.byName[name], len(inv.values))
					inv.values = append(inv.values, value{tap{at, name}, n, known[name]})
				}
			}
		}
	}
	known := map[string]graph.Info{}
	if sizes != nil {
		for name, info := range infer.Model(m, sizes) {
			known[name] = info
		}
	}
	walk(m.Graph, "", known, nil)
	return inv
}

// twin finds another model's value in this one. A name that several branches use must be in the same branch.
func (inv *inventory) twin(of value, in *inventory) (value, bool) {
	for _, i := range inv.byName[of.name] {
		if v := inv.values[i]; v.site == of.site || len(inv.byName[of.name])+len(in.byName[of.name]) == 2 {
			return v, true
		}
	}
	return value{}, false
}

// A region is a tensor that both models have and compute differently.
type region struct {
	ours, theirs tap
	typ          tensor.Type
	bytes        int64
	// stepped is set downstream of rounding, sorting or comparing a rewritten
	// value, where a change in the last bit can move some elements far.
	stepped bool
}

// guessedBytes stands for a tensor whose size cannot be inferred.
const guessedBytes = 2 << 20

func findRegions(original, candidate *graph.Model, sizes map[string][]int64) (regions []region) {
	ours, theirs := takeInventory(original, sizes), takeInventory(candidate, nil)
	outputs := map[string]bool{}
	for _, p := range original.Graph.Outputs {
		outputs[p.Name] = true
	}
	moved, stepped := map[string]bool{}, map[string]bool{}
	for _, v := range ours.values {
		twin, shared := theirs.twin(v, ours)
		differs := !shared || !sameNode(v.node, twin.node) || slices.ContainsFunc(v.node.Inputs, func(name string) bool {
			a, b := ours.weights[name], theirs.weights[name]
			return a != nil && b != nil && !sameTensor(a, b)
		})
		reads := slices.Clip(v.node.Inputs)
		for _, g := range v.node.Subgraphs() {
			for _, p := range g.Outputs {
				reads = append(reads, p.Name)
			}
		}
		if !v.node.Is("Shape", "Size") && v.info.Const == nil && v.info.Elems == nil {
			fromMoved := slices.ContainsFunc(reads, func(name string) bool { return moved[name] })
			moved[v.name] = differs || fromMoved
			stepped[v.name] = fromMoved && steps(v.node) || slices.ContainsFunc(reads, func(name string) bool { return stepped[name] })
		}
		// What leaves a branch is cast to float32, so it must be known to be a number.
		nested := v.site != "" || twin.site != ""
		if !shared || !differs || v.site == "" && outputs[v.name] || !v.info.Type.Numeric() && (nested || v.info.Type != tensor.Undefined) {
			continue
		}
		r := region{v.tap, twin.tap, v.info.Type, guessedBytes, stepped[v.name]}
		if dims, ok := v.info.Shape.Sizes(); ok {
			r.bytes = tensor.Count(dims) * int64(max(v.info.Type.Bits()/8, 4))
		}
		regions = append(regions, r)
	}
	return regions
}

// steps reports whether a node's result jumps as its input varies.
func steps(n *graph.Node) bool {
	return n.Is("Cast") && !tensor.Type(n.Int("to", 0)).IsFloat() || n.Is(
		"QuantizeLinear", "DynamicQuantizeLinear", "Round", "Floor", "Ceil", "Sign", "Mod", "TopK", "ArgMax", "ArgMin",
		"Hardmax", "NonMaxSuppression", "NonZero", "Unique", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual",
		"ThresholdedRelu", "Shrink", "Multinomial", "Bernoulli", "MaxUnpool",
	) || n.Domain == "ai.onnx.ml" || n.Op == "DynamicQuantizeMatMul" || n.Op == "DynamicQuantizeLSTM"
}

func sameTensor(a, b *tensor.Tensor) bool { return a == b || a.Digest() == b.Digest() }

func sameNode(a, b *graph.Node) bool {
	return a == b || a.Op == b.Op && a.Domain == b.Domain && slices.Equal(a.Inputs, b.Inputs) && slices.Equal(a.Outputs, b.Outputs) &&
		slices.EqualFunc(a.Attrs, b.Attrs, func(x, y graph.Attr) bool {
			return x.Name == y.Name && slices.Equal(x.Ints, y.Ints) && slices.Equal(x.Floats, y.Floats) &&
				slices.Equal(x.Strings, y.Strings) && slices.Equal(x.Graphs, y.Graphs) &&
				slices.EqualFunc(x.Tensors, y.Tensors, func(s, t graph.Initializer) bool { return sameTensor(s.Tensor, t.Tensor) })
		})
}

// sample keeps regions that take at most this many bytes, spread evenly and
// ending with the last, which all the others feed.
func sample(regions []region, budget int64) []region {
	regions = slices.DeleteFunc(slices.Clone(regions), func(r region) bool { return r.bytes > budget })
	for count := len(regions); count > 0; count -= max(count/16, 1) {
		picked, total := make([]region, count), int64(0)
		for i := range picked {
			picked[i] = regions[(i+1)*len(regions)/count-1]
			total += picked[i].bytes
		}
		if total <= budget {
			return picked
		}
	}
	return nil
}
