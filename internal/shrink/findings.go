package shrink

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// Findings is what a search found, as data that another machine can take up.
type Findings struct {
	// Recipes are the candidates that have not been turned down, in the order in which to check them.
	Recipes [][]target.Move `json:"recipes"`
	Reason  string          `json:"reason,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
	// Guided and Disturbed are as in Outcome.
	Guided    bool `json:"guided,omitempty"`
	Disturbed bool `json:"disturbed,omitempty"`

	// Search is empty, and the rest is zero, if nothing was tried.
	Search   string          `json:"search,omitempty"`
	Evals    int             `json:"evals"`
	Stop     search.Stop     `json:"stop,omitempty"`
	Start    float64         `json:"start"`
	Curve    []search.Point  `json:"curve,omitempty"`
	Guidance search.Guidance `json:"guidance"`
	Planning search.Planning `json:"planning"`
}

// Findings returns what Run needs to make this outcome again, with no search.
func (o *Outcome) Findings() Findings {
	f := Findings{Recipes: o.untried, Reason: o.Reason, Notes: o.Notes, Guided: o.Guided, Disturbed: o.Disturbed}
	if found := o.Found; found != nil {
		f.Search, f.Evals, f.Stop, f.Start = o.Search, found.Evals, found.Stop, found.Start.Objective
		f.Curve, f.Guidance, f.Planning = found.Curve, found.Guidance, found.Planning
		if err := f.Guidance.Err; err != nil {
			f.Guidance.Err, f.Notes = nil, append(slices.Clip(f.Notes), "the search went on without the policy, which failed: "+err.Error())
		}
	}
	return f
}

// Validate returns an input error for a move that is on no allow-list.
func (f *Findings) Validate() error {
	for _, moves := range f.Recipes {
		if err := size.Validate(moves); err != nil {
			return err
		}
	}
	return nil
}

// adopt returns the candidates of a search that was made elsewhere, and takes its account into the outcome.
func (r *run) adopt(f *Findings) [][]target.Move {
	o := &r.outcome
	o.Reason, o.Notes, o.Disturbed = cmp.Or(o.Reason, f.Reason), slices.Clone(f.Notes), f.Disturbed
	if o.Search = f.Search; f.Search != "" {
		o.Found = &search.Result{Start: target.Cost{Objective: max(f.Start, 1)}, Curve: f.Curve, Evals: f.Evals, Stop: f.Stop, Guidance: f.Guidance, Planning: f.Planning}
	}
	return f.Recipes
}

// distinct returns the first recipes that differ, as many as choose looks at.
func distinct(recipes [][]target.Move) (kept [][]target.Move) {
	for _, moves := range recipes {
		if len(moves) > 0 && len(kept) < mostCandidates && !slices.ContainsFunc(kept, func(other []target.Move) bool { return slices.Equal(other, moves) }) {
			kept = append(kept, moves)
		}
	}
	return kept
}
