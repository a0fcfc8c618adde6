package zoo

import "fmt"

// inceptionV3 follows Szegedy et al. 2015. The auxiliary classifier runs only
// in training, so it is not exported.
func inceptionV3(m module) {
	x := renormalize(m, m.image("input", 299))
	x = m.basicConv("Conv2d_1a_3x3", x, reducing(32))
	x = m.basicConv("Conv2d_2a_3x3", x, conv{out: 32, kernel: 3, unpadded: true})
	x = m.in("maxpool1").maxPool(m.basicConv("Conv2d_2b_3x3", x, square(64, 3)), 0, 0)
	x = m.basicConv("Conv2d_3b_1x1", x, square(80, 1))
	x = m.in("maxpool2").maxPool(m.basicConv("Conv2d_4a_3x3", x, conv{out: 192, kernel: 3, unpadded: true}), 0, 0)
	x = inceptionA(m.in("Mixed_5b"), x, 32)
	x = inceptionA(m.in("Mixed_5c"), x, 64)
	x = inceptionA(m.in("Mixed_5d"), x, 64)
	x = inceptionB(m.in("Mixed_6a"), x)
	x = inceptionC(m.in("Mixed_6b"), x, 128)
	x = inceptionC(m.in("Mixed_6c"), x, 160)
	x = inceptionC(m.in("Mixed_6d"), x, 160)
	x = inceptionC(m.in("Mixed_6e"), x, 192)
	x = inceptionD(m.in("Mixed_7a"), x)
	x = inceptionE(m.in("Mixed_7b"), x)
	m.classify(inceptionE(m.in("Mixed_7c"), x))
}

// renormalize is torchvision's transform_input, which its pretrained weights
// turn on: from ImageNet's mean and deviation to the range -1 to 1.
func renormalize(m module, x features) features {
	var planes []features
	for i, c := range []struct{ mean, deviation float64 }{{0.485, 0.229}, {0.456, 0.224}, {0.406, 0.225}} {
		plane := m.op("Mul", m.unsqueeze(m.pick(x.value, 1, int64(i)), 1), m.float(c.deviation/0.5))
		planes = append(planes, features{m.op("Add", plane, m.float((c.mean-0.5)/0.5)), 1})
	}
	return m.concat(planes...)
}

func square(out, kernel int64) conv { return conv{out: out, kernel: kernel} }
func row(out, width int64) conv     { return conv{out: out, kernel: 1, kernelWidth: width} }
func column(out, height int64) conv { return conv{out: out, kernel: height, kernelWidth: 1} }
func reducing(out int64) conv       { return conv{out: out, kernel: 3, stride: 2, unpadded: true} }

func (m module) basicConv(name string, x features, c conv) features {
	c.gain = rectifiedGain
	return m.in(name).relu(m.in(name, "conv").convNorm(x, c))
}

// tower is a chain of convolutions, numbered from 1.
func (m module) tower(name string, x features, convs ...conv) features {
	for i, c := range convs {
		x = m.basicConv(fmt.Sprint(name, "_", i+1), x, c)
	}
	return x
}

func (m module) poolBranch(x features, out int64) features {
	return m.basicConv("branch_pool", m.averagePool(x, 3, 1, 1), square(out, 1))
}

func inceptionA(m module, x features, pooled int64) features {
	return m.concat(
		m.basicConv("branch1x1", x, square(64, 1)),
		m.tower("branch5x5", x, square(48, 1), square(64, 5)),
		m.tower("branch3x3dbl", x, square(64, 1), square(96, 3), square(96, 3)),
		m.poolBranch(x, pooled))
}

func inceptionB(m module, x features) features {
	return m.concat(
		m.basicConv("branch3x3", x, reducing(384)),
		m.tower("branch3x3dbl", x, square(64, 1), square(96, 3), reducing(96)),
		m.maxPool(x, 0, 0))
}

func inceptionC(m module, x features, inner int64) features {
	return m.concat(
		m.basicConv("branch1x1", x, square(192, 1)),
		m.tower("branch7x7", x, square(inner, 1), row(inner, 7), column(192, 7)),
		m.tower("branch7x7dbl", x, square(inner, 1), column(inner, 7), row(inner, 7), column(inner, 7), row(192, 7)),
		m.poolBranch(x, 192))
}

func inceptionD(m module, x features) features {
	return m.concat(
		m.tower("branch3x3", x, square(192, 1), reducing(320)),
		m.tower("branch7x7x3", x, square(192, 1), row(192, 7), column(192, 7), reducing(192)),
		m.maxPool(x, 0, 0))
}

// inceptionE has one Concat: the exporter flattens the nested ones of the source.
func inceptionE(m module, x features) features {
	parts := []features{m.basicConv("branch1x1", x, square(320, 1))}
	fork := func(name string, y features) {
		parts = append(parts, m.basicConv(name+"a", y, row(384, 3)), m.basicConv(name+"b", y, column(384, 3)))
	}
	fork("branch3x3_2", m.tower("branch3x3", x, square(384, 1)))
	fork("branch3x3dbl_3", m.tower("branch3x3dbl", x, square(448, 1), square(384, 3)))
	return m.concat(append(parts, m.poolBranch(x, 192))...)
}
