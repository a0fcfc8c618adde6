package tasks

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/peertest"
)

type gymStep struct {
	Action                env.Action
	Observation, State    []float64
	Reward                float64
	Terminated, Truncated bool
}

func (want gymStep) matches(got env.Step) bool {
	return got.Terminated == want.Terminated && got.Truncated == want.Truncated && math.Abs(got.Reward-want.Reward) < 1e-9 &&
		slices.EqualFunc(got.Observation.Floats, want.Observation, func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-6 })
}

func setState(e env.Env, state []float64) {
	s, _ := env.As[*shell](e)
	switch w := s.world.(type) {
	case *cartPole:
		*w = cartPole{state[0], state[1], state[2], state[3]}
	case *acrobot:
		*w = acrobot(state)
	case *pendulum:
		*w = pendulum{state[0], state[1]}
	}
}

// The systems are unstable, so the last bit of a sine grows over a long episode. Each
// therefore runs free for 50 steps, and then takes up Gymnasium's state again.
func TestControlTasksMatchGymnasium(t *testing.T) {
	var peers map[string]struct {
		High     []float64
		Episodes []struct {
			Seed  uint64
			Steps []gymStep
		}
	}
	if err := json.Unmarshal(peertest.Run(t, "testdata/gymnasium_episodes.py"), &peers); err != nil {
		t.Fatal(err)
	}
	for _, entry := range controlEntries() {
		e, peer := open(t, entry.Name), peers[entry.Name]
		if high := e.Spec().Observation.High; !slices.Equal(high, peer.High) {
			t.Errorf("%s has the bounds %v, and Gymnasium %v", entry.Name, high, peer.High)
		}
		steps, terminated, truncated := 0, false, false
		for _, episode := range peer.Episodes {
			got, err := e.Reset(t.Context(), env.Start{Seed: episode.Seed})
			for i, want := range episode.Steps {
				if i > 0 {
					got, err = e.Step(t.Context(), want.Action)
				}
				if err != nil || !want.matches(got) {
					t.Fatalf("%s, seed %d, step %d: got %+v (%v), and Gymnasium %+v", entry.Name, episode.Seed, i, got, err, want)
				}
				if i%50 == 49 {
					setState(e, want.State)
				}
			}
			steps, terminated, truncated = steps+len(episode.Steps), terminated || got.Terminated, truncated || got.Truncated
		}
		t.Logf("%s: %d steps agree", entry.Name, steps)
		if !truncated || terminated == (entry.Name == "Pendulum-v1") {
			t.Errorf("%s: the episodes do not end in every way: terminated %v, truncated %v", entry.Name, terminated, truncated)
		}
	}
}

func BenchmarkEpisode(b *testing.B) {
	for _, entry := range Entries() {
		b.Run(entry.Name, func(b *testing.B) {
			e := open(b, entry.Name)
			action := randomPolicy(e)(env.Step{})
			for b.Loop() {
				play(b, e, env.Start{}, 1, func(env.Step) env.Action { return action })
			}
		})
	}
}
