package nn

import "math"

// Schedule gives the learning rate after a number of updates.
type Schedule func(step int64) float32

// ConstantRate never changes.
func ConstantRate(rate float32) Schedule { return func(int64) float32 { return rate } }

// LinearRate goes straight from one rate to another, and stays there.
func LinearRate(from, to float32, steps int64) Schedule {
	return func(step int64) float32 { return between(from, to, progress(step, steps)) }
}

// CosineRate follows half a cosine from one rate to another, and stays there.
func CosineRate(from, to float32, steps int64) Schedule {
	return func(step int64) float32 { return between(from, to, (1-math.Cos(math.Pi*progress(step, steps)))/2) }
}

func progress(step, steps int64) float64 {
	if step >= steps {
		return 1
	}
	return float64(step) / float64(steps)
}

func between(from, to float32, part float64) float32 {
	return float32(float64(from)*(1-part) + float64(to)*part)
}
