package surrogate

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// fewestEach is how many rows must pass, and how many fail, for their separation to mean anything.
const fewestEach = 3

// Classifier tells the chance that a design passes a test, such as working at all.
type Classifier struct {
	// Separation is the area under the ROC curve of held-out rows, or 0 if too few pass or fail to tell.
	Separation float64

	committee *committee // nil if all rows agree
	process   *process
	rate      float64
	blend     opinions
	contexts  []space.Context
	rows      []float64 // in each context
}

// opinions are the log odds by the trees, the network and the process, and 1.
type opinions [4]float64

// Classify learns from values that are the share of its trials that each site passed.
func Classify(ctx context.Context, s Sample, rng *rand.Rand) (*Classifier, error) {
	passed, n, good := s.Values, float64(len(s.Values)), floats.Sum(s.Values)
	c := &Classifier{rate: (good + 0.5) / (n + 1), contexts: s.Contexts, rows: usage(s.Sites, len(s.Space.Params), max(1, len(s.Contexts)))}
	if floats.Min(passed) == floats.Max(passed) {
		return c, nil
	}
	y := table(len(passed), func(i int) float32 { return float32(passed[i]) })
	m := newCommittee(ctx, newEncoder(s.Space, s.Contexts, s.Sites), s.Sites, y, logistic, rng)

	// The process regresses on ±1, and sees mostly the rows that the trees are unsure of.
	kernel.Affine(y, y, 2, -1)
	certainty := table(len(y), func(i int) float64 { return math.Abs(float64(m.heldTrees[i])) })
	var smooth []float32
	c.process, smooth, _ = m.fitProcess(ctx, y, favouring(certainty, nil, processRows/2, rng), rng)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.committee = m
	held := table(len(y), func(i int) opinions { return opinionsOf(m.heldTrees[i], m.heldNetwork[i], smooth[i]) })
	c.calibrate(held, passed)
	if min(good, n-good) >= fewestEach {
		chances := table(len(y), func(i int) float64 { return c.chance(held[i]) })
		c.Separation = (stat.Mean(Ranks(chances), passed)*n - good/2) / (n - good)
	}
	return c, nil
}

func opinionsOf(trees, network, process float32) opinions {
	// A network's log odds grow without bound away from its rows, which says nothing.
	return opinions{float64(trees), 6 * math.Tanh(float64(network)/6), 3 * float64(process), 1}
}

func (c *Classifier) chance(o opinions) float64 { return sigmoid(floats.Dot(c.blend[:], o[:])) }

// calibrate is a logistic regression on the held-out opinions, by damped Newton steps from an even blend.
func (c *Classifier) calibrate(held []opinions, passed []float64) {
	prior, stiffness := opinions{0.35, 0.25, 0.4, 0}, opinions{20, 20, 20, 1}
	c.blend = prior
	for range 30 {
		gradient, curvature := mat.NewVecDense(len(prior), nil), mat.NewSymDense(len(prior), nil)
		for j := range prior {
			gradient.SetVec(j, stiffness[j]*(prior[j]-c.blend[j]))
			curvature.SetSym(j, j, stiffness[j])
		}
		for i, y := range passed {
			x, p := mat.NewVecDense(len(prior), held[i][:]), c.chance(held[i])
			gradient.AddScaledVec(gradient, y-p, x)
			curvature.SymRankOne(curvature, p*(1-p), x)
		}
		var step mat.VecDense
		if step.SolveVec(curvature, gradient) != nil || step.Norm(2) < 1e-3 {
			return
		}
		floats.AddScaled(c.blend[:], min(1, 0.25/step.Norm(2)), step.RawVector().Data)
	}
}

// Chances rates designs in a context. One without rows gets the mean of those that it resembles.
func (c *Classifier) Chances(points []space.Point, context int) []float64 {
	chances := make([]float64, len(points))
	if c.committee == nil {
		floats.AddConst(c.rate, chances)
		return chances
	}
	donors := []donor{{context, 1}}
	if c.rows[context] == 0 {
		donors = c.committee.donors(c.contexts, c.rows, context)
	}
	inChunks(len(points), func(from, to int) {
		for _, d := range donors {
			sites := sitesOf(points[from:to], d.context)
			x := c.committee.encode(sites, 0)
			smooth := c.process.mean(x)
			trees, networks := c.committee.vote(sites, x)
			for k := range trees {
				for i := range sites {
					chances[from+i] += d.weight * c.chance(opinionsOf(trees[k][i], networks[k][i], smooth[i])) / float64(len(trees))
				}
			}
		}
	})
	return chances
}

// Ranks places each value between 0 and 1 by its order. Ties share their mean.
func Ranks(values []float64) []float64 {
	order, ranks := ranking(values), make([]float64, len(values))
	for from, to := 0, 1; from < len(order); from, to = to, to+1 {
		for to < len(order) && values[order[to]] == values[order[from]] {
			to++
		}
		for _, i := range order[from:to] {
			ranks[i] = float64(from+to) / float64(2*len(order))
		}
	}
	return ranks
}
