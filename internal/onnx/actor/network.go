// Package actor writes a policy's network as an ONNX model, and acts with an ONNX
// model, whoever trained it. It knows no learner: a network reaches it as plain data.
package actor

import "github.com/burnish-rl/burnish/env"

// Network describes an actor from raw observation to action. The vector, the
// convolved image and the pooled graph are joined in that order, and pass through
// Hidden and Head.
type Network struct {
	// Vector lists the parts that make the vector. A discrete one is one-hot.
	Vector []Field
	// Columns is empty, or scales each column of the vector.
	Columns []Column
	Image   *Image
	Graph   *Graph

	Hidden []Dense
	// HiddenNorm, if it has a gain, is a layer norm before the first hidden layer's activation.
	HiddenNorm Norm
	// UnitFeatures divides the last hidden layer by its length.
	UnitFeatures bool
	Head         Dense

	Action env.Space
	// QValues is set when a discrete head gives values and not logits.
	QValues bool
	// Support, if set, holds the returns that the head has logits of for each action.
	Support []float32
	Sites   *Sites
	// A continuous action is Center + Radius·y within the space's bounds, where y is
	// the first of the head's outputs, after tanh if Squash is set.
	Squash                    bool
	Center, Radius, Low, High []float32
	Candidates                *Candidates

	Metadata map[string]string
}

// Field is a space that is not a dict, and the keys that lead to it.
type Field struct {
	Path  []string
	Space env.Space
}

// Column is x → sign(x)·ln(1 + |x|) if Log is set, and then (x - Center)·Factor within ±Limit.
type Column struct {
	Log                   bool
	Center, Factor, Limit float32
}

// Matrix is stored row by row. The zero Matrix is an absent one.
type Matrix struct {
	Rows, Columns int
	Data          []float32
}

// Dense is x·Weight + Bias, and then an ONNX operator unless Activation is empty.
type Dense struct {
	Weight, Bias Matrix
	Activation   string
}

// Image is an input of height, width and channels, times Factor, and its layers.
type Image struct {
	Field
	Factor float32
	Layers []Convolution
	ResNet *ResNet
}

// Convolution has a row of weights for each row, column and channel of its kernel.
type Convolution struct {
	Dense
	Kernel, Stride, Padding int
}

// Graph is a graph network. Every feature passes through Column's logarithm first.
type Graph struct {
	Space              *env.GraphSpace
	Nodes, Forth, Back Items
	Texts              Matrix
	// Globals reads the globals, and CountScale·ln(1 + n) for the nodes and the edges.
	Globals    Dense
	CountScale float32
	Rounds     []Round
}

// Items embeds nodes or edges: the row of their type, plus a layer on their features.
type Items struct {
	Types    Matrix
	Features Dense
}

// Round updates the edges if it has Edges, passes messages both ways along them, and updates the nodes and then the global state.
type Round struct {
	Forth, Back, Broadcast, Update, Gather, Edges Dense
	Gain, Bias                                    Matrix // of the nodes' layer norm
}

// Sites scores each location of each rule. It has Nodes with a graph, and Locations without.
type Sites struct {
	State, Place, Nodes, Out Dense
	Rules, Locations         Matrix
	CountScale               float32
}

// The names of an exported actor's inputs and outputs, by which those of any actor are known too.
const (
	observationName = "observation"
	maskName        = "mask"
	sitesName       = "site_counts"
	actionName      = "action"
	locationName    = "location"

	nodeTypesName    = "node_types"
	nodeFeaturesName = "node_features"
	nodeTextsName    = "node_texts"
	edgeFromName     = "edge_from"
	edgeToName       = "edge_to"
	edgeTypesName    = "edge_types"
	edgeFeaturesName = "edge_features"
	globalsName      = "globals"
	siteNodesName    = "site_nodes"
)
