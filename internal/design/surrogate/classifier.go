package surrogate

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/design/space"
)

// Classifier tells the chance that a design passes a test, such as working at all.
type Classifier struct {
	// Separation is the area under the ROC curve of held-out rows, or 0 if all rows agree.
	Separation float64

	committee *committee // nil if all rows agree
	rate      float64
	blend     [3]float64 // of the trees' log odds, the network's, and 1
	contexts  []space.Context
	rows      []float64 // in each context
}

// Classify learns from values that are the share of its trials that each site passed.
func Classify(ctx context.Context, s Sample, rng *rand.Rand) (*Classifier, error) {
	sp, contexts, sites, passed := s.Space, s.Contexts, s.Sites, s.Values
	c := &Classifier{
		rate:     (floats.Sum(passed) + 0.5) / float64(len(passed)+1),
		contexts: contexts, rows: usage(sites, len(sp.Params), max(1, len(contexts))),
	}
	if len(sites) < 2 || floats.Min(passed) == floats.Max(passed) {
		return c, nil
	}
	y := table(len(passed), func(i int) float32 { return float32(passed[i]) })
	c.committee = newCommittee(ctx, newEncoder(sp, contexts, sites), sites, y, logistic, rng)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.calibrate(passed)
	held := table(len(sites), func(i int) float64 { return c.chance(c.committee.heldTrees[i], c.committee.heldNetwork[i]) })
	n, good := float64(len(passed)), floats.Sum(passed)
	c.Separation = (stat.Mean(Ranks(held), passed)*n - good/2) / (n - good)
	return c, nil
}

func (c *Classifier) chance(trees, network float32) float64 {
	return sigmoid(c.blend[0]*float64(trees) + c.blend[1]*float64(network) + c.blend[2])
}

// calibrate is a logistic regression on the held-out log odds, by damped Newton steps.
// Its prior trusts the network less, which is the more overconfident on few rows.
func (c *Classifier) calibrate(passed []float64) {
	prior, stiffness := [3]float64{0.5, 0.25, 0}, [3]float64{10, 20, 1}
	c.blend = prior
	for range 30 {
		gradient, curvature := mat.NewVecDense(3, nil), mat.NewSymDense(3, nil)
		for j := range prior {
			gradient.SetVec(j, stiffness[j]*(prior[j]-c.blend[j]))
			curvature.SetSym(j, j, stiffness[j])
		}
		x := mat.NewVecDense(3, []float64{0, 0, 1})
		for i, y := range passed {
			trees, network := c.committee.heldTrees[i], c.committee.heldNetwork[i]
			x.SetVec(0, float64(trees))
			x.SetVec(1, float64(network))
			p := c.chance(trees, network)
			gradient.AddScaledVec(gradient, y-p, x)
			curvature.SymRankOne(curvature, p*(1-p), x)
		}
		var step mat.VecDense
		if step.SolveVec(curvature, gradient) != nil || step.Norm(2) < 1e-3 {
			return
		}
		floats.AddScaled(c.blend[:], math.Min(1, 0.25/step.Norm(2)), step.RawVector().Data)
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
			trees, networks := c.committee.vote(sites, c.committee.encode(sites, 0))
			for k := range trees {
				for i := range sites {
					chances[from+i] += d.weight * c.chance(trees[k][i], networks[k][i]) / float64(len(trees))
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
