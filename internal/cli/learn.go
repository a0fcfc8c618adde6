package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/adapt"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/report"
)

func (a *app) learn() *cobra.Command {
	var o adapt.Options
	var chosen selection
	var undo, reset bool
	cmd := &cobra.Command{
		Use:   "learn",
		Short: "Get better at your own code and models, from the searches so far",
		Long: `burnish optimize and burnish cc record every search. This learns from those records
which moves pay on your inputs. It holds some inputs back, searches them again with
and without what it has learned, and adopts that only if the results are better.

It changes none of your files, and is safe beside a running build. Ctrl-C leaves
everything as it was.`,
		Example: `  burnish learn
  burnish learn --dry-run --input ~/work/firmware
  burnish dataset merge ci.db && burnish learn
  burnish learn --undo`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Filter = chosen.Filter; undo || reset {
				return a.unlearn(cmd.Flags(), o, reset)
			}
			a.console.sayOnInterrupt("stopping; what has not been tested is not adopted")
			o.Progress, o.Warn = a.console.followLesson(), func(message string) { a.console.say("warning: " + message) }
			r, err := adapt.Run(cmd.Context(), o)
			a.console.endBar()
			// An error says all that there is to say, unless another target has got further.
			if r == nil || err != nil && !a.json && !slices.ContainsFunc(r.Targets, func(l *report.Lesson) bool { return l.Overall != nil }) {
				return err
			}
			return cmp.Or(err, a.printEvidence(r))
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.BoolVar(&undo, "undo", false, "take back the last change")
		f.BoolVar(&reset, "reset", false, "go back to what burnish came with; --undo takes that back too")
		f.BoolVar(&o.DryRun, "dry-run", false, "learn and test, and adopt nothing")
		f.Var((*budget)(&o.Budget), "budget", fmt.Sprintf("`TIME` for the whole run (default %.0fm)", adapt.DefaultBudget.Minutes()))
		jobsFlag(f, &o.Jobs)
		f.StringVar(&o.Clang, "clang", "", clangUsage)
		f.StringVar(&o.Library, "ort-lib", "", ortLibUsage)
	}}, flagGroup{"Flags that choose runs", func(f *pflag.FlagSet) {
		chosen.filterFlags(f)
		f.StringArrayVar(&o.Stores, "store", nil, "read this `FILE`, such as another machine's store, in place of your own; repeatable")
	}}, flagGroup{"Flags for experiments", func(f *pflag.FlagSet) {
		f.Var((*counter)(&o.Steps), "steps", "train for `N` steps")
		f.Var((*counter)(&o.Evals), "evals", "stop each search after `N` candidates")
		seedFlag(f, &o.Seed)
		f.StringVarP(&o.Output, "output", "o", "", "also write the new policy to `FILE`, adopted or not")
	}})
	return cmd
}

func (a *app) unlearn(flags *pflag.FlagSet, o adapt.Options, reset bool) (err error) {
	own := "undo"
	if reset {
		own = "reset"
	}
	flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{own, "target", "dry-run", "json", "events"}, f.Name) {
			err = fault.Inputf("--%s goes only with --target and --dry-run; leave out --%s", own, f.Name)
		}
	})
	if err != nil {
		return err
	}
	r, err := adapt.Undo(o.Filter.Target, reset, o.DryRun)
	if err != nil {
		return err
	}
	return a.printEvidence(r)
}

// followLesson starts the bar of `burnish learn`, and returns its Progress callback.
func (c *console) followLesson() func(stage string, done, total int) {
	state := &latest[frame]{value: frame{label: "reading runs"}}
	c.startBar(state.get)
	return func(stage string, done, total int) {
		state.set(frame{label: stage, detail: fmt.Sprintf("%d/%d", done, total), done: float64(done) / float64(max(total, 1))})
	}
}
