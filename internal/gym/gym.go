// Package gym presents any installed Gymnasium environment as an env.Env. The
// environment runs in a supervised Python process, which needs only the
// gymnasium package. Its spaces are those of a Minari dataset of it.
//
// A name chooses Python code to run, so none may come from a stranger.
package gym

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Prefix begins the name of every environment of this package.
const Prefix = "gym:"

// Names reports whether a name is for this package.
func Names(name string) bool { return strings.HasPrefix(name, Prefix) }

// ID returns the id under which Gymnasium and Minari know an environment. Any other name is its own id.
func ID(name string) string {
	if !Names(name) {
		return name
	}
	return name[strings.LastIndexByte(name, ':')+1:]
}

// Entry returns the entry for a name such as "gym:Hopper-v5" or "gym:module:ID".
// Only Python knows an environment's keyword arguments, so it declares those that are given.
func Entry(name string, given env.Options) env.Entry {
	// No keyword argument has a hyphen, so these hide none.
	options := []env.Option{
		{Name: "action-mask", Default: "true", Help: `keep to info["action_mask"] or action_masks(), if the environment has either`},
		{Name: "time-limit", Default: "5m", Help: "how long making it, a reset or a step may take; 0 is no limit"},
		{Name: "own-process", Default: "false", Help: "never share a Python process with another copy"},
	}
	for _, keyword := range slices.Sorted(maps.Keys(keywords(given))) {
		options = append(options, env.Option{Name: keyword, Help: "a keyword argument of gymnasium.make"})
	}
	return env.Entry{
		Name: name, Help: "a Gymnasium environment, run by Python", Options: options,
		New: func(ctx context.Context, o env.Options) (env.Env, error) {
			c, err := readConfig(name, o)
			if err != nil {
				return nil, err
			}
			return open(ctx, c)
		},
	}
}

// Make is a registry's Make for the names of this package.
func Make(ctx context.Context, name string, options env.Options) (env.Env, error) {
	var r env.Registry
	if err := r.Register(Entry(name, options)); err != nil {
		return nil, err
	}
	return r.Make(ctx, name, options)
}

func keywords(o env.Options) env.Options {
	found := env.Options{}
	for name, value := range o {
		if name != "" && !strings.Contains(name, "-") {
			found[name] = value
		}
	}
	return found
}

// config is what to make. Its exported fields are the body of the request.
type config struct {
	Name      string      `json:"name"`
	Arguments env.Options `json:"arguments"`
	Masked    bool        `json:"masked"`

	limit time.Duration
	alone bool
}

func readConfig(name string, o env.Options) (c config, err error) {
	c = config{Name: strings.TrimPrefix(name, Prefix), Arguments: keywords(o)}
	if parts := strings.Split(c.Name, ":"); len(parts) > 2 || slices.Contains(parts, "") {
		return c, fault.Inputf("write gym:ID, such as gym:Hopper-v5, or gym:MODULE:ID if importing a module registers it")
	}
	if c.limit, err = time.ParseDuration(o["time-limit"]); err != nil || c.limit < 0 {
		return c, fault.Inputf("option time-limit=%q: give a time such as 30s or 10m, or 0 for no limit", o["time-limit"])
	}
	if c.Masked, err = o.Bool("action-mask"); err != nil {
		return c, err
	}
	c.alone, err = o.Bool("own-process")
	return c, err
}
