package store

import (
	"database/sql"
	"errors"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

// The cap, in bytes, bounds the database and its log together.
const (
	DefaultCap = 1e9
	LeastCap   = 4e6
)

// The database takes twelve sixteenths of the cap, and the rest is for the log. A change begins
// with at most one sixteenth there, adds one for its run, and one for pages that fill a hole.
const (
	shares         = 16
	databaseShares = 12
	// slack covers the pages that an insertion adds to tables and indices.
	slack = 32 << 10
)

// Cap returns the most bytes that the store's files may take.
func (e *Episodes) Cap() (int64, error) {
	limit, err := e.limit()
	return limit, e.explain(err)
}

func (e *Episodes) limit() (limit int64, err error) {
	if limit = DefaultCap; e.db != nil {
		err = e.db.QueryRow(`SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'cap'`).Scan(&limit)
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return max(limit, LeastCap), err
}

// LargestRun is the most bytes that Save takes under a cap.
func LargestRun(limit int64) int64 { return limit / shares }

// SetCap changes the cap, and returns the number of runs that it dropped for that.
func (e *Episodes) SetCap(limit int64) (dropped int, err error) {
	if limit < LeastCap {
		return 0, fault.Inputf("the cap must be at least %.0f MB", LeastCap/1e6)
	}
	err = exclusively(e.db, func() error {
		if _, err := e.db.Exec(`INSERT OR REPLACE INTO settings (name, value) VALUES ('cap', ?)`, limit); err != nil {
			return err
		}
		dropped, err = e.shrinkTo(limit / shares * databaseShares)
		return err
	})
	if err != nil {
		return 0, e.explain(err)
	}
	return dropped, e.explain(e.emptyLog())
}

// Size returns the bytes of the store's files.
func (e *Episodes) Size() (bytes int64) {
	for _, suffix := range suffixes {
		bytes += fileSize(e.path + suffix)
	}
	return bytes
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

var errLongLog = errors.New("the log is too long")

// withinCap makes room for so many bytes and calls add, in one transaction. An error
// of add also brings back the runs that were dropped.
func (e *Episodes) withinCap(bytes int64, add func(dropped int) error) error {
	for start := time.Now(); ; {
		err := exclusively(e.db, func() error {
			limit, err := e.limit()
			share := LargestRun(limit)
			switch {
			case err != nil:
				return err
			case bytes > share:
				return fault.Inputf("%s: one run may take a sixteenth of the cap, and this one needs more; raise it with `burnish dataset cap %dMB`", e.path, 2*bytes*shares/1e6)
			case fileSize(e.path+"-wal") > share:
				return errLongLog
			}
			// Each page of 4096 bytes gives 4 to a link and has 5 in a map.
			dropped, err := e.shrinkTo(share*databaseShares - bytes - bytes/256 - slack)
			if err != nil {
				return err
			}
			return add(dropped)
		})
		if !errors.Is(err, errLongLog) {
			return err
		} else if time.Since(start) > e.wait {
			return ErrLocked // by a reader, for whom the log keeps the old pages
		}
		if err := e.emptyLog(); errors.Is(err, ErrLocked) {
			time.Sleep(time.Millisecond) // another writer is emptying it
		} else if err != nil {
			return err
		}
	}
}

// shrinkTo drops the oldest runs until the database has at most so many bytes.
func (e *Episodes) shrinkTo(bytes int64) (dropped int, err error) {
	for ; ; dropped++ {
		var used int64
		const query = `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
		if err := e.db.QueryRow(query).Scan(&used); err != nil || used <= bytes {
			return dropped, err
		}
		result, err := e.db.Exec(`DELETE FROM runs WHERE seq = (SELECT seq FROM runs ORDER BY started, seq LIMIT 1)`)
		if err != nil {
			return dropped, err
		}
		if n, _ := result.RowsAffected(); n == 0 {
			return dropped, nil
		}
	}
}

// emptyLog moves the log's pages into the database, and cuts the log to nothing.
func (e *Episodes) emptyLog() error {
	var blocked, pages, moved int
	err := e.db.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, &pages, &moved)
	if busy(err) || err == nil && blocked != 0 {
		return ErrLocked
	}
	return err
}
