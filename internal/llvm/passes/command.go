package passes

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/internal/fault"
)

// separator stands between two actions in one pipeline. In an episode each action
// starts with no analysis at hand, and an inherited one can lead it to another result.
const separator = "invalidate<all>"

// CommandLine returns a shell command with which opt turns input.bc into
// output.bc exactly as these actions do, taken one at a time.
func CommandLine(opt string, list []*Pass) string {
	var pipelines []string
	for _, p := range list {
		if p.Pipeline != "" {
			pipelines = append(pipelines, p.Pipeline)
		}
	}
	line := shellquote.Join(opt)
	if len(pipelines) > 0 {
		line += " -passes='" + strings.Join(pipelines, ","+separator+",") + "'"
	}
	return line + " input.bc -o output.bc"
}

// Parse returns the actions of a command line. It reads those that CommandLine wrote
// for any version of LLVM, CompilerGym's "opt -sroa -gvn input.bc -o output.bc",
// and bare names.
func (t *Table) Parse(line string) ([]*Pass, error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, fault.Inputf("the command line %q cannot be read: %w", line, err)
	}
	if n := len(words); n >= 4 && words[n-2] == "-o" {
		words = words[1 : n-3]
	}
	var list []*Pass
	for _, word := range words {
		names := []string{word}
		if pipeline, ok := strings.CutPrefix(strings.TrimLeft(word, "-"), "passes="); ok {
			names = actionsOf(pipeline)
		}
		for _, name := range names {
			p, err := t.Find(name)
			if err != nil {
				return nil, err
			}
			if p.Name == O3 || p.Name == Oz {
				return nil, fault.Inputf("%s is a baseline and not an action, so no episode has this command line", p.Name)
			}
			list = append(list, p)
		}
	}
	return list, nil
}

// actionsOf names the actions of a pipeline, and leaves as it is what no action spells.
func actionsOf(pipeline string) []string {
	nameOf := map[string]string{}
	for _, e := range slices.Concat(entries(), baselines()) {
		for _, s := range e.spellings {
			nameOf[s.pipeline] = e.name
		}
	}
	var names []string
	for part := range strings.SplitSeq(pipeline, ",") {
		if part == separator || part == "" {
			continue
		}
		if name, ok := nameOf[part]; ok {
			part = name
		}
		names = append(names, part)
	}
	return names
}
