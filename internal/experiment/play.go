package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/report"
)

// Random stands for a policy that takes legal actions at random.
const Random = "random"

// The ways in which a policy's actions are chosen.
const (
	Greedy  = "greedy"
	Sampled = "sampled"
)

// Play is a run of eval, or with a Dataset one of collect.
type Play struct {
	Setup
	// Policy is Random, a policy's file or an ONNX actor.
	Policy string
	Agent  agent.Options
	// Actions is Greedy or Sampled. Empty means greedy, unless the environment's episodes never end.
	Actions string
	Epsilon float64

	Episodes, Threads int
	Seed              uint64

	// Dataset is the folder to write. A dataset that burnish wrote there is replaced.
	Dataset string
	// Progress is called after each episode.
	Progress func(episodes int, meanReturn float64)
}

// Run plays the episodes. If ctx ends after the first, the result and the dataset hold those that were finished.
// So they do when the environment breaks down, and then there is an error too.
func (p Play) Run(ctx context.Context) (*report.Evaluation, error) {
	began := time.Now()
	st, err := p.open(ctx)
	if err != nil {
		return nil, err
	}
	defer st.first.Close()
	r := &report.Evaluation{
		Command: "eval", Version: report.Version(), Policy: p.Policy, Environment: st.Environment,
		Actions: Random, Epsilon: p.Epsilon, Seed: p.Seed, Dataset: p.Dataset,
	}
	c := rollout.Config{
		First: rollout.Player{Env: st.first}, Tasks: st.tasks,
		Epsilon: p.Epsilon, Episodes: p.Episodes, Seed: p.Seed, Threads: p.Threads,
	}
	if err := st.needReward(); err != nil && p.Dataset == "" {
		return nil, err
	} else if err != nil {
		r.Notes = append(r.Notes, st.Env+" has no reward, so each is marked as unknown")
	}

	var source *agent.Source
	if p.Policy != Random {
		if source, err = agent.Open(p.Policy); err != nil {
			return nil, err
		}
		defer source.Close()
		if c.First.Agent, err = p.bindFirst(ctx, st, source, r); err != nil {
			return nil, err
		}
		c.Sample = r.Actions == Sampled
	}
	c.More = func(ctx context.Context) (player rollout.Player, err error) {
		if source != nil {
			if player.Agent, err = source.Bind(ctx, st.first.Spec(), p.Agent); err != nil {
				return player, err
			}
		}
		player.Env, err = st.make(ctx)
		return player, err
	}

	var w *episode.Writer
	if p.Dataset != "" {
		r.Command, c.Log = "collect", header(st.first.Spec(), r)
		if w, err = episode.Create(p.Dataset, *c.Log); err != nil {
			return nil, err
		}
		defer w.Abort()
	}
	err = p.play(ctx, c, w, r)
	if r.Interrupted = ctx.Err() != nil && len(r.Returns) < p.Episodes; len(r.Returns) == 0 || errors.Is(err, fault.ErrInput) && !r.Interrupted {
		return nil, err
	}
	if w != nil {
		if commitErr := w.Commit(); commitErr != nil {
			return nil, commitErr
		}
	}
	r.SumUp()
	r.Seconds, r.Notes = time.Since(began).Seconds(), append(r.Notes, p.caveats(st, r)...)
	if r.Interrupted {
		err = nil
	}
	return r, err
}

func (p Play) play(ctx context.Context, c rollout.Config, w *episode.Writer, r *report.Evaluation) error {
	sum := 0.0
	return rollout.Run(ctx, c, func(e rollout.Played) error {
		if w != nil {
			if err := w.Write(e.Log); err != nil {
				return err
			}
		}
		r.Returns, r.Lengths, r.Tasks, r.Seeds = append(r.Returns, e.Return), append(r.Lengths, e.Steps), append(r.Tasks, e.Task), append(r.Seeds, e.Seed)
		r.NoEffect, r.Failed, sum = r.NoEffect+e.NoEffect, r.Failed+e.Failed, sum+e.Return
		if e.Truncated {
			r.Truncated++
		}
		if p.Progress != nil {
			p.Progress(len(r.Returns), sum/float64(len(r.Returns)))
		}
		return nil
	})
}

// bindFirst makes the first thread's agent, and settles how it acts.
func (p Play) bindFirst(ctx context.Context, st *stage, source *agent.Source, r *report.Evaluation) (rollout.Agent, error) {
	first, err := source.Bind(ctx, st.first.Spec(), p.Agent)
	if err != nil {
		return nil, err
	}
	if unknown := first.Unknown(); len(unknown) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the policy does not know %d of the environment's actions, such as %q", len(unknown), unknown[0]))
	}
	if source.Policy != nil {
		r.Notes = append(r.Notes, differences(source.Policy, st)...)
	}
	r.Actions = Greedy
	switch {
	case !first.Samples():
		if p.Actions == Sampled {
			r.Notes = append(r.Notes, "the policy gives Q-values or one action, so there is nothing to sample; --epsilon adds random actions")
		}
	// Where no action ends an episode, a greedy policy repeats for ever the first that changes nothing.
	case p.Actions == Sampled || p.Actions == "" && st.entry.StepLimit > 0:
		r.Actions = Sampled
	}
	return first, nil
}

// differences says how the environment is not the one that a policy was trained in. Its options
// are never taken from the policy, since some name a program to run.
func differences(p *policy.Policy, st *stage) (notes []string) {
	if p.Env != "" && p.Env != st.Env && p.Env != gym.ID(st.Env) {
		return []string{"the policy was trained on " + p.Env}
	}
	var others []string
	if p.Env != "" {
		others = st.otherOptions(p.EnvOptions)
	}
	if p.StepLimit > 0 && p.StepLimit != st.EpisodeSteps {
		others = append(others, fmt.Sprintf("--episode-steps %d", p.StepLimit))
	}
	if others != nil {
		notes = append(notes, "the policy was trained with "+strings.Join(others, " "))
	}
	return notes
}

func (p Play) caveats(st *stage, r *report.Evaluation) (notes []string) {
	if r.Episodes < p.Episodes {
		notes = append(notes, fmt.Sprintf("stopped after %d of %d episodes", r.Episodes, p.Episodes))
	} else if n := len(st.tasks); n > 1 && r.Episodes%n != 0 {
		notes = append(notes, fmt.Sprintf("the %d tasks were not played equally often; --episodes %d would do that", n, (r.Episodes/n+1)*n))
	}
	if r.Actions == Greedy && r.Epsilon == 0 && st.entry.StepLimit > 0 && r.NoEffect > r.Steps*9/10 {
		notes = append(notes, "a greedy policy repeats the first action that changes nothing; --epsilon 0.1 gets it moving again")
	}
	return notes
}

func header(spec *env.Spec, r *report.Evaluation) *episode.Header {
	about := map[string]string{"policy": r.Policy, "actions": r.Actions, "epsilon": fmt.Sprint(r.Epsilon), "seed": strconv.FormatUint(r.Seed, 10)}
	if r.EpisodeSteps > 0 {
		about["episode_steps"] = strconv.Itoa(r.EpisodeSteps)
	}
	return &episode.Header{Env: r.Env, Options: maps.Clone(r.Options), Observation: spec.Observation, Action: spec.Action, Reward: spec.Reward, Metadata: about}
}
