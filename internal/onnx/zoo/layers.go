package zoo

import (
	"cmp"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const imageNetClasses = 1000

// features is an activation and its channel count, which sizes the next layer's weights.
type features struct {
	value
	channels int64
}

func (m module) image(name string, side int64) features {
	shape := append(graph.Shape{graph.Symbol("batch")}, graph.FixedShape(3, side, side)...)
	return features{m.sketch.NamedInput(name, tensor.Float32, shape), 3}
}

// apply adds an operator that keeps the channel count.
func (m module) apply(op string, x features, attrs ...graph.Attr) features {
	return features{m.opWith(op, attrs, x.value), x.channels}
}

func (m module) relu(x features) features { return m.apply("Relu", x) }

func (m module) add(x, y features) features {
	return features{m.op("Add", x.value, y.value), x.channels}
}

func (m module) concat(parts ...features) features {
	var channels int64
	values := make([]value, len(parts))
	for i, p := range parts {
		values[i] = p.value
		channels += p.channels
	}
	return features{m.along("Concat", 1, values...), channels}
}

// conv describes a Conv2d. A zero stride or number of groups means 1.
type conv struct {
	out, stride, groups int64
	kernel              int64
	kernelWidth         int64 // when it differs from the height
	unpadded            bool
	gain                float64
}

func (c conv) width() int64 { return cmp.Or(c.kernelWidth, c.kernel) }

func (m module) convWeight(x features, c conv) *tensor.Tensor {
	return m.filters(c.gain, c.out, x.channels/cmp.Or(c.groups, 1), c.kernel, c.width())
}

func (m module) convNode(x features, c conv, weights ...value) features {
	top, left, stride := c.kernel/2, c.width()/2, cmp.Or(c.stride, 1)
	if c.unpadded {
		top, left = 0, 0
	}
	attrs := build.Attrs{
		graph.Ints("dilations", 1, 1), graph.Int("group", cmp.Or(c.groups, 1)),
		graph.Ints("kernel_shape", c.kernel, c.width()),
		graph.Ints("pads", top, left, top, left), graph.Ints("strides", stride, stride),
	}
	return features{m.opWith("Conv", attrs, append([]value{x.value}, weights...)...), c.out}
}

// conv is a Conv2d with a bias.
func (m module) conv(x features, c conv) features {
	return m.convNode(x, c, m.param("weight", m.convWeight(x, c)), m.param("bias", m.offsets(c.out)))
}

// bareConv is a Conv2d without a bias.
func (m module) bareConv(x features, c conv) features {
	return m.convNode(x, c, m.param("weight", m.convWeight(x, c)))
}

// convNorm is a Conv2d and the BatchNorm2d after it, which the exporter folds into one node.
func (m module) convNorm(x features, c conv) features {
	return m.convNode(x, c, m.folded("Conv", m.convWeight(x, c)), m.folded("Conv", m.offsets(c.out)))
}

// convNormAct is the Sequential of a Conv2d, a BatchNorm2d and an activation.
func (m module) convNormAct(x features, activation string, c conv) features {
	return m.at(2).apply(activation, m.at(0).convNorm(x, c))
}

// batchNorm is a BatchNorm2d that follows no convolution.
func (m module) batchNorm(x features) features {
	n := x.channels
	attrs := build.Attrs{graph.Float("epsilon", 1e-5), graph.Float("momentum", 0.9), graph.Int("training_mode", 0)}
	return features{m.opWith("BatchNormalization", attrs, x.value,
		m.param("weight", m.scales(n)), m.param("bias", m.offsets(n)),
		m.param("running_mean", m.offsets(n)), m.param("running_var", m.scales(n))), n}
}

// maxPool is the 3×3 pooling with stride 2 that all the networks use.
func (m module) maxPool(x features, pad, ceilMode int64) features {
	return m.apply("MaxPool", x, graph.Int("ceil_mode", ceilMode), graph.Ints("dilations", 1, 1),
		graph.Ints("kernel_shape", 3, 3), graph.Ints("pads", pad, pad, pad, pad), graph.Ints("strides", 2, 2))
}

func (m module) averagePool(x features, kernel, stride, pad int64) features {
	return m.apply("AveragePool", x, graph.Int("ceil_mode", 0), graph.Int("count_include_pad", 1),
		graph.Ints("kernel_shape", kernel, kernel), graph.Ints("pads", pad, pad, pad, pad), graph.Ints("strides", stride, stride))
}

func (m module) globalPool(x features) features { return m.apply("GlobalAveragePool", x) }

func (m module) flatten(x features) features { return m.apply("Flatten", x, graph.Int("axis", 1)) }

// squeezeExcite is torchvision's SqueezeExcitation.
func (m module) squeezeExcite(x features, squeezed int64, gate string, gateAttrs ...graph.Attr) features {
	y := m.in("avgpool").globalPool(x)
	y = m.in("activation").relu(m.in("fc1").conv(y, conv{out: squeezed, kernel: 1, gain: rectifiedGain}))
	y = m.in("fc2").conv(y, conv{out: x.channels, kernel: 1, gain: plainGain})
	y = m.in("scale_activation").apply(gate, y, gateAttrs...)
	return features{m.op("Mul", y.value, x.value), x.channels}
}

// gemm is a Linear on a matrix.
func (m module) gemm(x features, out int64) features {
	attrs := build.Attrs{graph.Float("alpha", 1), graph.Float("beta", 1), graph.Int("transB", 1)}
	return features{m.opWith("Gemm", attrs, x.value,
		m.param("weight", m.filters(plainGain, out, x.channels)), m.param("bias", m.offsets(out))), out}
}

// classify is the usual head: average pooling and one Linear.
func (m module) classify(x features) {
	m.in("fc").gemm(m.flatten(m.in("avgpool").globalPool(x)), imageNetClasses)
	m.output("output", imageNetClasses)
}
