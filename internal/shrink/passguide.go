package shrink

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// playedPasses is the length of the episode from which a passGuide learns a policy's
// taste. The first state alone would show little but its wish for mem2reg.
const playedPasses = 12

// passGuide lets a policy of CompilerGym's environments order the passes that run
// on single functions. It lets the policy play on the unoptimized input, as in its
// training, and rates each pass by its mean score, the same at every function.
type passGuide struct {
	agent       *policy.Agent
	observation string
	// run has its target by the time of the first Rate.
	run *run
	// scores is nil until a pass is offered.
	scores map[string]float64
}

func (r *run) newPassGuide() (search.Guide, error) {
	e, err := irenv.New(irenv.Options{}).Env("", "")
	if err != nil {
		return nil, err
	}
	defer e.Close()
	g := &passGuide{run: r}
	if g.agent, g.observation, err = r.Policy.Agent(e.Spec()); err != nil {
		return nil, err
	}
	return g, nil
}

// passKey is equal for CompilerGym's -lowerswitch and today's lower-switch.
func passKey(name string) string { return strings.ReplaceAll(name, "-", "") }

func (g *passGuide) Rate(ctx context.Context, _ target.State, moves []target.Move) ([]float64, error) {
	scores := make([]float64, len(moves))
	for i, m := range moves {
		pass := size.PassOf(m)
		if pass != "" && g.scores == nil {
			if err := g.play(ctx); err != nil {
				return nil, err
			}
		}
		var known bool
		if scores[i], known = g.scores[passKey(pass)]; !known {
			scores[i] = math.NaN()
		}
	}
	return scores, nil
}

func (g *passGuide) play(ctx context.Context) error {
	scratch, err := atomicfile.NewScratch("", "burnish-passes-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }() // the next run removes what is left
	module := filepath.Join(scratch.Dir, "input.bc")
	if err := os.WriteFile(module, g.run.target.Unoptimized(), 0o600); err != nil {
		return err
	}
	e, err := irenv.New(irenv.Options{Clang: g.run.Clang.Path, Worker: g.run.Worker, Task: module}).Env(g.observation, "")
	if err != nil {
		return err
	}
	defer e.Close()
	step, err := e.Reset(ctx, env.Start{})
	sums, played := map[string]float64{}, map[int]bool{}
	for err == nil && len(played) < playedPasses {
		var rows [][]float32
		if rows, err = g.agent.Scores(step.Observation, step.Mask); err != nil {
			break
		}
		// No pass is played twice: one that changes nothing would be chosen for ever.
		best := -1
		for i, row := range rows {
			if row == nil {
				continue
			}
			sums[passKey(e.Spec().Action.Labels[i])] += float64(row[0])
			if !played[i] && (best < 0 || row[0] > rows[best][0]) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		played[best] = true
		step, err = e.Step(ctx, env.Action{Index: best})
	}
	if err == nil {
		g.scores = sums
	}
	return err
}
