package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestCompareReportsEachFeed(t *testing.T) {
	path, feed := sketch(t, 1, convThen("Relu"))
	timings := must(Compare(t.Context(), orttest.Runtime(t), path, path, []ort.Feed{feed, feed}, 0))
	if len(timings) != 2 {
		t.Fatalf("%d timings for 2 feeds", len(timings))
	}
	for _, got := range timings {
		if got.Rounds != 1 || len(got.BaselineSamples) != 2 || len(got.CandidateSamples) != 2 ||
			got.Baseline <= 0 || got.Low >= got.Ratio || got.Ratio >= got.High {
			t.Errorf("%+v", got)
		}
	}
}

// simulate times a candidate whose sessions are placed differently in each
// round, and whose runs are noisy and sometimes interrupted.
func simulate(random *rand.Rand, speedup float64, rounds int) (t Timing) {
	logs := make([][]float64, rounds)
	for i := range logs {
		placement := 0.015 * random.NormFloat64()
		for range 40 {
			noise := 0.02 * random.NormFloat64()
			if random.IntN(10) == 0 {
				noise *= 50
			}
			logs[i] = append(logs[i], math.Log(speedup)+placement+noise)
		}
	}
	t.Ratio, t.Low, t.High = interval(logs)
	return t
}

func TestIntervalCoversPlacement(t *testing.T) {
	const trials = 500
	random := rand.New(rand.NewPCG(1, 2))
	for _, rounds := range []int{1, 2, wantedRounds} {
		var covered, falseGains int
		for range trials {
			same := simulate(random, 1, rounds)
			if same.Low <= 1 && 1 <= same.High {
				covered++
			}
			if same.Faster() {
				falseGains++
			}
		}
		if covered < trials*94/100 || falseGains > trials/200 {
			t.Errorf("%d rounds: %d intervals of %d cover the truth, and %d claim a gain", rounds, covered, trials, falseGains)
		}
	}
	if gain, loss := simulate(random, 1.05, wantedRounds), simulate(random, 0.95, wantedRounds); !gain.Faster() || !loss.Slower() {
		t.Errorf("5%% goes unseen: %+v, %+v", gain, loss)
	}
}
