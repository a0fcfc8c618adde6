package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// Setting declares a hyperparameter. Its name is also its flag.
type Setting struct {
	Name    string `json:"name"`
	Help    string `json:"help"`
	Default string `json:"default"`
	// Cases are other defaults for some runs. The first that applies counts.
	Cases []Case `json:"cases,omitempty"`
	// Type is "int", "float", "bool", "sizes" or "word".
	Type string `json:"type"`
	// Scope, if set, is the trait without which a run never reads it.
	Scope Trait `json:"-"`

	low, high float64
	words     []string
	inherited bool
	carried   bool
}

// Case is the default of a Setting in runs with a Trait.
type Case struct {
	When    Trait  `json:"when"`
	Default string `json:"default"`
}

// Trait is something about a run that defaults may depend on.
type Trait string

// The traits, as they read after "for".
const (
	Images     Trait = "images"
	Graphs     Trait = "graphs"
	Sites      Trait = "graphs with sites" // actions that are a rule and a place in the graph
	Counts     Trait = "counts"            // observations that are whole numbers
	Continuous Trait = "continuous actions"
	Discrete   Trait = "discrete actions"
	Online     Trait = "learning in an environment"
	DataAlone  Trait = "data alone"
	FineTuning Trait = "fine-tuning" // a run that starts from a policy
	Sharing    Trait = "sharing data"
)

// traits lists those of a run.
func traits(spaces *model.Spaces, online, pretrained bool) map[Trait]bool {
	return map[Trait]bool{
		Images:     spaces.HasImage(),
		Graphs:     spaces.HasGraph(),
		Sites:      spaces.HasGraph() && spaces.Sited(),
		Counts:     slices.ContainsFunc(spaces.Parts, func(p model.Part) bool { return p.Space.Kind == env.KindInts }),
		Continuous: spaces.Continuous(),
		Discrete:   !spaces.Continuous(),
		Online:     online,
		DataAlone:  !online,
		FineTuning: pretrained,
	}
}

// Int declares a whole number from low to high.
func Int(name string, value, low, high int, help string, cases ...Case) Setting {
	return Setting{Name: name, Help: help, Cases: cases, Default: strconv.Itoa(value), Type: "int", low: float64(low), high: float64(high)}
}

// Float declares a number from low to high.
func Float(name string, value, low, high float64, help string, cases ...Case) Setting {
	return Setting{Name: name, Help: help, Cases: cases, Default: formatFloat(value), Type: "float", low: low, high: high}
}

// Bool declares a switch.
func Bool(name string, value bool, help string, cases ...Case) Setting {
	return Setting{Name: name, Help: help, Cases: cases, Default: strconv.FormatBool(value), Type: "bool"}
}

// Sizes declares a list of layer widths, such as "64,64".
func Sizes(name, value, help string, cases ...Case) Setting {
	return Setting{Name: name, Help: help, Cases: cases, Default: value, Type: "sizes", low: 1, high: 8192}
}

// Word declares a choice among words, of which the first is the default.
func Word(name string, words []string, help string, cases ...Case) Setting {
	return Setting{Name: name, Help: help, Cases: cases, Default: words[0], Type: "word", words: words}
}

// For returns the default of a setting in runs that have a trait.
func For(when Trait, value any) Case { return Case{when, format(value)} }

// Default replaces the defaults of one of the algorithm's settings.
func (a *Algorithm) Default(name string, value any, cases ...Case) {
	s := &a.Settings[slices.IndexFunc(a.Settings, func(s Setting) bool { return s.Name == name })]
	s.Default, s.Cases = format(value), cases
}

// Inherited marks a setting that a policy's weights depend on, so that a run which starts from the policy keeps it.
func (s Setting) Inherited() Setting {
	s.inherited = true
	return s
}

// Or lets a number's setting take a word instead, which becomes its default. Values.Float reads that as 0.
func (s Setting) Or(word string) Setting {
	s.Default, s.words = word, []string{word}
	return s
}

// Only marks a setting that no run reads unless it has a trait.
func (s Setting) Only(scope Trait) Setting {
	s.Scope = scope
	return s
}

// AllOnly is Only for several.
func AllOnly(scope Trait, settings ...Setting) (marked []Setting) {
	for _, s := range settings {
		marked = append(marked, s.Only(scope))
	}
	return marked
}

func format(value any) string {
	if x, ok := value.(float64); ok {
		return formatFloat(x)
	}
	return fmt.Sprint(value)
}

func formatFloat(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// Defaults describes all the defaults, such as "64,64; 256 for images".
func (s Setting) Defaults() string {
	text := s.Default
	for _, c := range s.Cases {
		text += fmt.Sprintf("; %s for %s", c.Default, c.When)
	}
	return text
}

// Parse returns the one spelling of a value, or an input error that says what to give.
func (s Setting) Parse(text string) (string, error) {
	value, want := strings.TrimSpace(text), ""
	switch s.Type {
	case "int":
		if n, ok := s.whole(value); ok {
			return n, nil
		}
		want = fmt.Sprintf("a whole number from %.0f to %.0f", s.low, s.high)
	case "float":
		if x, err := strconv.ParseFloat(value, 64); err == nil && x >= s.low && x <= s.high {
			return formatFloat(x), nil
		}
		if word := strings.ToLower(value); slices.Contains(s.words, word) {
			return word, nil
		}
		want = strings.Join(append([]string{fmt.Sprintf("a number from %g to %g", s.low, s.high)}, s.words...), ", or ")
	case "bool":
		if b, err := strconv.ParseBool(value); err == nil {
			return strconv.FormatBool(b), nil
		}
		want = "true or false"
	case "sizes":
		sizes := strings.Split(value, ",")
		all := len(sizes) <= 16
		for i := 0; all && i < len(sizes); i++ {
			sizes[i], all = s.whole(strings.TrimSpace(sizes[i]))
		}
		if all {
			return strings.Join(sizes, ","), nil
		}
		want = fmt.Sprintf("up to 16 widths from %.0f to %.0f, such as 64,64", s.low, s.high)
	default:
		if word := strings.ToLower(value); slices.Contains(s.words, word) {
			return word, nil
		}
		want = "one of " + strings.Join(s.words, ", ")
	}
	return "", fault.Inputf("--%s %q: give %s", s.Name, text, want)
}

// whole also takes 1e5 and 100_000.
func (s Setting) whole(text string) (string, bool) {
	x, err := strconv.ParseFloat(text, 64)
	return strconv.Itoa(int(x)), err == nil && x == math.Trunc(x) && x >= s.low && x <= s.high
}

// Values holds a parsed value for each of an algorithm's settings. Its methods
// are for building a learner, not for its steps, and panic for an undeclared name.
type Values map[string]string

// Word reads a choice.
func (v Values) Word(name string) string {
	text, declared := v[name]
	if !declared {
		panic("learn: the setting " + name + " is not declared")
	}
	return text
}

// Int reads a whole number.
func (v Values) Int(name string) int { return int(v.float64(name)) }

// Float reads a number.
func (v Values) Float(name string) float32 { return float32(v.float64(name)) }

func (v Values) float64(name string) float64 {
	x, _ := strconv.ParseFloat(v.Word(name), 64)
	return x
}

// Bool reads a switch.
func (v Values) Bool(name string) bool { return v.Word(name) == "true" }

// Sizes reads layer widths.
func (v Values) Sizes(name string) []int {
	var sizes []int
	for field := range strings.SplitSeq(v.Word(name), ",") {
		n, _ := strconv.Atoi(field)
		sizes = append(sizes, n)
	}
	return sizes
}

// Check parses the settings that a user gave. An unknown name or a bad value is an input error.
func (a *Algorithm) Check(given map[string]string) (Values, error) {
	var names []string
	for _, s := range a.Settings {
		names = append(names, s.Name)
	}
	values := Values{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fault.Inputf("%s has no setting %q; %s`burnish train %[1]s --help` lists them", a.Name, name, fault.Suggestion(name, names))
		}
		var err error
		if values[name], err = a.Settings[i].Parse(given[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// complete adds the defaults of a run with these traits.
func (a *Algorithm) complete(values Values, has map[Trait]bool) {
	maps.Copy(values, a.fixed)
	for _, s := range a.Settings {
		if _, given := values[s.Name]; given {
			continue
		}
		values[s.Name] = s.Default
		if i := slices.IndexFunc(s.Cases, func(c Case) bool { return has[c.When] }); i >= 0 {
			values[s.Name] = s.Cases[i].Default
		}
	}
}

// inherit adds the values of an earlier run that keep applies to. One that was given must be the same.
func (a *Algorithm) inherit(values Values, earlier map[string]string, source string, keep func(Setting) bool) error {
	for _, s := range a.Settings {
		text, found := earlier[s.Name]
		if !found || !keep(s) {
			continue
		}
		was, err := s.Parse(text)
		if err != nil {
			return fault.Inputf("%s is damaged: %w", source, err)
		}
		if given, ok := values[s.Name]; ok && given != was {
			return fault.Inputf("%s was made with --%s %s, not %s; leave the flag out to keep that", source, s.Name, was, given)
		}
		values[s.Name] = was
	}
	return nil
}
