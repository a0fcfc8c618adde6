package manual

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/words"
)

// nameOf spells an action so that parseAction reads it.
func nameOf(space *env.Space, a env.Action) string {
	if space.Kind == env.KindFloats {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(a.Floats), "[]"), " ", ",")
	}
	name := strconv.Itoa(a.Index)
	if a.Index < len(space.Labels) {
		name = space.Labels[a.Index]
	}
	if a.Location > 0 {
		name += "@" + strconv.Itoa(a.Location)
	}
	return name
}

// parseAction reads NAME, PREFIX or INDEX, with @LOCATION if there are any, or numbers between commas.
func parseAction(space *env.Space, word string) (a env.Action, err error) {
	if space.Kind == env.KindFloats {
		for text := range strings.SplitSeq(word, ",") {
			v, err := strconv.ParseFloat(text, 32)
			if err != nil {
				return a, fault.Inputf("%q is no command, and an action here is %s, written with commas and no spaces; see `help`", word, space)
			}
			a.Floats = append(a.Floats, float32(v))
		}
		return a, space.CheckAction(a)
	}
	if name, place, placed := strings.Cut(word, "@"); placed && space.Locations > 0 {
		if a.Location, err = strconv.Atoi(place); err != nil {
			return a, fault.Inputf("%q: a location is a number, as in %s@0", word, name)
		}
		word = name
	}
	if a.Index, err = strconv.Atoi(word); err != nil {
		if a.Index, err = find("action", word, space.Labels); err != nil {
			return a, err
		}
	}
	return a, space.CheckAction(a)
}

// find returns the name that a word spells or alone begins. Capitals and leading dashes do not count.
func find(what, word string, names []string) (int, error) {
	at, near := 0, []string{}
	for i, name := range names {
		if folded(name) == folded(word) {
			return i, nil
		}
		if folded(word) != "" && strings.HasPrefix(folded(name), folded(word)) {
			at, near = i, append(near, name)
		}
	}
	switch len(near) {
	case 0:
		return 0, fault.Inputf("there is no %s %q; %s`%[1]ss` lists them, and `help` the commands", what, word, fault.Suggestion(word, names))
	case 1:
		return at, nil
	}
	return 0, fault.Inputf("%q could be %s; type more of it", word, words.FirstFew(near, 8))
}

func folded(name string) string { return strings.ToLower(strings.TrimLeft(name, "-")) }

// legal lists the actions that the state allows.
func (e *episode) legal() (actions []env.Action, err error) {
	space := &e.env.Spec().Action
	if space.Kind != env.KindDiscrete {
		return nil, fault.Inputf("the actions are continuous, and cannot all be tried; `climb` tries random ones")
	}
	if e.now.Done() {
		return nil, errEnded
	}
	for i := range space.N {
		for location := range model.LegalSites(space, e.now.Mask, i) {
			actions = append(actions, env.Action{Index: i, Location: location})
		}
	}
	return actions, nil
}

func (s *Shell) listActions(_ context.Context, args []string) error {
	space := &s.env.Spec().Action
	if space.Kind != env.KindDiscrete {
		s.printf("%s, from %v to %v; write them with commas and no spaces", space, space.Low, space.High)
		return nil
	}
	rows, masked := [][]string{{"INDEX", "ACTION"}}, 0
	if space.Locations > 0 {
		rows[0] = append(rows[0], "LOCATIONS")
	}
	for i := range space.N {
		name, sites := nameOf(space, env.Action{Index: i}), model.LegalSites(space, s.now.Mask, i)
		if len(args) > 0 && !strings.Contains(folded(name), folded(args[0])) {
			continue
		} else if sites == 0 {
			masked++
			continue
		}
		rows = append(rows, []string{strconv.Itoa(i), name, strconv.Itoa(sites)}[:len(rows[0])])
	}
	if s.table(rows); masked > 0 {
		s.printf("and %d that are not legal here", masked)
	}
	return nil
}
