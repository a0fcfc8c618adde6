package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/internal/words"
)

// upkeepPatience is how long a change that the user asked for waits for other processes.
const upkeepPatience = 10 * time.Second

// Selection is some runs of a store.
type Selection struct {
	Filter
	// Path is that of the store. Empty means the user's own, and Open then sets it.
	Path string
}

// Open reads the store. The caller closes it.
func (s *Selection) Open() (*store.Episodes, []Choice, error) {
	var err error
	if s.Path == "" {
		s.Path, err = store.EpisodesPath()
	} else if info, statErr := os.Stat(s.Path); statErr != nil {
		err = fault.Unreadable(s.Path, statErr)
	} else if !info.Mode().IsRegular() {
		err = fault.Inputf("%s: is not a file; name a store's episodes.db", s.Path)
	}
	if err != nil {
		return nil, nil, err
	}
	episodes, err := store.ReadEpisodes(s.Path)
	if err != nil {
		return nil, nil, err
	}
	runs, err := Choose(episodes, s.Filter)
	if err != nil {
		episodes.Close()
		return nil, nil, err
	}
	return episodes, runs, nil
}

// Deleted counts what Delete took away.
type Deleted struct {
	Runs     int  `json:"deleted_runs"`
	Episodes int  `json:"deleted_episodes"`
	Damaged  bool `json:"was_damaged"`
}

// Delete removes the runs that meet the filter from the user's store. An empty
// filter removes all, also from a store that cannot be read.
func Delete(filter Filter) (Deleted, error) {
	s := Selection{Filter: filter}
	reader, runs, err := s.Open()
	d := Deleted{Runs: len(runs), Damaged: errors.Is(err, store.ErrDamaged)}
	if err == nil {
		reader.Close()
	} else if !s.Empty() || s.Path == "" {
		return d, err
	}
	var ids []string
	for _, run := range runs {
		ids, d.Episodes = append(ids, run.ID), d.Episodes+run.Episodes
	}
	if s.Empty() {
		return d, store.Clear(s.Path, upkeepPatience)
	} else if len(ids) == 0 {
		return d, nil
	}
	own, err := openOwn()
	if err != nil {
		return d, err
	}
	defer own.Close()
	return d, own.Delete(ids)
}

// SetCap limits the bytes of the user's store, and returns how many runs that dropped.
func SetCap(bytes int64) (dropped int, err error) {
	own, err := openOwn()
	if err != nil {
		return 0, err
	}
	defer own.Close()
	return own.SetCap(bytes)
}

// Source is another store, and what Merge made of its runs.
type Source struct {
	Store string `json:"store"`
	store.Merged

	episodes *store.Episodes
	runs     []store.Run
}

// Merge adds to the user's store those runs of other stores that meet the filter.
func Merge(ctx context.Context, paths []string, filter Filter) (sources []Source, added int, err error) {
	// All are opened first, so that a wrong name changes nothing.
	sources = make([]Source, len(paths))
	for i, path := range paths {
		episodes, chosen, err := (&Selection{filter, path}).Open()
		if err != nil {
			return nil, 0, err
		}
		defer episodes.Close()
		sources[i] = Source{Store: path, episodes: episodes}
		for _, c := range chosen {
			sources[i].runs = append(sources[i].runs, c.Run)
		}
	}
	own, err := openOwn()
	if err != nil {
		return nil, 0, err
	}
	defer own.Close()
	for i := range sources {
		s := &sources[i]
		s.Merged, err = own.Merge(ctx, s.episodes, s.runs)
		if added += s.Added; err != nil && added > 0 {
			// Not an input error, which promises that nothing has changed.
			return nil, added, fmt.Errorf("the merge stopped after adding %s: %s", words.Count(added, "run"), err.Error())
		} else if err != nil {
			return nil, 0, err
		}
	}
	return sources, added, nil
}

func openOwn() (*store.Episodes, error) {
	path, err := store.EpisodesPath()
	if err != nil {
		return nil, err
	}
	return store.OpenEpisodes(path, upkeepPatience)
}
