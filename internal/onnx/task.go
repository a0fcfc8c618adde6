package onnx

import "github.com/burnish-rl/burnish/internal/objective"

// Task implements objective.State.
func (s *State) Task() objective.Task {
	return objective.Task{Objective: objective.Seconds, Machine: objective.Threads(s.target.runtime.Info().Threads)}
}
