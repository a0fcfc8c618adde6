package infer

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// Window is how a convolution or a pool moves over the spatial axes.
type Window struct {
	Kernel, Strides, Dilations []int64
	Pads                       []int64 // before each axis, then after each, with auto_pad worked out
	Group                      int64
	Ceil                       bool // ceil_mode
}

// Extent is the number of positions from the kernel's first to its last along an axis.
func (w Window) Extent(axis int) int64 { return (w.Kernel[axis]-1)*w.Dilations[axis] + 1 }

// Attrs spells the window's kernel_shape, strides and pads, and its dilations,
// group and ceil_mode where they are not the default.
func (w Window) Attrs() []graph.Attr {
	attrs := []graph.Attr{graph.Ints("kernel_shape", w.Kernel...), graph.Ints("strides", w.Strides...), graph.Ints("pads", w.Pads...)}
	if slices.Max(w.Dilations) > 1 {
		attrs = append(attrs, graph.Ints("dilations", w.Dilations...))
	}
	if w.Group > 1 {
		attrs = append(attrs, graph.Int("group", w.Group))
	}
	if w.Ceil {
		attrs = append(attrs, graph.Int("ceil_mode", 1))
	}
	return attrs
}

// WindowOf reads the window of a convolution or a pool. It reports false when
// the padding depends on a size that is not known, and for a ConvTranspose that
// leaves its padding to output_shape or auto_pad.
func WindowOf(n *graph.Node, scope Scope) (Window, bool) {
	w, ok := declaredWindow(n, scope.input(n, weightInput(n)))
	if !ok || n.Attr("output_shape") != nil {
		return Window{}, false
	}
	if !padsSame(n) {
		return w, true
	}
	x := scope.input(n, 0)
	for i, stride := range w.Strides {
		total := w.Extent(i) - 1
		if size := x.Dim(2 + i); size.Known() && size.N > 0 {
			total -= (size.N - 1) % stride
		} else if stride > 1 {
			return Window{}, false
		}
		// ORT crops where the standard pads by nothing, and ignores dilations.
		if total < -1 || total < 0 && !n.Is("Conv") || w.Dilations[i] > 1 || n.Op == "ConvTranspose" {
			return Window{}, false
		}
		total = max(total, 0)
		if w.Pads[i] = total / 2; n.Str("auto_pad", "") == "SAME_LOWER" {
			w.Pads[i] = total - total/2
		}
		w.Pads[len(w.Kernel)+i] = total - w.Pads[i]
	}
	return w, true
}

// maxWindow bounds the numbers in a window, so that no sum or product of two overflows.
const maxWindow = 1 << 30

func weightInput(n *graph.Node) int {
	if n.Op == "QLinearConv" {
		return 3
	}
	return 1
}

func padsSame(n *graph.Node) bool {
	mode := n.Str("auto_pad", "")
	return mode == "SAME_UPPER" || mode == "SAME_LOWER"
}

// bounded reads an attribute of count integers from least up. An absent one is all least.
func bounded(n *graph.Node, name string, count int, least int64) ([]int64, bool) {
	values := n.Ints(name)
	if values == nil {
		return slices.Repeat([]int64{least}, count), true
	}
	return values, len(values) == count && slices.Min(values) >= least && slices.Max(values) <= maxWindow
}

// declaredWindow reads a window as the attributes give it, with no pads under auto_pad.
func declaredWindow(n *graph.Node, weight graph.Info) (Window, bool) {
	w := Window{Kernel: n.Ints("kernel_shape"), Group: n.Int("group", 1), Ceil: n.Int("ceil_mode", 0) != 0}
	if w.Kernel == nil && weight.Rank() > 2 {
		w.Kernel, _ = weight.Shape[2:].Sizes()
	}
	rank := len(w.Kernel)
	if rank == 0 || rank > maxRank || slices.Min(w.Kernel) < 1 || slices.Max(w.Kernel) > maxWindow || w.Group < 1 {
		return w, false
	}
	var stridesOK, dilationsOK, padsOK bool
	w.Strides, stridesOK = bounded(n, "strides", rank, 1)
	w.Dilations, dilationsOK = bounded(n, "dilations", rank, 1)
	w.Pads, padsOK = bounded(n, "pads", 2*rank, 0)
	if mode := n.Str("auto_pad", ""); mode != "" && mode != "NOTSET" {
		// Given both, ORT follows auto_pad and ONNX's shape inference follows pads.
		padsOK = padsOK && slices.Max(w.Pads) == 0 && (mode == "VALID" || padsSame(n))
	}
	return w, stridesOK && dilationsOK && padsOK
}
