package rewrite

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
)

// pass is one walk over a model's nodes, in order, subgraphs included.
type pass struct {
	*Engine
	ctx   context.Context
	opset int64
	rules []*Rule
	byOp  map[string][]*Rule
	// visit decides on a match: true applies it.
	visit func(*Rule, Match) bool
	// arg, when set, is the only variant tried.
	arg *string
	// tidying also removes unused nodes, and visits new nodes at once.
	tidying bool
	counts  Counts
	serial  int
	err     error
}

// maxDepth bounds how often the output of a clean-up is itself cleaned up at once.
const maxDepth = 8

func (e *Engine) newPass(ctx context.Context, m *graph.Model, rules []*Rule) *pass {
	p := &pass{Engine: e, ctx: ctx, opset: m.Opset(), rules: rules, byOp: map[string][]*Rule{}, counts: Counts{}}
	for name := range names(m) {
		if rest, ok := strings.CutPrefix(name, e.prefix); ok {
			digits, _, _ := strings.Cut(rest, "_")
			serial, _ := strconv.Atoi(digits)
			p.serial = max(p.serial, serial)
		}
	}
	return p
}

func (p *pass) fresh(hint string) string {
	p.serial++
	return p.prefix + strconv.Itoa(p.serial) + "_" + hint
}

func (p *pass) rulesFor(op string) []*Rule {
	rules, ok := p.byOp[op]
	if !ok {
		rules = slices.DeleteFunc(slices.Clone(p.rules), func(r *Rule) bool { return !r.Pattern.root.accepts(op) })
		p.byOp[op] = rules
	}
	return rules
}

func (p *pass) run(m *graph.Model) (*graph.Model, error) {
	g := p.graph(m.Graph, nil, nil)
	if p.err != nil || g == m.Graph {
		return m, p.err
	}
	out := m.WithGraph(g)
	if p.Strict {
		return out, Check(out)
	}
	return out, nil
}

func (p *pass) graph(g *graph.Graph, owner *graph.Node, outer infer.Scope) *graph.Graph {
	e := newEditor(p, g, owner, outer)
	if p.tidying {
		if removed := e.release(slices.Collect(g.Defined())...); removed > 0 {
			p.counts[RemoveUnused] += removed
		}
	}
	for _, s := range e.slots {
		if p.err == nil {
			p.err = p.ctx.Err()
		}
		e.visitNode(s, 0)
	}
	out, err := e.freeze()
	if p.err == nil {
		p.err = err
	}
	if p.err != nil {
		return g
	}
	return out
}

func (e *editor) visitNode(s *slot, depth int) {
	if s.dead || e.err != nil {
		return
	}
	// Only these operators are known to give a subgraph ONNX's scoping and meaning.
	if s.node.Is("If", "Loop", "Scan") {
		if n := s.node.MapSubgraphs(func(sub *graph.Graph) *graph.Graph { return e.graph(sub, s.node, e.info) }); n != s.node {
			e.swap(s, n)
		}
	}
	if e.changed {
		e.infer(s)
	}
	for _, rule := range e.rulesFor(s.node.Op) {
		if !e.near(rule.Pattern.root, s.node) {
			continue
		}
		args := rule.Args
		if e.arg != nil {
			args = []string{*e.arg}
		} else if args == nil {
			args = []string{""}
		}
		for _, arg := range args {
			first := len(s.before)
			if !e.try(rule, arg, s) {
				continue
			}
			e.counts[rule.Name]++
			if e.Strict {
				e.check(rule)
			}
			if e.tidying && depth < maxDepth {
				for _, added := range s.before[first:] {
					e.visitNode(added, depth+1)
				}
			}
			return
		}
	}
}

// try reports whether a rule rewrote the graph at a node.
func (e *editor) try(rule *Rule, arg string, s *slot) (applied bool) {
	if len(s.node.Outputs) == 0 || len(e.claimed) > 0 && e.claimed[claim{rule, arg, s.node.Outputs[0]}] {
		return false
	}
	g := e.propose(rule, arg, s)
	return g != nil && e.commit(s, g)
}

// propose runs a rule's own code, which cannot change the graph. A rule that
// panics has met a malformed node, and declines.
func (e *editor) propose(rule *Rule, arg string, s *slot) (proposal *Builder) {
	defer func() {
		if cause := recover(); cause != nil && e.Strict {
			panic(fmt.Sprintf("rule %s at %s: %v", rule.Name, s.node.Label(), cause))
		}
	}()
	u := &unifier{editor: e}
	m := Match{Arg: arg, u: u, rule: rule}
	// A generated rule may fit commutative inputs in several orders, of which only one saves anything.
	choosy, passedOver := rule.Generated && rule.Promising != nil, false
	fits := func() bool {
		e.covered = e.covered[:0]
		legal := (rule.Shared || m.exclusive()) && (rule.When == nil || rule.When(m))
		if legal && choosy && !rule.Promising(m) {
			legal, passedOver = false, true
		}
		return legal
	}
	found := u.node(rule.Pattern.root, s, fits)
	if !found && passedOver {
		choosy = false
		found = u.node(rule.Pattern.root, s, fits)
	}
	if !found || !e.visit(rule, m) {
		return nil
	}
	g := &Builder{Builder: build.New(e.opset, e.info), keep: e.Keep}
	g.Fresh = e.fresh
	g.Replace(m.Result(), rule.Build(m, g))
	return g
}

func (e *editor) check(rule *Rule) {
	g, err := e.freeze()
	if err == nil {
		err = checkGraph(g, func(name string) bool { return e.outer != nil && e.values[name] != nil && e.values[name].outer })
	}
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("after %s: %w", rule.Name, err)
	}
}
