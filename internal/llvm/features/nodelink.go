package features

import "encoding/json"

// NodeLink returns the graph as the JSON that networkx's node_link_graph reads,
// with the keys of CompilerGym's ProgramlJson.
func (g *Graph) NodeLink() ([]byte, error) {
	type features map[string][]string
	type node struct {
		ID       int      `json:"id"`
		Type     int32    `json:"type"`
		Text     string   `json:"text"`
		Function int32    `json:"function"`
		Block    int32    `json:"block"`
		Features features `json:"features,omitempty"`
	}
	type link struct {
		Flow     int32 `json:"flow"`
		Position int32 `json:"position"`
		Source   int32 `json:"source"`
		Target   int32 `json:"target"`
		// Key is always 0, so networkx keeps one of several edges between two nodes, as it does for CompilerGym.
		Key int `json:"key"`
	}
	type object = map[string]any
	nodes, links, functions := make([]node, len(g.Nodes)), make([]link, len(g.Edges)), make([]object, len(g.Functions))
	for i, n := range g.Nodes {
		nodes[i] = node{i, n.Type, n.Text, n.Function, n.Block, nil}
		if i > 0 {
			nodes[i].Features = features{"full_text": {n.FullText}}
		}
	}
	for i, e := range g.Edges {
		links[i] = link{e.Flow, e.Position, e.Source, e.Target, 0}
	}
	for i, name := range g.Functions {
		functions[i] = object{"name": name, "module": 0}
	}
	module := object{"name": "-", "features": features{"llvm_target_triple": {g.Triple}, "llvm_data_layout": {g.DataLayout}}}
	return json.Marshal(object{
		"directed": true, "multigraph": true, "nodes": nodes, "links": links,
		"graph": object{"function": functions, "module": []object{module}},
	})
}
