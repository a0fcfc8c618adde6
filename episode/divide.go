package episode

import (
	"maps"
	"strconv"

	"github.com/burnish-rl/burnish/env"
)

// divide cuts an episode that is too long for Minari into truncated parts, and loses no
// step. Minari would take the rest of a longer one for the next episodes of the dataset.
func (e *Episode) divide() (parts []*Episode, err error) {
	if e.Len() <= maxMinariSteps {
		return []*Episode{e}, nil
	}
	for first := 0; first < e.Len(); first += maxMinariSteps {
		part, err := e.part(first, min(first+maxMinariSteps, e.Len()))
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// part copies the rows from first to last.
func (e *Episode) part(first, last int) (*Episode, error) {
	start := e.Step(first)
	start.Info.NoEffect, start.Info.Illegal, start.Info.Failure = false, false, nil // those are about the action before
	p, err := e.header.Begin(env.Start{}, start)
	if err != nil {
		return nil, err
	}
	if p.Seeded, p.Metadata = false, maps.Clone(e.Metadata); first == 0 {
		p.Seed, p.Seeded = e.Seed, e.Seeded
	}
	p.setMetadata("first_step", strconv.Itoa(first))
	for t := first; ; t++ {
		for _, in := range e.infos {
			if text := sparse(in.texts, t); text != "" {
				if err := p.Annotate(in.name, text); err != nil {
					return nil, err
				}
			}
		}
		if t == last {
			return p, nil
		}
		s := e.Step(t + 1)
		s.Truncated = s.Truncated || t+1 == last && last < e.Len()
		if err := p.add(e.Action(t), &s, sparse(e.flags, t+1)); err != nil {
			return nil, err
		}
	}
}
