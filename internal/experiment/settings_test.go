package experiment_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
)

var update = flag.Bool("update", false, "rewrite the tables of settings in docs/learners.md")

// Resuming compares spellings.
func TestDefaultsHaveTheOneSpelling(t *testing.T) {
	for _, algorithm := range experiment.Algorithms() {
		for _, s := range algorithm.Settings {
			for _, c := range append(s.Cases, learn.Case{Default: s.Default}) {
				if parsed, err := s.Parse(c.Default); parsed != c.Default {
					t.Errorf("%s: the default %s of %s reads as %q, %v", algorithm.Name, c.Default, s.Name, parsed, err)
				}
			}
		}
	}
}

// declared is a flag with one meaning, the algorithms that have it, and the default of each.
type declared struct {
	learn.Setting
	users, defaults []string
}

// usual is the commonest default, and of equals the last, which is that of the offline learners.
func (d *declared) usual() string {
	count := map[string]int{}
	for _, text := range d.defaults {
		count[text]++
	}
	backward := slices.Clone(d.defaults)
	slices.Reverse(backward)
	return slices.MaxFunc(backward, func(a, b string) int { return count[a] - count[b] })
}

// documented leaves out the learners of world models, whose settings have a page of their own.
func documented() (names []string, flags []*declared) {
	for _, a := range experiment.Algorithms() {
		if a.Name == "world-model" || a.Name == "dream" {
			continue
		}
		names = append(names, a.Name)
		for _, s := range a.Settings {
			i := slices.IndexFunc(flags, func(d *declared) bool { return d.Name == s.Name && d.Help == s.Help })
			if i < 0 {
				i, flags = len(flags), append(flags, &declared{Setting: s})
			}
			flags[i].users, flags[i].defaults = append(flags[i].users, a.Name), append(flags[i].defaults, s.Defaults())
		}
	}
	slices.SortStableFunc(flags, func(a, b *declared) int { return cmp.Or(len(b.users)-len(a.users), slices.Compare(a.users, b.users)) })
	return names, flags
}

// settingsTables has the flags with their usual defaults, under the algorithms that share them, and then each algorithm's other defaults.
func settingsTables() string {
	var text strings.Builder
	names, flags := documented()
	own := map[string][]string{}
	text.WriteString(tablesStart)
	for i, d := range flags {
		if i == 0 || !slices.Equal(d.users, flags[i-1].users) {
			group, others := strings.Join(d.users, ", "), slices.DeleteFunc(slices.Clone(names), func(n string) bool { return slices.Contains(d.users, n) })
			if len(others) == 0 {
				group = "all"
			} else if len(others) <= 3 {
				group = "all but " + strings.Join(others, ", ")
			}
			fmt.Fprintf(&text, "| **%s** | | |\n", group)
		}
		fmt.Fprintf(&text, "| `--%s` | %s | %s |\n", d.Name, strings.ReplaceAll(d.Help, "|", `\|`), d.usual())
		for j, user := range d.users {
			if d.defaults[j] != d.usual() {
				own[user] = append(own[user], fmt.Sprintf("`--%s` %s", d.Name, d.defaults[j]))
			}
		}
	}
	text.WriteString("\n| algorithm | its own defaults |\n| --- | --- |\n")
	for _, name := range names {
		if own[name] != nil {
			fmt.Fprintf(&text, "| `%s` | %s |\n", name, strings.Join(own[name], "<br>"))
		}
	}
	return text.String()
}

const tablesStart = "| flag | meaning | default |\n| --- | --- | --- |\n"

func TestManualListsTheSettings(t *testing.T) {
	const path = "../../docs/learners.md"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := string(data)
	before, rest, _ := strings.Cut(page, tablesStart)
	_, after, _ := strings.Cut(rest, "\n## ")
	if want := before + settingsTables() + "\n## " + after; *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Error("docs/learners.md is out of date: run `go test ./internal/experiment -run Manual -update`")
	}
}
