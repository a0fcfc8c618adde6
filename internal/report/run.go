// Package report presents the evidence of one run as a terminal summary, as
// JSON and as a self-contained HTML page. It is given plain data: it measures
// nothing and knows no file format. Times are in seconds and sizes in bytes.
package report

import (
	"fmt"
	"io"

	"github.com/burnish-rl/burnish/internal/words"
)

// Outcome says how a run ended.
type Outcome string

// The outcomes of optimize. Compare has them too, but for Smaller.
const (
	// Faster is a gain beyond noise, with a slowdown at no size.
	Faster Outcome = "faster"
	// Smaller is an object with fewer stored bytes than the compiler's own.
	Smaller Outcome = "smaller"
	// NoGain means that optimize wrote the baseline, or that compare cannot tell the two apart.
	NoGain Outcome = "no-gain"
	// Untimed means that the runtime cannot run the model; Run.Reason says why.
	Untimed Outcome = "untimed"
)

// The outcomes of compare alone.
const (
	// Slower is a loss beyond noise at some size.
	Slower Outcome = "slower"
	// Different means that the models do not behave alike; Run.Reason says how.
	Different Outcome = "different"
)

// Run is the part of the evidence that every target has.
type Run struct {
	Command string  `json:"command"` // "optimize" or "compare"
	Target  string  `json:"target"`  // "onnx" or "llvm"
	Version string  `json:"version"` // of burnish
	Outcome Outcome `json:"outcome"`
	// Reason explains in one clause why there is no gain, or is empty.
	Reason string `json:"reason,omitempty"`
	// Seconds is the wall time of the whole run.
	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted"`

	Search *Search `json:"search,omitempty"`
	// Policy is set when one guided the search, and Record when the search was to be recorded.
	Policy *Policy `json:"policy,omitempty"`
	Record *Record `json:"record,omitempty"`
	// PolicyWarning says why the default policy could not be used.
	PolicyWarning string `json:"policy_warning,omitempty"`
	// Worker is set when the search ran on a cluster.
	Worker *Worker `json:"worker,omitempty"`
	// Recipe is set when a recipe was replayed.
	Recipe *Recipe `json:"recipe,omitempty"`
	// Notes holds whatever else the user should know, one sentence each.
	Notes []string `json:"notes,omitempty"`
}

// Search describes the search for the result.
type Search struct {
	Name    string  `json:"name"`
	Evals   int     `json:"evals"`
	Seconds float64 `json:"seconds"`
	// Stopped completes "stopped because": "the budget was spent".
	Stopped string `json:"stopped"`
	// Sequences counts those of several moves that were measured as one, and Split those that then disappointed.
	Sequences int `json:"sequences,omitempty"`
	Split     int `json:"split,omitempty"`
	// Curve has a point for the start, each new best and the end.
	Curve []Point `json:"curve,omitempty"`
}

// Point is the best candidate at one moment of a search.
type Point struct {
	Eval    int     `json:"eval"`
	Seconds float64 `json:"seconds"` // since the search began
	// Cost is the estimated time or size, as a share of the original's.
	Cost float64 `json:"cost"`
	Move string  `json:"move,omitempty"` // the rule that led to it
}

// Recipe counts the moves of a replayed recipe.
type Recipe struct {
	Path    string `json:"path"`
	Applied int    `json:"applied"`
	Skipped int    `json:"skipped"`
}

func (recipe *Recipe) sentence() string {
	if recipe == nil {
		return ""
	}
	return fmt.Sprintf("recipe %s: %s applied, %d skipped", recipe.Path, words.Count(recipe.Applied, "move"), recipe.Skipped)
}

func (s *Search) sentence() string {
	if s == nil {
		return ""
	}
	if s.Name == "none" {
		return "no search: built " + words.Count(s.Evals, "proposed recipe")
	}
	line := fmt.Sprintf("%s search stopped after %s in %s: %s", s.Name, words.Count(s.Evals, "candidate"), words.Duration(s.Seconds), s.Stopped)
	if s.Sequences > 0 && s.Name == "plan" {
		line += fmt.Sprintf("; it tried %s of moves and split %d", words.Count(s.Sequences, "sequence"), s.Split)
	}
	return line
}

func (r *Run) notes() (notes []string) {
	if r.Interrupted {
		notes = append(notes, "interrupted: this is the best checked result so far")
	}
	return append(notes, r.Notes...)
}

// writeLines writes a headline, and below it the lines that are not empty.
func writeLines(w io.Writer, headline string, lines []string) error {
	text := words.Plain(headline) + "\n"
	for _, line := range lines {
		if line != "" {
			text += "  " + words.Plain(line) + "\n"
		}
	}
	_, err := io.WriteString(w, text)
	return err
}
