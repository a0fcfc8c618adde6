package report

import (
	"fmt"

	"github.com/burnish-rl/burnish/internal/words"
)

// Policy describes the policy that guided a search. A move counts once, however many states offered it.
type Policy struct {
	Path string `json:"path"`
	// Origin is "shipped" or "learned", and empty for a file that the user named.
	Origin string `json:"origin,omitempty"`
	// Default is true when the user named none. A summary then spares them the word and the counts.
	Default bool `json:"default,omitempty"`
	// Digest is the SHA-256 of the policy as a file.
	Digest    string `json:"digest"`
	Algorithm string `json:"algorithm"`
	Env       string `json:"env,omitempty"`
	// Proposed is true when it proposed whole recipes in place of a search, and so ordered nothing.
	Proposed bool `json:"proposed,omitempty"`
	// Ordered counts the moves that it knew, and Unknown the others, which kept their places.
	Ordered int `json:"ordered"`
	Unknown int `json:"unknown"`
	// Pruned counts the moves that it put off and that were never tried, and Restored those that were tried later.
	Pruned   int `json:"pruned"`
	Restored int `json:"restored"`
	// PrunedMoves splits Pruned by name and argument, the commonest first.
	PrunedMoves []Tally `json:"pruned_moves,omitempty"`
}

// Tally counts the moves of one kind.
type Tally struct {
	Move  string `json:"move"`
	Count int    `json:"count"`
}

func (p *Policy) name() string {
	switch {
	case p.Origin == "shipped":
		return "the shipped policy"
	case p.Env == "":
		return "policy " + p.Path + " (" + p.Algorithm + ")"
	}
	return "policy " + p.Path + " (" + p.Algorithm + " on " + p.Env + ")"
}

func (p *Policy) sentence() string {
	if p != nil && p.Origin == "learned" {
		return "guided by what `burnish learn` learned"
	} else if p == nil || p.Default {
		return ""
	}
	line := p.name()
	if p.Proposed {
		return line + " made the proposals"
	}
	if p.Ordered == 0 {
		return line + " ordered none of the " + words.Count(p.Unknown, "move") + " on offer"
	}
	line += " ordered " + words.Count(p.Ordered, "move")
	if p.Unknown > 0 {
		line += " of " + words.Grouped(p.Ordered+p.Unknown)
	}
	switch {
	case p.Pruned > 0 && p.Restored > 0:
		line += fmt.Sprintf(" and pruned %s; %s more were put off and tried later", words.Grouped(p.Pruned), words.Grouped(p.Restored))
	case p.Pruned > 0:
		line += " and pruned " + words.Grouped(p.Pruned)
	case p.Restored > 0:
		line += "; all that it put off were tried later"
	}
	return line
}

func (p *Policy) prunedLine() string {
	if p == nil || p.Default || len(p.PrunedMoves) == 0 {
		return ""
	}
	var parts []string
	for _, t := range p.PrunedMoves {
		parts = append(parts, fmt.Sprintf("%d × %s", t.Count, t.Move))
	}
	return "pruned: " + words.FirstFew(parts, 3)
}

// Record says what a run has put in the store of episodes.
type Record struct {
	// Run is its name there.
	Run      string `json:"run,omitempty"`
	Episodes int    `json:"episodes"`
	Steps    int    `json:"steps"`
	// Warning says why nothing was stored.
	Warning string `json:"warning,omitempty"`
}

func (r *Record) sentence() string {
	switch {
	case r == nil:
		return ""
	case r.Warning != "":
		return r.Warning
	}
	return fmt.Sprintf("recorded %s as run %.10s; see `burnish dataset list`", words.Count(r.Episodes, "episode"), r.Run)
}

// history tells how the result was found.
func (r *Run) history() []string {
	return []string{r.Recipe.sentence(), r.Search.sentence(), r.Worker.sentence(), r.Policy.sentence(), r.Policy.prunedLine(), r.Record.sentence()}
}
