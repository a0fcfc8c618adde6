// Package algebra holds the searched rules that rest on an identity of
// arithmetic: other spellings of activations, reductions, lookups and integer
// convolutions, and the merges and splits of TASO (Jia et al. 2019). It does not
// know which spelling is faster: the search measures that.
package algebra

import "github.com/burnish-rl/burnish/internal/onnx/rewrite"

type (
	rule    = rewrite.Rule
	match   = rewrite.Match
	builder = rewrite.Builder
	value   = rewrite.Value
)

// Rules lists the other spellings, with those that most often pay first.
var Rules = []rewrite.Rule{
	recognizeHardSwish,
	recognizeHardSigmoid,
	preluAsLeakyRelu,
	preluAsMax,
	preluAsConvs,
	integerConvAsFloat,
	integerConvAsMatMul,
	scaleAsDequantize,
	equalMatMulAsGather,
	oneHotMatMulAsGather,
	foldIntoTable,
	maxBeforeGelu,
	recognizeGelu,
	mishBySigmoid,
	softplusByExp,
	eluByExp,
	recognizeSoftmax,
	softmaxInPlace,
	softmaxOfTwoAsSigmoid,
	recognizeLayerNorm,
	respellNorm,
	meanAsPool,
	reduceAsMatMul,
	scaleAfterReduction,
	cancelSquaredRoot,
	unstackLastAxis,
	dropUnitAxis,
	widenBroadcast,
	powAsProducts,
	divAsMul,
	poolAsMean,
	unfuseSwish,
}

// Merges lists the merges and splits of TASO.
var Merges = []rewrite.Rule{
	addConvWeights,
	splitConv,
	mergeParallelConvs,
	concatOfConvs,
	convOfConcat,
	addOfConvs,
	activationBeforeConcat,
	activationAfterConcat,
	activationBeforeSplit,
	poolBeforeConcat,
	associateMatMuls,
	factorMatMuls,
	mergeParallelMatMuls,
	transposeMatMul,
	sinkTranspose,
}
