package search

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/target"
)

func TestAPolicyRatesMovesByName(t *testing.T) {
	observation := env.Space{Name: "taken", Kind: env.KindScalar}
	spaces, err := model.NewSpaces(observation, env.Space{Kind: env.KindDiscrete, N: 3, Locations: 4, Labels: []string{"mix(0)", "pad", "stop"}})
	if err != nil {
		t.Fatal(err)
	}
	actor, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), rand.New(rand.NewPCG(101, 0)))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "toy.safetensors")
	if err := (&policy.Policy{Actor: actor, Scalers: model.NewScalers(spaces, model.ScaleNone)}).Save(path); err != nil {
		t.Fatal(err)
	}
	p, err := LoadPolicy(path)
	if err != nil {
		t.Fatal(err)
	}

	a, b, mix := target.Move{Name: "pad", Site: "a"}, target.Move{Name: "pad", Site: "b"}, target.Move{Name: "mix", Site: "a", Arg: "0"}
	s := start(option{move: a}, option{move: b}, option{move: mix}, opt("new", 0))
	// The environment has gained a move since, and has the others in another order.
	lens, err := NewLens("toy-v0", target.EnvConfig{
		Actions: []string{"new", "pad", "mix(0)"}, Locations: 4, Stop: "stop", Observations: []env.Space{observation},
	}, func(s target.State) target.State { return counting{s.(toy)} }, nil)
	if err != nil {
		t.Fatal(err)
	}
	guide, err := p.Guide(lens)
	if err != nil {
		t.Fatal(err)
	}
	got, err := guide.Rate(t.Context(), s, []target.Move{a, b, {Name: "mix", Site: "a", Arg: "77"}, {Name: "pad"}, {Name: "new"}, {Name: "pad", Site: "c"}})
	if err != nil {
		t.Fatal(err)
	}
	own, err := p.Bind(observation, p.Action())
	if err != nil {
		t.Fatal(err)
	}
	rows, err := own.Scores(env.Observation{}, env.Mask{Legal: []bool{true, true, true}, Locations: []int{1, 2, 4}})
	if err != nil {
		t.Fatal(err)
	}
	atA, atB := float64(rows[1][0]), float64(rows[1][1])
	for i, want := range []float64{atA, atB, float64(rows[0][0]), math.Log(math.Exp(atA) + math.Exp(atB)), math.NaN(), math.NaN()} {
		if math.IsNaN(got[i]) != math.IsNaN(want) || math.Abs(got[i]-want) > 1e-6 {
			t.Errorf("move %d has the score %v, want %v", i, got[i], want)
		}
	}
}
