package size

import (
	"cmp"
	"context"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// callGraph is a module's functions and the calls between them.
type callGraph struct {
	functions map[string]*transform.Function
	// sites lists the calls of each callee, and byKey finds one.
	sites map[string][]site
	byKey map[string]site
}

type site struct {
	caller string
	*transform.Call
}

func graphOf(s *transform.Survey) callGraph {
	g := callGraph{map[string]*transform.Function{}, map[string][]site{}, map[string]site{}}
	for i := range s.Functions {
		f := &s.Functions[i]
		g.functions[f.Name] = f
		for k := range f.Calls {
			at := site{f.Name, &f.Calls[k]}
			g.sites[at.Callee], g.byKey[at.Key] = append(g.sites[at.Callee], at), at
		}
	}
	return g
}

// sitesOf returns the calls that a move decides.
func (t *Target) sitesOf(m target.Move) []site {
	sites := t.graph.sites[m.Site]
	if m.Name == inlineCall {
		if sites = nil; t.graph.byKey[m.Site].Call != nil {
			sites = []site{t.graph.byKey[m.Site]}
		}
	}
	return slices.DeleteFunc(slices.Clone(sites), func(at site) bool {
		return !at.Free || t.rules.frozen[symbolOf(at.caller)] || t.rules.frozen[symbolOf(at.Callee)]
	})
}

func (t *Target) allowsInlining(m target.Move) bool {
	sites := t.sitesOf(m)
	if len(sites) == 0 || m.Arg != "never" {
		return len(sites) > 0
	}
	name := sites[0].Callee
	callee := t.graph.functions[name]
	if callee.Recursive { // inlining it may be what turns the recursion into a loop
		return false
	}
	// The call would need a symbol that the baseline does without.
	if callee.Linkage == capi.AvailableExternally && !t.rules.undefined[symbolOf(name)] ||
		callee.Linkage == capi.LinkOnceODR && !callee.OnlyCalled && !t.rules.exported[symbolOf(name)] {
		return false
	}
	// A shared copy pays only if the link keeps enough of its callers.
	return !t.rules.separate || len(t.graph.sites[name]) == 1 && t.removable(callee)
}

// removable reports whether a function goes once all its calls are inlined.
func (t *Target) removable(f *transform.Function) bool {
	return f.OnlyCalled && (f.Linkage.Local() || f.Linkage == capi.LinkOnceODR && !t.rules.exported[symbolOf(f.Name)])
}

// offer is a move with a guess of the instructions that it saves.
type offer struct {
	move  target.Move
	guess int
}

// What a function and a call cost beyond the body, in instructions, and the worst guess that is worth a trial.
const (
	functionCost = 8
	callCost     = 3
	worstGuess   = -40
)

// InlineMoves lists decisions that differ from those made so far, the most promising first.
func (s *State) InlineMoves(ctx context.Context) ([]target.Move, error) {
	sheet, err := s.sheet(ctx)
	if sheet == nil {
		return nil, err
	}
	return s.inlineMoves(sheet.middle.graph), nil
}

// inlineMoves takes the calls that are left after the pipeline.
func (s *State) inlineMoves(now callGraph) []target.Move {
	var offers []offer
	for i := range s.t.survey.Functions {
		offers = append(offers, s.inlineOffers(&s.t.survey.Functions[i], now)...)
	}
	offers = slices.DeleteFunc(offers, func(o offer) bool { return o.guess < worstGuess || !s.t.allows(o.move) })
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.guess, a.guess) })
	moves := make([]target.Move, len(offers))
	for i, o := range offers {
		moves[i] = o.move
	}
	return moves
}

func (s *State) inlineOffers(f *transform.Function, now callGraph) (offers []offer) {
	sites, left := s.t.graph.sites[f.Name], len(now.sites[f.Name])
	size, saved := f.Instructions, 0
	if alive := now.functions[f.Name]; alive != nil {
		size = alive.Instructions
	}
	if s.t.removable(f) {
		saved = size + functionCost
	}
	if always, decided := s.recipe.inline[f.Name]; left > 0 && (!decided || !always) {
		offers = append(offers, offer{inlining(inlineCallee, f.Name, true), saved - left*(size-callCost)})
	}
	if always, decided := s.recipe.inline[f.Name]; left < len(sites) && (!decided || always) {
		// A large body gains from registers of its own. What was inlined at several calls had mostly folded away.
		guess := min(size/8, 12) - functionCost - 2*callCost
		if len(sites) > 1 {
			guess = min((len(sites)-left)*(size/2-callCost)-saved, 0) - callCost
		}
		offers = append(offers, offer{inlining(inlineCallee, f.Name, false), guess})
	}
	if len(sites) < 2 {
		return offers
	}
	for _, at := range sites {
		if _, decided := s.recipe.calls[at.Key]; decided {
			continue
		}
		stays := slices.ContainsFunc(now.sites[f.Name], func(other site) bool { return other.caller == at.caller })
		if stays || left > 0 && now.functions[at.caller] == nil {
			offers = append(offers, offer{inlining(inlineCall, at.Key, true), min(4*at.Constants-size, 0) - 4*callCost})
		} else if now.functions[f.Name] != nil {
			offers = append(offers, offer{inlining(inlineCall, at.Key, false), min(size, callCost) - 6*callCost})
		}
	}
	return offers
}

// footprint returns the functions that a decision is expected to change: the
// callee, its callers, and all that these have been inlined into.
func (t *Target) footprint(m target.Move, now callGraph) map[string]bool {
	reached := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if reached[name] {
			return
		}
		reached[name] = true
		if now.functions[name] == nil || len(now.sites[name]) < len(t.graph.sites[name]) {
			for _, at := range t.graph.sites[name] {
				add(at.caller)
			}
		}
	}
	for _, at := range t.sitesOf(m) {
		add(at.caller)
	}
	for _, at := range t.sitesOf(m) {
		if now.functions[at.Callee] == nil || t.removable(t.graph.functions[at.Callee]) && (m.Name == inlineCallee || len(now.sites[at.Callee]) <= 2) {
			reached[at.Callee] = true
		}
	}
	return reached
}
