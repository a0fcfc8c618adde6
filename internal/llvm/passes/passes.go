// Package passes is CompilerGym's action space on each version of LLVM, in the
// pipeline text of the new pass manager. It holds only passes that keep a
// program's meaning, and never loads LLVM.
package passes

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

// The pipelines that rewards are measured against. A Table finds them, but does not list them.
const (
	O3 = "-O3"
	Oz = "-Oz"
)

// Pass is an action on one version of LLVM.
type Pass struct {
	// Name is CompilerGym's flag, such as "-mem2reg".
	Name string
	// Pipeline is the text for opt -passes. If it is empty the action does
	// nothing, and Gone says why.
	Pipeline, Gone string
	// MinSize says that every function is first marked minsize and optsize.
	MinSize bool
}

// Names lists the actions. An action's index is the same on every version.
func Names() []string { return namesOf(entries()) }

func namesOf(list []entry) []string {
	names := make([]string, len(list))
	for i, e := range list {
		names[i] = e.name
	}
	return names
}

// Table holds the passes of one major version of LLVM.
type Table struct{ byName map[string]*Pass }

// For returns the table of a major version.
func For(major int) *Table {
	t := &Table{map[string]*Pass{}}
	for _, e := range slices.Concat(entries(), baselines()) {
		for _, s := range e.spellings {
			if s.since <= major {
				t.byName[e.name] = &Pass{e.name, s.pipeline, s.gone, s.minSize}
			}
		}
	}
	return t
}

// Find returns a pass by its name, with or without the dash. An unknown one is an input error.
func (t *Table) Find(name string) (*Pass, error) {
	if p, ok := t.byName[name]; ok {
		return p, nil
	}
	flag := "-" + strings.TrimLeft(name, "-")
	if p, ok := t.byName[flag]; ok {
		return p, nil
	}
	return nil, unknown(name, flag)
}

func unknown(name, flag string) error {
	return fault.Inputf("there is no pass %q; %s`burnish envs llvm-v0` lists them all", name, fault.Suggestion(flag, Names()))
}
