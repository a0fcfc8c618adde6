package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/internal/words"
)

const minuteLayout = "2006-01-02 15:04"

func (a *app) datasetList() *cobra.Command {
	var s selection
	var each bool
	cmd := &cobra.Command{
		Use:   "list [RUN]...",
		Short: "List the recorded runs, the oldest first, or their episodes",
		Example: `  burnish dataset list --input src --newer-than 7d
  burnish dataset list 3fa2c1 --episodes`,
		Args: arguments(0, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			s.IDs = args
			return a.listRuns(&s, each)
		},
	}
	s.filterFlags(cmd.Flags())
	s.storeFlag(cmd.Flags())
	cmd.Flags().BoolVar(&each, "episodes", false, "list each episode, with its last move")
	return cmd
}

func (a *app) listRuns(s *selection, each bool) error {
	episodes, runs, err := s.Open()
	if err != nil {
		return err
	}
	defer episodes.Close()
	state, err := stateOf(s.Path, episodes, runs)
	switch {
	case err != nil:
		return err
	case each && len(runs) > 0 || each && a.json:
		return a.listEpisodes(episodes, runs)
	case a.json:
		a.printJSON(map[string]any{"store": state, "runs": runs})
		return nil
	case len(runs) == 0 && s.Empty():
		a.printf("nothing is recorded in %s; `burnish optimize` and `burnish cc` record their searches there\n", words.Plain(s.Path))
		return nil
	case len(runs) == 0:
		a.printf("no recorded run meets the filters\n")
		return nil
	}
	rows := [][]string{{"RUN", "STARTED", "TARGET", "EPISODES", "FAILED", "RESULT", "STORED", "INPUT"}}
	for _, r := range runs {
		rows = append(rows, []string{
			store.ShortID(r.ID), r.Started.Local().Format(minuteLayout), r.Target, strconv.Itoa(r.Episodes), strconv.Itoa(r.Failures),
			resultOf(r.Run), words.ByteSize(int64(r.Bytes)), cmp.Or(r.Input, "(damaged)"),
		})
	}
	a.printTable(rows)
	a.printf("\n%s\n", state)
	return nil
}

func resultOf(r store.Run) string {
	switch {
	case r.Before == 0 || r.After == 0:
		return "-"
	case r.Before == r.After:
		return "no gain"
	}
	return fmt.Sprintf("%+.1f%%", 100*(r.After/r.Before-1))
}

// figure writes a cost or a change, with a tilde if it is an estimate.
func figure(value *float64, estimated bool) string {
	if value == nil {
		return "-"
	}
	text := strconv.FormatFloat(*value, 'g', 4, 64)
	if *value == float64(int64(*value)) {
		text = strconv.FormatInt(int64(*value), 10)
	}
	if estimated {
		return "~" + text
	}
	return text
}

func (a *app) listEpisodes(episodes *store.Episodes, runs []record.Choice) error {
	type row struct {
		ID     string      `json:"id"`
		Steps  int         `json:"steps"`
		Result bool        `json:"result"`
		Last   record.Step `json:"last"`
	}
	list, rows := []row{}, [][]string{{"EPISODE", "STEPS", "EFFECT", "COST", "CHANGE", "LAST MOVE"}}
	for _, run := range runs {
		tree, err := episodes.Tree(run.ID)
		if err != nil {
			return err
		}
		for i, end := range store.Ends(tree.Nodes) {
			if run.Only != nil && !slices.Contains(run.Only, i+1) {
				continue
			}
			r := row{fmt.Sprintf("%s:%d", store.ShortID(run.ID), i+1), len(tree.Path(end)), tree.Nodes[end].Result, record.StepTo(tree, end)}
			effect := r.Last.Effect
			if r.Result {
				effect = "result"
			}
			list = append(list, r)
			rows = append(rows, []string{r.ID, strconv.Itoa(r.Steps), effect, figure(r.Last.Cost, false), figure(r.Last.Change, r.Last.Estimated), r.Last.Move.String()})
		}
	}
	if a.json {
		a.printJSON(map[string]any{"episodes": list})
	} else {
		a.printTable(rows)
	}
	return nil
}

func (a *app) datasetInspect() *cobra.Command {
	var s selection
	cmd := &cobra.Command{
		Use:   "inspect RUN | RUN:N | DATASET_DIR",
		Short: "Describe a recorded run, one of its episodes, or a dataset's folder",
		Example: `  burnish dataset inspect 3fa2c1:2
  burnish dataset inspect cartpole-random --json`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if namesFolder(args[0]) {
				return a.inspectFolder(cmd.Context(), args[0])
			}
			s.IDs = args
			episodes, runs, err := s.Open()
			if err != nil {
				return err
			}
			defer episodes.Close()
			tree, err := episodes.Tree(runs[0].ID)
			if err != nil {
				return err
			}
			if runs[0].Only != nil {
				return a.inspectEpisode(runs[0].Run, tree, runs[0].Only[0])
			}
			a.inspectRun(runs[0].Run, tree)
			return nil
		},
	}
	s.storeFlag(cmd.Flags())
	return cmd
}

// namesFolder reports whether an argument is a path, and not a run.
func namesFolder(argument string) bool {
	_, err := os.Stat(argument)
	id, _, _ := strings.Cut(strings.ToLower(argument), ":")
	return err == nil || strings.Trim(id, "0123456789abcdef") != ""
}

// printFields prints pairs of a name and a value, but for those without a value.
func (a *app) printFields(heading string, pairs ...string) {
	a.printf("%s\n", a.bold(words.Plain(heading)))
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			a.printf("  %-12s %s\n", pair[0], words.Plain(pair[1]))
		}
	}
}

func (a *app) inspectRun(r store.Run, tree *store.Tree) {
	tallies := record.Tallies(tree)
	if a.json {
		a.printJSON(map[string]any{"run": r, "env": tree.Env, "moves": tallies})
		return
	}
	machine := r.Machine
	if r.Threads > 0 {
		machine += ", " + words.Count(r.Threads, "thread")
	}
	a.printFields("run "+r.ID,
		"started", fmt.Sprintf("%s by burnish %s, for %.1f s", r.Started.Local().Format(minuteLayout), r.Command, r.Seconds),
		"input", r.Input, "sha256", r.Digest, "flags", shellquote.Join(r.Flags...), "folder", r.Dir,
		"tools", r.Tool+", burnish "+r.Burnish, "machine", machine,
		"search", fmt.Sprintf("%s, seed %d; %s", r.Search, r.Seed, r.Stop), "policy", r.Policy,
		"objective", fmt.Sprintf("%s, from %s to %s (%s)", r.Objective, figure(&r.Before, false), figure(&r.After, false), resultOf(r)),
		"episodes", fmt.Sprintf("%d, of %s in all; %d failed", r.Episodes, words.Count(r.Steps, "move"), r.Failures),
		"observed", fmt.Sprintf("%s, as in %s", words.Count(r.Observed, "state"), tree.Env))
	rows := [][]string{{"TRIES", "GAINS", "FAILED", "BEST", "MOVE"}}
	for _, t := range tallies {
		rows = append(rows, []string{strconv.Itoa(t.Tries), strconv.Itoa(t.Gains), strconv.Itoa(t.Failures), figure(&t.Best, false), t.Name})
	}
	a.printf("\n")
	a.printTable(rows)
}

func (a *app) inspectEpisode(r store.Run, tree *store.Tree, number int) error {
	ends := store.Ends(tree.Nodes)
	if number > len(ends) {
		return fault.Inputf("run %s has only %s", store.ShortID(r.ID), words.Count(len(ends), "episode"))
	}
	var steps []record.Step
	rows := [][]string{{"STEP", "LEGAL", "EFFECT", "COST", "CHANGE", "MOVE"}}
	for i, at := range tree.Path(ends[number-1]) {
		s, legal := record.StepTo(tree, at), "-"
		if s.Legal != nil {
			legal = strconv.Itoa(*s.Legal)
		}
		steps = append(steps, s)
		rows = append(rows, []string{strconv.Itoa(i + 1), legal, s.Effect, figure(s.Cost, false), figure(s.Change, s.Estimated), s.Move.String()})
	}
	result := tree.Nodes[ends[number-1]].Result
	if a.json {
		a.printJSON(map[string]any{"run": r, "episode": number, "result": result, "steps": steps})
		return nil
	}
	heading := fmt.Sprintf("episode %d of %d in run %s", number, len(ends), store.ShortID(r.ID))
	if result {
		heading += ", the path to its result"
	}
	a.printFields(heading, "input", r.Input, "objective", r.Objective+", from "+figure(&r.Before, false))
	a.printf("\n")
	a.printTable(rows)
	return nil
}

func (a *app) inspectFolder(ctx context.Context, dir string) error {
	s, err := record.Summarize(ctx, dir)
	if err != nil {
		return err
	}
	if a.json {
		a.printJSON(s)
		return nil
	}
	observation, steps := "none", words.Grouped(s.Steps)
	if s.Observation.Kind != "" {
		observation = s.Observation.String()
	}
	if s.Unrewarded > 0 {
		steps += fmt.Sprintf(", %s of them with no known reward", words.Grouped(s.Unrewarded))
	}
	a.printFields(dir, "environment", s.Env, "observation", observation, "action", s.Action.String(), "reward", s.Reward.Name,
		"episodes", fmt.Sprintf("%d: %d terminated, %d cut short", s.Episodes, s.Terminated, s.Truncated), "steps", steps,
		"return", fmt.Sprintf("%.4g on average, from %.4g to %.4g", s.MeanReturn, s.MinReturn, s.MaxReturn), "tasks", words.FirstFew(slices.Sorted(maps.Keys(s.Tasks)), 4))
	return nil
}
