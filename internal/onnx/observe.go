package onnx

import (
	"context"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Observe implements target.State.
func (s *State) Observe(_ context.Context, space string) (env.Observation, error) {
	return env.Observation{}, fault.Inputf("an ONNX model has no observation %q", space)
}
