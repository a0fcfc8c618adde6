package cql

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Calibrate makes the penalty Cal-QL's (equation 8.5.1): where it pushes down the value Q of an
// action of the policy's, it has max(Q, V), with V the return that followed the state.
func (p *Penalty) Calibrate() { p.calibrated = true }

// floors has a row of that many columns for each step, below which no value is pushed. It is not
// valid without calibration. Continuous actions that were drawn uniformly are not the policy's, and have no floor.
func (p *Penalty) floors(b *learn.Batch, columns int) nn.Var {
	if !p.calibrated {
		return nn.Var{}
	}
	floors := b.Tape.Zeros(b.States.Rows, columns)
	for i, v := range b.Returns {
		for j, row := 0, floors.Row(i); j < columns; j++ {
			if row[j] = v; unknown(v) || p.uniform(j) {
				row[j] = -math.MaxFloat32
			}
		}
	}
	return floors
}

// uniform reports whether propose draws the action of a column uniformly.
func (p *Penalty) uniform(column int) bool { return column >= p.samples && column < 2*p.samples }

func unknown(v float32) bool { return math.IsNaN(float64(v)) }

// raised is max(q, floors), through which a value below its floor gets no gradient.
func raised(q, floors nn.Var) nn.Var {
	if !floors.Valid() {
		return q
	}
	return q.Max(floors)
}

// spare takes the penalty off the steps of episodes that are still running. With no floor, it would
// lower the values of just those states that the policy is in.
func (p *Penalty) spare(b *learn.Batch, pushed, taken nn.Var) nn.Var {
	if !p.calibrated {
		return pushed
	}
	known := b.Tape.Bools(len(b.Returns))
	for i, v := range b.Returns {
		known[i] = !unknown(v)
	}
	return pushed.Where(known, taken)
}

// reportFloors measures the bounding rate of section 8.7.3, which is the chance that the policy's action has a
// value below its floor, and the mean floor. chances has the policy's probability of each column of q, or is
// not valid if the first columns are its samples.
func (p *Penalty) reportFloors(b *learn.Batch, q, chances nn.Var) {
	var bounded, sum, known float32
	for i, v := range b.Returns {
		if unknown(v) {
			continue
		}
		sum, known = sum+v, known+1
		for j, value := range q.Row(i) {
			switch {
			case value >= v:
			case chances.Valid():
				bounded += chances.Row(i)[j]
			case j < p.samples:
				bounded += 1 / float32(p.samples)
			}
		}
	}
	b.Report("bounded", bounded/known) // with none known both are NaN, which is no measurement
	b.Report("floor", sum/known)
}
