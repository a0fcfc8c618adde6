package cli

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/lipgloss"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func silentApp(stdout, stderr io.Writer) *app {
	return &app{stdout: &output{w: stdout}, console: &console{w: stderr}, styles: lipgloss.NewRenderer(io.Discard)}
}

// everyCommand lists the tree, from the root down.
func everyCommand() []*cobra.Command {
	all := []*cobra.Command{silentApp(io.Discard, io.Discard).root()}
	for i := 0; i < len(all); i++ {
		all = append(all, slices.DeleteFunc(slices.Clone(all[i].Commands()), func(c *cobra.Command) bool { return c.Hidden })...)
	}
	return all
}

// everyFlag leaves out the hidden flags, and the hyperparameters, which have their papers' names.
func everyFlag(visit func(cmd *cobra.Command, f *pflag.Flag)) {
	for _, cmd := range everyCommand() {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if _, hyperparameter := f.Value.(setting); !f.Hidden && !hyperparameter {
				visit(cmd, f)
			}
		})
	}
}

// call runs a command line that fails before it does any work.
func call(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, messages strings.Builder
	a := silentApp(&out, &messages)
	status = a.run(t.Context(), a.root(), args)
	return status, out.String(), messages.String()
}

func TestEveryCommandIsDescribed(t *testing.T) {
	for _, cmd := range everyCommand() {
		path := cmd.CommandPath()
		if cmd.Short == "" || strings.HasSuffix(cmd.Short, ".") {
			t.Errorf("%s: the summary %q should be a phrase with no full stop", path, cmd.Short)
		}
		if !strings.HasPrefix(cmd.Example, "  ") {
			t.Errorf("%s has no example", path)
		}
		if cmd.Args == nil && !cmd.DisableFlagParsing && !cmd.FParseErrWhitelist.UnknownFlags {
			t.Errorf("%s does not check its arguments", path)
		}
		if cmd.HasParent() {
			_, help, _ := call(t, append(strings.Fields(cmd.Parent().CommandPath())[1:], "--help")...)
			if !strings.Contains(help, "\n  "+cmd.Name()+"  ") {
				t.Errorf("%s is not in the help of its parent; the root's is made from sections", path)
			}
		}
	}
}

func TestFlagsOfOneNameAgree(t *testing.T) {
	short := map[string]string{"output": "o", "jobs": "j", "count": "n", "repeats": "n"}
	kinds := map[string]string{
		"output": "string", "report": "string", "seed": "uint", "jobs": "int", "threads": "int", "steps": "int", "evals": "int",
		"budget": "duration", "clang": "string", "ort-lib": "string", "env": "string", "option": "stringArray", "shape": "stringArray",
		"overwrite": "bool", "resume": "bool", "dry-run": "bool", "cluster": "string",
	}
	usages := map[string]string{"clang": clangUsage, "ort-lib": ortLibUsage, "option": optionUsage}
	everyFlag(func(cmd *cobra.Command, f *pflag.Flag) {
		where := cmd.CommandPath() + " --" + f.Name
		if f.Shorthand != short[f.Name] {
			t.Errorf("%s has the short form %q, want %q", where, f.Shorthand, short[f.Name])
		}
		if want, fixed := kinds[f.Name]; fixed && f.Value.Type() != want {
			t.Errorf("%s takes a %s, want a %s", where, f.Value.Type(), want)
		}
		if want, fixed := usages[f.Name]; fixed && !strings.HasPrefix(f.Usage, want) {
			t.Errorf("%s says %q, want %q", where, f.Usage, want)
		}
		if _, own := f.Value.(*seed); f.Name == "seed" && (!own || f.DefValue != "0") {
			t.Errorf("%s should come from seedFlag", where)
		}
		if f.Name == "threads" && cmd.Flag("jobs") == nil && cmd.Flag("provider") == nil {
			t.Errorf("%s counts cores, and should come from jobsFlag", where)
		}
		if f.Value.Type() == "duration" && f.Value.Set("90") != nil {
			t.Errorf("%s refuses a bare number of seconds", where)
		}
	})
}

func TestFlagsAreWordedAlike(t *testing.T) {
	name, value := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`), regexp.MustCompile("^[^`]*`[^`]*[A-Z][^`]*`[^`]*$")
	everyFlag(func(cmd *cobra.Command, f *pflag.Flag) {
		where := cmd.CommandPath() + " --" + f.Name
		if !name.MatchString(f.Name) || !regexp.MustCompile("^[a-z`].*[^.]$").MatchString(f.Usage) {
			t.Errorf("%s: %q should start in lower case and have no full stop", where, f.Usage)
		}
		if isSwitch := f.Value.Type() == "bool"; isSwitch && strings.Contains(f.Usage, "`") || !isSwitch && !value.MatchString(f.Usage) {
			t.Errorf("%s: %q should name its value, if it takes one, once and in `CAPITALS`", where, f.Usage)
		}
		// A second objective is taken only to be refused.
		if f.Value.Type() == "stringArray" && !strings.Contains(f.Usage, "; repeat") && f.Name != "minimize" && f.Name != "maximize" {
			t.Errorf("%s: %q should say that it is repeatable", where, f.Usage)
		}
	})
}

// parses checks a command line's words against the tree, and runs nothing.
func parses(t *testing.T, args []string) {
	t.Helper()
	cmd, rest, err := everyCommand()[0].Find(args)
	if err == nil && !cmd.DisableFlagParsing {
		if err = cmd.ParseFlags(rest); err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
	}
	if err != nil {
		t.Errorf("burnish %s: %v", strings.Join(args, " "), err)
	}
}

func TestExamplesParse(t *testing.T) {
	for _, cmd := range everyCommand() {
		for line := range strings.Lines(cmd.Example) {
			all, err := shellquote.Split(line)
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
			for i, word := range all {
				if word == "burnish" {
					args := append(slices.Clone(all[i+1:]), "&&")
					parses(t, args[:slices.IndexFunc(args, func(w string) bool { return strings.ContainsAny(w[:1], "&|>#") })])
				}
			}
		}
	}
}

// Scripts depend on these, whatever the help shows.
func TestSupportedSpellingsParse(t *testing.T) {
	const common = " --budget 60s --evals 9 --search beam --policy none --seed 1 --recipe r --save-recipe s --report r.html --json --no-record"
	for line := range strings.Lines(`optimize m.onnx -o o.onnx --shape x=1x3x224x224 --shape y=1 --threads 2 --inputs i.npz` + common + `
		optimize f.c -o f.o` + common + ` -- -Iinclude -DX
		compare a.onnx b.onnx --shape x=1 --threads 2
		design log.csv --minimize a --params b,c --feasible d --context e=f --limit g<=1 --candidates c.csv -n 16 --seed 1 -o o.csv
		design log.csv --maximize a
		collect CartPole-v1 --policy random --epsilon 0.1 --episodes 3 --seed 1 -o d --threads 2
		train cql --env CartPole-v1 --data a --data b --from p --steps 1e5 --seed 1 -o q --threads 2
		eval random --env CartPole-v1 --episodes 3 --seed 1 --json --threads 2
		diagnose d --threads 2
		diagnose fqi --threads 2
		llvm search --threads 2
		llvm leaderboard random --threads 2
		llvm validate r.csv --threads 2
		envs
		rules
		corpus
		dataset
		serve --idle 0
		worker
		setup
		doctor`) {
		parses(t, strings.Fields(line))
	}
}

func TestTheVersionFlagObeysJSON(t *testing.T) {
	var object map[string]string
	if _, stdout, _ := call(t, "--version", "--json"); json.Unmarshal([]byte(stdout), &object) != nil || object["version"] == "" {
		t.Errorf("got %q", stdout)
	}
}

func TestMistakesAreReportedAlike(t *testing.T) {
	refused := func(want string, args ...string) {
		t.Helper()
		status, stdout, stderr := call(t, args...)
		if status != exitBadInput || stdout != "" || !regexp.MustCompile("^burnish: .*"+want+".*\n$").MatchString(stderr) {
			t.Fatalf("%q: got status %d, %q and the message %q; want %s", args, status, stdout, stderr, want)
		}
		var object map[string]string
		status, stdout, _ = call(t, append(args, "--json")...)
		if err := json.Unmarshal([]byte(stdout), &object); err != nil || status != exitBadInput || "burnish: "+object["error"]+"\n" != stderr {
			t.Errorf("%q with --json: got status %d and %q", args, status, stdout)
		}
	}
	for _, cmd := range everyCommand() {
		path := slices.Clip(strings.Fields(cmd.CommandPath())[1:])
		if !cmd.DisableFlagParsing && !cmd.FParseErrWhitelist.UnknownFlags {
			refused(`the nearest is "json"; see .`+cmd.CommandPath()+" --help", append(path, "--jsno")...)
		}
		// The first argument of diagnose may be any dataset's name.
		if all := verbs(cmd); len(all) > 0 && cmd.Name() != "diagnose" {
			refused(`the nearest is "`+all[0]+`"`, append(path, all[0]+"x")...)
		}
	}
	refused(`the nearest is "optimize"`, "help", "optimise")
	refused("give a number;", "diagnose", "fqi", "--gamma", "high")
	refused("give true or false;", "rules", "--generated=maybe")
	refused("--output is empty", "zoo", "resnet18", "-o", "")
	refused("--input is empty", "dataset", "export", "--input=", "-o", "out")
	refused("--store is empty", "learn", "--store", "a.db", "--store", "")
}
