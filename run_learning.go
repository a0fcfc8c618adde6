package burnish

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// loadPolicy reads Options.Policy, if it names a file.
func (r *run) loadPolicy() (err error) {
	if r.policy, err = search.LoadPolicy(r.Policy); r.policy != nil && r.Recipe != "" {
		return fault.Inputf("--policy guides a search, and --recipe replays moves in place of one; leave one out")
	}
	return err
}

// describeGuidance adds what the policy did to the evidence.
func (r *run) describeGuidance(e *report.Run, g search.Guidance) {
	p := r.policy
	if p == nil {
		return
	}
	e.Policy = &report.Policy{
		Path: p.Path, Digest: p.Digest, Algorithm: p.Algorithm, Env: p.Env,
		Ordered: g.Rated, Unknown: g.Unknown, Pruned: len(g.Pruned), Restored: g.Restored,
	}
	var tallies []report.Tally
	for _, m := range g.Pruned { // which are sorted
		kind := target.Move{Name: m.Name, Arg: m.Arg}.String()
		if len(tallies) == 0 || tallies[len(tallies)-1].Move != kind {
			tallies = append(tallies, report.Tally{Move: kind})
		}
		tallies[len(tallies)-1].Count++
	}
	slices.SortStableFunc(tallies, func(a, b report.Tally) int { return cmp.Compare(b.Count, a.Count) })
	e.Policy.PrunedMoves = tallies
	if g.Err != nil {
		e.Notes = append(e.Notes, "the search went on without the policy, which failed: "+oneLine(g.Err.Error()))
	}
}

func recordEvidence(saved record.Saved) *report.Record {
	if saved == (record.Saved{}) {
		return nil
	}
	return &report.Record{Run: saved.ID, Episodes: saved.Episodes, Steps: saved.Steps, Warning: saved.Warning}
}
