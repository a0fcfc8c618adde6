package modelenv

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
	"github.com/burnish-rl/burnish/target"
)

const (
	// memoBytes bounds what is kept of one model's states.
	memoBytes = 96 << 20
	// bytesPerWeight stands for a state's nodes and observation, which grow as its weights do.
	bytesPerWeight, bytesPerState = 256, 32 << 10
)

// memo keeps the states that were last reached from a model's first. They are
// found by their path and not by their hash, since the order of a state's sites
// and its recipe depend on the path.
type memo struct {
	limit int64

	mu      sync.Mutex
	states  *simplelru.LRU[edge, *visited]
	holders map[*tensor.Tensor]int
	bytes   int64
	serial  uint64
}

type edge struct {
	from uint64
	move target.Move
}

// visited is a state that works out its moves and its graph only once.
type visited struct {
	*onnx.State
	memo   *memo
	serial uint64

	mu    sync.Mutex
	moves []target.Move
	graph *env.Graph
}

// remembering returns a first state whose successors are kept, up to limit bytes beyond its own.
func remembering(first *onnx.State, limit int64) *visited {
	m := &memo{limit: limit, holders: map[*tensor.Tensor]int{}}
	m.states, _ = simplelru.NewLRU(math.MaxInt32, func(_ edge, v *visited) { m.count(v.State, -1) }) // only the size can be wrong
	m.count(first, 1)
	m.bytes = 0
	return &visited{State: first, memo: m}
}

// count adds or takes away a state's bytes. A weight counts once, however many states hold it.
func (m *memo) count(s *onnx.State, sign int) {
	bytes := bytesPerState
	for _, w := range s.Weights() {
		before := m.holders[w]
		if m.holders[w] += sign; before+sign == 0 {
			delete(m.holders, w)
		}
		if bytes += bytesPerWeight; before == 0 || before+sign == 0 {
			bytes += len(w.Raw)
		}
	}
	m.bytes += int64(sign * bytes)
}

func (m *memo) find(e edge) (*visited, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.states.Get(e)
}

func (m *memo) keep(e edge, s *onnx.State) *visited {
	m.mu.Lock()
	defer m.mu.Unlock()
	if v, ok := m.states.Get(e); ok {
		return v
	}
	m.serial++
	v := &visited{State: s, memo: m, serial: m.serial}
	m.states.Add(e, v)
	for m.count(s, 1); m.bytes > m.limit; {
		m.states.RemoveOldest()
	}
	return v
}

// Apply implements target.State.
func (v *visited) Apply(ctx context.Context, move target.Move) (target.State, error) {
	e := edge{v.serial, move}
	if next, ok := v.memo.find(e); ok {
		return next, nil
	}
	next, err := v.State.Apply(ctx, move)
	if err != nil {
		return nil, err
	}
	return v.memo.keep(e, next.(*onnx.State)), nil
}

// Moves implements target.State.
func (v *visited) Moves(ctx context.Context) (_ []target.Move, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.moves == nil {
		v.moves, err = v.State.Moves(ctx)
	}
	return v.moves, err
}

// Observe implements target.State.
func (v *visited) Observe(ctx context.Context, space string) (o env.Observation, err error) {
	if space != onnx.GraphObservation {
		return v.State.Observe(ctx, space)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.graph == nil {
		o, err = v.State.Observe(ctx, space)
		v.graph = o.Graph
	}
	return env.Observation{Graph: v.graph}, err
}
