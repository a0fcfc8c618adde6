package actor

import (
	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// list declares an input with a row for each node, edge or the like.
func (e *exporter) list(name, of string, typ tensor.Type, columns ...int64) value {
	return e.NamedInput(name, typ, append(graph.Shape{graph.Symbol(of)}, graph.FixedShape(columns...)...))
}

// features declares the features of nodes or edges, if there are any.
func (e *exporter) features(name, of string, labels []string) value {
	if len(labels) == 0 {
		return value{}
	}
	return e.signedLog(e.list(name, of, tensor.Float32, int64(len(labels))))
}

func (e *exporter) items(items Items, types, features value) value {
	x := e.Gather(e.matrix(items.Types), 0, types)
	if features.Present() {
		x = e.Op("Add", x, e.dense(items.Features, features))
	}
	return x
}

// segmentSum adds each row of x to the row of a zero matrix that segments names.
// It avoids ScatterND, whose threads race on repeated indices in ONNX Runtime.
func (e *exporter) segmentSum(x, segments, shape value) value {
	indices := e.Op("Expand", e.Unsqueeze(segments, 1), e.Op("Shape", x))
	return e.OpWith("ScatterElements", build.Attrs{graph.Str("reduction", "add")}, e.Op("ConstantOfShape", shape), indices, x)
}

// graph reads one graph, leaves its nodes' states in e.nodes, and returns a row that sums it up.
func (e *exporter) graph() value {
	g := e.n.Graph
	nodeTypes := e.list(nodeTypesName, "nodes", tensor.Int64)
	nodes := e.items(g.Nodes, nodeTypes, e.features(nodeFeaturesName, "nodes", g.Space.NodeFeatures))
	if g.Texts.Rows > 0 {
		buckets := e.Op("Mod", e.list(nodeTextsName, "nodes", tensor.Int64), e.Ints(int64(g.Texts.Rows)))
		nodes = e.Op("Add", nodes, e.Gather(e.matrix(g.Texts), 0, buckets))
	}
	from, to := e.list(edgeFromName, "edges", tensor.Int64), e.list(edgeToName, "edges", tensor.Int64)
	edgeTypes, edgeFeatures := e.list(edgeTypesName, "edges", tensor.Int64), e.features(edgeFeaturesName, "edges", g.Space.EdgeFeatures)
	forth, back := e.items(g.Forth, edgeTypes, edgeFeatures), e.items(g.Back, edgeTypes, edgeFeatures)

	nodeCount := e.Cast(e.Op("Shape", nodeTypes), tensor.Float32)
	given := e.Op("Mul", e.log1p(e.Concat(0, nodeCount, e.Cast(e.Op("Shape", from), tensor.Float32))), e.number(g.CountScale))
	if n := int64(len(g.Space.Globals)); n > 0 {
		given = e.Concat(0, e.signedLog(e.NamedInput(globalsName, tensor.Float32, graph.FixedShape(n))), given)
	}
	global := e.dense(g.Globals, e.Unsqueeze(given, 0))

	shape := e.Op("Shape", nodes)
	pass := func(ends, edges, to value) value {
		return e.segmentSum(e.Op("Relu", e.Op("Add", ends, edges)), to, shape)
	}
	mean := func() value {
		return e.Op("Div", e.Reduce("ReduceSum", nodes, true, 0), e.Op("Max", nodeCount, e.number(1)))
	}
	for _, r := range g.Rounds {
		sources, targets, whole := e.Gather(e.dense(r.Forth, nodes), 0, from), e.Gather(e.dense(r.Back, nodes), 0, to), e.dense(r.Broadcast, global)
		if r.Edges.Weight.Rows > 0 {
			change := e.dense(r.Edges, e.Op("Relu", e.Op("Sum", sources, whole, targets, forth)))
			forth, back = e.Op("Add", forth, change), e.Op("Add", back, change)
		}
		change := e.dense(r.Update, e.join(nodes, pass(sources, forth, to), pass(targets, back, from)))
		change = e.Op("Relu", e.Op("Add", change, whole))
		nodes = e.Op("LayerNormalization", e.Op("Add", nodes, change), e.floats(r.Gain.Data), e.floats(r.Bias.Data))
		global = e.Op("Add", global, e.dense(r.Gather, e.join(global, mean())))
	}
	e.nodes = nodes
	most := e.Op("Where", e.Op("Greater", nodeCount, e.number(0)), e.Reduce("ReduceMax", nodes, true, 0), e.number(0))
	return e.join(global, mean(), most)
}

// sited scores batch × rules × locations, with as many locations as any rule has.
func (e *exporter) sited(state, out value) {
	s, rules := e.n.Sites, int64(e.n.Action.N)
	counts := e.NamedInput(sitesName, tensor.Int64, e.batched(rules))
	ends := []value{e.Ints(1), e.Reshape(counts, -1)}
	var members value
	if e.n.Graph != nil {
		members = e.list(siteNodesName, "members", tensor.Int64, 3)
		ends = append(ends, e.Op("Add", e.column(members, 1), e.Ints(1)))
	}
	length := e.Reduce("ReduceMax", e.Concat(0, ends...), true, 0)
	numbers := e.Op("Range", e.Scalar(tensor.Int64, 0), e.Squeeze(length, 0), e.Scalar(tensor.Int64, 1))
	location, count := e.Cast(numbers, tensor.Float32), e.Unsqueeze(e.Cast(counts, tensor.Float32), 2)
	atLeastOne := e.Op("Max", count, e.number(1))

	places := []value{
		e.Cast(e.Op("Equal", location, e.number(0)), tensor.Float32),
		e.Cast(e.Op("Equal", e.Op("Add", location, e.number(1)), count), tensor.Float32),
		e.Op("Div", location, atLeastOne),
		e.Op("Mul", e.log1p(count), e.number(s.CountScale)),
	}
	x := e.Op("Add", e.Unsqueeze(e.dense(s.State, state), 1, 2), e.Unsqueeze(e.matrix(s.Rules), 1))
	x = e.Op("Add", x, e.floats(s.Place.Bias.Data))
	if members.Present() {
		means, sizes := e.siteMeans(members, length)
		x, places = e.Op("Add", x, means), append(places, e.Op("Mul", e.log1p(sizes), e.number(s.CountScale)))
	} else {
		x = e.Op("Add", x, e.Gather(e.matrix(s.Locations), 0, e.Op("Min", numbers, e.Ints(int64(s.Locations.Rows-1)))))
	}
	for i, place := range places {
		width := s.Place.Weight.Columns
		x = e.Op("Add", x, e.Op("Mul", e.Unsqueeze(place, -1), e.floats(s.Place.Weight.Data[i*width:][:width])))
	}
	scores := e.Op("Add", e.dense(s.Out, e.Op("Relu", x)), e.Reshape(out, 0, rules, 1, int64(s.Out.Weight.Columns)))
	if e.n.Support != nil {
		scores = e.mean(scores)
	} else {
		scores = e.Squeeze(scores, 3)
	}
	overSites := "ReduceMax"
	if !e.n.QValues {
		scores, overSites = e.Op("Sub", scores, e.Op("Log", atLeastOne)), "ReduceLogSumExp"
	}
	scores = e.Op("Where", e.Op("Less", location, count), scores, e.number(illegal))
	rule := e.argMax(e.Reduce(overSites, scores, false, 2))
	site := e.OpWith("GatherElements", build.Attrs{graph.Int("axis", 1)}, e.argMax(scores), e.Unsqueeze(rule, 1))
	e.output(actionName, rule, tensor.Int64, e.batched())
	e.output(locationName, e.Squeeze(site, 1), tensor.Int64, e.batched())
	e.output(e.n.scoresName(), scores, tensor.Float32, append(e.batched(rules), graph.Symbol("locations")))
}

func (e *exporter) column(table value, i float64) value {
	return e.Gather(table, 1, e.Scalar(tensor.Int64, i))
}

// siteMeans gives the mean of each site's nodes and their number, by rule and
// location. A row of members is a rule, a location and a node.
func (e *exporter) siteMeans(members, length value) (means, sizes value) {
	rules, width := e.Ints(int64(e.n.Action.N)), e.Ints(int64(e.n.Sites.Nodes.Weight.Columns))
	site, sites := e.Op("Add", e.Op("Mul", e.column(members, 0), length), e.column(members, 1)), e.Op("Mul", rules, length)
	nodes := e.Gather(e.dense(e.n.Sites.Nodes, e.nodes), 0, e.column(members, 2))
	ones := e.Op("Expand", e.number(1), e.Concat(0, e.Op("Shape", site), e.Ints(1)))
	sizes = e.segmentSum(ones, site, e.Concat(0, sites, e.Ints(1)))
	means = e.Op("Div", e.segmentSum(nodes, site, e.Concat(0, sites, width)), e.Op("Max", sizes, e.number(1)))
	return e.Op("Reshape", means, e.Concat(0, rules, length, width)), e.Op("Reshape", sizes, e.Concat(0, rules, length))
}
