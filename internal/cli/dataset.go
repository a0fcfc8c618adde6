package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) dataset() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dataset",
		Short: "List, inspect, export, merge and delete recorded episodes, and import CSV logs",
		Long: `burnish optimize and burnish cc record each search as a run in the store. An episode is one
path of a run. A RUN is the beginning of an ID from the list, and RUN:N is one of its episodes.`,
		Example: `  burnish dataset list
  burnish dataset inspect 3fa2c1
  burnish dataset export --target llvm -o size-v0
  burnish dataset import log.csv -o log-v0
  burnish dataset merge ci.db
  burnish dataset delete --older-than 30d
  burnish dataset cap 200MB`,
		Args: noVerb,
		RunE: func(*cobra.Command, []string) error { return a.listRuns(&selection{}, false) },
	}
	cmd.AddCommand(a.datasetList(), a.datasetInspect(), a.datasetExport(), a.datasetImport(), a.datasetMerge(), a.datasetDelete(), a.datasetCap())
	return cmd
}

// selection is the runs that a command is about.
type selection struct{ record.Selection }

func (s *selection) filterFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Target, "target", "", "only runs on this `KIND` of input: onnx or llvm")
	flags.StringVar(&s.Input, "input", "", "only runs on this `FILE`, below this folder, or matching this pattern")
	flags.Var((*moment)(&s.Before), "older-than", "only runs from before an `AGE` such as 30d or 12h, or a date such as 2026-01-31")
	flags.Var((*moment)(&s.After), "newer-than", "only runs since an `AGE` or a date")
}

func (s *selection) storeFlag(flags *pflag.FlagSet) {
	flags.StringVar(&s.Path, "store", "", "read this `FILE`, such as another machine's store, in place of your own")
}

// moment is a date, or an age counted back from now.
type moment time.Time

func (m *moment) Set(text string) error {
	at, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err != nil {
		at, err = time.Parse(time.RFC3339, text)
	}
	if err == nil {
		*m = moment(at)
		return nil
	}
	age, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if age, err = time.ParseDuration(number + "h"); age > math.MaxInt64/24 {
			age = math.MaxInt64 / 24
		}
		age *= 24
	}
	if err != nil || strings.HasPrefix(text, "-") {
		return errors.New("give an age such as 30d, 12h or 5m, or a date such as 2026-01-31")
	}
	*m = moment(time.Now().Add(-age))
	return nil
}

func (*moment) String() string { return "" }
func (*moment) Type() string   { return "AGE" }

// storeState is the store as a whole.
type storeState struct {
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	Cap      int64  `json:"cap"`
	Runs     int    `json:"runs"`
	Episodes int    `json:"episodes"`
	Problem  string `json:"problem,omitempty"`
}

func stateOf(path string, episodes *store.Episodes, runs []record.Choice) (s storeState, err error) {
	s = storeState{Path: path, Bytes: episodes.Size(), Runs: len(runs)}
	for _, run := range runs {
		s.Episodes += run.Episodes
	}
	s.Cap, err = episodes.Cap()
	return s, err
}

func readStoreState() (storeState, error) {
	var all selection
	episodes, runs, err := all.Open()
	if err != nil {
		return storeState{Path: all.Path, Problem: err.Error()}, err
	}
	defer episodes.Close()
	return stateOf(all.Path, episodes, runs)
}

func (s storeState) String() string {
	if s.Problem != "" {
		return words.Plain(s.Problem)
	}
	return fmt.Sprintf("%s, %s in %s (%s, capped at %s)", words.Count(s.Runs, "run"), words.Count(s.Episodes, "episode"),
		words.Plain(s.Path), words.ByteSize(s.Bytes), words.ByteSize(s.Cap))
}

func (a *app) datasetDelete() *cobra.Command {
	var s selection
	var all, dryRun bool
	cmd := &cobra.Command{
		Use:   "delete [RUN]...",
		Short: "Delete recorded runs, and leave no trace of them in the store's file",
		Long:  "Deletes the runs that are named and meet the filters. --all also mends a damaged store.",
		Example: `  burnish dataset delete 3fa2c1
  burnish dataset delete --input ~/work/secret --dry-run
  burnish dataset delete --all`,
		Args: arguments(0, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			s.IDs = args
			switch {
			case all && !s.Empty():
				return fault.Inputf("--all deletes every run; leave it out to delete only those that you chose")
			case !all && s.Empty():
				return fault.Inputf("say what to delete: runs from `burnish dataset list`, a filter such as --older-than 30d, or --all")
			case strings.Contains(strings.Join(args, ""), ":"):
				return fault.Inputf("the episodes of a run share their steps, and are deleted together; name the run without a colon")
			case dryRun:
				return a.listRuns(&s, false)
			}
			d, err := record.Delete(s.Filter)
			switch {
			case err != nil:
			case a.json:
				a.printJSON(d)
			case d.Damaged:
				a.printf("deleted the damaged store\n")
			default:
				a.printf("deleted %s with %s\n", words.Count(d.Runs, "run"), words.Count(d.Episodes, "episode"))
			}
			return err
		},
	}
	s.filterFlags(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "delete every run")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the runs and delete nothing")
	return cmd
}

func (a *app) datasetCap() *cobra.Command {
	return &cobra.Command{
		Use:     "cap [SIZE]",
		Short:   "Show or set the most that the store's files may take",
		Long:    "When the store is full, the oldest runs are dropped. A lower cap drops them at once.",
		Example: "  burnish dataset cap 200MB",
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var dropped int
			var err error
			if len(args) == 1 {
				if dropped, err = setCap(args[0]); err != nil {
					return err
				}
			}
			state, err := readStoreState()
			switch {
			case err != nil:
				return err
			case a.json:
				a.printJSON(map[string]any{"store": state, "dropped_runs": dropped})
			case dropped > 0:
				a.printf("dropped the oldest %s\n%s\n", words.Count(dropped, "run"), state)
			default:
				a.printf("%s\n", state)
			}
			return nil
		},
	}
}

func setCap(size string) (dropped int, err error) {
	limit, err := humanize.ParseBytes(size)
	if err != nil || limit < store.LeastCap || limit > math.MaxInt64 || strings.Contains(size, ",") {
		return 0, fault.Inputf("%q is no cap; give a size of at least %.0fMB, such as 200MB or 1.5GB", size, store.LeastCap/1e6)
	}
	return record.SetCap(int64(limit))
}
