package size

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// The names of the observations.
const (
	GraphObservation  = "graph"
	recipeObservation = "recipe"
	objectObservation = "object"
)

// The types of nodes and edges, as Observations names them.
const (
	fileNode, functionNode, inlinedNode, callNode = 0, 1, 2, 3
	callsEdge, makesEdge, entersEdge              = 0, 1, 2
)

// Policies depend on the names of features. One named log-x is log10(1 + x).
func machines() []string { return []string{"x86-64", "x86", "aarch64", "arm", "riscv"} }

// MachineFeature names the global that is 1 for a machine.
func MachineFeature(machine string) string { return "machine-" + machine }

// Machine is that of a baseline that is not Unsupported.
func (t *Target) Machine() string { return t.original.file.Machine }

func nodeFeatures() []string {
	names := []string{
		stakeFeature, "log-bytes", "bytes-share", "log-frame", "log-jumps", "log-data-read", "unwinds", "exported", "comdat",
		"log-unwind-bytes", "log-stack-operands", "log-far-branches", "log-referred",
		"log-instructions", "log-input-instructions", "log-branches", "log-switches", "log-calls", "log-callers", "log-input-callers",
		"loops", "recursive", "tail-calls", "owns-frame", "removable", "frame-pointer", "no-tail-calls", "inline-decision", "log-steps",
	}
	names = append(names, calleeFeatures()...)
	for _, name := range transform.MixNames() {
		names = append(names, name+"-share")
	}
	for _, s := range steps {
		names = append(names, "has-"+label(s.name, s.arg))
	}
	return append(names, callFeatures()...)
}

func globals() []string {
	names := []string{"log-code", "log-data", "log-unwind", "log-functions", "log-input-functions", "linked", "function-sections", "log-inline-decisions", "log-steps"}
	for _, machine := range machines() {
		names = append(names, MachineFeature(machine))
	}
	for _, s := range settings {
		for _, v := range s.values {
			names = append(names, "set-"+label(s.name, v.arg))
		}
	}
	return names
}

// Observations describes what Observe computes.
func Observations() []env.Space {
	return []env.Space{
		{
			Name: GraphObservation, Help: "functions and calls with their sizes and the moves made on them, and the nodes at each location; numbers only",
			Kind: env.KindGraph, Graph: &env.GraphSpace{
				NodeTypes: []string{"file", "function", "inlined-function", "call"}, NodeFeatures: nodeFeatures(),
				EdgeTypes: []string{"calls", "makes", "enters"}, Globals: globals(),
			},
		},
		{Name: recipeObservation, Help: "the moves so far, for `burnish optimize --recipe` to check and write", Kind: env.KindText},
		{Name: objectObservation, Help: "the object file, not yet checked for its stack and behaviour", Kind: env.KindBytes},
	}
}

// Observe implements target.State. Only the object needs the state to be compiled.
func (s *State) Observe(ctx context.Context, space string) (o env.Observation, err error) {
	switch space {
	case GraphObservation:
		var base *portrait
		if base, err = s.t.portrait(ctx); err == nil {
			o.Graph = s.draw(base)
		}
	case recipeObservation:
		var text []byte
		text, err = json.MarshalIndent(map[string]any{"version": 1, "target": "llvm", "moves": append([]target.Move{}, s.Recipe()...)}, "", "  ")
		o.Text = string(text) + "\n"
	case objectObservation:
		o.Bytes, err = s.Object(ctx)
	default:
		err = fault.Inputf("an object file has no observation %q", space)
	}
	return o, err
}

// drawing is a graph in the making.
type drawing struct {
	*State
	base  *portrait
	whole Measure
	graph *env.Graph
	width int
	// names lists the functions that have a node, and nodes finds it.
	names []string
	nodes map[string]int32
}

func (s *State) draw(base *portrait) *env.Graph {
	d := &drawing{State: s, base: base, whole: s.t.measure(s.t.original.file), graph: &env.Graph{}, width: len(nodeFeatures()), nodes: map[string]int32{}}
	g := d.graph
	file := d.addNode(fileNode, []float32{fileStake})
	for _, name := range base.largest {
		d.function(name)
	}
	for _, m := range s.actions(base) {
		node := file
		if m.Name == inlineCall {
			node = d.call(s.t.graph.byKey[m.Site])
		} else if m.Site != "" {
			node = d.function(m.Site)
		}
		g.Sites = append(g.Sites, env.Site{Move: m.String(), Nodes: []int32{node}})
	}
	for _, caller := range d.names {
		d.addCalls(caller)
	}
	g.Globals = d.globals()
	return g
}

// addNode fills the rest of a row with zeros.
func (d *drawing) addNode(kind int32, features []float32) int32 {
	g := d.graph
	g.NodeTypes = append(g.NodeTypes, kind)
	g.NodeFeatures = append(append(g.NodeFeatures, features...), make([]float32, d.width-len(features))...)
	return int32(len(g.NodeTypes) - 1)
}

func (d *drawing) addEdge(kind, from, to int32) {
	g := d.graph
	g.From, g.To, g.EdgeTypes = append(g.From, from), append(g.To, to), append(g.EdgeTypes, kind)
}

// addCalls adds an edge to each callee in the input that has a node.
func (d *drawing) addCalls(caller string) {
	f := d.t.graph.functions[caller]
	if f == nil {
		return
	}
	joined := map[string]bool{}
	for _, call := range f.Calls {
		if to, drawn := d.nodes[call.Callee]; drawn && !joined[call.Callee] {
			joined[call.Callee] = true
			d.addEdge(callsEdge, d.nodes[caller], to)
		}
	}
}

// call adds a node with the callee's features, between the caller and the callee.
func (d *drawing) call(at site) int32 {
	caller, callee := d.function(at.caller), d.function(at.Callee)
	row := slices.Clone(d.graph.NodeFeatures[int(callee)*d.width:][:d.width])
	own := d.asCall(at)
	copy(row[d.width-len(own):], own)
	node := d.addNode(callNode, row)
	d.addEdge(makesEdge, caller, node)
	d.addEdge(entersEdge, node, callee)
	return node
}

// function returns a function's node, which it adds at the first call.
func (d *drawing) function(name string) int32 {
	if node, drawn := d.nodes[name]; drawn {
		return node
	}
	kind, code := int32(functionNode), d.base.measured[name]
	if code == nil {
		kind, code = inlinedNode, &object.Function{}
	}
	d.names, d.nodes[name] = append(d.names, name), d.addNode(kind, d.features(name, code))
	return d.nodes[name]
}

func (d *drawing) features(name string, code *object.Function) []float32 {
	t := d.t
	row := []float32{
		d.stakeOf(name), magnitude(code.Bytes), share(code.Bytes, t.rules.total), magnitude(code.Frame), magnitude(len(code.Jumps)), magnitude(len(code.Reads)),
		truth(code.Unwinds), truth(code.Global), truth(code.Comdat),
		magnitude(code.Unwind), magnitude(code.StackOperands), magnitude(code.FarBranches), magnitude(len(code.Refers)),
	}
	f, input := d.functionNamed(d.base, name), t.graph.functions[name]
	if f == nil || input == nil { // there is no libLLVM, or a pass made it
		return row
	}
	taken := d.recipe.steps[name]
	row = append(row,
		magnitude(f.Instructions), magnitude(input.Instructions), magnitude(f.Branches), magnitude(f.Switches), magnitude(f.RealCalls),
		magnitude(len(d.base.graph.sites[name])), magnitude(len(t.graph.sites[name])),
		truth(f.Loops), truth(f.Recursive), truth(f.TailCalls), truth(f.OwnsFrame), truth(t.removable(input)),
		truth(!has(f, transform.Step{Key: transform.FramePointer, Value: "none"})), truth(f.Attributes[transform.NoTailCalls] == "true"),
		decision(d.recipe.inline, name), magnitude(len(taken)),
	)
	row = append(row, d.asCallee(f, input, code)...)
	for _, n := range f.Mix {
		row = append(row, share(int(n), f.Instructions))
	}
	for i := range steps {
		row = append(row, truth(slices.ContainsFunc(taken, func(m target.Move) bool {
			step, _ := stepOf(m)
			return step == &steps[i]
		})))
	}
	return row
}

func (d *drawing) globals() []float32 {
	t, r, taken := d.t, d.recipe, 0
	for _, moves := range r.steps {
		taken += len(moves)
	}
	m := d.whole
	row := []float32{
		magnitude(m.Code), magnitude(m.Data), magnitude(m.Unwind), magnitude(len(t.rules.functions)), magnitude(len(t.survey.Functions)),
		truth(t.rules.linked), truth(t.rules.separate), magnitude(len(r.inline) + len(r.calls)), magnitude(taken),
	}
	for _, machine := range machines() {
		row = append(row, truth(m.Machine == machine))
	}
	for _, s := range settings {
		for _, v := range s.values {
			row = append(row, truth(r.settings[s.name] == v.arg))
		}
	}
	return row
}

func magnitude(n int) float32 { return float32(math.Log10(1 + float64(max(n, 0)))) }

func share(part, whole int) float32 { return float32(part) / float32(max(whole, 1)) }

func truth(b bool) float32 {
	if b {
		return 1
	}
	return 0
}
