package modelfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	// poolOutsideFrom is the size in bytes at which a file of its own costs less
	// than writing and parsing a weight for every candidate.
	poolOutsideFrom = 32 << 10
	// poolSlack is how many bytes of weights a pool keeps beyond its largest model's.
	poolSlack = 256 << 20
)

// Pool writes versions of a model to a scratch folder for ONNX Runtime to load.
// A large weight is written once, however many versions share it. A Pool is safe
// for concurrent use.
type Pool struct {
	scratch *atomicfile.Scratch

	mu      sync.Mutex
	weights map[[16]byte]*pooled
	bytes   int64 // of all weights
	largest int64 // of the weights of one model
	slack   int64
	clock   int
}

type pooled struct {
	name     string
	size     int64
	users    int
	lastUsed int
}

// NewPool makes a pool in parent, or with "" in the system's temporary folder,
// and removes the pools that killed runs left there.
func NewPool(parent string) (*Pool, error) {
	scratch, err := atomicfile.NewScratch(parent, "burnish-pool-")
	if err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w; set TMPDIR to a writable folder", err)
	}
	return &Pool{scratch: scratch, weights: map[[16]byte]*pooled{}, slack: poolSlack}, nil
}

// Dir is the scratch folder. Whatever else is put there goes when the pool does.
func (p *Pool) Dir() string { return p.scratch.Dir }

// Put writes a model. The file and its weights stay until release is called,
// which must not precede the end of the sessions that use it.
func (p *Pool) Put(m *graph.Model) (path string, release func(), err error) {
	weights, movable := movableWeights(m, poolOutsideFrom)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock++
	path = filepath.Join(p.Dir(), fmt.Sprintf("model-%d.onnx", p.clock))
	held, err := p.hold(weights)
	if err == nil {
		err = writeScratch(path, func(w io.Writer) error {
			return stream(w, m, func(t *tensor.Tensor) (extent, bool) {
				if !movable(t) {
					return extent{}, false
				}
				return extent{location: p.weights[t.Digest()].name}, true
			})
		})
	}
	drop := func() {
		_ = os.Remove(path)
		for _, w := range held {
			w.users--
		}
		p.evict()
	}
	if err != nil {
		drop()
		return "", nil, fmt.Errorf("writing a scratch copy of the model to %s: %w; free some space there or set TMPDIR to another folder", filepath.Dir(p.Dir()), atomicfile.Cause(err))
	}
	return path, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		drop()
	}), nil
}

// hold stores the weights that are new, and marks all as in use.
func (p *Pool) hold(weights []*tensor.Tensor) (held []*pooled, err error) {
	var total int64
	for _, t := range weights {
		w := p.weights[t.Digest()]
		if w == nil {
			w = &pooled{name: fmt.Sprintf("%x.data", t.Digest()), size: int64(len(t.Raw))}
			err := writeScratch(filepath.Join(p.Dir(), w.name), func(w io.Writer) error {
				_, err := w.Write(t.Raw)
				return err
			})
			if err != nil {
				return held, err
			}
			p.weights[t.Digest()] = w
			p.bytes += w.size
		}
		w.users++
		w.lastUsed = p.clock
		total += w.size
		held = append(held, w)
	}
	p.largest = max(p.largest, total)
	return held, nil
}

// evict removes the idle weights that were used longest ago, until the pool is within its bound.
func (p *Pool) evict() {
	if p.bytes <= p.largest+p.slack {
		return
	}
	byAge := func(a, b [16]byte) int { return cmp.Compare(p.weights[a].lastUsed, p.weights[b].lastUsed) }
	for _, digest := range slices.SortedFunc(maps.Keys(p.weights), byAge) {
		if w := p.weights[digest]; w.users == 0 && p.bytes > p.largest+p.slack && os.Remove(filepath.Join(p.Dir(), w.name)) == nil {
			delete(p.weights, digest)
			p.bytes -= w.size
		}
	}
}

// Close removes the scratch folder.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scratch.Close()
}

// writeScratch writes a file that need not outlast a power cut.
func writeScratch(path string, write func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, poolOutsideFrom)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
