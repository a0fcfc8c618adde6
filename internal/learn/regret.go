package learn

import (
	"context"
	"math"
)

// bestSeen is the value of --best-return that takes each task's best episode as its reference.
const bestSeen = "seen"

func bestReturnSetting() Setting {
	return Float("best-return", 0, -huge, huge, "the best possible return, from which regret is measured; seen takes each task's best episode, when fine-tuning").Or(bestSeen).Only(Online)
}

// Regret is what a run lost while it learned, in the environment's units (Kumar 2023, "Reinforcement
// Learning from Static Datasets", equation 8.3.1 and table 21). Episodes that have not ended do not count.
type Regret struct {
	// Cumulative is the sum over the training episodes of the reference less their return.
	// Mean is that difference averaged over their steps, since a better policy may end more episodes.
	Cumulative, Mean float64
	// Reference is the best return, averaged over those episodes. Given is false if it is only the best that was seen.
	Reference float64
	Given     bool
	// Evaluations counts the periodic ones. With two or more, First and Last are their mean returns, and
	// Evaluated is the regret of their curve, averaged over the steps between those.
	Evaluations            int
	First, Last, Evaluated float64
}

// ledger keeps the sums of a Regret in a form in which a reference may rise after episodes have been counted.
type ledger struct {
	// Given is the reference of every task, or nil.
	Given *float64
	Tasks map[string]account
	// References and Returns are sums over the training episodes. Shortfall is that of their difference, times the length.
	References, Returns, Shortfall float64
	Episodes, Steps                float64

	// Judged has the task of each episode of an evaluation. Area is under the curve of their mean, from step From to step To.
	Judged            []string
	Evaluations       int
	From, To          int64
	First, Last, Area float64
}

// account is a task's best return, and the training that has been measured against it.
type account struct{ Best, Episodes, Steps float64 }

// openLedger does nothing unless the run is one whose regret is told.
func (r *run) openLedger(ctx context.Context) error {
	switch {
	case !r.online() || !r.config.Algorithm.declares("best-return"):
	case r.values.Word("best-return") != bestSeen:
		r.Ledger = &ledger{Given: new(r.values.float64("best-return"))}
	case r.Pretrained:
		r.Ledger = &ledger{}
		for _, d := range r.config.Data {
			if err := r.Ledger.read(ctx, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// read takes references from a dataset's episodes whose rewards are all known, unless it was logged elsewhere.
func (g *ledger) read(ctx context.Context, d Data) error {
	if d.Elsewhere != "" {
		return nil
	}
	for e, err := range d.Episodes(ctx) {
		if err != nil {
			return err
		}
		whole := e.Len() > 0
		for t := 0; whole && t < e.Len(); t++ {
			_, whole = e.Reward(t)
		}
		if whole {
			g.saw(e.Task, e.Return())
		}
	}
	return nil
}

// saw raises a task's reference to a return, if that is the best so far, and gives the reference.
func (g *ledger) saw(task string, total float64) (reference float64) {
	if g.Given != nil {
		return *g.Given
	}
	if g.Tasks == nil {
		g.Tasks = map[string]account{}
	}
	a, known := g.Tasks[task]
	if rise := total - a.Best; rise > 0 || !known {
		g.References, g.Shortfall, a.Best = g.References+rise*a.Episodes, g.Shortfall+rise*a.Steps, total
		g.Tasks[task] = a
	}
	return a.Best
}

// trained counts a training episode that has ended.
func (g *ledger) trained(l *lane) {
	reference, steps := g.saw(l.Task, l.Return), float64(l.Length)
	g.References, g.Returns, g.Shortfall = g.References+reference, g.Returns+l.Return, g.Shortfall+(reference-l.Return)*steps
	g.Episodes, g.Steps = g.Episodes+1, g.Steps+steps
	if a, known := g.Tasks[l.Task]; known {
		g.Tasks[l.Task] = account{a.Best, a.Episodes + 1, a.Steps + steps}
	}
}

// evaluated counts the episodes of a periodic evaluation.
func (g *ledger) evaluated(step int64, episodes []lane, mean float64) {
	g.Judged = g.Judged[:0]
	for _, l := range episodes {
		g.saw(l.Task, l.Return)
		g.Judged = append(g.Judged, l.Task)
	}
	if g.Evaluations++; g.Evaluations == 1 {
		g.From, g.First = step, mean
	} else {
		g.Area += (g.Last + mean) / 2 * float64(step-g.To)
	}
	g.To, g.Last = step, mean
}

// regret is nil if there is no ledger, or no training episode has ended.
func (g *ledger) regret() *Regret {
	if g == nil || g.Episodes == 0 {
		return nil
	}
	r := &Regret{
		Cumulative: g.References - g.Returns, Mean: g.Shortfall / g.Steps, Reference: g.References / g.Episodes,
		Given: g.Given != nil, Evaluations: g.Evaluations, First: g.First, Last: g.Last,
	}
	if r.Given {
		r.Reference = *g.Given
	}
	if g.To > g.From {
		reference := r.Reference
		if !r.Given {
			reference = 0
			for _, task := range g.Judged {
				reference += g.Tasks[task].Best / float64(len(g.Judged))
			}
		}
		r.Evaluated = reference - g.Area/float64(g.To-g.From)
	}
	return r
}

// reviewRegret warns of a given reference that the episodes beat on the whole.
func (r *run) reviewRegret(so *Regret) {
	// The sums are rounded, so a run that always earns the reference may come out a hair below zero.
	if so != nil && so.Given && so.Cumulative < -1e-6*math.Abs(r.Ledger.References) {
		r.note("the episodes earned more than --best-return %g on average, so the regret is negative; give the most that an episode can earn", so.Reference)
	}
}

// measureRegret adds the regret so far to the metrics.
func (r *run) measureRegret() {
	if so := r.Ledger.regret(); so != nil {
		r.Meter.add("regret", so.Cumulative)
		r.Meter.add("mean_regret", so.Mean)
	}
}
