package cli

import (
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
)

type verifiedRule struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	rulecheck.Evidence
}

func (a *app) rulesVerify() *cobra.Command {
	options := rulefile.Options{Afresh: true}
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Check your own rules, and show a counterexample for each that is false",
		Long: `A file has one rule on each line, as name: pattern => replacement if conditions.
Both sides are compared in exact arithmetic on many shapes, attributes and
values, and then on ONNX Runtime. The exit status is 2 when a rule is malformed,
unsound or loops. Give a file that passes to "burnish optimize --rules".`,
		Example: `  echo 'relu-late: (MaxPool:p (Relu ?x)) => (Relu (MaxPool:p ?x))' > my.rules
  burnish rules verify my.rules`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Progress = a.console.followCount("verifying", "rules")
			entries, err := onnx.VerifyRules(cmd.Context(), args, options)
			if a.console.endBar(); err != nil {
				return err
			}
			passed, rows := []verifiedRule{}, [][]string{{"RULE", "PLACE", "SHAPES", "EQUAL ELEMENTS", "RUNTIME CASES"}}
			for _, e := range entries {
				if v := e.Evidence; e.Err == nil {
					passed = append(passed, verifiedRule{e.Law.Name, e.File, e.Line, v})
					rows = append(rows, []string{e.Law.Name, e.Place(), strconv.Itoa(v.Shapes), strconv.Itoa(v.Elements), strconv.Itoa(v.RuntimeCases)})
				}
			}
			refusal := rulefile.Refusal(entries)
			switch {
			case a.json && refusal == nil:
				a.printJSON(map[string]any{"verified": passed})
			case a.json:
			case len(entries) == 0:
				a.printf("There are no rules to verify.\n")
			case len(passed) > 0:
				a.printTable(rows)
				a.printf("\n%d of %d verified.\n", len(passed), len(entries))
			}
			return refusal
		},
	}
	cmd.Flags().StringVar(&options.Library, "ort-lib", "", ortLibUsage)
	return cmd
}
