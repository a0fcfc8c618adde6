package prime

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn"
)

func TestTheTermsAreTheirEquations(t *testing.T) {
	tape := nn.NewTape()
	f := values{
		feasible:   tape.Input(2, 1, []float32{1, 5}),
		logged:     tape.Const(2, 1, []float32{2, 2}),
		negative:   tape.Input(1, 1, []float32{-2}),
		infeasible: tape.Input(2, 1, []float32{1, 9}),
	}
	loss := regression(f).Add(negatives(0.5, 3)(f)).Add(infeasibles(4, 3)(f))
	if got, want := loss.Item(), float32((1+9)/2-0.5*-2-4*(1+3)/2); got != want {
		t.Errorf("the loss is %v, not %v", got, want)
	}
	loss.Backward()
	// Above the ceiling, only regression still pulls.
	got := slices.Concat(f.feasible.Grad(), f.negative.Grad(), f.infeasible.Grad())
	if want := []float32{-1, 3, -0.5, -2, 0}; !slices.Equal(got, want) {
		t.Errorf("the gradients are %v, not %v", got, want)
	}
}

// twoContexts returns a trainer with both conservative terms, after some steps without them.
func twoContexts(t *testing.T, steps int) *trainer {
	t.Helper()
	d := logOf(60, 2, tooLarge)
	d.Contexts = make([]space.Context, 2)
	scale, logged := newScale(d)
	p := problem{Config: Default(), encoding: newEncoding(d, logged), groups: newGroups(d, scale, logged), tick: func() {}}
	warm, err := p.warmUp(t.Context(), steps)
	if err != nil {
		t.Fatal(err)
	}
	b, err := warm.branch(0.5, 0.25)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestEveryGradientMatchesCentralDifferences(t *testing.T) {
	b, rng := twoContexts(t, 0), rand.New(rand.NewPCG(1, 1))
	// Weights and biases that start at 0 would hide the paths through them, and leave units on ReLU's kink.
	for _, p := range b.net.params.All() {
		for i := range p.Data {
			p.Data[i] += 0.1 * float32(rng.NormFloat64())
		}
	}
	batch := b.draw()
	b.loss(batch).Backward()
	checked := 0
	for _, p := range b.net.params.All() {
		norm := 0.0
		for _, g := range p.Grad {
			norm = math.Hypot(norm, float64(g))
		}
		// Softmax ignores what all keys share.
		if isKeyBias := slices.ContainsFunc(b.net.layers, func(l layer) bool { return l.attention.Key.B == p }); isKeyBias {
			continue
		}
		const h = 3e-3
		start := slices.Clone(p.Data)
		along := func(distance float64) float64 {
			for i := range p.Data {
				p.Data[i] = start[i] + float32(distance/norm)*p.Grad[i]
			}
			defer copy(p.Data, start)
			return float64(b.loss(batch).Item())
		}
		if slope := (along(h) - along(-h)) / (2 * h); !(math.Abs(slope-norm) <= 0.08*norm+1e-4) {
			t.Errorf("%s: the loss rises by %v along a gradient of length %v", p.Name, slope, norm)
		}
		checked += len(p.Data)
	}
	if checked < b.net.params.Len()*9/10 {
		t.Errorf("only %d of %d weights were checked", checked, b.net.params.Len())
	}
}

func TestTheMinedNegativeIsAmongTheSurrogatesFavourites(t *testing.T) {
	b := twoContexts(t, 50)
	negative := b.mine()
	queries, rng := []query{negative}, rand.New(rand.NewPCG(1, 1))
	for range 500 {
		queries = append(queries, query{small.Random(rng), negative.context})
	}
	costs := make([]float64, len(queries))
	b.net.costs(b.tape, queries, costs)
	if rank := slices.Index(slices.Sorted(slices.Values(costs)), costs[0]); rank > 10 {
		t.Errorf("%d of 500 random designs look better than the negative", rank)
	}
}
