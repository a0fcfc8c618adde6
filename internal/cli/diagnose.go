package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/experiment"
)

func (a *app) diagnose() *cobra.Command {
	var d experiment.Diagnose
	var how playFlags
	cmd := &cobra.Command{
		Use:   "diagnose DATASET [POLICY]...",
		Short: "Judge a dataset, and policies by it, without the environment",
		Long: `Show a dataset's returns, its coverage of the actions and its faults. Of each policy, say
what return fitted Q evaluation expects, whether its Q-values have diverged, whether it leaves
the data, and what to try. Several policies, or a folder of snapshots, are ranked.`,
		Example: `  burnish diagnose cartpole-random cql.safetensors --report trust.html
  burnish diagnose cartpole-random snapshots -o best.safetensors`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := how.settle(); err != nil {
				return err
			}
			d.Data, d.Policies, d.Actions, d.Agent, d.Entries = args[0], args[1:], how.Actions, how.Agent, burnish.Envs()
			if !cmd.Flag("gamma").Changed {
				d.Gamma = -1
			}
			if d.TimeLimit = max(d.TimeLimit, 0); !cmd.Flag("time-limit").Changed {
				d.TimeLimit = -1
			}
			a.console.sayOnInterrupt("stopping with the policies that have been judged; interrupt again to stop at once")
			d.Progress = a.console.followCount("judging", "policies")
			result, err := d.Run(cmd.Context())
			a.console.endBar()
			if result == nil {
				return err
			}
			return cmp.Or(err, a.printEvidence(result))
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringVar(&d.Report, "report", "", reportUsage)
		f.StringVarP(&d.Output, "output", "o", "", "copy the policy that ranks first to `FILE`")
		f.Var((*chance)(&d.Gamma), "gamma", "the discount `X` of returns (default the first policy's, or 0.99; less for short episodes that are cut)")
		f.Var((*counter)(&d.Steps), "steps", "`N` gradient steps to evaluate a policy (default 8000; 2000 for images; 600 for graphs)")
		f.Var((*stepLimit)(&d.TimeLimit), "time-limit", "take an episode of `N` steps that is marked terminal as cut short (default the first policy's)")
		f.BoolVar(&d.DropLast, "drop-last", false, "leave out the last step of an episode that was cut short")
		seedFlag(f, &d.Seed)
		jobsFlag(f, &d.Threads)
	}}, flagGroup{"Flags for the policies", how.choiceFlags})
	cmd.AddCommand(a.diagnoseFitting())
	return cmd
}
