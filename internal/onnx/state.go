package onnx

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

// The moves that only tidy the baseline. Any other move on the baseline implies CleanUp.
var (
	CleanUp = target.Move{Name: "clean-up"}
	// ExactCleanUp leaves out the clean-ups that may change rounding, for all later moves too.
	ExactCleanUp = target.Move{Name: "clean-up", Arg: "exact"}
)

// State is one version of a model.
type State struct {
	target *Target
	model  *graph.Model
	// tidy is set when the model has been cleaned up, with the rules up to class.
	tidy    bool
	class   rewrite.Class
	history []Step

	hashOnce sync.Once
	hash     target.Digest
}

// Step is a move that led to a state.
type Step struct {
	Move target.Move
	// Fired counts the rewrites of the move's rule and of the clean-ups after it.
	Fired rewrite.Counts

	hash target.Digest
}

// History lists the moves since the baseline, the implied clean-up included.
func (s *State) History() []Step { return s.history }

// Path is the moves of History.
func (s *State) Path() []target.Move {
	moves := make([]target.Move, len(s.history))
	for i, step := range s.history {
		moves[i] = step.Move
	}
	return moves
}

// Changed reports whether the state is another model than the baseline.
func (s *State) Changed() bool { return s.model != s.target.baseline.model }

// Weights lists the tensors that the state holds.
func (s *State) Weights() (weights []*tensor.Tensor) {
	for g := range s.model.Graph.Graphs() {
		for _, w := range g.Initializers {
			weights = append(weights, w.Tensor)
		}
	}
	return weights
}

// Exact reports whether the state was tidied without the rules that may change rounding.
func (s *State) Exact() bool { return s.tidy && s.class == rewrite.Exact }

// Hash implements target.State.
func (s *State) Hash() target.Digest {
	s.hashOnce.Do(func() { s.hash = s.model.Graph.Digest() })
	return s.hash
}

// Apply implements target.State.
func (s *State) Apply(ctx context.Context, move target.Move) (target.State, error) {
	next, err := s.apply(ctx, move)
	if err != nil {
		return nil, err
	}
	return next, nil
}

func (s *State) apply(ctx context.Context, move target.Move) (*State, error) {
	t := s.target
	if !s.tidy && (move == CleanUp || move == ExactCleanUp) {
		return t.cleanUp(ctx, move)
	}
	if t.plan == nil {
		return nil, fmt.Errorf("%s: %w to a model that cannot be run", move, target.ErrNotApplicable)
	}
	s, err := s.tidied(ctx)
	if err != nil {
		return nil, err
	}
	m, count, err := t.engine.Apply(ctx, s.model, move)
	if err != nil {
		return nil, err
	}
	m, fired, err := t.engine.Tidy(ctx, m, s.class)
	if err != nil {
		return nil, fmt.Errorf("after %s: %w", move, err)
	}
	fired[move.Name] += count
	return s.then(move, m, s.class, fired), nil
}

func (s *State) then(move target.Move, m *graph.Model, class rewrite.Class, fired rewrite.Counts) *State {
	next := &State{target: s.target, model: m, tidy: true, class: class, history: s.history}
	// An exact clean-up that changes nothing still binds the moves after it.
	if m != s.model || move == ExactCleanUp {
		next.history = append(slices.Clip(s.history), Step{move, fired, next.Hash()})
	}
	return next
}

func (s *State) tidied(ctx context.Context) (*State, error) {
	if s.tidy {
		return s, nil
	}
	return s.target.cleanUp(ctx, CleanUp)
}

// cleanUp tidies the baseline as far as leaves its outputs within the tolerance.
// A quantized model can amplify a change in the last bit past that.
func (t *Target) cleanUp(ctx context.Context, move target.Move) (s *State, err error) {
	t.tidyMu.Lock()
	defer t.tidyMu.Unlock()
	if s = t.tidied[move.Arg]; s != nil {
		return s, nil
	}
	type attempt struct {
		model *graph.Model
		class rewrite.Class
	}
	original := t.baseline.model
	frozen := freeze(original, t.freezable())
	attempts := slices.Compact([]attempt{{frozen, rewrite.Fold}, {frozen, rewrite.Exact}, {original, rewrite.Exact}})
	if move == ExactCleanUp || t.plan == nil {
		attempts = attempts[1:]
	}
	for i, a := range attempts {
		m, fired, tidyErr := t.engine.Tidy(ctx, a.model, a.class)
		if err = tidyErr; err == nil {
			s = t.baseline.then(move, m, a.class, fired)
		}
		if err == nil && i+1 < len(attempts) {
			_, err = s.Cost(ctx)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			t.tidied[move.Arg] = s
			return s, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", move, err)
}

// freeze makes constants of weights that are inputs.
func freeze(m *graph.Model, names []string) *graph.Model {
	if len(names) == 0 {
		return m
	}
	frozen := make(map[string]bool, len(names))
	for _, name := range names {
		frozen[name] = true
	}
	g := *m.Graph
	g.Inputs = slices.DeleteFunc(slices.Clone(g.Inputs), func(p graph.Port) bool { return frozen[p.Name] })
	return m.WithGraph(&g)
}
