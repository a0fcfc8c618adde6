package manual

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

// count is a state that costs its value. Only an even one can be halved.
type count int

func (c count) Moves(context.Context) ([]target.Move, error) {
	moves := []target.Move{{Name: "increase"}, {Name: "idle"}}
	if c%2 == 0 {
		moves = append(moves, target.Move{Name: "halve"})
	}
	return moves, nil
}

func (c count) Apply(_ context.Context, m target.Move) (target.State, error) {
	return map[string]count{"increase": c + 1, "idle": c, "halve": c / 2}[m.Name], nil
}

func (c count) Cost(context.Context) (target.Cost, error) {
	return target.Cost{Objective: float64(c)}, nil
}

func (c count) Observe(context.Context, string) (env.Observation, error) {
	return env.Observation{Text: "\x1b[2Jtext"}, nil
}

func (c count) Hash() target.Digest { return target.Digest{byte(c)} }

func open(t *testing.T) (*Shell, *strings.Builder) {
	t.Helper()
	entry := env.Entry{Name: "count-v0", New: func(context.Context, env.Options) (env.Env, error) {
		return target.NewEnv(target.EnvConfig{
			Load:    func(context.Context, env.Start) (target.State, string, error) { return count(19), "", nil },
			Actions: []string{"increase", "idle", "halve"}, Stop: "stop", Reward: "objective",
			Observations: []env.Space{{Name: "name", Kind: env.KindText}},
		})
	}}
	out := &strings.Builder{}
	s, err := Open(t.Context(), experiment.Setup{Entries: []env.Entry{entry}, Env: entry.Name}, 1, out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s, out
}

func stackOf(s *Shell) string {
	var names []string
	for _, e := range s.Outcome().Steps {
		names = append(names, e.Name)
	}
	return strings.Join(names, " ")
}

func TestCommands(t *testing.T) {
	for _, c := range []struct{ lines, stack, shows, fails string }{
		{lines: "inc 2;back;IDLE", stack: "increase idle", shows: "no effect"},
		{lines: "inc;try", stack: "increase", shows: "ACTION    REWARD\nhalve     0.526316\nincrease  -0.0526316\n2 with no effect"},
		{lines: "inc;greedy", stack: "increase halve halve", shows: "no action gains"},
		{lines: "inc;climb 50", stack: "increase halve halve", shows: "kept 2 of 50"},
		// The first increase loses, and yet the halving needs it.
		{lines: "idle inc halve inc;simplify", stack: "increase halve", shows: "dropped 2 of 4"},
		{lines: "inc stop;undo 9;actions", shows: "and 1 that are not legal here"},
		{lines: "observe n", shows: `\x1b[2Jtext`},
		{lines: "halve", fails: "halve is not legal here"},
		{lines: "inc i", fails: `"i" could be increase, idle`},
		{lines: "stop;inc", stack: "stop", fails: "the episode has ended"},
		{lines: "4", fails: "index 4 is not from 0 to 3"},
		{lines: "undo", fails: "no step to undo"},
		{lines: "inc;undo 0", stack: "increase", fails: "at least 1"},
		{lines: "inc;set depth=2", stack: "increase", fails: `no option "depth"`},
		{lines: "save", fails: "the form is `save FILE"},
		{lines: "save out.bc", fails: "writes no .bc file"},
		{lines: "reset 'open", fails: "open quote"},
	} {
		s, out := open(t)
		var err error
		for line := range strings.SplitSeq(c.lines, ";") {
			err = errors.Join(err, s.Do(t.Context(), line))
		}
		if (err != nil) != (c.fails != "") || err != nil && (!errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.fails)) {
			t.Errorf("%s: got the error %v, want %q", c.lines, err, c.fails)
		}
		if stackOf(s) != c.stack || !strings.Contains(out.String(), c.shows) {
			t.Errorf("%s: the stack is %q, after\n%s", c.lines, stackOf(s), out)
		}
	}
}

func TestAnInterruptedCommandKeepsTheStack(t *testing.T) {
	s, _ := open(t)
	if err := s.Do(t.Context(), "idle inc halve"); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, line := range []string{"try", "greedy", "climb", "simplify", "random"} {
		if err := s.Do(ctx, line); !errors.Is(err, context.Canceled) || stackOf(s) != "idle increase halve" {
			t.Errorf("%s: got %v, and the stack %q", line, err, stackOf(s))
		}
	}
}

func TestComplete(t *testing.T) {
	s, _ := open(t)
	for line, want := range map[string][]string{
		"st": {"stack", "step", "stop"}, "inc h": {"halve"}, "observe ": {"name"}, "set rew": {"reward=objective"}, "undo ": nil,
	} {
		if _, got := s.Complete(line); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", line, got, want)
		}
	}
}
