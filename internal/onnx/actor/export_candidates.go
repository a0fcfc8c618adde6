package actor

import "github.com/burnish-rl/burnish/internal/onnx/tensor"

// Candidates make a squashed actor of vectors take the best of several actions.
type Candidates struct {
	// Noise has a row for each: its distance from the mean before tanh, in standard deviations.
	Noise Matrix
	// MinLogStd and MaxLogStd bound the second half of the head's outputs.
	MinLogStd, MaxLogStd float64
	// Critics read the vector and then an action. The least of their values counts.
	Critics []*Network
}

// choose gives the best candidate for each row of the vector, given the head's outputs.
func (e *exporter) choose(vector, out value) value {
	c := e.n.Candidates
	count, size := int64(c.Noise.Rows), int64(c.Noise.Columns)
	out = e.Unsqueeze(out, 1)
	deviation := e.Op("Exp", e.Clip(e.Slice(out, 2, size, 2*size), c.MinLogStd, c.MaxLogStd))
	actions := e.Op("Tanh", e.Op("Add", e.Slice(out, 2, 0, size), e.Op("Mul", deviation, e.matrix(c.Noise))))
	states := e.Op("Expand", e.Unsqueeze(vector, 1), e.Ints(1, count, 1))
	pairs := e.Reshape(e.Concat(2, states, actions), -1, int64(e.n.Hidden[0].Weight.Rows)+size)
	var values []value
	for _, n := range c.Critics {
		critic := &exporter{Sketch: e.Sketch, n: n}
		values = append(values, critic.dense(n.Head, critic.hidden(pairs)))
	}
	best := e.Unsqueeze(e.argMax(e.Reshape(e.Op("Min", values...), -1, count)), 1, 2)
	chosen := e.Op("Equal", best, e.Const(tensor.FromInts(tensor.Int64, tensor.Span(0, count), count, 1)))
	return e.Reduce("ReduceSum", e.Op("Mul", actions, e.Cast(chosen, tensor.Float32)), false, 1)
}
