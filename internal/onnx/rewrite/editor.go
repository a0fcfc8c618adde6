package rewrite

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// editor is a working copy of one graph, indexed so that a rewrite costs time
// in proportion to its own size. It never changes a node: it swaps in a copy.
type editor struct {
	*pass
	source *graph.Graph
	outer  infer.Scope
	slots  []*slot
	values map[string]*value
	// weights lists the names of initializers in the order of writing; some may be gone.
	weights []string
	changed bool

	claimed   map[claim]bool
	covered   []string
	twins     map[string]*slot
	constants map[[16]byte]string
	normals   map[*graph.Node]reading
}

type claim struct {
	rule       *Rule
	arg, value string
}

// slot is a node's place in the graph.
type slot struct {
	node     *graph.Node
	captures []string
	dead     bool
	// before holds the new nodes that were put ahead of this one.
	before []*slot
}

type value struct {
	info     graph.Info
	producer *slot
	weight   *graph.Initializer
	// outer marks a value of an enclosing graph.
	outer bool
	// users holds every node that reads the value, and some that no longer do.
	users []*slot
	reads int
	// pins counts the uses that need the value under its name: as an input or
	// output of the graph, by a subgraph, or by the user's wish.
	pins   int
	output bool
}

func newEditor(p *pass, g *graph.Graph, owner *graph.Node, outer infer.Scope) *editor {
	e := &editor{
		pass: p, source: g, outer: outer,
		values:  make(map[string]*value, len(g.Nodes)+len(g.Initializers)),
		claimed: map[claim]bool{}, twins: map[string]*slot{}, constants: map[[16]byte]string{},
	}
	sources := infer.Sources(g, owner, outer)
	for i, w := range g.Initializers {
		e.values[w.Name] = &value{info: sources[w.Name], weight: &g.Initializers[i]}
		e.weights = append(e.weights, w.Name)
	}
	for _, in := range g.Inputs {
		if e.values[in.Name] == nil {
			e.values[in.Name] = &value{info: sources[in.Name]}
		}
		e.values[in.Name].pins++
	}
	for _, s := range g.Sparse {
		e.values[s.Name] = &value{pins: 1}
	}
	for _, n := range g.Nodes {
		s := e.insert(n)
		e.infer(s)
		e.slots = append(e.slots, s)
	}
	for _, out := range g.Outputs {
		v := e.entry(out.Name)
		v.output = true
		v.pins++
	}
	for _, name := range p.Keep {
		if v := e.values[name]; v != nil {
			v.pins++
		}
	}
	return e
}

func (e *editor) info(name string) graph.Info {
	if v := e.values[name]; v != nil {
		return v.info
	}
	if e.outer == nil {
		return graph.Info{}
	}
	return e.outer(name)
}

// entry finds a value, and takes an unknown name for one of an enclosing graph.
func (e *editor) entry(name string) *value {
	v := e.values[name]
	if v == nil {
		v = &value{info: e.info(name), outer: true}
		e.values[name] = v
	}
	return v
}

func (e *editor) insert(n *graph.Node) *slot {
	s := &slot{node: n, captures: n.Captures()}
	for _, name := range n.Inputs {
		if name != "" {
			v := e.entry(name)
			v.reads++
			v.users = append(v.users, s)
		}
	}
	for _, name := range s.captures {
		e.entry(name).pins++
	}
	for _, name := range n.Outputs {
		if name != "" {
			e.values[name] = &value{producer: s}
		}
	}
	return s
}

func (e *editor) infer(s *slot) {
	for i, info := range infer.Node(s.node, e.opset, e.info) {
		if v := e.values[s.node.Outputs[i]]; v != nil {
			v.info = info
		}
	}
}

// readers lists the live nodes that have a value as an input, each once.
func (e *editor) readers(name string) []*slot {
	v := e.values[name]
	if v == nil {
		return nil
	}
	var seen map[*slot]bool
	if len(v.users) > 1 {
		seen = make(map[*slot]bool, len(v.users))
	}
	v.users = slices.DeleteFunc(v.users, func(s *slot) bool {
		stale := s.dead || seen[s]
		if seen != nil {
			seen[s] = true
		}
		return stale
	})
	return v.users
}

// release removes the named values if nothing needs them, and then whatever
// only they needed. Operators of other domains stay: they may have side effects.
func (e *editor) release(names ...string) (removed int) {
	needed := func(name string) bool {
		v := e.values[name]
		return v != nil && v.reads+v.pins > 0
	}
	for pending := slices.Clone(names); len(pending) > 0; {
		name := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		v := e.values[name]
		if v == nil || needed(name) {
			continue
		}
		if v.weight != nil {
			delete(e.values, name)
			removed++
		}
		s := v.producer
		if s == nil || s.dead || !s.node.Standard() || slices.ContainsFunc(s.node.Outputs, needed) {
			continue
		}
		s.dead = true
		removed++
		for _, out := range s.node.Outputs {
			delete(e.values, out)
		}
		for _, in := range s.node.Inputs {
			if in != "" {
				e.values[in].reads--
			}
		}
		for _, in := range s.captures {
			e.values[in].pins--
		}
		pending = append(append(pending, s.node.Inputs...), s.captures...)
	}
	e.changed = e.changed || removed > 0
	return removed
}

// swap gives a slot a node whose subgraphs were rewritten.
func (e *editor) swap(s *slot, n *graph.Node) {
	old := s.captures
	s.node, s.captures = n, n.Captures()
	for _, name := range s.captures {
		e.entry(name).pins++
	}
	for _, name := range old {
		e.values[name].pins--
	}
	e.release(old...)
	e.changed = true
}

// freeze returns the graph as it now stands.
func (e *editor) freeze() (*graph.Graph, error) {
	if !e.changed {
		return e.source, nil
	}
	g := *e.source
	nodes := make([]*graph.Node, 0, len(e.slots))
	var collect func([]*slot)
	collect = func(slots []*slot) {
		for _, s := range slots {
			collect(s.before)
			if !s.dead {
				nodes = append(nodes, s.node)
			}
		}
	}
	collect(e.slots)
	var err error
	if g.Nodes, err = graph.Sort(nodes); err != nil {
		return nil, err
	}
	g.Initializers = nil
	listed := make(map[string]bool, len(e.weights))
	for _, name := range e.weights {
		if v := e.values[name]; v != nil && v.weight != nil && !listed[name] {
			listed[name] = true
			g.Initializers = append(g.Initializers, graph.Initializer{Name: name, Tensor: v.weight.Tensor, Extra: v.weight.Extra})
		}
	}
	g.ValueInfo = slices.DeleteFunc(slices.Clone(g.ValueInfo), func(p graph.Port) bool { return e.values[p.Name] == nil })
	return &g, nil
}
