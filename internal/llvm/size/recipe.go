package size

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// The moves that decide inlining, for all calls of a function and for one call.
const (
	inlineCallee = "inline"
	inlineCall   = "inline-call"
)

// recipe is a list of moves in the form in which order no longer matters, but
// for that of each function's steps. Its maps are never changed once it is shared.
type recipe struct {
	settings      map[string]string
	inline, calls map[string]bool
	steps         map[string][]target.Move
}

func isInlining(m target.Move) bool { return m.Name == inlineCallee || m.Name == inlineCall }
func isStep(m target.Move) bool     { return m.Site != "" && !isInlining(m) }

// Validate returns an input error for a move that is on no allow-list, for any machine or version.
func Validate(moves []target.Move) error {
	for i, m := range moves {
		if names, args := vocabulary(m); args == nil {
			return fault.Inputf("move %d: there is no move %q%s; %scheck the recipe, or upgrade burnish", i+1, m.Name, where(m), fault.Suggestion(m.Name, names))
		} else if known, _ := stepOf(m); !slices.Contains(args, m.Arg) && (known == nil || !isStep(m)) {
			return fault.Inputf("move %d: unknown %s %q; %sonly those on burnish's allow-list can be used", i+1, m.Name, m.Arg, fault.Suggestion(m.Arg, args))
		}
	}
	return nil
}

func where(m target.Move) string {
	if m.Site == "" {
		return ` without a "site"`
	}
	return ` with a "site"`
}

// vocabulary lists the names of moves like m, and the arguments that m's name takes.
func vocabulary(m target.Move) (names, args []string) {
	if m.Site == "" {
		for _, s := range settings {
			names = append(names, s.name)
			for _, v := range s.values {
				if s.name == m.Name {
					args = append(args, v.arg, defaultArg)
				}
			}
		}
	} else if names = []string{inlineCallee, inlineCall}; isInlining(m) {
		args = []string{"always", "never", defaultArg}
	}
	for _, s := range steps {
		if s.name == m.Name && (m.Site != "" || m.Name == passMove) {
			args = append(args, s.arg)
		}
		if m.Site != "" {
			names = append(names, s.name)
		}
	}
	return names, args
}

// with returns the recipe after valid moves.
func (r recipe) with(moves ...target.Move) recipe {
	r = recipe{cloned(r.settings), cloned(r.inline), cloned(r.calls), cloned(r.steps)}
	for _, m := range moves {
		decisions := r.inline
		if m.Name == inlineCall {
			decisions = r.calls
		}
		switch {
		case isStep(m):
			r.steps[m.Site] = append(slices.Clip(r.steps[m.Site]), m)
		case m.Name == passMove:
			r.steps[""] = append(slices.Clip(r.steps[""]), m)
		case isInlining(m) && m.Arg == defaultArg:
			delete(decisions, m.Site)
		case isInlining(m):
			decisions[m.Site] = m.Arg == "always"
		case m.Arg == defaultArg:
			delete(r.settings, m.Name)
		default:
			r.settings[m.Name] = m.Arg
		}
	}
	return r
}

func cloned[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return maps.Clone(m)
}

func (r recipe) empty() bool {
	return len(r.settings)+len(r.inline)+len(r.calls)+len(r.steps) == 0
}

// moves lists the recipe in a fixed order.
func (r recipe) moves() (moves []target.Move) {
	for _, s := range settings {
		if arg, set := r.settings[s.name]; set {
			moves = append(moves, target.Move{Name: s.name, Arg: arg})
		}
	}
	for _, site := range slices.Sorted(maps.Keys(r.inline)) {
		moves = append(moves, inlining(inlineCallee, site, r.inline[site]))
	}
	for _, site := range slices.Sorted(maps.Keys(r.calls)) {
		moves = append(moves, inlining(inlineCall, site, r.calls[site]))
	}
	for _, site := range slices.Sorted(maps.Keys(r.steps)) {
		moves = append(moves, r.steps[site]...)
	}
	return moves
}

func inlining(name, site string, always bool) target.Move {
	if always {
		return target.Move{Name: name, Site: site, Arg: "always"}
	}
	return target.Move{Name: name, Site: site, Arg: "never"}
}

func (r recipe) digest() target.Digest { return digestOf(r.moves()) }

func digestOf(moves []target.Move) target.Digest {
	var text []byte
	for _, m := range moves {
		text = fmt.Appendf(text, "%s\x00%s\x00%s\x00", m.Name, m.Site, m.Arg)
	}
	sum := sha256.Sum256(text)
	return target.Digest(sum[:])
}

// middle identifies the part of a recipe that comes before the steps on single functions.
func (r recipe) middle() target.Digest {
	return digestOf(slices.DeleteFunc(r.moves(), func(m target.Move) bool {
		s := settingNamed(m.Name)
		return isStep(m) || s != nil && s.valueOf(m.Arg).codeOptions != nil
	}))
}

// values lists what the settings do, in the table's order.
func (r recipe) values(final bool) (values []*value) {
	for i := range settings {
		s := &settings[i]
		if v := s.valueOf(r.settings[s.name]); v != nil && (final || !s.final) {
			values = append(values, v)
		}
	}
	return values
}
