package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// Delete removes runs, and rewrites the file so that no byte of them is left in it.
func (e *Episodes) Delete(ids []string) error {
	err := exclusively(e.db, func() error {
		for _, id := range ids {
			if _, err := e.db.Exec(`DELETE FROM runs WHERE id = ?`, id); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return e.explain(err)
	}
	// SQLite erases a deleted row, but not the copies that it left when it moved the row between pages.
	if err = e.emptyLog(); err == nil {
		_, err = e.db.Exec(`VACUUM`)
	}
	if err == nil {
		err = e.emptyLog()
	}
	if err != nil {
		return fmt.Errorf("the runs are deleted, but traces of them may be left: %w", e.explain(err))
	}
	return nil
}

// Clear empties a store and keeps its cap. It also mends one that is damaged, or whose
// disk is too full for a transaction, by removing its files. It leaves a newer one alone.
func Clear(path string, wait time.Duration) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return removeFiles(path)
	}
	limit := int64(DefaultCap)
	e, err := OpenEpisodes(path, wait)
	if err == nil {
		if set, err := e.limit(); err == nil {
			limit = set
		}
		err = e.explain(e.clear())
		e.Close()
	}
	if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrDiskFull) {
		return err
	}
	if err := removeFiles(path); err != nil {
		return (&Episodes{path: path}).explain(err)
	}
	if limit == DefaultCap {
		return nil
	}
	if e, err = OpenEpisodes(path, wait); err != nil {
		return err
	}
	defer e.Close()
	_, err = e.SetCap(limit)
	return err
}

// clear works in place, so that other processes that have the file open lose nothing that they save later.
func (e *Episodes) clear() error {
	if _, err := e.db.Exec(`DELETE FROM runs`); code(err) == sqlite3.SQLITE_CONSTRAINT {
		return ErrDamaged
	} else if err != nil {
		return err
	}
	if _, err := e.db.Exec(`VACUUM`); err != nil {
		return err
	}
	return e.emptyLog()
}
