// Package argv reads clang's command line: which words are inputs, what the call
// is for, and which files it writes. It runs nothing and knows nothing of searches.
package argv

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is what an argument is for.
type Kind int

// The kinds of argument.
const (
	Code         Kind = iota // may change the instructions; every unknown option is of this kind
	Preprocessor             // shows in the preprocessed source
	Cosmetic                 // changes messages and recorded paths
	Dependency               // asks for a dependency file
	StackUsage               // asks for a list of the stack frames
	Linker
	Step     // -c
	Output   // -o
	Language // -x
	Input
)

// Arg is one input, or one option with its value.
type Arg struct {
	Kind  Kind
	Words []string
	// Language is an input's, as -x names it, or empty for a file that goes to the linker.
	Language string
	// Forced is true for an input whose language a -x has set.
	Forced bool
}

// Value is the last word: an input's path, or the value of an option that has two.
func (a Arg) Value() string { return a.Words[len(a.Words)-1] }

// after returns the value of an option with one of these names, joined to it or not.
func (a Arg) after(names ...string) (string, bool) {
	for _, name := range names {
		if rest, ok := strings.CutPrefix(a.Words[0], name); ok && a.Kind != Input {
			if len(a.Words) > 1 {
				return a.Words[1], rest == ""
			}
			return rest, true
		}
	}
	return "", false
}

// IsC reports whether the argument is C or C++ source, preprocessed or not.
func (a Arg) IsC() bool { return matches("c c++ cpp-output c++-cpp-output", a.Language) }

// Goal is the last step that a call asks for.
type Goal int

// The goals. Of several that a call names, the earliest here holds.
const (
	Query Goal = iota // such as --version
	Preprocess
	OtherOutput // such as assembly
	Compile
	Link
)

// Call is a command line whose response files have been expanded.
type Call struct {
	Args []Arg
	Goal Goal
	// Output is the value of -o, or empty.
	Output string
	// Odd names the first option under which only the compiler itself can do the work, or is empty.
	Odd string
}

// Parse never fails: the compiler is the judge of a wrong command line.
func Parse(words []string) *Call {
	c := &Call{Goal: Link}
	forced := ""
	for i := 0; i < len(words); i++ {
		a := Arg{Words: words[i : i+1]}
		switch word := words[i]; {
		case word == "":
			continue
		case word == "-" || word[0] != '-':
			a.Kind, a.Language, a.Forced = Input, forced, forced != ""
			if !a.Forced {
				a.Language = languageOf(filepath.Ext(word))
			}
		case TakesValue(word) && i+1 == len(words):
			c.Odd = word + " with no value"
		case TakesValue(word):
			a.Kind, a.Words = kindOf(word), words[i:i+2]
			i++
		default:
			a.Kind = kindOf(word)
		}
		switch a.Kind {
		case Language:
			if forced, _ = a.after("--language=", "--language", "-x"); forced == "none" {
				forced = ""
			}
		case Output:
			c.Output, _ = a.after("--output=", "--output", "-o")
		}
		if a.Kind != Input {
			c.Goal = min(c.Goal, goalOf(a))
			if c.Odd == "" {
				c.Odd = oddity(a)
			}
		}
		c.Args = append(c.Args, a)
	}
	if c.Goal == Link && len(c.Inputs()) == 0 && !c.Has("-l* -Wl,* -Xlinker") {
		c.Goal = Query
	}
	return c
}

func goalOf(a Arg) Goal {
	switch option := a.Words[0]; {
	case a.Kind == Step:
		return Compile
	case a.Kind != Code:
		return Link
	case matches(query, option):
		return Query
	case matches(preprocess, option):
		return Preprocess
	case matches(otherOutput, option):
		return OtherOutput
	}
	return Link
}

// Of returns the arguments of these kinds, in their order.
func (c *Call) Of(kinds ...Kind) []Arg {
	var found []Arg
	for _, a := range c.Args {
		if slices.Contains(kinds, a.Kind) {
			found = append(found, a)
		}
	}
	return found
}

// Inputs returns the files that the call names, for the compiler and the linker alike.
func (c *Call) Inputs() []Arg { return c.Of(Input) }

// Sources returns the inputs that are compiled or assembled.
func (c *Call) Sources() []Arg {
	return slices.DeleteFunc(c.Inputs(), func(a Arg) bool { return a.Language == "" })
}

// Words joins arguments into a command line again.
func Words(args []Arg) []string {
	var words []string
	for _, a := range args {
		words = append(words, a.Words...)
	}
	return words
}

// Is reports whether the argument is one of the options in patterns, which spaces
// separate. A pattern's final * matches any ending.
func (a Arg) Is(patterns string) bool { return a.Kind != Input && matches(patterns, a.Words[0]) }

// Last returns the last option that matches patterns, or an empty string.
func (c *Call) Last(patterns string) string {
	for _, a := range slices.Backward(c.Args) {
		if a.Is(patterns) {
			return a.Words[0]
		}
	}
	return ""
}

// Has reports whether any option matches patterns.
func (c *Call) Has(patterns string) bool { return c.Last(patterns) != "" }

// Level is the optimization level in force: 0, 1, 2, 3, s, z, g or fast.
func (c *Call) Level() string {
	switch level := strings.TrimPrefix(c.Last("-O -O0 -O1 -O2 -O3 -O4 -Os -Oz -Og -Ofast"), "-"); level {
	case "":
		return "0"
	case "O":
		return "1"
	case "O4":
		return "3"
	default:
		return level[1:]
	}
}

// LTO is "full", "thin" or empty.
func (c *Call) LTO() string {
	switch c.Last("-flto -flto=* -fno-lto") {
	case "", "-fno-lto":
		return ""
	case "-flto=thin":
		return "thin"
	}
	return "full"
}

// Target is the triple that the call names, or empty.
func (c *Call) Target() (triple string) {
	for _, a := range c.Args {
		if value, ok := a.after("--target=", "-target"); ok {
			triple = value
		}
	}
	return triple
}

// Product is the file that the call makes of a source: its object, or the linked image.
func (c *Call) Product(source string) string {
	switch {
	case c.Output != "":
		return c.Output
	case c.Goal == Link:
		return "a.out"
	}
	return withExtension(filepath.Base(source), ".o")
}

// StackFile is where -fstack-usage lists the frames of a source. It is empty without that option.
func (c *Call) StackFile(source string) string {
	if len(c.Of(StackUsage)) == 0 {
		return ""
	}
	return withExtension(cmp.Or(c.Output, filepath.Base(source)), ".su")
}

func withExtension(path, extension string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + extension
}

// Depfile returns the dependency file that clang would write for a source, and the options
// that give the same content whatever -o is. They lack -MF. The path is empty if there is none.
func (c *Call) Depfile(source string) (path string, options []string) {
	wanted, named := false, false
	for _, a := range c.Of(Dependency) {
		if file, ok := a.after("-MF"); ok {
			path = file
			continue
		}
		words := a.Words
		if isWpDependency(words[0]) {
			parts := strings.Split(words[0], ",")
			words, path = parts[1:2], parts[2]
		}
		wanted = wanted || matches("-MD -MMD --write-*", words[0])
		named = named || a.Is("-MT* -MQ*")
		options = append(options, words...)
	}
	if !wanted {
		return "", nil
	}
	target := c.Output
	if target == "" {
		target = withExtension(filepath.Base(source), ".o")
	}
	if path == "" {
		path = withExtension(target, ".d")
	}
	if !named {
		options = append(options, "-MQ", target)
	}
	return path, options
}
