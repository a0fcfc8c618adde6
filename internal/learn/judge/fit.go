package judge

import (
	"context"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// FitSteps is the number of gradient steps in one evaluation.
func (l *Log) FitSteps() int {
	switch {
	case l.options.Steps > 0:
		return l.options.Steps
	case l.spaces.HasGraph():
		return 600
	case l.spaces.HasImage():
		return 2000
	}
	return 8000
}

// config is a run of the training loop on the log, with small networks and the rewards as they are.
func (l *Log) config(name string, steps int, build func(*learn.Learner) error) learn.Config {
	a := &learn.Algorithm{Name: name, Settings: learn.ReplaySettings(), Build: build}
	a.OfflineDefaults()
	a.Default("unit-rewards", false)
	a.Default("hidden", "64,64", learn.For(learn.Images, "64"))
	a.Default("learning-rate", 0.004)
	a.Default("graph-rounds", 2)
	a.Default("graph-width", 16)
	return learn.Config{
		Algorithm: a, Data: []learn.Data{l.data}, Steps: int64(steps), Seed: l.options.Seed, Threads: l.options.Threads,
		Settings: map[string]string{
			"gamma": decimal(l.options.Gamma), "time-limit": strconv.Itoa(l.options.TimeLimit), "drop-last": strconv.FormatBool(l.options.DropLast),
		},
	}
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// weighted is the mean of a loss in which each step counts as much as its episode.
func (l *Log) weighted(b *learn.Batch, loss nn.Var, weight func(episode int) float32) nn.Var {
	weights := b.Tape.Floats(len(b.Slots))
	for i, row := range b.Slots {
		weights[i] = weight(l.episodeOf(row))
	}
	return loss.Mul(b.Const(weights)).Mean()
}

// view is a network's encoding of some states. The first is number at of those that were asked for.
type view struct {
	model.Features
	batch   *model.Batch
	scalers *model.Scalers
	at      int
	// rules is the number of discrete actions, without their sites.
	rules int
}

// look runs a network on all the states, a batch at a time.
func look(ctx context.Context, net *model.Network, scalers *model.Scalers, states *model.States, see func(view)) error {
	const size = 32
	var batch model.Batch
	tape, slots := nn.NewTape(), make([]int32, states.Len())
	for i := range slots {
		slots[i] = int32(i)
	}
	for some := range slices.Chunk(slots, size) {
		if err := ctx.Err(); err != nil {
			return err
		}
		tape.Reset()
		tape.SetGrad(false)
		batch.Gather(states, some, scalers)
		see(view{net.Encode(tape, &batch), &batch, scalers, int(some[0]), net.Spaces.Action.N})
	}
	return nil
}

// valueOf gives a critic's value of one action in each row.
func valueOf(f model.Features, batch *model.Batch, scaler *model.ActionScaler, action func(i int) env.Action) nn.Var {
	tape := f.State.Tape()
	if size := len(scaler.Low); size > 0 {
		units := tape.Zeros(batch.Rows, size)
		for i := range batch.Rows {
			scaler.FromEnv(units.Row(i), action(i).Floats)
		}
		q, _ := f.ActionValue(units)
		return q
	}
	columns := tape.Ints(batch.Rows)
	for i := range columns {
		columns[i] = max(batch.Column(i, action(i)), 0) // where nothing is legal, any will do
	}
	return f.Q().Pick(columns)
}
