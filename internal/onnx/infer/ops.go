package infer

import (
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// shapeRule sets the types and shapes of a call's outputs, of which there is at least one.
type shapeRule = func(*call)

// byName spreads a table whose keys list several operators.
func byName[T any](table map[string]T) map[string]T {
	out := map[string]T{}
	for names, entry := range table {
		for name := range strings.FieldsSeq(names) {
			out[name] = entry
		}
	}
	return out
}

// always is the rule of an operator whose output has one type and shape.
func always(typ tensor.Type, shape graph.Shape) shapeRule {
	return func(c *call) { c.set(0, typ, shape) }
}

var elementwise = byName(map[string]shapeRule{
	"Abs Neg Sign Ceil Floor Round Reciprocal Sqrt Exp Expm1 Log Log1p Erf": sameShape,
	"Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh":           sameShape,
	"Relu LeakyRelu ThresholdedRelu Elu Selu Celu Gelu Mish Swish Shrink":   sameShape,
	"Sigmoid HardSigmoid HardSwish Softplus Softsign Clip Not BitwiseNot":   sameShape,

	"Add Sub Mul Div Mod Sum Mean Min Max BitShift BitwiseAnd BitwiseOr BitwiseXor": arithmeticShape,
	"Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor IsNaN IsInf":          predicateShape,

	"Pow":      powShape,
	"PRelu":    arithmeticShape, // ORT broadcasts both inputs, the standard only the slope
	"Where":    whereShape,
	"Cast":     castShape,
	"Identity": identityShape,
})

var standard = func() map[string]shapeRule {
	table := byName(map[string]shapeRule{
		"Softmax LogSoftmax Hardmax CumSum CumProd Trilu ReverseSequence RotaryEmbedding":        sameShape,
		"InstanceNormalization GroupNormalization LpNormalization MeanVarianceNormalization LRN": sameShape,
		"Scatter ScatterElements ScatterND TensorScatter":                                        sameShape,

		"ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd":            reduceShape,
		"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare": reduceShape,

		"Conv ConvInteger QLinearConv DeformConv":              convShape,
		"MaxPool AveragePool LpPool":                           poolShape,
		"GlobalAveragePool GlobalMaxPool GlobalLpPool":         globalPoolShape,
		"RandomNormalLike RandomUniformLike Bernoulli EyeLike": likeShape,
		"RandomNormal RandomUniform":                           randomShape,
		"HannWindow HammingWindow BlackmanWindow":              signalWindowShape,
		"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss":    lossShape,
		"LayerNormalization SimplifiedLayerNormalization":      layerNormShape,

		"AffineGrid":            affineGridShape,
		"ArgMax ArgMin":         argShape,
		"Attention":             attentionShape,
		"BatchNormalization":    batchNormShape,
		"BitCast":               castShape,
		"CastLike":              castLikeShape,
		"CenterCropPad":         centerCropPadShape,
		"Col2Im":                col2ImShape,
		"Compress":              compressShape,
		"Concat":                concatShape,
		"Constant":              constantShape,
		"ConstantOfShape":       constantOfShapeShape,
		"ConvTranspose":         convTransposeShape,
		"DFT":                   dftShape,
		"DepthToSpace":          depthToSpaceShape,
		"DequantizeLinear":      dequantizeShape,
		"Det":                   detShape,
		"Dropout":               dropoutShape,
		"DynamicQuantizeLinear": dynamicQuantizeShape,
		"Einsum":                einsumShape,
		"Expand":                expandShape,
		"Flatten":               flattenShape,
		"Gather":                gatherShape,
		"GatherElements":        gatherElementsShape,
		"GatherND":              gatherNDShape,
		"Gemm":                  gemmShape,
		"GridSample":            gridSampleShape,
		"ImageDecoder":          always(tensor.Uint8, filled(3, unknown)),
		"LSTM GRU RNN":          recurrentShape,
		"MatMul":                matMulShape,
		"MatMulInteger":         matMulIntegerShape,
		"MaxRoiPool":            maxRoiPoolShape,
		"MaxUnpool":             maxUnpoolShape,
		"MelWeightMatrix":       melWeightShape,
		"Multinomial":           multinomialShape,
		"NonMaxSuppression":     always(tensor.Int64, graph.Shape{unknown, graph.Fixed(3)}),
		"NonZero":               nonZeroShape,
		"OneHot":                oneHotShape,
		"OptionalHasElement":    always(tensor.Bool, graph.Shape{}),
		"Pad":                   padShape,
		"QLinearMatMul":         qLinearMatMulShape,
		"QuantizeLinear":        quantizeShape,
		"RMSNormalization":      secondTypeShape,
		"Range":                 rangeShape,
		"RegexFullMatch":        predicateShape,
		"Reshape":               reshapeShape,
		"Resize Upsample":       resizeShape,
		"RoiAlign":              roiAlignShape,
		"STFT":                  stftShape,
		"SequenceLength":        always(tensor.Int64, graph.Shape{}),
		"Shape":                 shapeShape,
		"Size":                  sizeShape,
		"Slice":                 sliceShape,
		"SpaceToDepth":          spaceToDepthShape,
		"Split":                 splitShape,
		"Squeeze":               squeezeShape,
		"StringConcat":          arithmeticShape,
		"StringNormalizer":      always(tensor.String, nil),
		"TfIdfVectorizer":       always(tensor.Float32, nil),
		"Tile":                  tileShape,
		"TopK":                  topKShape,
		"Transpose":             transposeShape,
		"Unique":                uniqueShape,
		"Unsqueeze":             unsqueezeShape,
	})
	maps.Copy(table, elementwise)
	return table
}()

// ruleFor returns nil for a node whose meaning is not known.
func ruleFor(n *graph.Node, opset int64) shapeRule {
	if n.Overload != "" || slices.ContainsFunc(n.Attrs, func(a graph.Attr) bool { return a.Ref != "" }) {
		return nil
	}
	switch {
	case n.Domain == "ai.onnx.ml":
		return classical[n.Op]
	case n.Domain == "com.microsoft":
		return microsoft[n.Op]
	case !n.Standard() || opset < minOpset:
		return nil
	}
	// These rules come back here, so no table's initializer can name them.
	switch n.Op {
	case "If":
		return ifShape
	case "Loop":
		return loopShape
	case "Scan":
		return scanShape
	}
	return standard[n.Op]
}
