package leaderboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
)

// RandomSearch stands for the policy that is a Search.
const RandomSearch = "search"

// Evaluate runs a policy on each of some programs, one run at a time, since each is timed.
type Evaluate struct {
	// Play gives the environment, the policy, the seed and the threads. Its Policy may be RandomSearch.
	Play experiment.Play
	Search
	// Limit keeps the first programs, and Repeats is the number of runs on each.
	Limit, Repeats int
	Files
	// Seeking says that the best passes are wanted, rather than a fair score. An interrupt
	// then keeps the run that it cuts short, and the results are still validated.
	Seeking    bool
	NoValidate bool
	Progress   func(Progress)
}

// Evaluation is the outcome of an Evaluate.
type Evaluation struct {
	Heading
	Policy string `json:"policy"`
	// Actions is "greedy", "sampled" or "random".
	Actions string `json:"actions"`
	Seed    uint64 `json:"seed"`
	// Effort is of this run's searches, and Resumed counts the rows of earlier runs.
	Effort  *Effort `json:"search,omitempty"`
	Resumed int     `json:"resumed"`
	Planned int     `json:"planned"`
	// Skipped has the programs that could not be loaded, and so have no row.
	Skipped []string `json:"skipped,omitempty"`

	Output  string   `json:"output,omitempty"`
	Bitcode []string `json:"bitcode,omitempty"`
	Summary
	Results    []Row       `json:"results"`
	Validation *Validation `json:"validation,omitempty"`
}

// evaluator is an Evaluate under way.
type evaluator struct {
	Evaluate
	board  *board
	agent  rollout.Agent
	result *Evaluation
	// unloadable says why the first program was skipped.
	unloadable error
}

// Run stores each row when its run ends. If there are any, it returns them also with an error.
func (e Evaluate) Run(ctx context.Context) (_ *Evaluation, err error) {
	var source *agent.Source
	if e.Play.Policy != RandomSearch && e.Play.Policy != experiment.Random {
		if source, err = agent.Open(e.Play.Policy); err != nil {
			return nil, err
		}
		defer source.Close()
		e.Inputs = append(slices.Clip(e.Inputs), e.Play.Policy)
	}
	r, err := e.start(ctx, source)
	if err != nil {
		return nil, err
	}
	defer r.board.session.Close()
	programs, err := r.board.programs(e.Limit)
	if err != nil {
		return nil, err
	}
	out, err := e.claim(programs)
	if err != nil {
		return nil, err
	}
	defer out.unlock()
	if err := r.board.resolveAll(out.rows, true); err != nil { // they name only this run's programs
		return nil, err
	}

	err = r.runAll(ctx, programs, out)
	if len(out.rows) == 0 {
		return nil, cmp.Or(ctx.Err(), err, r.unloadable)
	}
	result := r.result
	if result.Interrupted = ctx.Err() != nil; result.Interrupted {
		err = nil
	}
	if saveErr := out.save(); saveErr != nil {
		err = saveErr
	} else {
		result.Output = e.Output
	}
	result.Results, result.Summary = out.rows, summarize(out.rows)
	if e.Seeking {
		ctx = context.WithoutCancel(ctx)
	}
	if err != nil || ctx.Err() != nil {
		return result, err
	}
	if err = r.finish(ctx, out); err == nil && r.unloadable != nil {
		err = fmt.Errorf("%d of the %d programs were left out; the first: %w", len(result.Skipped), len(programs), r.unloadable)
	}
	return result, err
}

// start opens the environment with the observation that the policy reads.
func (e Evaluate) start(ctx context.Context, source *agent.Source) (_ *evaluator, err error) {
	setup, defaults := e.Play.Setup, env.Options{}
	if source == nil {
		defaults["observation"] = "none"
	} else if setup.Env == "" {
		setup.Env = "llvm-autophase-ic-v0"
		if p := source.Policy; p != nil && slices.Equal(p.Actor.Spaces.Action.Labels, passes.Names()) {
			defaults["observation"] = p.Observation().Name
		}
	}
	if !e.Seeking {
		defaults["cache"] = "false" // or a repeat would be timed on what the first run found
	}
	if e.Play.Policy == RandomSearch {
		setup.EpisodeSteps = cmp.Or(setup.EpisodeSteps, -1) // patience ends an episode
	} else if setup.EpisodeSteps < 0 {
		return nil, fault.Inputf("no action ends an episode, so --episode-steps cannot be 0")
	}
	if fallback := corpus.Builtin; len(setup.Tasks) == 0 {
		if e.Seeking {
			fallback = corpus.Default
		}
		setup.Tasks = []string{cmp.Or(setup.Options["task"], fallback)}
	}
	b, err := open(ctx, setup, defaults)
	if err != nil {
		return nil, err
	}
	r := &evaluator{Evaluate: e, board: b, result: &Evaluation{
		Heading: b.heading("llvm leaderboard"), Policy: e.Play.Policy, Actions: experiment.Random, Seed: e.Play.Seed,
	}}
	if e.Seeking {
		r.result.Command = "llvm search"
	}
	if err = b.NeedReward(); err == nil && source != nil {
		r.agent, r.result.Actions, r.result.Notes, err = b.Bind(ctx, e.Play, source)
	}
	if err != nil {
		_ = b.session.Close() // no episode has begun
		return nil, err
	}
	return r, nil
}

// runAll goes round the programs, so that a run that is stopped has treated them alike.
func (r *evaluator) runAll(ctx context.Context, programs []*corpus.Program, out *output) error {
	had, planned := map[string]int{}, 0
	for _, row := range out.rows {
		had[row.Benchmark]++
	}
	for _, p := range programs {
		planned += max(r.Repeats, had[p.Name])
	}
	r.result.Resumed, r.result.Planned = len(out.rows), planned
	for repeat := range r.Repeats {
		for _, p := range programs {
			if repeat < had[p.Name] {
				continue
			}
			seed := xxh3.HashStringSeed(fmt.Sprint(BaseName(p.Name), " ", repeat), r.Play.Seed)
			row, err := r.runOne(ctx, seed, Progress{Done: len(out.rows), Total: r.result.Planned, Benchmark: p.Name})
			if errors.Is(err, fault.ErrInput) && ctx.Err() == nil { // one file that does not compile is no reason to give up a corpus
				r.result.Skipped, r.unloadable = append(r.result.Skipped, p.Name), cmp.Or(r.unloadable, err)
				r.result.Planned, had[p.Name] = r.result.Planned-(r.Repeats-repeat), r.Repeats
				continue
			}
			if err == nil && (ctx.Err() == nil || r.Seeking) {
				err = out.add(row)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// runOne starts the clock after the reset, which compiles the program and its baseline.
func (r *evaluator) runOne(ctx context.Context, seed uint64, at Progress) (Row, error) {
	e := r.board.session
	if at.Stage = "playing"; r.Play.Policy == RandomSearch {
		at.Stage = "searching"
	}
	r.Progress(at)
	first, err := e.Reset(ctx, env.Start{Task: at.Benchmark})
	if err != nil {
		return Row{}, err
	}
	began := time.Now()
	if r.Play.Policy == RandomSearch {
		err = r.search(ctx, seed, at)
	} else {
		err = rollout.Run(ctx, rollout.Config{
			First:  rollout.Player{Env: started{e, first}, Agent: r.agent},
			Sample: r.result.Actions == experiment.Sampled, Epsilon: r.Play.Epsilon, Episodes: 1, Seed: seed,
		}, func(rollout.Played) error { return nil })
	}
	if err != nil {
		return Row{}, fmt.Errorf("%s: %w", at.Benchmark, err)
	}
	return RowOf(context.WithoutCancel(ctx), e, time.Since(began))
}

func (r *evaluator) search(ctx context.Context, seed uint64, at Progress) error {
	began := time.Now()
	spent, err := r.run(ctx, r.board.session, seed, r.Play.Threads, func(seen Effort, best float64) {
		at.Effort, at.Best, at.Share = seen, best, 0
		if r.Steps > 0 {
			at.Share = float64(seen.Steps) / float64(r.Steps)
		}
		if budget := r.budget(); budget > 0 {
			at.Share = min(max(at.Share, time.Since(began).Seconds()/budget.Seconds()), 1)
		}
		r.Progress(at)
	})
	sum := cmp.Or(r.result.Effort, &Effort{})
	r.result.Effort = &Effort{sum.Steps + spent.Steps, sum.Episodes + spent.Episodes, sum.Failed + spent.Failed}
	return err
}

// started is an environment whose episode has just begun, so that a Reset costs nothing.
type started struct {
	env.Env
	first env.Step
}

func (s started) Reset(context.Context, env.Start) (env.Step, error) { return s.first, nil }

// finish validates the rows, and writes the bitcode of those that are valid.
func (r *evaluator) finish(ctx context.Context, out *output) error {
	if r.NoValidate {
		return nil
	}
	v, err := Validate{Threads: r.Play.Threads, Progress: r.Progress}.replayAll(ctx, r.board, out.rows)
	if err != nil {
		return err
	}
	r.result.Validation, r.result.Interrupted = &v, r.result.Interrupted || ctx.Err() != nil
	if v.RewardsDiffer > 0 && r.result.Resumed > 0 {
		r.result.notef("%s", r.board.whyRewardsDiffer())
	}
	r.result.Bitcode, err = out.writeBitcode(ctx, v.Verdicts)
	if v.Failed > 0 {
		return cmp.Or(err, v.Err())
	}
	return err
}
