package env_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestSampleReachesExactlyTheLegalActions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 5).Filter(func(c []int) bool { return slices.Max(c) > 0 }).Draw(t, "counts")
		space, mask := env.Space{Kind: env.KindDiscrete, N: len(counts), Locations: 3}, env.Mask{Locations: counts}
		for _, count := range counts {
			mask.Legal = append(mask.Legal, count > 0)
		}
		random, seen := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), map[[2]int]bool{}
		for range 1000 {
			a := space.Sample(random, mask)
			seen[[2]int{a.Index, a.Location}] = true
		}
		for index := -1; index <= space.N; index++ {
			for location := -1; location <= space.Locations; location++ {
				if allowed := mask.Allows(env.Action{Index: index, Location: location}); allowed != seen[[2]int{index, location}] {
					t.Fatalf("action %d at %d: allowed is %v, and drawn is not", index, location, allowed)
				}
			}
		}
	})
}

func TestContinuousSamplesKeepToTheirBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.OneOf(rapid.Float64Range(-1e6, 1e6), rapid.SampledFrom([]float64{-env.Unbounded, 0.1, env.Unbounded}))
		space := env.Space{Kind: env.KindFloats, Shape: []int{2, 2}}
		for range 4 {
			a, b := end.Draw(t, "a"), end.Draw(t, "b")
			space.Low, space.High = append(space.Low, min(a, b)), append(space.High, max(a, b))
		}
		a := space.Sample(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), env.Mask{})
		if err := space.CheckAction(a); err != nil {
			t.Fatal(err)
		}
	})
}

func TestActionsOutsideTheSpaceAreTheCallersFault(t *testing.T) {
	discrete, continuous := &newCorridor().spec.Action, &newDrift().spec.Action
	for _, c := range []struct {
		space  *env.Space
		action env.Action
		want   string
	}{
		{discrete, env.Action{Index: 3}, "index 3 is not from 0 to 2"},
		{discrete, env.Action{Index: -1}, "index -1"},
		{discrete, env.Action{Location: 1}, "location 1 is not from 0 to 0"},
		{discrete, env.Action{Floats: []float32{0}}, "the space is discrete"},
		{continuous, env.Action{}, "it has 0 elements, and floats 2 has 2"},
		{continuous, env.Action{Floats: []float32{0, -1}}, "element 1 is -1, below 0"},
		{continuous, env.Action{Floats: []float32{float32(math.NaN()), 0}}, "element 0 is NaN"},
	} {
		err := c.space.CheckAction(c.action)
		if !errors.Is(err, env.ErrAction) || !errors.Is(err, fault.ErrInput) || errors.Is(err, env.ErrClosed) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.action, err, c.want)
		}
	}
}

// everything returns a space with a field of each kind, and an element of it.
func everything() (env.Space, env.Observation) {
	graph := &env.GraphSpace{NodeTypes: []string{"a", "b"}, NodeFeatures: []string{"f"}, EdgeTypes: []string{"e"}, EdgeFeatures: []string{"w"}, Globals: []string{"g"}}
	space := env.Space{Kind: env.KindDict, Fields: []env.Space{
		{Name: "discrete", Kind: env.KindDiscrete, N: 4},
		{Name: "scalar", Kind: env.KindScalar, Low: []float64{0}, High: []float64{env.Unbounded}},
		{Name: "floats", Kind: env.KindFloats},
		{Name: "ints", Kind: env.KindInts, Shape: []int{2}, Labels: []string{"x", "y"}},
		{Name: "bytes", Kind: env.KindBytes},
		{Name: "text", Kind: env.KindText},
		{Name: "graph", Kind: env.KindGraph, Graph: graph},
	}}
	return space, env.Observation{Dict: map[string]env.Observation{
		"discrete": {Ints: []int64{3}}, "scalar": {Scalar: 2}, "floats": {Floats: []float32{1, 2, 3}},
		"ints": {Ints: []int64{-1, 1}}, "bytes": {Bytes: []byte{255}}, "text": {Text: "é"},
		"graph": {Graph: &env.Graph{
			NodeTypes: []int32{0, 1}, NodeFeatures: []float32{1, 2}, NodeText: []string{"p", "q"},
			From: []int32{0}, To: []int32{1}, EdgeTypes: []int32{0}, EdgeFeatures: []float32{1},
			Globals: []float32{1}, Sites: []env.Site{{Move: "m", Nodes: []int32{1}}},
		}},
	}}
}

// Each change is made to a clone, so the test also shows that a clone shares nothing.
func TestObservationsOutsideTheSpace(t *testing.T) {
	type dict = map[string]env.Observation
	space, original := everything()
	for want, spoil := range map[string]func(dict){
		`"discrete": [4] is not one number`:   func(d dict) { d["discrete"].Ints[0] = 4 },
		`"scalar": element 0 is -1, below 0`:  func(d dict) { d["scalar"] = env.Observation{Scalar: -1} },
		`"floats": element 2 is +Inf`:         func(d dict) { d["floats"].Floats[2] = float32(math.Inf(1)) },
		`"ints": it has 0 elements`:           func(d dict) { d["ints"] = env.Observation{} },
		`"text": the text is not UTF-8`:       func(d dict) { d["text"] = env.Observation{Text: "\xff"} },
		`"bytes" is missing`:                  func(d dict) { d["bytes"].Bytes[0] = 0; delete(d, "bytes") },
		"it has 8 fields":                     func(d dict) { d["more"] = env.Observation{} },
		"there is no graph":                   func(d dict) { d["graph"] = env.Observation{} },
		"NodeTypes: element 1 is 2":           func(d dict) { d["graph"].Graph.NodeTypes[1] = 2 },
		"From: element 0 is -1":               func(d dict) { d["graph"].Graph.From[0] = -1 },
		"To: element 0 is 2, not from 0 to 1": func(d dict) { d["graph"].Graph.To[0] = 2 },
		"EdgeTypes has 0 elements, not 1":     func(d dict) { d["graph"].Graph.EdgeTypes = nil },
		"NodeFeatures: element 0 is NaN":      func(d dict) { d["graph"].Graph.NodeFeatures[0] = float32(math.NaN()) },
		"Globals: it has 0 elements":          func(d dict) { d["graph"].Graph.Globals = nil },
		"NodeText has 1 elements for 2 nodes": func(d dict) { d["graph"].Graph.NodeText = []string{"p"} },
		"the site of m: element 0 is 7":       func(d dict) { d["graph"].Graph.Sites[0].Nodes[0] = 7 },
	} {
		o := original.Clone()
		spoil(o.Dict)
		if err := space.CheckObservation(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, fresh := everything(); !reflect.DeepEqual(original, fresh) {
		t.Error("changing a clone changed the original")
	}
	if err := space.CheckObservation(original); err != nil {
		t.Error(err)
	}
}

func TestSpacesAndObservationsSurviveJSON(t *testing.T) {
	type pair struct {
		Space       env.Space
		Observation env.Observation
	}
	var before, after pair
	before.Space, before.Observation = everything()
	data, err := json.Marshal(before)
	if err = errors.Join(err, json.Unmarshal(data, &after)); err != nil || !reflect.DeepEqual(before, after) {
		t.Errorf("%v: %s became %+v", err, data, after)
	}
}
