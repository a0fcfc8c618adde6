package learn

import (
	"math"
	"testing"
)

func TestSoftenedRewards(t *testing.T) {
	for _, c := range []struct{ reward, knee, limit, want float64 }{
		{-7, 0, 0, -7},
		{0.001, 0.2, 0.06, 0.001},
		{-0.001, 0.2, 0.06, -0.001},
		{100, 0.2, 0.06, 0.2 * math.Log(1000)},
		{-100, 0.2, 0, -0.2 * math.Log(1000)},
		{-100, 0.2, 0.06, -0.06},
	} {
		if got := float64(soften(float32(c.reward), c.knee, c.limit)); math.Abs(got/c.want-1) > 1e-3 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
