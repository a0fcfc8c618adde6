package modelenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/target"
)

// shelf keeps models loaded between episodes. The environments of a process that
// load models alike share one, so that a state has one cost for all of them.
type shelf struct {
	options onnx.Options
	// spare is the number of models that stay loaded while no episode uses them.
	spare int

	key   string
	users int // guarded by shelves

	mu      sync.Mutex
	models  []*model // the most recently loaded last
	library string   // the runtime's, which may take a start of Python to find
	failed  error    // from closing, for close to report
}

type model struct {
	identity string
	target   *onnx.Target
	first    *visited
	episodes int
}

var shelves = struct {
	sync.Mutex
	open map[string]*shelf
}{open: map[string]*shelf{}}

// borrow returns a shelf, which the caller must give back.
func borrow(options onnx.Options, spare int) *shelf {
	plain := options
	plain.Rules = nil
	key := fmt.Appendf(nil, "%#v %d", plain, spare)
	for _, r := range options.Rules {
		key = fmt.Appendf(key, " %q %q", r.Name, r.Doc)
	}
	shelves.Lock()
	defer shelves.Unlock()
	s := shelves.open[string(key)]
	if s == nil {
		s = &shelf{options: options, spare: spare, key: string(key)}
		shelves.open[s.key] = s
	}
	s.users++
	return s
}

func (s *shelf) giveBack() error {
	shelves.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(shelves.open, s.key)
	}
	shelves.Unlock()
	if !last {
		return nil
	}
	return s.close()
}

// maxRemembered bounds the memory of a long training run. A state that was
// forgotten is costed again from the same kernel times.
const maxRemembered = 4096

func (s *shelf) load(ctx context.Context, task Task) (target.State, error) {
	identity := task.identity()
	s.mu.Lock()
	defer s.mu.Unlock()
	var m *model
	if i := slices.IndexFunc(s.models, func(m *model) bool { return m.identity == identity }); i >= 0 {
		m = s.models[i]
		s.models = slices.Delete(s.models, i, i+1)
		m.target.Forget(maxRemembered)
	} else {
		t, first, err := s.open(ctx, task)
		if err != nil {
			return nil, err
		}
		m = &model{identity: identity, target: t, first: remembering(first, memoBytes)}
	}
	m.episodes++
	s.models = append(s.models, m)
	return m.first, nil
}

func (s *shelf) open(ctx context.Context, task Task) (*onnx.Target, *onnx.State, error) {
	options := s.options
	options.Feed, options.Runtime.Library = task.Options, s.library
	t, err := onnx.Open(ctx, task.Model, options)
	if err != nil {
		return nil, nil, err
	}
	first, err := t.Load(ctx)
	if err == nil && t.Unrunnable() != nil {
		err = fault.Inputf("%s cannot be run, so it has no reward: %w; if it needs certain inputs, put --shape or --inputs after its name", task.Model, t.Unrunnable())
	}
	if err == nil {
		// Every move implies the clean-up, whose gain would otherwise go to the first action.
		first, err = first.Apply(ctx, onnx.CleanUp)
	}
	if err != nil {
		return nil, nil, errors.Join(err, t.Close())
	}
	s.library = t.Machine().Library
	return t, first.(*onnx.State), nil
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
