package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/words"
)

// generatorSample is how many programs of a generator are taken when no --limit is given.
const generatorSample = 10

func (a *app) corpus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "corpus",
		Short: "List, download and compile the programs that the LLVM environments start from",
		Long:  "A DATASET is a name from the list, a folder, or a compile_commands.json.",
		Example: `  burnish corpus
  burnish corpus list builtin-v0
  burnish corpus download cbench-v1
  burnish corpus bitcode generator://csmith-v0/1 -o random.bc
  burnish corpus bitcode build/compile_commands.json -o bitcode/`,
		Args: noVerb,
		Run:  func(*cobra.Command, []string) { a.listDatasets() },
	}
	cmd.AddCommand(a.corpusList(), a.corpusDownload(), a.corpusBitcode())
	return cmd
}

// datasetRow is a dataset with its state on this machine.
type datasetRow struct {
	*corpus.Dataset
	Downloaded bool          `json:"downloaded"`
	Files      []corpus.File `json:"files,omitempty"`
}

func rowOf(d *corpus.Dataset) datasetRow { return datasetRow{d, d.Downloaded(), d.Files()} }

func (a *app) listDatasets() {
	var datasets []datasetRow
	rows := [][]string{{"DATASET", "PROGRAMS", "STATE", "CONTENT"}}
	for _, d := range corpus.Datasets() {
		size, state := strconv.FormatInt(d.Size, 10), string(d.Kind)
		switch {
		case d.Kind == corpus.Generated:
			size = "any"
		case d.Downloaded():
			state = "downloaded"
		case d.Kind == corpus.Published:
			state = "on request"
		}
		datasets = append(datasets, rowOf(d))
		rows = append(rows, []string{d.Name, size, state, d.Description})
	}
	if a.json {
		a.printJSON(map[string]any{"datasets": datasets})
	} else {
		a.printTable(rows)
	}
}

func limitFlag(cmd *cobra.Command) func(*corpus.Dataset) int64 {
	var limit counter
	cmd.Flags().Var(&limit, "limit", fmt.Sprintf("take only the first `N` programs (default all, or %d of a generator)", generatorSample))
	return func(d *corpus.Dataset) int64 {
		if d.Kind == corpus.Generated {
			return cmp.Or(int64(limit), generatorSample)
		}
		return cmp.Or(int64(limit), math.MaxInt64)
	}
}

func (a *app) corpusList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [DATASET]",
		Short:   "List the datasets, or the programs of one",
		Example: "  burnish corpus list builtin-v0",
		Args:    arguments(0, 1),
	}
	limit := limitFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			a.listDatasets()
			return nil
		}
		d, err := corpus.OpenDataset(args[0])
		if err != nil {
			return err
		}
		programs, err := d.First(limit(d))
		if err == nil {
			a.listPrograms(d, programs)
		}
		return err
	}
	return cmd
}

func (a *app) listPrograms(d *corpus.Dataset, programs []*corpus.Program) {
	if !a.json {
		for _, p := range programs {
			a.printf("%s\n", words.Plain(p.Name))
		}
		return
	}
	type row struct {
		Name     string `json:"name"`
		Package  string `json:"package"`
		Runnable bool   `json:"runnable"`
	}
	rows := make([]row, len(programs))
	for i, p := range programs {
		rows[i] = row{p.Name, p.Package, p.Runnable()}
	}
	a.printJSON(map[string]any{"dataset": rowOf(d), "programs": rows})
}

func (a *app) corpusDownload() *cobra.Command {
	var o corpus.DownloadOptions
	cmd := &cobra.Command{
		Use:     "download DATASET",
		Short:   "Download one of CompilerGym's datasets into the cache",
		Example: "  burnish corpus download cbench-v1",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := corpus.OpenDataset(args[0])
			if err != nil {
				return err
			}
			state := "downloaded"
			if d.Kind != corpus.Published {
				state = "needs no download"
			} else if d.Downloaded() {
				state = "is already downloaded"
			}
			o.Progress = a.console.followDownload()
			err = d.Download(cmd.Context(), o)
			if a.console.endBar(); err != nil {
				return err
			}
			if a.json {
				a.printJSON(rowOf(d))
			} else if a.printf("%s %s\n", words.Plain(d.Name), state); d.Kind == corpus.Published {
				a.printf("  licence: %s\n", d.License)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Mirror, "mirror", "", "a `URL` or folder that holds the files (default $"+corpus.MirrorEnv+", or the publishers' hosts)")
	return cmd
}

func (a *app) corpusBitcode() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bitcode PROGRAM|DATASET [flags] [-- COMPILER FLAGS]",
		Short: "Write the unoptimized bitcode of a program, or of a dataset's programs",
		Example: `  burnish corpus bitcode src/a.c -o a.bc -- -Iinclude
  burnish corpus bitcode builtin-v0 -o bitcode/`,
	}
	output := cmd.Flags().StringP("output", "o", "", "the `PATH` to write: a file (default NAME.bc), or a folder for a dataset")
	compiler := cmd.Flags().String("clang", "", clangUsage)
	limit := limitFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args = args[:dash]
		}
		return arguments(1, 1)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		clang, err := toolchain.Find(cmd.Context(), *compiler)
		if err != nil {
			return err
		}
		if !corpus.IsDataset(args[0]) {
			return a.writeProgram(cmd.Context(), clang, args, *output)
		}
		d, err := corpus.OpenDataset(args[0], args[1:]...)
		if err != nil {
			return err
		}
		return a.writeDataset(cmd.Context(), clang, d, limit(d), *output)
	}
	return cmd
}

func (a *app) writeProgram(ctx context.Context, clang *toolchain.Clang, args []string, path string) error {
	p, err := corpus.Open(args[0], args[1:]...)
	if err != nil {
		return err
	}
	w, err := p.Write(ctx, clang, path)
	if err != nil {
		return err
	}
	if a.json {
		a.printJSON(map[string]any{"programs": []corpus.Written{w}})
	} else {
		a.printf("%s → %s   %s\n", words.Plain(cmp.Or(args[0], w.Name)), words.Plain(w.Path), words.ByteSize(int64(w.Bytes)))
	}
	return nil
}

func (a *app) writeDataset(ctx context.Context, clang *toolchain.Clang, d *corpus.Dataset, most int64, dir string) error {
	if dir == "" {
		return fault.Inputf("%s is a dataset; name a folder for its bitcode with -o", d.Name)
	}
	var done atomic.Int64
	total := min(most, d.Size)
	a.console.startBar(func() frame {
		return frame{label: "compiling", detail: fmt.Sprintf("%d of %d", done.Load(), total), done: float64(done.Load()) / float64(total)}
	})
	written, err := d.Write(ctx, clang, dir, most, func() { done.Add(1) })
	if a.console.endBar(); err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted; the files in %s are whole, but some are missing", dir)
	} else if err != nil {
		return err
	}
	failed, bytes := 0, int64(0)
	for _, w := range written {
		if bytes += int64(w.Bytes); w.Error != "" {
			failed++
			a.console.relay(w.Error)
		}
	}
	if a.json {
		a.printJSON(map[string]any{"programs": written})
	} else {
		a.printf("%s → %s   %d of %d programs, %s\n", words.Plain(d.Name), words.Plain(dir), len(written)-failed, len(written), words.ByteSize(bytes))
	}
	if failed > 0 {
		return fault.Inputf("no bitcode for %d of %d programs; the causes are above", failed, len(written))
	}
	return nil
}
