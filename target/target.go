// Package target is the contract between the things that burnish optimizes and
// the searches that optimize them, and its one adapter to env.Env. It knows no
// file format and no algorithm.
package target

import (
	"context"
	"encoding/hex"
	"errors"

	"github.com/burnish-rl/burnish/env"
)

// State is one version of the thing being optimized. It never changes, so a
// fork is a copy of the value, and it is safe for concurrent use.
type State interface {
	// Moves lists what is legal here, the most promising first.
	Moves(context.Context) ([]Move, error)
	// Apply returns the state after a move, or ErrNotApplicable.
	Apply(context.Context, Move) (State, error)
	// Cost ranks states. An error rules out this state only.
	Cost(context.Context) (Cost, error)
	// Observe computes a named view of the state, which the caller may keep and
	// must not change. A graph's Sites need only Move, as Move.String gives it, and
	// Nodes: the adapter numbers them.
	Observe(ctx context.Context, space string) (env.Observation, error)
	// Hash is equal for states that are the same, however they were reached.
	Hash() Digest
}

// ErrNotApplicable is the error of a move that has nothing to act on.
var ErrNotApplicable = errors.New("the move does not apply")

// Move is a rule, pass or option, where to apply it, and its argument. A site
// is a key that survives edits elsewhere; an empty one means everywhere.
type Move struct {
	Name string `json:"name"`
	Site string `json:"site,omitempty"`
	Arg  string `json:"arg,omitempty"`
}

// String returns the move as name(arg) at site.
func (m Move) String() string {
	s := m.Name
	if m.Arg != "" {
		s += "(" + m.Arg + ")"
	}
	if m.Site != "" {
		s += " at " + m.Site
	}
	return s
}

// Cost is an estimate that ranks states. Only Target.Compare accepts a gain.
type Cost struct {
	// Objective is what a search minimizes. It is positive.
	Objective float64
	// Metrics holds named measurements, the objective's among them.
	Metrics map[string]float64
}

// Digest identifies a state.
type Digest [16]byte

// String returns the digest in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Comparison says how many times better a candidate is than the baseline.
type Comparison struct {
	// Ratio is the baseline's measure over the candidate's; Low and High bound
	// its 95% confidence interval.
	Ratio, Low, High float64
	// Gain is true when the candidate is better beyond noise, and worse nowhere.
	Gain bool
}

// Target is one input together with the tools that check and measure it.
type Target interface {
	// Load returns the baseline: the input with no move applied.
	Load(context.Context) (State, error)
	// Verify returns an error unless the candidate behaves as the baseline does.
	Verify(ctx context.Context, baseline, candidate State) error
	// Compare measures both states afresh.
	Compare(ctx context.Context, baseline, candidate State) (Comparison, error)
	// Write stores a state under path, whole or not at all.
	Write(ctx context.Context, state State, path string) error
	// Close ends the target's workers and removes its scratch files.
	Close() error
}
