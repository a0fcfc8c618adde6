package zoo

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// squeezeNet follows Iandola et al. 2016, in its version 1.1.
func squeezeNet(m module) {
	f := m.in("features")
	x := f.at(0).conv(m.image("input", 224), conv{out: 64, kernel: 3, stride: 2, unpadded: true, gain: rectifiedGain})
	x = f.at(1).relu(x)
	index := 2
	for _, widths := range [][]int64{{16, 16}, {32, 32}, {48, 48, 64, 64}} {
		x = f.at(index).maxPool(x, 0, 1)
		index++
		for _, squeezed := range widths {
			x = fire(f.at(index), x, squeezed)
			index++
		}
	}
	head := m.in("classifier")
	x = head.at(1).conv(x, conv{out: imageNetClasses, kernel: 1, gain: rectifiedGain})
	m.flatten(head.at(3).globalPool(head.at(2).relu(x)))
	m.output("output", imageNetClasses)
}

func fire(m module, x features, squeezed int64) features {
	layer := func(name string, x features, out, kernel int64) features {
		return m.in(name + "_activation").relu(m.in(name).conv(x, conv{out: out, kernel: kernel, gain: rectifiedGain}))
	}
	x = layer("squeeze", x, squeezed, 1)
	return m.concat(layer("expand1x1", x, 4*squeezed, 1), layer("expand3x3", x, 4*squeezed, 3))
}

// denseNet follows Huang et al. 2017, with 121 layers.
func denseNet(m module) {
	const growth = 32
	f := m.in("features")
	x := f.in("conv0").convNorm(m.image("input", 224), conv{out: 2 * growth, kernel: 7, stride: 2, gain: rectifiedGain})
	x = f.in("pool0").maxPool(f.in("relu0").relu(x), 1, 0)
	for stage, depth := range []int{6, 12, 24, 16} {
		if stage > 0 {
			t := f.in(fmt.Sprint("transition", stage))
			x = t.in("relu").relu(t.in("norm").batchNorm(x))
			x = t.in("conv").bareConv(x, conv{out: x.channels / 2, kernel: 1, gain: rectifiedGain})
			x = t.in("pool").averagePool(x, 2, 2, 0)
		}
		block, earlier := f.in(fmt.Sprint("denseblock", stage+1)), []features{x}
		for i := range depth {
			layer := block.in(fmt.Sprint("denselayer", i+1))
			y := layer.in("relu1").relu(layer.in("norm1").batchNorm(layer.concat(earlier...)))
			y = layer.in("relu2").relu(layer.in("conv1").convNorm(y, conv{out: 4 * growth, kernel: 1, gain: rectifiedGain}))
			earlier = append(earlier, layer.in("conv2").bareConv(y, conv{out: growth, kernel: 3, gain: rectifiedGain}))
		}
		x = block.concat(earlier...)
	}
	x = m.flatten(m.globalPool(m.relu(f.in("norm5").batchNorm(x))))
	m.in("classifier").gemm(x, imageNetClasses)
	m.output("output", imageNetClasses)
}

// shuffleNetV2 follows Ma et al. 2018, at width 1.0.
func shuffleNetV2(m module) {
	x := m.in("conv1").convNormAct(m.image("input", 224), "Relu", conv{out: 24, kernel: 3, stride: 2, gain: rectifiedGain})
	x = m.in("maxpool").maxPool(x, 1, 0)
	for stage, depth := range []int{4, 8, 4} {
		for i := range depth {
			x = shuffleUnit(m.in(fmt.Sprint("stage", stage+2)).at(i), x, 58<<stage, i == 0)
		}
	}
	x = m.in("conv5").convNormAct(x, "Relu", conv{out: 1024, kernel: 1, gain: rectifiedGain})
	m.in("fc").gemm(m.apply("ReduceMean", x, graph.Ints("axes", 2, 3), graph.Int("keepdims", 0)), imageNetClasses)
	m.output("output", imageNetClasses)
}

func shuffleUnit(m module, x features, half int64, downsample bool) features {
	pointwise := conv{out: half, kernel: 1, gain: rectifiedGain}
	depthwise := func(m module, x features, stride int64) features {
		return m.convNorm(x, conv{out: x.channels, kernel: 3, stride: stride, groups: x.channels, gain: plainGain})
	}
	left, right, stride := x, x, int64(1)
	if downsample {
		stride = 2
		b := m.in("branch1")
		left = b.at(4).relu(b.at(2).convNorm(depthwise(b.at(0), left, stride), pointwise))
	} else {
		left, right = m.halves(x)
	}
	b := m.in("branch2")
	right = depthwise(b.at(3), b.convNormAct(right, "Relu", pointwise), stride)
	right = b.at(7).relu(b.at(5).convNorm(right, pointwise))
	return m.channelShuffle(m.concat(left, right))
}

// halves is x.chunk(2, dim=1).
func (m module) halves(x features) (first, second features) {
	axis := m.ints(1)
	channels := m.along("Gather", 0, m.op("Shape", x.value), axis)
	size := m.op("Div", m.op("Add", channels, m.ints(1)), m.ints(2))
	middle := m.op("Mul", size, m.ints(1))
	first = features{m.op("Slice", x.value, m.ints(0), middle, axis), x.channels / 2}
	second = features{m.op("Slice", x.value, middle, m.op("Mul", size, m.ints(2)), axis), x.channels / 2}
	return first, second
}

// channelShuffle interleaves the two halves of the channels.
func (m module) channelShuffle(x features) features {
	batch, channels := traced(m.size(x.value, 0)), m.size(x.value, 1)
	height, width := traced(m.size(x.value, 2)), traced(m.size(x.value, 3))
	half := m.cast(m.cast(m.op("Div", channels, m.int(2)), tensor.Int64), tensor.Int64) // Python's //
	y := m.transpose(m.reshape(x.value, m.shape(batch, literal(2), traced(half), height, width)), 0, 2, 1, 3, 4)
	return features{m.reshape(y, m.shape(batch, traced(channels), height, width)), x.channels}
}
