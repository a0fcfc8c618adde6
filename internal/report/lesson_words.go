package report

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/words"
)

// wording is how a target is spoken of to someone who has never heard of a policy.
type wording struct {
	title, input, results, better, worse, tool, users string
}

func wordsFor(target string) wording {
	if target == "onnx" {
		return wording{"Models", "model", "models take", "less time", "more time", "ONNX Runtime", "`burnish optimize` uses"}
	}
	return wording{"C and C++", "file", "objects are", "smaller", "larger", "LLVM", "`burnish optimize` and `burnish cc` use"}
}

// change words a ratio, as "0.8% smaller".
func (w wording) change(ratio float64) string {
	word := w.better
	if ratio > 1 {
		word = w.worse
	}
	size := 100 * math.Abs(ratio-1)
	switch {
	case ratio == 1:
		return "no " + w.better
	case size < 0.005:
		return "under 0.01% " + word
	case size < 1:
		return fmt.Sprintf("%.2f%% %s", size, word)
	}
	return fmt.Sprintf("%.1f%% %s", size, word)
}

// WriteSummary writes a few lines about each target.
func (r *Learned) WriteSummary(w io.Writer) error {
	for i, l := range r.Targets {
		lines := l.details(r.DryRun)
		if i == len(r.Targets)-1 && r.DamagedRuns > 0 {
			lines = append(lines, "left out: "+words.Count(r.DamagedRuns, "damaged run"))
		}
		if err := writeLines(w, l.Headline(), lines); err != nil {
			return err
		}
	}
	return nil
}

// Gain says what the test found.
func (l *Lesson) Gain() string {
	w := wordsFor(l.Target)
	return fmt.Sprintf("%s %s than before, on %s that it had never learned from", w.results, w.change(l.Overall.Ratio), words.Count(len(l.Trials), w.input))
}

// Headline gives the outcome in one line.
func (l *Lesson) Headline() string {
	w := wordsFor(l.Target)
	text := l.Reason
	switch l.Outcome {
	case Better:
		if text = "adopted what it learned: "; !l.Adopted {
			text = "would adopt what it learned: "
		}
		text += l.Gain()
	case NotBetter:
		text = "nothing changed, since what it learned is not clearly better: " + l.Gain()
	case TooFew:
		text = fmt.Sprintf("too few runs to learn from: %s on %s so far, and runs on %s are needed", words.Count(l.Runs, "run"), words.Count(l.Inputs, w.input), words.Count(l.Needed, "more "+w.input))
	case NothingNew:
		text = "nothing changed, since no run has been recorded since the last `burnish learn`"
	case OutOfTime:
		text = "nothing changed, since the time ran out before there was enough of a test; give a larger --budget"
	case LessonInterrupted:
		text = "interrupted; nothing changed"
	case NoTool:
		text = "nothing can be tested: " + l.Reason
	case LessonFailed:
		text = "learning failed, and nothing changed: " + l.Reason
	}
	return w.title + ": " + text
}

// Refusal is the Headline, and on the same line all that explains it.
func (l *Lesson) Refusal() string {
	parts := append([]string{l.Headline()}, l.leftOut()...)
	if l.Outcome == TooFew {
		parts = append(parts, l.advice())
	}
	return strings.Join(parts, "; ")
}

func (l *Lesson) advice() string {
	if l.Target == "onnx" {
		return "`burnish optimize` records each search"
	}
	return "`burnish optimize` and `burnish cc` record each search"
}

func (l *Lesson) details(dryRun bool) (lines []string) {
	w := wordsFor(l.Target)
	if t := l.Training; t != nil && t.Steps > 0 {
		line := fmt.Sprintf("learned from %s on %s", words.Count(t.Runs, "run"), words.Count(t.Inputs, w.input))
		if t.Explored > 0 {
			line += " and from new trials on " + words.Count(t.Explored, w.input)
		}
		if t.OtherVersion > 0 {
			line += fmt.Sprintf("; %d of the runs came from another version of %s", t.OtherVersion, w.tool)
		}
		if t.Steps < t.PlannedSteps {
			line += fmt.Sprintf("; the time allowed %s of %s steps", words.Grouped(t.Steps), words.Grouped(t.PlannedSteps))
		}
		lines = append(lines, line)
	}
	for _, m := range l.Modes {
		how := "after a search of " + words.Count(l.Evals, "candidate")
		if m.Mode == NotSearching {
			how = "with no search"
		}
		lines = append(lines, fmt.Sprintf("%s: %s (better on %d, worse on %d, the same on %d)", how, w.change(m.Ratio), m.Better, m.Worse, len(l.Trials)-m.Better-m.Worse))
	}
	if d := l.Overall; d != nil && d.Low != d.High {
		lines = append(lines, fmt.Sprintf("on other %ss like these, expect between %s and %s (90%% interval)", w.input, w.change(d.Low), w.change(d.High)))
	}
	lines = append(lines, l.leftOut()...)
	if l.Output != "" {
		lines = append(lines, "wrote "+l.Output)
	}
	switch {
	case l.Adopted:
		lines = append(lines, w.users+" it from now on; `burnish learn --undo` takes it back")
	case l.Outcome == TooFew:
		lines = append(lines, l.advice())
	case dryRun && l.Outcome == Better:
		lines = append(lines, "nothing changed, since this was a dry run")
	case l.Outcome == NotBetter:
		lines = append(lines, "try again when more searches have been recorded")
	}
	return lines
}

// leftOut counts the inputs and the runs that were of no use, a line for each cause.
func (l *Lesson) leftOut() (lines []string) {
	w := wordsFor(l.Target)
	causes := map[Cause]string{
		Moved:       "moved or not on this machine",
		Changed:     "changed since the last recorded run",
		Linked:      "searched as a whole program, at the link",
		Withheld:    "built with a macro whose value is never recorded, and that no compile_commands.json gives",
		Unsafe:      "recorded with an option that is not known to be safe to run",
		Unbuildable: "that could not be searched again",
	}
	for _, s := range l.Skipped {
		example := filepath.Base(s.Inputs[0])
		if s.Count > 1 {
			example = "such as " + example
		}
		if s.Detail != "" {
			example += ": " + shortened(s.Detail, 200)
		}
		lines = append(lines, fmt.Sprintf("skipped for the test: %s %s (%s)", words.Count(s.Count, w.input), causes[s.Cause], example))
	}
	note := func(n int, noun, text string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf(text, words.Count(n, noun)))
		}
	}
	if l.Overall != nil {
		note(l.Untested, w.input, "skipped for the test: %s for which no time was left")
	}
	t := l.Training
	if t == nil {
		t = &LessonTraining{}
	}
	note(l.Idle+t.Empty, "run", "left out: %s with nothing to learn from")
	note(t.Incompatible, "run", "left out: %s from a version whose moves or features are too different")
	note(t.Damaged, "damaged run", "left out: %s")
	note(t.Unread, "run", "left out: %s for which there was no memory or time")
	note(t.UnknownSteps, "step", "left out: %s with a move that no longer exists, or that is newer than what it goes on from")
	return lines
}

// Sentence says what is in use, and why.
func (u InUse) Sentence() string {
	text := "plain search"
	switch {
	case u.Warning != "":
		text = u.Warning
	case u.Origin == "learned":
		text = fmt.Sprintf("what `burnish learn` adopted on %s (%s)", u.Adopted.Local().Format(time.DateOnly), u.Why)
	case u.Origin == "shipped":
		text = "the shipped policy"
	case u.Shipped:
		text += "; the shipped policy is used only with --policy shipped"
	}
	return wordsFor(u.Target).title + ": " + text
}

// WriteSummary says what is in use now.
func (r *Undone) WriteSummary(w io.Writer) error {
	if len(r.Targets) == 0 {
		return writeLines(w, "nothing to take back: burnish searches as it did when it was installed", nil)
	}
	for _, u := range r.Targets {
		verb, what := "back to ", "what burnish came with"
		if r.DryRun {
			verb = "would go back to "
		}
		if u.Origin == "learned" {
			what = "what was learned on " + u.Adopted.Local().Format("2006-01-02 at 15:04")
		}
		if err := writeLines(w, wordsFor(u.Target).title+": "+verb+what, nil); err != nil {
			return err
		}
	}
	return nil
}
