package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/doctest"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
)

var updateReference = flag.Bool("update-reference", false, "rewrite the reference in docs/cli.md")

const referenceStart = "<!-- The rest is made from --help by `make docs`. -->\n"

// TestManualListsEveryCommandAndFlag holds docs/cli.md to the command tree, in both directions.
func TestManualListsEveryCommandAndFlag(t *testing.T) {
	page := doctest.Read(t, "docs/cli.md")
	head, _, _ := strings.Cut(page.Text, referenceStart)
	r := reference{t: t, learners: doctest.Read(t, "docs/learners.md").Text}
	for _, cmd := range commandTree().Commands() {
		if cmd.Hidden || cmd.Name() == "help" {
			continue
		}
		if !strings.Contains(head, fmt.Sprintf("[`%s`](#", cmd.Name())) {
			t.Errorf("the first table of %s has no row for burnish %s", page.Path, cmd.Name())
		}
		r.command(cmd)
	}
	if want := head + referenceStart + r.text; *updateReference {
		if err := os.WriteFile(filepath.Join(doctest.Root(), page.Path), []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page.Text != want {
		t.Errorf("%s differs from the commands' help: run `make docs`", page.Path)
	}
}

// reference writes a section for each command.
type reference struct {
	t        *testing.T
	learners string // the page that lists the hyperparameters
	text     string
	earlier  []section
}

type section struct {
	name string
	rows []flagRow
}

type flagRow struct{ name, text, heading string }

func (r *reference) command(cmd *cobra.Command) {
	switch cmd.Name() {
	case "train":
		r.train(cmd)
	case "completion":
		r.section(cmd, flagRows(allCommands(cmd)...))
		r.list(cmd)
	default:
		r.section(cmd, flagRows(cmd))
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				r.command(child)
			}
		}
	}
}

// train lists what the algorithms share once. Their hyperparameters are on the learners' page, but for those of world models.
func (r *reference) train(cmd *cobra.Command) {
	var learners, worlds []*cobra.Command
	for _, child := range cmd.Commands() {
		if child.Name() == dream.ModelName || child.Name() == dream.Name {
			worlds = append(worlds, child)
		} else {
			learners = append(learners, child)
		}
	}
	shared := slices.DeleteFunc(flagRows(learners...), func(row flagRow) bool {
		isSetting := slices.ContainsFunc(experiment.Algorithms(), func(a *learn.Algorithm) bool {
			return slices.ContainsFunc(a.Settings, func(s learn.Setting) bool { return "--"+s.Name == row.name })
		})
		if isSetting && !strings.Contains(r.learners, "| `"+row.name+"` |") {
			r.t.Errorf("docs/learners.md does not list %s", row.name)
		}
		return isSetting
	})
	r.section(cmd, shared)
	r.list(cmd)
	r.text += "[Learners](learners.md#settings) lists their hyperparameters. The two below take some of those, with defaults that their `--help` gives, and have more.\n"
	for _, child := range worlds {
		algorithm, err := experiment.Algorithm(child.Name())
		if err != nil {
			r.t.Fatal(err)
		}
		r.section(child, slices.DeleteFunc(flagRows(child), func(row flagRow) bool {
			return slices.ContainsFunc(algorithm.Settings, func(s learn.Setting) bool {
				return "--"+s.Name == row.name && strings.Contains(r.learners, "| `"+row.name+"` | "+s.Help+" |")
			})
		}))
	}
}

func (r *reference) list(cmd *cobra.Command) {
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, "`"+child.Name()+"`")
	}
	if names != nil {
		r.text += "\nIts first word is one of " + strings.Join(names, ", ") + ".\n"
	}
}

func (r *reference) section(cmd *cobra.Command, rows []flagRow) {
	name := strings.TrimPrefix(cmd.CommandPath(), "burnish ")
	usage := strings.Replace(cmd.UseLine(), " [flags]", "", 1)
	r.text += fmt.Sprintf("\n### %s\n\n`%s`<br>\n%s.\n", name, usage, markdown(strings.ToUpper(cmd.Short[:1])+cmd.Short[1:]))
	rows, elsewhere := r.withoutRepeats(rows)
	if len(rows) > 0 {
		r.text += "\n| flag | meaning |\n| --- | --- |\n"
	}
	const long = 20 // rows, from which a table has the help's headings
	for i, row := range rows {
		if len(rows) >= long && i > 0 && row.heading != rows[i-1].heading {
			r.text += "| **" + cmp.Or(row.heading, "Other flags") + "** | |\n"
		}
		r.text += row.text
	}
	r.text += elsewhere
	r.earlier = append(r.earlier, section{name, rows})
}

// withoutRepeats refers to an earlier section for flags that have the same words there, if they are many.
func (r *reference) withoutRepeats(rows []flagRow) (own []flagRow, elsewhere string) {
	const many = 5
	for _, before := range r.earlier {
		var names []string
		rest := slices.DeleteFunc(slices.Clone(rows), func(row flagRow) bool {
			same := slices.ContainsFunc(before.rows, func(other flagRow) bool { return other.text == row.text })
			if same {
				names = append(names, "`"+row.name+"`")
			}
			return same
		})
		if len(names) >= many {
			rows = rest
			elsewhere += fmt.Sprintf("\nAs in [%s](#%s): %s.\n", before.name, strings.ReplaceAll(before.name, " ", "-"), strings.Join(names, ", "))
		}
	}
	return rows, elsewhere
}

// flagRows describes the commands' own flags, each once.
func flagRows(commands ...*cobra.Command) (rows []flagRow) {
	for _, cmd := range commands {
		inherited := cmd.InheritedFlags()
		cmd.Flags().SortFlags = false
		cmd.Flags().AddFlagSet(cmd.PersistentFlags())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			name := "--" + f.Name
			if f.Hidden || inherited.Lookup(f.Name) != nil || slices.ContainsFunc(rows, func(row flagRow) bool { return row.name == name }) {
				return
			}
			// pflag alone knows when the help shows a default, so the words are taken from its line.
			var one pflag.FlagSet
			one.AddFlag(f)
			form, meaning, _ := strings.Cut(strings.TrimSpace(one.FlagUsages()), "   ")
			form = strings.NewReplacer(", --", "`, `--", "|", `\|`, " bool[=true]", "", "[=true]", "").Replace(form)
			rows = append(rows, flagRow{name, fmt.Sprintf("| `%s` | %s |\n", form, markdown(strings.Join(strings.Fields(meaning), " "))), strings.Join(f.Annotations[underHeading], "")})
		})
	}
	return rows
}

var markdown = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "[", `\[`, "$", `\$`).Replace
