package features

import (
	"iter"
	"strings"
)

// Listing is a module as LLVM prints it. Cutting up that text is far cheaper than
// asking the C API, whose every call crosses from Go to C.
type Listing string

// bodies yields the text of each function definition, in the module's order. LLVM
// escapes line breaks in names and strings, so the start of a line cannot mislead.
func (l Listing) bodies() iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := string(l); ; {
			var body string
			var found bool
			if _, rest, found = strings.Cut(rest, "\ndefine "); !found {
				return
			}
			if body, rest, _ = strings.Cut(rest, "\n}"); !yield(body) {
				return
			}
		}
	}
}

// startsInstruction tells an instruction's first line from labels, comments, and
// the further lines of a switch, an invoke or a landingpad.
func startsInstruction(line string) bool {
	return len(line) > 2 && line[0] == ' ' && line[2] != ' ' && line[2] != ']'
}

// Instructions counts the module's instructions.
func (l Listing) Instructions() int {
	n := 0
	for body := range l.bodies() {
		for line := range strings.Lines(body) {
			if startsInstruction(line) {
				n++
			}
		}
	}
	return n
}

// instructions returns the text of every instruction, in the module's order.
func (l Listing) instructions() []string {
	var list []string
	for body := range l.bodies() {
		start, at := 0, 0
		for line := range strings.Lines(body) {
			if startsInstruction(line) {
				list, start = append(list, ""), at+len("  ")
			}
			if at += len(line); line[0] == ' ' {
				list[len(list)-1] = strings.TrimSuffix(body[start:at], "\n")
			}
		}
	}
	return list
}
