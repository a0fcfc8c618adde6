package build

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

func fresh(t *testing.T) *Build {
	t.Setenv("BURNISH_HOME", t.TempDir())
	return &Build{id: "one"}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCoresAreSharedEvenly(t *testing.T) {
	b := fresh(t)
	first, second := must(b.Queue()), must(b.Queue())
	n, releaseFirst, _ := first.Cores(t.Context(), 8)
	m, releaseSecond, _ := second.Cores(t.Context(), 8)
	if n != 4 || m != 4 {
		t.Fatalf("two tickets got %d and %d of 8 cores", n, m)
	}
	third := must(b.Queue())
	defer third.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if n, _, err := third.Cores(ctx, 8); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with every core taken, got %d, %v", n, err)
	}
	releaseFirst()
	releaseSecond()
	first.Close()
	second.Close()
	n, release, _ := third.Cores(t.Context(), 8)
	if release(); n != 8 {
		t.Errorf("a ticket alone got %d of 8 cores", n)
	}
}

func TestBudgetIsSpreadOverTheFiles(t *testing.T) {
	b := fresh(t)
	claim := Claim{Total: 10 * time.Second, Limit: 2, Cores: 1, Wanted: 10 * time.Second, Files: 5}
	// Two cores for 10 s make 4 s for each of five files, and what one leaves goes to the others.
	for i, c := range []struct{ want, used time.Duration }{{4, 0}, {5, 5}, {5, 5}, {5, 5}} {
		granted, settle, err := b.Reserve(t.Context(), claim)
		if err != nil || granted != c.want*time.Second {
			t.Fatalf("file %d got %v, %v", i, granted, err)
		}
		settle(c.used * time.Second)
	}
	_, settle, _ := b.Reserve(t.Context(), claim)
	settle(5 * time.Second)
	if granted, _, _ := b.Reserve(t.Context(), claim); granted != 0 {
		t.Errorf("a spent budget granted %v", granted)
	}
}

func TestHistoryIsTheStateOfTheTree(t *testing.T) {
	first, second, dir := fresh(t), &Build{id: "two"}, t.TempDir()
	made := func(name string, after int) Record {
		return Record{Dir: dir, Name: name, Source: filepath.Join(dir, name), Output: filepath.Join(dir, name+".o"), How: Searched, Before: 100, After: after}
	}
	err := errors.Join(
		os.WriteFile(made("a", 0).Output, nil, 0o644), os.WriteFile(made("b", 0).Output, nil, 0o644),
		first.Log(made("a", 90), made("b", 80), made("removed", 1), Record{Dir: dir + "-other", How: Passed}),
		second.Log(made("a", 70), Record{Dir: dir, How: Passed, Reason: "probe"}),
	)
	if err != nil {
		t.Fatal(err)
	}
	if s := Summarize(must(History(dir, false))); s.Before != 200 || s.After != 150 || len(s.Passed) != 1 || s.Passed[0].Count != 1 {
		t.Errorf("got %+v", s)
	}
	if s := Summarize(must(History(dir, true))); s.Objects != 1 || s.After != 70 {
		t.Errorf("for the last build, got %+v", s)
	}
}

func TestAStoredJournalIsStillRead(t *testing.T) {
	dir := filepath.Dir(must(fresh(t).file(journalName)))
	must(0, os.CopyFS(dir, os.DirFS("../../../testdata/formats/0.1.0/build_log-v1")))
	got := must(History("/project", true))
	for i := range got {
		if got[i].Time.Year() != 2026 {
			t.Errorf("the time is %v", got[i].Time)
		}
		got[i].Time, got[i].build = time.Time{}, ""
	}
	want := []Record{
		{Dir: "/project", How: Passed, Reason: "no object is made"},
		{
			Dir: "/project", Source: "/project/ledger.c", Output: "/project/ledger.o", Name: "ledger.c", How: Searched,
			Before: 1291, After: 1141, StackGrowth: 16, GrowthAt: "ledger_deposit", Seconds: 17.431282157,
			Checks: []string{"LLVM's verifier", "exported and undefined symbols", "distinct function addresses", "sections", "unwind tables", "stack depth"},
		},
		{Dir: "/project", Source: "/project/main.c", Output: "/project/main.o", Name: "main.c", How: Searched, Before: 51, After: 51, Seconds: 8.823385349},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
