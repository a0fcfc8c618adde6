package size

import (
	"slices"
	"strings"
)

// splitPasses splits a pipeline at its outermost commas.
func splitPasses(pipeline string) (passes []string) {
	depth, start := 0, 0
	for i, c := range pipeline {
		switch c {
		case '(', '<':
			depth++
		case ')', '>':
			depth--
		case ',':
			if depth == 0 {
				passes, start = append(passes, pipeline[start:i]), i+1
			}
		}
	}
	if start < len(pipeline) {
		passes = append(passes, pipeline[start:])
	}
	return passes
}

// without leaves the named passes out of a pipeline, and the adaptors that this empties.
func without(pipeline string, names []string) string {
	var kept []string
	for _, pass := range splitPasses(pipeline) {
		if head, inner, nested := strings.Cut(pass, "("); nested {
			if inner = without(strings.TrimSuffix(inner, ")"), names); inner != "" {
				kept = append(kept, head+"("+inner+")")
			}
		} else if name, _, _ := strings.Cut(pass, "<"); !slices.Contains(names, name) {
			kept = append(kept, pass)
		}
	}
	return strings.Join(kept, ",")
}

// splitAtInliner returns the passes up to the one that inlines what the source
// demands, and the rest. Calls that are marked between the two are inlined
// callee first, like any other.
func splitAtInliner(pipeline string) (early, rest string) {
	passes := splitPasses(pipeline)
	at := slices.Index(passes, "always-inline") + 1
	return strings.Join(passes[:at], ","), strings.Join(passes[at:], ",")
}
