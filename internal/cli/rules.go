package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/listing"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

type ruleEntry struct {
	Name    string           `json:"name"`
	Class   string           `json:"class"`
	Doc     string           `json:"doc"`
	Pattern string           `json:"pattern"`
	Args    []string         `json:"args,omitempty"`
	Example *listing.Example `json:"example,omitempty"`
}

func (a *app) rules() *cobra.Command {
	var examples bool
	cmd := &cobra.Command{
		Use:   "rules [NAME]",
		Short: "List the rewrite rules, or show one with its example",
		Long: `A rule's class says when it is applied:

  exact      everywhere, even in a model that cannot be run; changes no bit
  fold       everywhere in a model that can be verified; may change rounding
  portable   where the search measures a gain
  hardware   the same, unless you give --portable`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := rules.All()
			if len(args) == 1 {
				examples = true
				chosen = slices.DeleteFunc(chosen, func(r rewrite.Rule) bool { return r.Name != args[0] })
				if len(chosen) == 0 {
					return fault.Inputf("there is no rule %q; `burnish rules` lists them", args[0])
				}
			}
			entries := make([]ruleEntry, len(chosen))
			for i, rule := range chosen {
				entries[i] = ruleEntry{Name: rule.Name, Class: rule.Class.String(), Doc: rule.Doc, Pattern: rule.Pattern.String(), Args: rule.Args}
				if examples {
					var err error
					if entries[i].Example, err = listing.Of(cmd.Context(), rule); err != nil {
						return err
					}
				}
			}
			switch {
			case a.json:
				a.printJSON(map[string]any{"rules": entries})
			case examples:
				a.printExamples(entries)
			default:
				a.printRules(entries)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&examples, "examples", false, "show each rule's example, before and after")
	return cmd
}

func (a *app) printRules(entries []ruleEntry) {
	rows := [][]string{{"NAME", "CLASS", "REWRITE"}}
	for _, e := range entries {
		rows = append(rows, []string{e.Name, e.Class, e.Doc})
	}
	a.printTable(rows)
	a.printf("\n%d rules. `burnish rules NAME` shows one with its example.\n", len(entries))
}

func (a *app) printExamples(entries []ruleEntry) {
	for i, e := range entries {
		if i > 0 {
			a.printf("\n")
		}
		after := "after"
		if e.Example.Arg != "" {
			after += ", with " + e.Example.Arg + " (one of " + strings.Join(e.Args, ", ") + ")"
		}
		a.printf("%s (%s)\n  %s\n", a.bold(e.Name), e.Class, e.Doc)
		a.printf("  before:\n    %s\n", strings.Join(e.Example.Before, "\n    "))
		a.printf("  %s:\n    %s\n", after, strings.Join(e.Example.After, "\n    "))
	}
}
