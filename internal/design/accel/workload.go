package accel

import (
	"cmp"
	"slices"
)

// Kind says what a layer is. Only the features tell the three kinds of product apart.
type Kind int

// A Vector layer has no product: it pools, normalizes, copies or works element by element.
const (
	Vector Kind = iota
	Convolution
	Depthwise
	Dense
)

// Layer is one step of a network. Sizes count elements.
type Layer struct {
	Name string
	Kind Kind
	// The layer computes Groups independent products of an M×K input and a K×N operand.
	Groups, M, K, N float64
	// Weights is set when the operand is the same in every run, and so may stay on the chip.
	Weights bool
	// Input is the tensor behind the M×K matrices, which for a convolution is smaller than
	// they are. Side is what else the layer reads, such as a residual.
	Input, Side, Output float64
	// External is what crosses the DRAM interface however large the memories are: the
	// network's inputs and outputs, and the rows that it looks up in tables.
	External float64
	// Ops counts the operations of the vector units, those fused into a product included.
	Ops float64
	// Steps is how often the layer runs, one time after another, with the same operand.
	Steps float64
}

func (l *Layer) operand() float64 { return l.Groups * l.K * l.N }

// FeatureNames names the elements of Features.
var FeatureNames = [...]string{"convolutions", "depthwise_convolutions", "matrix_products", "weights", "activations", "multiply_adds", "longest_filter"}

// Features describes a workload to a surrogate that has no rows of it.
type Features [len(FeatureNames)]float64

// Workload is a network, ready to be evaluated. It is safe for concurrent use.
type Workload struct {
	Name string
	// The layers of each kind of product.
	Convolutions, Depthwise, Products int
	// Activations counts the elements that the layers write in one run.
	Weights, Activations, MultiplyAdds float64
	// LongestFilter is the largest K.
	LongestFilter float64

	longest string // the layer that has it
	layers  []distinct
}

// distinct stands for all the layers of one shape, and has the name of the first.
type distinct struct {
	Layer
	copies float64
	// Weights that are read in more steps get the core memories first. ahead counts
	// those, and peers the weights that are read as often as this layer's.
	ahead, peers float64
}

// NewWorkload prepares layers, whose Steps, and whose sizes if they have a product, are at least 1.
func NewWorkload(name string, layers []Layer) *Workload {
	w := &Workload{Name: name}
	places, weightsBySteps := map[Layer]int{}, map[float64]float64{}
	for _, l := range layers {
		w.count(&l)
		if l.Weights {
			weightsBySteps[l.Steps] += l.operand()
		}
		shape := l
		shape.Name = ""
		if _, seen := places[shape]; !seen {
			places[shape], w.layers = len(w.layers), append(w.layers, distinct{Layer: l})
		}
		w.layers[places[shape]].copies++
	}
	slices.SortStableFunc(w.layers, func(a, b distinct) int { return cmp.Compare(b.Steps, a.Steps) })
	for i := range w.layers {
		l := &w.layers[i]
		if l.peers = weightsBySteps[l.Steps]; i > 0 {
			before := &w.layers[i-1]
			if l.ahead = before.ahead; before.Steps != l.Steps {
				l.ahead += before.peers
			}
		}
	}
	return w
}

func (w *Workload) count(l *Layer) {
	switch l.Kind {
	case Convolution:
		w.Convolutions++
	case Depthwise:
		w.Depthwise++
	case Dense:
		w.Products++
	}
	if l.Weights {
		w.Weights += l.operand()
	}
	w.Activations += l.Steps * l.Output
	w.MultiplyAdds += l.Steps * l.M * l.operand()
	if l.K > w.LongestFilter {
		w.LongestFilter, w.longest = l.K, l.Name
	}
}

// Features follows the thesis's table 29. A program's size depends on the design here, so
// the activations and the longest filter stand in its place.
func (w *Workload) Features() Features {
	return Features{float64(w.Convolutions), float64(w.Depthwise), float64(w.Products), w.Weights, w.Activations, w.MultiplyAdds, w.LongestFilter}
}
