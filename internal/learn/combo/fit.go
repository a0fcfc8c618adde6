package combo

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/nn"
)

const (
	// A fifth of the steps is held out, up to the 1000 of appendix C.8.1.
	heldOutShare, mostHeldOut = 5, 1000
	fitBatch                  = 128
	fitRate, fitDecay         = 0.003, 0.01
	// validations is how often a member's weights are considered for keeping.
	validations = 20
	// poorError is the held-out error above which a model explains less than half of what happens.
	poorError = 0.5
)

// fit trains each member by maximum likelihood, and keeps the weights with which its held-out error was least.
func (e *ensemble) fit(ctx context.Context, data *learn.Transitions, steps int) error {
	if data.Len() < heldOutShare {
		return fault.Inputf("combo needs --data with at least %d steps to learn its model from, and has %d", heldOutShare, data.Len())
	}
	order := make([]int32, data.Len())
	for i := range order {
		order[i] = int32(i)
	}
	data.Rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	e.measure(data, order)
	heldOut := order[:min(len(order)/heldOutShare, mostHeldOut)]
	for i := range e.members {
		if err := e.fitMember(ctx, i, data, order[len(heldOut):], heldOut, steps); err != nil {
			return err
		}
	}
	miss := e.meanError(e.best(), stepError)
	if data.Note("the model's error on %d held-out steps is %.2g, where 1 is that of a constant guess", len(heldOut), miss); miss > poorError {
		data.Note("the model predicts little of these steps; unless they are mostly chance, give more --model-steps, a higher --data-share, or use cql")
	}
	return nil
}

// changes has each step's targets, before they are standardized.
func (e *ensemble) changes(data *learn.Transitions) nn.Var {
	targets := data.Tape.Zeros(data.States.Rows, e.targets())
	now, next := data.Const(data.States.Vectors()), data.Const(data.NextStates.Vectors())
	for i, reward := range data.Rewards {
		row := targets.Row(i)
		for j, column := range e.numbers {
			row[j] = next.Row(i)[column] - now.Row(i)[column]
		}
		row[len(e.numbers)] = reward
	}
	return targets
}

// measure finds the targets' moments and the bounds. A reward stays within those of the
// data. A state may leave them by their own width, and so cannot run away in a long rollout.
func (e *ensemble) measure(data *learn.Transitions, steps []int32) {
	n, reward := e.targets(), len(e.numbers)
	sums, squares := make([]float64, n), make([]float64, n)
	low, high := slices.Repeat([]float32{math.MaxFloat32}, n), slices.Repeat([]float32{-math.MaxFloat32}, n)
	for part := range slices.Chunk(steps, mostHeldOut) {
		data.Gather(part)
		targets, now := e.changes(data), data.Const(data.States.Vectors())
		for i := range part {
			for j, x := range targets.Row(i) {
				sums[j], squares[j] = sums[j]+float64(x), squares[j]+float64(x)*float64(x)
				from, to := x, x
				if j != reward {
					from = now.Row(i)[e.numbers[j]]
					to += from
				}
				low[j], high[j] = min(low[j], from, to), max(high[j], from, to)
			}
		}
		if data.NextStates.Mask != nil {
			e.masked.Data[0] = 1
		}
	}
	for j := range n {
		mean := sums[j] / float64(len(steps))
		// What is left of a constant after rounding is no spread.
		if variance := squares[j]/float64(len(steps)) - mean*mean; variance > 1e-9*mean*mean {
			e.spread.Data[j] = float32(math.Sqrt(variance))
		}
		margin := high[j] - low[j]
		if j == reward {
			margin = 0
		}
		e.center.Data[j], e.low.Data[j], e.high.Data[j] = float32(mean), low[j]-margin, high[j]+margin
	}
}

func (e *ensemble) fitMember(ctx context.Context, index int, data *learn.Transitions, training, heldOut []int32, steps int) error {
	m := e.members[index]
	adam := nn.NewAdam(nn.AdamConfig{Rate: nn.CosineRate(fitRate, 0, int64(steps)), WeightDecay: fitDecay, MaxNorm: 10}, m.params)
	batch, best, kept := make([]int32, fitBatch), []float32(nil), e.errors.Data[index*errorKinds:][:errorKinds]
	for step := 1; step <= steps; step++ {
		for i := range batch {
			batch[i] = training[data.Rand.IntN(len(training))]
		}
		data.Gather(batch)
		e.compare(m, data).loss().Backward()
		if _, err := adam.Step(); err != nil {
			return fmt.Errorf("%w in the dynamics model: %w", learn.ErrDiverged, err)
		}
		if step%max(steps/validations, 1) == 0 || step == steps {
			data.Gather(heldOut)
			if errors := e.compare(m, data).errors(); best == nil || errors[stepError]+errors[endError]+errors[maskError] <= kept[stepError]+kept[endError]+kept[maskError] {
				best = append(best[:0], m.params.Data()...)
				copy(kept, errors[:])
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	copy(m.params.Data(), best)
	return nil
}

// comparison is a member's predictions beside what happened.
type comparison struct {
	prediction
	// miss is the standardized targets less their means, and 0 for those that never vary, which varying leaves out.
	miss    nn.Var
	varying int
	// choices are the one-hot parts of the next states.
	choices []nn.Var
	// logits are those of the end and, if the data has masks, of the legal actions. outcomes are 0 or 1.
	logits, outcomes nn.Var
}

func (e *ensemble) compare(m *member, data *learn.Transitions) comparison {
	t := data.Tape
	input, next := e.input(t, &data.States, data.Columns, data.Actions), data.Const(data.NextStates.Vectors())
	c := comparison{prediction: e.predict(m, input), logits: m.outcome.Forward(t.Concat(input, next))}
	scale, varies := t.Zeros(1, e.targets()), t.Zeros(1, e.targets())
	for j, spread := range e.spread.Data {
		if spread > 0 {
			scale.Data()[j], varies.Data()[j] = 1/spread, 1
			c.varying++
		}
	}
	c.miss = e.changes(data).Sub(t.Const(1, e.targets(), e.center.Data)).Mul(scale).Sub(c.mean).Mul(varies)
	for _, part := range e.choices {
		c.choices = append(c.choices, next.SliceCols(part.Column, part.Column+part.Size))
	}
	if e.masked.Data[0] == 0 {
		c.logits = c.logits.SliceCols(0, 1)
	}
	c.outcomes = t.Zeros(c.logits.Rows(), c.logits.Cols())
	for i, ended := range data.Ended {
		row, mask := c.outcomes.Row(i), data.NextStates.Mask
		for j := range row {
			if j == 0 && ended || j > 0 && (mask == nil || mask[i*data.NextStates.Width+j-1]) {
				row[j] = 1
			}
		}
	}
	return c
}

// loss is the negative log-likelihood of a step. Each Gaussian's is weighed by its deviation, or
// else the targets that are already well known would drown the others (Seitzer et al. 2022).
func (c comparison) loss() nn.Var {
	each := c.miss.Mul(c.logStd.Neg().Exp()).Square().Scale(0.5).Add(c.logStd).Mul(c.logStd.Detach().Exp()).RowSum()
	for k, choice := range c.choices {
		each = each.Sub(c.logProbs[k].Mul(choice).RowSum())
	}
	return each.Add(c.logits.Softplus().Sub(c.logits.Mul(c.outcomes)).RowSum()).Mean()
}

// errors are mean squares. Those of the step are over each number, one-hot part and the reward, relative to its variance.
func (c comparison) errors() (errors [errorKinds]float32) {
	sum, count := c.miss.Square().RowSum().Mean().Item(), c.varying
	for k, choice := range c.choices {
		if variance := 1 - choice.ColMean().Square().Sum().Item(); variance > 1e-6 {
			sum, count = sum+c.logProbs[k].Exp().Sub(choice).Square().RowSum().Mean().Item()/variance, count+1
		}
	}
	errors[stepError] = sum / float32(max(count, 1))
	outcomes := c.logits.Sigmoid().Sub(c.outcomes).Square().ColMean()
	if errors[endError] = outcomes.Data()[0]; outcomes.Cols() > 1 {
		errors[maskError] = outcomes.SliceCols(1, outcomes.Cols()).Mean().Item()
	}
	return errors
}
