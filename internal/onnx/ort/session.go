package ort

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Feed gives a model's inputs by name.
type Feed = map[string]*tensor.Tensor

// Output is one result of a run, flattened. Two outputs are the same when their
// layouts are equal and their tensors agree one by one.
type Output struct {
	Name string
	// Layout is "tensor", "none" for an empty optional, "map" or, for example,
	// "sequence(tensor,tensor)".
	Layout string
	// Tensors holds the leaves in order. A map has two: sorted keys, and values.
	Tensors []*tensor.Tensor
}

// Tensor returns a plain tensor output, and nil for any other.
func (o Output) Tensor() *tensor.Tensor {
	if o.Layout != layoutTensor {
		return nil
	}
	return o.Tensors[0]
}

// Level says how much ONNX Runtime optimizes a model as it loads it.
type Level int

const (
	// OptimizeAll is ORT_ENABLE_ALL, which users get by default.
	OptimizeAll Level = iota
	// OptimizeNone runs the graph as it is written.
	OptimizeNone
)

// Session is a loaded model. If its worker is lost it loads the file again, so
// the file must outlive it. It holds the weights: keep few open.
type Session struct {
	runtime *Runtime
	model   model
	load    time.Duration
}

// Open loads a model file. If ONNX Runtime rejects it the error matches ErrRefused.
func (r *Runtime) Open(ctx context.Context, path string, level Level) (*Session, error) {
	return r.open(ctx, model{Path: path, Level: level})
}

func (r *Runtime) open(ctx context.Context, m model) (*Session, error) {
	var err error
	if m.Path, err = filepath.Abs(m.Path); err != nil {
		return nil, err
	}
	m.ID = r.sessions.Add(1)
	got, err := r.call(ctx, request{Op: opOpen, Models: []model{m}})
	if err != nil {
		return nil, err
	}
	return &Session{runtime: r, model: m, load: got.Load}, nil
}

// LoadTime is how long ONNX Runtime took to load and optimize the model.
func (s *Session) LoadTime() time.Duration { return s.load }

// Run returns all outputs in the model's order. If ONNX Runtime reports a
// failure the error matches ErrRun.
func (s *Session) Run(ctx context.Context, feed Feed) ([]Output, error) {
	got, err := s.runtime.call(ctx, request{Op: opRun, Models: []model{s.model}, Feed: feed})
	return got.Outputs, err
}

// Close unloads the model and gives its memory back to the system.
func (s *Session) Close() {
	if s.runtime.PID() != 0 {
		// A failure here takes the worker, and so the session, with it.
		_, _ = s.runtime.call(context.Background(), request{Op: opClose, Models: []model{s.model}})
	}
}

// Plan says how long to time sessions. A pass takes one sample of each session;
// passes go through the sessions forwards and backwards in turn.
type Plan struct {
	// Warmup is the number of passes before timing starts. Those after the
	// first are left out once they have taken a quarter of Duration.
	Warmup int
	// MinSample is the time that one sample should last; short runs are repeated
	// to fill it. It needs a warm-up pass.
	MinSample time.Duration
	// Passes stop after Duration, which includes the warm-up, or at MaxPasses if that is positive, but
	// not before MinPasses.
	Duration             time.Duration
	MinPasses, MaxPasses int
}

// Time runs sessions in turn inside the worker. It returns, for each session,
// the seconds per run in each pass.
func (r *Runtime) Time(ctx context.Context, feed Feed, plan Plan, sessions ...*Session) ([][]float64, error) {
	req := request{Op: opTime, Feed: feed, Plan: plan}
	for _, s := range sessions {
		if s.runtime != r {
			return nil, errors.New("ort: a session of another runtime cannot be timed")
		}
		req.Models = append(req.Models, s.model)
	}
	got, err := r.call(ctx, req)
	return got.Samples, err
}
