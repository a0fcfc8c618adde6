package measure

import (
	"math"
	"testing"
)

func TestAStalledReadingIsLeftOut(t *testing.T) {
	for want, readings := range map[float64][]float64{
		400e-6: {20e-3, 400e-6, 35e-3},
		410e-6: {420e-6, 400e-6, 35e-3},
		2e-6:   {1e-6, 3e-6, 3e-6, 9e-6},
	} {
		if got := low(readings); math.Abs(got-want) > 1e-9 {
			t.Errorf("%v: got %v, want %v", readings, got, want)
		}
	}
}
