package env

import (
	"maps"
	"slices"
)

// Observation is an element of a Space, whose Kind says which one field is in
// use. It is a struct so that returning one allocates nothing.
type Observation struct {
	Scalar float64                `json:"scalar,omitempty"`
	Floats []float32              `json:"floats,omitempty"`
	Ints   []int64                `json:"ints,omitempty"`
	Bytes  []byte                 `json:"bytes,omitempty"`
	Text   string                 `json:"text,omitempty"`
	Dict   map[string]Observation `json:"dict,omitempty"`
	Graph  *Graph                 `json:"graph,omitempty"`
}

// Graph is a directed graph in flat arrays, as a graph network takes it. The
// GraphSpace names its types and features.
type Graph struct {
	// NodeTypes has an element for each node, and NodeFeatures a row.
	NodeTypes    []int32   `json:"node_types"`
	NodeFeatures []float32 `json:"node_features,omitempty"`
	// NodeText is empty, or has a label for each node.
	NodeText []string `json:"node_text,omitempty"`

	// From, To and EdgeTypes have an element for each edge, and EdgeFeatures a row.
	From         []int32   `json:"from"`
	To           []int32   `json:"to"`
	EdgeTypes    []int32   `json:"edge_types"`
	EdgeFeatures []float32 `json:"edge_features,omitempty"`

	// Globals are features of the whole graph.
	Globals []float32 `json:"globals,omitempty"`
	// Sites says where the legal actions would act, ordered by Index and Location.
	// An action that acts on no node in particular has none.
	Sites []Site `json:"sites,omitempty"`
}

// Site is the part of a Graph that an action would change.
type Site struct {
	Index    int `json:"index"`
	Location int `json:"location"`
	// Move names the action in a way that does not depend on the numbering.
	Move  string  `json:"move"`
	Nodes []int32 `json:"nodes"`
}

// Clone returns a copy that shares no memory with o.
func (o Observation) Clone() Observation {
	o.Floats, o.Ints, o.Bytes = slices.Clone(o.Floats), slices.Clone(o.Ints), slices.Clone(o.Bytes)
	o.Dict = maps.Clone(o.Dict)
	for name, field := range o.Dict {
		o.Dict[name] = field.Clone()
	}
	if o.Graph != nil {
		o.Graph = o.Graph.clone()
	}
	return o
}

func (g Graph) clone() *Graph {
	g.NodeTypes, g.NodeFeatures, g.NodeText = slices.Clone(g.NodeTypes), slices.Clone(g.NodeFeatures), slices.Clone(g.NodeText)
	g.From, g.To = slices.Clone(g.From), slices.Clone(g.To)
	g.EdgeTypes, g.EdgeFeatures = slices.Clone(g.EdgeTypes), slices.Clone(g.EdgeFeatures)
	g.Globals, g.Sites = slices.Clone(g.Globals), slices.Clone(g.Sites)
	for i := range g.Sites {
		g.Sites[i].Nodes = slices.Clone(g.Sites[i].Nodes)
	}
	return &g
}

// Clone returns a copy that stays valid after the Env's next step.
func (s Step) Clone() Step {
	s.Observation = s.Observation.Clone()
	s.Mask = Mask{slices.Clone(s.Mask.Legal), slices.Clone(s.Mask.Locations)}
	s.Info.Metrics = maps.Clone(s.Info.Metrics)
	return s
}
