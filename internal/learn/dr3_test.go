package learn

import (
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestEffectiveRank(t *testing.T) {
	for want, singular := range map[float64][]float64{0: {0, 0, 0}, 1: {200, 1, 0}, 2: {50, 0.1, 1}, 3: {1, 1, 1}} {
		tall := mat.NewDense(4, 3, nil)
		for i, value := range singular {
			tall.Set(i+1, i, value)
		}
		if got, wide := effectiveRank(tall), effectiveRank(tall.T()); got != want || wide != want {
			t.Errorf("the singular values %v give %v and %v, want %v", singular, got, wide, want)
		}
	}
}
