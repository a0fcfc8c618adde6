// Package store keeps what burnish remembers between runs, in SQLite files that
// many processes use at once: a cache of measurements, and the episodes of
// searches. It knows no target and no search.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrNewer is matched by the error for a file whose schema is newer than this program's.
var ErrNewer = errors.New("it was written by a newer burnish")

// patience is how long a statement waits for another process's lock.
const patience = time.Second

// schema describes one kind of file.
type schema struct {
	// steps[v] turns version v into v+1. A released step never changes.
	steps []string
	// creation holds pragmas that take effect only on an empty file.
	creation string
	// pragmas are set on the connection, as in "synchronous(NORMAL)".
	pragmas []string
}

// open opens or creates a database in WAL mode, and brings it to the schema's last version.
func open(path string, s schema, wait time.Duration) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	db, err := connect(path, url.Values{"_pragma": append([]string{busyTimeout(wait)}, s.pragmas...)})
	if err != nil {
		return nil, err
	}
	// A change of journal mode reports a lock at once instead of waiting for it.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err = s.migrate(db); !busy(err) || time.Since(start) > wait {
			break
		}
	}
	if err != nil {
		_ = db.Close() // the first error is the cause
		return nil, err
	}
	return db, nil
}

func busyTimeout(wait time.Duration) string {
	return fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds())
}

func connect(path string, query url.Values) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// version returns that of a file, unless it is newer than the schema.
func (s schema) version(db *sql.DB) (found int, err error) {
	if err = db.QueryRow("PRAGMA user_version").Scan(&found); err == nil && (found < 0 || found > len(s.steps)) {
		err = fmt.Errorf("%w (schema %d, not %d)", ErrNewer, found, len(s.steps))
	}
	return found, err
}

func (s schema) migrate(db *sql.DB) error {
	found, err := s.version(db)
	if err != nil || found == len(s.steps) {
		return err
	}
	if found == 0 {
		if _, err := db.Exec(s.creation + "PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	return exclusively(db, func() error {
		found, err := s.version(db) // another process may have been first
		if err != nil || found == len(s.steps) {
			return err
		}
		_, err = db.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", strings.Join(s.steps[found:], ";"), len(s.steps)))
		return err
	})
}

// exclusively runs a transaction that holds the write lock from its start: one
// that has read first cannot wait for the lock. The database has one connection.
func exclusively(db *sql.DB, change func() error) error {
	_, err := db.Exec("BEGIN IMMEDIATE")
	if err != nil {
		return err
	}
	if err = change(); err == nil {
		_, err = db.Exec("COMMIT")
	}
	if err != nil {
		_, _ = db.Exec("ROLLBACK") // after some errors SQLite has already done it
	}
	return err
}

// removeFiles removes a database, its logs first: a new file must not meet an old log.
func removeFiles(path string) error {
	for _, suffix := range suffixes {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

var suffixes = [...]string{"-journal", "-wal", "-shm", ""}

// code returns SQLite's primary result code, or 0 for any other error.
func code(err error) int { return extended(err) & 0xff }

func extended(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return 0
}

func busy(err error) bool { return code(err) == sqlite3.SQLITE_BUSY }

func damaged(err error) bool {
	return code(err) == sqlite3.SQLITE_CORRUPT || code(err) == sqlite3.SQLITE_NOTADB
}
