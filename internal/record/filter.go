package record

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/store"
)

// Filter chooses runs. One must meet every field that is set.
type Filter struct {
	// IDs holds beginnings of runs' IDs. RUN:N names one episode of a run, counted from 1.
	IDs    []string
	Target string
	// Input is a file, a folder above it, a file's name alone, or a pattern of one of these.
	Input string
	// Before and After bound the start of a run.
	Before, After time.Time
}

// Empty reports whether the filter chooses everything.
func (f Filter) Empty() bool {
	return len(f.IDs) == 0 && f.Target == "" && f.Input == "" && f.Before.IsZero() && f.After.IsZero()
}

// Choice is a run, and the numbers of its episodes that were named. None means all.
type Choice struct {
	store.Run
	Only []int `json:"-"`
}

// Choose lists the runs that meet a filter, the oldest first.
func Choose(episodes *store.Episodes, f Filter) ([]Choice, error) {
	if f.Target != "" && f.Target != "onnx" && f.Target != "llvm" {
		return nil, fault.Inputf("--target %q: say onnx or llvm", f.Target)
	}
	runs, err := episodes.Runs()
	if err != nil {
		return nil, err
	}
	named, err := resolve(runs, f.IDs)
	if err != nil {
		return nil, err
	}
	isInput := inputMatcher(f.Input)
	chosen := []Choice{}
	for _, run := range runs {
		only, isNamed := named[run.ID]
		if (isNamed || len(f.IDs) == 0) && (f.Target == "" || f.Target == run.Target) && isInput(run.Input) &&
			(f.Before.IsZero() || run.Started.Before(f.Before)) && (f.After.IsZero() || !run.Started.Before(f.After)) {
			chosen = append(chosen, Choice{run, only})
		}
	}
	return chosen, nil
}

// shortestID keeps a slip of the hand from naming a run.
const shortestID = 4

func resolve(runs []store.Run, ids []string) (map[string][]int, error) {
	named := map[string][]int{}
	for _, id := range ids {
		prefix, number, oneEpisode := strings.Cut(strings.ToLower(id), ":")
		var found []store.Run
		for _, run := range runs {
			if len(prefix) >= shortestID && strings.HasPrefix(run.ID, prefix) {
				found = append(found, run)
			}
		}
		if len(found) == 0 {
			return nil, fault.Inputf("the store has no run %q; `burnish dataset list` gives the IDs, and --input chooses by file", id)
		} else if len(found) > 1 {
			return nil, fault.Inputf("%d runs begin with %q; give more of the ID", len(found), prefix)
		}
		run := found[0]
		only, seen := named[run.ID]
		switch n, err := strconv.Atoi(number); {
		case !oneEpisode:
			named[run.ID] = nil
		case err != nil || n < 1 || n > run.Episodes:
			return nil, fault.Inputf("%q: the episodes of this run are numbered from 1 to %d", id, run.Episodes)
		case !seen || only != nil && !slices.Contains(only, n):
			named[run.ID] = append(only, n)
		}
	}
	return named, nil
}

// inputMatcher tries a name as it is before it tries it as a pattern, since a file's name may hold a bracket.
func inputMatcher(name string) func(input string) bool {
	if name == "" {
		return func(string) bool { return true }
	}
	absolute, _ := filepath.Abs(name) // without a working folder, only the name can match
	absolute = strings.TrimSuffix(filepath.ToSlash(absolute), "/")
	matches := func(pattern, text string) bool {
		matched, _ := doublestar.Match(pattern, text) // what is no pattern is only a name
		return matched || pattern == text
	}
	return func(input string) bool {
		input = filepath.ToSlash(input)
		return matches(name, input) || matches(name, filepath.Base(input)) || matches(absolute, input) || strings.HasPrefix(input, absolute+"/")
	}
}
