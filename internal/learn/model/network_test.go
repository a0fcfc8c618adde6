package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/alloctest"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/nn"
)

// everyNetwork runs a test on each encoder with each head.
func everyNetwork(t *testing.T, test func(*testing.T, *model.Network, *model.Scalers, *rand.Rand)) {
	for _, observation := range modeltest.Observations() {
		for name, action := range modeltest.Actions() {
			for _, head := range modeltest.Heads(action) {
				t.Run(observation.Name+"/"+name+"/"+string(head), func(t *testing.T) {
					rng := seeded()
					net, scalers := modeltest.Network(t, observation, action, head, rng)
					test(t, net, scalers, rng)
				})
			}
		}
	}
}

func outputOf(f model.Features, spaces *model.Spaces) nn.Var {
	if spaces.Continuous() {
		return f.Gaussian().Mode()
	}
	return f.Scores()
}

func TestARowDoesNotDependOnItsBatch(t *testing.T) {
	everyNetwork(t, func(t *testing.T, net *model.Network, scalers *model.Scalers, rng *rand.Rand) {
		states, slots := modeltest.States(t, net.Spaces, 7, rng)
		var all, one model.Batch
		tape := nn.NewTape()
		all.Gather(states, slots, scalers)
		together := outputOf(net.Encode(tape, &all), net.Spaces)
		for i := range slots {
			one.Gather(states, slots[i:i+1], scalers)
			if alone := outputOf(net.Encode(tape, &one), net.Spaces).Data(); !near(alone, together.Row(i)[:len(alone)], 1e-4) {
				t.Fatalf("row %d is %v alone, and %v in the batch", i, alone, together.Row(i))
			}
		}
	})
}

func TestASteadyStepAllocatesNothing(t *testing.T) {
	everyNetwork(t, func(t *testing.T, net *model.Network, scalers *model.Scalers, rng *rand.Rand) {
		states, slots := modeltest.States(t, net.Spaces, 4, rng)
		o, m := modeltest.Draw(net.Spaces.Observation, net.Spaces.Action, rng)
		var b model.Batch
		tape, columns := nn.NewTape(), make([]int32, len(slots))
		step := func() {
			_ = states.Set(1, o, m)
			scalers.Observation.Update(states, slots)
			b.Gather(states, slots, scalers)
			tape.Reset()
			f := net.Encode(tape, &b)
			if net.Spaces.Continuous() {
				_, logProb := f.Gaussian().Sample(rng)
				logProb.Mean().Backward()
				return
			}
			scores := f.Scores()
			f.Best(columns, scores)
			model.SampleColumns(columns, scores, b.Mask, rng)
			scores.Pick(columns).Add(b.Entropy(scores)).Mean().Backward()
		}
		step()
		step()
		if n := alloctest.PerRun(step); n > 0 {
			t.Errorf("%v allocations", n)
		}
	})
}

func TestEveryWeightGetsAGradient(t *testing.T) {
	everyNetwork(t, func(t *testing.T, net *model.Network, scalers *model.Scalers, rng *rand.Rand) {
		states, slots := modeltest.States(t, net.Spaces, 16, rng)
		var b model.Batch
		b.Gather(states, slots, scalers)
		tape := nn.NewTape()
		if f := net.Encode(tape, &b); net.Spaces.Continuous() {
			f.Gaussian().LogProb(tape.Zeros(b.Rows, 2)).Mean().Backward()
		} else {
			columns := make([]int32, b.Rows)
			f.Greedy(columns)
			f.Scores().Pick(columns).Mean().Backward()
		}
		for _, p := range net.Params.All() {
			// A softmax does not feel what is added to all of its inputs.
			shift := p.Name == "sites.out.bias" && net.Arch.Head == model.Categorical
			if model.CheckFinite(p.Grad) != nil || !shift && !slices.ContainsFunc(p.Grad, func(g float32) bool { return g != 0 }) {
				t.Errorf("the gradient of %s is %v", p.Name, p.Grad)
			}
		}
	})
}

func batchOf(t *testing.T, spaces *model.Spaces, o env.Observation, m env.Mask, rows int) *model.Batch {
	t.Helper()
	states := model.NewStates(spaces)
	if err := states.Set(0, o, m); err != nil {
		t.Fatal(err)
	}
	b := &model.Batch{}
	b.Gather(states, make([]int32, rows), model.NewScalers(spaces, model.ScaleNone))
	return b
}

func TestARuleGainsNothingByHavingManySites(t *testing.T) {
	spaces := spacesOf(t, "floats", "sited")
	net, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), nil)
	if err != nil {
		t.Fatal(err)
	}
	const draws = 6000
	b := batchOf(t, spaces, env.Observation{Floats: make([]float32, 3)}, env.Mask{Locations: []int{3, 0, 1, 0}}, draws)
	logProbs := net.Encode(nn.NewTape(), b).LogProbs()
	want := []float32{1. / 6, 1. / 6, 1. / 6, 1. / 2}
	if got := logProbs.Exp().Row(0); !near(got, want, 1e-5) {
		t.Errorf("the probabilities are %v", got)
	}
	if got := b.Entropy(logProbs).Row(0); !near(got, []float32{math.Ln2}, 1e-5) {
		t.Errorf("the entropy is %v, want that of two rules", got)
	}
	columns, shares := make([]int32, draws), make([]float32, 4)
	model.SampleColumns(columns, logProbs, b.Mask, seeded())
	for _, column := range columns {
		shares[column] += 1. / draws
	}
	if !near(shares, want, 0.02) {
		t.Errorf("the samples' shares are %v", shares)
	}
	net.Params.Lookup("head.bias").Data[0] = 0.1
	if net.Encode(nn.NewTape(), b).Greedy(columns); b.Action(0, columns[0]).Index != 0 {
		t.Error("the greedy choice is not of the likeliest rule")
	}
}

func TestAnEmptyGraphWithNoLegalAction(t *testing.T) {
	for _, action := range []string{"plain", "sited"} {
		net, _ := modeltest.Network(t, modeltest.Observations()["bare"], modeltest.Actions()[action], model.Categorical, seeded())
		b := batchOf(t, net.Spaces, env.Observation{Graph: &env.Graph{}}, env.Mask{Legal: make([]bool, 4)}, 2)
		logProb := net.Encode(nn.NewTape(), b).LogProbs().Pick([]int32{0, 0})
		if logProb.Mean().Backward(); !near(logProb.Data(), []float32{0, 0}, 1e-6) {
			t.Errorf("%s: column 0 has the log-probabilities %v", action, logProb.Data())
		}
	}
}

func TestContinuousDensitiesIntegrateToOne(t *testing.T) {
	action := env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{-1}, High: []float64{1}}
	for head, reach := range map[model.Head]float32{model.Gaussian: 10, model.Squashed: 1} {
		const points = 4000
		rng := seeded()
		net, _ := modeltest.Network(t, modeltest.Observations()["floats"], action, head, rng)
		tape := nn.NewTape()
		g := net.Encode(tape, batchOf(t, net.Spaces, env.Observation{Floats: []float32{0.1, 0.2, 0.3}}, env.Mask{}, points)).Gaussian()
		grid := tape.Zeros(points, 1)
		for i := range points {
			grid.Data()[i] = reach * (2*(float32(i)+0.5)/points - 1)
		}
		if mass := g.LogProb(grid).Exp().Mean().Item() * 2 * reach; math.Abs(float64(mass-1)) > 0.01 {
			t.Errorf("%s: the density integrates to %v", head, mass)
		}
		drawn, logProb := g.Sample(rng)
		if gap := logProb.Sub(g.LogProb(drawn)).Abs().Mean().Item(); gap > 1e-3 {
			t.Errorf("%s: Sample and LogProb differ by %v", head, gap)
		}
		if gap := logProb.Add(g.Entropy()).Mean().Item(); head == model.Gaussian && math.Abs(float64(gap)) > 0.05 {
			t.Errorf("the entropy is %v from that of the samples", gap)
		}
	}
}

func TestActionValueTakesSeveralActionsForAState(t *testing.T) {
	rng := seeded()
	net, scalers := modeltest.Network(t, modeltest.Observations()["image"], modeltest.Actions()["continuous"], model.ActionValue, rng)
	states, slots := modeltest.States(t, net.Spaces, 2, rng)
	var b model.Batch
	b.Gather(states, slots, scalers)
	tape := nn.NewTape()
	one, _ := net.Encode(tape, &b).ActionValue(tape.Const(2, 2, []float32{1, 0, 0, 1}))
	two, _ := net.Clone().Encode(tape, &b).ActionValue(tape.Const(4, 2, []float32{1, 0, -1, 0, -1, 0, 0, 1}))
	if q := two.Data(); !near(one.Data(), []float32{q[0], q[3]}, 1e-5) || q[0] == q[1] {
		t.Errorf("got %v and %v", one.Data(), q)
	}
}

// The site to take is the one whose node is read by a node of type 2, which only messages can tell.
func TestMessagesTeachWhichSiteToTake(t *testing.T) {
	spaces, rng := spacesOf(t, "graph", "sited"), seeded()
	net, err := model.NewNetwork(spaces, model.DefaultArchitecture(spaces, model.Categorical), rng)
	if err != nil {
		t.Fatal(err)
	}
	const rows = 16
	states, scalers := model.NewStates(spaces), model.NewScalers(spaces, model.ScaleAuto)
	adam, tape := nn.NewAdam(nn.AdamConfig{Rate: nn.ConstantRate(3e-3)}, net.Params), nn.NewTape()
	slots, want, got := make([]int32, rows), make([]int32, rows), make([]int32, rows)
	var b model.Batch
	for range 60 {
		for i := range rows {
			slots[i], want[i] = int32(i), rng.Int32N(3)
			g := &env.Graph{
				NodeTypes: []int32{0, 0, 0, 1, 1, 1}, NodeFeatures: make([]float32, 18), Globals: []float32{0},
				From: []int32{0, 1, 2}, To: []int32{3, 4, 5}, EdgeTypes: make([]int32, 3), EdgeFeatures: make([]float32, 3),
			}
			g.NodeTypes[3+want[i]] = 2
			for l := range 3 {
				g.Sites = append(g.Sites, env.Site{Index: 1, Location: l, Nodes: []int32{int32(l)}})
			}
			if err := states.Set(i, env.Observation{Graph: g}, env.Mask{Locations: []int{0, 3, 0, 1}}); err != nil {
				t.Fatal(err)
			}
		}
		b.Gather(states, slots, scalers)
		tape.Reset()
		f := net.Encode(tape, &b)
		f.Greedy(got)
		f.LogProbs().Pick(want).Mean().Neg().Backward()
		if _, err := adam.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("it takes %v, and should take %v", got, want)
	}
}

func TestArchitecturesThatCannotBeBuilt(t *testing.T) {
	spaces := spacesOf(t, "dict", "sited")
	for text, change := range map[string]func(*model.Architecture){
		"needs continuous actions": func(a *model.Architecture) { a.Head = model.Gaussian },
		`no head "dueling"`:        func(a *model.Architecture) { a.Head = "dueling" },
		"tanh or relu":             func(a *model.Architecture) { a.Activation = "gelu" },
		"[64 0]":                   func(a *model.Architecture) { a.Hidden = []int{64, 0} },
		"narrower":                 func(a *model.Architecture) { a.Hidden = []int{1, 60000, 60000} },
		"its input is 6x5":         func(a *model.Architecture) { a.Convolutions[0].Kernel = 6 },
		"positive filters":         func(a *model.Architecture) { a.Convolutions[0].Stride = 0 },
		"nodes and sites":          func(a *model.Architecture) { a.GraphWidth = 0 },
		"rising range":             func(a *model.Architecture) { a.VMax = a.VMin },
	} {
		arch := model.DefaultArchitecture(spaces, model.Distributional)
		change(&arch)
		_, err := model.NewNetwork(spaces, arch, nil)
		wantInputError(t, err, text)
	}
}
