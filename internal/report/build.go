package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/words"
)

// Build sums up the compiler calls of a build. It is what `burnish report --json` prints.
type Build struct {
	// Objects counts the objects and merged modules that burnish made, of which Smaller gained.
	Objects int `json:"objects"`
	Smaller int `json:"smaller"`
	// Before and After add up their bytes.
	Before int `json:"bytes_before"`
	After  int `json:"bytes_after"`

	Searched  int     `json:"searched"`
	Proposed  int     `json:"proposed"`
	CacheHits int     `json:"cache_hits"`
	Replayed  int     `json:"replayed"`
	Short     int     `json:"cut_short"`
	Linked    int     `json:"counted_as_linked"`
	Seconds   float64 `json:"search_seconds"`

	Stack BuildStack `json:"stack_growth"`
	// Checks counts the smaller objects by what was verified, and Tested those whose behaviour was run.
	Checks []BuildCheck `json:"checks"`
	Tested int          `json:"behaviour_checked"`

	Notes  []BuildNote   `json:"notes"`
	Stale  []StaleRecipe `json:"stale"`
	Passed []PassedCalls `json:"passed"`
	Files  []BuiltFile   `json:"files"`
	// Links holds the links under full LTO, whose bytes are those of the whole image.
	Links []BuiltFile `json:"links"`
}

// BuildStack is the largest growth of the stack below any entry point.
type BuildStack struct {
	Bytes int    `json:"bytes"`
	At    string `json:"at,omitempty"`
	File  string `json:"file,omitempty"`
}

// BuildCheck is something that was verified, and on how many objects.
type BuildCheck struct {
	Check string `json:"check"`
	Count int    `json:"count"`
}

// BuildNote is something that the searches of some files had to say, such as why a candidate was refused.
type BuildNote struct {
	Note  string   `json:"note"`
	Files []string `json:"files"`
}

// StaleRecipe is a recipe that no longer fits.
type StaleRecipe struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// PassedCalls is the calls that went to the compiler unchanged for one reason.
type PassedCalls struct {
	Reason string   `json:"reason"`
	Count  int      `json:"count"`
	Files  []string `json:"files,omitempty"`
	// Detail is the first message of a fault.
	Detail string `json:"detail,omitempty"`
}

// BuiltFile is one object or image.
type BuiltFile struct {
	File        string `json:"file"`
	Output      string `json:"output"`
	How         string `json:"how"`
	Before      int    `json:"bytes_before"`
	After       int    `json:"bytes_after"`
	StackGrowth int    `json:"stack_growth"`
}

// Text returns the summary in words. The details hold users' file names as they are.
func (s Build) Text() (headline string, details []string) {
	add := func(format string, args ...any) { details = append(details, "  "+fmt.Sprintf(format, args...)) }
	if headline = "nothing was searched"; s.Objects > 0 {
		headline = fmt.Sprintf("%s   %d of %s smaller", byteChange(s.Before, s.After), s.Smaller, words.Count(s.Objects, "file"))
		made := fmt.Sprintf("%d searched", s.Searched)
		if s.Proposed > 0 {
			made += fmt.Sprintf(" and %d built with no search", s.Proposed)
		}
		add("%s in %.0f s, %d from the cache, %d from recipes", made, s.Seconds, s.CacheHits, s.Replayed)
	}
	for _, link := range s.Links {
		add("%s, the whole image under LTO: %s", link.File, byteChange(link.Before, link.After))
	}
	if s.Linked > 0 {
		add("in %s, only what the link keeps is counted", words.Count(s.Linked, "object"))
	}
	if s.Short > 0 {
		add("%d cut short by the build's budget or a time-out, and not cached", s.Short)
	}
	if s.Smaller > 0 {
		s.evidence(add)
	}
	for _, n := range s.Notes {
		add("%s: %s", words.FirstFew(n.Files, 2), n.Note)
	}
	if len(s.Stale) > 0 {
		add("%s:", words.Count(len(s.Stale), "stale recipe"))
	}
	for _, stale := range s.Stale {
		add("  %s: %s", stale.File, stale.Reason)
	}
	if len(s.Passed) > 0 {
		add("passed to the compiler unchanged:")
	}
	for _, p := range s.Passed {
		add("%5d  %s", p.Count, strings.TrimSuffix(p.Reason+": "+p.Detail, ": "))
	}
	return headline, details
}

func (s Build) evidence(add func(string, ...any)) {
	if s.Stack.Bytes > 0 {
		add("the stack grows by at most %d bytes in one file, below %s in %s", s.Stack.Bytes, s.Stack.At, s.Stack.File)
	} else {
		add("the stack grows in no file")
	}
	add("checked:")
	for _, c := range s.Checks {
		add("%5d  %s", c.Count, c.Check)
	}
	if s.Tested == 0 {
		add("behaviour was not run: set `check`, or run your own tests on this build")
	} else {
		add("behaviour: the check command passed on %d of the %d smaller files", s.Tested, s.Smaller)
	}
}

func byteChange(before, after int) string {
	return fmt.Sprintf("%s → %s bytes (%s)", words.Grouped(before), words.Grouped(after), percent(float64(after-before)/float64(max(before, 1))))
}

// Table lists every file, under a row of headings.
func (s Build) Table() [][]string {
	rows := [][]string{{"FILE", "BEFORE", "AFTER", "STACK", "HOW"}}
	for _, f := range slices.Concat(s.Files, s.Links) {
		rows = append(rows, []string{f.File, words.Grouped(f.Before), words.Grouped(f.After), signed(f.StackGrowth), f.How})
	}
	for _, p := range s.Passed {
		for _, file := range p.Files {
			rows = append(rows, []string{file, "", "", "", p.Reason})
		}
	}
	return rows
}
