package measure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func median(values []float64) float64 {
	s := slices.Sorted(slices.Values(values))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// A reading that is twice the least, and longer by stall seconds, has waited for another process.
const stall = 200e-6

// low is the mean of the lower half of some times, less those that stalled. Disturbances only
// ever add time, and unlike the minimum a mean sees between the profiler's whole microseconds.
func low(seconds []float64) float64 {
	s := slices.Sorted(slices.Values(seconds))
	kept := (len(s) + 1) / 2
	for kept > 1 && s[kept-1] > 2*s[0]+stall {
		kept--
	}
	return stat.Mean(s[:kept], nil)
}

type weighted struct{ value, weight float64 }

// weightedMiddle is the mean of the values that carry the middle half of the weight.
func weightedMiddle(points []weighted) float64 {
	slices.SortFunc(points, func(a, b weighted) int { return cmp.Compare(a.value, b.value) })
	var total, below, sum float64
	for _, p := range points {
		total += p.weight
	}
	for _, p := range points {
		sum += p.value * max(0, min(below+p.weight, 0.75*total)-max(below, 0.25*total))
		below += p.weight
	}
	return sum / (total / 2)
}

// Where a session's memory happens to lie moves its time by up to about 2%, however
// long it is timed. A few rounds may agree by chance, so the spread between rounds
// starts from this standard deviation, with the weight of priorRounds rounds.
const (
	placementSpread = 0.015
	priorRounds     = 2
)

// interval estimates a ratio and its 95% confidence interval from the logarithms
// of paired ratios. A round, not a pair, is the independent observation.
func interval(rounds [][]float64) (ratio, lower, upper float64) {
	n := float64(len(rounds))
	centres := make([]float64, len(rounds))
	var within float64 // the variance that pairs alone give a round's median
	for i, logs := range rounds {
		centres[i] = median(logs)
		distances := make([]float64, len(logs))
		for j, v := range logs {
			distances[j] = math.Abs(v - centres[i])
		}
		const normalMAD, medianEfficiency = 0.6745, 2 / math.Pi
		spread := median(distances) / normalMAD
		within += spread * spread / (medianEfficiency * float64(len(logs))) / n
	}
	mean := stat.Mean(centres, nil)
	squares := priorRounds * (placementSpread*placementSpread + within)
	for _, c := range centres {
		squares += (c - mean) * (c - mean)
	}
	freedom := priorRounds + n - 1
	half := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) * math.Sqrt(squares/freedom/n)
	return math.Exp(mean), math.Exp(mean - half), math.Exp(mean + half)
}
