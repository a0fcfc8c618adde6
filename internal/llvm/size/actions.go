package size

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// MostSites is the most functions or calls at which an environment offers one move.
const MostSites = 512

func label(name, arg string) string { return target.Move{Name: name, Arg: arg}.String() }

// Actions lists the moves without their sites, as name(arg), for every machine and version.
func Actions() (labels []string) {
	add := func(name, arg string) {
		if !slices.Contains(labels, label(name, arg)) {
			labels = append(labels, label(name, arg))
		}
	}
	for _, s := range settings {
		for _, v := range s.values {
			add(s.name, v.arg)
		}
		add(s.name, defaultArg)
	}
	for _, name := range []string{inlineCallee, inlineCall} {
		add(name, "always")
		add(name, "never")
	}
	for _, s := range steps {
		add(s.name, s.arg)
	}
	return labels
}

// PassOf returns the name of the LLVM pass that a move runs, or "".
func PassOf(m target.Move) string {
	if m.Name == passMove {
		return m.Arg
	}
	return ""
}

// portrait is the baseline's functions after the pipeline. An environment's moves
// and observations follow from it and the recipe alone, so they need no compile
// of the state, and are the same in training, in a search and in a record.
type portrait struct {
	graph callGraph
	// measured holds the baseline's code, by the names in the IR.
	measured map[string]*object.Function
	// largest names the functions that count, in falling size.
	largest []string
}

// portraits holds a target's portrait, once one has been made.
type portraits struct {
	mu   sync.Mutex
	made *portrait
	// survey describes the baseline after the pipeline, if Open has run that already.
	survey *transform.Survey
}

// portrait runs the pipeline once. It leaves no trace in screening, so that a
// search counts the same evaluations whether or not it is observed.
func (t *Target) portrait(ctx context.Context) (*portrait, error) {
	t.portraits.mu.Lock()
	defer t.portraits.mu.Unlock()
	if t.portraits.made != nil {
		return t.portraits.made, nil
	}
	p := &portrait{measured: map[string]*object.Function{}}
	for _, f := range t.rules.functions {
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			p.measured[name] = f
		}
	}
	names := slices.Collect(maps.Keys(t.rules.functions))
	if m := t.screening.middleFor(recipe{}); m != nil {
		p.graph = m.graph
	} else if t.portraits.survey != nil {
		p.graph = graphOf(t.portraits.survey)
	} else if t.pool != nil && t.Unsupported == "" {
		job := t.job(recipe{})
		job.StripDebug, job.Whole.KeepMiddle, job.Whole.Last = true, true, true
		reply, err := t.do(ctx, job)
		if err != nil {
			return nil, err
		}
		p.graph = graphOf(reply.Survey)
	}
	if p.graph.functions != nil {
		names = slices.Collect(maps.Keys(p.graph.functions))
	}
	counted := t.rules.counted(t.rules.functions)
	for _, name := range names {
		if f := p.measured[symbolOf(name)]; f != nil && counted(f) {
			p.measured[name], p.largest = f, append(p.largest, name)
		}
	}
	slices.SortFunc(p.largest, func(a, b string) int { return cmp.Or(p.measured[b].Bytes-p.measured[a].Bytes, cmp.Compare(a, b)) })
	p.largest = p.largest[:min(len(p.largest), MostSites)]
	t.portraits.made = p
	return p, nil
}

// Player is a state as an environment has it. Its moves are listed from the
// baseline's functions, where a search compiles each state to list its own.
type Player struct{ *State }

// Apply implements target.State.
func (p Player) Apply(ctx context.Context, m target.Move) (target.State, error) {
	next, err := p.State.Apply(ctx, m)
	if err != nil {
		return nil, err
	}
	return Player{next.(*State)}, nil
}

// Moves implements target.State.
func (p Player) Moves(ctx context.Context) ([]target.Move, error) {
	base, err := p.t.portrait(ctx)
	if err != nil {
		return nil, err
	}
	return p.actions(base), nil
}

func (s *State) actions(base *portrait) []target.Move {
	moves := append(s.SettingMoves(), s.FinalMoves()...)
	if base.graph.functions == nil {
		return moves
	}
	offered := map[target.Move]int{}
	for _, m := range s.inlineMoves(base.graph) {
		kind := target.Move{Name: m.Name, Arg: m.Arg}
		if offered[kind]++; offered[kind] <= MostSites {
			moves = append(moves, m)
		}
	}
	names := slices.Clone(base.largest)
	for _, name := range slices.Sorted(maps.Keys(s.recipe.inline)) {
		if !s.recipe.inline[name] && base.graph.functions[name] == nil { // kept out of line by the recipe alone
			names = append(names, name)
		}
	}
	allowed := s.t.allowedSteps()
	for _, name := range names {
		if f := s.functionNamed(base, name); f != nil {
			moves = s.t.appendSteps(moves, allowed, f)
		}
	}
	return moves
}

// functionNamed describes a function as the baseline has it, or else as the input
// does, but with the attributes that the recipe gives it.
func (s *State) functionNamed(base *portrait, name string) *transform.Function {
	described := cmp.Or(base.graph.functions[name], s.t.graph.functions[name])
	if described == nil {
		return nil
	}
	f := *described
	f.Attributes = cloned(f.Attributes)
	var edits []transform.Step
	for _, v := range s.recipe.values(false) {
		edits = append(edits, v.every...)
	}
	for _, m := range s.recipe.steps[name] {
		step, _ := stepOf(m)
		edits = append(edits, step.do)
	}
	for _, edit := range edits {
		if edit.Key != "" && f.RealCalls >= edit.FewestCalls {
			f.Attributes[edit.Key] = edit.Value
		}
	}
	return &f
}
