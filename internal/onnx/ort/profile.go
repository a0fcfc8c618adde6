package ort

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// Save says whether and how a profiled session saves the graph that it runs.
type Save int

const (
	// SaveNothing saves no graph.
	SaveNothing Save = iota
	// SaveChanged copies the weights that were inline or that ONNX Runtime
	// changed. External ones stay references, at no cost.
	SaveChanged
	// SaveApart copies all large weights to a file of their own, which is
	// several times cheaper per byte.
	SaveApart
)

const (
	graphFile = "optimized.onnx"
	// smallWeight is the size in bytes from which SaveApart moves a weight out.
	smallWeight = 1024
)

// Profiled is a session that records every kernel it runs.
type Profiled struct {
	*Session
	scratch *atomicfile.Scratch
}

// Profile opens a fully optimized session that records its runs. A provider
// that compiles parts of the graph refuses any Save but SaveNothing.
func (r *Runtime) Profile(ctx context.Context, path string, save Save) (*Profiled, error) {
	scratch, err := atomicfile.NewScratch("", "burnish-profile-")
	if err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w; set TMPDIR to a writable folder", err)
	}
	s, err := r.open(ctx, model{Path: path, Scratch: scratch.Dir, Save: save})
	if err != nil {
		_ = scratch.Close() // the failure to load matters more
		return nil, err
	}
	return &Profiled{s, scratch}, nil
}

// GraphPath names the saved graph, an ONNX file that lasts until Close.
// Its references to external data may lead nowhere.
func (p *Profiled) GraphPath() string { return filepath.Join(p.model.Scratch, graphFile) }

// End stops recording and returns one Execution for each run so far. The
// session then runs at full speed.
func (p *Profiled) End(ctx context.Context) ([]Execution, error) {
	got, err := p.runtime.call(ctx, request{Op: opEndProfile, Models: []model{p.model}})
	if err != nil || got.Profile == "" {
		return nil, err
	}
	text, err := os.ReadFile(got.Profile)
	return parseProfile(text), err
}

// Close unloads the model and removes the session's files.
func (p *Profiled) Close() {
	p.Session.Close()
	_ = p.scratch.Close() // what stays is removed by a later run
}

// Execution is one pass through a graph or a subgraph.
type Execution struct {
	Micros  int64
	Kernels []Event
}

// Event is one call of a kernel.
type Event struct {
	Op, Provider string
	// Node is the node's name. One without a name is called OP_NUMBER.
	Node string
	// Inputs and Outputs list types and shapes, as in [{"float":[1,3]}]. Weights
	// that the kernel has packed for itself are left out.
	Inputs, Outputs string
	// Micros includes the Bodies and part of the profiler's own work.
	Micros int64
	// Bodies holds each pass through a subgraph of If, Loop or Scan.
	Bodies []Execution
}

// parseProfile reads the profiler's trace. It picks out fields by hand because
// that is ten times as fast as a JSON decoder, and because some releases do not
// escape node names. Events are written as they end, so children precede parents.
func parseProfile(text []byte) []Execution {
	var (
		runs    []Execution
		kernels pending[Event]
		bodies  pending[Execution]
		texts   = interned{}
	)
	for line := range bytes.SplitSeq(text, []byte("\n{\"cat\" : ")) {
		name, args, _ := bytes.Cut(after(line, `"name" :"`), []byte(`","args" : {`))
		start, micros := number(after(line, `"ts" :`)), number(after(line, `"dur" :`))
		if node, ok := bytes.CutSuffix(name, []byte("_kernel_time")); ok {
			kernels.add(start, Event{
				Node:     texts.get(unescape(node)),
				Op:       texts.get(upTo(after(args, `"op_name" : "`), '"')),
				Provider: texts.get(upTo(after(args, `"provider" : "`), '"')),
				Inputs:   texts.get(list(after(args, `"input_type_shape" : `))),
				Outputs:  texts.get(list(after(args, `"output_type_shape" : `))),
				Micros:   micros,
				Bodies:   bodies.takeSince(start),
			})
		} else if string(name) == "SequentialExecutor::Execute" {
			bodies.add(start, Execution{Micros: micros, Kernels: kernels.takeSince(start)})
		} else if string(name) == "model_run" {
			runs = append(runs, bodies.takeSince(start)...)
		}
	}
	return runs
}

// pending holds events whose parent has not been read yet.
type pending[T any] struct {
	starts []int64
	items  []T
}

func (p *pending[T]) add(start int64, item T) {
	p.starts, p.items = append(p.starts, start), append(p.items, item)
}

func (p *pending[T]) takeSince(start int64) []T {
	i := len(p.starts)
	for i > 0 && p.starts[i-1] >= start {
		i--
	}
	if i == len(p.starts) {
		return nil
	}
	taken := slices.Clone(p.items[i:])
	p.starts, p.items = p.starts[:i], p.items[:i]
	return taken
}

// interned shares the strings that every run repeats.
type interned map[string]string

func (in interned) get(b []byte) string {
	s, ok := in[string(b)]
	if !ok {
		s = string(b)
		in[s] = s
	}
	return s
}

func after(b []byte, key string) []byte {
	_, rest, _ := bytes.Cut(b, []byte(key))
	return rest
}

func upTo(b []byte, end byte) []byte { return b[:max(0, bytes.IndexByte(b, end))] }

func number(b []byte) (n int64) {
	for _, c := range b {
		if c < '0' || c > '9' {
			break
		}
		n = 10*n + int64(c-'0')
	}
	return n
}

// list returns the bracketed list at the start of b.
func list(b []byte) []byte {
	depth := 0
	for i, c := range b {
		switch c {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 {
			return b[:i+1]
		}
	}
	return nil
}

func unescape(name []byte) []byte {
	var s string
	if bytes.IndexByte(name, '\\') < 0 || json.Unmarshal([]byte(`"`+string(name)+`"`), &s) != nil {
		return name
	}
	return []byte(s)
}
