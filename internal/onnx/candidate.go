package onnx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/measure"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
)

// Candidate is a model file that is held against the original. It must be closed.
type Candidate struct {
	State *State
	// Bytes is the size of its files.
	Bytes int64
	// Notes says what the user should know about it.
	Notes []string

	model    *graph.Model
	path     string
	verifier *verify.Verifier
	staged   *modelfile.Staged
	file     *modelfile.File
}

// Original is the input itself, for Describe.
func (t *Target) Original() *Candidate {
	return &Candidate{State: t.baseline, Bytes: t.file.Size, model: t.file.Model, path: t.file.Path}
}

// Stage writes the very file that Commit will put at path. That of an unchanged
// state is a copy of the input.
func (t *Target) Stage(ctx context.Context, s *State, path string) (c *Candidate, err error) {
	if err := s.checkGrowth(); err != nil {
		return nil, err
	}
	c = &Candidate{State: s, model: t.file.Model, verifier: t.verifier}
	if s.Changed() {
		c.model = t.stamped(s.model)
		c.staged, err = modelfile.Stage(ctx, c.model, path, t.file)
	} else {
		c.staged, err = t.file.StageCopy(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	c.path, c.Bytes = c.staged.Path, c.staged.Size
	return c, nil
}

// Rival reads a model of any origin, to hold against this one.
func (t *Target) Rival(ctx context.Context, name string) (*Candidate, error) {
	file, err := t.read(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Candidate{State: &State{target: t, model: file.Model}, Bytes: file.Size, model: file.Model, path: file.Path, file: file}, nil
}

// rivalVerifier compares inner tensors only if the rival says that burnish made it
// from this model. In any other, one name may stand for another tensor.
func (c *Candidate) rivalVerifier() *verify.Verifier {
	t := c.State.target
	original := *t.baseline.model
	original.Metadata = nil
	for _, p := range t.baseline.model.Metadata {
		if !slices.Contains(c.model.Metadata, p) {
			c.Notes = append(c.Notes, fmt.Sprintf("the second model lacks or changes the metadata entry %q", p.Key))
		}
	}
	derived := slices.Contains(c.model.Metadata, graph.Property{Key: sourceKey, Value: fingerprint(original.Graph)})
	return verify.New(t.runtime, t.pool, &original, t.plan, verify.Options{
		Tolerance: t.options.Tolerance, MayFreeze: len(t.freezable()) > 0, OutputsOnly: !derived,
	})
}

// Files lists the files of a rival.
func (c *Candidate) Files() []string { return c.file.Paths() }

// Commit puts a staged file in place.
func (c *Candidate) Commit() error { return c.staged.Commit() }

// Close removes a staged file that was not committed, or releases a rival.
func (c *Candidate) Close() {
	if c.staged != nil {
		c.staged.Abort()
	}
	_ = c.file.Close() // it was only read
}

// A check that takes hangFactor times as long as it should, and hangFloor more, has hung.
const (
	hangFactor = 10
	hangFloor  = 30 * time.Second
)

// guard readies the process for a check, and limits the check's time.
func (c *Candidate) guard(ctx context.Context, allowed time.Duration) (context.Context, context.CancelFunc) {
	t := c.State.target
	if c.file != nil {
		c.file.Evict()
	}
	t.makeRoom()
	limit := allowed + hangFloor + hangFactor*(4*t.pace.Load+8*t.pace.Pass())
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("ONNX Runtime: %w within %v", ort.ErrHung, limit.Round(time.Second)))
}

// Unsound reports whether an error of Stage, Verify or Time is the candidate's
// fault, and not that of the machine.
func Unsound(err error) bool {
	return errors.Is(err, verify.ErrMismatch) || errors.Is(err, ErrTooLarge) || fromModel(err)
}

// Verify runs the file and the original on the planned inputs, for about the
// allowance. Where the model cannot be run it checks the interface, and the result is nil.
func (c *Candidate) Verify(ctx context.Context, allowance time.Duration) (*verify.Result, error) {
	t := c.State.target
	if t.plan == nil {
		return nil, verify.Interface(t.baseline.model, c.model, false)
	}
	if c.verifier == nil {
		c.verifier = c.rivalVerifier()
	}
	ctx, cancel := c.guard(ctx, allowance)
	defer cancel()
	result, err := c.verifier.VerifyFile(ctx, c.model, c.path, allowance)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// Timings holds a paired comparison at each of the plan's timed sizes.
type Timings []measure.Timing

// Gain reports whether the candidate is faster at the first size and slower at none.
func (ts Timings) Gain() bool { return len(ts) > 0 && ts[0].Faster() && ts.Slower() < 0 }

// Slower returns the first size at which the candidate is slower, or -1.
func (ts Timings) Slower() int { return slices.IndexFunc(ts, measure.Timing.Slower) }

// Doubtful reports whether a longer timing may find a gain where this one finds none.
func (ts Timings) Doubtful() bool {
	hopeful := len(ts) > 0 && ts[0].Ratio > 1.015
	return hopeful && !ts.Gain() && !slices.ContainsFunc(ts, func(t measure.Timing) bool { return t.High < 1 })
}

// Time compares the file with the original's, afresh, for about the duration.
func (c *Candidate) Time(ctx context.Context, duration time.Duration) (Timings, error) {
	t := c.State.target
	ctx, cancel := c.guard(ctx, duration)
	defer cancel()
	return measure.Compare(ctx, t.runtime, t.file.Path, c.path, t.plan.TimingFeeds(), duration)
}

// Description holds the figures of one model. Those that were not measured are zero.
type Description struct {
	Nodes, Kernels             int
	MultiplyAdds, TrafficBytes float64
	// ByOp is the seconds of one run in each of the runtime's operators.
	ByOp      map[string]float64
	Footprint measure.Footprint
}

// Describe returns what Cost has found and, if asked, measures load time and memory.
func (c *Candidate) Describe(ctx context.Context, footprint bool) Description {
	t := c.State.target
	d := Description{Nodes: c.model.Graph.NodeCount()}
	if t.plan == nil {
		return d
	}
	if e := t.known(c.State.Hash()); e != nil {
		d.Kernels, d.ByOp, d.MultiplyAdds, d.TrafficBytes = len(e.measured.Kernels), e.measured.ByOp, e.work.MultiplyAdds, e.work.Bytes
	}
	if footprint {
		ctx, cancel := c.guard(ctx, 0)
		defer cancel()
		d.Footprint, _ = measure.Load(ctx, t.runtime, c.path, t.plan.Timing[0].Feed()) // a result stands without it
	}
	return d
}

// Frozen lists the inputs of the original that are constants in the candidate.
func (c *Candidate) Frozen() (names []string) {
	kept := inputNames(c.model.Graph)
	for _, name := range listedByHabit(c.State.target.baseline.model.Graph) {
		if !kept[name] {
			names = append(names, name)
		}
	}
	return names
}
