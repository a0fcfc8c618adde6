package irenv

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/features"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/target"
)

// State is a program after some passes. It owns no handle, so it outlives any worker.
type State struct {
	*episode
	path    *path
	summary *summary
}

var _ target.State = (*State)(nil)

// episode is what all states that come from one Load have in common.
type episode struct {
	engine   *Engine
	compiler *compiler
	program  *corpus.Program
	triple   string
	first    *State
	// optimized holds the first state after -O3 and after -Oz, once they have been asked for.
	optimized [2]atomic.Pointer[State]
}

// summary is what is known of some IR without asking a worker. States of the same IR may share one.
type summary struct {
	digest       target.Digest
	instructions int
	counts       atomic.Pointer[features.Counts]
}

func (e *episode) start(ctx context.Context, p *path) (*State, error) {
	var err error
	e.first, err = e.reach(ctx, p, &summary{})
	return e.first, err
}

// reach returns the state at the end of a path, whose IR may well be that of before.
func (e *episode) reach(ctx context.Context, p *path, before *summary) (*State, error) {
	engine := e.engine
	if known, ok := engine.steps.Get(p.key); ok {
		return &State{e, p, known}, nil
	}
	q := request{Counts: engine.counting.Load()}
	if before.counts.Load() != nil {
		q.Counted = before.digest
	}
	r, _, err := engine.pool.visit(ctx, e.compiler.Clang, p, q)
	if err != nil {
		return nil, err
	}
	after := before
	if r.Digest != before.digest {
		after = &summary{digest: r.Digest, instructions: r.Instructions}
	}
	if r.Counts != nil {
		after.counts.Store(r.Counts)
	}
	if !engine.options.NoCache {
		engine.steps.Add(p.key, after)
	}
	return &State{e, p, after}, nil
}

// Moves lists the actions that have a pass on this version of LLVM.
func (s *State) Moves(context.Context) ([]target.Move, error) {
	var moves []target.Move
	for _, name := range passes.Names() {
		if pass, err := s.compiler.passes.Find(name); err == nil && pass.Pipeline != "" {
			moves = append(moves, target.Move{Name: name})
		}
	}
	return moves, nil
}

// Apply runs a pass. If the pass crashes, hangs or makes invalid IR, s is as good as before.
func (s *State) Apply(ctx context.Context, move target.Move) (target.State, error) {
	return s.ApplyAll(ctx, []target.Move{move})
}

// ApplyAll is Apply for each move in turn, but looks only at the last state.
func (s *State) ApplyAll(ctx context.Context, moves []target.Move) (target.State, error) {
	list := make([]*passes.Pass, len(moves))
	for i, move := range moves {
		if move.Site != "" || move.Arg != "" {
			return nil, fault.Inputf("%s: a pass of the LLVM environments takes no site and no argument", move)
		}
		var err error
		if list[i], err = s.compiler.passes.Find(move.Name); err != nil {
			return nil, err
		}
	}
	next, err := s.run(ctx, list...)
	if err != nil {
		return nil, err
	}
	return next, nil
}

func (s *State) run(ctx context.Context, list ...*passes.Pass) (*State, error) {
	p := s.path
	for _, pass := range list {
		if pass.Pipeline != "" {
			p = p.then(pass)
		}
	}
	if p == s.path {
		return s, nil
	}
	return s.reach(ctx, p, s.summary)
}

// Cost is the number of instructions. It counts one more, since an objective must be positive.
func (s *State) Cost(context.Context) (target.Cost, error) {
	n := float64(s.summary.instructions)
	return target.Cost{Objective: n + 1, Metrics: map[string]float64{instructionCount: n}}, nil
}

// Hash is that of the IR's text.
func (s *State) Hash() target.Digest { return s.summary.digest }

// baseline returns the episode's first state after a standard pipeline: "O0", "O3" or "Oz".
func (e *episode) baseline(ctx context.Context, level string) (*State, error) {
	if level == "O0" {
		return e.first, nil
	}
	name, kept := passes.O3, &e.optimized[0]
	if level == "Oz" {
		name, kept = passes.Oz, &e.optimized[1]
	}
	if kept.Load() == nil {
		s, err := e.first.Apply(ctx, target.Move{Name: name})
		if err != nil {
			return nil, fmt.Errorf("%s at %s: %w", e.program.Name, name, err)
		}
		kept.Store(s.(*State))
	}
	return kept.Load(), nil
}

func (s *State) show(ctx context.Context, v view) ([]byte, error) {
	_, payload, err := s.engine.pool.visit(ctx, s.compiler.Clang, s.path, request{View: v})
	return payload, err
}

// Bitcode returns the state as bitcode.
func (s *State) Bitcode(ctx context.Context) ([]byte, error) {
	if s.path.before == nil {
		return s.path.input, nil
	}
	return s.show(ctx, viewBitcode)
}

// WriteBitcode stores the state under a path that is not its program's.
func (s *State) WriteBitcode(ctx context.Context, path string) error {
	if err := atomicfile.Check(path, s.program.Path()); err != nil {
		return err
	}
	bitcode, err := s.Bitcode(ctx)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, bitcode)
}

func (s *State) counts(ctx context.Context) (*features.Counts, error) {
	s.engine.counting.Store(true)
	if s.summary.counts.Load() == nil {
		r, _, err := s.engine.pool.visit(ctx, s.compiler.Clang, s.path, request{Counts: true})
		if err != nil {
			return nil, err
		}
		s.summary.counts.Store(r.Counts)
	}
	return s.summary.counts.Load(), nil
}

// CommandLine returns the command with which opt makes this state from the first one's bitcode.
func (s *State) CommandLine() string {
	opt, err := s.compiler.Tool("opt")
	if err != nil {
		opt = "opt" // the line is still good for another machine, and for Validate
	}
	var list []*passes.Pass
	for _, step := range s.path.since(nil) {
		list = append(list, step.pass)
	}
	return passes.CommandLine(opt, list)
}
