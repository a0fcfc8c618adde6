// Package shrink makes one object file smaller than clang makes it: it wires
// the LLVM size target to a search, and keeps to the budget. Both `burnish
// optimize` and `burnish cc` stand on it. It writes no file of the user's.
package shrink

import (
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// DefaultBudget is the budget of a search that sets neither Budget nor Evals.
const DefaultBudget = 10 * time.Second

// Options says what to compile, and how hard to search.
type Options struct {
	size.Options

	// Budget is the time for everything, the baseline's compile included.
	Budget time.Duration
	// Evals limits the evaluations. With no Budget it is the only limit, and then fixes the result.
	Evals int
	// Search is one of Searches. Empty means the best for this target.
	Search string
	Seed   uint64
	// Policy, if set, guides the search. It is for llvm-size-v0, or for one of CompilerGym's environments.
	Policy *search.Policy

	// Moves is a recipe: where the search starts, or with Locked, all that is done.
	Moves []target.Move
	// Locked replays Moves with no search. The result is still checked against the baseline.
	Locked bool
	// Findings, if set, stand in for the search. Their recipes are built and checked as its results would be.
	Findings *Findings

	// Record, if set, puts the search in the user's store of episodes. The caller
	// gives its Command, and Name and Hasty if need be. Run fills in the rest of a copy.
	Record *record.Run

	// Progress, if set, is called now and then, never by two goroutines at once.
	Progress func(Progress)
}

// Progress is the state of a run.
type Progress struct {
	Stage string
	Evals int
	// Ratio is the best size so far over the baseline's.
	Ratio float64
}

// Outcome is an object and the evidence for it.
type Outcome struct {
	// Object is the file's content: clang's own unless Improved.
	Object   []byte
	Improved bool
	// Diagnostics is what clang printed when it compiled the baseline.
	Diagnostics []byte
	// Reason says why nothing was gained, where more can be said than that the search found nothing.
	Reason string

	// Moves is the recipe of Object, and Fingerprint is what Rebuild needs to recognise it.
	Moves       []target.Move
	Fingerprint string
	// Applied and Skipped count the moves of Options.Moves.
	Applied, Skipped int

	Before, After size.Measure
	// Checks says what was verified, a few words each.
	Checks []string
	// Behaviour is true when Options.Check ran on Object and passed.
	Behaviour bool
	// DriverOnly is true when there was no libLLVM, so that only clang's options were searched.
	DriverOnly bool

	// Search is the search's name, or empty if nothing was tried. Found is nil then, and with NoSearch.
	Search string
	Found  *search.Result
	// Guided is false when there was no policy, or it was set aside.
	Guided bool
	// Candidates counts the recipes whose objects were set against the baseline in the end.
	Candidates int
	// Recorded is zero unless a search was to be recorded.
	Recorded record.Saved
	// Disturbed is true when an interruption, a time-out or a lost worker may have
	// cost a gain, so that the outcome must not be cached. A spent budget is not that.
	Disturbed bool
	Notes     []string

	// untried is the recipe of Object, and then those that would stand in for it.
	untried [][]target.Move
}
