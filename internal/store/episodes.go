package store

import (
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
)

// applicationID is "brns", in the place where SQLite lets a program mark its files.
const applicationID = 0x62726e73

// The trees have a table of their own, so that a list of the runs reads few pages.
const episodeTables = `PRAGMA application_id = 0x62726e73;
	CREATE TABLE runs (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, started INTEGER NOT NULL, about TEXT NOT NULL);
	CREATE INDEX runs_by_age ON runs (started);
	CREATE TABLE trees (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, data BLOB NOT NULL);
	CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID`

func episodeSchema() schema {
	return schema{
		steps: []string{episodeTables},
		// The file shrinks at each commit that frees pages, so none keeps a dropped run.
		creation: "PRAGMA auto_vacuum = FULL;",
		// A commit does not wait for the disk, which a build keeps busy, while it holds the lock.
		pragmas: []string{"synchronous(NORMAL)", "foreign_keys(ON)", "secure_delete(FAST)", "journal_size_limit(0)"},
	}
}

// Run describes one search. Its JSON names are stored, and printed by --json.
type Run struct {
	// ID is random, so runs from several machines can be merged.
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Seconds is the time of the run, and Recording the time that making its tree took after that.
	Seconds   float64 `json:"seconds"`
	Recording float64 `json:"recording_seconds"`
	// Command is "optimize" or "cc", and Target is "onnx" or "llvm".
	Command string `json:"command"`
	Target  string `json:"target"`

	// Input is an absolute path or zoo:NAME, and Digest is the SHA-256 of that file, if it is one.
	Input  string `json:"input"`
	Digest string `json:"digest,omitempty"`
	// Dir is the folder that paths in Flags start from. Withheld counts the flags whose value was left out.
	Dir      string   `json:"dir,omitempty"`
	Flags    []string `json:"flags,omitempty"`
	Withheld int      `json:"withheld,omitempty"`

	// Objective names what costs measure.
	Objective string `json:"objective"`
	// Burnish and Tool are the versions of this program, and of LLVM or ONNX Runtime.
	Burnish string `json:"burnish"`
	Tool    string `json:"tool"`
	// Machine is the processor that timings were taken on, or the triple that code was made for.
	Machine string `json:"machine,omitempty"`
	Threads int    `json:"threads,omitempty"`

	Search string `json:"search"`
	Policy string `json:"policy,omitempty"`
	Seed   uint64 `json:"seed"`
	Stop   string `json:"stop,omitempty"`

	// Episodes counts the paths, Steps the moves that were tried, and Failures those of them that failed.
	Episodes int `json:"episodes"`
	Steps    int `json:"steps"`
	Failures int `json:"failures"`
	// Observed counts the states that have an observation.
	Observed int `json:"observed"`
	// Before and After are the costs of the first state and of the search's result, or zero.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Bytes is the size of the stored tree.
	Bytes int `json:"bytes"`
}

// NewID returns an ID for a Run.
func NewID() string {
	var id [16]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Errors that Episodes' methods wrap, besides ErrNewer.
var (
	ErrDamaged  = errors.New("is damaged")
	ErrLocked   = errors.New("is locked by another program")
	ErrDiskFull = errors.New("the disk is full")
)

// Episodes is the store of searches. It is for one goroutine, and any number of
// processes may have it open. Each error names the file and says how to mend it.
type Episodes struct {
	path string
	// db is nil for a store that is only read and does not exist yet.
	db   *sql.DB
	wait time.Duration
}

// EpisodesPath returns the place of the user's store.
func EpisodesPath() (string, error) {
	dir, err := home.Data()
	return filepath.Join(dir, "episodes.db"), err
}

// OpenEpisodes opens or creates a store for writing. Each change waits so long for other processes.
func OpenEpisodes(path string, wait time.Duration) (*Episodes, error) {
	e := &Episodes{path: path, wait: wait}
	dir := filepath.Dir(path)
	err := os.MkdirAll(filepath.Dir(dir), 0o755)
	if err == nil {
		err = os.MkdirAll(dir, 0o700) // paths and flags are for their owner to see
	}
	if err == nil {
		err = e.peek()
	}
	if err == nil {
		e.db, err = open(path, episodeSchema(), wait)
	}
	if err != nil {
		return nil, e.explain(err)
	}
	return e, nil
}

// peek refuses another program's database before a migration could add tables to it.
func (e *Episodes) peek() error {
	r, err := readOnly(e.path, 0)
	if err == nil {
		r.Close()
	}
	// A reader cannot undo the half of a creation that was killed, but a writer can.
	if errors.Is(err, errForeign) || errors.Is(err, ErrNewer) {
		return err
	}
	return nil
}

var errForeign = errors.New("is another program's database")

// ReadEpisodes opens a store and never changes it. One that does not exist is empty.
func ReadEpisodes(path string) (*Episodes, error) {
	const wait = 10 * time.Second
	e, err := readOnly(path, wait)
	if err != nil {
		return nil, (&Episodes{path: path}).explain(err)
	}
	return e, nil
}

func readOnly(path string, wait time.Duration) (*Episodes, error) {
	e := &Episodes{path: path, wait: wait}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return e, nil
	} else if err != nil {
		return nil, err
	}
	// With mode=ro SQLite would leave its log files behind.
	err := e.attach(url.Values{"mode": {"rw"}, "_pragma": {busyTimeout(wait), "query_only(ON)"}})
	if _, absent := os.Stat(path + "-wal"); unwritable(err) && absent != nil {
		// No lock file can be made beside it, so nobody writes to it either.
		err = e.attach(url.Values{"immutable": {"1"}})
	}
	return e, err
}

func (e *Episodes) attach(query url.Values) (err error) {
	if e.db, err = connect(e.path, query); err != nil {
		return err
	}
	var application, tables, version int
	const header = `SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`
	if err = e.db.QueryRow(header).Scan(&application, &tables); err == nil && tables > 0 && application != applicationID {
		err = errForeign
	}
	if err == nil {
		version, err = episodeSchema().version(e.db)
	}
	if err != nil || version == 0 {
		e.Close()
	}
	return err
}

// Close releases the file.
func (e *Episodes) Close() {
	if e.db != nil {
		_ = e.db.Close() // every change has been committed or given up
		e.db = nil
	}
}

// Save adds a run and its tree, whole or not at all, and drops the oldest runs if
// the cap needs that. Once it has returned nil, the run survives a kill of any process.
func (e *Episodes) Save(run Run, tree []byte) error {
	run.Bytes = len(tree)
	about, err := json.Marshal(run)
	if err != nil {
		return err
	}
	return e.explain(e.withinCap(int64(len(tree)+len(about)), func(int) error { return e.insert(run, string(about), tree) }))
}

func (e *Episodes) insert(run Run, about string, tree []byte) error {
	added, err := e.db.Exec(`INSERT INTO runs (id, started, about) VALUES (?, ?, ?)`, run.ID, run.Started.UnixMilli(), about)
	if err != nil {
		return err
	}
	seq, _ := added.LastInsertId() // the driver never fails at this
	_, err = e.db.Exec(`INSERT INTO trees (run, data) VALUES (?, ?)`, seq, tree)
	return err
}

// Runs lists the runs, the oldest first. One whose description is damaged has only its ID.
func (e *Episodes) Runs() (runs []Run, err error) {
	if e.db == nil {
		return nil, nil
	}
	rows, err := e.db.Query(`SELECT id, about FROM runs ORDER BY started, seq`)
	if err != nil {
		return nil, e.explain(err)
	}
	defer func() { _ = rows.Close() }() // Err has told
	for rows.Next() {
		var id, about sql.RawBytes
		if err := rows.Scan(&id, &about); err != nil {
			return nil, e.explain(err)
		}
		var run Run
		if json.Unmarshal(about, &run) != nil {
			run = Run{}
		}
		run.ID = string(id)
		runs = append(runs, run)
	}
	return runs, e.explain(rows.Err())
}

// ErrGone is the error of a run that was dropped after it was listed.
var ErrGone = errors.New("is no longer in the store")

// Tree reads what a run tried.
func (e *Episodes) Tree(id string) (*Tree, error) { return e.tree(id, false) }

// Header reads no more of a run's tree than its spaces.
func (e *Episodes) Header(id string) (Header, error) {
	tree, err := e.tree(id, true)
	if err != nil {
		return Header{}, err
	}
	return tree.Header, nil
}

func (e *Episodes) tree(id string, headerOnly bool) (*Tree, error) {
	var data []byte
	err := sql.ErrNoRows
	if e.db != nil {
		err = e.db.QueryRow(`SELECT data FROM trees JOIN runs ON run = seq WHERE id = ?`, id).Scan(&data)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.Inputf("run %s %w", ShortID(id), ErrGone)
	} else if err != nil {
		return nil, e.explain(err)
	}
	tree, err := DecodeTree(data, headerOnly)
	if err != nil {
		return nil, fault.Inputf("%s: run %s %w (%w); %s", e.path, ShortID(id), ErrDamaged, err, e.mend("remove it", ShortID(id)))
	}
	return tree, nil
}

// ShortID is as much of an ID as people need.
func ShortID(id string) string { return id[:min(len(id), 10)] }

func unwritable(err error) bool {
	switch code(err) {
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return true
	}
	_, ofPath := errors.AsType[*fs.PathError](err)
	return ofPath
}

// mend never advises a deletion for a copy from elsewhere, since that would act on the user's own store.
func (e *Episodes) mend(aim, argument string) string {
	if own, _ := EpisodesPath(); own != e.path {
		return "copy the store again, while no burnish is running there"
	}
	return aim + " with `burnish dataset delete " + argument + "`"
}

func (e *Episodes) explain(err error) error {
	const elsewhere = "or set " + home.Env + " to another folder"
	switch {
	case err == nil || errors.Is(err, fault.ErrInput):
		return err
	case errors.Is(err, ErrNewer):
		return fault.Inputf("%s: %w; update burnish, %s", e.path, err, elsewhere)
	case errors.Is(err, errForeign):
		return fault.Inputf("%s %w; move it away, %s", e.path, err, elsewhere)
	case busy(err) || errors.Is(err, ErrLocked):
		return fmt.Errorf("%s %w; close the program that has it open", e.path, ErrLocked)
	case errors.Is(err, ErrDamaged) || damaged(err) || code(err) == sqlite3.SQLITE_ERROR: // such as a missing table
		return fault.Inputf("%s %w; %s", e.path, ErrDamaged, e.mend("start afresh", "--all"))
	case code(err) == sqlite3.SQLITE_FULL || atomicfile.Full(err) || extended(err) == sqlite3.SQLITE_IOERR_SHMSIZE:
		return fmt.Errorf("%s: %w; make room, for example with `burnish dataset delete --all`, %s", e.path, ErrDiskFull, elsewhere)
	case unwritable(err):
		return fmt.Errorf("%s cannot be written; check its folder and their permissions, %s", e.path, elsewhere)
	}
	return fmt.Errorf("%s: %w; check the disk, %s", e.path, err, elsewhere)
}
