package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Merged counts what became of another store's runs.
type Merged struct {
	Added int `json:"added_runs"`
	// Known runs were here already.
	Known   int `json:"known_runs"`
	Damaged int `json:"damaged_runs"`
}

var (
	errKnown  = errors.New("the run is here already")
	errNoRoom = errors.New("the cap leaves no room")
)

// Merge adds those of another store's runs that are not here yet, each whole or not at all, so
// it can be repeated after any failure. Unlike Save it drops no run to make room.
func (e *Episodes) Merge(ctx context.Context, from *Episodes, runs []Run) (m Merged, err error) {
	for i, run := range runs {
		if err := ctx.Err(); err != nil {
			return m, err
		}
		switch err := e.copyRun(from, run); {
		case err == nil:
			m.Added++
		case errors.Is(err, errKnown):
			m.Known++
		case errors.Is(err, errSpoilt):
			m.Damaged++
		case errors.Is(err, errNoRoom):
			limit, _ := e.limit() // it has just been read
			for _, left := range runs[i:] {
				limit += int64(max(left.Bytes, 0)+slack) * shares / databaseShares
			}
			return m, fault.Inputf("%s is full, and a merge drops none of your runs; raise the cap with `burnish dataset cap %dMB`, and merge again", e.path, limit/1e6+1)
		case !errors.Is(err, ErrGone):
			return m, err
		}
	}
	return m, nil
}

var errSpoilt = errors.New("the run cannot be read")

func (e *Episodes) copyRun(from *Episodes, run Run) error {
	absent := func() error {
		err := e.db.QueryRow(`SELECT 1 FROM runs WHERE id = ?`, run.ID).Scan(new(int))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err == nil {
			return errKnown
		}
		return err
	}
	if err := absent(); err != nil {
		return e.explain(err)
	}
	// The description is copied as it is, with any keys of a later version.
	var about string
	var tree []byte
	err := from.db.QueryRow(`SELECT about, data FROM runs JOIN trees ON run = seq WHERE id = ?`, run.ID).Scan(&about, &tree)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrGone
	} else if damaged(err) {
		return errSpoilt
	} else if err != nil {
		return from.explain(err)
	}
	if id, err := hex.DecodeString(run.ID); err != nil || len(id) == 0 || run.Target == "" {
		return errSpoilt
	}
	if _, err := DecodeTree(tree, false); err != nil {
		return errSpoilt
	}
	return e.explain(e.withinCap(int64(len(tree)+len(about)), func(dropped int) error {
		if err := absent(); err != nil { // another merge may have been first
			return err
		} else if dropped > 0 {
			return errNoRoom
		}
		return e.insert(run, about, tree)
	}))
}
