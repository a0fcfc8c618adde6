package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
)

// advice is what the search knows before it sees a file. It is learnt on the
// built-in programs, so that the files that it is judged on have no part in it.
type advice struct {
	// opening is where the search starts.
	opening []env.Action
	// useful names a pass once for each round in which it shrank some program, and again if it shrank many.
	useful []env.Action
}

const (
	rounds        = 5
	takenPerRound = 6
	// leastGain is the share of instructions, on average, that earns a place in the opening.
	leastGain = 0.0005
)

// school holds the training programs as the opening so far has left them.
type school struct {
	sessions []env.Session
	tasks    []string
	dir      string
	written  int
}

// learn builds the opening greedily. Each round tries every pass, alone and with a clean-up after it.
func learn(ctx context.Context, s settings) (a advice, err error) {
	var sc school
	if sc.dir, err = os.MkdirTemp("", "burnish-bench-"); err != nil {
		return a, err
	}
	defer os.RemoveAll(sc.dir)
	for _, program := range corpus.Builtins() {
		sc.tasks = append(sc.tasks, program.Name)
	}
	for range runtime.NumCPU() {
		e, err := s.open(ctx, env.Options{"observation": "none", "reward": "IrInstructionCountNorm"})
		if err != nil {
			return a, err
		}
		defer e.Close()
		sc.sessions = append(sc.sessions, e)
	}
	labels := sc.sessions[0].Spec().Action.Labels
	cleanUp := []env.Action{{Index: slices.Index(labels, "-instcombine")}, {Index: slices.Index(labels, "-simplifycfg")}}
	moves := [][]env.Action{cleanUp}
	for i := range labels {
		moves = append(moves, []env.Action{{Index: i}}, append([]env.Action{{Index: i}}, cleanUp...))
	}
	for range rounds {
		gains, err := sc.try(ctx, moves, false)
		if err != nil {
			return a, err
		}
		for _, move := range a.rank(moves, gains) {
			if gain, err := sc.try(ctx, [][]env.Action{move}, false); err != nil {
				return a, err
			} else if mean(gain[0]) < leastGain {
				continue
			}
			if _, err := sc.try(ctx, [][]env.Action{move}, true); err != nil {
				return a, err
			}
			a.opening = append(a.opening, move...)
		}
	}
	return a, nil
}

// rank notes the useful passes and returns the best moves. moves[0] is the clean-up, and
// then each pass comes alone and with the clean-up, whose own gain is not credited to it.
func (a *advice) rank(moves [][]env.Action, gains [][]float64) (best [][]env.Action) {
	var order []int
	for i := 1; i < len(moves); i += 2 {
		shrunk := 0
		for program, alone := range gains[i] {
			if alone > 0 || gains[i+1][program] > gains[0][program] {
				shrunk++
			}
		}
		for range (3*shrunk + len(gains[i]) - 1) / len(gains[i]) {
			a.useful = append(a.useful, moves[i][0])
		}
		if mean(gains[i+1]) > math.Max(mean(gains[i]), mean(gains[0]))+leastGain {
			order = append(order, i+1)
		} else {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, k int) int { return cmp.Compare(mean(gains[k]), mean(gains[i])) })
	for _, i := range order[:takenPerRound] {
		best = append(best, moves[i])
	}
	return best
}

// try returns the share of each program's instructions that each move removes.
// With keep, the programs stay as the one move has left them.
func (sc *school) try(ctx context.Context, moves [][]env.Action, keep bool) ([][]float64, error) {
	gains := make([][]float64, len(moves))
	for i := range gains {
		gains[i] = make([]float64, len(sc.tasks))
	}
	sc.written++
	var group errgroup.Group
	for first, e := range sc.sessions {
		group.Go(func() error {
			for program := first; program < len(sc.tasks); program += len(sc.sessions) {
				if _, err := e.Reset(ctx, env.Start{Task: sc.tasks[program]}); err != nil {
					return err
				}
				for i, move := range moves {
					step, err := e.Steps(ctx, move)
					if gains[i][program] = step.Reward; err == nil && keep {
						sc.tasks[program] = filepath.Join(sc.dir, fmt.Sprintf("%d-%d.bc", sc.written, program))
						err = burnish.WriteBitcode(ctx, e, sc.tasks[program])
					} else if err == nil {
						_, err = e.Undo(ctx)
					}
					if err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return gains, group.Wait()
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}
