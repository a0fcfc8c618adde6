package experiment

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
)

// InDream spells `train dream --from FILE` as a run in the environment world:FILE.
// With that environment named, From is a policy to go on from, as ever.
func (t Train) InDream() (Train, error) {
	if !strings.EqualFold(t.Algorithm, dream.Name) {
		return t, nil
	}
	switch _, named := dream.File(t.Env); {
	case t.Env != "" && !named || len(t.Data) > 0:
		return t, fault.Inputf("dream takes no real step, so it has no use for --env or --data; give those to `burnish train world-model`, and its file to --from")
	case t.Env == "" && t.From == "":
		return t, fault.Inputf("dream needs a world model: give --from the file that `burnish train world-model` wrote")
	case t.Env == "":
		t.Env, t.From = dream.Prefix+t.From, ""
	}
	given, err := dream.Controller().Check(t.Settings)
	if err != nil {
		return t, err
	}
	options := env.Options{dream.Starts: dream.Anywhere}
	maps.Copy(options, t.Options)
	if _, twice := options[dream.Temperature]; twice {
		return t, fault.Inputf("dream has a flag of its own for --option temperature; give --temperature")
	}
	if temperature, set := given[dream.Temperature]; set {
		options[dream.Temperature] = temperature
	}
	t.Options = options
	return t, nil
}

// dreamtIn finds the world model in which a dataset was logged, if its file is still as it was.
func (s Setup) dreamtIn(d learn.Data, note func(string)) *policy.Policy {
	path, named := dream.File(d.Dataset.Env)
	if !named {
		return nil
	}
	if here, err := s.locate(path); err == nil {
		if p, err := dream.Load(here); err == nil {
			if observation, _ := p.World.Spaces(); observation.Name == d.Dataset.Observation.Name {
				return p
			}
		}
	}
	note(d.Name + " was logged in the world model " + path + ", which has moved or changed, so the policy will not act in the real environment")
	return nil
}

// describeWorld adds what a run has to say of the world model that it fitted or trained in.
func describeWorld(r *report.Training, p *policy.Policy, note func(string)) {
	if p == nil || p.Model() == nil {
		return
	}
	r.RealSteps, r.Imagined = p.Model().RealSteps, p.Dreamt != nil
	if p.World == nil {
		return
	}
	if r.Prediction = p.World.HeldOut; r.Prediction == nil {
		note("no episode was held out, so the model's error is not known; `burnish policy score` measures it on a dataset")
	}
}

// Score measures the world model that a file is or holds on a dataset, matching moves and features by name.
func Score(ctx context.Context, path, dataset string) (*report.Prediction, error) {
	p, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	if p.Model() == nil {
		return nil, fault.Inputf("%s: it is a policy that %s trained, and has no world model to score; `burnish eval` measures a policy", path, p.Algorithm)
	}
	d, notes, err := loadData(ctx, dataset, episode.Header{Observation: p.Observation(), Action: p.Action()})
	if err != nil {
		return nil, err
	}
	agent, err := p.Bind(d.Dataset.Observation, d.Dataset.Action)
	if err != nil {
		return nil, fault.Inputf("%s does not fit %s: %w", path, dataset, err)
	}
	errors, skipped, err := agent.Predict(d.Episodes(ctx))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dataset, err)
	}
	if errors == nil {
		return nil, fault.Inputf("%s has no step with a known reward and a legal action that the model knows", dataset)
	}
	if skipped > 0 {
		notes = append(notes, fmt.Sprintf("%d steps are left out, whose reward is unknown, or whose action is masked or new to the model", skipped))
	}
	return &report.Prediction{Command: "policy score", Version: version.String(), Model: path, Dataset: dataset, Errors: errors, Notes: notes}, nil
}
