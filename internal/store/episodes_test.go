package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// grow makes the tree of a seed, whose views take about so many bytes when compressed.
func grow(seed uint64, bytes int) *Tree {
	r := rand.New(rand.NewPCG(seed, 0))
	t := &Tree{
		Header: Header{Env: "toy-v0", Action: env.Space{Kind: env.KindDiscrete, N: 1, Labels: []string{"fold"}}, Scale: -1},
		Offers: []Offer{{Action: "fold", Move: target.Move{Name: "fold", Site: "s"}}},
		Nodes:  []Node{{Parent: None, Offer: None, Cost: 100}},
	}
	for i := range 8 {
		view := View{Legal: [][2]int{{0, 1}}, Observation: env.Observation{Bytes: make([]byte, 1+bytes/8)}}
		for k := range view.Observation.Bytes {
			view.Observation.Bytes[k] = byte(r.Uint32())
		}
		t.Views = append(t.Views, view)
		t.Nodes = append(t.Nodes, Node{Parent: r.IntN(i + 1), Move: t.Offers[0].Move, View: i, Cost: 1 + r.Float64()})
	}
	return t
}

func encode(t *Tree) []byte {
	w := NewTreeWriter(t.Header)
	for _, o := range t.Offers {
		w.Offer(o)
	}
	for _, v := range t.Views {
		w.View(v)
	}
	return must(w.Finish(t.Nodes))
}

func openStore(t *testing.T, path string) *Episodes {
	t.Helper()
	e, err := OpenEpisodes(path, 50*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func numbered(n int) Run {
	return Run{ID: fmt.Sprintf("%032d", n), Started: time.UnixMilli(int64(n)).UTC(), Input: fmt.Sprintf("/src/o'clock-%d-.c", n)}
}

func fill(t *testing.T, e *Episodes, runs, bytes int) {
	t.Helper()
	tree := encode(grow(1, bytes))
	for n := range runs {
		if err := e.Save(numbered(n), tree); err != nil {
			t.Fatal(err)
		}
	}
}

func content(path string) (all []byte) {
	for _, suffix := range suffixes {
		data, _ := os.ReadFile(path + suffix)
		all = append(all, data...)
	}
	return all
}

func TestReadingCreatesNothing(t *testing.T) {
	path := newPath(t)
	e := must(ReadEpisodes(path))
	if runs := must(e.Runs()); len(runs) != 0 || must(e.Cap()) != DefaultCap {
		t.Errorf("got %v", runs)
	}
	if _, err := e.Tree("a"); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("the folder was created")
	}
}

func TestCapBoundsTheFilesAndDropsTheOldest(t *testing.T) {
	path := newPath(t)
	e := openStore(t, path)
	must(e.SetCap(LeastCap))
	trees := [][]byte{encode(grow(1, 235e3)), encode(grow(2, 300)), encode(grow(3, 90e3))}
	const runs = 100
	var largest int64
	for n := range runs {
		if err := e.Save(numbered(n), trees[n*n%7%3]); err != nil {
			t.Fatal(err)
		}
		largest = max(largest, e.Size())
	}
	kept := must(e.Runs())
	if largest > LeastCap || largest < LeastCap*7/10 || len(kept) == runs {
		t.Errorf("%d runs are kept, and the files took up to %d bytes", len(kept), largest)
	}
	for i, run := range kept {
		if want := numbered(runs - len(kept) + i); run.ID != want.ID {
			t.Fatalf("run %d is %s, want %s", i, run.ID, want.ID)
		}
	}
	if err := e.Save(numbered(runs), encode(grow(1, 300e3))); err == nil || !strings.Contains(err.Error(), "burnish dataset cap") || len(must(e.Runs())) != len(kept) {
		t.Errorf("a run beyond its share gives %v", err)
	}
}

func TestLowerCapShrinksTheFile(t *testing.T) {
	e := openStore(t, newPath(t))
	fill(t, e, 12, 500e3)
	if dropped := must(e.SetCap(LeastCap)); dropped != 7 || e.Size() > LeastCap || must(e.Cap()) != LeastCap {
		t.Errorf("%d runs were dropped, and %d bytes are left", dropped, e.Size())
	}
}

func TestIdleReaderCannotGrowTheLog(t *testing.T) {
	path := newPath(t)
	e, reader := openStore(t, path), openStore(t, path)
	must(e.SetCap(LeastCap))
	execute(t, reader.db, "BEGIN; SELECT * FROM runs")
	tree := encode(grow(1, 200e3))
	var err error
	for n := 0; n < 40 && err == nil; n++ {
		err = e.Save(numbered(n), tree)
	}
	if !errors.Is(err, ErrLocked) || e.Size() > LeastCap {
		t.Errorf("got %v, with %d bytes", err, e.Size())
	}
	execute(t, reader.db, "COMMIT")
	if err := e.Save(numbered(99), tree); err != nil {
		t.Error(err)
	}
}

func TestDeleteLeavesNoTrace(t *testing.T) {
	path := newPath(t)
	e := openStore(t, path)
	fill(t, e, 60, 100)
	secret := encode(grow(2, 20e3))
	if err := e.Save(numbered(60), secret); err != nil {
		t.Fatal(err)
	}
	traces := [][]byte{secret[100:140], secret[9000:9040]}
	var ids []string
	for n := 0; n <= 60; n += 2 {
		ids, traces = append(ids, numbered(n).ID), append(traces, []byte(numbered(n).Input), []byte(numbered(n).ID))
	}
	before := content(path)
	if err := e.Delete(ids); err != nil {
		t.Fatal(err)
	}
	after := content(path)
	for _, trace := range traces {
		if !bytes.Contains(before, trace) || bytes.Contains(after, trace) {
			t.Errorf("%q is in the files: %v before, %v after", trace, bytes.Contains(before, trace), bytes.Contains(after, trace))
		}
	}
	if runs := must(e.Runs()); len(runs) != 30 || !reflect.DeepEqual(must(e.Tree(runs[0].ID)), grow(1, 100)) {
		t.Errorf("%d runs are left", len(runs))
	}
}

func TestClearMendsAnyDamage(t *testing.T) {
	sound := newPath(t)
	e := openStore(t, sound)
	fill(t, e, 3, 6000)
	e.Close()
	data := content(sound)
	versions := [][]byte{data, data[:len(data)/2], data[:50], []byte("not a database, though long enough to be taken for one")}
	for page := 0; page < len(data); page += 4096 {
		spoilt := bytes.Clone(data)
		copy(spoilt[page:], bytes.Repeat([]byte{0xab}, 4096))
		versions = append(versions, spoilt)
	}
	for i, version := range versions {
		path := filepath.Join(t.TempDir(), "episodes.db")
		if err := os.WriteFile(path, version, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := readAll(path); err != nil && (!errors.Is(err, ErrDamaged) || !errors.Is(err, fault.ErrInput) || strings.Contains(err.Error(), "delete")) {
			t.Errorf("damage %d reads as %v", i, err)
		}
		if err := Clear(path, time.Second); err != nil {
			t.Fatalf("damage %d: %v", i, err)
		}
		if bytes.Contains(content(path), []byte("o'clock")) {
			t.Errorf("damage %d: a run is left", i)
		}
		fill(t, openStore(t, path), 1, 6000)
	}
}

func readAll(path string) error {
	e, err := ReadEpisodes(path)
	if err != nil {
		return err
	}
	defer e.Close()
	runs, err := e.Runs()
	for _, run := range runs {
		if _, err := e.Tree(run.ID); err != nil {
			return err
		}
	}
	return err
}

func TestNewerAndForeignFilesAreUntouched(t *testing.T) {
	for change, want := range map[string]string{
		"PRAGMA user_version = 2":                            "written by a newer burnish",
		"PRAGMA user_version = 0; PRAGMA application_id = 0": "another program's database",
	} {
		path := newPath(t)
		e := openStore(t, path)
		execute(t, e.db, change)
		e.Close()
		before := content(path)
		_, writing := OpenEpisodes(path, time.Second)
		for _, err := range []error{writing, readAll(path), Clear(path, time.Second)} {
			if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("after %s: got %v", change, err)
			}
		}
		if !bytes.Equal(before, content(path)) {
			t.Errorf("after %s the files changed", change)
		}
	}
}

func TestFullDatabaseKeepsWhatItHas(t *testing.T) {
	e := openStore(t, newPath(t))
	fill(t, e, 1, 100)
	execute(t, e.db, "PRAGMA max_page_count = 1")
	if err := e.Save(numbered(1), encode(grow(1, 50e3))); !errors.Is(err, ErrDiskFull) || len(must(e.Runs())) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestMigrationKeepsRuns(t *testing.T) {
	path := newPath(t)
	fill(t, openStore(t, path), 2, 100)
	next := episodeSchema()
	next.steps = append(next.steps, "ALTER TABLE runs ADD COLUMN more INTEGER")
	for range 2 {
		db := must(open(path, next, time.Second))
		var runs int
		if err := db.QueryRow("SELECT count(*) FROM runs WHERE more IS NULL").Scan(&runs); err != nil || runs != 2 {
			t.Errorf("%d runs, %v", runs, err)
		}
		_ = db.Close()
	}
}

func TestCapHoldsUnderManyWriters(t *testing.T) {
	path := newPath(t)
	e := openStore(t, path)
	must(e.SetCap(LeastCap))
	tree := encode(grow(1, 235e3))
	var group sync.WaitGroup
	for writer := range 6 {
		group.Go(func() {
			own := must(OpenEpisodes(path, time.Minute))
			defer own.Close()
			for n := range 6 {
				if err := own.Save(numbered(10*n+writer), tree); err != nil || own.Size() > LeastCap {
					t.Errorf("%d bytes, %v", own.Size(), err)
				}
			}
		})
	}
	group.Wait()
}
