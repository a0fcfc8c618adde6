package model

import "github.com/burnish-rl/burnish/internal/nn"

// identifier is what a one-hot vector of the task adds to the first hidden layer
// (Kumar 2023, section 9.3.1). Each task's row is a parameter with its name, so
// there is always a spare slot for another.
type identifier []*nn.Param

const identifierName = "task"

// IdentifierName is the name of a task's row, in a network with TaskInput.
func (a *Architecture) IdentifierName(task int32) string {
	return identifierName + taskMark + a.Tasks[task]
}

// identifierDeviation is near that of the rest of the layer's input, so that the tasks differ from the first step.
const identifierDeviation = 0.5

func (b *builder) identifier(arch *Architecture) (rows identifier) {
	for task := range int32(len(arch.Tasks)) {
		rows = append(rows, b.table(arch.IdentifierName(task), 1, arch.Hidden[0], identifierDeviation))
	}
	return rows
}

func (id identifier) forward(t *nn.Tape, b *Batch) nn.Var {
	rows := make([]nn.Var, 0, 16)
	for _, p := range id {
		rows = append(rows, t.Use(p))
	}
	return t.Stack(rows...).Gather(b.Tasks)
}

// mean is the start of a new task, which then acts as the others do where they agree. Without tasks it is zero.
func (id identifier) mean(dst []float32) {
	clear(dst)
	for _, p := range id {
		for i, x := range p.Data {
			dst[i] += x / float32(len(id))
		}
	}
}
