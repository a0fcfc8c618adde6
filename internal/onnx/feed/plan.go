// Package feed chooses the inputs on which a model is timed and verified: their
// sizes, and random or user-given values. It learns what a model accepts from a
// callback, and knows nothing of runtimes or rewrites.
package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// Feed gives a model's inputs by name.
type Feed = map[string]*tensor.Tensor

// ErrUnrunnable is matched by the error of a model that ran on nothing that was tried.
var ErrUnrunnable = errors.New("no input was found on which the model runs")

// Options holds what the user said about inputs.
type Options struct {
	Shapes []string // the values of --shape
	Inputs string   // the file of --inputs, or ""
	Seed   uint64
	// Patience bounds the time spent on trials that fail. Zero means 10 seconds.
	Patience time.Duration
}

// Need says how much a verification needs a case.
type Need int

const (
	// Essential cases are run however slow the model is.
	Essential Need = iota
	// Extra cases are run while there is time. The model may refuse them.
	Extra
	// Probe cases count only if they reach a branch that no other case does.
	Probe
)

// Case is one set of inputs.
type Case struct {
	Label string // what the values are: "white noise in [-1, 1], sr=16000"
	Sizes string // as --shape takes them: "x=1x3x224x224"
	Need  Need
	// Wide is set for values that may be far outside what the model was made for.
	Wide bool
	// Steers is set for the first case of another setting of the model's switches.
	Steers bool
	// Feed returns the values, the same each time. It may build them anew.
	Feed func() Feed
}

// Plan lists the inputs for one model.
type Plan struct {
	// Timing has one case for each size. The first is the size that matters most.
	Timing []Case
	// Checks is for verification, the most needed first.
	Checks []Case
	// Guessed is set when burnish, not the user or the model, chose the first size.
	Guessed bool
	// Notes tells the user what could not be done.
	Notes []string
}

// TimingFeeds returns the values of the timing cases.
func (p *Plan) TimingFeeds() []Feed {
	feeds := make([]Feed, len(p.Timing))
	for i, c := range p.Timing {
		feeds[i] = c.Feed()
	}
	return feeds
}

// Dims returns the dimensions of each input of a feed.
func Dims(f Feed) map[string][]int64 {
	dims := make(map[string][]int64, len(f))
	for name, t := range f {
		dims[name] = t.Dims
	}
	return dims
}

// Planner finds inputs for one model.
type Planner struct {
	options Options
	inputs  []*input
	given   []sizes // from --shape
	own     []Feed  // from --inputs
	// sizeLimits holds the numbers with which the conditions of Ifs compare dimensions.
	sizeLimits []int64
}

// New checks the options against the model without running it. Its errors are input errors.
func New(m *graph.Model, options Options) (*Planner, error) {
	p := &Planner{options: options}
	if p.options.Patience == 0 {
		p.options.Patience = 10 * time.Second
	}
	p.study(m.Graph)
	var err error
	if p.given, err = parseShapes(options.Shapes, m.Graph.Required()); err != nil {
		return nil, err
	}
	if options.Inputs != "" {
		if p.own, err = readInputs(options.Inputs, m.Graph); err != nil {
			return nil, fault.Inputf("%s: %w", options.Inputs, err)
		}
	}
	return p, nil
}

// Plan finds by trial what the model accepts; try runs the model once. If it
// fails on the user's sizes or data, that is an input error. If it fails on
// everything, the error matches ErrUnrunnable.
func (p *Planner) Plan(ctx context.Context, try func(Feed) error) (*Plan, error) {
	s := &search{Planner: p, ctx: ctx, try: try, verdicts: map[string]error{}}
	plan, err := s.plan()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return plan, err
}

func (s *search) plan() (*Plan, error) {
	plan := &Plan{}
	for i, f := range s.own {
		c := Case{Label: s.options.Inputs, Sizes: s.describe(Dims(f)), Feed: func() Feed { return f }}
		if len(s.own) > 1 {
			c.Label = fmt.Sprintf("sample %d of %s", i+1, c.Label)
		}
		if i > 0 {
			c.Need = Extra
		} else if err := s.try(f); err != nil {
			return nil, fault.Inputf("%s: the model does not run on this data: %w; check the arrays' sizes and values", s.options.Inputs, err)
		}
		plan.Checks = append(plan.Checks, c)
	}
	points, err := s.mainPoints()
	if len(s.own) > 0 && len(s.given) == 0 {
		plan.Timing = append(plan.Timing, plan.Checks[0])
		if err != nil {
			plan.Notes = append(plan.Notes, "the model refused random values, so only the given data was used")
			return plan, nil
		}
	} else if err != nil {
		return nil, err
	}
	if len(points) == 1 && s.dynamic() {
		if second, ok := s.secondPoint(points[0]); ok {
			points = append(points, second)
		} else {
			plan.Notes = append(plan.Notes, "the model has dynamic dimensions but refused every second size that was tried; repeat --shape to give one")
		}
	}
	for _, at := range points[len(plan.Timing):] {
		c := s.newCase(at, 0, Essential)
		f := c.Feed()
		c.Feed = func() Feed { return f }
		plan.Timing = append(plan.Timing, c)
	}
	plan.Guessed = len(s.own)+len(s.given) == 0 && s.dynamic()
	plan.Checks = append(plan.Checks, s.checks(points)...)
	slices.SortStableFunc(plan.Checks, func(a, b Case) int { return int(a.Need - b.Need) })
	return plan, nil
}

// mainPoints finds a way to run each size that the user gave, or else one size.
func (s *search) mainPoints() ([]point, error) {
	wanted := s.given
	if len(wanted) == 0 && len(s.own) > 0 {
		wanted = []sizes{Dims(s.own[0])}
	}
	var points []point
	var earlier sizes
	for _, given := range wanted {
		at, err := s.firstPoint(given, earlier)
		if err != nil {
			if _, otherErr := s.firstPoint(nil, nil); otherErr != nil && len(points)+len(s.own) == 0 {
				return nil, fmt.Errorf("%w: %w; give real data with --inputs", ErrUnrunnable, err)
			}
			return nil, fault.Inputf("--shape: the model does not run %w; choose a size that it supports", err)
		}
		points, earlier = append(points, at), at.sizes
	}
	if len(points) > 0 {
		return points, nil
	}
	at, err := s.firstPoint(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; give sizes with --shape or real data with --inputs", ErrUnrunnable, err)
	}
	return []point{at}, nil
}

func (s *search) checks(points []point) (cases []Case) {
	first := points[0]
	for _, at := range points {
		cases = append(cases, s.newCase(at, 0, Essential))
	}
	if len(s.inputs) == 0 {
		return cases
	}
	for i := 1; i < randomStyles; i++ {
		need := Extra
		if len(cases) < 2 {
			need = Essential
		}
		cases = append(cases, s.newCase(first, i, need))
		if i <= 2 {
			for _, at := range points[1:] {
				cases = append(cases, s.newCase(at, i, Extra))
			}
		}
		// A rewrite that assumes an even size passes on all the usual ones.
		if odd := s.resized(first, oddSize); i == 1 && !odd.sizes.equal(first.sizes) {
			cases = append(cases, s.newCase(odd, i, Extra))
		}
	}
	steered := s.steeredPoints(first)
	for _, at := range steered {
		c := s.newCase(at, 0, Extra)
		c.Steers = true
		cases = append(cases, c, s.newCase(at, 1, Extra))
	}
	for _, at := range append([]point{first}, steered...) {
		cases = append(cases, s.probes(at)...)
	}
	return slices.DeleteFunc(cases, func(c Case) bool { return c.Feed == nil })
}

// newCase has no Feed when the inputs would take too much memory.
func (p *Planner) newCase(at point, style int, need Need) Case {
	c := Case{Label: styles[style].name, Sizes: p.describe(at.sizes), Need: need, Wide: styles[style].wide}
	if !slices.ContainsFunc(p.inputs, func(in *input) bool { return in.Type.IsFloat() && in.kind == data }) {
		c.Label, c.Wide = fmt.Sprintf("random input %d", style+1), false
	}
	for _, in := range p.inputs {
		if v, ok := at.fixed[in.Name]; ok {
			c.Label += fmt.Sprintf(", %s=%v", plain(in.Name), v)
		}
	}
	if p.affordable(at.sizes) {
		c.Feed = func() Feed { return p.draw(at, style) }
	}
	return c
}

// describe lists the sizes of the first few inputs.
func (p *Planner) describe(dims sizes) string {
	const most = 6
	var parts []string
	for _, in := range p.inputs {
		parts = append(parts, plain(in.Name)+"="+graph.FixedShape(dims[in.Name]...).String())
	}
	if len(parts) > most {
		parts = append(parts[:most-1], fmt.Sprintf("and %d more", len(parts)-most+1))
	}
	return strings.Join(parts, " ")
}

// plain quotes a name only if it would not print as itself.
func plain(name string) string {
	if quoted := fmt.Sprintf("%q", name); len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}
