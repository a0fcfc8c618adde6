package combo

import (
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// rollouts replaces the last rows of each batch by steps of the model. They are made
// afresh, so they follow the current policy, and a checkpoint needs no buffer of them.
type rollouts struct {
	*ensemble
	actor           *model.Network
	logged, horizon int
	uniform         bool
	gamma           float32

	// running holds the states of the rollouts that go side by side.
	running model.Batch
}

// mix makes the batch one of d_f. The logged state of a row is a rollout's start, unless one goes on there.
func (r *rollouts) mix(b *learn.Batch) {
	elites := r.best()
	b.Report("model_error", r.meanError(elites, stepError))
	b.Report("model_end_error", r.meanError(elites, endError))
	if r.masked.Data[0] != 0 {
		b.Report("model_mask_error", r.meanError(elites, maskError))
	}
	rows, size := b.States.Rows, r.spaces.ActionSize()
	// Row i goes on in row i+lanes, so that no rollout is longer than the horizon.
	lanes := (rows - r.logged + r.horizon - 1) / r.horizon
	for from := r.logged; from < rows; from += lanes {
		to := min(from+lanes, rows)
		r.running.Slice(&b.States, from, to)
		columns, actions := b.Columns[from:to], b.Actions[from*size:to*size]
		r.act(b, columns, actions)
		member := r.members[elites[b.Rand.IntN(len(elites))]]
		s := r.sample(member, r.input(b.Tape, &r.running, columns, actions), b.Rand)
		for i := range to - from {
			row, mask, task := from+i, s.maskOf(i), r.running.Tasks[i]
			b.NextStates.SetRow(row, s.next.Row(i), mask, task)
			b.Rewards[row], b.Discounts[row], b.Returns[row] = s.rewards[i], r.gamma, float32(math.NaN())
			if s.ended[i] {
				b.Discounts[row] = 0
			} else if row+lanes < rows {
				b.States.SetRow(row+lanes, s.next.Row(i), mask, task)
			}
		}
	}
}

func (s *imagined) maskOf(row int) []bool {
	width := len(s.mask) / len(s.ended)
	return s.mask[row*width : (row+1)*width]
}

// act is the rollout policy μ. An actor of Q-values takes its best action.
func (r *rollouts) act(b *learn.Batch, columns []int32, actions []float32) {
	switch continuous := r.spaces.Continuous(); {
	case r.uniform && continuous:
		for i := range actions {
			actions[i] = 2*b.Rand.Float32() - 1
		}
	case r.uniform:
		for i := range columns {
			columns[i] = model.RandomColumn(&r.running, i, b.Rand)
		}
	case continuous:
		drawn, _ := r.actor.Encode(b.Tape, &r.running).Gaussian().Sample(b.Rand)
		copy(actions, drawn.Data())
	default:
		r.actor.Encode(b.Tape, &r.running).Greedy(columns)
	}
}
