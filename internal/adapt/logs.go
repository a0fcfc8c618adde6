package adapt

import (
	"os"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
)

// run is a recorded search, and the store that has its tree.
type run struct {
	store.Run
	episodes *store.Episodes
	// explored is true for one that this call has made.
	explored bool
}

// logs is the runs of several stores, each once, the newest first.
type logs struct {
	paths  []string
	stores []*store.Episodes
	runs   []run
	// damaged counts the runs whose target is not known.
	damaged int
}

func readLogs(paths []string, filter record.Filter) (*logs, error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, fault.Unreadable(path, err)
		} else if !info.Mode().IsRegular() {
			return nil, fault.Inputf("%s: is not a file; name a store's episodes.db", path)
		}
	}
	if len(paths) == 0 {
		own, err := store.EpisodesPath()
		if err != nil {
			return nil, err
		}
		paths = []string{own}
	}
	l, seen := &logs{paths: paths}, map[string]bool{}
	for _, path := range paths {
		episodes, err := store.ReadEpisodes(path)
		var chosen []record.Choice
		if err == nil {
			l.stores = append(l.stores, episodes)
			chosen, err = record.Choose(episodes, filter)
		}
		if err != nil {
			l.close()
			return nil, err
		}
		for _, c := range slices.Backward(chosen) {
			if !slices.Contains(shipped.Targets(), c.Target) {
				l.damaged++
			} else if !seen[c.ID] {
				seen[c.ID], l.runs = true, append(l.runs, run{Run: c.Run, episodes: episodes})
			}
		}
	}
	slices.SortStableFunc(l.runs, func(a, b run) int { return b.Started.Compare(a.Started) })
	return l, nil
}

func (l *logs) close() {
	for _, episodes := range l.stores {
		episodes.Close()
	}
}

func (l *logs) of(target string) []run {
	return slices.DeleteFunc(slices.Clone(l.runs), func(r run) bool { return r.Target != target })
}

// targets lists those that have a run.
func (l *logs) targets() []string {
	return slices.DeleteFunc(shipped.Targets(), func(target string) bool { return len(l.of(target)) == 0 })
}
