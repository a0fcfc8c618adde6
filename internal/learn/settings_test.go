package learn_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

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
	for name, algorithm := range algorithms {
		for _, s := range algorithm().Settings {
			for _, c := range append(s.Cases, learn.Case{Default: s.Default}) {
				if parsed, err := s.Parse(c.Default); parsed != c.Default {
					t.Errorf("%s: the default %s of %s reads as %q, %v", name, c.Default, s.Name, parsed, err)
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

// settingsTable has a row for each setting, in which algorithms with equal defaults go together.
func settingsTable() string {
	type row struct {
		learn.Setting
		defaults []string
		users    map[string][]string
	}
	var rows []*row
	for _, name := range []string{"ppo", "dqn", "c51", "sac"} {
		for _, s := range algorithms[name]().Settings {
			i := slices.IndexFunc(rows, func(r *row) bool { return r.Name == s.Name })
			if i < 0 {
				i, rows = len(rows), append(rows, &row{Setting: s, users: map[string][]string{}})
			}
			r, text := rows[i], s.Defaults()
			if r.users[text] == nil {
				r.defaults = append(r.defaults, text)
			}
			r.users[text] = append(r.users[text], name)
		}
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(a.Name, b.Name) })
	table := "| flag | meaning | default |\n| --- | --- | --- |\n"
	for _, r := range rows {
		for i, text := range r.defaults {
			if users := r.users[text]; len(users) < len(algorithms) {
				r.defaults[i] = "**" + strings.Join(users, ", ") + "** " + text
			}
		}
		table += fmt.Sprintf("| `--%s` | %s | %s |\n", r.Name, r.Help, strings.Join(r.defaults, "<br>"))
	}
	return table
}

func TestManualListsTheSettings(t *testing.T) {
	const path, heading = "../../docs/learners.md", "| flag | meaning | default |\n"
	page := string(must(os.ReadFile(path)))
	before, rest, _ := strings.Cut(page, heading)
	_, after, _ := strings.Cut(rest, "\n\n")
	if want := before + settingsTable() + "\n" + after; *update {
		must(0, os.WriteFile(path, []byte(want), 0o644))
	} else if page != want {
		t.Error("docs/learners.md is out of date: run `go test ./internal/learn -run Manual -update`")
	}
}
