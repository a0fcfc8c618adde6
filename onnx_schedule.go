package burnish

import (
	"cmp"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
)

// schedule shares a budget between the search and the checks that follow it.
type schedule struct {
	began time.Time
	// budget is zero when only the number of evaluations is limited.
	budget time.Duration
	pace   onnx.Pace
	// hurried is when the run was interrupted, or zero.
	hurried time.Time
}

const (
	// overrun is the share of the budget that repairs, or a slow model's shortest checks, may add.
	// The promise is a quarter; the rest absorbs wrong estimates.
	overrun = 0.15
	// timePerSize gives a quick model an interval of about ±2%.
	timePerSize = 2 * time.Second
	// After an interruption each check gets hurriedCheck, and repairs end after hurriedLimit.
	hurriedCheck, hurriedLimit = time.Second, 6 * time.Second
	// A gain that looks as large as worthWaiting is timed again even after an
	// interruption, for between these times.
	worthWaiting                        = 1.1
	leastHurriedRetry, mostHurriedRetry = 5 * time.Second, 30 * time.Second
	// writeRate is a slow disk's, in bytes per second.
	writeRate = 200e6
	// workerStart is the time for a fresh worker to load the runtime.
	workerStart = 150 * time.Millisecond
)

// nominal is the budget that the checks take their shares of.
func (s *schedule) nominal() time.Duration { return cmp.Or(s.budget, DefaultONNXBudget) }

// A verification loads four models and runs each on about two inputs at each size.
func (s *schedule) leastVerify() time.Duration { return 4*s.pace.Load + 8*s.pace.Pass() }

// A round of timing loads two models and runs each three times at each size.
func (s *schedule) leastTiming() time.Duration { return 2*s.pace.Load + 6*s.pace.Pass() }

func (s *schedule) staging() time.Duration {
	return time.Duration(float64(s.pace.Bytes) / writeRate * float64(time.Second))
}

// footprints is the time to measure the load time and memory of two models.
func (s *schedule) footprints() time.Duration { return 2 * (workerStart + s.pace.Load + s.pace.Pass()) }

func (s *schedule) wantedVerify() time.Duration { return max(s.nominal()/10, s.leastVerify()) }

func (s *schedule) wantedTiming() time.Duration {
	ample := max(timePerSize*time.Duration(len(s.pace.Runs)), 16*s.leastTiming())
	return max(min(ample, s.nominal()/5), s.leastTiming())
}

// searchEnd leaves time to stage, verify, time and weigh one result. It is zero with no budget.
func (s *schedule) searchEnd() time.Time {
	if s.budget == 0 {
		return time.Time{}
	}
	verifying := min(s.wantedVerify(), s.leastVerify()+2*time.Duration(s.pace.Checks)*s.pace.Pass()+time.Second/2)
	wanted := s.staging() + verifying + s.wantedTiming() + s.footprints()
	least := s.staging() + s.leastVerify() + s.leastTiming()
	return s.began.Add(s.budget - max(min(wanted, s.budget/2), least-time.Duration(overrun*float64(s.budget))))
}

// ample is a budget that, after the time already spent, has room for a dozen candidates and the checks.
func (s *schedule) ample() time.Duration {
	const candidates, step = 12, 10 * time.Second
	needed := time.Since(s.began) + candidates*(s.pace.Load+3*s.pace.Pass()) + s.staging() + s.leastVerify() + 2*s.leastTiming()
	return max(needed, 2*s.budget).Truncate(step) + step
}

// left is the time until all checks and repairs must have ended.
func (s *schedule) left() time.Duration {
	left := 2 * DefaultONNXBudget
	if s.budget > 0 {
		left = time.Duration(float64(s.budget)*(1+overrun)) - time.Since(s.began)
	}
	if !s.hurried.IsZero() {
		left = min(left, hurriedLimit-time.Since(s.hurried))
	}
	return left
}

// allow cuts what a check wants to a share of the time left. It is never zero, which would mean no limit.
func (s *schedule) allow(wanted time.Duration, share float64) time.Duration {
	if !s.hurried.IsZero() {
		wanted = min(wanted, hurriedCheck)
	}
	return max(min(wanted, time.Duration(share*float64(s.left()-s.staging()))), time.Millisecond)
}

func (s *schedule) verifying() time.Duration { return s.allow(s.wantedVerify(), 0.3) }

func (s *schedule) timing(times time.Duration) time.Duration {
	return s.allow(times*s.wantedTiming(), 0.6)
}

// secondTiming is how long to time again a candidate whose speed-up was within noise. Zero means not at all.
func (s *schedule) secondTiming(speedup float64) time.Duration {
	switch longer := s.timing(3); {
	case !s.hurried.IsZero() && speedup >= worthWaiting:
		return min(max(leastHurriedRetry, 8*s.leastTiming()), mostHurriedRetry)
	case s.hurried.IsZero() && longer > s.wantedTiming():
		return longer
	}
	return 0
}

// affords reports whether, after this much more, another candidate can still be
// checked and, should it fail, the original written.
func (s *schedule) affords(more time.Duration) bool {
	return s.left() > more+2*s.staging()+s.leastVerify()+2*s.leastTiming()
}
