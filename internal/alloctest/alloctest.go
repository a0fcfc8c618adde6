// Package alloctest counts allocations for tests. Go's count is the whole process's: the
// runtime and other goroutines add to it by chance, and a collection empties every sync.Pool.
// Code that allocates does so in every try, so only a count that repeats is reported.
package alloctest

import (
	"runtime"
	"testing"
)

const tries = 5

// PerRun is how often run allocates once it is warm.
func PerRun(run func()) (n float64) {
	for range tries {
		if n = testing.AllocsPerRun(10, run); n == 0 {
			break
		}
	}
	return n
}

// Beyond is how many allocations long makes beyond those of short, if that is more than allowed, and else 0.
func Beyond(allowed int64, short, long func()) (more int64) {
	for range tries {
		if more = count(long) - count(short); more <= allowed {
			return 0
		}
	}
	return more
}

func count(run func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return int64(after.Mallocs - before.Mallocs)
}
