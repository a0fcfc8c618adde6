package learn

import (
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// survey counts what may be wrong with one dataset.
type survey struct {
	episodes, steps                   int
	usable, unknown, illegal, clipped int
	terminated                        int
	// unlabelled counts the steps of unknown reward that are kept for sharing.
	unlabelled int
	// demonstrations counts the episodes without rewards that are taken as successes.
	demonstrations int
	// longest is the greatest length. Of the episodes that have it, some are terminated.
	longest, atLongest, terminatedAtLongest int
	// padded counts the episodes that were cut short and whose last observation is
	// the one before it or all zeros, and paddedBefore those in which that holds a step earlier.
	padded, paddedBefore int
}

func (s *survey) count(e *episode.Episode, terminated bool) {
	n := e.Len()
	s.episodes, s.steps = s.episodes+1, s.steps+n
	if n > s.longest {
		s.longest, s.atLongest, s.terminatedAtLongest = n, 0, 0
	}
	s.atLongest += one(n == s.longest)
	if terminated {
		s.terminated, s.terminatedAtLongest = s.terminated+1, s.terminatedAtLongest+one(n == s.longest)
	} else if n > 1 {
		s.padded, s.paddedBefore = s.padded+one(filler(e, n)), s.paddedBefore+one(filler(e, n-1))
	}
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// filler reports whether the numbers of row t are all zero, or those of the row before.
func filler(e *episode.Episode, t int) bool {
	o, before := e.Observation(t), e.Observation(t-1)
	return repeats(o.Floats, before.Floats) || repeats(o.Bytes, before.Bytes)
}

func repeats[T float32 | byte](now, before []T) bool {
	return len(now) > 0 && (slices.Equal(now, before) || slices.Min(now) == 0 && slices.Max(now) == 0)
}

// clip brings an action within the run's bounds, which may be narrower than the dataset's.
func (s *survey) clip(unit, logged []float32, bounds *model.ActionScaler) {
	outside := false
	for i, x := range logged {
		if low, high := bounds.Low[i], bounds.High[i]; x < low || x > high {
			center, radius := bounds.Affine(i)
			if outside = true; radius > 0 && radius < env.Unbounded {
				unit[i] = (min(max(x, low), high) - center) / radius
			}
		}
	}
	s.clipped += one(outside)
}

// timedOut reports whether the longest episodes are all terminated, and too many for chance.
func (s *survey) timedOut() bool {
	n := s.atLongest
	return s.longest >= 10 && s.terminatedAtLongest == n && (n >= 2 && s.longest%50 == 0 || n >= 5 && 10*n >= s.episodes)
}

// review refuses a dataset that cannot be learned from, and warns of what is doubtful.
func (l *loader) review(d Data, s *survey) error {
	algorithm, bounds := l.config.Algorithm, &l.memory.scalers.Action
	kept := s.usable + s.unlabelled
	switch {
	case kept == 0 && (algorithm.Imitates || l.labels != nil):
		return fault.Inputf("%s has no step with a legal action, so %s cannot learn from it", d.Name, algorithm.Name)
	case kept == 0:
		return fault.Inputf("%s has no step with a known reward and a legal action, so %s cannot learn from it; bc needs no rewards%s", d.Name, algorithm.Name, l.udsHint())
	case 2*s.clipped > kept:
		return fault.Inputf("%s: %d of %d actions lie outside the bounds of this run, %.4g to %.4g; give data in those units",
			d.Name, s.clipped, kept, bounds.Low, bounds.High)
	case s.clipped > 0:
		l.note("%s: %d of %d actions lie outside the bounds of this run, %.4g to %.4g, and are clipped", d.Name, s.clipped, kept, bounds.Low, bounds.High)
	}
	if d.Elsewhere != "" {
		l.note("%s was logged %s, so its rewards and transitions may not be this environment's", d.Name, d.Elsewhere)
	}
	if s.unknown > 0 && l.labels != nil {
		l.note("%s: %d of %d steps have no known reward, and count only as --share %s says", d.Name, s.unknown, s.steps, l.values.Word("share"))
	} else if s.unknown > 0 && !algorithm.Imitates {
		l.note("%s: %d of %d steps have no known reward, and are left out%s", d.Name, s.unknown, s.steps, l.udsHint())
	}
	if s.demonstrations > 0 {
		l.note("%s: %d of %d episodes have no known reward, and are taken to succeed in their last %d steps; --success-steps 0 leaves them out",
			d.Name, s.demonstrations, s.episodes, l.values.Int("success-steps"))
	}
	if s.illegal > 0 {
		l.note("%s: %d of %d steps take a masked action, and are left out", d.Name, s.illegal, s.steps)
	}
	if !algorithm.Imitates {
		l.reviewEnds(d, s)
	}
	return nil
}

func (l *loader) udsHint() string {
	if !l.config.Algorithm.declares("share") {
		return ""
	}
	return "; --share uds learns from such steps beside those with one"
}

// reviewEnds warns of ends of episodes that would mislead a backup.
func (l *loader) reviewEnds(d Data, s *survey) {
	if s.timedOut() {
		l.note("%s: %d of %d episodes are marked terminal after exactly %d steps, and none is longer; if those are time-outs, give --time-limit %[4]d",
			d.Name, s.atLongest, s.episodes, s.longest)
	}
	if s.longest == 1 && s.terminated == 0 && l.gamma > 0 {
		l.note("%s: each episode is one step that was cut short, so values rest on the states that follow; if nothing follows, give --gamma 0", d.Name)
	}
	if cut := s.episodes - s.terminated; cut >= 2 && !l.dropLast && s.padded == cut && 4*s.paddedBefore < cut {
		l.note("%s: the last observation of all %d episodes that were cut short is zero or a repeat, as if it had not been logged; if so, give --drop-last",
			d.Name, cut)
	}
}
