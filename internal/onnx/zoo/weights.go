package zoo

import (
	"encoding/binary"
	"math"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// A gain is a layer's output size over its input size. These keep activations
// near 1 through a whole network, as training with BatchNorm would.
const (
	plainGain     = 1.0
	rectifiedGain = 1.5  // makes up for the half that a ReLU drops, and for the centring
	hardSwishGain = 1.58 // it also halves small values
	residualGain  = 0.4  // the end of a branch that is added to its own input
)

// centring is the share of its mean that each filter loses. With none, the mean
// that every ReLU adds drowns out the input after a few dozen layers. With all
// of it, rounding errors grow by a fifth at each layer.
const centring = 0.3

// uniform draws a tensor whose elements lie within bound of middle.
func (m module) uniform(middle, bound float32, dims ...int64) *tensor.Tensor {
	t := tensor.Zeros(tensor.Float32, dims...)
	step := bound / (1 << 31)
	var bits uint64
	for i := range t.Len() {
		if bits >>= 32; i%2 == 0 {
			bits = m.sketch.Rand.Uint64()
		}
		// The conversion forbids a fused multiply-add, which would round differently on Arm.
		v := middle + float32(step*float32(int32(bits)))
		binary.LittleEndian.PutUint32(t.Raw[4*i:], math.Float32bits(v))
	}
	return t
}

// matrix draws the weight of a layer that sums fanIn products.
func (m module) matrix(gain float64, fanIn int64, dims ...int64) *tensor.Tensor {
	return m.uniform(0, float32(gain*math.Sqrt(3/float64(fanIn))), dims...)
}

// filters draws a weight whose first axis counts the outputs.
func (m module) filters(gain float64, dims ...int64) *tensor.Tensor {
	fanIn := int(tensor.Count(dims[1:]))
	t := m.matrix(gain, int64(fanIn), dims...)
	for start := 0; start < t.Len(); start += fanIn {
		sum := 0.0
		for i := range fanIn {
			sum += t.Float(start + i)
		}
		shift := centring * sum / float64(fanIn)
		for i := range fanIn {
			t.SetFloat(start+i, t.Float(start+i)-shift)
		}
	}
	return t
}

// offsets draws a bias or a mean.
func (m module) offsets(n int64) *tensor.Tensor { return m.uniform(0, 0.05, n) }

// scales draws a normalization's weight or variance.
func (m module) scales(n int64) *tensor.Tensor { return m.uniform(1, 0.2, n) }
