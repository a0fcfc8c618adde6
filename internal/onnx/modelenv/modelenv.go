// Package modelenv presents ONNX models as the environment onnx-v0, with the
// actions, masks and rewards of section 3.2 of the XFlowRL thesis. It knows no
// learner, and leaves episodes to the adapter in package target.
package modelenv

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/target"
)

// Name is the environment's.
const Name = "onnx-v0"

// Entry registers the environment.
func Entry() env.Entry {
	return env.Entry{
		Name: Name,
		Help: "rewrite an ONNX graph, one rule at one location in each step, so that it runs faster",
		Options: []env.Option{
			{Name: "task", Default: "zoo:squeezenet1.1", Help: "the model when a reset names none: an ONNX file or zoo:NAME, and after it any --shape or --inputs"},
			{Name: "shape", Help: "the sizes of that model's inputs, as NAME=1x3x224x224 with semicolons between"},
			{Name: "inputs", Help: "an .npz file of inputs for that model"},
			{Name: "observation", Default: onnx.GraphObservation, Help: "the observation of every step, or none"},
			{Name: "reward", Default: "time", Help: "the reward of every step, or none"},
			{Name: "alpha", Default: "0.8", Help: "the weight of milliseconds in time-and-memory"},
			{Name: "beta", Default: "0.2", Help: "the weight of megabytes in time-and-memory"},
			{Name: "illegal-reward", Default: "-100", Help: "the reward for a masked action"},
			{Name: "locations", Default: "200", Help: "the most locations offered for one rule"},
			{Name: "everywhere", Default: "true", Help: "where a rule has several sites, its first location stands for all of them"},
			{Name: "max-steps", Default: "100", Help: "the number of actions after which an episode is truncated; 0 is no limit"},
			{Name: "threads", Default: "1", Help: "ONNX Runtime's threads within an operator"},
			{Name: "portable", Default: "false", Help: "leave out the rules whose benefit depends on the hardware"},
			{Name: "generated", Default: "true", Help: "offer the generated rules besides the written ones"},
			{Name: "rules", Help: "files of your own rules, with semicolons between; they are verified first"},
			{Name: "cache", Default: "true", Help: "keep the costs of states between runs"},
			{Name: "keep-open", Default: "32", Help: "the number of unused models that stay loaded, each with a worker process"},
			{Name: "worker", Help: "a burnish binary for the workers to run, in place of this program"},
		},
		New: func(ctx context.Context, o env.Options) (env.Env, error) {
			generated, err := o.Bool("generated")
			if err != nil {
				return nil, err
			}
			table := onnx.ShippedRules(generated)
			own, err := onnx.UsersRules(ctx, table, RuleFiles(o["rules"]), rulefile.Options{Binary: o["worker"]})
			if err != nil {
				return nil, err
			}
			return build(o, append(table, own...))
		},
	}
}

// RuleFiles lists the files that the option rules names.
func RuleFiles(option string) []string {
	return strings.FieldsFunc(option, func(r rune) bool { return r == ';' })
}

// settings are the options that are not text.
type settings struct {
	alpha, beta, illegalReward             float64
	locations, maxSteps, threads, keepOpen int
	portable, everywhere, cache            bool
}

func parse(o env.Options) (s settings, first error) {
	note := func(err error) {
		if first == nil {
			first = err
		}
	}
	number := func(name string) float64 {
		x, err := o.Float(name)
		note(err)
		return x
	}
	whole := func(name string, low, high int) int {
		n, err := o.Int(name, low, high)
		note(err)
		return n
	}
	flag := func(name string) bool {
		b, err := o.Bool(name)
		note(err)
		return b
	}
	if o["task"] == "" {
		note(fault.Inputf(`option task="": give an ONNX file, or zoo:NAME`))
	}
	s = settings{
		alpha: number("alpha"), beta: number("beta"), illegalReward: number("illegal-reward"),
		locations: whole("locations", 1, 1<<16), maxSteps: whole("max-steps", 0, math.MaxInt32),
		threads: whole("threads", 1, 1024), keepOpen: whole("keep-open", 0, 1024),
		portable: flag("portable"), everywhere: flag("everywhere"), cache: flag("cache"),
	}
	return s, first
}

func build(o env.Options, table []rewrite.Rule) (env.Env, error) {
	s, err := parse(o)
	if err != nil {
		return nil, err
	}
	options := onnx.Options{Rules: table, Portable: s.portable, EverySite: true, SingleSites: !s.everywhere, Remember: s.cache}
	options.Runtime.Threads, options.Runtime.Binary = s.threads, o["worker"]
	models := borrow(options, s.keepOpen)
	chosen := func(option string) string {
		if o[option] == "none" {
			return ""
		}
		return o[option]
	}
	config := s.config(table)
	config.Release, config.Close = models.release, models.giveBack
	config.Load = func(ctx context.Context, start env.Start) (target.State, string, error) {
		name := cmp.Or(start.Task, o["task"])
		task, err := ParseTask(name)
		if err != nil {
			return nil, "", err
		}
		if name == o["task"] {
			task = task.with(o["shape"], o["inputs"])
		}
		first, err := models.load(ctx, task)
		return first, name, err
	}
	config.Observation, config.Reward = chosen("observation"), chosen("reward")
	e, err := target.NewEnv(config)
	if err != nil {
		return nil, errors.Join(err, models.giveBack())
	}
	lowered := objective.Seconds
	if config.Reward == "time-and-memory" {
		lowered = config.Reward
	}
	return env.TimeLimit(objective.Label(e, lowered, nil), s.maxSteps), nil
}

func (s settings) config(table []rewrite.Rule) target.EnvConfig {
	return target.EnvConfig{
		Actions: actions(table, s.portable), Locations: s.locations, Stop: onnx.NoOp, IllegalReward: s.illegalReward, MaskFailed: true,
		Observations: onnx.Observations(), Rewards: rewards(s.alpha, s.beta), Metrics: true,
	}
}

// Config gives the spaces and rewards that the environment has by default,
// with an action for each of a user's own rules, and no Load.
func Config(own ...rewrite.Rule) target.EnvConfig {
	o := env.Options{}
	for _, option := range Entry().Options {
		o[option.Name] = option.Default
	}
	s, _ := parse(o) // the defaults are valid
	table := rules.All()
	for _, rule := range own {
		// A run without the generated rules may take some of them from a file.
		if !slices.ContainsFunc(table, func(r rewrite.Rule) bool { return r.Name == rule.Name }) {
			table = append(table, rule)
		}
	}
	config := s.config(table)
	config.Observation, config.Reward = o["observation"], o["reward"]
	return config
}

// Recorded is Config as a search is recorded. Its observation is small, and its reward means the same in every model.
func Recorded(own ...rewrite.Rule) target.EnvConfig {
	config := Config(own...)
	config.Observation, config.Reward = onnx.MovesObservation, "time-share"
	return config
}

// RecordedScale is Recorded's reward for a fall of 1 in the objective.
func RecordedScale(start target.Cost) float64 { return 1 / start.Objective }

// RewardScale is the default reward for a fall of 1 in the objective: a second in milliseconds.
func RewardScale(target.Cost) float64 { return 1e3 }

// AsEnv turns a search's state into the environment's.
func AsEnv(s target.State) target.State { return onnx.EverySite{State: s.(*onnx.State)} }

// actions gives each variant of a rule its own action: as locations, two
// variants at one site would look the same to an agent.
func actions(table []rewrite.Rule, portable bool) (names []string) {
	for _, r := range table {
		if !r.Class.Searched() || portable && r.Class == rewrite.Hardware {
			continue
		}
		if r.Args == nil {
			names = append(names, r.Name)
		}
		for _, arg := range r.Args {
			names = append(names, target.Move{Name: r.Name, Arg: arg}.String())
		}
	}
	return names
}

func rewards(alpha, beta float64) []target.Reward {
	weighted := func(perMillisecond, perMegabyte float64) func(context.Context, target.State) (float64, error) {
		return func(ctx context.Context, s target.State) (float64, error) {
			cost, err := s.Cost(ctx)
			return perMillisecond*cost.Metrics[onnx.Time]*1e3 + perMegabyte*cost.Metrics[onnx.MemoryTraffic]/1e6, err
		}
	}
	milliseconds := weighted(1, 0)
	return []target.Reward{
		{Name: "time", Help: "the fall in estimated run time, in milliseconds", Cost: milliseconds},
		{Name: "time-and-memory", Help: "alpha × time + beta × the fall in memory traffic, in megabytes", Cost: weighted(alpha, beta)},
		{Name: "time-share", Help: "time as a share of the first state's run time, to compare across models", Cost: milliseconds, Scale: milliseconds},
	}
}
