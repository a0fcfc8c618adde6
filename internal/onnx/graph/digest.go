package graph

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Digest identifies what a graph computes and how. It ignores the order of the
// nodes and every name but those of the inputs and outputs.
func (g *Graph) Digest() [16]byte {
	return g.digest(byName, nil)
}

// NodeDigests identifies each node, those of subgraphs too, by all that it computes
// from. Graphs with one Digest have the same ones, whatever their nodes are called.
func (g *Graph) NodeDigests() map[*Node]uint64 {
	nodes := map[*Node]uint64{}
	g.digest(byName, nodes)
	return nodes
}

func byName(name string) [16]byte { return sum(appendText(nil, name)) }

// digest also fills nodes, unless that is nil.
func (g *Graph) digest(outer func(string) [16]byte, nodes map[*Node]uint64) [16]byte {
	values := make(map[string][16]byte, len(g.Nodes)+len(g.Initializers))
	lookup := func(name string) [16]byte {
		if d, ok := values[name]; ok {
			return d
		}
		return outer(name)
	}
	for _, w := range g.Initializers {
		values[w.Name] = w.Tensor.Digest()
	}
	for _, p := range g.Inputs {
		fallback := values[p.Name]
		values[p.Name] = sum(appendText(fallback[:], p.Name))
	}
	// Adding up the nodes' digests counts duplicates and ignores order.
	var total uint64
	var buf []byte
	for _, n := range g.Nodes {
		buf = n.appendOperator(buf[:0], lookup, nodes)
		for _, name := range n.Inputs {
			d := lookup(name)
			buf = append(buf, d[:]...)
		}
		own := xxh3.Hash(buf)
		if total += own; nodes != nil {
			nodes[n] = own
		}
		for i, name := range n.Outputs {
			if name != "" {
				values[name] = sum(binary.AppendVarint(buf, int64(i)))
			}
		}
	}
	buf = binary.AppendUvarint(buf[:0], total)
	buf = binary.AppendVarint(buf, int64(len(g.Initializers)))
	for _, p := range slices.Concat(g.Inputs, g.Outputs) {
		d := lookup(p.Name)
		buf = append(buf, d[:]...)
	}
	return sum(buf)
}

// Operator returns a key that two nodes share when they apply the same operator
// with the same attributes.
func (n *Node) Operator() string {
	return string(n.appendOperator(nil, byName, nil))
}

func (n *Node) appendOperator(buf []byte, captured func(string) [16]byte, nodes map[*Node]uint64) []byte {
	buf = appendText(appendText(buf, n.Op), n.Overload)
	if !n.Standard() {
		buf = appendText(buf, n.Domain)
	}
	inOrder := func(a, b Attr) int { return strings.Compare(a.Name, b.Name) }
	attrs := n.Attrs
	if !slices.IsSortedFunc(attrs, inOrder) {
		attrs = slices.SortedFunc(slices.Values(attrs), inOrder)
	}
	for _, a := range attrs {
		buf = appendText(appendText(appendText(buf, a.Name), a.Ref), string(a.Extra))
		buf = binary.AppendVarint(buf, int64(a.Kind))
		buf = binary.AppendVarint(buf, int64(len(a.Ints)+len(a.Floats)+len(a.Strings)+len(a.Tensors)+len(a.Graphs)))
		for _, v := range a.Ints {
			buf = binary.AppendVarint(buf, v)
		}
		for _, v := range a.Floats {
			buf = binary.LittleEndian.AppendUint32(buf, math.Float32bits(v))
		}
		for _, v := range a.Strings {
			buf = appendText(buf, v)
		}
		for _, w := range a.Tensors {
			d := w.Tensor.Digest()
			buf = append(buf, d[:]...)
		}
		for _, g := range a.Graphs {
			d := g.digest(captured, nodes)
			buf = append(buf, d[:]...)
		}
	}
	return buf
}

func appendText(buf []byte, s string) []byte {
	return append(binary.AppendVarint(buf, int64(len(s))), s...)
}

func sum(buf []byte) [16]byte { return xxh3.Hash128(buf).Bytes() }
