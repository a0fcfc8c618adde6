package actor

import "slices"

// ResNet is a stem and residual blocks, each of which ends in ReLU.
type ResNet struct {
	Stem   Normed
	Blocks []Block
	// GroupSize is the number of channels that a Norm takes together.
	GroupSize int
	// Spatial multiplies each channel of each pixel. Without it, each channel is averaged.
	Spatial Matrix
	// Maps, in its place, has MapsEach rows for each channel, by each of which that is summed over the pixels.
	Maps     Matrix
	MapsEach int
}

// Block is Second(ReLU(First(x))) + Shortcut(x). A Shortcut without weights is x itself.
type Block struct{ First, Second, Shortcut Normed }

// Normed is a convolution, and then a group norm if that has a gain.
type Normed struct {
	Convolution
	Norm Norm
}

// Norm is what follows standardizing.
type Norm struct{ Gain, Bias Matrix }

// resNet takes an image with its channels first.
func (e *exporter) resNet(r *ResNet, x value) value {
	x = e.Op("Relu", e.normed(r.Stem, r.GroupSize, x))
	for _, b := range r.Blocks {
		change := e.normed(b.Second, r.GroupSize, e.Op("Relu", e.normed(b.First, r.GroupSize, x)))
		if b.Shortcut.Weight.Rows > 0 {
			x = e.normed(b.Shortcut, r.GroupSize, x)
		}
		x = e.Op("Relu", e.Op("Add", x, change))
	}
	if r.MapsEach > 0 {
		channels, pixels := int64(r.Maps.Rows/r.MapsEach), int64(r.Maps.Columns)
		maps := e.Const(floatTensor(r.Maps.Data, channels, int64(r.MapsEach), pixels))
		return e.flatten(e.Reduce("ReduceSum", e.Op("Mul", e.Reshape(x, 0, channels, 1, pixels), maps), false, 3))
	}
	if r.Spatial.Rows == 0 {
		return e.flatten(e.Op("GlobalAveragePool", x))
	}
	return e.Op("Mul", e.flatten(e.Transpose(x, 0, 2, 3, 1)), e.floats(r.Spatial.Data))
}

// normed spells group norm as an instance norm of the groups, since opset 17 lacks it.
func (e *exporter) normed(layer Normed, groupSize int, x value) value {
	x = e.convolution(layer.Convolution, x)
	channels := len(layer.Norm.Gain.Data)
	if channels == 0 {
		return x
	}
	groups := channels / groupSize
	standard := e.Op("InstanceNormalization", e.Reshape(x, 0, int64(groups), -1), e.floats(slices.Repeat([]float32{1}, groups)), e.floats(make([]float32, groups)))
	perChannel := func(m Matrix) value { return e.Const(floatTensor(m.Data, int64(channels), 1, 1)) }
	return e.Op("Add", e.Op("Mul", e.Op("Reshape", standard, e.Op("Shape", x)), perChannel(layer.Norm.Gain)), perChannel(layer.Norm.Bias))
}
