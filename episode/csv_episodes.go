package episode

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// assemble makes episodes of the rows.
func (l *log) assemble() error {
	runs, err := l.split()
	if err != nil {
		return err
	}
	l.settleEnds(runs)
	var repeated, shortened, dropped, divided int
	for i := range runs {
		r := &runs[i]
		// A terminal step needs no observation after it. Any other is of no use without one.
		lacking := len(r.views) == len(r.moves) && l.has(roleObservation) && l.rows[r.moves[len(r.moves)-1]].next == 0
		switch {
		case lacking && r.terminated:
			repeated++
		case lacking && len(r.moves) == 1:
			dropped++
			continue
		case lacking:
			r.moves = r.moves[:len(r.moves)-1]
			shortened++
		}
		e, err := l.episode(r)
		if err != nil {
			return err
		}
		if lacking && r.terminated {
			e.setMetadata("final_observation", "repeated")
		}
		if l.has(roleEpisode) && r.id != strconv.Itoa(len(l.data.Episodes)) {
			e.setMetadata("episode", r.id)
		}
		parts, err := e.divide()
		if err != nil {
			return err
		}
		l.data.Episodes, divided = append(l.data.Episodes, parts...), divided+len(parts)-1
	}
	if len(l.data.Episodes) == 0 {
		return fault.Inputf("%s: no action is followed by an observation or ends its episode; log the next observations too, or name the episodes' column with --column episode=NAME", l.path)
	}
	if divided > 0 {
		l.note("Minari reads no episode of more than %d steps, so longer ones are stored in truncated parts.", maxMinariSteps)
	}
	if repeated > 0 {
		l.note("No observation follows the end of %s. The last one is repeated there, where no value is learned from it.", words.Count(repeated, "terminated episode"))
	}
	if shortened > 0 {
		l.note("No observation follows the end of %s. The last action and reward of each are left out.", words.Count(shortened, "truncated episode"))
	}
	if dropped > 0 {
		l.note("Left out: %s of one step, with no observation after it.", words.Count(dropped, "truncated episode"))
	}
	l.noteUnknownRewards()
	return nil
}

func (e *Episode) setMetadata(name, value string) {
	if e.Metadata == nil {
		e.Metadata = map[string]string{}
	}
	if _, ok := e.Metadata[name]; !ok {
		e.Metadata[name] = value
	}
}

func (l *log) noteUnknownRewards() {
	unknown := 0
	for _, e := range l.data.Episodes {
		for _, f := range e.flags {
			if f&unrewarded != 0 {
				unknown++
			}
		}
	}
	if unknown > 0 {
		l.note("The reward is unknown for %d of %s.", unknown, words.Count(l.data.Steps(), "step"))
	}
}

// settleEnds decides which runs are terminated. All others are truncated.
func (l *log) settleEnds(runs []run) {
	if !l.has(roleTerminated) && !l.has(roleDone) {
		l.note("No column says that an episode terminated, so all count as truncated. --column terminated=NAME names one.")
	}
	ambiguous := l.has(roleDone) && !l.has(roleTerminated) && !l.has(roleTruncated) && !l.timeoutsInInfo
	limit, longest, ties := l.options.TimeLimit, 0, 0
	for _, r := range runs {
		longest = max(longest, r.length)
	}
	if limit == 0 && ambiguous && isTimeLimit(longest) {
		limit = longest
	}
	timeouts := 0
	for i := range runs {
		r := &runs[i]
		r.terminated = r.terminated || r.done && !l.has(roleTerminated) && !r.truncated
		if r.terminated && r.length == longest {
			ties++
		}
		if r.terminated && limit > 0 && r.length >= limit && !l.has(roleTruncated) {
			r.terminated, timeouts = false, timeouts+1
		}
		r.truncated = r.truncated || !r.terminated
	}
	switch done := l.columns.list(l.columns.of[roleDone]); {
	case timeouts > 0 && l.options.TimeLimit > 0:
		l.note("Truncated by the time limit of %d steps: %s.", limit, words.Count(timeouts, "episode"))
	case timeouts > 0:
		l.note("Column %s does not tell a time-out from a terminal state. No episode is longer than %d steps, so the end of %s at that length counts as a time-out. If it is none, give --column terminated=%s.",
			done, limit, words.Count(timeouts, "episode"), done)
	case ambiguous && limit == 0 && ties > 0:
		l.note("Column %s does not tell a time-out from a terminal state, and all its ends count as terminal. If the end of %s at %d steps is a time-out, give --time-limit %[3]d.",
			done, words.Count(ties, "episode"), longest)
	case limit == 0 && ties > 0 && isTimeLimit(longest) && !l.has(roleTruncated) && !l.columns.given[roleTerminated]:
		l.note("The log marks %s as terminated at %d steps, and none is longer. If that is a time-out, give --time-limit %[2]d.", words.Count(ties, "episode"), longest)
	}
}

// isTimeLimit knows the lengths that people choose. At any other length, equal
// episodes are more likely those of a good policy, whose last reward must be kept.
func isTimeLimit(n int) bool { return n%50 == 0 || n%128 == 0 || n == 999 }

func (l *log) episode(r *run) (*Episode, error) {
	e, err := l.data.Begin(env.Start{}, l.view(r, 0))
	if err != nil {
		return nil, l.locate(r, err)
	}
	e.Seeded = false
	for _, i := range r.views {
		row := &l.rows[i]
		if e.Task == "" {
			e.Task = l.texts[row.task]
		}
		if !e.Seeded && row.seeded {
			e.Seed, e.Seeded = row.seed, true
		}
		for name, value := range l.metadata[int(i)] {
			e.setMetadata(name, value)
		}
	}
	for t, i := range r.moves {
		row, s := &l.rows[i], l.view(r, t+1)
		a, err := l.choose(row)
		if err != nil {
			return nil, l.faultAt(row, roleAction, "%w", err)
		}
		f := row.flags
		if s.Reward = row.reward; math.IsNaN(row.reward) {
			s.Reward, f = 0, f|unrewarded
		}
		if text := sparse(l.failures, int(i)); text != "" {
			s.Info.Failure = errors.New(text)
		}
		last := t == len(r.moves)-1
		s.Info.Illegal, s.Terminated, s.Truncated = f&illegal != 0, last && r.terminated, last && r.truncated
		if err := e.add(a, &s, f); err != nil {
			return nil, l.locate(r, err)
		}
	}
	l.copyInfos(e, r)
	return e, nil
}

// view returns what row t of a run's episode shows.
func (l *log) view(r *run, t int) env.Step {
	if t < len(r.views) {
		row := &l.rows[r.views[t]]
		return env.Step{Observation: l.observation(row.observation), Mask: env.Mask{Legal: l.masks.at(row.mask), Locations: l.locations.at(row.locations)}}
	}
	row := &l.rows[r.views[t-1]]
	return env.Step{Observation: l.observation(max(row.observation, row.next)), Mask: env.Mask{Legal: l.masks.at(row.nextMask)}}
}

func (l *log) copyInfos(e *Episode, r *run) {
	for _, from := range l.infos {
		var to info
		for t, i := range r.views {
			if text := sparse(from.texts, int(i)); text != "" {
				to.texts = append(padded(to.texts, t, ""), text)
			} else if int(i) < len(from.numbers) && !math.IsNaN(from.numbers[i]) {
				to.numbers = append(padded(to.numbers, t, math.NaN()), from.numbers[i])
			}
		}
		if to.name = from.name; to.texts != nil || to.numbers != nil {
			*e.ensureInfo(to.name) = to
		}
	}
}

// locate moves a fault from its place in an episode to its place in the file.
func (l *log) locate(r *run, err error) error {
	cell, ok := errors.AsType[*cellError](err)
	if !ok {
		return fault.Inputf("%s: %w", l.path, err)
	}
	rows, at := r.views, roleObservation
	switch {
	case cell.column == "actions":
		rows, at = r.moves, roleAction
	case strings.Contains(cell.column, maskName):
		at = roleMask
	case strings.Contains(cell.column, locationsName):
		at = roleLocations
	}
	return l.faultAt(&l.rows[rows[min(cell.row, len(rows)-1)]], at, "%w", cell.cause)
}
