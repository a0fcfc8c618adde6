package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// WriteSummary writes a few lines for a terminal: the verdict, then its evidence.
func (r *Speed) WriteSummary(w io.Writer) error {
	headline := r.Before.Path + " → " + r.After.Path + "   " + r.verdict()
	if r.decisive() {
		headline += " (" + r.Timings[0].figures() + ")"
	}
	lines := []string{r.explanation(), r.measured()}
	for i, t := range r.Timings {
		if i > 0 || !r.decisive() {
			lines = append(lines, r.timingLine(t))
		}
	}
	lines = append(lines, r.Verification.sentence(), r.Verification.branches(), r.frozen())
	lines = append(append(lines, r.fired(), r.footprint()), r.history()...)
	return writeLines(w, headline, append(lines, r.remarks()...))
}

// keptOriginal reports whether the timings, if any, are of a candidate that was not written.
func (r *Speed) keptOriginal() bool { return r.Command != "compare" && r.Outcome == NoGain }

// decisive reports whether the first timing is the one that the verdict rests on.
func (r *Speed) decisive() bool {
	if len(r.Timings) == 0 || r.keptOriginal() {
		return false
	}
	return r.Outcome == Faster || r.Outcome == NoGain || r.Outcome == Slower && r.slowest() == r.Timings[0].Speedup
}

func (r *Speed) slowest() float64 {
	return slices.MinFunc(r.Timings, func(a, b Timing) int { return cmp.Compare(a.Speedup, b.Speedup) }).Speedup
}

func (r *Speed) verdict() string {
	switch {
	case r.Outcome == Faster:
		return fmt.Sprintf("%.2f× faster", r.Speedup)
	case r.Outcome == Slower && len(r.Timings) > 0:
		return fmt.Sprintf("slower, %.2f× the speed", r.slowest())
	case r.Outcome == Different:
		return "the models differ"
	case r.Outcome == Untimed:
		return "nothing was timed"
	case r.keptOriginal():
		return "no gain, so the original is kept"
	case r.Outcome == NoGain:
		return "no difference in speed beyond noise"
	}
	return string(r.Outcome)
}

func (r *Speed) explanation() string {
	if r.Outcome != Untimed || r.Command == "compare" {
		return r.Reason
	}
	applied := "only exact clean-ups were applied, and outputs were not compared"
	if len(r.Rules) == 0 {
		applied = "no exact clean-up applies, so the graph is unchanged"
	}
	if r.Reason == "" {
		return applied
	}
	return strings.TrimSuffix(r.Reason, ".") + "; " + applied
}

func (t Timing) figures() string {
	return fmt.Sprintf("%s → %s, 95%% interval %.2f–%.2f", words.Duration(t.Before), words.Duration(t.After), t.Low, t.High)
}

func (r *Speed) timingLine(t Timing) string {
	line := fmt.Sprintf("%.2f× (%s)", t.Speedup, t.figures())
	if t.Sizes != "" {
		line = "at " + shortSizes(t.Sizes) + ": " + line
	}
	if r.keptOriginal() {
		line = "best candidate " + line
	}
	return line
}

// shortSizes keeps a model with dozens of cache inputs to one line.
func shortSizes(sizes string) string {
	parts := strings.Fields(sizes)
	if len(parts) <= 5 {
		return sizes
	}
	return fmt.Sprintf("%s and %d more", strings.TrimSuffix(strings.Join(parts[:3], " "), ","), len(parts)-3)
}

var commitID = regexp.MustCompile(`git-commit-id=([0-9a-f]{4,10})`)

func (m Machine) runtime() string {
	name := "ONNX Runtime " + m.Runtime
	if id := commitID.FindStringSubmatch(m.Build); id != nil {
		name += " (build " + id[1] + ")"
	}
	return name
}

func (r *Speed) measured() string {
	m := r.Machine
	if m.Runtime == "" {
		return ""
	}
	if r.Outcome == Untimed || r.Outcome == Different {
		return "tried on " + m.runtime()
	}
	parts := []string{"measured on " + m.runtime()}
	if m.Provider != "" && m.Provider != "cpu" {
		parts = append(parts, m.Provider+" provider")
	}
	parts = append(parts, m.CPU, words.Count(m.Threads, "thread"))
	if sizes := r.firstSizes(); sizes != "" {
		if sizes = shortSizes(sizes); r.SizesChosen {
			sizes += " (a guess; set it with --shape)"
		}
		parts = append(parts, sizes)
	}
	return strings.Join(parts, ", ")
}

func (r *Speed) firstSizes() string {
	if len(r.Timings) > 0 {
		return r.Timings[0].Sizes
	}
	return r.Sizes
}

func (v *Verification) sentence() string {
	if v == nil {
		return ""
	}
	s := "outputs match on " + words.Count(v.Inputs, "input")
	if len(v.Shapes) > 1 {
		s += " and " + words.Count(len(v.Shapes), "shape")
	}
	if v.Largest.Relative == 0 {
		s += " (no measurable difference)"
	} else {
		s += " (largest difference " + share(v.Largest.Relative) + " of the output's range)"
	}
	if v.Tensors > 0 {
		s += "; " + words.Count(v.Tensors, "rewritten tensor") + " checked too"
	}
	return s
}

func (v *Verification) branches() string {
	if v == nil || len(v.Branches) == 0 {
		return ""
	}
	var missed []string
	for _, b := range v.Branches {
		if !b.Exercised {
			missed = append(missed, b.Side+" of "+quoted(b.If))
		}
	}
	if missed == nil {
		return fmt.Sprintf("all %d If branches were exercised", len(v.Branches))
	}
	return fmt.Sprintf("%d of %d If branches not exercised: %s", len(missed), len(v.Branches), words.FirstFew(missed, 1))
}

func (r *Speed) frozen() string {
	if len(r.FrozenInputs) == 0 {
		return ""
	}
	if r.Command == "compare" {
		return "the second model has frozen " + words.Count(len(r.FrozenInputs), "weight") + " that the first lists as inputs"
	}
	return "froze " + words.Count(len(r.FrozenInputs), "weight") + " that the model listed as inputs (--keep-inputs leaves them overridable)"
}

// fired names the searched rules, and sums up the clean-ups.
func (r *Speed) fired() string {
	var searched, parts []string
	cleanUps := 0
	for _, rule := range r.rulesBySaving() {
		if rule.CleanUp {
			cleanUps += rule.Count
		} else if rule.Name != allCleanUps {
			searched = append(searched, fmt.Sprintf("%d × %s", rule.Count, rule.Name))
		}
	}
	if searched != nil {
		parts = append(parts, words.FirstFew(searched, 5))
	}
	if cleanUps > 0 {
		parts = append(parts, words.Count(cleanUps, "clean-up"))
	}
	return strings.Join(parts, "; ")
}

// rulesBySaving puts the rules that saved most first, and the single clean-ups last.
func (r *Speed) rulesBySaving() []Rule {
	return slices.SortedStableFunc(slices.Values(r.Rules), func(a, b Rule) int {
		if a.CleanUp && !b.CleanUp {
			return 1
		} else if b.CleanUp && !a.CleanUp {
			return -1
		}
		return cmp.Or(cmp.Compare(b.Saved, a.Saved), cmp.Compare(b.Count, a.Count))
	})
}

func (r *Speed) footprint() string {
	var parts []string
	for _, f := range r.weights() {
		if f.After == "" || r.keptOriginal() {
			parts = append(parts, f.Short+" "+f.Before)
		} else {
			parts = append(parts, f.Short+" "+f.Before+" → "+f.After)
		}
	}
	return strings.Join(parts, ", ")
}

func byteSize(v float64) string { return words.ByteSize(int64(v)) }

// weights lists what the models cost to ship and to load.
func (r *Speed) weights() (list figures) {
	list.add("File size", "file", float64(r.Before.Bytes), float64(r.After.Bytes), byteSize)
	list.add("Load time", "load", r.Before.LoadSeconds, r.After.LoadSeconds, words.Duration)
	list.add("Memory", "memory", float64(r.Before.MemoryBytes), float64(r.After.MemoryBytes), byteSize)
	return list
}

func (r *Speed) remarks() []string {
	remarks := r.notes()
	if r.Outcome == NoGain && slices.ContainsFunc(r.Timings, Timing.tooNoisy) {
		remarks = append(remarks, "the timings were too noisy to tell; use an idle machine, or a longer --budget")
	}
	if r.Verification == nil {
		return remarks
	}
	return append(remarks, r.Verification.Notes...)
}

// tooNoisy reports whether the interval holds both no gain and a gain of a tenth.
func (t Timing) tooNoisy() bool { return t.Low <= 1 && t.High >= 1.1 }
