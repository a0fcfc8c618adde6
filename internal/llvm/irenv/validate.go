package irenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// ErrMiscompiled is matched by the error of a state that does not behave as its program did.
var ErrMiscompiled = errors.New("the optimized program behaves differently")

// Program returns the name from which Load gives the episode's first state.
func (s *State) Program() string { return s.program.Name }

// Runnable reports whether CheckBehaviour has anything to run.
func (s *State) Runnable() bool { return s.program.Runnable() }

// Replay runs the passes of a command line on the episode's program afresh: it
// takes nothing from the caches, and no module that is alive.
func (s *State) Replay(ctx context.Context, commandLine string) (*State, error) {
	list, err := s.compiler.passes.Parse(commandLine)
	if err != nil {
		return nil, err
	}
	fresh := &episode{engine: s.engine, compiler: s.compiler, program: s.program, triple: s.triple}
	first, err := fresh.start(ctx, startPath(s.path.input, rand.Uint64()))
	if err != nil {
		return nil, err
	}
	return first.run(ctx, list...)
}

// Return computes the sum of a reward from the episode's first state to this one.
func (s *State) Return(ctx context.Context, name string) (float64, error) {
	all := rewards()
	i := slices.IndexFunc(all, func(r target.Reward) bool { return r.Name == name })
	if i < 0 {
		return 0, fault.Inputf("there is no reward %q", name)
	}
	start, err := all[i].Cost(ctx, s.first)
	if err != nil {
		return 0, err
	}
	end, err := all[i].Cost(ctx, s)
	if err != nil || all[i].Scale == nil {
		return start - end, err
	}
	scale, err := all[i].Scale(ctx, s.first)
	return (start - end) / scale, err
}

// CheckBehaviour runs the state and the episode's first state, and compares what they print and write.
func (s *State) CheckBehaviour(ctx context.Context) error {
	_, want, err := s.first.execute(ctx, 1)
	if err != nil {
		return fmt.Errorf("before any pass: %w", err)
	}
	_, got, err := s.execute(ctx, 1)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrMiscompiled, err)
	case !bytes.Equal(got[0].Output, want[0].Output):
		return fmt.Errorf("%w: %s", ErrMiscompiled, firstDifference(got[0].Output, want[0].Output))
	}
	return nil
}

func firstDifference(got, want []byte) string {
	for line := 1; ; line++ {
		a, restOfGot, _ := bytes.Cut(got, []byte("\n"))
		b, restOfWant, _ := bytes.Cut(want, []byte("\n"))
		if !bytes.Equal(a, b) || len(restOfGot)+len(restOfWant) == 0 {
			return fmt.Sprintf("line %d of its output is %.80q, and was %.80q", line, a, b)
		}
		got, want = restOfGot, restOfWant
	}
}
