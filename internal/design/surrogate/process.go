package surrogate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/nn/kernel"
)

// covariance is the prior of a Gaussian process:
//
//	k(a, b) = height·Matérn(Σ rate·(a-b)²) + Σ slope·a·b + bias + noise·[a is b]
//
// with a rate and a slope for each group of columns. The linear part gives each
// parameter a trend and an effect of its own; the Matérn part, their interactions.
type covariance struct {
	groups []group
	// logs has the logarithms of the rates, the slopes, the height and the noise.
	logs []float32
	bias float32
}

// The medians of the priors, for a result of unit variance, before they are shared among the parameters.
var (
	priorRate  = [...]float64{magnitude: 0.3, identity: 0.3, steps: 0.1, alignment: 0.05}
	priorSlope = [...]float64{magnitude: 0.5, identity: 0.3, steps: 0.1, alignment: 0.05}
)

const (
	priorHeight = 0.5
	priorNoise  = 0.02
	priorWidth  = 2.0 // the standard deviation of each logarithm
	leastNoise  = 1e-3
	tuningSteps = 30
	tuningRows  = 384
)

func priorCovariance(groups []group) covariance {
	share := 0.0
	for _, g := range groups {
		if g.aspect == magnitude || g.aspect == identity {
			share++
		}
	}
	n := len(groups)
	logs := make([]float32, 2*n+2)
	for i, g := range groups {
		logs[i], logs[n+i] = log32(priorRate[g.aspect]/max(share, 1)), log32(priorSlope[g.aspect]/max(share, 1))
	}
	logs[2*n], logs[2*n+1] = log32(priorHeight), log32(priorNoise)
	return covariance{groups, logs, 1}
}

func log32(x float64) float32 { return float32(math.Log(x)) }
func exp32(x float32) float32 { return float32(math.Exp(float64(x))) }

func (c covariance) height() float32 { return exp32(c.logs[2*len(c.groups)]) }
func (c covariance) noise() float32  { return exp32(c.logs[2*len(c.groups)+1]) + leastNoise }

// spread gives each column the square root of its group's rate or slope.
func (c covariance) spread(logs []float32) (roots []float32) {
	for i, g := range c.groups {
		roots = append(roots, slices.Repeat([]float32{exp32(logs[i] / 2)}, g.to-g.from)...)
	}
	return roots
}

// inputs are rows as the two parts of a covariance see them.
type inputs struct {
	near, trend matrix
	norms       []float32 // of near's rows, squared
}

func (c covariance) inputs(x matrix) inputs {
	near := scaled(x, c.spread(c.logs))
	return inputs{near, scaled(x, c.spread(c.logs[len(c.groups):])), table(x.rows, func(i int) float32 { return kernel.SumSquares(near.row(i)) })}
}

// matern is the Matérn 5/2 part. Unless falloff is nil, it receives the negated derivative by the squared distance.
func (c covariance) matern(a, b inputs, falloff []float32) matrix {
	k := newMatrix(a.near.rows, b.near.rows)
	if len(k.data) == 0 {
		return k
	}
	addOuter(k, a.near, b.near)
	decay, linear, height := make([]float32, k.cols), make([]float32, k.cols), c.height()
	for i := range k.rows {
		row := k.row(i)
		kernel.Affine(row, row, -10, 5*a.norms[i])
		kernel.Scale(row, b.norms, 5, true)
		kernel.ReLU(row, row) // 5r²
		kernel.Sqrt(linear, row)
		kernel.Scale(decay, linear, -1, false)
		kernel.Exp(decay, decay)
		kernel.Affine(linear, linear, height, height)
		kernel.Scale(row, row, height/3, false)
		kernel.Add(row, row, linear)
		kernel.Mul(row, row, decay, false)
		if falloff != nil {
			kernel.Scale(linear, linear, 5.0/6, false)
			kernel.Mul(falloff[i*k.cols:(i+1)*k.cols], linear, decay, false)
		}
	}
	return k
}

// complete adds the other parts to the Matérn one, but for the noise.
func (c covariance) complete(k matrix, a, b inputs) matrix {
	addOuter(k, a.trend, b.trend)
	kernel.Affine(k.data, k.data, 1, c.bias)
	return k
}

func (c covariance) between(a, b inputs) matrix { return c.complete(c.matern(a, b, nil), a, b) }

// process is a Gaussian process that has seen some rows.
type process struct {
	covariance
	seen    inputs
	inverse matrix    // of the Cholesky factor of their covariance
	weights []float32 // K⁻¹y
}

func (c covariance) condition(x matrix, y []float32) *process {
	in := c.inputs(x)
	return c.solve(in, c.between(in, in), y)
}

func (c covariance) solve(in inputs, k matrix, y []float32) *process {
	noise := c.noise()
	for i := range k.rows {
		k.row(i)[i] += noise
	}
	p := &process{covariance: c, seen: in, weights: make([]float32, len(y))}
	_, p.inverse = factor(k)
	for i := range y {
		kernel.Scale(p.weights, p.inverse.row(i), kernel.Dot(p.inverse.row(i), y), true)
	}
	return p
}

// gradient is that of the log marginal likelihood by c.logs: ½·tr((ααᵀ - K⁻¹)·dK).
func (c covariance) gradient(x matrix, y []float32) []float32 {
	n, groups, in := x.rows, len(c.groups), c.inputs(x)
	falloff := newMatrix(n, n)
	local := c.matern(in, in, falloff.data)
	p := c.solve(in, c.complete(matrix{n, n, slices.Clone(local.data)}, in, in), y)

	w := newMatrix(n, n) // K⁻¹ - ααᵀ
	kernel.Gemm(kernel.Product{M: n, N: n, K: n, A: p.inverse.data, TransA: true, B: p.inverse.data, C: w.data})
	gradient := make([]float32, len(c.logs))
	for i := range n {
		kernel.Scale(w.row(i), p.weights, -p.weights[i], true)
		gradient[2*groups+1] -= w.row(i)[i] / 2
	}
	gradient[2*groups+1] *= c.noise() - leastNoise
	gradient[2*groups] = -kernel.Dot(w.data, local.data) / 2

	// Σᵢⱼ Gᵢⱼ(aᵢ-aⱼ)² is 2aᵀ(diag(G·1) - G)a, which one product gives for every column.
	kernel.Mul(falloff.data, falloff.data, w.data, false)
	for i := range n {
		falloff.row(i)[i] -= kernel.Sum(falloff.row(i))
	}
	rates, slopes := make([]float32, x.cols), make([]float32, x.cols)
	kernel.ColDots(rates, times(falloff, in.near).data, in.near.data, false)
	kernel.ColDots(slopes, times(w, in.trend).data, in.trend.data, false)
	for i, g := range c.groups {
		gradient[i], gradient[groups+i] = -kernel.Sum(rates[g.from:g.to]), -kernel.Sum(slopes[g.from:g.to])/2
	}
	return gradient
}

// tune climbs from the prior c to the likeliest covariance for the given rows.
// Each step of a long log sees another sample, so the cost does not grow with it.
func (c covariance) tune(ctx context.Context, x matrix, y []float32, rows []int, rng *rand.Rand) covariance {
	tuned := covariance{c.groups, slices.Clone(c.logs), c.bias}
	m, v := make([]float32, len(c.logs)), make([]float32, len(c.logs))
	for step := 1; step <= tuningSteps && len(rows) > 1 && ctx.Err() == nil; step++ {
		some := rows
		if len(rows) > tuningRows {
			some = pick(rows, rng.Perm(len(rows))[:tuningRows])
		}
		g := tuned.gradient(x.pick(some), pick(y, some))
		for i := range g {
			g[i] = (tuned.logs[i]-c.logs[i])/(priorWidth*priorWidth) - g[i]
		}
		rate := 0.35 * (1.1 - float32(step)/tuningSteps)
		kernel.Adam(tuned.logs, g, m, v, kernel.AdamStep{Rate: rate, Beta1: 0.6, Beta2: 0.9, Eps: 1e-3, GradScale: 1, Step: step})
	}
	return tuned
}

func (p *process) means(cross matrix) []float32 {
	return table(cross.rows, func(i int) float32 { return kernel.Dot(cross.row(i), p.weights) })
}

// explained is V, where V·Vᵀ is the covariance that the seen rows remove.
func (p *process) explained(cross matrix) matrix {
	v := newMatrix(cross.rows, cross.cols)
	addOuter(v, cross, p.inverse)
	return v
}

func (p *process) mean(x matrix) []float32 { return p.means(p.between(p.inputs(x), p.seen)) }

// predict gives the variance of a result, which includes the noise.
func (p *process) predict(x matrix) (mean, variance []float32) {
	in := p.inputs(x)
	cross := p.between(in, p.seen)
	v, height, noise := p.explained(cross), p.height(), p.noise()
	return p.means(cross), table(x.rows, func(i int) float32 {
		return noise + max(0, height+p.bias+kernel.SumSquares(in.trend.row(i))-kernel.SumSquares(v.row(i)))
	})
}

// joint is the covariance of the results at x.
func (p *process) joint(x matrix) matrix {
	in := p.inputs(x)
	k, v := p.between(in, in), p.explained(p.between(in, p.seen))
	addOuter(k, v, scaled(v, slices.Repeat([]float32{-1}, v.cols)))
	for i := range k.rows {
		k.row(i)[i] += p.noise()
	}
	return k
}

// leaveOneOut predicts each seen row, whose results were y, from all the others.
func (p *process) leaveOneOut(y []float32) (mean, variance []float32) {
	precision := make([]float32, len(y))
	kernel.ColDots(precision, p.inverse.data, p.inverse.data, false)
	return table(len(y), func(i int) float32 { return y[i] - p.weights[i]/precision[i] }),
		table(len(y), func(i int) float32 { return 1 / precision[i] })
}
