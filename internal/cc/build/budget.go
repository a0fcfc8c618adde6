package build

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

const (
	// leastGrant is the time under which a search would hardly get beyond its baseline.
	leastGrant = 500 * time.Millisecond
	// fewestToCome keeps some budget for files that nobody has announced.
	fewestToCome = 4
)

// Claim asks for a part of the build's budget, which is Total on all of Limit cores.
type Claim struct {
	Total time.Duration
	Limit int
	// Wanted is the time that this search would take on its Cores, or zero for as much as can be had.
	Wanted time.Duration
	Cores  int
	// Files is how many searches the whole build is expected to have, or zero.
	Files int
	// Last is true for a search that no other is likely to follow.
	Last bool
}

// ledger counts time as if each search had all cores.
type ledger struct {
	Spent    time.Duration
	Searches int
}

// Reserve grants a search its time, which is zero when the budget is spent. The search
// then says what it has used. The grant of one that is killed stays spent.
func (b *Build) Reserve(ctx context.Context, c Claim) (granted time.Duration, settle func(used time.Duration), err error) {
	weight := float64(c.Cores) / float64(c.Limit)
	charge := func(d time.Duration) time.Duration { return time.Duration(float64(d) * weight) }
	err = b.account(ctx, func(l *ledger) {
		left := time.Duration(float64(c.Total-l.Spent) / weight)
		toCome := c.Files - l.Searches
		if c.Last {
			toCome = 1
		} else if toCome < 1 {
			toCome = max(fewestToCome, 2*c.Limit/c.Cores)
		}
		// No search may outlast the budget, though the other cores be idle.
		granted = min(max(left/time.Duration(toCome), leastGrant), c.Total-l.Spent)
		if c.Wanted > 0 {
			granted = min(granted, c.Wanted)
		}
		if granted < leastGrant && granted != c.Wanted || granted <= 0 {
			granted = 0
			return
		}
		l.Spent += charge(granted)
		l.Searches++
	})
	return granted, func(used time.Duration) {
		_ = b.account(ctx, func(l *ledger) { l.Spent += charge(used - granted) }) // or else the grant stays spent
	}, err
}

func (b *Build) account(ctx context.Context, change func(*ledger)) error {
	release, err := b.Turn(ctx, "budget")
	if err != nil {
		return err
	}
	defer release()
	path, err := b.file("budget")
	if err != nil {
		return err
	}
	var l ledger
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, &l) // a damaged ledger starts again
	}
	change(&l)
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data)
}
