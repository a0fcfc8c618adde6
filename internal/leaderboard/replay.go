package leaderboard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
)

// Replay takes the passes of one row, one at a time.
type Replay struct {
	experiment.Setup
	// Line chooses a row by its number, and Program by the end of its benchmark's name.
	// Of several, the one with the highest reward is taken.
	Line    int
	Program string
	// AllowFlags is that of Validate.
	AllowFlags bool
	// Bitcode is the file for the last state, which is written only if it behaves as the first does.
	Bitcode string
}

// Replayed is the outcome of a Replay.
type Replayed struct {
	Heading
	Row
	Steps  []Step  `json:"steps"`
	Return float64 `json:"replayed_reward"`
	Sizes  []Size  `json:"sizes"`
	// BehaviourChecked is set only with Bitcode, for a program that can run.
	Bitcode          string `json:"bitcode,omitempty"`
	BehaviourChecked bool   `json:"behaviour_checked"`
}

// Step is one pass of a replay.
type Step struct {
	Action   string  `json:"action"`
	Reward   float64 `json:"reward"`
	Return   float64 `json:"return"`
	NoEffect bool    `json:"no_effect"`
	Failure  string  `json:"failure,omitempty"`
}

// Size is a measure of the first state, of that after -Oz, and of the last.
type Size struct {
	Name  string  `json:"name"`
	O0    float64 `json:"O0"`
	Oz    float64 `json:"Oz"`
	Final float64 `json:"final"`
}

// Run returns the steps also when the bitcode could not be written.
func (p Replay) Run(ctx context.Context, rows []Row) (*Replayed, error) {
	rows, err := p.choose(slices.Clone(rows))
	if err != nil {
		return nil, err
	}
	p.EpisodeSteps = -1
	b, err := open(ctx, p.Setup, env.Options{"observation": "none"})
	if err != nil {
		return nil, err
	}
	defer b.session.Close()
	if err := b.NeedReward(); err != nil {
		return nil, err
	}
	r := &Replayed{Heading: b.heading("llvm replay"), Row: rows[0], Steps: []Step{}, Sizes: []Size{}}
	for _, row := range rows {
		if row.Reward != nil && (r.Reward == nil || *row.Reward > *r.Reward) {
			r.Row = row
		}
	}
	if len(rows) > 1 {
		r.notef("this is the best of %d rows; --row or --task chooses another", len(rows))
	}
	program, list, err := b.resolve(&r.Row, passes.For(b.major), p.AllowFlags)
	if err == nil && p.Bitcode != "" {
		err = atomicfile.Check(p.Bitcode, r.File, program.Path())
	}
	if err == nil {
		err = r.take(ctx, b.session, list)
	}
	if err != nil {
		return nil, err
	}
	if r.Reward != nil && !irenv.SameReturn(r.Return, *r.Reward) {
		r.notef("the row's reward is %.7g; %s", *r.Reward, b.whyRewardsDiffer())
	}
	if p.Bitcode == "" {
		return r, nil
	}
	return r, r.writeBitcode(ctx, b.session, p.Bitcode)
}

func (p Replay) choose(rows []Row) ([]Row, error) {
	first, last := rows[0], rows[len(rows)-1]
	if rows = slices.DeleteFunc(rows, func(r Row) bool { return p.Line > 0 && r.Line != p.Line }); len(rows) == 0 {
		return nil, fault.Inputf("%s: has no result in row %d; rows are numbered as lines, here from %d to %d", first.File, p.Line, first.Line, last.Line)
	}
	var names []string
	rows = slices.DeleteFunc(rows, func(r Row) bool {
		names = append(names, BaseName(r.Benchmark))
		bare, _, _ := strings.Cut(r.Benchmark, "?")
		return p.Program != "" && p.Program != r.Benchmark && p.Program != BaseName(r.Benchmark) && !strings.HasSuffix("/"+bare, "/"+strings.TrimLeft(p.Program, "./"))
	})
	if len(rows) == 0 {
		return nil, fault.Inputf("%s: has no result for %q; %sits first is for %s", first.File, p.Program, fault.Suggestion(p.Program, names), first.Benchmark)
	}
	return rows, nil
}

func (r *Replayed) take(ctx context.Context, e env.Session, list []*passes.Pass) error {
	if _, err := e.Reset(ctx, env.Start{Task: r.Benchmark}); err != nil {
		return fmt.Errorf("%s: %w", r.place(benchmarkColumn), err)
	}
	for _, pass := range list {
		step, err := e.Step(ctx, env.Action{Index: slices.Index(e.Spec().Action.Labels, pass.Name)})
		if err == nil {
			r.Return, err = e.Return(ctx, r.RewardName)
		}
		if err != nil {
			return err
		}
		s := Step{Action: pass.Name, Reward: step.Reward, Return: r.Return, NoEffect: step.Info.NoEffect}
		if step.Info.Failure != nil {
			s.Failure = step.Info.Failure.Error()
		}
		r.Steps = append(r.Steps, s)
	}
	for _, m := range [][3]string{{"instructions", "IrInstructionCount", ""}, {"object bytes", "ObjectTextSize", "Bytes"}} {
		size, err := measure(ctx, e, m[1]+"O0", m[1]+"Oz", m[1]+m[2])
		if err != nil { // as for a processor that this clang makes no code for
			r.notef("the %s could not be counted: %v", m[0], err)
			continue
		}
		r.Sizes = append(r.Sizes, Size{m[0], size[0], size[1], size[2]})
	}
	return ctx.Err()
}

func measure(ctx context.Context, e env.Session, spaces ...string) (values []float64, err error) {
	for _, space := range spaces {
		o, err := e.Observe(ctx, space)
		if err != nil {
			return nil, err
		}
		values = append(values, o.Scalar)
	}
	return values, nil
}

func (r *Replayed) writeBitcode(ctx context.Context, e env.Env, path string) error {
	s, err := irenv.StateOf(e)
	if err == nil && s.Runnable() {
		err = s.CheckBehaviour(ctx)
		r.BehaviourChecked = err == nil
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	if err = s.WriteBitcode(ctx, path); err == nil {
		r.Bitcode = path
	}
	return err
}
