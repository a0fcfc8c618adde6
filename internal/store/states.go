package store

import (
	"database/sql"
	"errors"
	"time"
)

const (
	stateTables = `CREATE TABLE IF NOT EXISTS states (key BLOB NOT NULL UNIQUE, record BLOB NOT NULL, taken INTEGER NOT NULL)`
	// maxStates bounds the file at a few hundred megabytes.
	maxStates = 100_000
)

// States holds what was measured of whole states between runs. Like a Cache it
// is safe for concurrent use, never fails, and may be nil.
type States struct {
	file  *Cache
	limit int
}

// OpenStates opens the file in the user's cache folder.
func OpenStates() *States { return &States{openInHome("states.db", stateTables), maxStates} }

// Get returns the record of a key, or nil.
func (s *States) Get(key Key) (record []byte) {
	if s == nil {
		return nil
	}
	s.file.transact(`SELECT record FROM states WHERE key = ? AND taken >= ?`, func(_ *sql.Tx, get *sql.Stmt) error {
		if err := get.QueryRow(key[:], oldest()).Scan(&record); !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return nil
	})
	return record
}

// Put stores a record in place of an earlier one, and drops the oldest beyond the limit.
func (s *States) Put(key Key, record []byte) {
	if s == nil {
		return
	}
	s.file.transact(`INSERT OR REPLACE INTO states (key, record, taken) VALUES (?, ?, ?)`, func(tx *sql.Tx, put *sql.Stmt) error {
		_, err := put.Exec(key[:], record, time.Now().Unix())
		if err == nil {
			_, err = tx.Exec(`DELETE FROM states WHERE rowid <= last_insert_rowid() - ?`, s.limit)
		}
		return err
	})
}

// Close releases the file.
func (s *States) Close() {
	if s != nil {
		s.file.Close()
	}
}
