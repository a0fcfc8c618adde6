package prime

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/design/firefly"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Each use of a seed has a stream of its own. Cells share theirs, so they differ in α and β alone.
const (
	weightStream = iota
	feasibleStream
	infeasibleStream
	miningStream
	searchStream
)

func stream(seed uint64, use, step int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(step)<<8|uint64(use)))
}

// problem is what all cells of a grid have in common.
type problem struct {
	Config
	encoding *encoding
	groups   []group
	seed     uint64
	tick     func() // after each gradient step
}

// trainer is algorithm 9 for one α and β.
type trainer struct {
	*problem
	net  *network
	adam *nn.Adam
	tape *nn.Tape

	terms                      []term
	feasibleRNG, infeasibleRNG *rand.Rand // the second is nil if β is 0
	failing                    []group    // those with infeasible designs
	swarms                     []*firefly.Swarm
}

func (p *problem) newTrainer(weights *rand.Rand) *trainer {
	net := newNetwork(p.encoding, p.shape, weights)
	adam := nn.NewAdam(nn.AdamConfig{Rate: nn.ConstantRate(p.rate), MaxNorm: 1}, net.params)
	return &trainer{problem: p, net: net, adam: adam, tape: nn.NewTape(), terms: []term{regression}}
}

// warmUp trains a new network by regression alone.
func (p *problem) warmUp(ctx context.Context, steps int) (*trainer, error) {
	t := p.newTrainer(stream(p.seed, weightStream, 0))
	t.feasibleRNG = stream(p.seed, feasibleStream, 0)
	return t, t.runTo(ctx, steps)
}

// branch goes on from a copy of t, with conservative terms.
func (t *trainer) branch(alpha, beta float64) (*trainer, error) {
	b, step := t.newTrainer(nil), t.step()
	b.net.params.CopyFrom(t.net.params)
	b.feasibleRNG = stream(t.seed, feasibleStream, step)
	if alpha > 0 {
		b.terms = append(b.terms, negatives(float32(alpha), t.ceiling()))
		rng := stream(t.seed, miningStream, step)
		for range t.groups {
			b.swarms = append(b.swarms, firefly.NewSwarm(t.encoding.space, nil, rng))
		}
	}
	if b.failing = failing(t.groups); beta > 0 && len(b.failing) > 0 {
		b.terms = append(b.terms, infeasibles(float32(beta), t.ceiling()))
		b.infeasibleRNG = stream(t.seed, infeasibleStream, step)
	}
	return b, b.adam.Restore(t.adam.State())
}

func failing(groups []group) []group {
	return slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return len(g.infeasible) == 0 })
}

// ceiling is one deviation above the worst feasible design.
func (p *problem) ceiling() float32 {
	worst := math.Inf(-1)
	for _, g := range p.groups {
		worst = max(worst, g.feasible[len(g.feasible)-1].cost)
	}
	return float32(worst + 1)
}

func (t *trainer) step() int { return int(t.adam.Steps()) }

func (t *trainer) runTo(ctx context.Context, step int) error {
	for t.step() < step {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.loss(t.draw()).Backward()
		if _, err := t.adam.Step(); err != nil {
			return err
		}
		t.tick()
	}
	return nil
}

// batch holds the designs of one gradient step.
type batch struct {
	feasible, negative, infeasible []query
	costs                          []float32 // of the feasible ones
}

// draw picks a context before each design, so that every context weighs the same (section 10.4.3).
func (t *trainer) draw() (b batch) {
	for range t.batch {
		e := anyOf(anyOf(t.groups, t.feasibleRNG).feasible, t.feasibleRNG)
		b.feasible, b.costs = append(b.feasible, e.query), append(b.costs, float32(e.cost))
	}
	if t.swarms != nil {
		b.negative = []query{t.mine()}
	}
	if t.infeasibleRNG != nil {
		for range t.batch / 2 {
			b.infeasible = append(b.infeasible, anyOf(anyOf(t.failing, t.infeasibleRNG).infeasible, t.infeasibleRNG).query)
		}
	}
	return b
}

func anyOf[T any](all []T, rng *rand.Rand) T { return all[rng.IntN(len(all))] }

// mine returns the design that a swarm finds best under the present weights. Contexts take turns, each with its own swarm.
func (t *trainer) mine() query {
	turn, round := t.step()%len(t.groups), t.step()/len(t.groups)
	swarm, context := t.swarms[turn], t.groups[turn].context
	if round%t.refresh == 0 {
		swarm.Scatter()
	}
	for range t.flights {
		swarm.Step(func(points []space.Point, costs []float64) { t.net.costs(t.tape, within(context, points), costs) })
	}
	return query{swarm.Best().Point, context}
}

func within(context int, points []space.Point) []query {
	queries := make([]query, len(points))
	for i, point := range points {
		queries[i] = query{point, context}
	}
	return queries
}

// loss is equation 10.4.2, from one pass over all of a batch.
func (t *trainer) loss(b batch) nn.Var {
	t.tape.Reset()
	all := t.net.forward(t.tape, slices.Concat(b.feasible, b.negative, b.infeasible))
	first, second := len(b.feasible), len(b.feasible)+len(b.negative)
	f := values{
		feasible:   all.SliceRows(0, first),
		logged:     t.tape.Const(first, 1, b.costs),
		negative:   all.SliceRows(first, second),
		infeasible: all.SliceRows(second, all.Rows()),
	}
	sum := t.tape.Scalar(0)
	for _, term := range t.terms {
		sum = sum.Add(term(f))
	}
	return sum
}
