package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/listing"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
)

type ruleEntry struct {
	Name    string           `json:"name"`
	Class   string           `json:"class"`
	Doc     string           `json:"doc"`
	Pattern string           `json:"pattern,omitempty"`
	Args    []string         `json:"args,omitempty"`
	Example *listing.Example `json:"example,omitempty"`
	// Generated rules are listed apart, since they outnumber the rest.
	Generated bool `json:"generated,omitempty"`

	draw func(context.Context) (*listing.Example, error)
}

func ruleEntries(own ...rewrite.Rule) (entries []ruleEntry) {
	for _, b := range listing.BuiltIns {
		entries = append(entries, ruleEntry{Name: b.Name, Class: rewrite.Exact.String(), Doc: b.Doc, draw: b.Example})
	}
	for _, rule := range append(rules.All(), own...) {
		entries = append(entries, ruleEntry{
			Name: rule.Name, Class: rule.Class.String(), Doc: rule.Doc, Pattern: rule.Pattern.String(), Args: rule.Args, Generated: rule.Generated,
			draw: func(ctx context.Context) (*listing.Example, error) { return listing.Of(ctx, rule) },
		})
	}
	return entries
}

func (a *app) rules() *cobra.Command {
	var examples, generated bool
	var files []string
	cmd := &cobra.Command{
		Use:   "rules [NAME]",
		Short: "List the rewrite rules, or show one with its example",
		Long: `A rule's class says when it is applied:

  exact      everywhere, even in a model that cannot be run; changes no bit
  fold       everywhere in a model that can be verified; may change rounding
  portable   where the search measures a gain
  hardware   the same, unless you give --portable`,
		Example: `  burnish rules
  burnish rules fold-scale-into-conv`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			own, err := onnx.UsersRules(cmd.Context(), rules.All(), files, rulefile.Options{Progress: a.console.followCount("verifying", "rules")})
			if a.console.endBar(); err != nil {
				return err
			}
			entries := ruleEntries(own...)
			if len(args) == 1 {
				examples = true
				names := verbs(cmd)
				for _, e := range entries {
					names = append(names, e.Name)
				}
				entries = slices.DeleteFunc(entries, func(e ruleEntry) bool { return e.Name != args[0] })
				if len(entries) == 0 {
					return fault.Inputf("there is no rule %q; %s`burnish rules` lists them", args[0], fault.Suggestion(args[0], names))
				}
			} else {
				entries = slices.DeleteFunc(entries, func(e ruleEntry) bool { return e.Generated != generated })
			}
			for i := 0; examples && i < len(entries); i++ {
				if entries[i].Example, err = entries[i].draw(cmd.Context()); err != nil {
					return err
				}
			}
			switch {
			case a.json:
				a.printJSON(map[string]any{"rules": entries})
			case examples:
				a.printExamples(entries)
			default:
				a.printRules(entries, generated)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&examples, "examples", false, "show each rule's example, before and after")
	cmd.Flags().BoolVar(&generated, "generated", false, "list the generated rules, not the written ones")
	cmd.Flags().StringArrayVar(&files, "rules", nil, "verify your own rules in `FILE`, and list them last; repeatable")
	cmd.AddCommand(a.rulesVerify(), a.rulesGenerate())
	return cmd
}

func (a *app) printRules(entries []ruleEntry, generated bool) {
	rows := [][]string{{"NAME", "CLASS", "REWRITE"}}
	for _, e := range entries {
		rows = append(rows, []string{e.Name, e.Class, e.Doc})
	}
	a.printTable(rows)
	a.printf("\n%d rules. `burnish rules NAME` shows one with its example.\n", len(entries))
	if !generated {
		a.printf("`burnish rules --generated` lists %d more.\n", len(rules.Generated()))
	}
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
