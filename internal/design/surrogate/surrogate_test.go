package surrogate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/burnish-rl/burnish/internal/design/space"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// toy has enough rows for the factorization to recurse twice, unevenly.
func toy() (c covariance, x matrix, y []float32) {
	rng := seeded()
	x = matrix{45, 4, table(45*4, func(int) float32 { return float32(rng.NormFloat64()) })}
	y = table(x.rows, func(i int) float32 { return x.row(i)[0]*x.row(i)[1] + x.row(i)[3] })
	return priorCovariance([]group{{magnitude, 0, 1}, {steps, 1, 4}}), x, y
}

func dense(m matrix) *mat.Dense {
	return mat.NewDense(m.rows, m.cols, table(len(m.data), func(i int) float64 { return float64(m.data[i]) }))
}

// likelihood follows the formula above covariance, in float64.
func likelihood(c covariance, logs []float64, x matrix, y []float32) float64 {
	n, k := len(c.groups), mat.NewSymDense(x.rows, nil)
	for i := range x.rows {
		for j := range x.rows {
			distance, sum := 0.0, float64(c.bias)
			for g, group := range c.groups {
				for col := group.from; col < group.to; col++ {
					a, b := float64(x.row(i)[col]), float64(x.row(j)[col])
					distance, sum = distance+math.Exp(logs[g])*(a-b)*(a-b), sum+math.Exp(logs[n+g])*a*b
				}
			}
			r := math.Sqrt(5 * distance)
			k.SetSym(i, j, sum+math.Exp(logs[2*n]-r)*(1+r+r*r/3))
		}
		k.SetSym(i, i, k.At(i, i)+math.Exp(logs[2*n+1])+leastNoise)
	}
	normal, _ := distmv.NewNormal(make([]float64, len(y)), k, nil)
	return normal.LogProb(dense(matrix{1, len(y), y}).RawRowView(0))
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	c, x, y := toy()
	for i, got := range c.gradient(x, y) {
		at := func(step float64) float64 {
			logs := table(len(c.logs), func(j int) float64 { return float64(c.logs[j]) })
			logs[i] += step
			return likelihood(c, logs, x, y)
		}
		if want := (at(1e-4) - at(-1e-4)) / 2e-4; math.Abs(float64(got)-want) > 0.01*(1+math.Abs(want)) {
			t.Errorf("entry %d is %v, want %v", i, got, want)
		}
	}
}

func TestLeavingOneOutMatchesRefitting(t *testing.T) {
	c, x, y := toy()
	means, variances := c.condition(x, y).leaveOneOut(y)
	others := table(x.rows-1, func(i int) int { return i + 1 })
	p := c.condition(x.pick(others), pick(y, others))
	mean, variance := p.predict(x.pick([]int{0}))
	for _, pair := range [][2]float32{{means[0], mean[0]}, {variances[0], variance[0]}, {p.joint(x).data[0], variance[0]}} {
		if math.Abs(float64(pair[0]-pair[1])) > 2e-3 {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
}

func TestFactorsASingularCovariance(t *testing.T) {
	_, x, _ := toy()
	a := newMatrix(x.rows, x.rows)
	addOuter(a, x, x)
	lower, _ := factor(a)
	var back mat.Dense
	if back.Mul(dense(lower), dense(lower).T()); !mat.EqualApprox(&back, dense(a), 0.02) {
		t.Error("L·Lᵀ differs from the matrix")
	}
}

func TestEightSitesDescendAsEachWould(t *testing.T) {
	bins := [][]uint8{{0, 1, 63, 64, 99, 100, 101, 127}}
	for cut := range 127 {
		leaf := slices.Repeat([]uint8{63}, 8)
		split{0, cut}.descend(leaf, bins)
		for i, bin := range bins[0] {
			if (leaf[i] == 127) != (int(bin) > cut) || leaf[i] < 126 {
				t.Fatalf("bin %d, cut %d: leaf %d", bin, cut, leaf[i])
			}
		}
	}
}

func TestTiesShareARank(t *testing.T) {
	if got, want := Ranks([]float64{7, 3, 7, 9}), []float64{0.5, 0.125, 0.5, 0.875}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The log is longer than the process can see, and the value has a cliff at a product and a step at multiples of 8.
func TestLearnsWhatHardwareRespondsTo(t *testing.T) {
	count := space.Param{Numbers: table(40, func(i int) float64 { return float64(i + 1) }), Values: table(40, strconv.Itoa)}
	s, rng := Sample{Space: space.Space{Params: []space.Param{count, count, count}}, Cost: true}, seeded()
	value := func(p space.Point) float64 {
		v := -math.Log(float64(p[0] + 1))
		if (p[0]+1)*(p[1]+1) > 400 {
			v++
		}
		if (p[2]+1)%8 != 0 {
			v += 0.5
		}
		return v
	}
	points := table(processRows+500, func(int) space.Point { return s.Space.Random(rng) })
	s.Sites = sitesOf(points[300:], 0)
	s.Values = table(len(s.Sites), func(i int) float64 { return value(s.Sites[i].Point) })
	r, err := Regress(t.Context(), s, []int{0}, rng)
	if err != nil {
		t.Fatal(err)
	}
	mean, _ := r.Predict(points[:300], 0)
	if miss := quantile(table(300, func(i int) float64 { return math.Abs(r.Value(mean[i], 0) - value(points[i])) }), 0.8); miss > 0.1 {
		t.Errorf("a fifth of the errors exceed %.3f", miss)
	}
}
