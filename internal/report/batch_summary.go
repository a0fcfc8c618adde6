package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// A summary has a line for at most so many objects, and so many notes.
const (
	batchObjects = 8
	batchRemarks = 6
)

// WriteJSON writes the run as one JSON object.
func (b *Batch) WriteJSON(w io.Writer) error {
	c := *b
	c.Skipped = append([]LeftOut{}, b.Skipped...)
	return writeJSON(w, c)
}

// WriteSummary writes the totals, the files that gained most, and what was left out.
func (b *Batch) WriteSummary(w io.Writer) error {
	objects := b.written("llvm")
	var lines []string
	for _, f := range slices.Concat(objects[:min(len(objects), batchObjects)], b.written("onnx")) {
		lines = append(lines, f.Input+" → "+f.Output+"   "+f.verdict())
	}
	if more := len(objects) - batchObjects; more > 0 {
		lines = slices.Insert(lines, batchObjects, "and "+words.Count(more, "more object")+"; --json and --report list them")
	}
	remarks := b.remarkLines()
	if more := len(remarks) - batchRemarks; more > 1 {
		remarks = append(remarks[:batchRemarks], "and "+words.Count(more, "more note")+"; --json and --report list them")
	}
	return writeLines(w, b.headline(), slices.Concat(lines, b.facts(), remarks, []string{b.nextStep()}))
}

func (b *Batch) headline() string {
	var parts []string
	if objects := b.written("llvm"); len(objects) > 0 {
		parts = append(parts, words.Count(len(objects), "object")+": "+shrinkage(b.BeforeBytes, b.AfterBytes))
	}
	if models := b.written("onnx"); len(models) > 0 {
		faster := slices.DeleteFunc(slices.Clone(models), func(f BatchFile) bool { return f.Outcome != Faster })
		parts = append(parts, fmt.Sprintf("%s: %s faster", words.Count(len(models), "model"), words.Grouped(len(faster))))
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing was written")
}

func shrinkage(before, after int) string {
	figures := " (" + both(before, after) + " bytes)"
	switch saved := 100 * float64(before-after) / float64(max(before, 1)); {
	case after >= before:
		return "no gain" + figures
	case saved < 0.05:
		return "under 0.1% smaller" + figures
	default:
		return fmt.Sprintf("%.1f%% smaller", saved) + figures
	}
}

func (f BatchFile) verdict() string {
	switch {
	case f.Target == "llvm":
		return shrinkage(f.BeforeBytes, f.AfterBytes)
	case f.Outcome == Faster:
		return fmt.Sprintf("%.2f× faster (95%% interval %.2f–%.2f)", f.Speedup, f.Low, f.High)
	case f.Outcome == Untimed:
		return "nothing was timed"
	}
	return "no gain, so the original is kept"
}

// facts lists what holds for the run as a whole.
func (b *Batch) facts() []string {
	return slices.DeleteFunc([]string{
		b.compiled(), b.clusterLine(), b.without(Failed, "failed"), b.without(Unfinished, "not reached"), b.SkippedLine(), b.cutShort(),
	}, func(line string) bool { return line == "" })
}

func (b *Batch) compiled() string {
	objects := b.written("llvm")
	if len(objects) == 0 {
		return ""
	}
	level := "-Oz"
	if b.Recipes != nil {
		level = "at the build's own level"
	}
	line := fmt.Sprintf("against clang %s %s, in %s", b.Compiler, level, words.Duration(b.Seconds))
	smaller := slices.DeleteFunc(objects, func(f BatchFile) bool { return f.Outcome != Smaller })
	if len(smaller) == 0 {
		return line
	}
	deepest := slices.MaxFunc(smaller, func(x, y BatchFile) int { return cmp.Compare(x.StackGrowthBytes, y.StackGrowthBytes) })
	line += fmt.Sprintf("; %s gained and passed the checks", words.Grouped(len(smaller)))
	if slices.ContainsFunc(smaller, func(f BatchFile) bool { return !f.BehaviourChecked }) {
		line += ", which run no code"
	} else {
		line += " and --check"
	}
	if deepest.StackGrowthBytes > 0 {
		line += fmt.Sprintf("; a stack grew by at most %s, in %s", words.Count(deepest.StackGrowthBytes, "byte"), deepest.Input)
	}
	return line
}

func (b *Batch) clusterLine() string {
	workers := map[string]bool{}
	var searched, reused int
	for _, f := range b.Files {
		if f.Worker != nil && f.Output != "" {
			workers[f.Worker.Name] = true
			if searched++; f.Worker.Reused {
				reused++
			}
		}
	}
	if searched == 0 {
		return ""
	}
	line := fmt.Sprintf("%s searched by %s, then built and checked here", words.Count(searched, "file"), words.Count(len(workers), "worker"))
	if reused > 0 {
		line += fmt.Sprintf("; the cluster had %s already", words.Count(reused, "answer"))
	}
	return line
}

func (b *Batch) inputs(is func(BatchFile) bool) (inputs []string) {
	for _, f := range b.Files {
		if is(f) {
			inputs = append(inputs, f.Input)
		}
	}
	return inputs
}

func (b *Batch) without(outcome Outcome, label string) string {
	inputs := b.inputs(func(f BatchFile) bool { return f.Outcome == outcome })
	if inputs == nil {
		return ""
	}
	return label + ": " + words.FirstFew(inputs, 3)
}

func (b *Batch) cutShort() string {
	inputs := b.inputs(func(f BatchFile) bool { return f.Interrupted })
	if inputs == nil {
		return ""
	}
	return "interrupted, with the best checked result so far: " + words.FirstFew(inputs, 3)
}

// SkippedLine counts the inputs that were left out, by their reasons.
func (b *Batch) SkippedLine() string {
	var parts []string
	for _, s := range b.Skipped {
		parts = append(parts, words.Grouped(len(s.Files))+" × "+s.Reason)
	}
	if parts == nil {
		return ""
	}
	return "skipped: " + strings.Join(parts, "; ")
}

func (b *Batch) remarkLines() (lines []string) {
	for _, r := range b.remarks() {
		if len(r.files) > 2 {
			r.files = []string{words.Count(len(r.files), "file")}
		}
		lines = append(lines, strings.Join(r.files, ", ")+": "+r.text)
	}
	return lines
}

// nextStep says how the results get into a build.
func (b *Batch) nextStep() string {
	switch {
	case b.Database == "" || b.Written == 0:
		return ""
	case b.Recipes == nil:
		return "the build's own objects are untouched; with --save-recipe burnish.recipes.json, a build with `burnish cc` makes these itself"
	}
	return fmt.Sprintf("%s saved in %s; name it as `recipes` in burnish.toml, and build with `burnish cc`", words.Count(b.Recipes.Count, "recipe"), b.Recipes.Path)
}

// batchPage is a Batch laid out for its template.
type batchPage struct {
	*Batch
	Headline                  string
	Facts, Remarks            []string
	Objects, Models, Failures []batchRow
}

type batchRow struct {
	BatchFile
	Verdict                 string
	Change                  int
	BeforeWidth, AfterWidth float64
}

// WriteHTML writes a page that needs no other file, no network and no script.
func (b *Batch) WriteHTML(w io.Writer) error {
	page := batchPage{Batch: b, Headline: b.headline(), Facts: b.facts(), Remarks: b.remarkLines()}
	if step := b.nextStep(); step != "" {
		page.Facts = append(page.Facts, step)
	}
	largest := 1
	for _, f := range b.Files {
		if largest = max(largest, f.BeforeBytes); f.Outcome == Failed {
			page.Failures = append(page.Failures, batchRow{BatchFile: f})
		}
	}
	width := func(bytes int) float64 { return 100 * float64(bytes) / float64(largest) }
	for _, f := range b.written("llvm") {
		page.Objects = append(page.Objects, batchRow{BatchFile: f, Change: f.AfterBytes - f.BeforeBytes, BeforeWidth: width(f.BeforeBytes), AfterWidth: width(f.AfterBytes)})
	}
	for _, f := range b.written("onnx") {
		page.Models = append(page.Models, batchRow{BatchFile: f, Verdict: f.verdict()})
	}
	return templates().ExecuteTemplate(w, "batch.html", page)
}

// ErrorLines splits an error that quotes a compiler.
func (r batchRow) ErrorLines() []string { return strings.Split(r.Error, "\n") }
