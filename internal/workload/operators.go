package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/design/accel"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// call is a node on its way to layers.
type call struct {
	*graph.Node
	frame *frame
	out   []value
}

func (c *call) in(i int) value { return c.frame.value(c.Input(i)) }

// operator says how to lower a node. The function reports false, and has then added
// nothing, if a size that it needs is not known.
type operator struct {
	lower   func(*call) bool
	product bool
}

// softmaxPasses finds the largest element, sums the exponentials, and divides.
const softmaxPasses = 3

// operators covers the standard domain and com.microsoft, and leaves what infer calls
// element-wise to that. At 8 bits any function of one element is a look-up, so one operation.
var operators = func() map[string]operator {
	table := map[string]operator{}
	add := func(product bool, lower func(*call) bool, names string) {
		for name := range strings.FieldsSeq(names) {
			table[name] = operator{lower, product}
		}
	}
	add(true, convolution(1), "Conv ConvInteger FusedConv")
	add(true, convolution(3), "QLinearConv")
	add(true, transposedConvolution, "ConvTranspose")
	add(true, matMul(1), "MatMul MatMulInteger DynamicQuantizeMatMul MatMulIntegerToFloat")
	add(true, matMul(3), "QLinearMatMul")
	add(true, packedMatMul, "MatMulNBits")
	add(true, gemm, "Gemm FusedGemm")
	add(true, einsum, "Einsum")
	add(true, recurrence, "LSTM GRU RNN")
	add(true, attention, "Attention MultiHeadAttention")

	add(false, view, "Reshape Flatten Squeeze Unsqueeze Identity Dropout Cast CastLike QuantizeLinear DequantizeLinear")
	add(false, elementwise, "BatchNormalization FastGelu BiasGelu QuickGelu Gelu BiasAdd QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu Trilu")
	add(false, passes(1), "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ArgMax ArgMin CumSum")
	add(false, passes(1), "GlobalAveragePool GlobalMaxPool QLinearGlobalAveragePool")
	add(false, passes(2), "ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp GlobalLpPool Hardmax DynamicQuantizeLinear")
	add(false, passes(softmaxPasses), "Softmax LogSoftmax BiasSoftmax QLinearSoftmax")
	add(false, passes(3), "RotaryEmbedding LRN LpNormalization MeanVarianceNormalization")
	add(false, passes(3), "LayerNormalization SimplifiedLayerNormalization RMSNormalization InstanceNormalization GroupNormalization GroupNorm")
	add(false, passes(4), "SkipLayerNormalization SkipSimplifiedLayerNormalization")
	add(false, pool, "MaxPool AveragePool LpPool")
	add(false, resize, "Resize Upsample")
	add(false, copied, "Transpose Concat Split Slice Pad Expand Tile DepthToSpace SpaceToDepth ScatterND ScatterElements OneHot")
	add(false, gather, "Gather GatherElements GatherND")
	return table
}()

func (c *call) lower() {
	op, name := operators[c.Op], c.Op
	if !c.Standard() {
		if name = c.Domain + "." + c.Op; c.Domain != "com.microsoft" {
			op = operator{}
		}
	}
	if op.lower == nil && infer.IsElementwise(c.Node) {
		op.lower = elementwise
	}
	switch {
	case op.lower == nil || c.Is("Einsum") && len(c.Inputs) > 2:
		c.frame.skipped[name]++
	case c.out[0].elements() == 0:
	case !op.lower(c):
		c.frame.unsized[name]++
		c.frame.lostProduct = c.frame.lostProduct || op.product
	}
}

// emit adds a layer, which writes the node's outputs unless a later one does.
func (c *call) emit(l accel.Layer) {
	f := c.frame
	l.Name, l.Steps = cmp.Or(c.Name, c.Outputs[0], c.Op), max(l.Steps, 1)
	for i := range c.out {
		c.out[i].by, c.out[i].layer = f, len(f.layers)
	}
	f.layers = append(f.layers, l)
}

// sizes adds up the inputs that vary, and the outputs.
func (c *call) sizes() (read, written float64, known bool) {
	known = true
	for i := range c.Inputs {
		if v := c.in(i); v.varies {
			read, known = read+v.elements(), known && v.elements() >= 0
		}
	}
	for _, v := range c.out {
		written += max(v.elements(), 0)
	}
	return read, written, known && c.out[0].elements() >= 0
}

// view changes no byte: every type is 8 bits wide on the chip.
func view(c *call) bool {
	c.out[0].by, c.out[0].layer = c.in(0).by, c.in(0).layer
	return true
}

// elementwise joins the layer that writes the last of its inputs, if that one is as large
// as its output. The vector units then apply it to results as they leave the array.
func elementwise(c *call) bool {
	read, written, known := c.sizes()
	if !known {
		return false
	}
	last := -1
	for i := range c.Inputs {
		if v := c.in(i); v.by == c.frame {
			last = max(last, v.layer)
		}
	}
	if last < 0 || c.frame.layers[last].Output != written || c.frame.layers[last].Steps != 1 {
		c.emit(accel.Layer{Input: read, Output: written, Ops: written})
		return true
	}
	l := &c.frame.layers[last]
	l.Ops += written
	for i := range c.Inputs {
		if v := c.in(i); v.varies && (v.by != c.frame || v.layer != last) {
			l.Side += v.elements()
		}
	}
	c.out[0].by, c.out[0].layer = c.frame, last
	return true
}

// passes is for an operator that goes over its first input so many times.
func passes(count float64) func(*call) bool {
	return func(c *call) bool {
		read, written, known := c.sizes()
		if known = known && c.in(0).elements() >= 0; known {
			c.emit(accel.Layer{Input: read, Output: written, Ops: count * c.in(0).elements()})
		}
		return known
	}
}

// windows is for an operator that makes each output element from so many of the input.
func (c *call) windows(size float64) bool {
	read, written, known := c.sizes()
	if known {
		c.emit(accel.Layer{Input: min(read, size*written), Output: written, Ops: size * written})
	}
	return known
}

func copied(c *call) bool { return c.windows(1) }

func pool(c *call) bool { return c.windows(volume(graph.FixedShape(c.Ints("kernel_shape")...))) }

func resize(c *call) bool {
	taps, size := map[string]float64{"linear": 2, "bilinear": 2, "cubic": 4}[c.Str("mode", "")], 1.0
	for axis, d := range c.out[0].Shape {
		if d != c.in(0).Dim(axis) {
			size *= max(taps, 1)
		}
	}
	return c.windows(size)
}

// gather leaves a constant table, such as a vocabulary's, in DRAM.
func gather(c *call) bool {
	if !copied(c) {
		return false
	}
	if l := &c.frame.layers[len(c.frame.layers)-1]; !c.in(0).varies {
		l.External = l.Output
	}
	return true
}

// positive reports whether every size is known, and none is empty.
func positive(sizes ...float64) bool { return slices.Min(sizes) > 0 }
