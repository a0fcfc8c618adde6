package adapt

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/store"
)

const (
	// mostExplored bounds the inputs that are explored in one call.
	mostExplored = 24
	// leastExploring is a number of evaluations that gets beyond a search's fixed opening.
	leastExploring = 12
)

// explorer is a subject whose guided searches leave too little to learn from. Such a search tries
// many moves as one, and only those that the policy believes in, so its record says little of any.
type explorer interface {
	// explore tries moves one by one, whatever their promise, and records that.
	explore(ctx context.Context, about record.Run, evals int, seed uint64) error
}

// explore adds a run to training inputs that have only guided ones, in at most a third of
// the time. These runs lie in a temporary store, which is open until done is called.
func (l *lesson) explore(caller context.Context) (done func(), err error) {
	deadline, _ := caller.Deadline()
	ctx, cancel := context.WithTimeout(caller, time.Until(deadline)/3)
	defer cancel()
	guided := slices.DeleteFunc(slices.Clone(l.split.trained), func(in *input) bool {
		return slices.ContainsFunc(in.runs, func(r run) bool { return r.Policy == "" && r.Tool == l.tool })
	})
	// The latest work first, so that a large project's calls do not all explore the same files.
	slices.SortStableFunc(guided, func(a, b *input) int { return b.runs[0].Started.Compare(a.runs[0].Started) })
	path := filepath.Join(l.dir, "explored.db")
	explored := map[string]*input{}
	for _, in := range guided {
		if len(explored) == mostExplored || ctx.Err() != nil {
			break
		}
		t, _ := l.prepare(ctx, in) // its recorded runs serve all the same
		if e, able := t.subject.(explorer); able {
			l.progress("exploring", len(explored), min(len(guided), mostExplored))
			// A later call tries other moves.
			if e.explore(ctx, record.Run{Command: "learn", Store: path}, max(l.Evals, leastExploring), l.Seed+uint64(len(l.history.Changes))) == nil {
				explored[t.name] = in
			}
		}
	}
	episodes, err := store.ReadEpisodes(path)
	if err != nil {
		return nil, err
	}
	runs, err := episodes.Runs()
	if err = errors.Join(err, caller.Err()); err != nil {
		episodes.Close()
		return nil, err
	}
	for _, r := range runs {
		if in := explored[r.Input]; in != nil {
			in.runs = slices.Insert(in.runs, 0, run{Run: r, episodes: episodes, explored: true})
		}
	}
	return episodes.Close, nil
}
