// Package experiment runs train, eval and collect: it makes the environment,
// checks the files, calls a learner or plays a policy, and keeps the evidence.
// It holds no algorithm, and knows no flag and no terminal.
package experiment

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/report"
)

// Setup says where episodes are played.
type Setup struct {
	// Entries are the environments that Env may name, besides Gymnasium's.
	Entries []env.Entry
	Env     string
	Options env.Options
	// Tasks are taken in turn, but for those that match one of the patterns in Skip.
	Tasks, Skip []string
	// EpisodeSteps cuts an episode short. Zero means the entry's StepLimit, and less means never.
	EpisodeSteps int
	// Locate is set on a machine other than the user's. It gives the path there of a policy, world model
	// or dataset that the user named. Tasks are then final: none is looked up, and none is a dataset to list.
	Locate func(name string) (string, error)
}

func (s Setup) locate(name string) (string, error) {
	if s.Locate == nil {
		return name, nil
	}
	return s.Locate(name)
}

// Inputs lists all that may name a file which the run reads.
func (s Setup) Inputs() []string {
	if s.Locate != nil {
		return nil
	}
	world, _ := dream.File(s.Env)
	paths := slices.Concat([]string{world}, s.Tasks, slices.Collect(maps.Values(s.Options)))
	if s.Env != modelenv.Name {
		return paths
	}
	for _, name := range append([]string{s.Options["task"]}, s.Tasks...) {
		task, _ := modelenv.ParseTask(name) // the environment refuses a malformed one
		paths = append(paths, task.Model, task.Inputs)
	}
	return append(paths, modelenv.RuleFiles(s.Options["rules"])...)
}

// stage is a Setup that has been checked.
type stage struct {
	report.Environment
	entry    env.Entry
	registry env.Registry
	tasks    []string
	// first is open until the caller closes it.
	first env.Env
	// dreamt is the world model that the environment is, if it is one.
	dreamt *policy.Policy
}

func (s Setup) open(ctx context.Context) (_ *stage, err error) {
	st := &stage{Environment: report.Environment{Env: s.Env, Options: s.Options}}
	if gym.Names(s.Env) {
		s.Entries = []env.Entry{gym.Entry(s.Env, s.Options)}
	}
	if path, named := dream.File(s.Env); named {
		if path, err = s.locate(path); err != nil {
			return nil, err
		}
		entry, load := dream.Entry(path)
		if st.dreamt, err = load(); err != nil {
			return nil, err
		}
		entry.Name = s.Env
		s.Entries = []env.Entry{entry}
	}
	for _, entry := range s.Entries {
		if err := st.registry.Register(entry); err != nil {
			return nil, err
		}
		if entry.Name == s.Env {
			st.entry = entry
		}
	}
	st.EpisodeSteps = max(cmp.Or(s.EpisodeSteps, st.entry.StepLimit), 0)
	if st.first, err = st.make(ctx); err != nil {
		return nil, err
	}
	if st.tasks, err = s.chooseTasks(st.entry); err != nil {
		_ = st.first.Close() // no episode has begun
		return nil, err
	}
	return st, nil
}

func (st *stage) make(ctx context.Context) (env.Env, error) {
	e, err := st.registry.Make(ctx, st.Env, st.Options)
	if err != nil || st.EpisodeSteps == 0 {
		return e, err
	}
	return env.TimeLimit(e, st.EpisodeSteps), nil
}

func hasOption(entry env.Entry, name string) bool {
	return slices.ContainsFunc(entry.Options, func(o env.Option) bool { return o.Name == name })
}

// needReward refuses an environment whose reward is switched off. One without that
// option may only have left its reward unnamed.
func (st *stage) needReward() error {
	if st.first.Spec().Reward != (env.Reward{}) || !hasOption(st.entry, "reward") {
		return nil
	}
	return fault.Inputf("%s has no reward; choose one with --option reward=NAME, from those that `burnish envs %[1]s` lists", st.Env)
}

// otherOptions spells as flags those of an earlier run's options that differ from the stage's.
func (st *stage) otherOptions(earlier map[string]string) (flags []string) {
	declared := st.entry.Options
	if gym.Names(st.Env) { // its entry has only the keyword arguments that were given
		declared = gym.Entry(st.Env, earlier).Options
	}
	for _, o := range declared {
		value := func(options map[string]string) string {
			if v, set := options[o.Name]; set {
				return v
			}
			return o.Default
		}
		if value(earlier) != value(st.Options) {
			flags = append(flags, "--option "+o.Name+"="+value(earlier))
		}
	}
	return flags
}
