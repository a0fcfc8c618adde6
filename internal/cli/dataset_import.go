package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) datasetImport() *cobra.Command {
	var o episode.CSVOptions
	var output, name string
	var overwrite bool
	var columns, settings []string
	cmd := &cobra.Command{
		Use:   "import LOG.csv -o DATASET_DIR",
		Short: "Make a dataset of a CSV log that has a row for each step",
		Long:  "Columns are recognised by their usual names, and the notes say how they were read.",
		Example: `  burnish dataset import log.csv -o log-v0
  burnish dataset import log.csv -o log-v0 --column reward=profit --column 'observation=x,y,v*'
  burnish dataset import cartpole.csv -o cartpole-v0 --env CartPole-v1`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if output == "" || record.IsCSV(output) {
				return fault.Inputf("name the dataset's folder, with -o DATASET_DIR")
			}
			if err := record.KeepOutput(output, overwrite); err != nil {
				return err
			}
			o.Columns = map[string]string{}
			for _, text := range columns {
				role, column, ok := strings.Cut(text, "=")
				if !ok {
					return fault.Inputf("--column %q: write it as ROLE=NAME, such as reward=profit", text)
				}
				if earlier := o.Columns[role]; earlier != "" {
					column = earlier + "," + column
				}
				o.Columns[role] = column
			}
			if o.Header, err = headerOfEnv(cmd.Context(), name, settings); err != nil {
				return err
			}
			d, notes, err := episode.ImportCSV(cmd.Context(), args[0], o)
			if err == nil {
				err = d.Save(cmd.Context(), output)
			}
			if err == nil {
				a.printWritten(output, d, notes)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&output, "output", "o", "", "the dataset's `FOLDER`")
	flags.BoolVar(&overwrite, "overwrite", false, "replace a dataset that burnish wrote there")
	flags.StringArrayVar(&columns, "column", nil, "say which column has a role, as `ROLE=NAME`; repeatable")
	flags.StringVar(&o.Actions, "actions", "", "the `KIND` of the actions, discrete or continuous (default discrete for whole numbers)")
	flags.Var((*counter)(&o.TimeLimit), "time-limit", "take a column named done for a time-out at step `N`")
	flags.StringVar(&name, "env", "", "take the spaces of the environment of this `NAME`, and check the log against them")
	flags.StringArrayVar(&settings, "option", nil, optionUsage)
	return cmd
}

func headerOfEnv(ctx context.Context, name string, settings []string) (episode.Header, error) {
	options, err := parseEnvOptions(settings)
	if err == nil && name == "" && len(options) > 0 {
		err = fault.Inputf("--option needs --env; `burnish envs` lists the environments")
	}
	if err != nil || name == "" {
		return episode.Header{}, err
	}
	e, err := burnish.Make(ctx, name, options)
	if err != nil {
		return episode.Header{}, err
	}
	spec := e.Spec()
	return episode.Header{Env: name, Options: options, Observation: spec.Observation, Action: spec.Action, Reward: spec.Reward}, e.Close()
}

func (a *app) printWritten(output string, d *episode.Dataset, notes []string) {
	if a.json {
		a.printJSON(map[string]any{"output": output, "episodes": len(d.Episodes), "steps": d.Steps(), "notes": append([]string{}, notes...)})
	} else {
		a.printNotes(output+": "+words.Count(len(d.Episodes), "episode")+" with "+words.Count(d.Steps(), "step"), notes)
	}
}
