package learn

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

// reservedSlots bounds the room that is made in advance, so that a large buffer costs memory only as it fills.
const reservedSlots = 4096

// offlineEvaluations is the number of points on the curve of an offline run that has an environment.
const offlineEvaluations = 10

// prepare builds the run, and restores it or writes its first checkpoint.
func (r *run) prepare(ctx context.Context) (err error) {
	c := &r.config
	if err := c.check(); err != nil {
		return err
	}
	if r.values, err = c.Algorithm.Check(c.Settings); err != nil {
		return err
	}
	from, fromName, keep := c.From, cmp.Or(c.FromName, "the policy"), func(s Setting) bool { return s.inherited }
	r.Pretrained = from != nil
	var saved *checkpoint
	if c.Resume {
		if saved, err = readCheckpoint(c.Checkpoint); err != nil {
			return err
		}
		if err := saved.matches(c); err != nil {
			return err
		}
		from, fromName, keep = saved.current, c.Checkpoint, func(Setting) bool { return true }
		r.Pretrained = saved.Pretrained
	}
	if from != nil {
		if err := c.Algorithm.inherit(r.values, from.Settings, fromName, keep); err != nil {
			return err
		}
	}
	r.carry(from)
	if r.offline = c.Algorithm.Offline(r.values); r.online() && c.Algorithm.forData && len(c.Data) > 0 && from == nil {
		r.note("%s also learns from new steps in the environment; give --offline to learn from the data alone", c.Algorithm.Name)
	}
	if err := r.findSpaces(ctx, from, fromName); err != nil {
		return err
	}
	has := traits(r.spaces, r.online(), r.Pretrained)
	has[Sharing] = shares(r.values)
	conditionOnTasks(r.values)
	c.Algorithm.complete(r.values, has)
	r.noteUnread(has)
	if err := r.build(ctx, from, fromName); err != nil {
		return err
	}
	if err := r.assemble(ctx); err != nil || c.Rehearse {
		return err
	}
	if saved != nil {
		return r.restore(ctx, saved)
	}
	if err := r.startFineTuning(ctx); err != nil {
		return err
	}
	if len(r.memory.usable) > 0 {
		r.observe(r.memory.usable)
	}
	if unlabelled := r.labels.unrewarded(); len(unlabelled) > 0 {
		r.observe(unlabelled)
	}
	if err := r.pretrain(ctx); err != nil {
		return err
	}
	return r.save()
}

// noteUnread warns of settings that were given in vain, since the policy and the report list them as if they had counted.
func (r *run) noteUnread(has map[Trait]bool) {
	has[Graphs] = has[Graphs] || r.spaces.Sited() // a site has the width of a node
	for _, s := range r.config.Algorithm.Settings {
		if _, given := r.config.Settings[s.Name]; given && s.Scope != "" && !has[s.Scope] {
			r.note("--%s has no effect on this run: %s reads it only for %s", s.Name, r.config.Algorithm.Name, s.Scope)
		}
	}
}

func (c *Config) check() error {
	switch name := c.Algorithm.Name; {
	case c.Steps <= 0:
		return fault.Inputf("--steps %d: give a number above 0", c.Steps)
	case c.Algorithm.OnPolicy && len(c.Data) > 0:
		return fault.Inputf("%s learns only from steps that its current policy takes, so it cannot use --data; use cql, iql, dqn or sac", name)
	case c.Algorithm.OnPolicy && c.MakeEnv == nil:
		return fault.Inputf("%s needs an environment: give --env", name)
	case c.Algorithm.Offline(c.Settings) && len(c.Data) == 0:
		return fault.Inputf("this run of %s learns from datasets alone, and an environment only evaluates it: give --data", name)
	case c.MakeEnv == nil && len(c.Data) == 0:
		return fault.Inputf("%s has nothing to learn from: give --env, --data or both", name)
	case c.Resume && c.Checkpoint == "":
		return fault.Inputf("there is no checkpoint to resume from")
	}
	return nil
}

// findSpaces takes those of the environment, or else of the first policy, or else of the data.
func (r *run) findSpaces(ctx context.Context, from *policy.Policy, fromName string) (err error) {
	c := &r.config
	if c.MakeEnv == nil {
		if from != nil {
			r.spaces = from.Actor.Spaces
			return checkData(c.Data, r.spaces, fromName)
		}
		r.spaces, err = r.spacesOfData(ctx)
		return err
	}
	if err := r.pool.grow(ctx, 1, c.MakeEnv); err != nil {
		return err
	}
	spec, name := r.pool.envs[0].Spec(), cmp.Or(c.Env, "the environment")
	if r.spaces, err = model.NewSpaces(spec.Observation, spec.Action); err != nil {
		return fault.Inputf("%s: %w", name, err)
	}
	if from != nil {
		if err := from.Fits(spec.Observation, spec.Action); err != nil {
			return fault.Inputf("%s does not fit %s: %w", fromName, name, err)
		}
	}
	return checkData(c.Data, r.spaces, name)
}

// build fills the buffer with the datasets, and then makes the learner, which may depend on them.
func (r *run) build(ctx context.Context, from *policy.Policy, fromName string) error {
	a, scalers := r.config.Algorithm, model.NewScalers(r.spaces, model.Scaling(r.values.Word("scaling")))
	if from != nil {
		scalers = from.Scalers.Clone()
	}
	// Critics that are taken over need the rewards that they learned. PPO's are scaled in a way of its own.
	fresh := from == nil || from.Algorithm != a.Name && (a.OnPolicy || from.Settings["unit-rewards"] != "true")
	if !a.Imitates {
		r.gamma = r.values.Float("gamma")
		if fresh {
			scalers.Reward = model.RewardScaler{Scale: r.values.float64("reward-scale"), Clip: r.values.float64("reward-clip")}
		}
	}
	r.memory = newBuffer(r.spaces, scalers)
	if err := r.chooseHeads(); err != nil {
		return err
	}
	if err := r.load(ctx); err != nil {
		return err
	}
	if err := cmp.Or(r.findHeads(ctx), r.compareHeads(from, fromName)); err != nil {
		return err
	}
	if err := r.findTargets(); err != nil {
		return err
	}
	r.shiftRewards(from, fresh)
	r.scaleRewards(fresh)

	r.source.Seed(r.config.Seed, 0)
	r.rng = rand.New(&r.source)
	r.learner = &Learner{
		Spaces: r.spaces, Values: r.values, Logged: r.sumReturns(), rng: r.rng, from: from, fromName: fromName,
		run: r, resumed: r.config.Resume, tasks: r.heads.names,
		networks: map[string]*model.Network{}, followers: map[*model.Network]*model.Network{},
	}
	if err := a.Build(r.learner); err != nil {
		return err
	}
	r.checkAtoms()
	if a.declares("dr3") && r.values.Float("dr3") > 0 {
		r.learner.addDR3(r.values.Float("dr3"))
	}
	return nil
}

// assemble makes the environments, and reads the settings of the loop.
func (r *run) assemble(ctx context.Context) error {
	c, v := &r.config, r.values
	r.pool.threads = cmp.Or(max(c.Threads, 0), runtime.GOMAXPROCS(0))
	if r.online() && !r.pool.envs[0].Spec().Deterministic {
		// It may be measuring time, which another environment or a spinning thread would spoil.
		r.pool.threads = 1
	}
	nn.SetThreads(r.pool.threads)
	r.batch = &Batch{Tape: nn.NewTape(), Rand: r.rng, meter: &r.Meter}
	r.rate, r.rateDecay = v.Float("learning-rate"), v.Float("rate-decay")
	r.NextSeed, r.Evaluation.Last = firstSeed(c.Seed), -1
	if r.online() {
		r.Lanes, r.evalEvery = make([]lane, v.Int("envs")), int64(v.Int("eval-every"))
		r.explorer = newExplorer(r.learner, len(r.Lanes), c.Steps)
	} else if c.MakeEnv != nil {
		r.evalEvery = cmp.Or(int64(v.Int("eval-every")), max(c.Steps/offlineEvaluations, 1))
		r.judge.envs, r.pool.envs = r.pool.envs, nil
	}
	switch {
	case c.Algorithm.OnPolicy:
		r.feed, r.normalizeRewards = newRollouts(r), v.Bool("normalize-rewards")
	case r.learner.modeller != nil:
		r.feed = newSequences(r)
	default:
		r.feed = newReplay(r)
	}
	if r.online() {
		r.memory.reserve(r.memory.logged + min(r.memory.capacity, reservedSlots))
	}
	return r.pool.grow(ctx, len(r.Lanes), c.MakeEnv)
}
