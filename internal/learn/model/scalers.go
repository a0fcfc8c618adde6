package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
)

// Scaling says what is done to the vector of an observation. Whatever it is, an
// image is divided by its bound, and a graph's features pass through SignedLog.
type Scaling string

// The scalings.
const (
	// ScaleAuto is ScaleLog, and then the running mean and variance of each column, and of each of a graph's features.
	ScaleAuto Scaling = "auto"
	// ScaleLog passes counts through SignedLog, and divides bytes by their bound.
	ScaleLog  Scaling = "log"
	ScaleNone Scaling = "none"
)

// SignedLog is sign(x)·ln(1 + |x|), which brings counts of any size into one range.
func SignedLog(x float32) float32 {
	if x == 0 {
		return 0
	}
	return float32(math.Copysign(math.Log(1+math.Abs(float64(x))), float64(x)))
}

// Scalers stand between an environment's units and a network's. They are plain
// data, which JSON keeps exactly.
type Scalers struct {
	Observation ObservationScaler `json:"observation"`
	Action      ActionScaler      `json:"action,omitzero"`
	Reward      RewardScaler      `json:"reward"`
}

// NewScalers returns scalers that have seen no data.
func NewScalers(spaces *Spaces, scaling Scaling) *Scalers {
	return &Scalers{
		Observation: newObservationScaler(spaces, scaling),
		Action:      NewActionScaler(&spaces.Action),
		Reward:      RewardScaler{Scale: 1},
	}
}

// Clone returns a copy that later updates do not change.
func (s *Scalers) Clone() *Scalers {
	c := *s
	c.Observation.Columns, c.Observation.vector = slices.Clone(s.Observation.Columns), nil
	c.Observation.Graph = s.Observation.Graph.clone()
	return &c
}

// Check says how scalers that were read from a file fail to fit the spaces.
func (s *Scalers) Check(spaces *Spaces) error {
	o, a := &s.Observation, &s.Action
	if n := len(o.Columns); n != 0 && n != spaces.Columns {
		return fmt.Errorf("the observation scaler has %d columns, and the observation %d", n, spaces.Columns)
	}
	if o.Clip < 0 || o.Count < 0 || slices.ContainsFunc(o.Columns, func(c ColumnScaler) bool { return c.Variance < 0 }) {
		return errors.New("the observation scaler has a negative variance, count or limit")
	}
	if n := spaces.ActionSize(); len(a.Low) != n || len(a.High) != n {
		return fmt.Errorf("the action scaler has %d and %d bounds for %d elements", len(a.Low), len(a.High), n)
	}
	if s.Reward.Variance < 0 {
		return errors.New("the reward scaler has a negative variance")
	}
	return o.Graph.check(spaces)
}

// Moments are the mean and variance of a stream of numbers.
type Moments struct {
	Mean     float64 `json:"mean,omitempty"`
	Variance float64 `json:"variance,omitempty"`
}

// add takes the nth number, by Welford's method.
func (m *Moments) add(x float64, n int64) {
	delta := x - m.Mean
	m.Mean += delta / float64(n)
	m.Variance += (delta*(x-m.Mean) - m.Variance) / float64(n)
}

// ObservationScaler scales the vector, the image and the graph of an observation.
type ObservationScaler struct {
	// Columns is empty when the vector is left as it is.
	Columns []ColumnScaler `json:"columns,omitempty"`
	// Count is the number of observations in the columns' moments.
	Count int64 `json:"count,omitempty"`
	// Clip bounds a column that has been standardized, in standard deviations.
	Clip float32 `json:"clip,omitempty"`
	// Pixel multiplies the image.
	Pixel float32 `json:"pixel,omitempty"`
	// Graph is nil when a graph's features only pass through SignedLog.
	Graph *GraphScaler `json:"graph,omitempty"`

	vector []float32
}

// ColumnScaler scales one column of the vector.
type ColumnScaler struct {
	// Log passes it through SignedLog first.
	Log bool `json:"log,omitempty"`
	// Standard subtracts the mean and divides by the standard deviation.
	Standard bool `json:"standard,omitempty"`
	Moments
	// Factor, unless it is zero, multiplies a column that is not Standard.
	Factor float32 `json:"factor,omitempty"`
}

func newObservationScaler(spaces *Spaces, scaling Scaling) (o ObservationScaler) {
	if spaces.HasImage() {
		o.Pixel = unitFactor(&spaces.image.Space)
	}
	if scaling == ScaleNone {
		return o
	}
	if spaces.HasGraph() && scaling == ScaleAuto {
		o.Graph = &GraphScaler{}
	}
	columns := make([]ColumnScaler, spaces.Columns)
	for _, p := range spaces.Parts {
		if p.Form != Numbers {
			continue
		}
		var factor float32
		if p.Space.Kind == env.KindBytes {
			factor = unitFactor(&p.Space)
		}
		for i := range p.Size {
			columns[p.Column+i] = ColumnScaler{Log: isCount(&p.Space, i), Standard: scaling == ScaleAuto, Factor: factor}
		}
	}
	if slices.ContainsFunc(columns, func(c ColumnScaler) bool { return c != ColumnScaler{} }) {
		o.Columns, o.Clip = columns, 10
	}
	return o
}

// isCount reports whether an element is a whole number or a size that may run to thousands.
func isCount(s *env.Space, i int) bool {
	low, high := Bounds(s, i)
	return (s.Kind == env.KindInts || s.Kind == env.KindScalar && low >= 0) && high-low > 1000
}

// unitFactor brings every element of a bounded space within ±1.
func unitFactor(s *env.Space) float32 {
	largest := 0.0
	for i := range max(len(s.Low), len(s.High), 1) {
		low, high := Bounds(s, i)
		largest = max(largest, -low, high)
	}
	if largest == 0 || largest >= env.Unbounded {
		return 1
	}
	return float32(1 / largest)
}

// Update adds the observations in the slots to the moments.
func (o *ObservationScaler) Update(s *States, slots []int32) {
	if o.Graph != nil {
		for _, slot := range slots {
			o.Graph.update(&s.graphs[slot], s.spaces.GraphSpace())
		}
	}
	if !slices.ContainsFunc(o.Columns, func(c ColumnScaler) bool { return c.Standard }) {
		return
	}
	o.vector = resize(o.vector, len(o.Columns))
	for _, slot := range slots {
		s.vector(o.vector, int(slot))
		o.Count++
		for i, x := range o.vector {
			c := &o.Columns[i]
			if c.Log {
				x = SignedLog(x)
			}
			if c.Standard {
				c.add(float64(x), o.Count)
			}
		}
	}
}

// Affine says what follows the logarithm in column i: subtract the center,
// multiply by the factor, and clip to ±limit.
func (o *ObservationScaler) Affine(i int) (center, factor, limit float32) {
	switch c := &o.Columns[i]; {
	case c.Standard && o.Count > 1:
		return float32(c.Mean), float32(1 / math.Sqrt(c.Variance+1e-8)), o.Clip
	case c.Factor != 0:
		return 0, c.Factor, env.Unbounded
	}
	return 0, 1, env.Unbounded
}

func (o *ObservationScaler) apply(vectors []float32, columns int) {
	for i := range o.Columns {
		center, factor, limit := o.Affine(i)
		log := o.Columns[i].Log
		for at := i; at < len(vectors); at += columns {
			x := vectors[at]
			if log {
				x = SignedLog(x)
			}
			vectors[at] = min(max((x-center)*factor, -limit), limit)
		}
	}
}

// ActionScaler maps -1 and 1 to the bounds of each element of a continuous
// action. An element that lacks a bound keeps its units.
type ActionScaler struct {
	Low  []float32 `json:"low,omitempty"`
	High []float32 `json:"high,omitempty"`
}

// NewActionScaler returns the scaler of an action space.
func NewActionScaler(action *env.Space) (a ActionScaler) {
	if action.Kind != env.KindFloats {
		return a
	}
	size, _ := sizeOf(action)
	for i := range size {
		low, high := Bounds(action, i)
		a.Low, a.High = append(a.Low, float32(low)), append(a.High, float32(high))
	}
	return a
}

// Affine gives what 0 maps to in element i, and how far 1 is from that.
func (a *ActionScaler) Affine(i int) (center, radius float32) {
	if a.Low[i] <= -env.Unbounded || a.High[i] >= env.Unbounded {
		return 0, 1
	}
	return a.Low[i]/2 + a.High[i]/2, a.High[i]/2 - a.Low[i]/2
}

// ToEnv writes a network's action in the environment's units, within its bounds.
func (a *ActionScaler) ToEnv(dst, unit []float32) {
	for i, x := range unit {
		center, radius := a.Affine(i)
		dst[i] = min(max(center+radius*x, a.Low[i]), a.High[i])
	}
}

// FromEnv is the reverse of ToEnv.
func (a *ActionScaler) FromEnv(dst, action []float32) {
	for i, x := range action {
		dst[i] = 0
		if center, radius := a.Affine(i); radius != 0 {
			dst[i] = (x - center) / radius
		}
	}
}

// RewardScaler multiplies rewards by a constant, and once it has been updated
// divides them by the standard deviation of the discounted return.
type RewardScaler struct {
	Scale float64 `json:"scale"`
	// Clip, if it is positive, bounds the result.
	Clip float64 `json:"clip,omitempty"`
	// Success, unless it is zero, is the only reward of a task that ends with it. It is taken from
	// every reward first, so that each step before the last has a cost (Kumar 2023, table 64).
	Success float64 `json:"success,omitempty"`
	Moments
	Count int64 `json:"count,omitempty"`
}

// Update takes the discounted sum of an episode's rewards so far.
func (r *RewardScaler) Update(discountedReturn float64) {
	r.Count++
	r.add(discountedReturn, r.Count)
}

// Factor is what Apply multiplies by. Dividing a value by it gives the environment's units.
func (r *RewardScaler) Factor() float64 {
	// Returns that have all been equal say nothing of the scale.
	if deviation := math.Sqrt(r.Variance); deviation > 1e-9*math.Abs(r.Mean) {
		return r.Scale / deviation
	}
	return r.Scale
}

// Return gives a learned value in the environment's units. With Success, a goal that is k
// steps away is worth Success·γᵏ there, and has been learned as Success·(γᵏ − 1)/(1 − γ).
func (r *RewardScaler) Return(value, gamma float64) float64 {
	if r.Success == 0 {
		return value / r.Factor()
	}
	return r.Success + (1-gamma)*value/r.Factor()
}

// Apply scales a reward.
func (r *RewardScaler) Apply(reward float64) float32 {
	reward = (reward - r.Success) * r.Factor()
	if r.Clip > 0 {
		reward = min(max(reward, -r.Clip), r.Clip)
	}
	return float32(reward)
}
