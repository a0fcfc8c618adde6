package modelenv

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/target"
)

// shelf keeps models loaded between episodes, for an environment and its forks.
type shelf struct {
	options onnx.Options
	// task is the default model, the only one to which feed applies.
	task string
	feed feed.Options
	// spare is the number of models that stay loaded while no episode uses them.
	spare int

	mu     sync.Mutex
	models []*model // the most recently loaded last
	failed error    // from closing, for close to report
}

type model struct {
	task     string
	target   *onnx.Target
	first    target.State
	episodes int
}

// maxRemembered bounds the memory of a long training run. A state that was
// forgotten is costed again from the same kernel times.
const maxRemembered = 4096

func (s *shelf) load(ctx context.Context, start env.Start) (target.State, string, error) {
	task := cmp.Or(start.Task, s.task)
	s.mu.Lock()
	defer s.mu.Unlock()
	var m *model
	if i := slices.IndexFunc(s.models, func(m *model) bool { return m.task == task }); i >= 0 {
		m = s.models[i]
		s.models = slices.Delete(s.models, i, i+1)
		m.target.Forget(maxRemembered)
	} else {
		var err error
		if m, err = s.open(ctx, task); err != nil {
			return nil, "", err
		}
	}
	m.episodes++
	s.models = append(s.models, m)
	return m.first, task, nil
}

func (s *shelf) open(ctx context.Context, task string) (*model, error) {
	options := s.options
	name, inputs, err := parseTask(task)
	if err != nil {
		return nil, err
	}
	if options.Feed = inputs; task == s.task && name == task {
		options.Feed = s.feed
	}
	t, err := onnx.Open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	first, err := t.Load(ctx)
	if err == nil && t.Unrunnable() != nil {
		err = fault.Inputf("%s cannot be run, so it has no reward: %w; if it needs certain inputs, put --shape or --inputs after its name", task, t.Unrunnable())
	}
	if err == nil {
		// Every move implies the clean-up, whose gain would otherwise go to the first action.
		first, err = first.Apply(ctx, onnx.CleanUp)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return &model{task: task, target: t, first: first}, nil
}

func (s *shelf) release(first target.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := 0
	for _, m := range s.models {
		if m.first == first {
			m.episodes--
		}
		if m.episodes == 0 {
			idle++
		}
	}
	if idle > s.spare {
		i := slices.IndexFunc(s.models, func(m *model) bool { return m.episodes == 0 })
		s.failed = cmp.Or(s.failed, s.models[i].target.Close())
		s.models = slices.Delete(s.models, i, i+1)
	}
}

func (s *shelf) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.failed
	for _, m := range s.models {
		err = errors.Join(err, m.target.Close())
	}
	s.models = nil
	return err
}
