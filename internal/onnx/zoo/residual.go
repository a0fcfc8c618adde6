package zoo

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

func resNet18(m module) { resNet(m, basicBranch, 2, 2, 2, 2) }
func resNet50(m module) { resNet(m, bottleneckBranch, 3, 4, 6, 3) }

// resNet follows He et al. 2015.
func resNet(m module, branch func(m module, x features, width, stride int64) features, depths ...int) {
	x := m.in("conv1").convNorm(m.image("input", 224), conv{out: 64, kernel: 7, stride: 2, gain: rectifiedGain})
	x = m.in("maxpool").maxPool(m.in("relu").relu(x), 1, 0)
	for stage, depth := range depths {
		for i := range depth {
			block, stride := m.in(fmt.Sprint("layer", stage+1)).at(i), int64(1)
			if stage > 0 && i == 0 {
				stride = 2
			}
			y := branch(block, x, 64<<stage, stride)
			if y.channels != x.channels {
				x = block.in("downsample").at(0).convNorm(x, conv{out: y.channels, kernel: 1, stride: stride, gain: plainGain})
			}
			x = block.in("relu").relu(block.add(y, x))
		}
	}
	m.classify(x)
}

func basicBranch(m module, x features, width, stride int64) features {
	x = m.in("relu").relu(m.in("conv1").convNorm(x, conv{out: width, kernel: 3, stride: stride, gain: rectifiedGain}))
	return m.in("conv2").convNorm(x, conv{out: width, kernel: 3, gain: plainGain})
}

func bottleneckBranch(m module, x features, width, stride int64) features {
	x = m.in("relu").relu(m.in("conv1").convNorm(x, conv{out: width, kernel: 1, gain: rectifiedGain}))
	x = m.in("relu").relu(m.in("conv2").convNorm(x, conv{out: width, kernel: 3, stride: stride, gain: rectifiedGain}))
	return m.in("conv3").convNorm(x, conv{out: 4 * width, kernel: 1, gain: residualGain})
}

// regNetY follows Radosavovic et al. 2020, with torchvision's widths for 400 MFLOPs.
func regNetY(m module) {
	const groupWidth = 8
	x := m.in("stem").convNormAct(m.image("input", 224), "Relu", conv{out: 32, kernel: 3, stride: 2, gain: rectifiedGain})
	for s, stage := range []struct{ width, depth int64 }{{48, 1}, {104, 3}, {208, 6}, {440, 6}} {
		name, width := fmt.Sprint("block", s+1), stage.width
		for i := range stage.depth {
			block := m.in("trunk_output", name, fmt.Sprint(name, "-", i))
			skip, stride := x, int64(1)
			if i == 0 {
				stride = 2
				skip = block.in("proj").at(0).convNorm(x, conv{out: width, kernel: 1, stride: stride, gain: plainGain})
			}
			f := block.in("f")
			y := f.in("a").convNormAct(x, "Relu", conv{out: width, kernel: 1, gain: rectifiedGain})
			y = f.in("b").convNormAct(y, "Relu", conv{out: width, kernel: 3, stride: stride, groups: width / groupWidth, gain: rectifiedGain})
			y = f.in("se").squeezeExcite(y, x.channels/4, "Sigmoid")
			y = f.in("c").at(0).convNorm(y, conv{out: width, kernel: 1, gain: plainGain})
			x = block.in("activation").relu(block.add(skip, y))
		}
	}
	m.classify(x)
}

// invertedResidual is a row of table 1 in Howard et al. 2019.
type invertedResidual struct {
	kernel, expanded, out int64
	squeezed              int64 // 0 without squeeze-and-excite
	activation            string
	stride                int64
}

var mobileNetBlocks = []invertedResidual{
	{3, 16, 16, 0, "Relu", 1},
	{3, 64, 24, 0, "Relu", 2},
	{3, 72, 24, 0, "Relu", 1},
	{5, 72, 40, 24, "Relu", 2},
	{5, 120, 40, 32, "Relu", 1},
	{5, 120, 40, 32, "Relu", 1},
	{3, 240, 80, 0, "HardSwish", 2},
	{3, 200, 80, 0, "HardSwish", 1},
	{3, 184, 80, 0, "HardSwish", 1},
	{3, 184, 80, 0, "HardSwish", 1},
	{3, 480, 112, 120, "HardSwish", 1},
	{3, 672, 112, 168, "HardSwish", 1},
	{5, 672, 160, 168, "HardSwish", 2},
	{5, 960, 160, 240, "HardSwish", 1},
	{5, 960, 160, 240, "HardSwish", 1},
}

func mobileNetV3(m module) {
	f := m.in("features")
	x := f.at(0).convNormAct(m.image("input", 224), "HardSwish", conv{out: 16, kernel: 3, stride: 2, gain: 2 * hardSwishGain})
	for i, b := range mobileNetBlocks {
		x = b.write(f.at(i+1), x)
	}
	x = f.at(len(mobileNetBlocks)+1).convNormAct(x, "HardSwish", conv{out: 960, kernel: 1, gain: hardSwishGain})
	x = m.flatten(m.in("avgpool").globalPool(x))
	head := m.in("classifier")
	head.at(3).gemm(head.at(1).apply("HardSwish", head.at(0).gemm(x, 1280)), imageNetClasses)
	m.output("output", imageNetClasses)
}

func (b invertedResidual) write(m module, x features) features {
	count := 0
	next := func() module {
		count++
		return m.in("block").at(count - 1)
	}
	y, inner := x, rectifiedGain
	if b.activation == "HardSwish" {
		inner = hardSwishGain
	}
	if b.expanded != x.channels {
		y = next().convNormAct(y, b.activation, conv{out: b.expanded, kernel: 1, gain: inner})
	}
	y = next().convNormAct(y, b.activation, conv{out: b.expanded, kernel: b.kernel, stride: b.stride, groups: b.expanded, gain: inner})
	gain := plainGain
	if b.squeezed > 0 {
		y = next().squeezeExcite(y, b.squeezed, "HardSigmoid", graph.Float("alpha", 1.0/6))
		gain *= 2 // the gate is near one half
	}
	if b.stride > 1 || b.out != x.channels {
		return next().at(0).convNorm(y, conv{out: b.out, kernel: 1, gain: gain})
	}
	return m.add(next().at(0).convNorm(y, conv{out: b.out, kernel: 1, gain: gain * residualGain}), x)
}
