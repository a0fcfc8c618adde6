package experiment

import (
	"context"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/capability"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// Opened is a Setup that has been checked, for a tool that plays its own episodes.
type Opened struct {
	report.Environment
	// First is an environment that the caller must close.
	First env.Env
	// Tasks has each dataset's programs in its place, unless they are too many to list.
	Tasks []string

	stage *stage
}

// Open makes the environment and chooses the tasks.
func (s Setup) Open(ctx context.Context) (*Opened, error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return &Opened{st.Environment, st.first, st.tasks, st}, nil
}

// Family says what the environment's options and tasks mean.
func (o *Opened) Family() guard.Family { return FamilyOf(o.stage.entry) }

// FamilyOf tells the built-in environments apart.
func FamilyOf(entry env.Entry) guard.Family {
	_, dreamt := dream.File(entry.Name)
	switch {
	case gym.Names(entry.Name):
		return guard.Foreign
	case entry.Name == modelenv.Name:
		return guard.ONNX
	case hasOption(entry, "clang"):
		return guard.LLVM
	case dreamt, slices.ContainsFunc(tasks.Entries(), func(e env.Entry) bool { return e.Name == entry.Name }):
		return guard.Closed
	}
	return guard.Foreign
}

// Timed reports whether the environment measures time, so that its steps belong to one machine.
func (o *Opened) Timed() bool { return o.Family() != guard.Foreign && !o.First.Spec().Deterministic }

// Tools names the compiler or the runtime that this machine gives a family, and is empty for one that needs neither.
func Tools(ctx context.Context, family guard.Family, options env.Options) (string, error) {
	switch family {
	case guard.LLVM:
		clang, err := toolchain.Find(ctx, options["clang"])
		if err != nil {
			return "", err
		}
		return capability.NativeLLVM(clang), nil
	case guard.ONNX:
		runtime, err := ort.Start(ctx, ort.Options{Binary: options["worker"]})
		if err != nil {
			return "", err
		}
		defer runtime.Close()
		return capability.ORT(runtime.Info()), nil
	}
	return "", nil
}

// NeedReward refuses an environment whose reward is switched off.
func (o *Opened) NeedReward() error { return o.stage.needReward() }

// Bind returns the agent with which p would play a source here, whether its actions are
// Greedy or Sampled, and notes on how the environment differs from that of its training.
func (o *Opened) Bind(ctx context.Context, p Play, source *agent.Source) (a rollout.Agent, actions string, notes []string, err error) {
	var r report.Evaluation
	a, err = p.bindFirst(ctx, o.stage, source, &r)
	return a, r.Actions, r.Notes, err
}
