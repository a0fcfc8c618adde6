package rewrite

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// commit splices what a rule built into the graph, ahead of root. It reports
// false, having changed nothing, when the rule replaced nothing, when that
// would be no progress, or when a replacement has another type or shape.
func (e *editor) commit(root *slot, g *Builder) bool {
	fresh := map[string]bool{}
	for _, w := range g.Weights {
		fresh[w.Name] = true
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			fresh[name] = true
		}
	}
	g.replaced = slices.DeleteFunc(g.replaced, func(pair [2]Value) bool {
		old := e.values[pair[0].Name]
		return old == nil || old.producer == nil || old.reads+old.pins == 0 || e.futile(old, pair[1], g)
	})
	if len(g.replaced) == 0 || slices.ContainsFunc(g.replaced, func(pair [2]Value) bool { return contradicts(pair[0].Info, pair[1].Info) }) {
		return false
	}

	var loose []string
	for i, w := range g.Weights {
		e.values[w.Name] = &value{info: graph.ConstInfo(w.Tensor), weight: &g.Weights[i]}
		e.weights = append(e.weights, w.Name)
		loose = append(loose, w.Name)
	}
	for _, n := range g.Nodes {
		root.before = append(root.before, e.insert(n))
		for _, name := range n.Outputs {
			if name != "" {
				e.values[name].info = g.Info(name)
				loose = append(loose, name)
			}
		}
	}
	moved := map[string]string{}
	current := func(name string) string {
		for moved[name] != "" {
			name = moved[name]
		}
		return name
	}
	for _, pair := range g.replaced {
		old, with := pair[0].Name, current(pair[1].Name)
		if old == with || moved[old] != "" {
			continue
		}
		from, to := e.values[old], e.entry(with)
		switch {
		case fresh[with] && to.pins == 0 && (to.weight == nil || !from.output), from.pins > 0 && renamable(to):
			loose = append(loose, e.rebind(old, with, fresh[with]), old)
			moved[with] = old
		case from.pins == 0:
			e.rewire(old, with)
			moved[old] = with
			loose = append(loose, old)
		default:
			alias := e.fresh("Identity")
			root.before = append(root.before, e.insert(&graph.Node{Name: alias, Op: "Identity", Inputs: []string{with}, Outputs: []string{alias}}))
			loose = append(loose, e.rebind(old, alias, false))
		}
	}
	e.release(loose...)
	e.changed = true
	return true
}

// futile reports whether a replacement would only swap one Identity for another.
func (e *editor) futile(old *value, with Value, g *Builder) bool {
	if old.pins == 0 || !old.producer.node.Is("Identity") {
		return false
	}
	if to := e.values[with.Name]; to != nil {
		return !renamable(to)
	}
	return old.output && slices.ContainsFunc(g.Weights, func(w graph.Initializer) bool { return w.Name == with.Name })
}

func renamable(v *value) bool { return v.producer != nil && v.pins == 0 }

// rewire makes the nodes that read one value read another.
func (e *editor) rewire(from, to string) {
	source, target := e.values[from], e.values[to]
	for _, s := range source.users {
		if !s.dead && slices.Contains(s.node.Inputs, from) {
			s.node = s.node.Clone()
			replaceAll(s.node.Inputs, from, to)
			target.users = append(target.users, s)
		}
	}
	target.reads += source.reads
	source.users, source.reads = nil, 0
}

// rebind makes whatever defines with define name instead, and returns the name
// under which the former definition is left. A new node inherits the name of a
// former one of the same operator.
func (e *editor) rebind(name, with string, isNew bool) (orphan string) {
	kept, donor := e.values[name], e.values[with]
	orphan = e.fresh("unused")
	former := kept.producer
	e.values[orphan] = &value{info: kept.info, producer: former}
	former.node = former.node.Clone()
	replaceAll(former.node.Outputs, name, orphan)

	e.rewire(with, name)
	delete(e.values, with)
	kept.producer, kept.weight = donor.producer, donor.weight
	if donor.weight != nil {
		kept.info = donor.info
		e.weights = append(e.weights, name)
		return orphan
	}
	s := donor.producer
	s.node = s.node.Clone()
	replaceAll(s.node.Outputs, with, name)
	if isNew && s.node.Op == former.node.Op && former.node.Name != "" {
		s.node.Name, former.node.Name = former.node.Name, orphan
	}
	return orphan
}

func replaceAll(names []string, from, to string) {
	for i, name := range names {
		if name == from {
			names[i] = to
		}
	}
}
