// Package sequence holds the searched rules for transformers and for recurrent,
// streaming and audio models. It knows nothing of how a result is measured.
package sequence

import (
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
)

type (
	match   = rewrite.Match
	builder = rewrite.Builder
	value   = rewrite.Value
)

// Rules lists the rules of the package, each ahead of those that tidy what it leaves.
var Rules = []rewrite.Rule{
	selectRowsEarly,
	dropFailingBranch,
	convTransposeAsConv,
	foldUnfoldIntoConv,
	dropZeroState,
	mergeRecurrences,
	bidirectionalAsForward,
	stepAsGates,
	shortenMovement,
	gatherAsSlices,
	guardAfterMatMul,
	residualAsSum,
}

// ancestors lists the nodes of this graph that the named values are computed
// from, each after its own ancestors. It reports false when there are more than
// limit, and then lists only some.
func ancestors(m match, limit int, names ...string) (nodes []*graph.Node, complete bool) {
	seen := map[*graph.Node]bool{}
	complete = true
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			switch n := m.Producer(m.Named(name)); {
			case n == nil || seen[n]:
			case len(seen) == limit:
				complete = false
			default:
				seen[n] = true
				visit(n.Reads())
				nodes = append(nodes, n)
			}
		}
	}
	visit(names)
	return nodes, complete
}

// reshapes reports whether n gives the elements of its first input another shape.
func reshapes(n *graph.Node) bool { return n.Is("Reshape", "Squeeze", "Unsqueeze", "Flatten") }
