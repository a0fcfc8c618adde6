package burnish

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/internal/version"
)

// result puts an outcome in the report's terms.
func (r *objectRun) result(o size.Options, out *shrink.Outcome) *Result {
	e := &report.Size{
		Run: report.Run{
			Command: "optimize", Target: llvmTarget, Version: version.String(), Outcome: report.NoGain, Reason: oneLine(out.Reason),
			Seconds: time.Since(r.began).Seconds(), Interrupted: r.caller.Err() != nil, Notes: r.flags.notes,
		},
		RelativeSize: 1, Before: objectFigures(r.Input, out.Before), After: objectFigures(r.Output, out.After),
		StackGrowth: report.StackGrowth{
			Bytes: out.After.StackGrowth, At: readable(out.After.GrowthAt), Limit: max(cmp.Or(o.StackGrowth, size.DefaultStackGrowth), 0),
		},
		Compiler: report.Compiler{
			Path: o.Clang.Path, Version: o.Clang.Version, Build: o.Clang.Build, Library: o.Clang.Library, Machine: out.Before.Machine, Flags: o.Flags,
		},
		DriverOnly: out.DriverOnly, Warnings: string(out.Diagnostics),
		Functions: changedFunctions(out.Before.Functions, out.After.Functions), Checks: out.Checks,
		CheckCommand: r.LLVM.Check, BehaviourChecked: out.Behaviour && !r.check.blind, CheckIsBlind: r.check.blind,
	}
	for _, note := range out.Notes {
		e.Notes = append(e.Notes, oneLine(note))
	}
	for _, m := range out.Moves {
		e.Moves = append(e.Moves, report.Move{Name: m.Name, Site: m.Site, Arg: m.Arg, Place: readable(m.Site)})
	}
	if !out.Guided {
		r.policy = nil
	}
	if out.Found != nil {
		e.Search, e.Record = searchEvidence(out.Search, out.Found), recordEvidence(out.Recorded)
		r.describeGuidance(&e.Run, out.Found.Guidance)
	} else if out.Search == shrink.NoSearch {
		e.Search = &report.Search{Name: out.Search, Evals: out.Candidates, Stopped: "there was no search"}
		if r.describeGuidance(&e.Run, search.Guidance{}); e.Policy != nil {
			e.Policy.Proposed = true
		}
	}
	if r.Recipe != "" {
		e.Recipe = &report.Recipe{Path: r.Recipe, Applied: out.Applied, Skipped: out.Skipped}
	}
	ratio := 1.0
	if out.Improved {
		before, after := float64(out.Before.Bytes), float64(out.After.Bytes)
		e.Outcome, e.RelativeSize, ratio = report.Smaller, after/before, before/max(after, 1)
	}
	r.errand.Amend(&e.Run)
	r.errand.Size(e)
	return &Result{Output: r.Output, Improved: out.Improved, Ratio: ratio, Low: ratio, High: ratio, Warnings: e.Warnings, evidence: e}
}

func objectFigures(path string, m size.Measure) report.Object {
	return report.Object{Path: path, Bytes: m.Bytes, Code: m.Code, Data: m.Data, Unwind: m.Unwind, Zeroed: m.Zeroed, Stack: m.Stack}
}

// changedFunctions puts the largest saving first.
func changedFunctions(before, after map[string]int) (changed []report.Function) {
	symbols := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(symbols)
	for _, symbol := range slices.Compact(symbols) {
		if before[symbol] != after[symbol] {
			changed = append(changed, report.Function{Symbol: symbol, Name: readable(symbol), Before: before[symbol], After: after[symbol]})
		}
	}
	slices.SortStableFunc(changed, func(a, b report.Function) int { return cmp.Compare(a.Change(), b.Change()) })
	return changed
}

// oneLine shortens a message that quotes a program to its first line and that program's last words.
func oneLine(message string) string {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	if len(lines) > 2 {
		lines = []string{lines[0], "…", lines[len(lines)-1]}
	}
	return readable(strings.Join(lines, " "))
}

var mangled = regexp.MustCompile(`\b_Z[\w.$]+`)

// readable demangles the C++ symbols in a text. A name is cut at 4 kB, since a short symbol can stand for a huge one.
func readable(text string) string {
	return mangled.ReplaceAllStringFunc(text, func(symbol string) string { return demangle.Filter(symbol, demangle.MaxLength(12)) })
}
