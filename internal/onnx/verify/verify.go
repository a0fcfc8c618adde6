// Package verify checks that a rewritten model behaves as its original does, by
// running both. It compares the outputs and the rewritten tensors inside, and
// does not know which rules were applied.
package verify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxCachedBytes bounds the original's outputs that are kept beyond the essential cases'.
const maxCachedBytes = 96 << 20

// Options configures a Verifier.
type Options struct {
	// Tolerance is the allowed difference as a share of a tensor's largest
	// magnitude. Zero means the default for each type.
	Tolerance float64
	// MayFreeze lets inputs that have a default become constants.
	MayFreeze bool
	// OutputsOnly is for two models of unknown relation, in which one name may
	// stand for different tensors.
	OutputsOnly bool
}

// Result says what was compared.
type Result struct {
	Inputs  int      `json:"inputs"`  // sets of input values
	Shapes  []string `json:"shapes"`  // the distinct sizes among them
	Outputs int      `json:"outputs"` // of the model
	// Tensors counts the inner tensors that were compared, of the Rewritten ones
	// that both models have.
	Tensors   int `json:"tensors"`
	Rewritten int `json:"rewritten"`
	// Largest is among the outputs, and LargestInner among the inner tensors.
	Largest      Difference `json:"largest"`
	LargestInner Difference `json:"largest_inner"`
	Branches     []Branch   `json:"branches,omitempty"`
	Random       bool       `json:"random,omitempty"` // random nodes were seeded alike for the comparison
	Notes        []string   `json:"notes,omitempty"`  // what could not be compared
}

// Exercised counts the branches that were taken.
func (r *Result) Exercised() (count int) {
	for _, b := range r.Branches {
		if b.Exercised {
			count++
		}
	}
	return count
}

// Verifier compares candidates with one original, whose results it keeps. It has
// one session open at a time, and is safe for concurrent use.
type Verifier struct {
	runtime  *ort.Runtime
	pool     *modelfile.Pool
	options  Options
	cases    []feed.Case
	original *graph.Model
	seeded   *graph.Model
	branches []Branch

	mu        sync.Mutex
	trials    []*trial
	notes     []string
	overrides []string      // the defaults that one of the trials replaces
	cutAt     time.Duration // the allowance that limited the trials, or 0
}

// trial is a case and what the original does with it.
type trial struct {
	feed.Case
	outputs []ort.Output
	took    time.Duration
	sites   []site
	inner   map[tap]*tensor.Tensor
}

func (t *trial) String() string {
	if t.Sizes == "" {
		return t.Label
	}
	return t.Label + " at " + t.Sizes
}

// New returns a Verifier that has run nothing yet.
func New(runtime *ort.Runtime, pool *modelfile.Pool, original *graph.Model, plan *feed.Plan, options Options) *Verifier {
	return &Verifier{
		runtime: runtime, pool: pool, options: options, cases: plan.Checks,
		original: original, seeded: Seeded(original, original), branches: listBranches(original),
	}
}

// Verify compares a candidate with the original. If they differ, the error
// matches ErrMismatch. It aims to take no longer than the allowance, of which
// zero is no limit, but always runs the essential cases.
func (v *Verifier) Verify(ctx context.Context, candidate *graph.Model, allowance time.Duration) (*Result, error) {
	return v.VerifyFile(ctx, candidate, "", allowance)
}

// VerifyFile is Verify for a candidate that has been written to path, from where it is run.
func (v *Verifier) VerifyFile(ctx context.Context, candidate *graph.Model, path string, allowance time.Duration) (*Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if allowance == 0 {
		allowance = math.MaxInt64 / 4
	}
	if err := Interface(v.original, candidate, v.options.MayFreeze); err != nil {
		return nil, err
	}
	if err := randomSurvives(v.original, candidate); err != nil {
		return nil, err
	}
	if err := v.prepare(ctx, sharedDefaults(v.original.Graph, candidate.Graph), allowance); err != nil {
		return nil, err
	}
	// Four models run: each of the two, with and without its inner tensors exposed.
	trials := within(v.trials, allowance/4)
	seeded := Seeded(candidate, v.original)
	r := &Result{
		Inputs: len(trials), Outputs: len(candidate.Graph.Outputs), Branches: v.exercised(trials),
		Random: v.seeded != v.original, Notes: slices.Clone(v.notes),
	}
	for _, t := range trials {
		if !slices.Contains(r.Shapes, t.Sizes) {
			r.Shapes = append(r.Shapes, t.Sizes)
		}
	}
	if path != "" && seeded != candidate {
		if err := v.open(ctx, path, ort.OptimizeAll, func(*ort.Session) error { return nil }); err != nil {
			return nil, candidateFails(err)
		}
		path = ""
	}
	err := v.compareOutputs(ctx, seeded, path, trials, r)
	if err == nil && !v.options.OutputsOnly {
		err = v.compareRegions(ctx, seeded, trials, r)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	return r, nil
}

// within returns the essential trials, and as many more as take the limit.
func within(trials []*trial, limit time.Duration) []*trial {
	var total time.Duration
	for i, t := range trials {
		if total += t.took; i >= 2 && t.Need != feed.Essential && total > limit {
			return trials[:i]
		}
	}
	return trials
}

// prepare chooses the trials and runs the original on them, unless that has been done.
func (v *Verifier) prepare(ctx context.Context, overrides []string, allowance time.Duration) error {
	if v.trials != nil && slices.Equal(overrides, v.overrides) && (v.cutAt == 0 || allowance < 2*v.cutAt) {
		return nil
	}
	v.trials, v.notes, v.cutAt, v.overrides = nil, nil, 0, overrides
	var trials []*trial
	for _, c := range v.cases {
		trials = append(trials, &trial{Case: c})
	}
	if len(overrides) > 0 && len(trials) > 0 {
		trials = slices.Insert(trials, 1, &trial{Case: overridden(v.cases[0], v.original.Graph, overrides)})
	}
	trials, err := v.cover(ctx, trials, allowance/4)
	if err != nil {
		return err
	}
	kept, err := v.runOriginal(ctx, trials, allowance)
	// Each run moves the random generators on, so no run may be left out of the sequence.
	for err == nil && v.seeded != v.original && !slices.Equal(kept, trials[:len(kept)]) {
		trials = kept
		kept, err = v.runOriginal(ctx, trials, allowance)
	}
	if err != nil {
		return fmt.Errorf("running the original: %w", err)
	}
	v.trials = kept
	return nil
}

// runOriginal returns the trials that the original accepts and that there is time for.
func (v *Verifier) runOriginal(ctx context.Context, trials []*trial, allowance time.Duration) (kept []*trial, err error) {
	failure := errors.New("there is no input to run it on")
	err = v.with(ctx, v.seeded, ort.OptimizeAll, func(s *ort.Session) (err error) {
		var spent, last time.Duration
		size := 0
		for _, t := range trials {
			if len(kept) >= 2 && t.Need != feed.Essential && (spent+last > allowance/4 || size > maxCachedBytes) {
				if size <= maxCachedBytes {
					v.cutAt = allowance
				}
				break
			}
			start := time.Now()
			t.outputs, err = s.Run(ctx, t.Feed())
			t.took = time.Since(start)
			spent, last = spent+t.took, t.took
			switch {
			case err != nil && !fromModel(err):
				return err
			case err != nil:
				if failure = err; t.Need == feed.Essential {
					v.notes = append(v.notes, fmt.Sprintf("the original does not run on %s", t))
				}
			case !t.Wide || allFinite(t.outputs):
				kept = append(kept, t)
				for _, o := range t.outputs {
					for _, part := range o.Tensors {
						size += len(part.Raw)
					}
				}
			}
		}
		return nil
	})
	if err == nil && len(kept) == 0 {
		err = failure
	}
	return kept, err
}

func (v *Verifier) compareOutputs(ctx context.Context, candidate *graph.Model, path string, trials []*trial, r *Result) error {
	var doubts []doubt
	compare := func(s *ort.Session) error {
		for _, t := range trials {
			got, err := s.Run(ctx, t.Feed())
			if err != nil {
				return fmt.Errorf("on %s: %w", t, err)
			}
			largest, err := Outputs(t.outputs, got, v.options.Tolerance)
			if err == nil {
				err = declaredShapes(v.original.Graph, candidate.Graph, got)
				largest.Input = t.String()
				r.Largest.raise(largest)
			} else if more := outputDoubts(t, got, v.options.Tolerance); t.Wide && len(more) > 0 {
				doubts, err = append(doubts, more...), nil
			}
			if err != nil {
				return fmt.Errorf("%w, on %s", err, t)
			}
		}
		return nil
	}
	var err error
	if path != "" {
		err = v.open(ctx, path, ort.OptimizeAll, compare)
	} else {
		err = v.with(ctx, candidate, ort.OptimizeAll, compare)
	}
	if err != nil || len(doubts) == 0 {
		return candidateFails(err)
	}
	var taps []tap
	for _, d := range doubts {
		taps = append(taps, d.tap)
	}
	if err := v.resolve(ctx, expose(v.seeded, taps), trials, doubts); err != nil {
		return err
	}
	for _, t := range trials {
		if slices.ContainsFunc(doubts, func(d doubt) bool { return d.trial == t }) {
			r.Inputs--
			r.Notes = append(r.Notes, fmt.Sprintf("%s is not counted: on it, rounding alone moves the original's outputs as far as the rewrite does", t))
		}
	}
	return nil
}

// outputDoubts lists the outputs that differ, or none if one of them is no plain tensor.
func outputDoubts(t *trial, got []ort.Output, tolerance float64) (doubts []doubt) {
	for i, w := range t.outputs[:min(len(t.outputs), len(got))] {
		if _, err := Outputs(t.outputs[i:i+1], got[i:i+1], tolerance); err != nil {
			if w.Tensor() == nil || got[i].Tensor() == nil {
				return nil
			}
			doubts = append(doubts, doubt{t, tap{name: w.Name}, w.Tensor(), measure(w.Tensor(), got[i].Tensor()), fmt.Errorf("%w, on %s", err, t)})
		}
	}
	return doubts
}

// fromModel reports whether the model, not the machine or the user, caused an error.
func fromModel(err error) bool {
	return errors.Is(err, ort.ErrRefused) || errors.Is(err, ort.ErrRun) || errors.Is(err, ort.ErrCrashed) || errors.Is(err, ort.ErrHung)
}

func candidateFails(err error) error {
	if fromModel(err) {
		return mismatch("the new model fails: %w", err)
	}
	return err
}

// with calls use with a fresh session of a model.
func (v *Verifier) with(ctx context.Context, m *graph.Model, level ort.Level, use func(*ort.Session) error) error {
	path, release, err := v.pool.Put(m)
	if err != nil {
		return err
	}
	defer release()
	return v.open(ctx, path, level, use)
}

func (v *Verifier) open(ctx context.Context, path string, level ort.Level, use func(*ort.Session) error) error {
	s, err := v.runtime.Open(ctx, path, level)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}
