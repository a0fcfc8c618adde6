package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) envs() *cobra.Command {
	var settings []string
	cmd := &cobra.Command{
		Use:   "envs [NAME]",
		Short: "List the learning environments, or describe one",
		Example: `  burnish envs onnx-v0
  burnish envs onnx-v0 --option locations=50 --json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := parseEnvOptions(settings)
			switch {
			case err != nil:
				return err
			case len(args) == 1:
				return a.describeEnv(cmd.Context(), args[0], options)
			case len(options) > 0:
				return fault.Inputf("--option needs an environment; `burnish envs` lists their names")
			}
			a.listEnvs()
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&settings, "option", nil, optionUsage)
	return cmd
}

func parseEnvOptions(settings []string) (env.Options, error) {
	options := env.Options{}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fault.Inputf("--option %q: write it as NAME=VALUE", setting)
		}
		options[name] = value
	}
	return options, nil
}

func (a *app) listEnvs() {
	entries := burnish.Envs()
	if a.json {
		a.printJSON(map[string]any{"envs": entries})
		return
	}
	rows := [][]string{{"NAME", "ENVIRONMENT"}}
	for _, e := range entries {
		rows = append(rows, []string{e.Name, e.Help})
	}
	a.printTable(rows)
	a.printf("\n`burnish envs NAME` shows one's actions, observations, rewards and options.\n")
	a.printf("gym:ID names any installed Gymnasium environment, such as gym:Hopper-v5, and world:FILE a world model.\n")
}

func (a *app) describeEnv(ctx context.Context, name string, options env.Options) (err error) {
	e, err := burnish.Make(ctx, name, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	path, _ := dream.File(name)
	imagined, _ := dream.Entry(path)
	entries := append(burnish.Envs(), imagined, gym.Entry(name, options))
	entry, spec := entries[slices.IndexFunc(entries, func(e env.Entry) bool { return e.Name == name })], e.Spec()
	if a.json {
		a.printJSON(struct {
			env.Entry
			*env.Spec
		}{entry, spec})
		return nil
	}
	a.printf("%s: %s\n\n", a.bold(words.Plain(name)), words.Plain(entry.Help))
	a.printf("  action       %s\n", spec.Action.String())
	a.printf("  observation  %s\n", cmp.Or(spec.Observation.Name, spec.Observation.String()))
	a.printf("  reward       %s\n", cmp.Or(spec.Reward.Name, "none"))
	printSection(a, spec.Action.Labels, []string{"INDEX", "ACTION"}, func(i int, label string) []string {
		return []string{strconv.Itoa(i), label}
	})
	printSection(a, spec.Observations, []string{"OBSERVATION", "SPACE", "MEANING"}, func(_ int, s env.Space) []string {
		return []string{s.Name, s.String(), s.Help}
	})
	printSection(a, spec.Rewards, []string{"REWARD", "MEANING"}, func(_ int, r env.Reward) []string {
		return []string{r.Name, r.Help}
	})
	printSection(a, entry.Options, []string{"OPTION", "DEFAULT", "MEANING"}, func(_ int, o env.Option) []string {
		return []string{o.Name, o.Default, o.Help}
	})
	return nil
}
