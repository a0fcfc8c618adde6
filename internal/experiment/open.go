package experiment

import (
	"context"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/learn/rollout"
	"github.com/burnish-rl/burnish/internal/report"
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

// NeedReward refuses an environment whose reward is switched off.
func (o *Opened) NeedReward() error { return o.stage.needReward() }

// Bind returns the agent with which p would play a source here, whether its actions are
// Greedy or Sampled, and notes on how the environment differs from that of its training.
func (o *Opened) Bind(ctx context.Context, p Play, source *agent.Source) (a rollout.Agent, actions string, notes []string, err error) {
	var r report.Evaluation
	a, err = p.bindFirst(ctx, o.stage, source, &r)
	return a, r.Actions, r.Notes, err
}
