package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
	"github.com/burnish-rl/burnish/internal/search"
)

// offer is what a shell may put in one place of a command line. The zero value offers nothing.
type offer struct {
	// lists give words, each perhaps with a tab and its description. None may start a runtime or a compiler.
	lists []func(cmd *cobra.Command, given []string) []string
	// extensions are those of the files to offer, with "" for any file.
	extensions []string
	folders    bool
}

var (
	sourceExtensions = []string{"c", "cc", "cpp", "cxx", "ll", "bc"}

	anyFile   = filesLike("")
	anyFolder = offer{folders: true}
	aPolicy   = filesLike("safetensors", "onnx")
	aModel    = filesLike("onnx").or(zooModels("zoo:"))
	aProgram  = filesLike(sourceExtensions...).or(listed(corpusNames))
	aTask     = aModel.or(aProgram)
	anEnv     = listed(envNames)
	aRule     = listed(ruleNames)
)

// offers are found by a flag, or by the name that the help gives a value. A command's path before either narrows it.
var offers = map[string]offer{
	"FILE": anyFile, "PATH": anyFile, "LIBRARY": anyFile, "LOG": anyFile,
	"FOLDER": anyFolder, "DATASET_DIR": anyFolder, "DATASET": filesLike("csv", "gz"), "STORE": filesLike("db"),
	"POLICY": aPolicy, "WORLD_MODEL": filesLike("safetensors"), "MODEL": aModel, "A.onnx": aModel, "B.onnx": aModel,
	"PROGRAM": aProgram, "TASK": aTask, "ENV": anEnv, "RULE": aRule, "SHELL": oneOf(shellNames()...),
	"PROGRAM|DATASET": aProgram,

	"optimize FILE":           aModel.or(filesLike(sourceExtensions...)).or(filesLike("json")),
	"envs NAME":               anEnv,
	"zoo NAME":                zooModels(""),
	"rules NAME":              aRule,
	"rules verify FILE":       filesLike("rules"),
	"corpus list DATASET":     listed(corpusNames),
	"corpus download DATASET": listed(corpusNames),

	"--actions":            oneOf("discrete", "continuous"),
	"--decimal":            oneOf("point", "comma"),
	"--env":                anEnv,
	"--onnx-actions":       oneOf("clip", "scale"),
	"--option":             {lists: []func(*cobra.Command, []string) []string{optionNames}},
	"--quality":            oneOf(experiment.Qualities...),
	"--recipe":             filesLike("json"),
	"--report":             filesLike("html"),
	"--rules":              filesLike("rules"),
	"--store":              filesLike("db"),
	"--target":             oneOf("onnx", "llvm"),
	"collect --policy":     aPolicy.or(oneOf("random", "demonstrator")),
	"design --method":      oneOf("ensemble", "prime"),
	"optimize --policy":    filesLike("safetensors").or(oneOf("shipped", "none")),
	"optimize --search":    oneOf(append(search.Names(), "plan", "staged", "survey", "none")...),
	"policy export --task": {},
}

func filesLike(extensions ...string) offer { return offer{extensions: extensions} }

func oneOf(words ...string) offer { return listed(func() []string { return words }) }

func listed(words func() []string) offer {
	return offer{lists: []func(*cobra.Command, []string) []string{func(*cobra.Command, []string) []string { return words() }}}
}

func (o offer) or(other offer) offer {
	return offer{slices.Concat(o.lists, other.lists), slices.Concat(o.extensions, other.extensions), o.folders || other.folders}
}

// complete gives words or leaves files to the shell, since no shell's script takes both at once.
// Where both are offered, words come once the user has begun one that is not also the start of a file's name.
func (o offer) complete(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var words []string
	for _, list := range o.lists {
		words = append(words, list(cmd, given)...)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	paths := o.folders || len(o.extensions) > 0
	switch {
	case len(words) > 0 && strings.Contains(words[0], "=\t"):
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	case !paths || len(words) > 0 && typed != "" && !beginsFile(typed):
		return words, cobra.ShellCompDirectiveNoFileComp
	case slices.Contains(o.extensions, ""):
		return nil, cobra.ShellCompDirectiveDefault
	case len(o.extensions) > 0:
		return o.extensions, cobra.ShellCompDirectiveFilterFileExt
	}
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func beginsFile(typed string) bool {
	entries, _ := os.ReadDir(".") // an unreadable folder offers nothing
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), typed) })
}

func envNames() (words []string) {
	for _, e := range burnish.Envs() {
		words = append(words, cobra.CompletionWithDesc(e.Name, e.Help))
	}
	return words
}

// optionNames lists those of the environment that the command line has named so far.
func optionNames(cmd *cobra.Command, given []string) (words []string) {
	named, _ := cmd.Flags().GetString("env") // some commands take it as an argument
	for _, e := range burnish.Envs() {
		if e.Name == named || slices.Contains(given, e.Name) {
			for _, option := range e.Options {
				words = append(words, cobra.CompletionWithDesc(option.Name+"=", option.Help))
			}
		}
	}
	return words
}

func zooModels(prefix string) offer {
	return listed(func() (words []string) {
		for _, name := range zoo.Names() {
			words = append(words, cobra.CompletionWithDesc(prefix+name, zoo.Describe(name)))
		}
		return words
	})
}

func ruleNames() (words []string) {
	for _, rule := range rules.All() {
		words = append(words, rule.Name)
	}
	return words
}

func corpusNames() (words []string) {
	for _, d := range corpus.Datasets() {
		words = append(words, cobra.CompletionWithDesc(d.ShortName(), d.Description))
	}
	return words
}
