package policy_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
)

func nearScores(a, b [][]float32) bool {
	return slices.EqualFunc(a, b, func(a, b []float32) bool {
		return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 })
	})
}

func moves(locations int, labels ...string) env.Space {
	return env.Space{Kind: env.KindDiscrete, N: len(labels), Labels: labels, Locations: locations}
}

func TestActionsAreAlwaysLegal(t *testing.T) {
	for name, action := range modeltest.Actions() {
		for _, head := range modeltest.Heads(action) {
			p, rng := policyFor(t, "graph", name, head), seeded()
			spaces := []env.Space{action}
			if action.Kind == env.KindDiscrete {
				spaces = append(spaces, moves(0, "stop", "new", "fold", "fuse"), moves(7, "stop", "new", "fold", "fuse"))
			}
			for _, action := range spaces {
				agent := must(p.Bind(p.Observation(), action))
				observations, masks, batch := make([]env.Observation, 40), make([]env.Mask, 40), make([]env.Action, 40)
				for i := range observations {
					observations[i], masks[i] = modeltest.Draw(p.Observation(), action, rng)
				}
				for _, rng := range []*rand.Rand{nil, rng} {
					if err := agent.Fork().ActBatch(batch, observations, masks, rng); err != nil {
						t.Fatal(err)
					}
					for i, a := range batch {
						if action.CheckAction(a) != nil || !masks[i].Allows(a) {
							t.Fatalf("%s %s: took %v under %v", name, head, a, masks[i])
						}
						if one := must(agent.Act(observations[i], masks[i], nil)); rng == nil && (one.Index != a.Index || one.Location != a.Location) {
							t.Fatalf("%s %s: took %v alone, and %v in a batch", name, head, one, a)
						}
					}
				}
			}
		}
	}
}

func TestMovesAreMatchedByName(t *testing.T) {
	p := policyFor(t, "graph", "sited", model.Categorical)
	o, _ := modeltest.Draw(p.Observation(), p.Action(), seeded())
	o.Graph.Sites = []env.Site{{Index: 0, Location: 1, Nodes: []int32{0}}, {Index: 1, Nodes: []int32{0, 0}}}
	before := must(must(p.Bind(p.Observation(), p.Action())).Scores(o, env.Mask{Locations: []int{2, 1, 0, 1}}))

	later := moves(50, "stop", "new", "fold", "fuse")
	o.Graph.Sites = []env.Site{{Index: 1, Nodes: []int32{0}}, {Index: 2, Nodes: []int32{0, 0}}, {Index: 3, Location: 1, Nodes: []int32{0}}}
	agent := must(p.Bind(p.Observation(), later))
	after := must(agent.Scores(o, env.Mask{Locations: []int{1, 9, 1, 2}}))
	if !nearScores(after, [][]float32{before[3], nil, before[1], before[0]}) {
		t.Errorf("the scores were %v, and are %v", before, after)
	}
	if !slices.Equal(agent.Unknown, []string{"new"}) || !slices.Equal(agent.Missing, []string{"split"}) {
		t.Errorf("unknown %v, missing %v", agent.Unknown, agent.Missing)
	}
	if a := must(agent.Act(o, env.Mask{Locations: []int{0, 9, 0, 0}}, nil)); a.Index != 1 {
		t.Errorf("with only the new move legal it takes %v", a)
	}
	_, err := agent.Act(o, env.Mask{Legal: make([]bool, 4)}, nil)
	wantInputError(t, err, "allows no action")
	wantInputError(t, p.Fits(p.Observation(), later), `it lacks ["new"], and the environment lacks ["split"]`)
	if _, err := p.Bind(p.Observation(), moves(3, "fold")); err != nil {
		t.Errorf("a restricted environment: %v", err)
	}
}

func TestAPolicyWithoutSitesRatesAllLocationsAlike(t *testing.T) {
	p := policyFor(t, "floats", "plain", model.QValues)
	agent := must(p.Bind(p.Observation(), modeltest.Actions()["sited"]))
	scores := must(agent.Scores(env.Observation{Floats: []float32{1, 2, 3}}, env.Mask{Locations: []int{3, 0, 1, 0}}))
	if agent.Probabilities() || len(scores[0]) != 3 || scores[0][0] != scores[0][2] || scores[1] != nil || len(scores[2]) != 1 {
		t.Errorf("got %v", scores)
	}
}

func TestFeaturesAreMatchedByName(t *testing.T) {
	p := policyFor(t, "counts", "plain", model.Categorical)
	usual := int64(math.Round(math.Expm1(p.Scalers.Observation.Columns[1].Mean)))
	want := must(must(p.Bind(p.Observation(), p.Action())).Scores(env.Observation{Ints: []int64{10, usual, 30, 40}}, env.Mask{}))
	later := p.Observation()
	later.Labels = []string{"phis", "freezes", "adds", "loads"}
	agent := must(p.Bind(later, p.Action()))
	if got := must(agent.Scores(env.Observation{Ints: []int64{40, 999, 10, 30}}, env.Mask{})); !nearScores(got, want) || !slices.Equal(agent.MissingFeatures, []string{"calls"}) {
		t.Errorf("got %v without %v, want %v", got, agent.MissingFeatures, want)
	}
	_, err := agent.Act(env.Observation{Ints: []int64{1}}, env.Mask{}, nil)
	wantInputError(t, err, "it is not ints 4")
	wantInputError(t, p.Fits(later, p.Action()), "other features")
}

func TestAGraphInADictIsMatchedByName(t *testing.T) {
	p := policyFor(t, "dict", "plain", model.Categorical)
	o, m := modeltest.Draw(p.Observation(), p.Action(), seeded())
	usual := p.Scalers.Observation.Graph.Nodes.Usual()[1]
	o.Dict["graph"] = env.Observation{Graph: &env.Graph{NodeTypes: []int32{2, 1}, NodeFeatures: []float32{1, usual, 3, 4, usual, 6}, Globals: []float32{7}}}
	want := must(must(p.Bind(p.Observation(), p.Action())).Scores(o, m))

	reordered := modeltest.Observations()["dict"]
	slices.Reverse(reordered.Fields)
	wantInputError(t, p.Fits(reordered, p.Action()), "another order")

	later := modeltest.Observations()["dict"]
	later.Fields[2].Graph.NodeTypes = []string{"add", "gelu", "other", "input"}
	later.Fields[2].Graph.NodeFeatures = []string{"time", "size"}
	slices.Reverse(later.Fields)
	o.Dict["graph"] = env.Observation{Graph: &env.Graph{NodeTypes: []int32{0, 1}, NodeFeatures: []float32{3, 1, 6, 4}, Globals: []float32{7}}}
	given := o.Clone()
	if got := must(must(p.Bind(later, p.Action())).Scores(o, m)); !nearScores(got, want) || !reflect.DeepEqual(o, given) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOtherSpacesAreRefused(t *testing.T) {
	observations, actions := modeltest.Observations(), modeltest.Actions()
	wider := actions["continuous"]
	wider.High = []float64{2, 11}
	renamed := observations["counts"]
	renamed.Labels = []string{"adds", "b", "c", "d"}
	for text, c := range map[string]struct {
		observation, action string
		theirs              [2]env.Space
	}{
		`takes "floats" (floats 3), and the environment has "image" (bytes 6x5x3)`: {"floats", "plain", [2]env.Space{observations["image"], actions["plain"]}},
		"has floats 4":           {"floats", "plain", [2]env.Space{{Kind: env.KindFloats, Shape: []int{4}}, actions["plain"]}},
		"has none":               {"floats", "plain", [2]env.Space{{}, actions["plain"]}},
		"has floats 2":           {"floats", "plain", [2]env.Space{observations["floats"], actions["continuous"]}},
		"has discrete 3":         {"floats", "plain", [2]env.Space{observations["floats"], {Kind: env.KindDiscrete, N: 3}}},
		"lacks 3 of its 4 moves": {"floats", "plain", [2]env.Space{observations["floats"], moves(0, "left", "right", "stop")}},
		"from 0 to 11":           {"floats", "continuous", [2]env.Space{observations["floats"], wider}},
		"3 of its 4 features":    {"counts", "plain", [2]env.Space{renamed, actions["plain"]}},
		"node types":             {"graph", "plain", [2]env.Space{observations["bare"], actions["plain"]}},
		`the field "room"`:       {"dict", "plain", [2]env.Space{{Kind: env.KindDict}, actions["plain"]}},
	} {
		_, err := policyFor(t, c.observation, c.action, modeltest.Heads(actions[c.action])[0]).Bind(c.theirs[0], c.theirs[1])
		wantInputError(t, err, text)
	}
}

func TestActingAllocatesNothing(t *testing.T) {
	p, rng := policyFor(t, "counts", "plain", model.Categorical), seeded()
	agent := must(p.Bind(p.Observation(), p.Action()))
	o, m := modeltest.Draw(p.Observation(), p.Action(), rng)
	if n := alloctest.PerRun(func() { must(agent.Act(o, m, rng)) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
