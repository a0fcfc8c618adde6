package episode

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/internal/words"
)

// run is rows that follow one another in one episode, with none missing between them.
type run struct {
	id    string
	views []int32 // the rows with the observation before each action, and perhaps after the last
	moves []int32 // the rows with the actions

	terminated, truncated, done bool
	length                      int // of the episode, by which a time-out is told
}

// splitter cuts a log's groups into runs.
type splitter struct {
	*log
	stride  float64 // between the steps of neighbouring rows; 0 if they are not counted
	arrival bool    // a row holds the action that led to its observation
	runs    []run

	gaps, strays int
	firstGap     int32 // a line
}

func (l *log) has(r role) bool { return len(l.columns.of[r]) > 0 }

func (l *log) split() ([]run, error) {
	s := &splitter{log: l}
	if err := s.sort(); err != nil {
		return nil, err
	}
	rows := l.groups[0].rows
	s.arrival = len(rows) > 1 && !l.has(roleNextObservation) && !slices.ContainsFunc(l.groups, func(g *group) bool { return l.rows[g.rows[0]].acts() })
	if s.arrival {
		l.note("Episodes start with a row that has no action, so each row's action and reward are taken to have led to its observation.")
	}
	for _, g := range l.groups {
		start := 0
		for i := 1; i <= len(g.rows); i++ {
			cut, err := i == len(g.rows), error(nil)
			if !cut {
				cut, err = s.cuts(g, &l.rows[g.rows[i-1]], &l.rows[g.rows[i]])
			}
			if err != nil {
				return nil, err
			}
			if cut {
				s.add(g, g.rows[start:i])
				start = i
			}
		}
	}
	if s.gaps > 0 {
		l.note("In %s, the first being row %d, a row does not follow from the one before it. The episode is truncated there, and a new one begins.", words.Count(s.gaps, "place"), s.firstGap)
	}
	if s.strays > 0 {
		l.note("Left out: %s with an observation and no step to or from it.", words.Count(s.strays, "row"))
	}
	return s.runs, nil
}

// sort orders episodes by their numbers, and their rows by their steps.
func (s *splitter) sort() error {
	numbers := map[*group]float64{}
	for _, g := range s.groups {
		if n, err := strconv.ParseFloat(g.id, 64); err == nil {
			numbers[g] = n
		}
	}
	if len(numbers) == len(s.groups) {
		slices.SortStableFunc(s.groups, func(a, b *group) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	order, strides := s.order(), map[float64]int{}
	for _, g := range s.groups {
		// Without episodes, it is a step that falls back that starts one.
		if s.has(order) && (s.has(roleEpisode) || order == roleTime) {
			slices.SortStableFunc(g.rows, func(a, b int32) int { return cmp.Compare(s.rows[a].step, s.rows[b].step) })
		}
		for i := 1; i < len(g.rows) && s.has(roleStep); i++ {
			before, row := &s.rows[g.rows[i-1]], &s.rows[g.rows[i]]
			switch stride := row.step - before.step; {
			case stride == 0 && s.has(roleEpisode):
				return s.faultAt(row, roleStep, "episode %.40q has step %v in row %d too; remove one, or name all the columns that tell episodes apart with --column episode=NAMES", g.id, row.step, before.line)
			case stride > 0:
				strides[float64(float32(stride))]++
			}
		}
	}
	// Whole steps that ever rise by one are a count. Otherwise the usual rise is one step.
	for stride, n := range strides {
		if most := strides[s.stride]; n > most || n == most && stride < s.stride {
			s.stride = stride
		}
	}
	if strides[1] > 0 && s.stride == math.Trunc(s.stride) {
		s.stride = 1
	}
	return nil
}

// cuts reports whether a row starts a new run.
func (s *splitter) cuts(g *group, before, row *logRow) (bool, error) {
	named := s.has(roleEpisode)
	switch last := !s.arrival && !row.acts(); {
	case named && before.ends() && before.acts() && row.acts():
		return false, s.faultAt(before, s.endRole(before), "episode %.40q ends here, and goes on in row %d; mend the cell, or go by the ends alone with --column episode=", g.id, row.line)
	case !s.arrival && !before.acts() && (named || s.goesOn(before, row)), s.arrival && !row.acts() && named:
		if s.arrival {
			before = row
		}
		return false, s.faultAt(before, roleAction, "it has no value, although the episode goes on; fill it in or remove the row")
	case !named && s.has(roleStep) && row.step <= before.step && (!last || row.step < before.step),
		s.arrival && !row.acts(), !s.arrival && !before.acts(), before.ends() && !last:
		return true, nil
	}
	if s.follows(before, row) {
		return false, nil
	}
	if s.gaps++; s.gaps == 1 {
		s.firstGap = row.line
	}
	return true, nil
}

// goesOn reports whether a row without an action lacks it, and is not an episode's last.
func (s *splitter) goesOn(row, next *logRow) bool {
	return !math.IsNaN(row.reward) && row.reward != 0 && !row.ends() && (!s.has(roleStep) || next.step > row.step)
}

func (s *splitter) follows(before, row *logRow) bool {
	if before.next > 0 {
		return s.sameObservation(before.next, row.observation)
	}
	return s.stride == 0 || row.step-before.step < 1.5*s.stride
}

func (s *splitter) endRole(row *logRow) role {
	switch {
	case row.terminated:
		return roleTerminated
	case row.truncated:
		return roleTruncated
	}
	return roleDone
}

func (s *splitter) add(g *group, rows []int32) {
	r := run{id: g.id, views: rows, moves: rows}
	first, last := &s.rows[rows[0]], &s.rows[rows[len(rows)-1]]
	switch {
	case s.arrival:
		r.moves = rows[1:]
	case !last.acts():
		r.moves = rows[:len(rows)-1]
	}
	if len(r.moves) == 0 {
		s.strays++
		return
	}
	for _, row := range []*logRow{&s.rows[r.moves[len(r.moves)-1]], last} {
		r.terminated, r.truncated, r.done = r.terminated || row.terminated, r.truncated || row.truncated, r.done || row.done
	}
	r.length = len(r.moves)
	if s.has(roleEpisode) && s.stride > 0 { // count the rows before a gap, and in it
		r.length += int(math.Round(min(1e9, (first.step-s.rows[g.rows[0]].step)/s.stride)))
	}
	s.runs = append(s.runs, r)
}
