package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// WriteSummary writes a few lines for a terminal: the verdict, then its evidence.
func (r *Size) WriteSummary(w io.Writer) error {
	headline := r.Before.Path + " → " + r.After.Path + "   " + r.verdict()
	if figures := r.figures(); figures != "" {
		headline += " (" + figures + ")"
	}
	lines := []string{r.Reason, r.compiled(), r.partsLine(), r.stackLine(), r.savers(), r.checked(), r.behaviour()}
	lines = append(append(lines, r.moved()), r.history()...)
	return writeLines(w, headline, append(lines, r.notes()...))
}

func (r *Size) gained() bool { return r.Outcome == Smaller }

func (r *Size) verdict() string {
	if !r.gained() {
		return "no gain, so this is clang -Oz's object"
	}
	saved := 100 * (1 - r.RelativeSize)
	if saved < 0.05 {
		return "under 0.1% smaller than clang -Oz"
	}
	return fmt.Sprintf("%.1f%% smaller than clang -Oz", saved)
}

func (r *Size) figures() string {
	if r.Compiler.Machine == "" {
		return ""
	}
	return both(r.Before.Bytes, r.After.Bytes) + " bytes"
}

// both writes a count before and after, or once if it has not changed.
func both(before, after int) string {
	if before == after {
		return words.Grouped(before)
	}
	return words.Grouped(before) + " → " + words.Grouped(after)
}

func (r *Size) compiled() string {
	line := "compiled by clang " + r.Compiler.Version
	if r.Compiler.Machine != "" {
		line += " for " + r.Compiler.Machine
	}
	if r.DriverOnly {
		line += "; without its libLLVM, only clang's options were within reach (see `burnish doctor`)"
	}
	return line
}

// part is one kind of section in both objects.
type part struct {
	Name          string
	Before, After int
}

// parts leaves out the kinds that neither object has.
func (r *Size) parts() []part {
	a, b := r.Before, r.After
	return slices.DeleteFunc([]part{
		{"code", a.Code, b.Code}, {"data", a.Data, b.Data}, {"unwind tables", a.Unwind, b.Unwind}, {"zeroed data (not counted)", a.Zeroed, b.Zeroed},
	}, func(p part) bool { return p.Before == 0 && p.After == 0 })
}

func (r *Size) partsLine() string {
	var parts []string
	for _, p := range r.parts() {
		parts = append(parts, p.Name+" "+both(p.Before, p.After))
	}
	return strings.Join(parts, ", ")
}

func (r *Size) stackLine() string {
	if !r.gained() {
		return ""
	}
	line := "deepest stack " + both(r.Before.Stack, r.After.Stack) + " bytes; "
	if g := r.StackGrowth; g.Bytes > 0 {
		return line + fmt.Sprintf("it grew by at most %d, below %s (the limit is %d)", g.Bytes, shortName(g.At), g.Limit)
	}
	return line + "it grew below no entry point"
}

// shortName keeps a C++ function to part of a line, by leaving out its parameters.
func shortName(name string) string {
	depth := 0
	for i := strings.LastIndexByte(name, ')'); i > 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 {
			return shortened(name[:i], 48)
		}
	}
	return shortened(name, 48)
}

// savers names the functions that shrank most. One that is gone has mostly moved
// into its callers, so its size would overstate the saving.
func (r *Size) savers() string {
	var shrunk, parts []string
	var gone, added int
	for _, f := range r.Functions {
		switch {
		case f.After == 0:
			gone++
		case f.Before == 0:
			added++
		case f.Change() < 0 && len(shrunk) < 3:
			shrunk = append(shrunk, shortName(f.Name)+" "+signed(f.Change()))
		}
	}
	if shrunk != nil {
		parts = append(parts, "shrank most: "+strings.Join(shrunk, ", "))
	}
	if gone > 0 {
		parts = append(parts, words.Count(gone, "local function")+" gone")
	}
	if added > 0 {
		parts = append(parts, words.Count(added, "local function")+" new")
	}
	return strings.Join(parts, "; ")
}

func (r *Size) checked() string {
	if len(r.Checks) == 0 {
		return ""
	}
	return "checked: " + strings.Join(r.Checks, ", ")
}

func (r *Size) behaviour() string {
	switch {
	case r.CheckIsBlind:
		return `behaviour may not have been run: --check passes on an empty file too; does it use the object, "$1"?`
	case r.BehaviourChecked && !r.gained():
		return "--check passed on clang's object"
	case r.BehaviourChecked:
		return "behaviour was run: --check passed on this object"
	case r.gained():
		return "behaviour was not run; --check 'COMMAND' runs your own test on the object"
	}
	return ""
}

// moved counts the moves on functions and calls by name, and spells out those on the whole file.
func (r *Size) moved() string {
	var names, whole, parts []string
	counts := map[string]int{}
	for _, m := range r.Moves {
		if m.Site == "" {
			whole = append(whole, strings.TrimSuffix(m.Name+"="+m.Arg, "="))
		} else if counts[m.Name]++; counts[m.Name] == 1 {
			names = append(names, m.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d × %s", counts[name], name)
	}
	for _, list := range [][]string{whole, names} {
		if list != nil {
			parts = append(parts, words.FirstFew(list, 4))
		}
	}
	return strings.Join(parts, "; ")
}
