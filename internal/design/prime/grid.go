package prime

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Cell is one α and β, with its best checkpoint and that one's Kendall's τ on the held-out designs.
type Cell struct {
	Alpha float64 `json:"alpha"`
	Beta  float64 `json:"beta"`
	Step  int     `json:"step"`
	Tau   float64 `json:"tau"`
}

// Held is a held-out row, and its objective as predicted by the chosen checkpoint, which never saw it.
type Held struct {
	Row       int
	Predicted float64
}

// Train fits a surrogate for every α and β, and keeps the checkpoint that best ranks the held-out designs.
// A cell's result depends on the seed, and on neither the other cells nor the number of cores.
func Train(ctx context.Context, d space.Data, c Config, seed uint64) (*Model, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if !slices.Contains(d.Feasible, true) || d.Space.Size() < 2 {
		return nil, fault.Inputf("PRIME needs a feasible row and a parameter that varies: log more designs")
	}
	scale, logged := newScale(d)
	all := newGroups(d, scale, logged)
	training, held := holdOut(all)
	m := &Model{Grid: cells(c, len(failing(all)) > 0), scale: scale, seed: seed}

	designs := 0
	for _, g := range all {
		designs += len(g.feasible) + len(g.infeasible)
	}
	c.Steps = c.steps(designs)
	refit := c.refit && len(held) > 0
	count := &counter{report: c.Progress, total: c.warmSteps() + len(m.Grid)*(c.Steps-c.warmSteps())}
	if refit {
		count.total += c.Steps
	}
	defer count.finish(ctx)
	p := problem{Config: c, encoding: newEncoding(d, logged), groups: training, seed: seed, tick: count.tick}

	var err error
	if m.Chosen, m.net, err = p.search(ctx, m.Grid, held); err != nil {
		return nil, fmt.Errorf("training PRIME: %w", err)
	}
	m.HeldOut = m.predictHeld(slices.Concat(held...))
	if refit {
		p.groups = all
		if m.net, err = p.repeat(ctx, m.Chosen); err != nil {
			return nil, fmt.Errorf("training PRIME on all rows: %w", err)
		}
	}
	return m, nil
}

func (c Config) warmSteps() int { return int(c.warm * float64(c.Steps)) }

// cells lists a grid from the least conservative to the most. Without failures β does nothing, and is 0.
func cells(c Config, failures bool) (grid []Cell) {
	distinct := func(weights []float64) []float64 { return slices.Compact(slices.Sorted(slices.Values(weights))) }
	betas := distinct(c.Betas)
	if !failures {
		betas = []float64{0}
	}
	for _, beta := range betas {
		for _, alpha := range distinct(c.Alphas) {
			grid = append(grid, Cell{Alpha: alpha, Beta: beta})
		}
	}
	return grid
}

// search fills in a grid on all cores, and returns its best cell. A tie goes to the later one.
func (p *problem) search(ctx context.Context, grid []Cell, held [][]example) (Cell, *network, error) {
	warm, err := p.warmUp(ctx, p.warmSteps())
	if err != nil {
		return Cell{}, nil, err
	}
	nets, errs := make([]*network, len(grid)), make([]error, len(grid))
	var taken atomic.Int64
	fault.Each(min(len(grid), runtime.GOMAXPROCS(0)), func(int) {
		// The later cells are the slower ones, so they go first.
		for i := len(grid) - int(taken.Add(1)); i >= 0; i = len(grid) - int(taken.Add(1)) {
			nets[i], errs[i] = warm.fill(ctx, &grid[i], held)
		}
	})
	best := 0
	for i, cell := range grid {
		if cell.Tau >= grid[best].Tau {
			best = i
		}
	}
	return grid[best], nets[best], cmp.Or(errs...)
}

// fill trains a cell from t's weights, and returns its best checkpoint. A tie goes to the later one.
func (t *trainer) fill(ctx context.Context, cell *Cell, held [][]example) (*network, error) {
	b, err := t.branch(cell.Alpha, cell.Beta)
	if err != nil {
		return nil, err
	}
	best, queries := newNetwork(t.encoding, t.shape, nil), queriesOf(slices.Concat(held...))
	predicted := make([]float64, len(queries))
	for i := t.checkpoints - 1; i >= 0; i-- {
		if err := b.runTo(ctx, t.Steps-(t.Steps-t.step())*i/t.checkpoints); err != nil {
			return nil, err
		}
		b.net.costs(b.tape, queries, predicted)
		if tau := kendall(held, predicted); cell.Step == 0 || tau >= cell.Tau {
			cell.Step, cell.Tau = b.step(), tau
			best.params.CopyFrom(b.net.params)
		}
	}
	return best, nil
}

// repeat trains one cell from the start up to its checkpoint.
func (p *problem) repeat(ctx context.Context, cell Cell) (*network, error) {
	t, err := p.warmUp(ctx, p.warmSteps())
	if err != nil {
		return nil, err
	}
	if t, err = t.branch(cell.Alpha, cell.Beta); err != nil {
		return nil, err
	}
	return t.net, t.runTo(ctx, cell.Step)
}

// kendall is τ of equation H.2.1, over the pairs that share a context and differ in cost, or 0 if there
// is none. predicted runs over all contexts' designs. A tie in it counts as a wrong order.
func kendall(contexts [][]example, predicted []float64) float64 {
	sum, pairs := 0, 0
	for _, examples := range contexts {
		for i := range examples {
			for j := range i {
				difference := examples[i].cost - examples[j].cost
				if difference == 0 {
					continue
				}
				if pairs++; difference*(predicted[i]-predicted[j]) > 0 {
					sum++
				} else {
					sum--
				}
			}
		}
		predicted = predicted[len(examples):]
	}
	return float64(sum) / float64(max(pairs, 1))
}

func (m *Model) predictHeld(examples []example) (held []Held) {
	costs := make([]float64, len(examples))
	m.net.costs(nn.NewTape(), queriesOf(examples), costs)
	for i, e := range examples {
		for _, row := range e.rows {
			held = append(held, Held{row, m.scale.objective(costs[i], e.context)})
		}
	}
	return held
}

// counter adds up the steps of cells that run at once.
type counter struct {
	sync.Mutex
	report      func(done, total int)
	done, total int
}

func (c *counter) tick() {
	c.Lock()
	defer c.Unlock()
	if c.done++; c.report != nil {
		c.report(c.done, c.total)
	}
}

// finish accounts for the steps that an early checkpoint has saved.
func (c *counter) finish(ctx context.Context) {
	if c.report != nil && c.done < c.total && ctx.Err() == nil {
		c.report(c.total, c.total)
	}
}
