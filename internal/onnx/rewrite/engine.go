package rewrite

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/target"
)

// RemoveUnused is the name under which Tidy counts the dead nodes and weights that it found.
const RemoveUnused = "remove-unused"

// Counts says how many times each rule fired.
type Counts map[string]int

// Engine applies rules to the versions of one model. It is safe for concurrent use.
type Engine struct {
	// Keep names tensors that stay in the graph under their names.
	Keep []string
	// KeepFunctions leaves the calls of model-local functions as they are.
	KeepFunctions bool
	// Strict checks the graph after every rewrite, and lets a rule's panic through.
	Strict bool

	rules []*Rule
	// prefix starts every new name, and no name of the original.
	prefix string
}

// NewEngine returns an engine for a model and all that is derived from it.
// Where several rules fit a node, the first wins.
func NewEngine(original *graph.Model, rules []Rule) *Engine {
	taken := map[string]bool{}
	for name := range names(original) {
		if head, _, ok := strings.Cut(name, "_"); ok && strings.HasPrefix(head, "burnish") {
			taken[head+"_"] = true
		}
	}
	e := &Engine{prefix: "burnish_"}
	for n := 2; taken[e.prefix]; n++ {
		e.prefix = "burnish" + strconv.Itoa(n) + "_"
	}
	for i := range rules {
		e.rules = append(e.rules, &rules[i])
	}
	return e
}

// names yields the names of all values and nodes.
func names(m *graph.Model) iter.Seq[string] {
	return func(yield func(string) bool) {
		for g := range m.Graph.Graphs() {
			for name := range g.Defined() {
				if !yield(name) {
					return
				}
			}
			for _, n := range g.Nodes {
				if !yield(n.Name) {
					return
				}
			}
		}
	}
}

func (e *Engine) selected(want func(*Rule) bool) []*Rule {
	return slices.DeleteFunc(slices.Clone(e.rules), func(r *Rule) bool { return !want(r) })
}

// maxPasses is far more than clean-ups need, unless some undo each other.
const maxPasses = 64

// Tidy applies the clean-ups up to a class, Exact or Fold, until none fits.
func (e *Engine) Tidy(ctx context.Context, m *graph.Model, upTo Class) (*graph.Model, Counts, error) {
	rules := e.selected(func(r *Rule) bool { return r.Class <= upTo })
	total := Counts{}
	if inlined, calls := e.inlineFunctions(m); calls > 0 {
		m, total[InlineFunctions] = inlined, calls
	}
	for round := 1; ; round++ {
		p := e.newPass(ctx, m, rules)
		p.tidying, p.visit = true, func(*Rule, Match) bool { return true }
		out, err := p.run(m)
		if err != nil || out == m {
			return out, total, err
		}
		if round == maxPasses {
			return nil, nil, fmt.Errorf("these rules rewrite without end: %s", strings.Join(slices.Sorted(maps.Keys(p.counts)), ", "))
		}
		for name, n := range p.counts {
			total[name] += n
		}
		m = out
	}
}

// Offer is a move, with the matches that it would rewrite.
type Offer struct {
	Move    target.Move
	Matches int
	// Values names the outputs of the matched nodes, and all that the rule claimed.
	Values []string
}

// Offers lists the promising matches of the searched rules: one offer for each
// rule, argument and site, in the order of the rules and then of the graph.
func (e *Engine) Offers(ctx context.Context, m *graph.Model) ([]Offer, error) {
	p := e.newPass(ctx, m, e.selected(func(r *Rule) bool { return r.Class.Searched() }))
	byRule := map[*Rule][]*Offer{}
	byMove := map[target.Move]*Offer{}
	p.visit = func(rule *Rule, m Match) bool {
		if rule.Promising != nil && !rule.Promising(m) {
			return false
		}
		move := target.Move{Name: rule.Name, Site: m.site(), Arg: m.Arg}
		offer := byMove[move]
		if offer == nil {
			offer = &Offer{Move: move}
			byMove[move] = offer
			byRule[rule] = append(byRule[rule], offer)
		}
		offer.Matches++
		offer.Values = append(offer.Values, m.u.covered...)
		for _, b := range m.u.bound {
			if b.slot != nil && !slices.Contains(m.u.covered, b.slot.node.Outputs[0]) {
				offer.Values = append(offer.Values, b.slot.node.Outputs[0])
			}
		}
		return false
	}
	if _, err := p.run(m); err != nil {
		return nil, err
	}
	var offers []Offer
	for _, rule := range p.rules {
		for _, offer := range byRule[rule] {
			offers = append(offers, *offer)
		}
	}
	return offers, nil
}

// Apply rewrites every match at a move's site, or every promising match when
// the site is empty, and counts them. It does not look at the nodes that it adds.
func (e *Engine) Apply(ctx context.Context, m *graph.Model, move target.Move) (*graph.Model, int, error) {
	p := e.newPass(ctx, m, e.selected(func(r *Rule) bool {
		return r.Name == move.Name && (slices.Contains(r.Args, move.Arg) || r.Args == nil && move.Arg == "")
	}))
	p.arg = &move.Arg
	p.visit = func(rule *Rule, m Match) bool {
		if move.Site == "" {
			return rule.Promising == nil || rule.Promising(m)
		}
		return m.site() == move.Site
	}
	out, err := p.run(m)
	if err == nil && p.counts[move.Name] == 0 {
		err = target.ErrNotApplicable
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", move, err)
	}
	return out, p.counts[move.Name], nil
}
