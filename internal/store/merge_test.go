package store

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

func filled(t *testing.T, runs, bytesEach int) *Episodes {
	e := openStore(t, filepath.Join(t.TempDir(), "episodes.db"))
	for i := range runs {
		if err := e.Save(Run{ID: NewID(), Target: "llvm", Started: time.Now().UTC()}, encode(grow(uint64(i), bytesEach))); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func TestAMergeAddsEachWholeRunOnce(t *testing.T) {
	own, other := filled(t, 1, 100), filled(t, 4, 100)
	must(other.db.Exec(`UPDATE trees SET data = substr(data, 1, 40) WHERE run = 1; UPDATE runs SET about = '{' WHERE seq = 2`))
	runs := must(other.Runs())
	for _, want := range []Merged{{Added: 2, Damaged: 2}, {Known: 2, Damaged: 2}} {
		if got := must(own.Merge(t.Context(), other, runs)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got := must(own.Runs()); !reflect.DeepEqual(got[1:], runs[2:]) || !reflect.DeepEqual(must(own.Tree(runs[3].ID)), must(other.Tree(runs[3].ID))) {
		t.Errorf("the store has %+v, want its own run and %+v", got, runs[2:])
	}
}

func TestAMergeDropsNoRun(t *testing.T) {
	own, other := filled(t, 10, 200e3), filled(t, 10, 200e3)
	must(own.SetCap(LeastCap))
	before := must(own.Runs())
	merged, err := own.Merge(t.Context(), other, must(other.Runs()))
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "burnish dataset cap") {
		t.Fatalf("got %v, want advice to raise the cap", err)
	}
	if after := must(own.Runs()); len(after) != len(before)+merged.Added || !reflect.DeepEqual(after[:len(before)], before) {
		t.Errorf("%d runs and %d new ones have become %d", len(before), merged.Added, len(after))
	}
}
