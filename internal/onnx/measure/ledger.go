package measure

import (
	"maps"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/store"
)

// ledger holds one time for each kind of kernel, all on one scale: that of the
// machine when the first of them were read.
type ledger struct {
	cache *store.Cache
	scope store.Scope
	// fixed holds the readings in use, which never change. A context whose
	// kernels have been read is in it too, with the value 0.
	fixed map[store.Key]float64
	// drift is how many times slower than the scale the machine last ran.
	drift float64
	// outdated is set when the cache was filled while the machine ran slower than now.
	outdated bool
}

const (
	// minAnchor is the share of a run that known kernels need to tell the drift.
	minAnchor = 0.05
	// tolerance is how far a fresh reading may be from a cached one that stays in use.
	tolerance = 0.1
)

func newLedger(cache *store.Cache, scope store.Scope) *ledger {
	return &ledger{cache: cache, scope: scope, fixed: map[store.Key]float64{}, drift: 1}
}

// cached returns what the cache has for the keys that are not fixed, and how many those are.
func (l *ledger) cached(keys []store.Key) (map[store.Key]float64, int) {
	open := map[store.Key]bool{}
	for _, key := range keys {
		if _, ok := l.fixed[key]; !ok {
			open[key] = true
		}
	}
	if l.outdated {
		return nil, len(open)
	}
	return l.cache.Get(l.scope, slices.Collect(maps.Keys(open))), len(open)
}

// knows fixes all the keys and reports true, if that needs no new reading.
func (l *ledger) knows(keys []store.Key) bool {
	found, open := l.cached(keys)
	if len(found) < open {
		return false
	}
	maps.Copy(l.fixed, found)
	return true
}

// holds reports whether all the readings are of kernels that are fixed.
func (l *ledger) holds(readings map[store.Key]reading) bool {
	for key := range readings {
		if _, ok := l.fixed[key]; !ok {
			return false
		}
	}
	return true
}

// enter fixes the readings that are new, after bringing them to the ledger's scale.
func (l *ledger) enter(readings map[store.Key]reading, contexts []store.Key, lasting bool) {
	cached, _ := l.cached(slices.Collect(maps.Keys(readings)))
	var ratios []weighted
	var anchor, total float64
	for key, r := range readings {
		spent := r.seconds * float64(r.calls)
		total += spent
		if known := l.fixed[key] + cached[key]; known > 0 && spent > 0 { // at most one has the key
			ratios = append(ratios, weighted{r.seconds / known, known * float64(r.calls)})
			anchor += spent
		}
	}
	if anchor > minAnchor*total {
		l.drift = weightedMiddle(ratios)
	}
	if len(l.fixed) == 0 && l.drift < 1-tolerance {
		l.outdated, l.drift, cached = true, 1, nil
	}

	news := map[store.Key]float64{}
	for key, r := range readings {
		if _, ok := l.fixed[key]; ok {
			continue
		}
		seconds := r.seconds / l.drift
		if old, ok := cached[key]; ok && math.Abs(seconds-old) <= tolerance*old {
			l.fixed[key] = old
		} else {
			news[key] = seconds
		}
	}
	for _, key := range contexts {
		if _, ok := l.fixed[key]; !ok {
			news[key] = 0
		}
	}
	maps.Copy(l.fixed, news)
	if lasting {
		l.cache.Put(l.scope, news)
	}
}
