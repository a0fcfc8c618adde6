package measure

import (
	"math"
	"testing"

	"github.com/burnish-rl/burnish/internal/store"
)

func TestAnotherMetersSheetIsBroughtToScale(t *testing.T) {
	line := func(key byte, seconds float64) Line { return Line{Key: store.Key{key}, Reading: seconds, Calls: 1} }
	m := &Meter{ledger: newLedger(nil, store.Scope{})}
	first := m.Recall(&Sheet{Lines: []Line{line(1, 4), line(2, 2)}})
	// The machine was half as fast for this one.
	second := m.Recall(&Sheet{Lines: []Line{line(1, 8), line(3, 1)}})
	if first.Seconds != 6 || second.Kernels[0].Seconds != 4 || math.Abs(second.Seconds-4.5) > 1e-8 {
		t.Errorf("the costs are %v and %v, want 6 and 4.5", first.Seconds, second.Seconds)
	}
}
