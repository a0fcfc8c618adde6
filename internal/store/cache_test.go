package store

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

var scope = Scope{CPU: "o'clock", Build: "1", Provider: "cpu", Threads: 1}

func openAt(t *testing.T, path string) *Cache {
	t.Helper()
	c := OpenCacheAt(path)
	t.Cleanup(c.Close)
	return c
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "odd #%20 name", "cache.db") }

func works(c *Cache) bool {
	c.Put(scope, map[Key]float64{{1}: 0.5})
	return c.Get(scope, []Key{{1}})[Key{1}] == 0.5
}

func execute(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	if _, err := db.Exec(statement); err != nil {
		t.Fatal(err)
	}
}

func TestValuesStayInTheirScope(t *testing.T) {
	path := newPath(t)
	openAt(t, path).Put(scope, map[Key]float64{{1}: 0.5})
	c := openAt(t, path)
	if got := c.Get(scope, []Key{{1}, {2}}); len(got) != 1 || got[Key{1}] != 0.5 {
		t.Errorf("got %v: %v", got, c.Problem())
	}
	others := []Scope{scope, scope, scope, scope}
	others[0].CPU, others[1].Build, others[2].Provider, others[3].Threads = "x", "x", "x", 2
	for _, other := range others {
		if got := c.Get(other, []Key{{1}}); len(got) != 0 {
			t.Errorf("%+v sees %v", other, got)
		}
	}
	execute(t, c.db, "UPDATE measurements SET taken = 0")
	if got := c.Get(scope, []Key{{1}}); len(got) != 0 {
		t.Errorf("an old value is still used: %v", got)
	}
}

func TestManyWritersOnANewFile(t *testing.T) {
	path := newPath(t)
	var keys []Key
	var group sync.WaitGroup
	for i := range byte(6) {
		keys = append(keys, Key{i})
		group.Go(func() {
			c := openAt(t, path)
			if c.Put(scope, map[Key]float64{{i}: 1}); c.Problem() != nil {
				t.Error(c.Problem())
			}
		})
	}
	group.Wait()
	if got := openAt(t, path).Get(scope, keys); len(got) != len(keys) {
		t.Errorf("%d of %d values arrived", len(got), len(keys))
	}
}

func TestDamagedFileIsReplaced(t *testing.T) {
	for _, from := range []int{0, 4096} {
		path := newPath(t)
		c := openAt(t, path)
		works(c)
		c.Close()
		data, _ := os.ReadFile(path)
		copy(data[from:], bytes.Repeat([]byte{0xab}, len(data)))
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		works(openAt(t, path)) // damage beyond the header shows only in use
		if c := openAt(t, path); !works(c) {
			t.Errorf("damage from byte %d lasts: %v", from, c.Problem())
		}
	}
}

func TestNewerFileIsUntouched(t *testing.T) {
	path := newPath(t)
	c := openAt(t, path)
	execute(t, c.db, "PRAGMA user_version = 99")
	c.Close()
	before, _ := os.ReadFile(path)
	if c = openAt(t, path); works(c) || !errors.Is(c.Problem(), ErrNewer) {
		t.Errorf("the problem is %v", c.Problem())
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestFaultsOnlyTurnItOff(t *testing.T) {
	path := newPath(t)
	execute(t, openAt(t, path).db, "BEGIN EXCLUSIVE")
	full := openAt(t, newPath(t))
	execute(t, full.db, "PRAGMA max_page_count = 1")
	many := map[Key]float64{}
	for i := range byte(255) {
		many[Key{i}] = 1
	}
	full.Put(scope, many)
	for name, c := range map[string]*Cache{"locked": openAt(t, path), "full": full, "no folder": openAt(t, filepath.Join(path, "below"))} {
		if works(c) || c.Problem() == nil {
			t.Errorf("%s: no problem is reported", name)
		}
	}
	if works(nil) {
		t.Error("a nil cache holds a value")
	}
}
