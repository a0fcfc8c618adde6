package infer

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// classical holds the operators of ai.onnx.ml that give tensors.
var classical = byName(map[string]shapeRule{
	"Imputer Binarizer": sameShape,
	"Scaler Normalizer": func(c *call) { c.set(0, tensor.Float32, c.in(0).Shape) },

	"LinearClassifier SVMClassifier TreeEnsembleClassifier": classifierShape,

	"LinearRegressor":       func(c *call) { c.set(0, tensor.Float32, c.perExample(graph.Fixed(c.Int("targets", 1)))) },
	"SVMRegressor":          func(c *call) { c.set(0, tensor.Float32, c.perExample(one)) },
	"TreeEnsembleRegressor": func(c *call) { c.set(0, tensor.Float32, c.perExample(graph.Fixed(c.Int("n_targets", -1)))) },
	"TreeEnsemble":          func(c *call) { c.result(c.perExample(graph.Fixed(c.Int("n_targets", -1)))) },
	"FeatureVectorizer":     always(tensor.Float32, filled(2, unknown)),
	"ArrayFeatureExtractor": arrayFeatureShape,
	"CategoryMapper":        categoryMapperShape,
	"LabelEncoder":          labelEncoderShape,
	"OneHotEncoder":         oneHotEncoderShape,
})

// length counts the values in the attributes that are present of those named.
func (c *call) length(names ...string) int64 {
	n := 0
	for _, name := range names {
		if a := c.Attr(name); a != nil {
			n += len(a.Ints) + len(a.Floats) + len(a.Strings)
		}
	}
	return int64(n)
}

// perExample is the shape of rest for each row of the input. A vector is one row.
func (c *call) perExample(rest ...graph.Dim) graph.Shape {
	rows := unknown
	switch c.in(0).Rank() {
	case 1:
		rows = one
	case 2:
		rows = c.in(0).Dim(0)
	}
	return join(graph.Shape{rows}, rest)
}

func classifierShape(c *call) {
	label, scores := tensor.Int64, unknown
	if c.length("classlabels_strings") > 0 {
		label = tensor.String
	}
	// An SVM may score pairs of classes, and a lone linear score may be given for both of two.
	if classes := c.length("classlabels_strings", "classlabels_ints", "classlabels_int64s"); classes >= 2 {
		if c.Op == "TreeEnsembleClassifier" || c.Op == "LinearClassifier" && c.length("intercepts") == classes {
			scores = graph.Fixed(classes)
		}
	}
	c.set(0, label, c.perExample())
	c.set(1, tensor.Float32, c.perExample(scores))
}

func arrayFeatureShape(c *call) {
	x := c.in(0)
	if c.result(nil); x.Rank() >= 2 {
		c.result(replace(x.Shape, x.Rank()-1, Count(c.in(1).Shape)))
	}
}

func categoryMapperShape(c *call) {
	c.set(0, map[tensor.Type]tensor.Type{tensor.String: tensor.Int64, tensor.Int64: tensor.String}[c.in(0).Type], c.in(0).Shape)
}

func labelEncoderShape(c *call) {
	c.set(0, tensor.Undefined, c.in(0).Shape)
	switch values := c.Tensor("values_tensor"); {
	case values != nil:
		c.out[0].Type = values.Type
	case c.length("values_strings") > 0:
		c.out[0].Type = tensor.String
	case c.length("values_int64s") > 0:
		c.out[0].Type = tensor.Int64
	case c.length("values_floats") > 0:
		c.out[0].Type = tensor.Float32
	case c.length("classes_strings") > 0:
		categoryMapperShape(c)
	}
}

func oneHotEncoderShape(c *call) {
	if c.set(0, tensor.Float32, nil); c.in(0).Shape != nil {
		c.out[0].Shape = join(c.in(0).Shape, graph.FixedShape(c.length("cats_int64s", "cats_strings")))
	}
}

// microsoft holds the operators of com.microsoft that optimized and quantized models use most.
var microsoft = byName(map[string]shapeRule{
	"Gelu FastGelu BiasGelu QuickGelu BiasSoftmax BiasAdd RotaryEmbedding": sameShape,
	"QLinearSigmoid QLinearLeakyRelu QLinearSoftmax GroupNorm Trilu":       sameShape,

	"SkipLayerNormalization SkipSimplifiedLayerNormalization": func(c *call) {
		sameShape(c)
		c.set(3, c.in(0).Type, c.in(0).Shape)
	},

	"DynamicQuantizeMatMul": func(c *call) { c.result(product(c.in(0).Shape, c.in(1).Shape)) },
	"MatMulIntegerToFloat":  func(c *call) { c.set(0, c.in(2).Type, product(c.in(0).Shape, c.in(1).Shape)) },
	"QLinearAdd QLinearMul": func(c *call) { c.result(Broadcast(c.in(0).Shape, c.in(3).Shape)) },
	"DequantizeLinear":      secondTypeShape,
	"QuantizeLinear":        quantizeShape,
	"FusedConv":             convShape,
	"FusedGemm":             gemmShape,
	"MatMulNBits": func(c *call) {
		c.result(product(c.in(0).Shape, graph.FixedShape(c.Int("K", -1), c.Int("N", -1))))
	},
	"QLinearGlobalAveragePool": func(c *call) {
		if c.result(nil); c.Int("channels_last", 0) == 0 {
			globalPoolShape(c)
		}
	},
})
