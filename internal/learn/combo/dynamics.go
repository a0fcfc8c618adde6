package combo

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// The soft bounds of a member's log deviation, in deviations of the data (Chua et al. 2018).
const minLogStd, maxLogStd = -6, 0.5

// ensemble is the probabilistic dynamics model of appendix C.8.1, on scaled observations
// and rewards. All that it learns is in parameters, so that a checkpoint holds it.
type ensemble struct {
	spaces  *model.Spaces
	tasks   int
	members []*member
	elites  int

	// numbers are the vector's columns that are not one-hot. The targets are their changes, and then the reward.
	numbers []int
	choices []model.Part

	summary *nn.Params
	// center and spread standardize the targets. low and high bound the numbers and the reward.
	center, spread, low, high *nn.Param
	// errors has a member's held-out errors in each row, and masked is 1 if the data has masks.
	errors, masked *nn.Param
}

// The columns of ensemble.errors.
const (
	stepError = iota
	endError
	maskError
	errorKinds
)

// member is one model. Its second network sees the next state that was drawn, so that the end and the mask suit it.
type member struct {
	params *nn.Params
	// step gives the targets' means and log deviations, and the logits of each one-hot part.
	step *nn.MLP
	// outcome gives the logits of the episode's end, and of each action's being legal.
	outcome *nn.MLP
}

func newEnsemble(l *learn.Learner) *ensemble {
	e := &ensemble{spaces: l.Spaces, tasks: len(l.Actor.Arch.Tasks), elites: min(l.Int("elites"), l.Int("models")), summary: l.Parameters()}
	logits := 0
	for _, p := range l.Spaces.Parts {
		if p.Form == model.OneHot {
			e.choices, logits = append(e.choices, p), logits+p.Size
			continue
		}
		for i := range p.Size {
			e.numbers = append(e.numbers, p.Column+i)
		}
	}
	row := func(name string) *nn.Param { return e.summary.New(name, 1, e.targets(), nil) }
	e.center, e.spread, e.low, e.high = row("center"), row("spread"), row("low"), row("high")
	e.errors, e.masked = e.summary.New("errors", l.Int("models"), errorKinds, nil), e.summary.New("masked", 1, 1, nil)

	hidden, in := l.Sizes("model-hidden"), l.Spaces.Columns+e.choicesOfAction()+l.Spaces.ActionSize()+e.tasks
	for range l.Int("models") {
		params := l.Parameters()
		mlp := func(name string, sizes ...[]int) *nn.MLP {
			return nn.NewMLP(params, name, slices.Concat(sizes...), nn.ReLU, nn.FanIn(), nn.FanIn())
		}
		e.members = append(e.members, &member{
			params:  params,
			step:    mlp("step", []int{in}, hidden, []int{2*e.targets() + logits}),
			outcome: mlp("outcome", []int{in + l.Spaces.Columns}, hidden[:1], []int{1 + e.choicesOfAction()}),
		})
	}
	return e
}

func (e *ensemble) targets() int { return len(e.numbers) + 1 }

// choicesOfAction is 0 for continuous actions.
func (e *ensemble) choicesOfAction() int {
	if e.spaces.Continuous() {
		return 0
	}
	return e.spaces.Action.N
}

// best lists the elites: the members with the least held-out error.
func (e *ensemble) best() []int {
	order := make([]int, len(e.members))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(e.error(a, stepError), e.error(b, stepError)) })
	return order[:e.elites]
}

func (e *ensemble) error(member, kind int) float32 { return e.errors.Data[member*errorKinds+kind] }

// meanError is that of the elites.
func (e *ensemble) meanError(elites []int, kind int) (mean float32) {
	for _, i := range elites {
		mean += e.error(i, kind) / float32(len(elites))
	}
	return mean
}

// input joins each state with its action and its task.
func (e *ensemble) input(t *nn.Tape, states *model.Batch, columns []int32, actions []float32) nn.Var {
	x := t.Const(states.Rows, e.spaces.Columns, states.Vectors())
	var action nn.Var
	if e.spaces.Continuous() {
		action = t.Const(states.Rows, e.spaces.ActionSize(), actions)
	} else {
		action = oneHot(t, columns, e.spaces.Action.N)
	}
	if e.tasks == 0 {
		return t.Concat(x, action)
	}
	return t.Concat(x, action, oneHot(t, states.Tasks, e.tasks))
}

func oneHot(t *nn.Tape, indices []int32, n int) nn.Var {
	v := t.Zeros(len(indices), n)
	for i, index := range indices {
		v.Row(i)[index] = 1
	}
	return v
}

// prediction is a member's distribution of what follows each state and action.
type prediction struct {
	mean, logStd nn.Var
	// logProbs has those of each one-hot part.
	logProbs []nn.Var
}

func (e *ensemble) predict(m *member, input nn.Var) prediction {
	out, n := m.step.Forward(input), e.targets()
	logStd := out.SliceCols(n, 2*n).Neg().Shift(maxLogStd).Softplus().Neg().Shift(maxLogStd)
	p := prediction{mean: out.SliceCols(0, n), logStd: logStd.Shift(-minLogStd).Softplus().Shift(minLogStd)}
	at := 2 * n
	for _, part := range e.choices {
		p.logProbs, at = append(p.logProbs, out.SliceCols(at, at+part.Size).LogSoftmax(nil)), at+part.Size
	}
	return p
}

// imagined is a step of the model from each of several states. It lasts until the tape is reset.
type imagined struct {
	next    nn.Var
	rewards []float32
	ended   []bool
	// mask is nil if the data has none.
	mask []bool
}

// sample draws the next states and whether they end the episode. The reward is its mean, which has the same expected backup.
func (e *ensemble) sample(m *member, input nn.Var, rng *rand.Rand) imagined {
	t, rows, p := input.Tape(), input.Rows(), e.predict(m, input)
	s := imagined{next: t.Zeros(rows, e.spaces.Columns), rewards: t.Floats(rows), ended: t.Bools(rows)}
	deviation := p.logStd.Exp()
	for i := range rows {
		mean, now, next := p.mean.Row(i), input.Row(i), s.next.Row(i)
		target := func(j int, from, standard float32) float32 {
			return min(max(from+e.center.Data[j]+e.spread.Data[j]*standard, e.low.Data[j]), e.high.Data[j])
		}
		for j, column := range e.numbers {
			next[column] = target(j, now[column], mean[j]+deviation.Row(i)[j]*float32(rng.NormFloat64()))
		}
		s.rewards[i] = target(len(e.numbers), 0, mean[len(e.numbers)])
	}
	for k, part := range e.choices {
		drawn := t.Ints(rows)
		model.SampleColumns(drawn, p.logProbs[k], nil, rng)
		for i, choice := range drawn {
			s.next.Row(i)[part.Column+int(choice)] = 1
		}
	}
	chances := m.outcome.Forward(t.Concat(input, s.next)).Sigmoid()
	if e.masked.Data[0] != 0 {
		s.mask = t.Bools(rows * e.spaces.Action.N)[:0]
	}
	for i := range rows {
		s.ended[i] = rng.Float32() < chances.Row(i)[0]
		if legal := chances.Row(i)[1:]; s.mask != nil {
			// The likeliest action is always legal, since a dead end is learned as an end.
			least := min(slices.Max(legal), 0.5)
			for _, chance := range legal {
				s.mask = append(s.mask, !(chance < least))
			}
		}
	}
	return s
}
