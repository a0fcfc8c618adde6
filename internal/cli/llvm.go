package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/leaderboard"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) llvm() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "llvm COMMAND",
		Short: "Search, replay, validate and rank orders of LLVM's passes, as CompilerGym does",
		Example: `  burnish llvm search builtin-v0/crc --budget 5s -o results.csv
  burnish llvm replay results.csv
  burnish llvm validate results.csv
  burnish llvm leaderboard passes.safetensors --task builtin-v0 -o board.csv`,
		Args: noVerb,
		RunE: a.listVerbs,
	}
	cmd.AddCommand(a.llvmSearch(), a.llvmReplay(), a.llvmValidate(), a.llvmLeaderboard())
	return cmd
}

// boardFlags are those that search and leaderboard share.
type boardFlags struct {
	leaderboard.Evaluate
	play playFlags
}

func (b *boardFlags) commonFlags(f *pflag.FlagSet) {
	f.StringVarP(&b.Output, "output", "o", "", "write the results to a CSV `FILE`")
	f.BoolVar(&b.Resume, "resume", false, "keep the rows that the file has, and add those that it lacks")
	f.BoolVar(&b.Overwrite, "overwrite", false, "replace that file")
	f.Var((*counter)(&b.Limit), "limit", "take only the first `N` programs")
	seedFlag(f, &b.play.Seed)
	jobsFlag(f, &b.play.Threads)
}

func (b *boardFlags) searchFlags(f *pflag.FlagSet) {
	f.Var((*budget)(&b.Budget), "budget", "search each program for this `TIME` (default 10s, unless --steps is given)")
	f.Var((*counter)(&b.Steps), "steps", "search each for `N` steps; with --seed this fixes the result")
	f.Var((*counter)(&b.Patience), "patience", "end an episode `N` steps after its best state (default 124)")
}

// llvmEnvGroup is envFlags.group with the defaults of these commands, less some flags.
func llvmEnvGroup(e *envFlags, without ...string) flagGroup {
	group := e.group(true)
	return flagGroup{group.heading, func(f *pflag.FlagSet) {
		all := &pflag.FlagSet{}
		group.add(all)
		all.Lookup("env").Usage = "the `NAME` of the environment whose reward counts (default " + leaderboard.DefaultEnv + ")"
		all.Lookup("episode-steps").Usage = "cut an episode short after `N` steps (default 45, and no limit in a search)"
		all.VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains(without, flag.Name) {
				f.AddFlag(flag)
			}
		})
	}}
}

func (a *app) llvmSearch() *cobra.Command {
	var b boardFlags
	cmd := &cobra.Command{
		Use:   "search [PROGRAM|DATASET]...",
		Short: "Search at random for the passes that earn most",
		Long: `Play episodes of random passes on every core, and keep the best state of each
program. The result is replayed, and run if the program can run.

Ctrl-C keeps the best so far.`,
		Example: `  burnish llvm search builtin-v0/crc --budget 5s
  burnish llvm search src/a.c --option flags=-Iinclude --bitcode a.bc
  burnish llvm search builtin-v0 --steps 5000 --seed 1 -o results.csv`,
		Args: arguments(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			b.play.Policy, b.Repeats, b.Seeking = leaderboard.RandomSearch, 1, true
			b.play.where.Tasks = append(args, b.play.where.Tasks...)
			a.console.sayOnInterrupt("stopping with the best result so far; interrupt again to stop at once")
			return a.evaluate(cmd, &b)
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		b.searchFlags(f)
		b.commonFlags(f)
		f.StringVar(&b.Bitcode, "bitcode", "", "write the best bitcode to this `PATH`, which for several programs is a folder")
	}}, llvmEnvGroup(&b.play.where))
	return cmd
}

func (a *app) llvmLeaderboard() *cobra.Command {
	b := boardFlags{Evaluate: leaderboard.Evaluate{Repeats: 10}}
	cmd := &cobra.Command{
		Use:   "leaderboard POLICY|random|search -o RESULTS.csv",
		Short: "Score a policy over a corpus, as CompilerGym's leaderboard does",
		Long: `Run a policy, an ONNX actor, random passes or the random search several times on
each program, by default those of builtin-v0. Write a row for each run, validate
the rows, and print the geometric mean reward and the mean wall time.

Ctrl-C keeps the runs that are finished, and --resume does the rest.`,
		Example: `  burnish llvm leaderboard passes.safetensors -o passes.csv
  burnish llvm leaderboard search --budget 10s --task cbench-v1 -o search.csv --resume`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := required(cmd, "output"); err != nil {
				return err
			}
			b.play.Policy = args[0]
			unused, owner := []string{"budget", "steps", "patience"}, "the policy search"
			if args[0] == leaderboard.RandomSearch {
				unused, owner = []string{"greedy", "sample", "epsilon", "onnx-actions", "ort-lib"}, "a policy's file"
			}
			if i := slices.IndexFunc(unused, cmd.Flags().Changed); i >= 0 {
				return fault.Inputf("--%s is for %s, and not for %s; leave it out", unused[i], owner, args[0])
			}
			a.console.sayOnInterrupt("stopping with the runs that are finished; interrupt again to stop at once")
			return a.evaluate(cmd, &b)
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.VarP((*counter)(&b.Repeats), "repeats", "n", "run `N` times on each program")
		b.commonFlags(f)
		f.BoolVar(&b.NoValidate, "no-validate", false, "do not replay the rows afterwards")
	}}, llvmEnvGroup(&b.play.where), flagGroup{"Flags for a policy's file", b.play.policyFlags}, flagGroup{"Flags for the search", b.searchFlags})
	return cmd
}

func (a *app) evaluate(cmd *cobra.Command, b *boardFlags) error {
	if b.Output == "" && (b.Resume || b.Overwrite) {
		return fault.Inputf("--resume and --overwrite are about the results file; name it with -o")
	}
	if err := b.play.settle(); err != nil {
		return err
	}
	b.Play, b.Inputs, b.Progress = b.play.Play, b.play.where.taskFiles, a.console.followBoard()
	r, err := b.Run(cmd.Context())
	a.console.endBar()
	switch {
	case r == nil:
	case a.json:
		a.printJSON(r)
	default:
		a.printEvaluation(r, b.Seeking)
	}
	return err
}

const allowFlagsHelp = "accept compiler flags in a benchmark's URI, which can run any code"

func (a *app) llvmValidate() *cobra.Command {
	var v leaderboard.Validate
	var where envFlags
	cmd := &cobra.Command{
		Use:   "validate RESULTS.csv|-...",
		Short: "Check results files by replaying each row",
		Long: `Replay each row, compare its reward, and if the program can run compare its output
with that before any pass. The exit status is 1 if a row fails.

A reward holds only for the LLVM that gave it. CompilerGym's are from LLVM 10 and
will differ; --ignore-rewards checks the rest, and shows both.`,
		Example: `  burnish llvm validate results.csv
  cat theirs/*.csv | burnish llvm validate - --ignore-rewards`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if v.Setup, err = where.setup(); err != nil {
				return err
			}
			rows, err := untilDone(cmd.Context(), func() ([]leaderboard.Row, error) { return leaderboard.ReadAll(args) })
			if err != nil {
				return err
			}
			v.Progress = a.console.followBoard()
			r, err := v.Run(cmd.Context(), rows)
			if a.console.endBar(); err != nil {
				return err
			}
			if a.json {
				a.printJSON(r)
			} else {
				a.printValidated(r)
			}
			return r.Err()
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.BoolVar(&v.IgnoreRewards, "ignore-rewards", false, "let a row's reward differ from the replay's")
		f.BoolVar(&v.AllowFlags, "allow-flags", false, allowFlagsHelp)
		jobsFlag(f, &v.Threads)
	}}, llvmEnvGroup(&where, "task", "tasks", "skip-task", "episode-steps"))
	return cmd
}

func (a *app) llvmReplay() *cobra.Command {
	var p leaderboard.Replay
	var where envFlags
	cmd := &cobra.Command{
		Use:   "replay RESULTS.csv|-",
		Short: "Take a result's passes one at a time, and show their rewards",
		Example: `  burnish llvm replay results.csv --task crc
  burnish llvm replay results.csv --row 7 --bitcode best.bc`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if p.Setup, err = where.setup(); err != nil {
				return err
			}
			rows, err := untilDone(cmd.Context(), func() ([]leaderboard.Row, error) { return leaderboard.ReadAll(args) })
			if err != nil {
				return err
			}
			r, err := p.Run(cmd.Context(), rows)
			switch {
			case r == nil:
			case a.json:
				a.printJSON(r)
			default:
				a.printReplayed(r)
			}
			return err
		},
	}
	groupFlags(cmd, flagGroup{"Flags", func(f *pflag.FlagSet) {
		f.Var((*counter)(&p.Line), "row", "replay the row on line `N` (default the one with the highest reward)")
		f.StringVar(&p.Program, "task", "", "choose among the rows of this `PROGRAM`, or of the one whose name ends so")
		f.StringVar(&p.Bitcode, "bitcode", "", "write the last state to this `FILE`")
		f.BoolVar(&p.AllowFlags, "allow-flags", false, allowFlagsHelp)
	}}, llvmEnvGroup(&where, "task", "tasks", "skip-task", "episode-steps"))
	return cmd
}

// untilDone gives up waiting for a read, which nothing can interrupt, when ctx ends.
func untilDone[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	var err error
	done := make(chan fault.Panic, 1)
	go func() { done <- fault.Catch(func() { value, err = read() }) }()
	select {
	case crash := <-done:
		crash.Resume()
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// followBoard starts a bar, and returns the function that moves it. Without a terminal
// that prints a line after two seconds, and then ever more rarely.
func (c *console) followBoard() func(leaderboard.Progress) {
	state := &latest[leaderboard.Progress]{}
	c.startBar(func() frame { return boardFrame(state.get()) })
	pause, printed := 2*time.Second, time.Now()
	return func(p leaderboard.Progress) {
		if state.set(p); !c.terminal && !c.events && time.Since(printed) >= pause {
			f := boardFrame(p)
			c.say(f.label + " " + f.detail)
			pause, printed = min(pause*3/2, time.Minute), time.Now()
		}
	}
}

func boardFrame(p leaderboard.Progress) frame {
	f := frame{label: cmp.Or(p.Stage, "starting"), done: (float64(p.Done) + p.Share) / float64(max(p.Total, 1))}
	var parts []string
	if p.Benchmark != "" {
		parts = append(parts, words.Plain(leaderboard.BaseName(p.Benchmark)))
	}
	if p.Total > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d done", p.Done, p.Total))
	}
	if p.Steps > 0 {
		parts = append(parts, report.Number(float64(p.Steps))+" steps", "best "+reward(p.Best))
	}
	f.detail = strings.Join(parts, ", ")
	return f
}
