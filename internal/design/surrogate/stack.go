package surrogate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// stack blends a Gaussian process, forests and networks by their held-out errors.
// Its uncertainty is the process's, plus the disagreement of the members, scaled to fit those errors.
type stack struct {
	*committee
	process *process
	weights [3]float32 // of the process, the forests and the networks
	scale   float32
	held    []Held
}

// Held is the prediction for a logged row by members that did not see it.
type Held struct {
	Mean, SD float64
	// Blind ranks the row with nothing tuned on it, not even the blend. Only it can test for chance.
	Blind float64
}

const (
	processRows = 1024 // the most that the process sees
	refitRows   = 256  // up to here, tuning the process on a row would flatter it there
	evenShare   = 0.25 // of the blend, which errors on a few rows must not decide
)

// newStack fits results of about unit variance, of which the low ones matter most.
// A long log's process sees mostly rows of the contexts that are wanted.
func newStack(ctx context.Context, e *encoder, sites []Site, y []float32, wanted func(context int) bool, rng *rand.Rand) (*stack, error) {
	s := &stack{committee: newCommittee(ctx, e, sites, y, huber, rng)}
	blind := table(len(y), func(i int) float64 { return float64(s.heldTrees[i]+s.heldNetwork[i]) / 2 })
	var mean, variance []float32
	if len(y) <= refitRows {
		mean, variance = s.fitShort(ctx, y, rng)
		for i := range blind {
			blind[i] = (2*blind[i] + float64(mean[i])) / 3
		}
	} else {
		rows := favouring(blind, func(i int) bool { return !wanted(sites[i].Context) }, processRows, rng)
		s.process, mean, variance = s.fitProcess(ctx, y, rows, rng)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// Rows count by their promise. Counting them by their results would reward optimism.
	importance := Ranks(blind)
	for i, rank := range importance {
		importance[i] = 0.2 + (1-rank)*(1-rank)
	}
	s.blend(y, mean, importance)
	s.held = make([]Held, len(y))
	surprise := make([]float64, len(y))
	for i := range y {
		votes := [3]float32{mean[i], s.heldTrees[i], s.heldNetwork[i]}
		blended, spread := kernel.Dot(s.weights[:], votes[:]), variance[i]
		for f, vote := range votes {
			spread += s.weights[f] * (vote - blended) * (vote - blended)
		}
		s.held[i] = Held{float64(blended), math.Sqrt(float64(spread)), blind[i]}
		surprise[i] = math.Abs(float64(y[i]-blended)) / s.held[i].SD
	}
	scale := calibration(surprise, importance)
	for i := range s.held {
		s.held[i].SD *= scale
	}
	s.scale = float32(scale)
	return s, nil
}

// fitShort tunes a covariance without each fold to predict it, and keeps their mean.
func (s *stack) fitShort(ctx context.Context, y []float32, rng *rand.Rand) (mean, variance []float32) {
	n, prior := len(s.forests), priorCovariance(s.groups)
	mean, variance = make([]float32, len(y)), make([]float32, len(y))
	tuned, rngs := make([]covariance, n), table(n, func(int) *rand.Rand { return fork(rng) })
	inParallel(n, func(k int) {
		train, held := s.split(k)
		tuned[k] = prior.tune(ctx, s.x, y, train, rngs[k])
		m, v := tuned[k].condition(s.x.pick(train), pick(y, train)).predict(s.x.pick(held))
		for i, r := range held {
			mean[r], variance[r] = m[i], v[i]
		}
	})
	average := covariance{s.groups, make([]float32, len(prior.logs)), prior.bias}
	for _, c := range tuned {
		kernel.Scale(average.logs, c.logs, 1/float32(n), true)
	}
	s.process = average.condition(s.x, y)
	return mean, variance
}

// blend searches the weights that add up to 1 for the least absolute error.
func (s *stack) blend(y, process []float32, importance []float64) {
	const grid = 10
	least := math.Inf(1)
	for a := range grid + 1 {
		for b := range grid + 1 - a {
			w, total := [3]float32{float32(a) / grid, float32(b) / grid, float32(grid-a-b) / grid}, 0.0
			for i := range y {
				total += importance[i] * math.Abs(float64(w[0]*process[i]+w[1]*s.heldTrees[i]+w[2]*s.heldNetwork[i]-y[i]))
			}
			if total < least {
				least, s.weights = total, w
			}
		}
	}
	even := float32(evenShare / math.Sqrt(max(1, float64(len(y))/refitRows)))
	kernel.Affine(s.weights[:], s.weights[:], 1-even, even/3)
}

// Coverage is the share of results that Reach standard deviations are calibrated to hold.
const Coverage = 0.8

// Reach is the half width of that range.
var Reach = distuv.UnitNormal.Quantile((1 + Coverage) / 2)

// calibration is the factor for standard deviations that makes their ranges hold
// Coverage of the errors, which are given in standard deviations. A few errors move it little from 1.
func calibration(surprise, weights []float64) float64 {
	surprise, weights = slices.Clone(surprise), slices.Clone(weights)
	stat.SortWeighted(surprise, weights)
	n := float64(len(surprise))
	ratio := stat.Quantile(min(1, Coverage*(n+1)/n), stat.Empirical, surprise, weights) / Reach
	return math.Pow(max(ratio, 0.05), n/(n+5))
}

// combine returns the blend, and D, where D·Dᵀ is the covariance of the members about it.
func (s *stack) combine(sites []Site, x matrix, process []float32) (mean []float32, dissent matrix) {
	trees, networks := s.vote(sites, x)
	votes, n := slices.Concat([][]float32{process}, trees, networks), len(trees)
	weights := slices.Concat(s.weights[:1], slices.Repeat([]float32{s.weights[1] / float32(n)}, n), slices.Repeat([]float32{s.weights[2] / float32(n)}, n))
	mean, dissent = make([]float32, len(sites)), newMatrix(len(sites), len(votes))
	for j, vote := range votes {
		kernel.Scale(mean, vote, weights[j], true)
	}
	for j, vote := range votes {
		root := float32(math.Sqrt(float64(weights[j])))
		for i := range sites {
			dissent.row(i)[j] = root * (vote[i] - mean[i])
		}
	}
	return mean, dissent
}

func (s *stack) mean(sites []Site) []float32 {
	x := s.encode(sites, 0)
	mean, _ := s.combine(sites, x, s.process.mean(x))
	return mean
}

func (s *stack) predict(sites []Site) (mean, variance []float32) {
	x := s.encode(sites, 0)
	mean, variance = s.process.predict(x)
	mean, dissent := s.combine(sites, x, mean)
	for i := range variance {
		variance[i] = s.scale * s.scale * (variance[i] + kernel.SumSquares(dissent.row(i)))
	}
	return mean, variance
}

func (s *stack) joint(sites []Site) (mean []float32, cov matrix) {
	x := s.encode(sites, 0)
	mean, dissent := s.combine(sites, x, s.process.mean(x))
	cov = s.process.joint(x)
	addOuter(cov, dissent, dissent)
	kernel.Scale(cov.data, cov.data, s.scale*s.scale, false)
	return mean, cov
}
