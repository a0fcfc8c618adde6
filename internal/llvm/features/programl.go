package features

import (
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// The types of a Graph's nodes.
const (
	Instruction = iota
	Variable
	Constant
)

// The flows of a Graph's edges.
const (
	Control = iota
	Data
	Call
)

// Graph is the ProGraML graph (Cummins et al. 2021) in the form that CompilerGym
// 0.2.5 builds, which has no nodes for types. Node 0 is the world outside the module.
type Graph struct {
	Triple, DataLayout string
	Functions          []string
	Nodes              []Node
	Edges              []Edge
}

// Node is an instruction, a variable or a constant.
type Node struct {
	Type int32
	// Text is an opcode or a type, and FullText is the IR.
	Text, FullText string
	// Function indexes Graph.Functions, and Block counts through the whole module.
	// An argument has the block after its function's last, and a constant has
	// function 0 and the block after the module's last.
	Function, Block int32
}

// Edge joins two nodes. Position is the number of the operand, and 0 for control and
// call edges: the graph does not say which successor is which.
type Edge struct{ Flow, Position, Source, Target int32 }

// use is an operand of an instruction's node.
type use struct{ node, position int32 }

// uses groups operands by value, in the order of first use.
type uses struct {
	values []capi.Value
	of     map[capi.Value][]use
}

func (u *uses) add(value capi.Value, at use) {
	if u.of == nil {
		u.of = map[capi.Value][]use{}
	}
	if u.of[value] == nil {
		u.values = append(u.values, value)
	}
	u.of[value] = append(u.of[value], at)
}

// region is where control enters and leaves a function.
type region struct {
	entry int32
	exits []int32
}

type grapher struct {
	Graph
	texts           []string // of the instructions not yet visited
	mnemonics       []string
	types           map[capi.Type]string
	function, block int32
	constants       uses
	calls           uses
}

// Programl builds the graph of a module, whose present text is the listing.
func Programl(m *capi.Module, listing Listing) *Graph {
	g := &grapher{texts: listing.instructions(), mnemonics: mnemonics(), types: map[capi.Type]string{}}
	g.Triple, g.DataLayout = m.Triple(), m.DataLayout()
	outside := g.node(Instruction, "[external]", "")
	for function := range m.Functions() {
		g.calls.add(function, use{node: outside})
	}
	regions := map[capi.Value]region{}
	for function := range m.Functions() {
		g.function = int32(len(g.Functions))
		g.Functions = append(g.Functions, function.Name())
		regions[function] = g.addFunction(function)
	}
	for _, callee := range g.calls.values {
		for _, call := range g.calls.of[callee] {
			g.edge(Call, 0, call.node, regions[callee].entry)
			for _, exit := range regions[callee].exits {
				g.edge(Call, 0, exit, call.node)
			}
		}
	}
	g.function = 0
	g.addValues(Constant, g.constants)
	return &g.Graph
}

func mnemonics() []string {
	list := strings.Fields(strings.ToLower(opcodeNames))
	list[opAtomicCmpXchg], list[opVAArg] = "cmpxchg", "va_arg"
	return list
}

func (g *grapher) node(kind int32, text, fullText string) int32 {
	g.Nodes = append(g.Nodes, Node{kind, text, fullText, g.function, g.block})
	return int32(len(g.Nodes) - 1)
}

func (g *grapher) edge(flow, position, source, target int32) {
	g.Edges = append(g.Edges, Edge{flow, position, source, target})
}

// addValues makes one node for each argument or constant, however often it is used.
func (g *grapher) addValues(kind int32, u uses) {
	for _, value := range u.values {
		node := g.node(kind, g.typeOf(value), strings.TrimSpace(value.String()))
		for _, at := range u.of[value] {
			g.edge(Data, at.position, node, at.node)
		}
	}
}

// typeOf prints a value's type, with all structures alike.
func (g *grapher) typeOf(value capi.Value) string {
	t := value.Type()
	text, known := g.types[t]
	if !known {
		text = t.String()
		base := strings.TrimRight(text, "*")
		if strings.HasSuffix(base, "}") || strings.HasSuffix(base, "}>") || base[0] == '%' && !strings.HasSuffix(base, ")") {
			text = "struct" + text[len(base):]
		}
		g.types[t] = text
	}
	return text
}

// body is a function's part of the graph while it is built.
type body struct {
	nodes     map[capi.Value]int32
	entries   map[capi.Block]int32
	arguments uses
	results   uses // whose nodes are the variables
}

func (g *grapher) addFunction(function capi.Value) region {
	if function.IsDeclaration() {
		node := g.node(Instruction, "; undefined function", "")
		g.Nodes[node].Block = 0
		return region{node, []int32{node}}
	}
	b := &body{nodes: map[capi.Value]int32{}, entries: map[capi.Block]int32{}}
	var first capi.Block
	for block := range function.Blocks() {
		if first == 0 {
			first = block
		}
		g.addBlock(b, block)
	}
	g.addValues(Variable, b.arguments)
	for _, result := range b.results.values {
		producer := b.nodes[result]
		name, _, _ := strings.Cut(g.Nodes[producer].FullText, " = ")
		for _, variable := range b.results.of[result] {
			g.Nodes[variable.node].FullText = g.Nodes[variable.node].Text + " " + name
			g.edge(Data, 0, producer, variable.node)
		}
	}
	return g.joinBlocks(b, first)
}

func (g *grapher) addBlock(b *body, block capi.Block) {
	b.entries[block] = int32(len(g.Nodes))
	var previous int32
	for instruction := range block.Instructions() {
		op := opcodeOf(instruction)
		node := g.node(Instruction, g.mnemonics[op], g.texts[0])
		b.nodes[instruction], g.texts = node, g.texts[1:]
		if previous != 0 {
			g.edge(Control, 0, previous, node)
		}
		previous = node
		if op == opCall { // an invoke gets no call edges
			if callee := directCallee(instruction); callee != 0 {
				g.calls.add(callee, use{node: node})
			}
		}
		for position, operand := range operandsOf(nil, instruction, op) {
			g.addOperand(b, operand, use{node, int32(position)})
		}
	}
	g.block++
}

func (g *grapher) addOperand(b *body, operand capi.Value, at use) {
	switch kind := operand.Kind(); {
	case kind == capi.KindInstruction: // a result has a variable for each of its uses
		variable := g.node(Variable, g.typeOf(operand), "")
		g.edge(Data, at.position, variable, at.node)
		b.results.add(operand, use{node: variable})
	case kind == capi.KindArgument:
		b.arguments.add(operand, at)
	case kind != capi.KindFunction && capi.IsConstantKind(kind):
		g.constants.add(operand, at)
	}
}

// joinBlocks adds the control edges between the blocks that can be reached.
func (g *grapher) joinBlocks(b *body, first capi.Block) region {
	r := region{entry: b.entries[first]}
	seen := map[capi.Block]bool{first: true}
	for queue := []capi.Block{first}; len(queue) > 0; queue = queue[1:] {
		terminator := queue[0].Terminator()
		successors := successorsOf(terminator)
		if len(successors) == 0 {
			r.exits = append(r.exits, b.nodes[terminator])
		}
		for _, next := range successors {
			g.edge(Control, 0, b.nodes[terminator], b.entries[next])
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return r
}
