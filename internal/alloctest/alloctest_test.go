package alloctest

import "testing"

var kept []byte

func allocating(times int) func() {
	return func() {
		for range times {
			kept = make([]byte, 64)
		}
	}
}

func TestOnlyWhatRepeatsIsCounted(t *testing.T) {
	calls := 0
	once := func() {
		if calls++; calls == 2 {
			allocating(1000)()
		}
	}
	if n := PerRun(once); n != 0 {
		t.Errorf("a burst counts as %v allocations in each run", n)
	}
	if n := PerRun(allocating(1)); n < 1 {
		t.Errorf("an allocation in each run counts as %v", n)
	}
	if more := Beyond(50, allocating(10), allocating(10_000)); more == 0 {
		t.Error("a longer run's allocations are not counted")
	}
}
