package leaderboard

import (
	"context"
	"reflect"
	"runtime"
	"strconv"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/target"
)

// number is a state that costs its value, and whose moves scramble it or do nothing.
type number struct {
	target.State
	value int
}

func (n number) Apply(_ context.Context, m target.Move) (target.State, error) {
	runtime.Gosched() // so that episodes end out of order
	if k, err := strconv.Atoi(m.Name); err == nil {
		n.value = (n.value*k + 1) % 9973
	}
	return n, nil
}

func (n number) Cost(context.Context) (target.Cost, error) {
	return target.Cost{Objective: float64(n.value + 1)}, nil
}

func (n number) Hash() target.Digest { return target.Digest{byte(n.value), byte(n.value >> 8)} }

func searchNumbers(ctx context.Context, t *testing.T, s Search, threads int, progress func(Effort, float64)) (Effort, []target.Move, float64) {
	t.Helper()
	e, err := target.NewEnv(target.EnvConfig{
		Load:    func(context.Context, env.Start) (target.State, string, error) { return number{value: 9000}, "", nil },
		Actions: []string{"2", "3", "7", "idle"}, AlwaysLegal: true, Reward: "objective",
	})
	if err == nil {
		_, err = e.Reset(ctx, env.Start{})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	spent, err := s.run(ctx, e, 1, threads, progress)
	if err != nil {
		t.Fatal(err)
	}
	sum, _ := e.Return(t.Context(), "objective")
	return spent, e.Path(), sum
}

func TestStepsFixTheResult(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	for _, steps := range []int{1, 7, 100, 1000} {
		s, highest := Search{Steps: steps, Patience: 6}, 0.0
		want, wantPath, sum := searchNumbers(t.Context(), t, s, 1, func(_ Effort, best float64) { highest = best })
		if want.Steps != steps || sum != highest {
			t.Errorf("%d steps: took %d and ended at %v, but saw %v", steps, want.Steps, sum, highest)
		}
		for _, move := range wantPath {
			if move.Name == "idle" {
				t.Errorf("%v has a move with no effect", wantPath)
			}
		}
		for range 5 {
			if got, path, _ := searchNumbers(t.Context(), t, s, 8, func(Effort, float64) {}); got != want || !reflect.DeepEqual(path, wantPath) {
				t.Fatalf("%d steps: got %v %v on 8 threads, and %v %v on one", steps, got, path, want, wantPath)
			}
		}
	}
}

func TestInterruptKeepsTheBest(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	highest := 0.0
	_, _, sum := searchNumbers(ctx, t, Search{Steps: 1e9}, 2, func(seen Effort, best float64) {
		if highest = best; seen.Steps == 50 {
			stop()
		}
	})
	if sum != highest || sum <= 0 {
		t.Errorf("ended at %v, but saw %v", sum, highest)
	}
}
