package sequence

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// shortenMovement is for streaming models above all, whose exporters write each
// update of a cache as a ScatterND with one index for every element.
var shortenMovement = rewrite.Rule{
	Name:    "shorten-data-movement",
	Doc:     "connected Reshape, Transpose, Slice, Gather, Concat and ScatterND nodes of fixed shape become the fewest copies from their sources",
	Class:   rewrite.Portable,
	Pattern: rewrite.MustParse("(" + movers + " _ ...)"),
	When: func(m match) bool {
		region := movingRegion(m)
		for _, n := range region {
			m.Claim(m.Output(n, 0))
		}
		return len(shortcuts(m, region)) > 0
	},
	Build: func(m match, g *builder) value {
		for _, s := range shortcuts(m, movingRegion(m)) {
			g.Replace(s.exit, s.emit(g))
		}
		return value{}
	},
	Example: func(s *build.Sketch) {
		cacheUpdate(s)
		shuffles(s)
	},
}

// movingRegion lists the copying nodes that are connected to the root.
func movingRegion(m match) []*graph.Node {
	const maxNodes = 512
	var region []*graph.Node
	seen := map[*graph.Node]bool{}
	add := func(n *graph.Node) {
		if !seen[n] && len(region) < maxNodes && copied(m, n) != nil {
			seen[n], region = true, append(region, n)
		}
	}
	add(m.Root())
	for i := 0; i < len(region); i++ {
		for _, v := range copied(m, region[i]) {
			add(m.Producer(v))
		}
		for _, name := range region[i].Outputs {
			for _, user := range m.Users(m.Named(name)) {
				add(user)
			}
		}
	}
	return region
}

// shortcut is a new route to a value that is needed outside its region.
type shortcut struct {
	exit value
	route
}

// shortcuts returns the new routes that together make a region faster.
func shortcuts(m match, region []*graph.Node) []shortcut {
	if !slices.ContainsFunc(region, func(n *graph.Node) bool { return !n.Is("Concat") }) ||
		len(region) == 1 && !region[0].Is("ScatterND") {
		return nil
	}
	t := newTracer(m, region)
	var exits []value
	cones := map[string][]*graph.Node{}
	needs := map[*graph.Node]int{}
	for _, n := range region {
		for i := range n.Outputs {
			v := m.Output(n, i)
			if m.Escapes(v) || slices.ContainsFunc(m.Users(v), func(user *graph.Node) bool { return !t.through[user] }) {
				exits, cones[v.Name] = append(exits, v), t.cone(n)
				for _, needed := range cones[v.Name] {
					needs[needed]++
				}
			}
		}
	}

	// An exit takes a new route when that beats its share of the old nodes. A
	// node is saved only when no exit needs it any more.
	var found []shortcut
	var before, saved float64
	left := map[*graph.Node]int{}
	for _, v := range exits {
		var share float64
		for _, n := range cones[v.Name] {
			share += copyTime(m, n) / float64(needs[n])
		}
		origins := t.trace(v)
		if r := t.route(origins); r.time < share && !t.isSource(v) {
			found, saved = append(found, shortcut{v, r}), saved-r.time
			continue
		}
		for _, n := range cones[v.Name] {
			left[n]++
		}
	}
	for _, n := range region {
		if before += copyTime(m, n); left[n] == 0 {
			saved += copyTime(m, n)
		}
	}
	if saved < max(nodeTime, before/10) {
		return nil
	}
	return found
}

func (t *tracer) isSource(v value) bool {
	return slices.ContainsFunc(t.sources, func(s value) bool { return s.Name == v.Name })
}

// cone lists n and the nodes of the region that it is computed from.
func (t *tracer) cone(n *graph.Node) []*graph.Node {
	nodes, seen := []*graph.Node{n}, map[*graph.Node]bool{}
	for i := 0; i < len(nodes); i++ {
		for _, v := range t.m.Inputs(nodes[i]) {
			if p := t.m.Producer(v); t.through[p] && !seen[p] {
				seen[p], nodes = true, append(nodes, p)
			}
		}
	}
	return nodes
}

// cacheUpdate draws layers that each read a stretch of a cache and shift a new frame into it.
func cacheUpdate(s *build.Sketch) {
	s.Opset = max(s.Opset, 11)
	channels, width, history, layers := s.Int(4, 8), s.Int(8, 12), s.Int(2, 4), s.Int(1, 3)
	cache, x := s.Input(channels, layers*history+s.Int(0, 1), width), s.Input(channels, 1, width)
	for layer := range layers {
		start := layer * history
		window := s.Concat(1, s.Slice(cache, 1, start, start+history), x)
		x = s.Reduce("ReduceMean", window, true, 1)
		var indices []int64
		for i := range channels * history * width {
			indices = append(indices, i/width/history, start+i/width%history, i%width-width*s.Int(0, 1))
		}
		places := s.Const(tensor.FromInts(tensor.Int64, indices, channels, history, width, 3))
		if s.Coin() {
			places = s.Op("Expand", places, s.Ints(1, 1, 1, 3))
		}
		cache = s.Op("ScatterND", cache, places, s.Slice(window, 1, 1, build.End))
	}
	s.Output(x, cache)
}

// shuffles draws a random chain of copies.
func shuffles(s *build.Sketch) {
	x := s.Input(build.Pick[int64](s, 1, 2), s.Int(1, 4), s.Int(2, 4), 4)
	for range s.Int(3, 8) {
		dims, axis := dimsOf(x), s.Int(0, 3)
		switch size := dims[axis]; s.Int(0, 6) {
		case 0, 1:
			perm := tensor.Span(0, 4)
			s.Rand.Shuffle(4, func(i, j int) { perm[i], perm[j] = perm[j], perm[i] })
			x = s.Transpose(x, perm...)
		case 2:
			s.Rand.Shuffle(4, func(i, j int) { dims[i], dims[j] = dims[j], dims[i] })
			x = s.Reshape(x, dims...)
		case 3:
			x = s.Slice(x, axis, s.Int(0, size-1), size)
		case 4:
			x = s.Gather(x, axis, s.Ints(s.Int(0, size-1), s.Int(0, size-1)))
		case 5:
			x = s.Concat(axis, x, s.Input(dims...))
		case 6:
			parts := s.Split(s.Concat(axis, s.Input(dims...), x), axis, 1, 2*size-1)
			s.Output(parts[0])
			x = parts[1]
		}
	}
	s.Output(x)
}
