package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
)

const trainHelp = `Learn a policy in an environment, from datasets, or from both, and write it with
its metrics and a report of its curves.

Ctrl-C writes the policy so far and a checkpoint. After that, or after a kill, the
same command with --resume goes on.

With --sweep it trains a grid of settings and ranks them. The same command again
skips the runs that have finished.`

func (a *app) train() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train ALGORITHM",
		Short: "Learn a policy",
		Long:  trainHelp + "\n\n`burnish train ALGORITHM --help` lists the flags, and each hyperparameter with its default.",
		Example: `  burnish train ppo --env CartPole-v1 --steps 200000 -o cartpole.safetensors
  burnish train cql --data cartpole-random -o offline.safetensors
  burnish train ppo --env CartPole-v1 --steps 50000 --sweep gamma=0.9,0.99 --sweep seed=1..3 -o grid`,
		// An unknown algorithm is the news, not that its flags are unknown too.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(_ *cobra.Command, args []string) error {
			_, err := experiment.Algorithm(strings.Join(args[:min(len(args), 1)], ""))
			return err
		},
	}
	for _, algorithm := range experiment.Algorithms() {
		cmd.AddCommand(a.trainWith(algorithm))
	}
	return cmd
}

func (a *app) trainWith(algorithm *learn.Algorithm) *cobra.Command {
	o := burnish.TrainOptions{Algorithm: algorithm.Name, Settings: map[string]string{}}
	var where envFlags
	var many manyFlags
	name := algorithm.Name
	cmd := &cobra.Command{
		Use:     name + " [--env ENV] [--data DATASET]... --steps N -o POLICY",
		Aliases: []string{strings.ToUpper(name)},
		Short:   algorithm.Help,
		Long:    name + ": " + algorithm.Help + "\n\n" + trainHelp,
		Example: fmt.Sprintf(`  burnish train %s --env CartPole-v1 --steps 200000 --seed 1 -o cartpole.safetensors
  burnish train %[1]s --env llvm-autophase-ic-v0 --task builtin-v0 --skip-task crc --steps 1e5 -o passes.safetensors`, name),
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := many.check(cmd, algorithm); err != nil {
				return err
			}
			o.Steps = experiment.Train{Setup: where.Setup, Algorithm: name, Settings: o.Settings, Data: o.Data, Steps: o.Steps}.PlannedSteps()
			switch {
			case o.Steps > 0, many.sweepsSteps():
			case !algorithm.MeantForData(), len(o.Data) == 0 && o.From != "" && where.Env != "" && !algorithm.Offline(o.Settings):
				return required(cmd, "steps")
			case len(o.Data) == 0:
				return required(cmd, "data")
			default:
				return fault.Inputf("--steps is missing: with --env, %s also learns from that many new steps; to learn from the data alone, add --offline", name)
			}
			if err := required(cmd, "output"); err != nil {
				return err
			}
			setup, err := where.setup()
			if err != nil {
				return err
			}
			o.Env, o.EnvOptions, o.Tasks, o.SkipTasks, o.EpisodeSteps = setup.Env, setup.Options, setup.Tasks, setup.Skip, setup.EpisodeSteps
			usual := experiment.Beside(o.Output)
			o.Metrics, o.Report, o.Checkpoint = chosenFile(o.Metrics, usual.Metrics), chosenFile(o.Report, usual.Report), chosenFile(o.Checkpoint, usual.Checkpoint)
			if err := where.spared(o.Output, o.Metrics, o.Report, o.Checkpoint); err != nil && len(many.axes) == 0 {
				return err
			}
			if len(many.axes) == 0 && !many.cluster.given() {
				return a.runTraining(cmd, o)
			}
			return a.trainMany(cmd.Context(), &many, experiment.Train{
				Setup: setup, Algorithm: name, Settings: o.Settings, Data: o.Data, From: o.From, Steps: o.Steps, Threads: o.Threads, Seed: o.Seed,
				Files: experiment.Files{Output: o.Output, Metrics: o.Metrics, Report: o.Report, Checkpoint: o.Checkpoint}, CheckpointEvery: o.CheckpointEvery,
			})
		},
	}
	if algorithm.MeantForData() {
		cmd.Use = name + " --data DATASET... [--env ENV] [--steps N] -o POLICY"
		cmd.Example = fmt.Sprintf("  burnish train %s --data log -o policy.safetensors", name)
	}
	if name == "calql" {
		cmd.Use = name + " [--data DATASET]... [--from POLICY --env ENV] [--steps N] -o POLICY"
		cmd.Example += "\n  burnish train calql --from policy.safetensors --data log --env point-maze-v0 --steps 20000 -o tuned.safetensors"
	}
	groups := []flagGroup{{"Flags", func(f *pflag.FlagSet) {
		f.StringVarP(&o.Output, "output", "o", "", "the policy's `FILE`, such as NAME.safetensors; of a sweep, its folder")
		f.Var((*counter)(&o.Steps), "steps", "train for `N` steps of the environment, or on data alone N updates (default there 30000)")
		f.StringArrayVar(&o.Data, "data", nil, "learn from a `DATASET`: its folder, or a CSV log; repeatable")
		f.StringVar(&o.From, "from", "", "start from the weights of a `POLICY`")
		seedFlag(f, &o.Seed)
		jobsFlag(f, &o.Threads)
		f.StringVar(&o.Metrics, "metrics", "", "write JSON lines to `FILE`, or none (default NAME.metrics.jsonl)")
		f.StringVar(&o.Report, "report", "", "write the curves to an HTML `FILE`, or none (default NAME.report.html)")
	}}, where.group(true), {"Flags for checkpoints", func(f *pflag.FlagSet) {
		f.StringVar(&o.Checkpoint, "checkpoint", "", "keep the run's state in `FILE`, or none (default NAME.checkpoint)")
		f.Var((*budget)(&o.CheckpointEvery), "checkpoint-every", "`TIME` between checkpoints (default 1s at first, rising to 60s)")
		f.BoolVar(&o.KeepCheckpoint, "keep-checkpoint", false, "keep it after the last step, to resume with more --steps")
		f.BoolVar(&o.Resume, "resume", false, "go on from the checkpoint")
		f.BoolVar(&o.Restart, "restart", false, "discard the checkpoint, and earlier snapshots")
		f.StringVar(&o.Snapshots, "snapshots", "", "keep the policy as it was along the way in `FOLDER`")
		f.Var((*counter)(&o.SnapshotEvery), "snapshot-every", "`N` steps between snapshots (default a twentieth of the run)")
	}}, many.group()}
	groupFlags(cmd, groups...)
	many.cluster = addClusterFlags(cmd, "train on the workers of the cluster at `URL`, a run on each core")
	groupFlags(cmd, settingGroups(algorithm, o.Settings)...)
	rewordForWorlds(cmd)
	return cmd
}

// settingGroups puts the hyperparameters that only some runs read under headings of their own.
func settingGroups(algorithm *learn.Algorithm, given map[string]string) (groups []flagGroup) {
	for _, scope := range []learn.Trait{"", learn.Discrete, learn.Continuous, learn.Online, learn.Images, learn.Graphs, learn.Sharing} {
		own := slices.DeleteFunc(slices.Clone(algorithm.Settings), func(s learn.Setting) bool { return s.Scope != scope })
		if len(own) == 0 {
			continue
		}
		groups = append(groups, flagGroup{strings.TrimSuffix("Hyperparameters for "+string(scope), " for "), func(f *pflag.FlagSet) {
			for _, s := range own {
				if s.Type == "bool" && strings.Contains(s.Defaults(), "true") {
					s.Help += "; =false turns it off"
				}
				flag := f.VarPF(setting{s, given}, s.Name, "", fmt.Sprintf("%s (default %s)", s.Help, s.Defaults()))
				if s.Type == "bool" {
					flag.NoOptDefVal = "true"
				}
			}
		}})
	}
	return groups
}

func (a *app) runTraining(cmd *cobra.Command, o burnish.TrainOptions) error {
	a.console.sayOnInterrupt("stopping, and saving the run so far; interrupt again to stop at once")
	follow := a.console.followReturn("training", o.Steps, "steps")
	o.Warn, o.Progress = a.console.say, func(p burnish.TrainProgress) { follow(p.Steps, p.Return, p.Episodes > 0) }
	result, err := burnish.Train(cmd.Context(), o)
	a.console.endBar()
	if result == nil {
		return err
	}
	if printErr := a.printEvidence(result); err == nil {
		err = printErr
	}
	if result.Interrupted && o.Checkpoint != "" && !a.console.events {
		again := slices.DeleteFunc(slices.Clone(a.args), func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return name == "--resume" || name == "--restart"
		})
		a.console.say("to go on: burnish " + shellquote.Join(again...) + " --resume")
	}
	return err
}

// chosenFile is the file of a flag that has a default, and that "none" turns off.
func chosenFile(given, usual string) string {
	switch given {
	case "":
		return usual
	case "none":
		return ""
	}
	return given
}

// setting is the flag of a hyperparameter. It keeps only a value that was given,
// since the default may depend on the environment.
type setting struct {
	learn.Setting
	given map[string]string
}

func (s setting) Set(text string) error { s.given[s.Name] = text; return nil }
func (s setting) String() string        { return s.given[s.Name] }
func (s setting) Type() string {
	return map[string]string{"int": "N", "float": "X", "sizes": "N,N", "word": "NAME", "bool": "bool"}[s.Setting.Type]
}
