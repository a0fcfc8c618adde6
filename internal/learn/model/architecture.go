package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn"
)

// Head is what a network computes from an observation.
type Head string

// The heads. The first three are for discrete actions, with or without sites,
// and the next three for continuous ones.
const (
	Categorical    Head = "categorical"    // a probability for each action
	QValues        Head = "q-values"       // a value for each action
	Distributional Head = "distributional" // a distribution of returns for each action
	Gaussian       Head = "gaussian"       // a mean, and a deviation that is the same in every state
	Squashed       Head = "squashed"       // a mean and a deviation, followed by tanh
	ActionValue    Head = "action-value"   // the value of a given action
	StateValue     Head = "state-value"
)

// Acts reports whether the head can choose an action by itself.
func (h Head) Acts() bool { return h != ActionValue && h != StateValue }

// Architecture is the shape of a network, as a policy file holds it. The vector
// of an observation, its convolved image and its pooled graph are joined, and
// pass through the Hidden layers to the Head.
type Architecture struct {
	Head Head `json:"head"`
	// Value adds a state value on the same encoder.
	Value bool `json:"value,omitempty"`

	Hidden []int `json:"hidden"`
	// Activation, "tanh" or "relu", follows each hidden layer. Convolutions and graphs use ReLU.
	Activation string `json:"activation"`
	// Orthogonal starts the weights as PPO does, in place of PyTorch's default.
	Orthogonal bool `json:"orthogonal,omitempty"`
	// UnitFeatures divides the last hidden layer by its length (Kumar 2023, section 6.3.1).
	UnitFeatures bool `json:"unit_features,omitempty"`
	// Tasks names those that each have a last layer of their own. With none, one serves all.
	Tasks []string `json:"tasks,omitempty"`
	// TaskInput has the Tasks share one last layer, and tells the first hidden layer which it is.
	TaskInput bool `json:"task_input,omitempty"`
	// ActionLayers gives an ActionValue head's action to every layer, not only the first (Kumar 2023, section 9.3.2).
	ActionLayers bool `json:"action_layers,omitempty"`

	Convolutions []Convolution `json:"convolutions,omitempty"`
	// ResNet, if set, reads the image in place of the Convolutions.
	ResNet *ResNet `json:"resnet,omitempty"`

	// Rounds is the number of times that messages pass along a graph's edges.
	Rounds int `json:"rounds,omitempty"`
	// EdgeStates updates the edges in each round, as well as the nodes and the globals.
	EdgeStates bool `json:"edge_states,omitempty"`
	// GraphWidth is the size of the state of a node, and of a site.
	GraphWidth int `json:"graph_width,omitempty"`
	// RulesAlike leaves out each rule's own weights. A site is then rated by its nodes alone,
	// so a rule that training never tried is rated like those that look the same.
	RulesAlike bool `json:"rules_alike,omitempty"`
	// TextBuckets is the number of embeddings that the texts of nodes are hashed to. With 0 they are not read.
	TextBuckets int `json:"text_buckets,omitempty"`

	// Atoms is the number of returns in a distribution, evenly spaced from VMin to VMax.
	Atoms int     `json:"atoms,omitempty"`
	VMin  float32 `json:"v_min,omitempty"`
	VMax  float32 `json:"v_max,omitempty"`

	InitialLogStd float32 `json:"initial_log_std,omitempty"`
}

// Convolution is one layer of an image's encoder.
type Convolution struct {
	Filters int `json:"filters"`
	Kernel  int `json:"kernel"`
	Stride  int `json:"stride"`
	Padding int `json:"padding,omitempty"`
}

// DefaultArchitecture returns a small network that suits the spaces.
func DefaultArchitecture(spaces *Spaces, head Head) Architecture {
	a := Architecture{Head: head, Hidden: []int{64, 64}, Activation: "relu"}
	if spaces.HasImage() {
		height, width, _ := spaces.ImageShape()
		switch side := min(height, width); {
		case side >= 36: // Mnih et al. 2015
			a.Convolutions, a.Hidden = []Convolution{{32, 8, 4, 0}, {64, 4, 2, 0}, {64, 3, 1, 0}}, []int{512}
		case side > 16:
			a.Convolutions, a.Hidden = []Convolution{{16, 4, 2, 0}, {32, 3, 2, 0}}, []int{128}
		default: // Young and Tian 2019, for MinAtar
			a.Convolutions, a.Hidden = []Convolution{{16, min(3, side), 1, 0}}, []int{128}
		}
	}
	if spaces.HasGraph() || spaces.Sited() {
		a.GraphWidth = 32
	}
	if spaces.HasGraph() {
		a.Rounds, a.EdgeStates = 5, true
		// Where a few types say little, as in ProGraML, the text has the operation.
		if len(spaces.graph.Space.Graph.NodeTypes) < 8 {
			a.TextBuckets = 256
		}
	}
	if head == Distributional {
		a.Atoms, a.VMin, a.VMax = 51, -10, 10
	}
	return a
}

// maxLayers bounds each kind of layer, and maxWidth each size.
const maxLayers, maxWidth = 64, 1 << 16

func outside(size int) bool { return size < 1 || size > maxWidth }

func (c Convolution) valid() bool {
	return !outside(c.Filters) && !outside(c.Kernel) && !outside(c.Stride) && c.Padding >= 0 && c.Padding < c.Kernel
}

func (a *Architecture) check(spaces *Spaces) error {
	if err := cmp.Or(a.checkHead(spaces), a.checkTasks()); err != nil {
		return err
	}
	if a.ResNet != nil {
		if err := a.ResNet.check(); err != nil {
			return err
		}
	}
	switch {
	case a.Activation != "tanh" && a.Activation != "relu":
		return fmt.Errorf("the activation is %q, and must be tanh or relu", a.Activation)
	case len(a.Hidden) > maxLayers || len(a.Convolutions) > maxLayers || a.Rounds < 0 || a.Rounds > maxLayers:
		return fmt.Errorf("it may have from 0 to %d hidden layers, convolutions and rounds", maxLayers)
	case len(a.Hidden) == 0 && (a.TaskInput || a.ActionLayers):
		return errors.New("it has no hidden layer for the task or the action to enter")
	case slices.ContainsFunc(a.Hidden, outside):
		return fmt.Errorf("the hidden layers are %v, and each must have from 1 to %d units", a.Hidden, maxWidth)
	case (spaces.HasGraph() || spaces.Sited()) && outside(a.GraphWidth):
		return fmt.Errorf("the width of nodes and sites is %d, and must be from 1 to %d", a.GraphWidth, maxWidth)
	case a.RulesAlike && (!spaces.HasGraph() || !spaces.Sited()):
		return errors.New("its rules are alike, and there is no graph with sites to tell them apart")
	case a.TextBuckets != 0 && outside(a.TextBuckets):
		return fmt.Errorf("it has %d buckets for texts, and may have up to %d", a.TextBuckets, maxWidth)
	}
	for i, c := range a.Convolutions {
		if !c.valid() {
			return fmt.Errorf("convolution %d needs positive filters, kernel and stride, and padding below its kernel", i+1)
		}
	}
	return nil
}

func (a *Architecture) checkHead(spaces *Spaces) error {
	switch a.Head {
	case Categorical, QValues, Distributional:
		if spaces.Continuous() {
			return fmt.Errorf("a %s head needs discrete actions, and these are %s", a.Head, spaces.Action.String())
		}
	case Gaussian, Squashed, ActionValue:
		if !spaces.Continuous() {
			return fmt.Errorf("a %s head needs continuous actions, and these are %s", a.Head, spaces.Action.String())
		}
	case StateValue:
	default:
		return fmt.Errorf("there is no head %q", a.Head)
	}
	switch {
	case a.Head == Squashed && !spaces.Bounded():
		return errors.New("a squashed head needs both bounds on every element of the action")
	case a.Head == Distributional && (a.Atoms < 2 || a.Atoms > maxWidth || !(a.VMin < a.VMax)):
		return fmt.Errorf("it has %d atoms from %v to %v, and needs two or more in a rising range", a.Atoms, a.VMin, a.VMax)
	}
	return nil
}

func (a *Architecture) activation() nn.Activation {
	if a.Activation == "tanh" {
		return nn.Tanh
	}
	return nn.ReLU
}
