// Package cleanup holds the rules that only simplify, and that are therefore
// applied everywhere until none fits. Each removes a node or an input, or leaves
// a cheaper operator, so they cannot undo each other. They know nothing of the
// processor or of the runtime's kernels.
package cleanup

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

type (
	rule    = rewrite.Rule
	match   = rewrite.Match
	builder = rewrite.Builder
	value   = rewrite.Value
	sketch  = build.Sketch
)

// Rules lists the rules of the package, in the order in which they are tried.
var Rules = slices.Concat(
	[]rule{liftConstant, dropIdentity, foldConstants, foldConstantMath},
	sparingQuantized(
		dropDropout, dropIdleCast, dropIdleLayout, dropIdlePool, dropSingleOperand, dropNeutralOperand, dropAddedZero,
		inlineIf, flipIf, decideWhere, flipWhere, cancelInvolution, dropUnusedOutputs,
		mergeTwins, reuseSizes,
		mergeReshapes, mergeDistantReshapes, unsqueezeIntoExpand, fixReshape, gatherToSqueeze,
		cancelTransposes, mergeTransposes, cancelDistantTransposes, transposeToReshape,
		mergeSlices, sliceOfConcat, gatherOfConcat, flattenConcat, dropEmptyParts, joinSlices, joinSplit,
		dropExpand, fixCastLike, mergeCasts, mergeClips,
		foldScale, foldShift, foldBatchNorm, foldNegation, foldSubtractionFrom,
		mergeScales, mergeShifts, scaleThroughShift,
		matMulToGemm, reshapedMatMulToGemm, transposeIntoGemm, padIntoConv, padIntoPool,
		mergeConstants,
	),
)

// sparingQuantized keeps rules away from quantize pairs and from the operator
// between two of them: runtimes replace that exact unit with an integer kernel.
func sparingQuantized(rules ...rule) []rule {
	for i := range rules {
		when := rules[i].When
		rules[i].When = func(m match) bool { return !quantized(m, m.Root()) && (when == nil || when(m)) }
	}
	return rules
}

func quantized(m match, n *graph.Node) bool {
	if n.Is("QuantizeLinear", "DequantizeLinear") {
		return true
	}
	return slices.ContainsFunc(n.Inputs, func(name string) bool { return m.Producer(m.Named(name)).Is("DequantizeLinear") }) &&
		slices.ContainsFunc(m.Users(m.Output(n, 0)), func(user *graph.Node) bool { return user.Is("QuantizeLinear") })
}

// replaceOutputs replaces the root's outputs, in order, and is a rule's result.
func replaceOutputs(m match, g *builder, with []value) value {
	for i, v := range with {
		g.Replace(m.Output(m.Root(), i), v)
	}
	return value{}
}

// rebuild adds a node like n, with the same outputs omitted, on other inputs.
func rebuild(g *builder, n *graph.Node, inputs ...value) []value {
	n = n.Clone()
	n.Name, n.Inputs = g.Fresh(n.Op), nil
	for _, v := range inputs {
		n.Inputs = append(n.Inputs, v.Name)
	}
	for i, name := range n.Outputs {
		if name != "" {
			n.Outputs[i] = g.Fresh(n.Op + "_output")
		}
	}
	return g.Add(n)
}

// keepX is the Build of a rule whose root does nothing to ?x.
func keepX(m match, _ *builder) value { return m.Value("x") }
