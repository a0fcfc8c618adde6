package episode

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/sheet"
)

// role is what some columns of a log mean.
type role int

// A column takes the first role that it fits.
const (
	roleHeader role = iota
	roleMetadata
	roleStream
	roleEpisode
	roleStep
	roleTime
	roleTask
	roleSeed
	roleReward
	roleTerminated
	roleTruncated
	roleDone
	roleNoEffect
	roleIllegal
	roleFailure
	roleLocation
	roleActionName
	roleLocations // from here on, a role is a vector
	roleMask
	roleNextMask
	roleAction
	roleNextObservation
	roleObservation
	roleCount
)

// spellings has each role's name, and then the other names that logs give its
// columns, the likeliest first. They are compared by their letters and digits.
var spellings = [roleCount]string{
	roleHeader:          "burnish_header",
	roleMetadata:        "episode_metadata",
	roleStream:          "stream envid envindex envidx worker workerid",
	roleEpisode:         "episode episodeid episodeindex episodeidx episodenumber episodenum episodeno episodes ep epid epsid trajectory trajectoryid traj trajid rollout rolloutid",
	roleStep:            "step stepid stepindex stepidx stepnumber stepnum stepno episodestep stepinepisode timestep t frameindex steps timesteps",
	roleTime:            "timestamp",
	roleTask:            "task taskname taskid benchmark",
	roleSeed:            "seed",
	roleReward:          "reward rewards rew rews r rt nextreward",
	roleTerminated:      "terminated terminations termination terminal terminals term isterminal isterminated",
	roleTruncated:       "truncated truncations truncation timeout timeouts trunc istruncated timedout timelimittruncated",
	roleDone:            "done dones isdone nextdone episodeend",
	roleNoEffect:        noEffectName,
	roleIllegal:         illegalName,
	roleFailure:         failureName,
	roleLocation:        "action_location",
	roleActionName:      "action_name actionlabel",
	roleLocations:       locationsName,
	roleMask:            "action_mask actionmasks mask masks legalmask",
	roleNextMask:        "next_action_mask nextmask",
	roleAction:          "action actions act acts actionid actionindex actionidx move a at",
	roleNextObservation: "next_observation",
	roleObservation:     "observation observations obs observationstate state states s st o",
}

func (r role) String() string { return strings.Fields(spellings[r])[0] }

// columns says which of a table's columns play each role.
type columns struct {
	names []string
	of    [roleCount][]int
	given [roleCount]bool // by the user
	taken []bool
}

// key reduces a name to its letters and digits, in lower case.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func assign(names []string, given map[string]string) (*columns, error) {
	c := &columns{names: names, taken: make([]bool, len(names))}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := c.give(name, given[name]); err != nil {
			return nil, err
		}
	}
	for r := range roleCount {
		if !c.given[r] && r != roleNextObservation {
			c.take(r, c.find(r, false))
		}
	}
	if len(c.of[roleAction]) == 0 {
		c.of[roleAction], c.of[roleActionName] = c.of[roleActionName], nil
	}
	switch {
	case len(c.of[roleAction]) == 0:
		return nil, fmt.Errorf("no column holds the actions, among %s; name it with --column action=NAME", c.list(nil))
	case len(c.of[roleReward]) == 0 && !c.given[roleReward]:
		return nil, fmt.Errorf("no column holds the rewards, among %s; name it with --column reward=NAME, or say that there is none with --column reward=", c.list(nil))
	}
	return c, nil
}

func (c *columns) take(r role, found []int) {
	c.of[r] = append(c.of[r], found...)
	for _, i := range found {
		c.taken[i] = true
	}
}

// give follows the user's choice for one role.
func (c *columns) give(name, patterns string) error {
	r := role(slices.IndexFunc(spellings[:], func(s string) bool {
		return slices.ContainsFunc(strings.Fields(s), func(s string) bool { return key(s) == key(name) })
	}))
	if next, ok := withoutNext(name); r < 0 && ok && slices.Contains(strings.Fields(spellings[roleObservation]), next) {
		r = roleNextObservation
	}
	if r < 0 {
		var roles []string
		for r := roleStream; r < roleCount; r++ {
			roles = append(roles, r.String())
		}
		return fmt.Errorf("a column cannot have the role %q; %sthe roles are %s", name, fault.Suggestion(name, roles), strings.Join(roles, ", "))
	}
	c.given[r] = true
	list := []string{patterns}
	if !slices.Contains(c.names, patterns) {
		list = strings.FieldsFunc(patterns, func(r rune) bool { return r == ',' })
	}
	for _, pattern := range list {
		found := c.matching(strings.TrimSpace(pattern))
		if found == nil {
			return fmt.Errorf("there is no column %q for the %v; %sthe columns are %s", pattern, r, fault.Suggestion(pattern, c.names), c.list(nil))
		}
		c.take(r, found)
	}
	if len(c.of[r]) > 1 && r < roleLocations && r != roleEpisode && r != roleStream {
		return fmt.Errorf("the %v is one column, and %q names %d", r, patterns, len(c.of[r]))
	}
	return nil
}

func (c *columns) matching(pattern string) (found []int) {
	if i := slices.Index(c.names, pattern); i >= 0 {
		return []int{i}
	}
	for i, name := range c.names {
		if ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)); ok {
			found = append(found, i)
		}
	}
	return found
}

// withoutNext returns the key of the column whose next value a column holds.
func withoutNext(name string) (string, bool) {
	k := key(name)
	if before, after, ok := strings.Cut(k, "next"); ok {
		return before + after, true
	}
	if k, ok := strings.CutPrefix(k, "new"); ok {
		return k, true
	}
	return strings.TrimSuffix(k, "prime"), strings.HasSuffix(k, "prime") || strings.HasSuffix(name, "'")
}

// find returns the free columns that have a role's usual names. A vector's columns
// may be numbered (obs_0, obs[1]) or named (obs_x). next asks for next observations.
func (c *columns) find(r role, next bool) []int {
	keys := make([]string, len(c.names))
	for i, name := range c.names {
		switch k, isNext := withoutNext(name); {
		case c.taken[i]:
		case r != roleObservation:
			keys[i] = key(name)
		case isNext == next:
			keys[i] = k
		}
	}
	var named []int
	for spelling := range strings.FieldsSeq(spellings[r]) {
		spelling = key(spelling)
		if i := slices.Index(keys, spelling); i >= 0 {
			return []int{i}
		}
		var numbered, others []int
		numbers := map[int]int{}
		for i, k := range keys {
			suffix, ok := strings.CutPrefix(k, spelling)
			if !ok || r < roleLocations {
				continue
			}
			if n, err := strconv.Atoi(suffix); err == nil {
				numbered, numbers[i] = append(numbered, i), n
			} else if len(spelling) > 2 && hasWord(c.names[i], spelling) {
				others = append(others, i)
			}
		}
		if numbered != nil {
			// The digits of obs_1_10 say nothing about its order.
			if !slices.ContainsFunc(numbered, func(i int) bool { return numberCount(c.names[i]) > 1 }) {
				slices.SortStableFunc(numbered, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })
			}
			return numbered
		}
		if named == nil && r >= roleAction {
			named = others
		}
	}
	return named
}

func numberCount(name string) int {
	return len(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }))
}

// hasWord tells "state_x" from "statement".
func hasWord(name, word string) bool {
	return slices.Contains(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }), word)
}

// chooseObservations falls back on the numbers that have no role, and finds the next observations.
func (l *log) chooseObservations() error {
	c := l.columns
	if len(c.of[roleObservation]) == 0 && !c.given[roleObservation] && (!l.exported || l.data.Observation.Kind != "") {
		for i, name := range c.names {
			if !c.taken[i] && c.previous(i) < 0 && !isInfo(name) && !isBookkeeping(name) && l.numeric(i) {
				c.take(roleObservation, []int{i})
			}
		}
		if len(c.of[roleObservation]) == 0 {
			return fmt.Errorf("no column holds the observations, among %s; name them with --column observation=NAMES", c.list(nil))
		}
		l.note("No column has a usual name for observations, so they are the other columns of numbers. Leave out any that the agent could not see, with --column observation=NAMES.")
	}
	if len(c.of[roleObservation]) == 0 {
		l.data.Observation.Kind = ""
	}
	if c.given[roleNextObservation] || len(c.of[roleObservation]) == 0 {
		return nil
	}
	next := map[int]int{}
	for i := range c.names {
		if !c.taken[i] {
			next[c.previous(i)] = i
		}
	}
	var found []int
	for _, i := range c.of[roleObservation] {
		if j, ok := next[i]; ok {
			found = append(found, j)
		}
	}
	if found == nil {
		found = c.find(roleObservation, true)
	}
	c.take(roleNextObservation, found)
	return nil
}

// previous returns the column whose next value column i holds, or -1.
func (c *columns) previous(i int) int {
	k, ok := withoutNext(c.names[i])
	for j := 0; ok && j < len(c.names); j++ {
		if j != i && key(c.names[j]) == k {
			return j
		}
	}
	return -1
}

// isBookkeeping knows the columns that would leak the future or the row's place into an observation.
func isBookkeeping(name string) bool {
	return slices.Contains(strings.Fields("index id row level0 globalstep return episodereturn totalreward cumulativereward cumreward logprob actionprob epsilon"), key(name))
}

func (l *log) numeric(column int) bool {
	items, err := l.table.Items(nil, l.table.Cell(column))
	return err == nil && !slices.ContainsFunc(items, func(item string) bool {
		_, ok := l.number(item)
		return !ok && !sheet.Missing(item)
	})
}

// list quotes some columns' names, or with nil all, in a length that fits a message.
func (c *columns) list(which []int) string {
	var names []string
	for i, name := range c.names {
		if which == nil || slices.Contains(which, i) {
			names = append(names, fmt.Sprintf("%.40q", name))
		}
	}
	if n := len(names); n > 16 {
		names = append(names[:12], fmt.Sprintf("%d more", n-13), names[n-1])
	}
	return strings.Join(names, ", ")
}

func (c *columns) String() string {
	var parts []string
	for r := roleStream; r < roleCount; r++ {
		if len(c.of[r]) > 0 {
			parts = append(parts, fmt.Sprintf("%v = %s", r, c.list(c.of[r])))
		}
	}
	return strings.Join(parts, "; ")
}
