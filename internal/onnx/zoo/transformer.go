package zoo

import (
	"fmt"
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// The "base" size, which BERT and ViT share. Both are written as version 5 of
// the transformers library traces them with its eager attention.
const (
	layers   = 12
	hidden   = 768
	headSize = 64
)

// bert follows Devlin et al. 2018, as BertForSequenceClassification with two labels.
func bert(root module) {
	const vocabulary, positions, labels = 30522, 512, 2
	tokens := func(name string) value {
		return root.sketch.NamedInput(name, tensor.Int64, graph.Shape{graph.Symbol("batch"), graph.Symbol("sequence")})
	}
	ids, mask, types := tokens("input_ids"), tokens("attention_mask"), tokens("token_type_ids")

	m := root.in("bert")
	e := m.in("embeddings")
	length := e.unsqueeze(e.size(ids, 1), 0)
	counting := e.constant(tensor.FromInts(tensor.Int64, tensor.Span(0, positions), 1, positions))
	places := e.op("Slice", counting, e.ints(0), length, e.ints(1), e.ints(1))
	x := e.add(e.in("word_embeddings").embed(ids, vocabulary), e.in("token_type_embeddings").embed(types, 2))
	x = e.in("LayerNorm").layerNorm(e.add(x, e.in("position_embeddings").embed(places, positions)))

	batch, sequence := m.size(x.value, 0), m.size(x.value, 1)
	penalty := maskPenalty(m, mask, batch, sequence)
	for i := range layers {
		layer := m.in("encoder", fmt.Sprint("layer.", i))
		self := layer.in("attention", "self")
		if i > 0 {
			batch, sequence = self.size(x.value, 0), self.size(x.value, 1)
		}
		y := self.attend(x, batch, sequence, [3]string{"query", "key", "value"}, func(scores value) value {
			return self.along("Softmax", -1, self.op("Add", scores, penalty))
		})
		x = bertOutput(layer.in("attention", "output"), y, x)
		y = layer.in("intermediate", "dense").linear(x, 4*hidden, plainGain)
		x = bertOutput(layer.in("output"), layer.in("intermediate", "intermediate_act_fn").gelu(y), x)
	}

	pooler := m.in("pooler")
	x = pooler.in("dense").gemm(features{pooler.pick(x.value, 1, 0), hidden}, hidden)
	root.in("classifier").gemm(pooler.in("activation").apply("Tanh", x), labels)
	root.output("logits", labels)
}

func bertOutput(m module, x, residual features) features {
	return m.in("LayerNorm").layerNorm(m.add(m.in("dense").linear(x, hidden, residualGain), residual))
}

// maskPenalty turns a batch×sequence mask of ones and zeros into the
// batch×1×sequence×sequence term that is added to attention scores. The library
// evaluates a predicate on a grid of indices, hence the detour.
func maskPenalty(m module, mask, batch, sequence value) value {
	mask = m.cast(mask, tensor.Bool)
	keys := m.size(mask, 1)
	indices := func(count value, axes ...int64) value {
		return m.unsqueeze(m.op("Range", m.int(0), m.cast(count, tensor.Int64), m.int(1)), axes...)
	}
	batchIndex, queryIndex, keyIndex := indices(batch, 1, 2, 3), indices(sequence, 0, 1, 3), indices(keys, 0, 1, 2)

	yes := build.Attrs{graph.Tensor("value", tensor.FromInts(tensor.Bool, []int64{1}, 1))}
	allowed := m.op("And", m.opWith("ConstantOfShape", yes, m.ints()), m.cast(m.op("GreaterOrEqual", queryIndex, m.int(0)), tensor.Bool))

	// mask[batchIndex, keyIndex]
	stride := m.along("Gather", 0, m.op("Shape", mask), m.ints(1))
	flat := m.op("Add", keyIndex, m.op("Mul", batchIndex, stride))
	present := m.reshape(m.along("Gather", 0, m.along("Flatten", 2, mask), flat), m.ints(-1))
	present = m.reshape(present, m.along("Concat", 0, m.op("Shape", flat)))

	allowed = m.op("And", allowed, m.cast(present, tensor.Bool))
	allowed = m.expand(allowed, traced(batch), literal(-1), traced(sequence), traced(keys))
	return m.op("Where", allowed, m.float(0), m.float(-math.MaxFloat32))
}

// vit follows Dosovitskiy et al. 2020, as ViTForImageClassification with 16×16 patches.
func vit(root module) {
	const side, patch = 224, 16
	const tokens = side/patch*(side/patch) + 1
	image := root.image("pixel_values", side)

	m := root.in("vit")
	e, p := m.in("embeddings"), m.in("embeddings", "patch_embeddings")
	batch := e.size(image.value, 0)
	patches := p.in("projection").conv(image, conv{out: hidden, kernel: patch, stride: patch, unpadded: true, gain: rectifiedGain}).value
	leading := p.op("Slice", p.op("Shape", patches), p.ints(0), p.ints(2), p.ints(0))
	patches = p.transpose(p.reshape(patches, p.along("Concat", 0, leading, p.ints(-1))), 0, 2, 1)
	class := e.expand(e.param("cls_token", e.uniform(0, 0.5, 1, 1, hidden)), traced(batch), literal(-1), literal(-1))
	places := e.param("position_embeddings", e.uniform(0, 0.5, 1, tokens, hidden))
	x := features{e.op("Add", e.along("Concat", 1, class, patches), places), hidden}

	for i := range layers {
		layer := m.in(fmt.Sprint("layers.", i))
		self, mlp := layer.in("attention"), layer.in("mlp")
		y := layer.in("layernorm_before").layerNorm(x)
		y = self.attend(y, self.size(y.value, 0), self.size(y.value, 1), [3]string{"q_proj", "k_proj", "v_proj"}, func(scores value) value {
			// The source asks for a softmax in float32, and then for the query's type.
			return self.cast(self.cast(self.along("Softmax", -1, scores), tensor.Float32), tensor.Float32)
		})
		x = layer.add(self.in("o_proj").linear(y, hidden, residualGain), x)
		y = mlp.in("fc1").linear(layer.in("layernorm_after").layerNorm(x), 4*hidden, plainGain)
		x = layer.add(mlp.in("fc2").linear(mlp.in("activation_fn").gelu(y), hidden, residualGain), x)
	}

	x = m.in("layernorm").layerNorm(x)
	root.in("classifier").gemm(features{root.pick(x.value, 1, 0), hidden}, imageNetClasses)
	root.output("logits", imageNetClasses)
}

// attend is multi-head self-attention up to its output projection. The names
// are those of the query, key and value projections; weigh normalizes the scores.
func (m module) attend(x features, batch, sequence value, names [3]string, weigh func(scores value) value) features {
	heads := func(name string, perm ...int64) value {
		y := m.in(name).linear(x, hidden, plainGain).value
		return m.transpose(m.reshape(y, m.shape(traced(batch), traced(sequence), literal(-1), literal(headSize))), perm...)
	}
	q, k, v := heads(names[0], 0, 2, 1, 3), heads(names[1], 0, 2, 3, 1), heads(names[2], 0, 2, 1, 3)
	scores := m.op("Mul", m.op("MatMul", q, k), m.float(1/math.Sqrt(headSize)))
	y := m.transpose(m.op("MatMul", weigh(scores), v), 0, 2, 1, 3)
	return features{m.reshape(y, m.shape(traced(batch), traced(sequence), literal(-1))), hidden}
}

func (m module) embed(indices value, rows int64) features {
	return features{m.op("Gather", m.param("weight", m.uniform(0, 0.1, rows, hidden)), indices), hidden}
}

// linear is a Linear on a sequence, whose weight the exporter transposes.
func (m module) linear(x features, out int64, gain float64) features {
	product := m.op("MatMul", x.value, m.folded("MatMul", m.matrix(gain, x.channels, x.channels, out)))
	return features{m.op("Add", m.param("bias", m.offsets(out)), product), out}
}

func (m module) layerNorm(x features) features {
	attrs := build.Attrs{graph.Int("axis", -1), graph.Float("epsilon", 1e-12)}
	return features{m.opWith("LayerNormalization", attrs, x.value,
		m.param("weight", m.scales(x.channels)), m.param("bias", m.offsets(x.channels))), x.channels}
}

func (m module) gelu(x features) features {
	gate := m.op("Add", m.op("Erf", m.op("Div", x.value, m.float(math.Sqrt2))), m.float(1))
	return features{m.op("Mul", m.op("Mul", x.value, gate), m.float(0.5)), x.channels}
}
