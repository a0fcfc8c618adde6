package model_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/nn"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(101, 0)) }

func spacesOf(t testing.TB, observation, action string) *model.Spaces {
	t.Helper()
	spaces, err := model.NewSpaces(modeltest.Observations()[observation], modeltest.Actions()[action])
	if err != nil {
		t.Fatal(err)
	}
	return spaces
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

func near(a, b []float32, tolerance float64) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Abs(float64(x-y)) <= tolerance })
}

// inputOf shows what a network is given, through one that has no layers.
func inputOf(t *testing.T, spaces *model.Spaces, scalers *model.Scalers, o env.Observation) []float32 {
	t.Helper()
	net, err := model.NewNetwork(spaces, model.Architecture{Head: model.StateValue, Activation: "relu"}, nil)
	states := model.NewStates(spaces)
	if err := errors.Join(err, states.Set(0, o, env.Mask{})); err != nil {
		t.Fatal(err)
	}
	var b model.Batch
	b.Gather(states, []int32{0}, scalers)
	return net.Encode(nn.NewTape(), &b).State.Data()
}

func TestSpacesThatNoNetworkTakes(t *testing.T) {
	image, plain := modeltest.Observations()["image"], modeltest.Actions()["plain"]
	for text, s := range map[string][2]env.Space{
		"no observation":         {{}, plain},
		`"Ir" (text)`:            {{Name: "Ir", Kind: env.KindText}, plain},
		"no fixed shape":         {{Kind: env.KindBytes}, plain},
		`field "a": it is text`:  {{Kind: env.KindDict, Fields: []env.Space{{Name: "a", Kind: env.KindText}}}, plain},
		"this is the second":     {{Kind: env.KindDict, Fields: []env.Space{image, image}}, plain},
		"no node types":          {{Kind: env.KindGraph}, plain},
		"from 1 to":              {{Kind: env.KindFloats, Shape: []int{1 << 30, 1 << 30, 16}}, plain},
		"2 bounds for 3":         {{Kind: env.KindFloats, Shape: []int{3}, Low: []float64{0, 0}}, plain},
		"discrete or floats":     {image, {Kind: env.KindText}},
		"1 labels for 2 element": {image, {Kind: env.KindDiscrete, N: 2, Labels: []string{"a"}}},
	} {
		_, err := model.NewSpaces(s[0], s[1])
		wantInputError(t, err, text)
	}
}

func TestBadObservationsAreRefused(t *testing.T) {
	nan := float32(math.NaN())
	for _, c := range []struct {
		space, text string
		o           env.Observation
		m           env.Mask
	}{
		{space: "floats", text: "element 1 is NaN", o: env.Observation{Floats: []float32{0, nan, 0}}},
		{space: "floats", text: "2 floats, not 3", o: env.Observation{Floats: []float32{0, 0}}},
		{space: "floats", text: "1 elements for 4 actions", o: env.Observation{Floats: []float32{0, 0, 0}}, m: env.Mask{Legal: []bool{true}}},
		{space: "discrete", text: "from 0 to 4", o: env.Observation{Ints: []int64{5}}},
		{space: "counts", text: "0 integers"},
		{space: "image", text: "0 bytes, not 90"},
		{space: "dict", text: `field "room" is missing`},
		{space: "bare", text: "no graph"},
		{space: "bare", text: "To: element 0 is 1", o: env.Observation{Graph: &env.Graph{NodeTypes: []int32{0}, From: []int32{0}, To: []int32{1}, EdgeTypes: []int32{0}}}},
	} {
		wantInputError(t, model.NewStates(spacesOf(t, c.space, "plain")).Set(0, c.o, c.m), c.text)
	}
}

func TestWhatTheNetworkIsGiven(t *testing.T) {
	spaces, err := model.NewSpaces(env.Space{Kind: env.KindDict, Fields: []env.Space{
		{Name: "image", Kind: env.KindBytes, Shape: []int{1, 2, 1}, High: []float64{4}},
		{Name: "room", Kind: env.KindDiscrete, N: 3},
		{Name: "count", Kind: env.KindInts, Shape: []int{1}, Low: []float64{0}},
		{Name: "die", Kind: env.KindInts, Shape: []int{1}, Low: []float64{1}, High: []float64{6}},
		{Name: "byte", Kind: env.KindBytes, Shape: []int{1}},
	}}, modeltest.Actions()["plain"])
	if err != nil {
		t.Fatal(err)
	}
	o := env.Observation{Dict: map[string]env.Observation{
		"image": {Bytes: []byte{1, 4}}, "room": {Ints: []int64{1}}, "count": {Ints: []int64{999}}, "die": {Ints: []int64{5}}, "byte": {Bytes: []byte{51}},
	}}
	for scaling, want := range map[model.Scaling][]float32{
		model.ScaleNone: {0, 1, 0, 999, 5, 51, 0.25, 1},
		model.ScaleLog:  {0, 1, 0, 6.907755, 5, 0.2, 0.25, 1},
	} {
		if got := inputOf(t, spaces, model.NewScalers(spaces, scaling), o); !near(got, want, 1e-5) {
			t.Errorf("%s: got %v, want %v", scaling, got, want)
		}
	}
}

func TestRunningMomentsStandardizeAndClip(t *testing.T) {
	spaces := spacesOf(t, "floats", "plain")
	states, scalers := model.NewStates(spaces), model.NewScalers(spaces, model.ScaleAuto)
	for _, v := range [][]float32{{1, 1e6, 7}, {5, 1e6 + 2, 7}} {
		if err := states.Set(0, env.Observation{Floats: v}, env.Mask{}); err != nil {
			t.Fatal(err)
		}
		scalers.Observation.Update(states, []int32{0})
	}
	frozen := scalers.Clone()
	scalers.Observation.Update(states, []int32{0})
	if got, want := inputOf(t, spaces, frozen, env.Observation{Floats: []float32{7, 1e6, 8}}), []float32{2, -1, 10}; !near(got, want, 1e-5) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestActionAndRewardScalers(t *testing.T) {
	a := model.NewActionScaler(&env.Space{Kind: env.KindFloats, Shape: []int{4}, Low: []float64{0, 0, 0, 3}, High: []float64{10, 10, math.Inf(1), 3}})
	got := make([]float32, 4)
	if a.ToEnv(got, []float32{0.5, 7, 7, 1}); !near(got, []float32{7.5, 10, 7, 3}, 0) {
		t.Errorf("ToEnv gives %v", got)
	}
	if a.FromEnv(got, got); !near(got, []float32{0.5, 1, 7, 0}, 0) {
		t.Errorf("FromEnv gives %v", got)
	}
	r := model.RewardScaler{Scale: 2, Clip: 10}
	r.Update(3)
	r.Update(3)
	if got := r.Apply(3); got != 6 {
		t.Errorf("with equal returns 3 becomes %v, want 6", got)
	}
	r.Update(11)
	r.Update(11)
	if small, large := r.Apply(3), r.Apply(-300); small != 1.5 || large != -10 {
		t.Errorf("with a deviation of 4, got %v and %v", small, large)
	}
}

func TestColumnsAreTheLegalActions(t *testing.T) {
	rng := seeded()
	for _, action := range []string{"plain", "sited"} {
		spaces := spacesOf(t, "floats", action)
		states, masks := model.NewStates(spaces), make([]env.Mask, 20)
		var slots []int32
		for i := range masks {
			var o env.Observation
			o, masks[i] = modeltest.Draw(spaces.Observation, spaces.Action, rng)
			if err := states.Set(i, o, masks[i]); err != nil {
				t.Fatal(err)
			}
			slots = append(slots, int32(i))
		}
		var b model.Batch
		b.Gather(states, slots, model.NewScalers(spaces, model.ScaleNone))
		for i, m := range masks {
			for n := range 4 * max(spaces.Action.Locations, 1) {
				a := env.Action{Index: n % 4, Location: n / 4}
				column := b.Column(i, a)
				legal := column >= 0 && b.Mask[i*b.Width+int(column)]
				if legal != m.Allows(a) || legal && (b.Action(i, column).Index != a.Index || b.Action(i, column).Location != a.Location) {
					t.Fatalf("%s: %v under %v is column %d", action, a, m, column)
				}
				if drawn := b.Action(i, model.RandomColumn(&b, i, rng)); !m.Allows(drawn) {
					t.Fatalf("%s: drew %v under %v", action, drawn, m)
				}
			}
		}
	}
}

func TestStatesSurviveCopyingAndWriting(t *testing.T) {
	for _, action := range []string{"plain", "sited"} {
		rng := seeded()
		net, scalers := modeltest.Network(t, modeltest.Observations()["dict"], modeltest.Actions()[action], model.QValues, rng)
		states, slots := modeltest.States(t, net.Spaces, 9, rng)
		copied, read := model.NewStates(net.Spaces), model.NewStates(net.Spaces)
		for _, slot := range slices.Backward(slots) {
			copied.Copy(int(slot), states, int(slot))
		}
		var file bytes.Buffer
		written, err := copied.WriteTo(&file)
		if err != nil || written != int64(file.Len()) {
			t.Fatal(written, file.Len(), err)
		}
		if _, err := read.ReadFrom(bytes.NewReader(file.Bytes()[:written-1])); err == nil || read.Len() != 0 {
			t.Errorf("cut short: %v, and %d slots", err, read.Len())
		}
		if _, err := model.NewStates(spacesOf(t, "floats", action)).ReadFrom(bytes.NewReader(file.Bytes())); err == nil {
			t.Error("read states of other spaces")
		}
		if n, err := read.ReadFrom(&file); err != nil || n != written {
			t.Fatal(n, err)
		}
		var a, b model.Batch
		a.Gather(states, slots, scalers)
		b.Gather(read, slots, scalers)
		if tape := nn.NewTape(); !slices.Equal(a.Mask, b.Mask) || !slices.Equal(net.Encode(tape, &a).Q().Data(), net.Encode(tape, &b).Q().Data()) {
			t.Errorf("%s: the states have changed", action)
		}
	}
}

func TestStatesTakeTheirOwnSize(t *testing.T) {
	const n, each = 100_000, 90 + 1
	spaces := spacesOf(t, "image", "plain")
	o, m := modeltest.Draw(spaces.Observation, spaces.Action, seeded())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	states := model.NewStates(spaces)
	states.Grow(n)
	for i := range n {
		if err := states.Set(i, o, m); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > n*each*102/100 {
		t.Errorf("%d states of %d bytes took %d", n, each, used)
	}
}
