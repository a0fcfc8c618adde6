package search

import (
	"errors"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/target"
)

type onMachine struct {
	toy
	machine string
}

func (s onMachine) Task() objective.Task {
	return objective.Task{Objective: objective.Bytes, Machine: s.machine}
}

func TestASearchChoosesThePolicysTask(t *testing.T) {
	observation, pad := env.Space{Name: "taken", Kind: env.KindScalar}, target.Move{Name: "pad"}
	spaces, err := model.NewSpaces(observation, env.Space{Kind: env.KindDiscrete, N: 2, Labels: []string{"pad", "stop"}})
	if err != nil {
		t.Fatal(err)
	}
	lens, err := NewLens("toy-v0", target.EnvConfig{Actions: []string{"pad"}, Stop: "stop", Observations: []env.Space{observation}},
		func(s target.State) target.State { return counting{s.(onMachine).toy} }, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Each task's head values every move at that task's number.
	rate := func(machine string, tasks ...string) (float64, error) {
		arch := model.DefaultArchitecture(spaces, model.QValues)
		arch.Tasks = tasks
		actor, err := model.NewNetwork(spaces, arch, nil)
		if err != nil {
			t.Fatal(err)
		}
		for i, task := range tasks {
			actor.Params.Lookup("head:" + task + ".bias").Data[0] = float32(i + 1)
		}
		guide, err := (&Policy{Policy: &policy.Policy{Actor: actor, Scalers: model.NewScalers(spaces, model.ScaleNone)}}).Guide(lens)
		if err != nil {
			return 0, err
		}
		scores, err := guide.Rate(t.Context(), onMachine{start(option{move: pad}), machine}, []target.Move{pad})
		if err != nil {
			return 0, err
		}
		return scores[0], nil
	}
	for machine, want := range map[string]float64{"x86-64": 2, "arm": 3} {
		if got, err := rate(machine, "instructions/arm", "bytes/x86-64", "bytes/arm"); got != want {
			t.Errorf("for %s the score is %v, want %v: %v", machine, got, want, err)
		}
	}
	if got, err := rate("riscv", "bytes/arm"); got != 1 {
		t.Errorf("a policy of one task serves all, and gave %v, %v", got, err)
	}
	for says, tasks := range map[string][]string{
		`no task "bytes/riscv", which this search is, but only bytes/x86-64, bytes/arm`: {"bytes/x86-64", "bytes/arm"},
		"for the tasks a.c, b.c, and a search needs one such as":                        {"a.c", "b.c"},
	} {
		if _, err := rate("riscv", tasks...); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
