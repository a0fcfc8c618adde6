package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
)

// Rehearsal is what is known of a run before its first step.
type Rehearsal struct {
	settings learn.Values
	spaces   *model.Spaces
}

// Rehearse checks the files, reads the data and builds the learner as Run would, and trains and writes nothing.
func (t Train) Rehearse(ctx context.Context) (*Rehearsal, error) {
	s, err := t.begin(ctx)
	defer s.end()
	if err != nil {
		return nil, err
	}
	s.config.Rehearse = true
	res, err := learn.Run(ctx, s.config)
	if err != nil {
		return nil, err
	}
	return &Rehearsal{res.Settings, res.Spaces}, nil
}

// Admit says why a policy cannot be that of the run that was rehearsed, with this seed.
func (r *Rehearsal) Admit(p *policy.Policy, seed uint64) error {
	spell := func(s *model.Spaces) string {
		text, _ := json.Marshal([]any{policy.Finite(s.Observation), policy.Finite(s.Action)}) // finite spaces cannot fail
		return string(text)
	}
	if spell(p.Actor.Spaces) != spell(r.spaces) {
		return errors.New("it is for other observations or actions")
	}
	if p.Seed != seed {
		return fmt.Errorf("its seed is %d, not %d", p.Seed, seed)
	}
	for name, want := range r.settings {
		if got, has := p.Settings[name]; has && got != want {
			return fmt.Errorf("its --%s is %q, not %s", name, got, want)
		}
	}
	return nil
}

// Adopt writes the files of a run that was trained elsewhere, and names them in r. A run that diverged has no policy.
func (t Train) Adopt(r *report.Training, p *policy.Policy) error {
	claim, err := t.claim(t.inputs())
	if err != nil {
		return err
	}
	defer claim.release()
	log := metricsLog{path: t.Metrics, warn: func(message string) { r.Notes = append(r.Notes, message) }}
	for _, m := range r.History {
		log.add(m)
	}
	r.Policy, r.Checkpoint, r.Report, r.Metrics = "", "", "", log.finish()
	return claim.write(r, p)
}
