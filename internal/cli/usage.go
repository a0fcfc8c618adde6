package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sections is the order of the root's help: first what an engineer needs.
var sections = []struct {
	heading  string
	commands []string
}{
	{"Optimize", []string{"optimize", "compare", "cc", "c++", "report", "learn", "design"}},
	{"Set up", []string{"setup", "doctor", "version", "completion"}},
	{"Use many machines", []string{"cluster", "worker"}},
	{"Look at rules, models and records", []string{"rules", "zoo", "corpus", "dataset"}},
	{"Do research", []string{"envs", "collect", "train", "eval", "diagnose", "policy", "play", "llvm", "serve"}},
}

// flagGroup is a heading of a command's help, and a function that adds the flags below it.
type flagGroup struct {
	heading string
	add     func(*pflag.FlagSet)
}

// underHeading is the annotation that holds a flag's heading. A flag without it stands under "Flags".
const underHeading = "heading"

func groupFlags(cmd *cobra.Command, groups ...flagGroup) {
	cmd.Flags().SortFlags = false
	for _, g := range groups {
		set := &pflag.FlagSet{}
		g.add(set)
		set.VisitAll(func(f *pflag.Flag) { _ = set.SetAnnotation(f.Name, underHeading, []string{g.heading}) }) // it has the flag
		cmd.Flags().AddFlagSet(set)
	}
}

// printUsage prints what follows the description in every command's help.
func (a *app) printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	section := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s:\n%s\n", heading, strings.TrimRight(body, "\n"))
		}
	}
	usage := "  " + cmd.UseLine()
	if !cmd.HasParent() {
		usage = "  " + cmd.Name() + " COMMAND [flags]"
	}
	section("Usage", usage)
	section("Examples", cmd.Example)
	if cmd.HasParent() {
		section("Commands", listCommands(cmd, verbs(cmd)))
	} else {
		for _, s := range sections {
			section(s.heading, listCommands(cmd, s.commands))
		}
	}
	if !cmd.DisableFlagParsing {
		headings, sets := flagsByHeading(cmd)
		for _, heading := range headings {
			section(heading, sets[heading].FlagUsagesWrapped(a.width))
		}
		section("Global Flags", cmd.InheritedFlags().FlagUsagesWrapped(a.width))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\n`%s COMMAND --help` describes one.\n", cmd.CommandPath())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), text.String()[1:])
	return err
}

func listCommands(parent *cobra.Command, names []string) (lines string) {
	for _, name := range names {
		if i := slices.IndexFunc(parent.Commands(), func(c *cobra.Command) bool { return c.Name() == name }); i >= 0 {
			cmd := parent.Commands()[i]
			lines += fmt.Sprintf("  %-*s  %s\n", cmd.NamePadding(), name, cmd.Short)
		}
	}
	return lines
}

// flagsByHeading gives a command's own flags, in the order in which they were added.
func flagsByHeading(cmd *cobra.Command) (headings []string, sets map[string]*pflag.FlagSet) {
	headings, sets = []string{"Flags"}, map[string]*pflag.FlagSet{"Flags": {}}
	inherited := cmd.InheritedFlags()
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Name == "help" || inherited.Lookup(f.Name) == f {
			return
		}
		heading := append(f.Annotations[underHeading], "Flags")[0]
		if sets[heading] == nil {
			headings, sets[heading] = append(headings, heading), &pflag.FlagSet{}
		}
		sets[heading].AddFlag(f)
	})
	return headings, sets
}
