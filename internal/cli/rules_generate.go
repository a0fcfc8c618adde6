package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rulegen"
	"github.com/burnish-rl/burnish/internal/words"
)

func (a *app) rulesGenerate() *cobra.Command {
	var (
		o       rulegen.Options
		library string
		path    string
	)
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Find and verify rewrite rules, and write them to a file",
		Long: `Enumerates small graphs, pairs those with equal outputs, prunes the trivial pairs, and
verifies the rest in exact arithmetic and on ONNX Runtime. The defaults give the rules that
burnish ships. --rules takes the file.

Operators: ` + strings.Join(rulegen.Operators(), " "),
		Example: `  burnish rules generate --operators Add,Mul,MatMul -o linear.rules
  burnish optimize model.onnx --generated=false --rules linear.rules`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.Check(); err != nil {
				return err
			}
			if err := atomicfile.Check(path); err != nil {
				return err
			}
			runtime, err := ort.Start(cmd.Context(), ort.Options{Library: library})
			if err != nil {
				return err
			}
			defer runtime.Close()
			o.Progress = a.console.followCount("generating", "candidates")
			result, err := rulegen.Generate(cmd.Context(), runtime, o)
			if a.console.endBar(); err != nil {
				return err
			}
			for _, reason := range result.Refused {
				a.console.say("left out " + reason)
			}
			if result.Counts.Rules == 0 {
				return fault.Inputf("%d graphs gave no rule that burnish lacks, so nothing was written; give more --operators or a larger --size", result.Counts.Graphs)
			}
			if err := atomicfile.WriteBytes(path, result.Text()); err != nil {
				return err
			}
			a.printGenerated(path, result.Counts)
			return nil
		},
	}
	f := cmd.Flags()
	f.StringVarP(&path, "output", "o", "generated.rules", "the `FILE` to write")
	f.StringSliceVar(&o.Operators, "operators", nil, "the `OPERATORS` of the graphs, with commas between (default all)")
	f.IntVar(&o.Size, "size", rulegen.DefaultSize, "at most `N` operators on one side of a rule")
	f.StringVar(&library, "ort-lib", "", ortLibUsage)
	return cmd
}

func (a *app) printGenerated(path string, c rulegen.Counts) {
	if a.json {
		a.printJSON(map[string]any{"output": path, "path": path, "counts": c})
		return
	}
	a.printf("%s\n", a.bold(fmt.Sprintf("%s   %d rules, of %d equivalences", words.Plain(path), c.Rules, c.Runtime)))
	stages := []struct {
		count int
		what  string
	}{
		{c.Graphs, "graphs"},
		{c.Pairs, "pairs of them have equal outputs"},
		{c.Renamings, "differ in more than the names of their inputs"},
		{c.SharedOutput, "have no common subgraph at the output"},
		{c.SharedInput, "have none at the inputs"},
		{c.Consequences, "do not follow from simpler ones"},
		{c.Paying, "can save work, traffic or kernels"},
		{c.Unwritten, "can where no written rule does"},
		{c.Exact, "hold in exact arithmetic, under some conditions"},
		{c.Runtime, "hold on ONNX Runtime"},
		{c.New, "neither widen nor invert a written rule"},
	}
	width := len(strconv.Itoa(max(c.Graphs, c.Pairs)))
	for _, s := range stages {
		a.printf("  %*d %s\n", width, s.count, s.what)
	}
}
