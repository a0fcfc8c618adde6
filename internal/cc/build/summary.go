package build

import (
	"cmp"
	"slices"

	"github.com/burnish-rl/burnish/internal/report"
)

// Summarize sums up records.
func Summarize(records []Record) report.Build {
	s := &report.Build{
		Checks: []report.BuildCheck{}, Stale: []report.StaleRecipe{}, Passed: []report.PassedCalls{},
		Notes: []report.BuildNote{}, Files: []report.BuiltFile{}, Links: []report.BuiltFile{},
	}
	for _, r := range records {
		if r.Stale != "" {
			s.Stale = append(s.Stale, report.StaleRecipe{File: r.Name, Reason: r.Stale})
		}
		for _, note := range r.Notes {
			countNote(s, note, r.Name)
		}
		if r.How == Passed {
			countPassed(s, r)
		} else {
			countMade(s, r)
		}
	}
	slices.SortStableFunc(s.Passed, func(a, b report.PassedCalls) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	return *s
}

func countNote(s *report.Build, note, file string) {
	i := slices.IndexFunc(s.Notes, func(n report.BuildNote) bool { return n.Note == note })
	if i < 0 {
		i, s.Notes = len(s.Notes), append(s.Notes, report.BuildNote{Note: note})
	}
	s.Notes[i].Files = append(s.Notes[i].Files, file)
}

func countPassed(s *report.Build, r Record) {
	i := slices.IndexFunc(s.Passed, func(p report.PassedCalls) bool { return p.Reason == r.Reason })
	if i < 0 {
		i, s.Passed = len(s.Passed), append(s.Passed, report.PassedCalls{Reason: r.Reason, Detail: r.Detail})
	}
	s.Passed[i].Count++
	if r.Name != "" {
		s.Passed[i].Files = append(s.Passed[i].Files, r.Name)
	}
}

func countMade(s *report.Build, r Record) {
	file := report.BuiltFile{File: r.Name, Output: r.Output, How: string(r.How), Before: r.Before, After: r.After, StackGrowth: r.StackGrowth}
	if r.Link {
		s.Links = append(s.Links, file)
	} else {
		s.Files = append(s.Files, file)
	}
	s.Objects++
	s.Before += r.Before
	s.After += r.After
	s.Seconds += r.Seconds
	s.Searched += one(r.How == Searched)
	s.Proposed += one(r.How == Proposed)
	s.CacheHits += one(r.How == Cached)
	s.Replayed += one(r.How == Replayed)
	s.Short += one(r.Short)
	s.Linked += one(r.Linked)
	if r.After >= r.Before {
		return
	}
	s.Smaller++
	s.Tested += one(r.Tested)
	if r.StackGrowth > s.Stack.Bytes {
		s.Stack = report.BuildStack{Bytes: r.StackGrowth, At: r.GrowthAt, File: r.Name}
	}
	for _, check := range r.Checks {
		if i := slices.IndexFunc(s.Checks, func(c report.BuildCheck) bool { return c.Check == check }); i >= 0 {
			s.Checks[i].Count++
		} else {
			s.Checks = append(s.Checks, report.BuildCheck{Check: check, Count: 1})
		}
	}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}
