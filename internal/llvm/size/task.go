package size

import (
	"context"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/internal/objective"
)

// Task implements objective.State. Thumb's machine is "arm".
func (s *State) Task() objective.Task {
	task := objective.Task{Objective: objective.Bytes}
	if file := s.t.original.file; file != nil {
		task.Machine = file.Machine
	}
	return task
}

// Instructions counts those of the IR that goes to the back end. A state that has no Cost has no count.
func (s *State) Instructions(ctx context.Context) (int, error) {
	t := s.t
	if t.pool == nil {
		return 0, fault.Inputf("counting instructions needs libLLVM, and this clang has none beside it; `burnish setup llvm` installs both")
	}
	b, err := s.build(ctx)
	if err != nil {
		return 0, err
	}
	job := transform.Job{Bitcode: b.module}
	if b.module == nil { // clang alone made the baseline
		job = t.job(s.recipe)
	}
	job.Count = true
	reply, err := t.do(ctx, job)
	if err != nil {
		return 0, err
	}
	return reply.Instructions, nil
}
