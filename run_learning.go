package burnish

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/target"
)

func (r *objectRun) loadPolicy() error {
	return r.choosePolicy(llvmTarget, []string{search.Staged, shrink.NoSearch}, shrink.CheckPolicy)
}

func (r *modelRun) loadPolicy() error {
	return r.choosePolicy(onnxTarget, search.Names()[:1], func(p *search.Policy) error {
		lens, err := r.lens()
		if err == nil {
			_, err = p.Guide(lens)
		}
		return err
	})
}

// choosePolicy reads the policy that Options.Policy names, or else the target's default if that fits.
// A default has earned its place only in the searches that it was tested in, and any other is a plain one.
func (r *run) choosePolicy(targetName string, tested []string, fits shipped.Fits) (err error) {
	if r.Policy != "" {
		fits = nil // the search says what is wrong with it
	} else if r.Recipe != "" || r.Search != "" && !slices.Contains(tested, r.Search) {
		return nil
	}
	if r.policy, r.policyWarning, err = r.errand.ChoosePolicy(targetName, r.Policy, fits); r.policy != nil && r.Recipe != "" {
		return fault.Inputf("--policy guides a search, and --recipe replays moves in place of one; leave one out")
	}
	return err
}

// describeGuidance adds what the policy did to the evidence.
func (r *run) describeGuidance(e *report.Run, g search.Guidance) {
	p := r.policy
	if e.PolicyWarning = r.policyWarning; p == nil {
		return
	}
	e.Policy = &report.Policy{
		Path: p.Path, Origin: p.Origin, Default: p.Default, Digest: p.Digest, Algorithm: p.Algorithm, Env: p.Env,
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
