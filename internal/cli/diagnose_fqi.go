package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/fqi"
)

func (a *app) diagnoseFitting() *cobra.Command {
	s := experiment.Fitting{Study: fqi.Study{Iterations: 60, Seeds: 3}}
	var where envFlags
	var methods, distributions, stops []string
	cmd := &cobra.Command{
		Use:   "fqi --env ENV",
		Short: "Compare fitted Q-iteration with the true values of a tabular task",
		Long: `Run fitted Q-iteration where Q* is known, to tell apart the errors that come from
the network, from the distribution of the data, and from having few samples.

Every combination of the variants' flags is run. Ctrl-C keeps those that have finished.`,
		Example: `  burnish diagnose fqi --env gridworld-v0 --option observation=random --distribution all --report shift.html
  burnish diagnose fqi --env tabular-pendulum-v0 --hidden 4,4 --hidden 64,64 --hidden table --project
  burnish diagnose fqi --env cliffwalk-v0 --method sampled,replay --samples 32,256 --early-stop all`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := required(cmd, "env"); err != nil {
				return err
			}
			if s.Setup, err = where.setup(); err != nil {
				return err
			}
			if slices.Min(s.Samples) < 1 || slices.Min(s.GradientSteps) < 1 {
				return fault.Inputf("--samples and --gradient-steps take whole numbers of at least 1")
			}
			s.Methods, s.Distributions, s.Stops = picked(methods, fqi.Methods), picked(distributions, fqi.Distributions), picked(stops, fqi.Stops)
			s.Progress = a.console.followCount("iterating", "runs")
			result, err := s.Run(cmd.Context())
			a.console.endBar()
			if result == nil {
				return err
			}
			return cmp.Or(err, a.printEvidence(result))
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringVar(&where.Env, "env", "", "a tabular environment's `NAME`")
		f.StringArrayVar(&where.options, "option", nil, optionUsage)
		f.Float64Var(&s.Gamma, "gamma", 0.95, "the discount `X`")
		f.Var((*counter)(&s.Iterations), "iterations", "`N` backups in each run")
		f.Var((*counter)(&s.Seeds), "seeds", "`N` runs of each variant, with seeds that count up from --seed")
		seedFlag(f, &s.Seed)
		f.BoolVar(&s.Project, "project", false, "also fit each network to Q* itself")
		jobsFlag(f, &s.Threads)
		f.StringVar(&s.Report, "report", "", reportUsage)
	}}, flagGroup{"Flags for the variants", func(f *pflag.FlagSet) {
		f.StringSliceVar(&methods, "method", nil, "a `LIST` of exact, sampled and replay, or all (default exact)")
		f.StringSliceVar(&distributions, "distribution", nil, "a `LIST` of uniform, prioritized, replay, replay10, random, on-policy and optimal, or all (default uniform)")
		f.StringArrayVar(&s.Networks, "hidden", []string{"64,64"}, "`WIDTHS` of the hidden layers, or table; repeatable")
		f.IntSliceVar(&s.Samples, "samples", []int{64}, "a `LIST` of the transitions that an iteration draws")
		f.IntSliceVar(&s.GradientSteps, "gradient-steps", []int{30}, "a `LIST` of the gradient steps in an iteration")
		f.StringSliceVar(&stops, "early-stop", nil, "a `LIST` of the oracles that choose among those steps: none, bellman and return, or all (default none)")
	}})
	return cmd
}

// picked is the first of the choices if none is named, and all of them for "all".
func picked[T ~string](names []string, choices []T) (list []T) {
	if len(names) == 0 {
		return choices[:1]
	}
	for _, name := range names {
		if name == "all" {
			list = append(list, choices...)
		} else {
			list = append(list, T(name))
		}
	}
	return list
}

// followCount is followReturn for work that has no return, and that learns its size once it has begun.
func (c *console) followCount(label, unit string) func(done, total int) {
	var follow func(int, float64, bool)
	return func(done, total int) {
		if follow == nil {
			follow = c.followReturn(label, total, unit)
		}
		follow(done, 0, false)
	}
}
