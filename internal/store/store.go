// Package store keeps what burnish remembers between runs, in SQLite files that
// many processes use at once. It does not know what the keys stand for.
package store

import (
	"database/sql"
	"errors"
	"fmt"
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

// open opens or creates a database in WAL mode. The schema must be safe to
// run twice, because two processes may both find the file new.
func open(path, schema string, version int) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return nil, err
	}
	source := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=synchronous(NORMAL)", patience.Milliseconds()),
	}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	// A change of journal mode reports a lock at once instead of waiting for it.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err = prepare(db, schema, version); !busy(err) || time.Since(start) > patience {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func prepare(db *sql.DB, schema string, version int) error {
	var found int
	if err := db.QueryRow("PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	}
	if found > version {
		return fmt.Errorf("%w (schema %d, not %d)", ErrNewer, found, version)
	}
	_, err := db.Exec(fmt.Sprintf("PRAGMA journal_mode = WAL; %s; PRAGMA user_version = %d", schema, version))
	return err
}

// code returns SQLite's primary result code, or 0 for any other error.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func busy(err error) bool { return code(err) == sqlite3.SQLITE_BUSY }

func damaged(err error) bool {
	return code(err) == sqlite3.SQLITE_CORRUPT || code(err) == sqlite3.SQLITE_NOTADB
}
