package report

import (
	"encoding/json"
	"io"
	"maps"
	"math"
)

// WriteJSON writes the run as one JSON object.
func (r *Speed) WriteJSON(w io.Writer) error { return writeJSON(w, r.finite()) }

// WriteJSON writes the run as one JSON object.
func (r *Size) WriteJSON(w io.Writer) error { return writeJSON(w, r.finite()) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// finite returns a copy that JSON can hold and a plot can draw: NaN becomes 0,
// an infinity the largest float32, and a missing list an empty one.
func (r Run) finite() Run {
	bound(&r.Seconds)
	if r.Search != nil {
		r.Search = new(*r.Search)
		bound(&r.Search.Seconds)
		r.Search.Curve = each(r.Search.Curve, func(p *Point) { bound(&p.Seconds, &p.Cost) })
	}
	return r
}

func (r *Size) finite() *Size {
	c := *r
	c.Run = r.Run.finite()
	bound(&c.RelativeSize)
	c.Functions, c.Moves = append([]Function{}, r.Functions...), append([]Move{}, r.Moves...)
	c.Checks, c.Compiler.Flags = append([]string{}, r.Checks...), append([]string{}, r.Compiler.Flags...)
	return &c
}

func (r *Speed) finite() *Speed {
	c := *r
	c.Run = r.Run.finite()
	bound(&c.Speedup)
	for _, m := range []*Model{&c.Before, &c.After} {
		bound(&m.LoadSeconds, &m.MultiplyAdds, &m.TrafficBytes)
		m.OperatorSeconds = maps.Clone(m.OperatorSeconds)
		for op, seconds := range m.OperatorSeconds {
			bound(&seconds)
			m.OperatorSeconds[op] = seconds
		}
	}
	c.Timings = each(r.Timings, func(t *Timing) {
		bound(&t.Before, &t.After, &t.Speedup, &t.Low, &t.High)
		t.BeforeSamples = each(t.BeforeSamples, func(v *float64) { bound(v) })
		t.AfterSamples = each(t.AfterSamples, func(v *float64) { bound(v) })
	})
	c.Rules = each(r.Rules, func(rule *Rule) { bound(&rule.Saved) })
	if r.Verification != nil {
		c.Verification = new(*r.Verification)
		v := c.Verification
		bound(&v.Tolerance, &v.Largest.Relative, &v.LargestInner.Relative)
		v.Shapes = append([]string{}, v.Shapes...)
	}
	return &c
}

func bound(values ...*float64) {
	for _, v := range values {
		if math.IsNaN(*v) {
			*v = 0
		}
		*v = max(-math.MaxFloat32, min(*v, math.MaxFloat32))
	}
}

// each returns a copy of items, never nil, with every one edited.
func each[T any](items []T, edit func(*T)) []T {
	edited := append([]T{}, items...)
	for i := range edited {
		edit(&edited[i])
	}
	return edited
}
