package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish/internal/fault"
)

var shells = map[string]func(root *cobra.Command, w io.Writer) error{
	"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
	"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
	"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
	"zsh":        (*cobra.Command).GenZshCompletion,
}

func shellNames() []string { return slices.Sorted(maps.Keys(shells)) }

func (a *app) completion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script with which a shell completes burnish's commands",
		Long: `SHELL is bash, fish, powershell or zsh. Put the example's line for your shell in
its start-up file. bash needs the package bash-completion, and zsh needs compinit.`,
		Example: `  source <(burnish completion bash)
  source <(burnish completion zsh)
  burnish completion fish | source
  burnish completion powershell | Out-String | Invoke-Expression`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := shells[args[0]]
			if write == nil {
				return fault.Inputf("there is no completion for %q; name one of %s", args[0], strings.Join(shellNames(), ", "))
			}
			var script strings.Builder
			if err := write(cmd.Root(), &script); err != nil {
				return err
			}
			if a.json {
				a.printJSON(map[string]string{"shell": args[0], "script": script.String()})
			} else {
				a.printf("%s", script.String())
			}
			return nil
		},
	}
}

// offerValues tells cobra what the arguments and flags of a command and of those below it take.
// It goes by their names in the help, so a new command that uses the usual names needs no code here.
func offerValues(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && !cmd.DisableFlagParsing {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			words, directive := argumentOffer(cmd, len(given)).complete(cmd, given, typed)
			// cobra adds the verbs that fit, and a shell would take those for extensions too.
			fits := func(verb *cobra.Command) bool { return strings.HasPrefix(verb.Name(), typed) }
			if directive == cobra.ShellCompDirectiveFilterFileExt && len(given) == 0 && slices.ContainsFunc(cmd.Commands(), fits) {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return words, directive
		}
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.NoOptDefVal == "" {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, flagOffer(cmd, f).complete) // a flag may have its own
		}
	})
	for _, verb := range cmd.Commands() {
		offerValues(verb)
	}
}

// argumentOffer reads the nth argument's name in a synopsis such as "diagnose DATASET [POLICY]... -o FILE".
func argumentOffer(cmd *cobra.Command, n int) offer {
	for i, word := range strings.Fields(strings.ReplaceAll(cmd.Use, " | ", "|"))[1:] {
		name := strings.Trim(word, "[]().")
		if strings.HasPrefix(name, "-") || name == "flags" {
			break
		}
		if i == n || strings.HasSuffix(strings.TrimRight(word, "]"), "...") {
			return firstOffer(name, commandPath(cmd)+" "+name)
		}
	}
	return offer{}
}

func flagOffer(cmd *cobra.Command, f *pflag.Flag) offer {
	name, _ := pflag.UnquoteUsage(f)
	return firstOffer(name, commandPath(cmd)+" --"+f.Name, "--"+f.Name)
}

func commandPath(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "burnish ") }

// firstOffer takes the first key that is known, and otherwise goes by a value's name.
// "POLICY|random" offers a policy or that word, and "LOG.csv" files with that extension.
func firstOffer(name string, keys ...string) (o offer) {
	for _, key := range append(keys, name) {
		if known, ok := offers[key]; ok {
			return known
		}
	}
	for choice := range strings.SplitSeq(name, "|") {
		stem, extension, _ := strings.Cut(choice, ".")
		switch {
		case extension != "" && stem == strings.ToUpper(stem):
			o = o.or(filesLike(extension))
		case choice == name:
		case choice != strings.ToUpper(choice):
			o = o.or(oneOf(choice))
		default:
			o = o.or(firstOffer(choice))
		}
	}
	return o
}
