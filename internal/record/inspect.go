package record

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

// Step is a stored move, for people to read. What is not known is nil.
type Step struct {
	Move target.Move `json:"move"`
	// Effect is "changed", "no-effect", "repeated" or "failed".
	Effect    string   `json:"effect"`
	Cost      *float64 `json:"cost"`
	Change    *float64 `json:"change"`
	Estimated bool     `json:"estimated"`
	// Legal counts the moves that could have been made in its place.
	Legal    *int `json:"legal_moves"`
	Observed bool `json:"observed"`
}

// StepTo describes the move that leads to a node.
func StepTo(tree *store.Tree, at int) Step {
	n := &tree.Nodes[at]
	s := Step{Move: n.Move, Effect: cmp.Or(n.Effect, "changed"), Observed: n.View != store.None}
	if n.Cost > 0 {
		s.Cost = &n.Cost
	}
	if change, estimated, known := tree.Change(at); known && n.Effect != store.Failed {
		s.Change, s.Estimated = &change, estimated
	}
	if view := tree.Nodes[n.Parent].View; view != store.None {
		s.Legal = new(0)
		for _, r := range tree.Views[view].Legal {
			*s.Legal += r[1] - r[0]
		}
	}
	return s
}

// Tally is how one kind of move fared in a run.
type Tally struct {
	Name     string `json:"name"`
	Tries    int    `json:"tries"`
	Gains    int    `json:"gains"`
	Failures int    `json:"failures"`
	// Best is the largest fall in cost, as a negative change, or zero.
	Best float64 `json:"best_change"`
}

// Tallies lists the moves of a run by name, the one that gained most first.
func Tallies(tree *store.Tree) []Tally {
	byName := map[string]Tally{}
	for at := 1; at < len(tree.Nodes); at++ {
		n := &tree.Nodes[at]
		t := byName[n.Move.Name]
		t.Name, t.Tries = n.Move.Name, t.Tries+1
		if change, _, _ := tree.Change(at); change < 0 {
			t.Gains, t.Best = t.Gains+1, min(t.Best, change)
		} else if n.Effect == store.Failed {
			t.Failures++
		}
		byName[t.Name] = t
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Best, b.Best), cmp.Compare(a.Name, b.Name))
	})
}

// Summary describes a dataset.
type Summary struct {
	episode.Header
	Episodes   int `json:"episodes"`
	Steps      int `json:"steps"`
	Unrewarded int `json:"unrewarded_steps"`
	Terminated int `json:"terminated"`
	Truncated  int `json:"truncated"`
	// A return is the sum of an episode's known rewards.
	MeanReturn float64 `json:"mean_return"`
	MinReturn  float64 `json:"min_return"`
	MaxReturn  float64 `json:"max_return"`
	// Tasks counts the episodes of each task.
	Tasks map[string]int `json:"tasks"`
}

// Summarize reads every episode of a dataset's folder, and so also checks it.
func Summarize(ctx context.Context, dir string) (*Summary, error) {
	r, err := episode.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &Summary{Header: r.Header, Episodes: r.Len(), Tasks: map[string]int{}}
	for i := range r.Len() {
		e, err := r.Episode(i)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if e.Task != "" {
			s.Tasks[e.Task]++
		}
		if e.Terminated() {
			s.Terminated++
		} else {
			s.Truncated++
		}
		for t := range e.Len() {
			if _, known := e.Reward(t); !known {
				s.Unrewarded++
			}
		}
		sum := e.Return()
		if i == 0 {
			s.MinReturn, s.MaxReturn = sum, sum
		}
		s.Steps, s.MeanReturn = s.Steps+e.Len(), s.MeanReturn+sum/float64(r.Len())
		s.MinReturn, s.MaxReturn = min(s.MinReturn, sum), max(s.MaxReturn, sum)
	}
	if s.Steps != r.Steps() {
		return nil, fault.Inputf("%s: counts %d steps, and its %d episodes have %d; restore it from a copy", dir, r.Steps(), r.Len(), s.Steps)
	}
	return s, nil
}
