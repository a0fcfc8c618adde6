package nn

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// Window describes a convolution's input and how a square kernel moves over it.
type Window struct {
	Height, Width, Channels int
	Kernel                  int
	Stride                  int // 0 means 1
	Padding                 int // zeros on every side
}

// Conv is a 2-D convolution with a bias and an activation. A row of its input
// or output is an image: pixels row by row, with their channels last.
type Conv struct {
	Window
	W   *Param // (kernel row, kernel column, channel) × filters
	B   *Param // 1 × filters
	Act Activation

	pixels             int          // in an output image
	toPatches, toImage []kernel.Run // between an image and the patch under each output pixel
	chunk              int          // images that are unfolded at a time
}

const (
	// convChunk is how many values of patches stay in a core's own cache.
	convChunk = 1 << 15
	// convParts is how many pieces a batch is cut into. It does not follow the
	// number of threads, so that the order of the sums does not either.
	convParts = 8
)

// NewConv adds name.weight and name.bias to ps. The bias starts at 0.
func NewConv(ps *Params, name string, w Window, filters int, act Activation, init Init) *Conv {
	if w.Stride == 0 {
		w.Stride = 1
	}
	if min(w.Height, w.Width, w.Channels, w.Kernel, w.Stride, filters) < 1 || w.Padding < 0 || w.Kernel > min(w.Height, w.Width)+2*w.Padding {
		panic(fmt.Sprintf("nn: %s cannot apply %d filters with %+v", name, filters, w))
	}
	l := NewLinear(ps, name, w.Kernel*w.Kernel*w.Channels, filters, act, init)
	c := &Conv{Window: w, W: l.W, B: l.B, Act: act}
	height, width, _ := c.Out()
	c.pixels = height * width
	c.chunk = max(1, convChunk/(c.pixels*c.W.Rows))
	for pixel := range c.pixels {
		top, left := pixel/width*w.Stride-w.Padding, pixel%width*w.Stride-w.Padding
		from, to := max(left, 0), min(left+w.Kernel, w.Width)
		for y := max(top, 0); y < min(top+w.Kernel, w.Height) && from < to; y++ {
			patch := int32(pixel*c.W.Rows + ((y-top)*w.Kernel+from-left)*w.Channels)
			image, size := int32((y*w.Width+from)*w.Channels), int32((to-from)*w.Channels)
			c.toPatches = append(c.toPatches, kernel.Run{Dst: patch, Src: image, N: size})
			c.toImage = append(c.toImage, kernel.Run{Dst: image, Src: patch, N: size})
		}
	}
	return c
}

// Out returns the size of the output images.
func (c *Conv) Out() (height, width, channels int) {
	size := func(in int) int { return (in+2*c.Padding-c.Kernel)/c.Stride + 1 }
	return size(c.Height), size(c.Width), c.W.Cols
}

// Forward applies the layer to every image in x.
func (c *Conv) Forward(x Var) Var {
	x.requireCols(c.W.Name, c.Height*c.Width*c.Channels)
	n := x.result(x.rows, c.pixels*c.W.Cols, convBack)
	n.madeBy(c, c.W)
	n.i = min(convParts, (n.rows+c.chunk-1)/c.chunk)
	n.j = wholeLines(min(c.chunk, n.rows) * c.pixels * c.W.Rows)
	n.saved = n.tape.floats.take(n.i * n.j)
	n.split(n.i, 1, convForward)
	return Var{n}
}

// images returns the rows of n that make up one of its n.i parts.
func (n *node) images(part int) (from, to int) {
	return n.rows * part / n.i, n.rows * (part + 1) / n.i
}

// patches returns room for the patches of a chunk, with zeros where they hang
// over the edge. A thread uses that of its first part for all.
func (c *Conv) patches(n *node, part int) []float32 {
	room := n.saved[part*n.j:][:n.j]
	if c.Padding > 0 {
		clear(room)
	}
	return room
}

func (c *Conv) unfold(patches []float32, x *node, from, to int) {
	for i := from; i < to; i++ {
		kernel.CopyRuns(patches[(i-from)*c.pixels*c.W.Rows:], x.row(x.data, i), c.toPatches, false)
	}
}

// fold adds the gradients of patches to those of their images.
func (c *Conv) fold(patches []float32, x *node, from, to int) {
	for i := from; i < to; i++ {
		kernel.CopyRuns(x.row(x.grad, i), patches[(i-from)*c.pixels*c.W.Rows:], c.toImage, true)
	}
}

func convForward(n *node, lo, hi int) {
	c := n.layer.(*Conv)
	patches := c.patches(n, lo)
	for part := lo; part < hi; part++ {
		for from, end := n.images(part); from < end; from += c.chunk {
			to := min(from+c.chunk, end)
			c.unfold(patches, n.a, from, to)
			out, m := n.span(n.data, from, to), (to-from)*c.pixels
			kernel.Gemm(kernel.Product{M: m, N: c.W.Cols, K: c.W.Rows, A: patches[:m*c.W.Rows], B: c.W.Data, C: out, Bias: c.B.Data, ReLU: c.Act == ReLU})
			c.Act.finish(out)
		}
	}
}

func convBack(n *node) {
	c, t := n.layer.(*Conv), n.tape
	if n.trains {
		n.sums = t.floats.take(n.i * c.sumsSize())
		n.split(n.i, 1, convWeightsBack)
		for part := range n.i {
			weights, bias := c.partSums(n, part)
			kernel.Add(c.W.Grad, c.W.Grad, weights)
			kernel.Add(c.B.Grad, c.B.Grad, bias)
		}
	}
	if n.a.needs {
		n.pack(c.W, true)
		n.a.sum()
		n.split(n.i, 1, convInputBack)
	}
}

func (c *Conv) sumsSize() int { return wholeLines(len(c.W.Data) + c.W.Cols) }

// partSums returns one part's share of the parameters' gradients.
func (c *Conv) partSums(n *node, part int) (weights, bias []float32) {
	sums := n.sums[part*c.sumsSize():]
	return sums[:len(c.W.Data)], sums[len(c.W.Data):][:c.W.Cols]
}

func convWeightsBack(n *node, lo, hi int) {
	c := n.layer.(*Conv)
	patches := c.patches(n, lo)
	for part := lo; part < hi; part++ {
		weights, bias := c.partSums(n, part)
		clear(weights)
		clear(bias)
		for from, end := n.images(part); from < end; from += c.chunk {
			to := min(from+c.chunk, end)
			grad, k := n.span(n.grad, from, to), (to-from)*c.pixels
			c.Act.back(grad, n.span(n.data, from, to))
			c.unfold(patches, n.a, from, to)
			kernel.Gemm(kernel.Product{M: c.W.Rows, N: c.W.Cols, K: k, A: patches[:k*c.W.Rows], TransA: true, B: grad, C: weights, Add: true})
			kernel.ColSums(bias, grad, true)
		}
	}
}

func convInputBack(n *node, lo, hi int) {
	c := n.layer.(*Conv)
	patches := n.saved[lo*n.j:][:n.j]
	for part := lo; part < hi; part++ {
		for from, end := n.images(part); from < end; from += c.chunk {
			to := min(from+c.chunk, end)
			grad, m := n.span(n.grad, from, to), (to-from)*c.pixels
			if !n.trains { // else convWeightsBack has done it
				c.Act.back(grad, n.span(n.data, from, to))
			}
			kernel.Gemm(kernel.Product{M: m, N: c.W.Rows, K: c.W.Cols, A: grad, B: n.packed, PackedB: true, C: patches[:m*c.W.Rows]})
			c.fold(patches, n.a, from, to)
		}
	}
}
