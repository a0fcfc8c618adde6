package store

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/home"
)

const (
	cacheTables = `CREATE TABLE IF NOT EXISTS measurements (
		cpu TEXT NOT NULL, build TEXT NOT NULL, provider TEXT NOT NULL, threads INTEGER NOT NULL,
		key BLOB NOT NULL, value REAL NOT NULL, taken INTEGER NOT NULL,
		PRIMARY KEY (key, cpu, build, provider, threads)
	) WITHOUT ROWID;
	CREATE INDEX IF NOT EXISTS measurements_by_age ON measurements (taken)`

	// lifetime bounds the file, and lets measurements follow a machine that changes.
	lifetime = 30 * 24 * time.Hour
)

// Key is a digest of the thing measured.
type Key [16]byte

// Scope is what a measurement depends on, apart from the thing measured.
type Scope struct {
	CPU, Build, Provider string
	Threads              int
}

// Cache holds measurements between runs. It is safe for concurrent use. No
// fault of it is an error: after one it holds nothing, as a nil Cache does.
type Cache struct {
	path string

	mu      sync.Mutex
	db      *sql.DB
	problem error
}

// OpenCache opens the cache in the user's cache folder.
func OpenCache() *Cache { return openInHome("measurements.db", cacheTables) }

func openInHome(name, tables string) *Cache {
	dir, err := home.Cache()
	if err != nil {
		return &Cache{problem: err}
	}
	return openCache(filepath.Join(dir, name), tables)
}

// OpenCacheAt opens or creates a cache file. It replaces a damaged one, and
// leaves alone one from a newer burnish.
func OpenCacheAt(path string) *Cache { return openCache(path, cacheTables) }

func openCache(path, tables string) *Cache {
	c := &Cache{path: path}
	s := schema{steps: []string{tables}, pragmas: []string{"synchronous(NORMAL)"}}
	var err error
	if c.db, err = open(path, s, patience); damaged(err) {
		c.remove()
		c.db, err = open(path, s, patience)
	}
	c.check(err)
	return c
}

// Problem says why the cache is out of use, or is nil.
func (c *Cache) Problem() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.problem
}

// Get returns the values that are known, of the given keys.
func (c *Cache) Get(s Scope, keys []Key) map[Key]float64 {
	found := map[Key]float64{}
	if len(keys) == 0 {
		return found
	}
	const query = `SELECT value FROM measurements WHERE key = ? AND cpu = ? AND build = ? AND provider = ? AND threads = ? AND taken >= ?`
	c.transact(query, func(_ *sql.Tx, get *sql.Stmt) error {
		for _, key := range keys {
			var value float64
			err := get.QueryRow(key[:], s.CPU, s.Build, s.Provider, s.Threads, oldest()).Scan(&value)
			if err == nil {
				found[key] = value
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	return found
}

// Put records values, in place of earlier ones.
func (c *Cache) Put(s Scope, values map[Key]float64) {
	if len(values) == 0 {
		return
	}
	const query = `INSERT OR REPLACE INTO measurements (key, cpu, build, provider, threads, value, taken) VALUES (?, ?, ?, ?, ?, ?, ?)`
	c.transact(query, func(tx *sql.Tx, put *sql.Stmt) error {
		for key, value := range values {
			if _, err := put.Exec(key[:], s.CPU, s.Build, s.Provider, s.Threads, value, time.Now().Unix()); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`DELETE FROM measurements WHERE taken < ?`, oldest())
		return err
	})
}

func oldest() int64 { return time.Now().Add(-lifetime).Unix() }

func (c *Cache) transact(query string, use func(*sql.Tx, *sql.Stmt) error) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db == nil {
		return
	}
	tx, err := c.db.Begin()
	if err != nil {
		c.check(err)
		return
	}
	statement, err := tx.Prepare(query) // closed with the transaction
	if err == nil {
		err = use(tx, statement)
	}
	if err == nil {
		err = tx.Commit()
	} else {
		_ = tx.Rollback() // the first error is the cause
	}
	c.check(err)
}

// check gives up the file after any error, so that a lock is waited for only once.
func (c *Cache) check(err error) {
	if err == nil {
		return
	}
	c.problem = fmt.Errorf("the measurement cache %q is not in use: %w", c.path, err)
	c.release()
	if damaged(err) {
		c.remove()
	}
}

func (c *Cache) remove() {
	_ = removeFiles(c.path) // the next open reports what is left
}

func (c *Cache) release() {
	if c.db != nil {
		_ = c.db.Close() // every write has been committed or given up
		c.db = nil
	}
}

// Close releases the file.
func (c *Cache) Close() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.release()
	}
}
