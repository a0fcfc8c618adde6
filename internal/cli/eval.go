package cli

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
)

func (a *app) eval() *cobra.Command {
	var p playFlags
	cmd := &cobra.Command{
		Use:   "eval POLICY|random --env ENV --episodes N",
		Short: "Measure a policy's return",
		Long: `Play a policy, an ONNX actor or random legal actions, and print the mean return
with its standard error. One seed gives every policy the same episodes, and
none that training plays.`,
		Example: `  burnish eval cartpole.safetensors --env CartPole-v1 --episodes 100
  burnish eval random --env llvm-autophase-ic-v0 --task builtin-v0 --episodes 28 --json`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.Policy = args[0]
			return a.play(cmd, &p, "env", "episodes")
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		p.episodeFlags(f)
		f.StringVar(&p.Recipes, "recipes", "", "save in this `FOLDER` the moves up to each episode's best state, for optimize --recipe")
	}}, p.where.group(true), flagGroup{"Flags for the policy", p.policyFlags})
	return cmd
}

func (a *app) collect() *cobra.Command {
	var p playFlags
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "collect ENV [--policy random|FILE | --quality GRADE] --episodes N -o DATASET_DIR",
		Short: "Log episodes as a dataset",
		Long: `Play a policy, an ONNX actor or random legal actions, and write the episodes as a
dataset in Minari's layout, with their masks, tasks and last observations.

With --quality, a teacher is trained first, and plays as it was along the way:
  medium   halfway from random actions to its best
  replay   from its first step to medium
  expert   at its best
  mixed    a third each of random, medium and expert episodes

Ctrl-C keeps the episodes that are finished. With --cluster they stay there, and the
same command goes on.`,
		Example: `  burnish collect CartPole-v1 --episodes 200 -o cartpole-random
  burnish collect CartPole-v1 --policy cartpole.safetensors --epsilon 0.1 --episodes 50 -o cartpole-expert
  burnish collect Pendulum-v1 --quality medium --teacher pendulum-teacher --episodes 100 -o pendulum-medium`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.where.Env = args[0]
			if cmd.Flags().Changed("quality") && cmd.Flags().Changed("policy") {
				return fault.Inputf("--policy and --quality each say who plays; give one of them")
			}
			if p.Quality == "" && (p.Teacher != "" || p.TeacherSteps != 0 || cmd.Flags().Changed("quality")) {
				return fault.Inputf("the quality is missing; give --quality and one of %s", strings.Join(experiment.Qualities, ", "))
			}
			if record.IsCSV(p.Dataset) {
				return fault.Inputf("%s: collect writes a folder; name one, and make CSV of it with `burnish dataset export FOLDER -o FILE.csv`", p.Dataset)
			}
			if err := record.KeepOutput(p.Dataset, overwrite); err != nil {
				return err
			}
			return a.play(cmd, &p, "episodes", "output")
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.StringVarP(&p.Dataset, "output", "o", "", "the dataset's `FOLDER`")
		f.BoolVar(&overwrite, "overwrite", false, "replace a dataset that burnish wrote there")
		p.episodeFlags(f)
	}}, p.where.group(false), flagGroup{"Flags for the policy", func(f *pflag.FlagSet) {
		f.StringVar(&p.Policy, "policy", experiment.Random, "the `FILE` of a policy or an ONNX actor; in tabletop-v0 and point-maze-v0 also demonstrator, a noisy script")
		p.policyFlags(f)
	}}, flagGroup{"Flags for a teacher", func(f *pflag.FlagSet) {
		f.StringVar(&p.Quality, "quality", "", "the `GRADE` of the episodes: "+strings.Join(experiment.Qualities, ", "))
		f.StringVar(&p.Teacher, "teacher", "", "a `FOLDER` that train --snapshots wrote, or a new one to keep the teacher in")
		f.Var((*counter)(&p.TeacherSteps), "teacher-steps", "train the teacher for `N` steps (default 100000; 400000 for images; 20000 for continuous actions; 4000 for graphs)")
	}})
	p.cluster = addClusterFlags(cmd, "play the episodes on the workers of the cluster at `URL`")
	return cmd
}

// playFlags are those that eval and collect share.
type playFlags struct {
	experiment.Graded
	where          envFlags
	greedy, sample bool
	// cluster is nil but for collect.
	cluster *clusterFlags
}

func (p *playFlags) episodeFlags(f *pflag.FlagSet) {
	f.Var((*counter)(&p.Episodes), "episodes", "play `N` episodes, taking the tasks in turn")
	seedFlag(f, &p.Seed)
	jobsFlag(f, &p.Threads)
}

func (p *playFlags) policyFlags(f *pflag.FlagSet) {
	p.choiceFlags(f)
	f.Var((*chance)(&p.Epsilon), "epsilon", "replace this `SHARE` of the actions by random legal ones")
}

// choiceFlags say how a policy's output becomes an action.
func (p *playFlags) choiceFlags(f *pflag.FlagSet) {
	f.BoolVar(&p.greedy, "greedy", false, "take the best action (the default, but for LLVM)")
	f.BoolVar(&p.sample, "sample", false, "draw each action from the policy's distribution")
	f.StringVar(&p.Agent.Actions, "onnx-actions", "", "`HOW` an ONNX actor's continuous output becomes an action: clip, or scale from [-1, 1] (default scale after a Tanh)")
	f.StringVar(&p.Agent.Library, "ort-lib", "", ortLibUsage)
}

// settle completes Play from the flags.
func (p *playFlags) settle() (err error) {
	switch how := p.Agent.Actions; {
	case how != "" && how != "auto" && how != "clip" && how != "scale":
		return fault.Inputf("--onnx-actions %q: give clip or scale", how)
	case p.greedy && p.sample:
		return fault.Inputf("--greedy and --sample contradict each other; give one of them")
	case p.greedy:
		p.Actions = experiment.Greedy
	case p.sample:
		p.Actions = experiment.Sampled
	}
	p.Setup, err = p.where.setup()
	return err
}

func (a *app) play(cmd *cobra.Command, p *playFlags, needed ...string) error {
	if err := required(cmd, needed...); err != nil {
		return err
	}
	if err := p.settle(); err != nil {
		return err
	}
	p.Stage = func(label string, total int, unit string) func(int, float64) {
		a.console.endBar()
		follow := a.console.followReturn(label, total, unit)
		return func(done int, mean float64) { follow(done, mean, !math.IsNaN(mean)) }
	}
	run := p.Run
	if p.cluster != nil && p.cluster.given() {
		run = func(ctx context.Context) (*report.Evaluation, error) {
			client, err := a.connect(ctx, p.cluster)
			if err != nil {
				return nil, err
			}
			defer client.Close()
			result, err := dispatch.Collect(ctx, client, p.Graded)
			return result, stillQueued(ctx, err)
		}
	} else {
		a.console.sayOnInterrupt("stopping with the episodes that are finished; interrupt again to stop at once")
	}
	result, err := run(cmd.Context())
	a.console.endBar()
	if result == nil {
		return err
	}
	return cmp.Or(err, a.printEvidence(result))
}
