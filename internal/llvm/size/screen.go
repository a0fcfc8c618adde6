package size

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/target"
)

// Screen estimates the cost after each list of moves, with about so many
// evaluations, and says how many it used. Trials that touch different functions
// share one. A cost is NaN for a trial that found no room, and infinite for one
// that fails or breaks a rule. Only differences between these costs mean anything.
func (s *State) Screen(ctx context.Context, trials [][]target.Move, evals int) (costs []float64, used int, err error) {
	t := s.t
	if t.pool == nil || t.Unsupported != "" {
		return nil, 0, errors.New("there is no module to screen moves on")
	}
	t.screening.busy.Lock()
	defer t.screening.busy.Unlock()
	t.screening.trim(s.recipe)
	b := &batch{State: s, trials: trials, costs: make([]float64, len(trials)), room: evals}
	if slices.ContainsFunc(trials, func(moves []target.Move) bool { return isLocal(moves) || isDecision(moves) }) {
		if b.base, b.used, err = t.sheetFor(ctx, s.recipe); err != nil {
			return nil, b.used, err
		}
	}
	for i := range trials {
		b.costs[i] = math.NaN()
		b.place(i)
	}
	if b.run(ctx, b.packs); ctx.Err() != nil {
		return nil, b.used, ctx.Err()
	}
	for i, moves := range trials {
		if isLocal(moves) && math.IsNaN(b.costs[i]) {
			b.costs[i] = b.localCost(moves)
		}
	}
	return b.costs, b.used, nil
}

// isLocal reports whether moves are all steps on single functions.
func isLocal(moves []target.Move) bool {
	return len(moves) > 0 && !slices.ContainsFunc(moves, func(m target.Move) bool { return !isStep(m) })
}

func isDecision(moves []target.Move) bool { return len(moves) == 1 && isInlining(moves[0]) }

// batch is one call of Screen.
type batch struct {
	*State
	trials     [][]target.Move
	costs      []float64
	base       *sheet
	packs      []*pack
	room, used int
}

type packKind int

const (
	alone packKind = iota
	decisions
	variants
)

// pack is the trials that share an evaluation.
type pack struct {
	kind  packKind
	parts []part
	// owners gives the part that each function is charged to.
	owners map[string]int
}

// part is a trial, or for variants, the moves of a trial on one function.
type part struct {
	trial     int
	moves     []target.Move
	functions map[string]bool
}

func (p *pack) add(part part) {
	for name := range part.functions {
		p.owners[name] = len(p.parts)
	}
	p.parts = append(p.parts, part)
}

// place puts a trial into the first pack that has room for it.
func (b *batch) place(i int) {
	switch moves := b.trials[i]; {
	case isLocal(moves):
		for _, steps := range byFunction(moves) {
			if _, known := b.base.tried[variantOf(steps)]; !known && b.base.byName[steps[0].Site] != nil {
				b.fit(variants, part{i, steps, map[string]bool{steps[0].Site: true}})
			}
		}
	case isDecision(moves):
		if !b.recall(i) {
			b.fit(decisions, part{i, moves, b.t.footprint(moves[0], b.base.middle.graph)})
		}
	case len(moves) == 0 && b.recipe.empty() && b.base == nil: // which was measured at the start
		b.costs[i] = b.t.rules.assess(b.t.rules.functions)
	case !b.recall(i):
		b.fit(alone, part{trial: i, moves: moves})
	}
}

func (b *batch) recall(i int) bool {
	known := b.t.screening.sheets[b.recipe.with(b.trials[i]...).digest()]
	if known != nil {
		b.costs[i] = known.cost
	}
	return known != nil
}

func (b *batch) fit(kind packKind, part part) {
	for _, p := range b.packs {
		if p.kind == kind && kind != alone && !p.overlaps(part) {
			p.add(part)
			return
		}
	}
	if len(b.packs) < b.room {
		b.packs = append(b.packs, packOf(kind, part))
	}
}

func (p *pack) overlaps(part part) bool {
	for name := range part.functions {
		if _, taken := p.owners[name]; taken {
			return true
		}
	}
	return false
}

func packOf(kind packKind, parts ...part) *pack {
	p := &pack{kind: kind, owners: map[string]int{}}
	for _, part := range parts {
		p.add(part)
	}
	return p
}

func byFunction(moves []target.Move) (lists [][]target.Move) {
	index := map[string]int{}
	for _, m := range moves {
		i, seen := index[m.Site]
		if !seen {
			i, index[m.Site], lists = len(lists), len(lists), append(lists, nil)
		}
		lists[i] = append(lists[i], m)
	}
	return lists
}

func variantOf(steps []target.Move) variant { return variant{steps[0].Site, digestOf(steps)} }

// run evaluates packs. One that fails is halved until the trial at fault is alone.
func (b *batch) run(ctx context.Context, packs []*pack) {
	probes := make([]*probe, len(packs))
	for i, p := range packs {
		var moves []target.Move
		for _, part := range p.parts {
			moves = append(moves, part.moves...)
		}
		if probes[i] = (&probe{recipe: b.recipe.with(moves...)}); p.kind == variants {
			probes[i].only = map[string]bool{}
			for name := range p.owners {
				probes[i].only[name] = true
			}
		}
	}
	if b.t.runAll(ctx, probes); ctx.Err() != nil {
		return
	}
	b.used += len(packs)
	var halves []*pack
	for i, p := range packs {
		switch half := len(p.parts) / 2; {
		case probes[i].err == nil:
			b.read(p, probes[i])
		case half > 0:
			halves = append(halves, packOf(p.kind, p.parts[:half]...), packOf(p.kind, p.parts[half:]...))
		default:
			b.t.note(probes[i].err)
			if b.costs[p.parts[0].trial] = math.Inf(1); p.kind == variants {
				b.base.tried[variantOf(p.parts[0].moves)] = nil
			}
		}
	}
	if halves != nil {
		b.run(ctx, halves)
	}
}

func (b *batch) read(p *pack, probe *probe) {
	if p.kind == variants {
		for _, part := range p.parts {
			b.base.tried[variantOf(part.moves)] = b.t.screening.measured[probe.flags][probe.hashes[part.moves[0].Site]]
		}
		return
	}
	after := b.t.sheetOf(probe)
	if len(p.parts) == 1 {
		b.t.screening.keep(probe.recipe, after)
		b.costs[p.parts[0].trial] = after.cost
		return
	}
	changes := make([]map[string]*object.Function, len(p.parts))
	for _, names := range []map[string]*object.Function{b.base.byName, after.byName} {
		for name := range names {
			if b.base.byName[name] == after.byName[name] {
				continue
			}
			if owner, found := b.owner(p, name); found {
				if changes[owner] == nil {
					changes[owner] = map[string]*object.Function{}
				}
				changes[owner][name] = after.byName[name]
			}
		}
	}
	for i, part := range p.parts {
		b.costs[part.trial] = b.costWith(changes[i])
	}
}

// owner returns the part that a function's change is charged to. A decision can
// reach beyond its footprint, through what passes learn of arguments and results.
func (b *batch) owner(p *pack, name string) (int, bool) {
	near, graph := []string{name}, b.t.graph
	for i := 0; i < len(near) && i < 16; i++ {
		if owner, found := p.owners[near[i]]; found {
			return owner, true
		}
		for _, at := range graph.sites[near[i]] {
			near = append(near, at.caller)
		}
		if f := graph.functions[name]; i == 0 && f != nil {
			for _, call := range f.Calls {
				near = append(near, call.Callee)
			}
		}
	}
	return 0, false
}

func (b *batch) localCost(moves []target.Move) float64 {
	changes := map[string]*object.Function{}
	for _, steps := range byFunction(moves) {
		if b.base.byName[steps[0].Site] == nil {
			continue
		}
		f, known := b.base.tried[variantOf(steps)]
		if !known {
			return math.NaN()
		} else if f == nil {
			return math.Inf(1)
		}
		changes[steps[0].Site] = f
	}
	return b.costWith(changes)
}

// costWith returns the cost of the base with some functions replaced, added or, by nil, removed.
func (b *batch) costWith(changes map[string]*object.Function) float64 {
	rules, cost, harmless := &b.t.rules, b.base.cost, true
	for name, is := range changes {
		was := b.base.byName[name]
		if harmless = harmless && was != nil && is != nil && is.Frame <= was.Frame && slices.Equal(is.Refers, was.Refers) && slices.Equal(is.Jumps, was.Jumps) &&
			slices.Equal(is.Unwinder, was.Unwinder) && !rules.frozen[is.Name] && b.base.counted(was); harmless {
			cost += float64(rules.bytesOf(is) - rules.bytesOf(was))
		}
	}
	if harmless {
		return cost
	}
	functions := maps.Clone(b.base.functions)
	for name := range changes {
		if was := b.base.byName[name]; was != nil {
			delete(functions, was.Name)
		}
	}
	for _, is := range changes {
		if is != nil {
			functions[is.Name] = is
		}
	}
	return rules.assess(functions)
}
