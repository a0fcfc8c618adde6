package learn_test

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

var update = flag.Bool("update", false, "rewrite the table of settings in docs/learners.md")

func TestBadSettings(t *testing.T) {
	for _, bad := range [][3]string{
		{"gama", "1", `c51 has no setting "gama"; the nearest is "gamma"`},
		{"gamma", "1.5", `--gamma "1.5": give a number from 0 to 1`},
		{"gamma", "NaN", "give a number"},
		{"batch-size", "0", "give a whole number from 1 to 65536"},
		{"batch-size", "1.5", "give a whole number"},
		{"hidden", "64,,64", "such as 64,64"},
		{"activation", "gelu", "give one of relu, tanh"},
		{"v-min", "500", "--v-min 500 must be below --v-max"},
	} {
		refused(t, with(config("c51", sides(), 10, ""), bad[0], bad[1]), bad[2])
	}
}

func TestSettingsHaveOneSpelling(t *testing.T) {
	got := must(algorithms["dqn"]().Check(settings{"buffer-size": "1e6", "warm-up": "10_000", "hidden": " 8, 08", "gamma": ".90", "activation": "Tanh"}))
	if want := "map[activation:tanh buffer-size:1000000 gamma:0.9 hidden:8,8 warm-up:10000]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
	// Resuming compares spellings.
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

func TestDefaultsDependOnTheSpaces(t *testing.T) {
	for want, makeEnv := range map[string]maker{"false": counts(), "true": sides()} {
		if got := train(t, config("ppo", makeEnv, 1, "")).Settings["shared-encoder"]; got != want {
			t.Errorf("shared-encoder is %s, want %s", got, want)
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
	page := string(must(os.ReadFile(path)))
	before, rest, _ := strings.Cut(page, tablesStart)
	_, after, _ := strings.Cut(rest, "\n## ")
	if want := before + settingsTables() + "\n## " + after; *update {
		must(0, os.WriteFile(path, []byte(want), 0o644))
	} else if page != want {
		t.Error("docs/learners.md is out of date: run `go test ./internal/learn -run Manual -update`")
	}
}
