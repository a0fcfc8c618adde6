package fault

import (
	"fmt"
	"strings"
)

// Suggestion returns a clause that offers the nearest name, such as
// `the nearest is "conv"; `, or "" when none is near. Case does not count.
func Suggestion(name string, names []string) string {
	nearest, least := "", len(name)/2+1
	for _, other := range names {
		if max(len(name)-len(other), len(other)-len(name)) >= least {
			continue
		}
		if d := EditDistance(strings.ToLower(name), strings.ToLower(other)); d < least {
			nearest, least = other, d
		}
	}
	if nearest == "" {
		nearest = shortestWithPrefix(name, names)
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("the nearest is %q; ", nearest)
}

// Choices returns the end of a message about a name that is none of the known ones,
// such as `the nearest is "beam"; give one of greedy, beam`.
func Choices(name string, names []string) string {
	return Suggestion(name, names) + "give one of " + strings.Join(names, ", ")
}

func shortestWithPrefix(prefix string, names []string) (shortest string) {
	for _, name := range names {
		if prefix != "" && strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix)) && (shortest == "" || len(name) < len(shortest)) {
			shortest = name
		}
	}
	return shortest
}

// EditDistance counts the bytes to insert, remove or replace to make one text of the other.
func EditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			row[j+1], diagonal = min(diagonal, row[j]+1, row[j+1]+1), row[j+1]
		}
	}
	return row[len(b)]
}
