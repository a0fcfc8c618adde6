package actor

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// reader finds the action among a model's outputs.
type reader struct {
	action *env.Space
	rows   int64
	// chosen, location and scores are the places of the outputs that hold the
	// action, its location and a score for each action; -1 is none.
	chosen, location, scores int
	// scale maps a continuous output from ±1 to the bounds.
	scale bool
	// samples is set if the scores are probabilities or logits.
	samples bool
}

func mentions(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(name), w) })
}

// pick finds the output that fits and has the name of best rank, and of equals the first.
func pick(outputs []ort.Output, fits func(name string, t *tensor.Tensor) bool, rank func(name string) int) int {
	best := -1
	for i, o := range outputs {
		if t := o.Tensor(); t != nil && t.Type.Numeric() && fits(o.Name, t) && (best < 0 || rank(o.Name) > rank(outputs[best].Name)) {
			best = i
		}
	}
	return best
}

func rankAction(name string) int {
	switch {
	case mentions(name, "deterministic", "greedy"):
		return 2
	case mentions(name, actionName, "mean"):
		return 1
	}
	return 0
}

func rankScores(name string) int {
	if mentions(name, "logit", "prob", "q_val", "score") {
		return 1
	}
	return 0
}

// areValues reports whether scores of this name are Q-values, which are not sampled.
func areValues(name string) bool {
	return strings.EqualFold(name, "q") || mentions(name, "q_", "qval", "value")
}

// isAside reports whether a name is of what actors give beside an action.
func isAside(name string) bool {
	return mentions(name, "value", "prob", "logp", "logit", "std", "entropy", "output_shape", "version", "memory", locationName)
}

func newReader(outputs []ort.Output, rows int64, action *env.Space) (*reader, error) {
	r := &reader{action: action, rows: rows, location: -1, scores: -1}
	has := func(t *tensor.Tensor, n int) bool { return int64(t.Len()) == rows*int64(n) }
	wanted := fmt.Sprintf("an integer action, or %d logits, probabilities or Q-values", action.N)
	if action.Kind == env.KindFloats {
		wanted = fmt.Sprintf("an action (%s)", action.String())
		r.chosen = pick(outputs, func(name string, t *tensor.Tensor) bool {
			return t.Type.IsFloat() && has(t, elements(action)) && (len(outputs) == 1 || !isAside(name))
		}, rankAction)
		// Unless its name says so, a float beside an integer action, or after an action
		// of another size, is a value or a log-probability.
		discrete := pick(outputs, func(name string, t *tensor.Tensor) bool { return t.Type.IsInt() && !isAside(name) }, rankAction)
		if r.chosen >= 0 && rankAction(outputs[r.chosen].Name) == 0 && (discrete >= 0 || r.chosen > 0 && !isAside(outputs[0].Name)) {
			r.chosen = -1
		}
	} else {
		r.chosen = pick(outputs, func(name string, t *tensor.Tensor) bool {
			return t.Type.IsInt() && has(t, 1) && !isAside(name)
		}, rankAction)
		r.location = pick(outputs, func(name string, t *tensor.Tensor) bool { return name == locationName && has(t, 1) }, rankAction)
		r.scores = pick(outputs, func(_ string, t *tensor.Tensor) bool {
			bySite := t.Rank() == 3 && t.Dims[0] == rows && t.Dims[1] == int64(action.N)
			return t.Type.IsFloat() && (has(t, action.N) || bySite && (action.Locations > 0 || r.location >= 0))
		}, rankScores)
		r.samples = r.scores >= 0 && !areValues(outputs[r.scores].Name)
	}
	if r.chosen >= 0 || r.scores >= 0 {
		return r, nil
	}
	var found []string
	for _, o := range outputs {
		if t := o.Tensor(); t != nil {
			found = append(found, describe(o.Name, t.Type, graph.FixedShape(t.Dims...)))
		} else {
			found = append(found, fmt.Sprintf("%q (%s)", o.Name, o.Layout))
		}
	}
	return nil, fmt.Errorf("it gives %s, and the environment needs %s", strings.Join(found, ", "), wanted)
}

func (r *reader) bounds(i int) (low, high float64) {
	at := func(bounds []float64, none float64) float64 {
		if len(bounds) == 0 {
			return none
		}
		return bounds[min(i, len(bounds)-1)]
	}
	return at(r.action.Low, -env.Unbounded), at(r.action.High, env.Unbounded)
}

// setRange scales if it is asked to. Without bounds that is an error, unless it was a guess.
func (r *reader) setRange(scale, guess bool) error {
	for i := 0; i < elements(r.action) && scale; i++ {
		if low, high := r.bounds(i); low <= -env.Unbounded || high >= env.Unbounded {
			if !guess {
				return fmt.Errorf("element %d of the action has no bounds to scale to", i)
			}
			scale = false
		}
	}
	r.scale = scale
	return nil
}

// firstRow gives at least the given number of values from an output.
func (r *reader) firstRow(outputs []ort.Output, at, least int) ([]float64, error) {
	t := outputs[at].Tensor()
	if t == nil || t.Len()/int(r.rows) < least {
		return nil, fmt.Errorf("the output %q has changed its shape", outputs[at].Name)
	}
	row := t.Floats()[:t.Len()/int(r.rows)]
	if i := slices.IndexFunc(row, math.IsNaN); i >= 0 {
		return nil, fmt.Errorf("element %d of the output %q is NaN", i, outputs[at].Name)
	}
	return row, nil
}

func (r *reader) read(outputs []ort.Output, m env.Mask, rng *rand.Rand) (a env.Action, err error) {
	if r.action.Kind == env.KindFloats {
		return r.readFloats(outputs)
	}
	if !r.samples {
		rng = nil
	}
	if r.chosen >= 0 && rng == nil {
		if a, err = r.readChosen(outputs); err != nil || a.Location < legalSites(r.action, m, a.Index) {
			return a, err
		}
		if r.scores < 0 {
			return a, fmt.Errorf("the actor chose action %d, which is masked here: export it with a mask input, or with its logits", a.Index)
		}
	}
	scores, err := r.firstRow(outputs, r.scores, r.action.N)
	if err != nil {
		return a, err
	}
	return r.choose(scores, m, rng)
}

func (r *reader) readFloats(outputs []ort.Output) (a env.Action, err error) {
	size := elements(r.action)
	row, err := r.firstRow(outputs, r.chosen, size)
	if err != nil {
		return a, err
	}
	for i, x := range row[:size] {
		low, high := r.bounds(i)
		if r.scale {
			x = low + (x+1)/2*(high-low)
		}
		a.Floats = append(a.Floats, float32(min(max(x, low, -env.Unbounded), high, env.Unbounded)))
	}
	return a, nil
}

func (r *reader) readChosen(outputs []ort.Output) (a env.Action, err error) {
	row, err := r.firstRow(outputs, r.chosen, 1)
	if err != nil {
		return a, err
	}
	a.Index = int(row[0])
	if r.location >= 0 {
		if row, err = r.firstRow(outputs, r.location, 1); err != nil {
			return a, err
		}
		a.Location = int(row[0])
	}
	if err := r.action.CheckAction(a); err != nil {
		return a, fmt.Errorf("the actor is for other actions: %w", err)
	}
	return a, nil
}

// areProbabilities tells them from logits by their sum, which may have been rounded to half precision.
func areProbabilities(scores []float64) bool {
	sum := 0.0
	for _, s := range scores {
		sum += s
	}
	return slices.Min(scores) >= 0 && math.Abs(sum-1) < 2e-3
}

// choose takes the best legal action, after Gumbel noise if it is to sample. Each
// action has one score, or one for each location.
func (r *reader) choose(scores []float64, m env.Mask, rng *rand.Rand) (env.Action, error) {
	each, logarithm := len(scores)/r.action.N, rng != nil && areProbabilities(scores)
	best, most := env.Action{Index: -1}, math.Inf(-1)
	for index := range r.action.N {
		for location := range min(each, legalSites(r.action, m, index)) {
			score := scores[index*each+location]
			if logarithm {
				score = math.Log(score)
			}
			if rng != nil {
				score -= math.Log(rng.ExpFloat64())
			}
			if best.Index < 0 || score > most {
				best, most = env.Action{Index: index, Location: location}, score
			}
		}
	}
	if best.Index < 0 {
		return best, errors.New("the mask allows no action")
	}
	return best, nil
}
