package share

import (
	"math"
	"slices"
	"testing"
)

func TestHardRules(t *testing.T) {
	own, offered := []float32{10, 0, 1, 2, 3}, []float32{1.9, 2, 3.1, 3.2, 7.1, 7.3}
	for name, c := range map[string]struct{ got, want []float32 }{
		"the mean, 3.2":            {new(sharer).basic(nil, own, offered), []float32{0, 0, 0, 1, 1, 1}},
		"the median, 2":            {(&sharer{quantile: 0.5}).percentile(nil, own, offered), []float32{0, 1, 1, 1, 1, 1}},
		"the 90th percentile, 7.2": {(&sharer{quantile: 0.9}).percentile(nil, own, offered), []float32{0, 0, 0, 0, 0, 1}},
		"the greatest, 10":         {(&sharer{quantile: 1}).percentile(nil, own, offered), make([]float32, 6)},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("against %s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestTheTemperatureFollowsTheDifferences(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	check := func(what string, got []float32, want ...float64) {
		t.Helper()
		for i := range want {
			if math.Abs(float64(got[i])-want[i]) > 1e-4 {
				t.Errorf("%s: got %v, want %v", what, got, want)
			}
		}
	}
	s, own, means := &sharer{quantile: 0.5, coldest: 0.01}, []float32{4, 5, 6}, []float32{batches: 1}
	check("the first batch, whose Δ are 8, -2 and 0", s.weighted(means, own, []float32{13, 3, 5}), sigmoid(4), sigmoid(-1), 0.5)
	means[batches] = 1000
	check("a late batch", s.weighted(means, own, []float32{207}), sigmoid(202.0/3))
	check("its temperature", means[temperature:], 0.995*2+0.005*202)
	s.coldest = 10
	check("a floor", s.weighted(means, own, []float32{15}), sigmoid(1))
}
