package modelenv

import (
	"os"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx"
	toy "github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/target"
)

func stateOf(e env.Env) target.State {
	adapter, _ := env.As[*target.Env](e)
	return adapter.State()
}

func TestEnvironmentsShareModelsAndStates(t *testing.T) {
	t.Parallel()
	path := toy.Save(t, toy.Model(1, toy.Waste))
	a, b := open(t, toyRules, nil), open(t, toyRules, env.Options{"reward": "time-share"})
	for _, e := range []env.Env{a, b} {
		reset(t, e, path)
		take(t, e, dropWaste, 0)
	}
	if stateOf(a) != stateOf(b) {
		t.Error("one move led to two states")
	}
	must(t, a.Close())
	if step := reset(t, b, path); !step.Mask.Legal[dropWaste] {
		t.Errorf("after the other was closed: %v", step.Mask)
	}
	must(t, os.Rename(toy.Save(t, toy.Model(1)), path))
	if step := reset(t, b, path); step.Mask.Legal[dropWaste] {
		t.Error("a model that was replaced is still in use")
	}
}

func TestRememberedStatesAreBounded(t *testing.T) {
	t.Parallel()
	e := open(t, toyRules, nil)
	reset(t, e, toy.Save(t, toy.Model(1, toy.Waste, turnedWaste)))
	first := remembering(stateOf(e).(*visited).State, 2*bytesPerState)
	moves, err := first.Moves(t.Context())
	must(t, err)
	apply := func(i int) target.State {
		next, err := first.Apply(t.Context(), moves[i])
		must(t, err)
		_, err = next.Observe(t.Context(), onnx.GraphObservation)
		must(t, err)
		return next
	}
	old, recent := apply(1), apply(2)
	if apply(2) != recent || apply(1) == old || apply(1).Hash() != old.Hash() {
		t.Errorf("there is room for one state, and %d are kept", first.memo.states.Len())
	}
	if first.memo.states.Purge(); first.memo.bytes != 0 {
		t.Errorf("%d bytes are counted for no state", first.memo.bytes)
	}
}
