package cli

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/fault"
)

// noVerb is the Args of a command that takes nothing but one of its own commands.
func noVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	path := cmd.CommandPath()
	return fault.Inputf("there is no command `%s %s`; %ssee `%s --help`", path, args[0], fault.Suggestion(args[0], verbs(cmd)), path)
}

func verbs(cmd *cobra.Command) (names []string) {
	for _, verb := range cmd.Commands() {
		if verb.IsAvailableCommand() {
			names = append(names, verb.Name())
		}
	}
	return names
}

// listVerbs is the RunE of a command that only groups others.
func (a *app) listVerbs(cmd *cobra.Command, _ []string) error {
	if a.json {
		return fault.Inputf("a command is missing; see `%s --help`", cmd.CommandPath())
	}
	return cmd.Help()
}

// form is a command's synopsis, for an error.
func form(cmd *cobra.Command) string { return strings.Replace(cmd.UseLine(), " [flags]", "", 1) }

// arguments accepts from least to most arguments, none of them empty.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > most {
			if most == 0 && cmd.HasAvailableSubCommands() {
				return noVerb(cmd, args)
			}
			return fault.Inputf("unexpected argument %q; the form is `%s`", args[most], form(cmd))
		}
		if len(args) < least || slices.Contains(args, "") {
			return fault.Inputf("an argument is missing; the form is `%s`", form(cmd))
		}
		return nil
	}
}

// explainFlag turns pflag's complaint into an input error that says what to do.
func explainFlag(cmd *cobra.Command, err error) error {
	var advice string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, f.Name)
			}
		})
		advice = fault.Suggestion(unknown.GetSpecifiedName(), names)
	}
	// pflag's own types pass on what strconv says.
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		want := map[string]string{"ParseBool": "true or false", "ParseFloat": "a number", "ParseUint": "a whole number of at least 0"}
		err = errors.New(strings.Replace(err.Error(), number.Error(), "give "+cmp.Or(want[number.Func], "a whole number"), 1))
	}
	return fault.Inputf("%w; %ssee `%s --help`", err, advice, cmd.CommandPath())
}

// asksForJSON finds --json in a command line whose parsing has stopped before it.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// checkCall comes before every command.
func checkCall(cmd *cobra.Command, args []string) error {
	// cobra's own command would answer a topic that it does not know with another.
	if cmd.Name() == "help" {
		if topic, rest, err := cmd.Root().Find(args); err == nil && topic.HasAvailableSubCommands() {
			return noVerb(topic, rest)
		}
	}
	return refuseEmpty(cmd)
}

// mayBeEmpty is the annotation of a flag for which "" is a value like any other.
const mayBeEmpty = "may-be-empty"

// refuseEmpty keeps a script's unset variable from passing for a flag that was left out.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		empty := f.Value.String() == ""
		if list, ok := f.Value.(pflag.SliceValue); ok {
			empty = slices.Contains(list.GetSlice(), "")
		}
		textual := slices.Contains([]string{"string", "stringArray", "columns"}, f.Value.Type())
		if _, allowed := f.Annotations[mayBeEmpty]; empty && textual && !allowed {
			err = fault.Inputf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}
