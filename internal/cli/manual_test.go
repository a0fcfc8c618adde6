package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/doctest"
)

// commandTree is a new tree, with the commands that cobra adds when it runs.
func commandTree() *cobra.Command {
	root := (&app{stdout: &output{w: io.Discard}, console: &console{}}).root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, allCommands(child)...)
		}
	}
	return all
}

var (
	flagWord    = regexp.MustCompile(`^[\[(]?(--[a-z][a-z0-9-]*|-[a-z]\b)`)
	commandWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

func hasFlag(cmd *cobra.Command, flag string) bool {
	cmd.InitDefaultHelpFlag()
	if name, long := strings.CutPrefix(flag, "--"); long {
		return cmd.Flag(name) != nil
	}
	return cmd.Flags().ShorthandLookup(flag[1:]) != nil
}

// checkNames checks the command and the flags of a line that may be a fragment, or hold placeholders.
func checkNames(root *cobra.Command, args []string) (cmd *cobra.Command, rest []string, err error) {
	cmd, rest = root, args
	for len(rest) > 0 {
		i := slices.IndexFunc(cmd.Commands(), func(c *cobra.Command) bool { return c.Name() == rest[0] })
		if i < 0 {
			break
		}
		cmd, rest = cmd.Commands()[i], rest[1:]
	}
	if cmd.DisableFlagParsing {
		return cmd, rest, nil
	}
	// These take an argument of their own in place of a command.
	takesName := slices.Contains([]string{"rules", "design", "diagnose", "help"}, cmd.Name())
	if cmd.HasSubCommands() && !takesName && len(rest) > 0 && commandWord.MatchString(rest[0]) && !strings.Contains(cmd.Use, rest[0]) {
		return cmd, rest, fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	for _, word := range rest {
		if word == "--" || word == "[--" {
			break
		}
		if found := flagWord.FindStringSubmatch(word); found != nil {
			meant := []*cobra.Command{cmd}
			if cmd.Name() == "train" {
				meant = allCommands(cmd)
			}
			if !slices.ContainsFunc(meant, func(c *cobra.Command) bool { return hasFlag(c, found[1]) }) {
				return cmd, rest, fmt.Errorf("%s has no flag %s", cmd.CommandPath(), found[1])
			}
		}
	}
	return cmd, rest, nil
}

// checkLine checks a whole command line as far as that can be done without running it.
func checkLine(root *cobra.Command, args []string) error {
	cmd, rest, err := checkNames(root, args)
	if err != nil || cmd.DisableFlagParsing || slices.Contains(rest, doctest.Unknown) || slices.Contains(rest, "--help") {
		return err
	}
	forgetFlags(cmd.Flags())
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	arguments := cmd.Flags().Args()
	if err := cmd.ValidateArgs(arguments); err != nil {
		return err
	}
	name := ""
	if flag := cmd.Flag("env"); flag != nil && flag.Changed {
		name = flag.Value.String()
	} else if len(arguments) > 0 && slices.Contains([]string{"collect", "play", "envs"}, cmd.Name()) {
		name = arguments[0]
	}
	return checkEnv(name, cmd.Flag("option"))
}

// forgetFlags lets one tree parse many lines, since building one for each would take seconds.
func forgetFlags(flags *pflag.FlagSet) {
	flags.Init(flags.Name(), pflag.ContinueOnError)
	flags.VisitAll(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok && f.Changed {
			_ = list.Replace(nil)
		}
		f.Changed = false
	})
}

func checkEnv(name string, options *pflag.Flag) error {
	if name == "" || strings.HasPrefix(name, "gym:") || strings.HasPrefix(name, "world:") {
		return nil
	}
	entries := burnish.Envs()
	i := slices.IndexFunc(entries, func(e env.Entry) bool { return e.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no environment %q", name)
	}
	for _, option := range options.Value.(pflag.SliceValue).GetSlice() {
		key, _, _ := strings.Cut(option, "=")
		if !slices.ContainsFunc(entries[i].Options, func(o env.Option) bool { return o.Name == key }) {
			return fmt.Errorf("%s has no option %q", name, key)
		}
	}
	return nil
}

func checkBlock(root *cobra.Command, b doctest.Block, report func(line int, err error)) {
	switch b.Language {
	case "sh":
		calls, err := b.Calls()
		report(b.Line, err)
		for _, call := range calls {
			if call.Words[0] == "burnish" {
				report(call.Line, checkLine(root, call.Words[1:]))
			}
		}
	case "text":
		for i, line := range strings.Split(b.Text, "\n") {
			report(b.Line+i, checkMention(root, strings.TrimPrefix(line, "$ ")))
		}
	}
}

func checkMention(root *cobra.Command, text string) (err error) {
	if words := strings.Fields(text); len(words) > 1 && words[0] == "burnish" {
		_, _, err = checkNames(root, words[1:])
	}
	return err
}

// TestManualNamesOnlyWhatExists covers what make test-docs cannot run too: marked blocks, commands
// within a sentence, and tables of flags.
func TestManualNamesOnlyWhatExists(t *testing.T) {
	root := commandTree()
	commands := allCommands(root)
	listsFlags := regexp.MustCompile(`^(?i:flags?|filter|setting)$`)
	for _, page := range doctest.Pages(t) {
		report := func(line int, err error) {
			if err != nil {
				t.Errorf("%s:%d: %v", page.Path, line, err)
			}
		}
		for _, b := range page.Blocks {
			checkBlock(root, b, report)
		}
		for _, span := range page.Code {
			report(span.Line, checkMention(root, span.Text))
		}
		for _, key := range page.Keys {
			flag := flagWord.FindString(key.Text)
			if strings.HasPrefix(flag, "--") && listsFlags.MatchString(key.Column) && !slices.ContainsFunc(commands, func(c *cobra.Command) bool { return hasFlag(c, flag) }) {
				report(key.Line, errors.New("no command has the flag "+flag))
			}
		}
	}
}

func TestManualsChecksCanFail(t *testing.T) {
	root := commandTree()
	for line, want := range map[string]string{
		"optimise a.onnx":                         `no command "optimise"`,
		"dataset remove --all":                    `no command "remove"`,
		"train trpo --steps 1":                    `no command "trpo"`,
		"optimize a.onnx --fast":                  "no flag --fast",
		"train ppo --atoms 3":                     "no flag --atoms",
		"compare a.onnx":                          "argument is missing",
		"compare a b --budget x":                  "invalid argument",
		"eval p --env Pole-v1":                    `no environment "Pole-v1"`,
		"collect CartPole-v1 --option colour=red": `no option "colour"`,
	} {
		if err := checkLine(root, strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("burnish %s: got %v, want %q", line, err, want)
		}
	}
}
