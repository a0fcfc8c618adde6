package dream

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

// Prefix and a world model's file name an environment.
const Prefix = "world:"

// The options of such an environment, and the values of Starts.
const (
	Temperature = "temperature"
	Starts      = "starts"
	maxSteps    = "max-steps"

	first    = "first"
	Anywhere = "anywhere"
)

const (
	defaultTemperature, mostTemperature = 1, 100
	temperatureHelp                     = "how random a dream is: it divides the mixture's logits and multiplies its variances; 0 takes the likeliest step"
)

// File gives the file in an environment's name, and reports whether it is that of a world model.
func File(name string) (string, bool) {
	if path, found := strings.CutPrefix(name, Prefix); found {
		return path, true
	}
	return "", false
}

// Load reads a world model. Every error is an input error that names the file.
func Load(path string) (*policy.Policy, error) {
	if path == "" {
		return nil, fault.Inputf("no world model is named; give the file that `burnish train world-model` wrote")
	}
	p, err := policy.Load(path)
	if err == nil && p.World == nil {
		err = fault.Inputf("%s: it is a policy that %s trained, and not a world model; give the file that `burnish train world-model` wrote", path, p.Algorithm)
	}
	return p, err
}

// Entry describes the world model in a file as an environment, and returns what reads that file once.
func Entry(path string) (env.Entry, func() (*policy.Policy, error)) {
	load := sync.OnceValues(func() (*policy.Policy, error) { return Load(path) })
	return env.Entry{
		Name: Prefix + path, Help: "a world model, in which no step is real",
		Options: []env.Option{
			{Name: Temperature, Default: fmt.Sprint(defaultTemperature), Help: temperatureHelp},
			{Name: Starts, Default: first, Help: "the real states that episodes start in: the first of an episode, or anywhere in one"},
			{Name: maxSteps, Default: "0", Help: "the number of actions after which an episode is truncated; 0 is what the real episodes suggest"},
		},
		New: func(_ context.Context, o env.Options) (env.Env, error) {
			options, err := parse(o)
			if err != nil {
				return nil, err
			}
			p, err := load()
			if err != nil {
				return nil, err
			}
			e, err := p.World.Env(options)
			if err != nil {
				return nil, err
			}
			return e, nil
		},
	}, load
}

func parse(o env.Options) (options world.Options, err error) {
	temperature, err := o.Float(Temperature)
	if err != nil || temperature < 0 || temperature > mostTemperature {
		return options, fault.Inputf("option %s=%q: give a number from 0 to %d", Temperature, o[Temperature], mostTemperature)
	}
	if o[Starts] != first && o[Starts] != Anywhere {
		return options, fault.Inputf("option %s=%q: give %s or %s", Starts, o[Starts], first, Anywhere)
	}
	horizon, err := o.Int(maxSteps, 0, math.MaxInt32)
	return world.Options{Temperature: float32(temperature), Anywhere: o[Starts] == Anywhere, Horizon: horizon}, err
}

// Make makes the world model in a file as an environment.
func Make(ctx context.Context, path string, options env.Options) (env.Env, error) {
	var r env.Registry
	entry, _ := Entry(path)
	if err := r.Register(entry); err != nil {
		return nil, err
	}
	return r.Make(ctx, entry.Name, options)
}
