package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/tasks"
	"github.com/burnish-rl/burnish/internal/version"
)

// Random stands for a policy that takes legal actions at random.
const Random = "random"

// Demonstrator stands for the script that does the tasks of tabletop-v0 or the maze, with noise unless it is Greedy.
const Demonstrator = "demonstrator"

// The ways in which a policy's actions are chosen.
const (
	Greedy  = "greedy"
	Sampled = "sampled"
)

// Play is a run of eval, or with a Dataset one of collect.
type Play struct {
	Setup
	// Policy is Random, Demonstrator, a policy's file or an ONNX actor.
	Policy string
	Agent  agent.Options
	// Actions is Greedy or Sampled. Empty means greedy, unless the environment's episodes never end.
	Actions string
	Epsilon float64

	Episodes, Threads int
	Seed              uint64

	// Dataset is the folder to write. A dataset that burnish wrote there is replaced.
	Dataset string
	// Recipes is a folder for the moves that lead to each episode's best state.
	Recipes string
	// Progress is called after each episode.
	Progress func(episodes int, meanReturn float64)
	// Elsewhere, if set, stands in for rollout.Run. It is also told which policy plays.
	Elsewhere func(ctx context.Context, policy string, c rollout.Config, keep func(rollout.Played) error) error
}

// part is a stretch of episodes that one policy plays.
type part struct {
	policy   string
	episodes int
	// about becomes the metadata of each logged episode.
	about map[string]string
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
	r, err := p.playParts(ctx, st, []part{{policy: p.Policy, episodes: p.Episodes}}, nil)
	if r != nil {
		r.Seconds = time.Since(began).Seconds()
	}
	return r, err
}

// playParts plays one part after another, as one run. The quality may be nil.
func (p Play) playParts(ctx context.Context, st *stage, parts []part, quality *report.Quality) (_ *report.Evaluation, err error) {
	r := &report.Evaluation{
		Command: "eval", Version: version.String(), Policy: p.Policy, Environment: st.Environment,
		Actions: Random, Epsilon: p.Epsilon, Seed: p.Seed, Dataset: p.Dataset, Quality: quality,
	}
	if err := st.needReward(); err != nil && p.Dataset == "" {
		return nil, err
	} else if err != nil {
		r.Notes = append(r.Notes, st.Env+" has no reward, so each is marked as unknown")
	}
	sources := make([]*agent.Source, len(parts))
	firsts := make([]rollout.Agent, len(parts))
	for i, part := range parts {
		if sources[i], firsts[i], err = p.cast(ctx, st, part.policy, r); sources[i] != nil {
			defer sources[i].Close()
		}
		if err != nil {
			return nil, err
		}
	}
	r.Notes = distinct(r.Notes)
	if err := p.prepareRecipes(st); err != nil {
		return nil, err
	}

	c := p.rolloutConfig(st, r)
	var w *episode.Writer
	if p.Dataset != "" {
		r.Command, c.Log = "collect", header(st.first.Spec(), r)
		if w, err = episode.Create(p.Dataset, *c.Log); err != nil {
			return nil, err
		}
		defer w.Abort()
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		c.First, c.More = rollout.Player{Env: st.first, Agent: firsts[i]}, p.morePlayers(st, sources[i])
		c.Before, c.Episodes = len(r.Returns), parts[i].episodes
		err = p.play(ctx, c, w, parts[i], r)
	}
	if err != nil && p.Elsewhere != nil { // the finished episodes are kept there, and the next run has them
		return nil, err
	}
	if r.Interrupted = ctx.Err() != nil && len(r.Returns) < p.Episodes; len(r.Returns) == 0 || errors.Is(err, fault.ErrInput) && !r.Interrupted {
		return nil, err
	}
	if w != nil {
		if commitErr := w.Commit(); commitErr != nil {
			return nil, commitErr
		}
	}
	r.SumUp()
	r.Notes = append(r.Notes, p.caveats(st, r)...)
	if r.Interrupted {
		err = nil
	}
	return r, err
}

// cast makes the first thread's agent for a policy. The caller closes the source, if there is one.
func (p Play) cast(ctx context.Context, st *stage, policy string, r *report.Evaluation) (source *agent.Source, first rollout.Agent, err error) {
	switch policy {
	case Random:
		return nil, nil, nil
	case Demonstrator:
		r.Actions = cmp.Or(p.Actions, Sampled)
		first, err = tasks.NewDemonstrator(st.Env, st.first.Spec())
		return nil, first, err
	}
	path, err := p.locate(policy)
	if err != nil {
		return nil, nil, err
	}
	if source, err = agent.Open(path); err != nil {
		return nil, nil, err
	}
	first, err = p.bindFirst(ctx, st, source, r)
	return source, first, err
}

// Stretch plays the episodes of a longer run from one on, and hands each to keep with its log. It writes nothing.
func (p Play) Stretch(ctx context.Context, before int, keep func(rollout.Played) error) error {
	st, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer st.first.Close()
	r := &report.Evaluation{Actions: Random}
	source, first, err := p.cast(ctx, st, p.Policy, r)
	if source != nil {
		defer source.Close()
	}
	if err != nil {
		return err
	}
	c := p.rolloutConfig(st, r)
	c.First, c.More, c.Log = rollout.Player{Env: st.first, Agent: first}, p.morePlayers(st, source), header(st.first.Spec(), r)
	c.Before, c.Episodes = before, p.Episodes
	return rollout.Run(ctx, c, keep)
}

func (p Play) rolloutConfig(st *stage, r *report.Evaluation) rollout.Config {
	return rollout.Config{Tasks: st.tasks, Env: st.Env, Sample: r.Actions == Sampled, Epsilon: p.Epsilon, Seed: p.Seed, Threads: p.Threads, Trails: p.Recipes != ""}
}

func distinct(notes []string) (kept []string) {
	for _, note := range notes {
		if !slices.Contains(kept, note) {
			kept = append(kept, note)
		}
	}
	return kept
}

// morePlayers makes those of the further threads. Without a source they demonstrate, or act at random.
func (p Play) morePlayers(st *stage, source *agent.Source) func(context.Context) (rollout.Player, error) {
	return func(ctx context.Context) (player rollout.Player, err error) {
		if source != nil {
			player.Agent, err = source.Bind(ctx, st.first.Spec(), p.Agent)
		} else if p.Policy == Demonstrator {
			player.Agent, err = tasks.NewDemonstrator(st.Env, st.first.Spec())
		}
		if err != nil {
			return player, err
		}
		player.Env, err = st.make(ctx)
		return player, err
	}
}

func (p Play) play(ctx context.Context, c rollout.Config, w *episode.Writer, part part, r *report.Evaluation) error {
	sum := floats.Sum(r.Returns)
	keep := func(e rollout.Played) error {
		if w != nil {
			if part.about != nil {
				e.Log.Metadata = part.about
			}
			if err := w.Write(e.Log); err != nil {
				return err
			}
		}
		if err := p.saveRecipe(e.Trail, r); err != nil {
			return err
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
	}
	if p.Elsewhere != nil {
		return p.Elsewhere(ctx, part.policy, c, keep)
	}
	return rollout.Run(ctx, c, keep)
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
	switch {
	case p.World != nil:
		notes = append(notes, "a world model is no trained policy: it takes the action with the best predicted reward, and looks no further")
	case p.Dreamt != nil && st.dreamt == nil:
		p = p.Dreamt
	case p.Dreamt != nil: // binding has shown that this is its model
		return nil
	}
	if p.Env != "" && p.Env != st.Env && p.Env != gym.ID(st.Env) && len(p.Heads()) < 2 {
		return append(notes, "the policy was trained on "+p.Env)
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
	if q := r.Quality; q != nil { // Minari's names for the two ends of a normalized score
		about["quality"], about["ref_min_score"], about["ref_max_score"] = q.Name, fmt.Sprint(q.Random), fmt.Sprint(q.Expert.Return)
	}
	return &episode.Header{Env: r.Env, Options: maps.Clone(r.Options), Observation: spec.Observation, Action: spec.Action, Reward: spec.Reward, Metadata: about}
}
