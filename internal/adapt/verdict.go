package adapt

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
)

// test searches each input that was held back with both policies, and sets the outcome.
func (l *lesson) test(ctx context.Context, candidate *search.Policy) error {
	r := l.report
	c := contest{before: l.current, after: candidate, evals: l.Evals, seed: l.Seed, dir: l.dir}
	for i, t := range l.split.tested {
		l.progress("testing", i, len(l.split.tested))
		c.afterFirst = i%2 == 1
		pairs, err := t.subject.compare(ctx, c)
		if ctx.Err() != nil { // a search that was cut short says nothing
			r.Untested = len(l.split.tested) - i
			break
		} else if err != nil {
			r.Skip(report.Unbuildable, t.name, firstLine(err))
			continue
		}
		r.Trials = append(r.Trials, report.Trial{Input: t.name, Results: pairs})
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled), len(r.Trials) < leastTested && r.Untested > 0:
		return ctx.Err()
	case len(r.Trials) < leastTested:
		r.Outcome, r.Needed = report.TooFew, leastTested-len(r.Trials)
		return nil
	}
	r.Evals = l.Evals
	r.Overall, r.Modes, r.Outcome = judge(r.Trials, l.kind.modes())
	return nil
}

// judge finds the new policy better if it is so beyond noise over all modes, and worse beyond noise in none.
func judge(trials []report.Trial, modes []string) (overall *report.Contrast, each []report.Contrast, outcome report.LessonOutcome) {
	means := make([]float64, len(trials))
	for m, mode := range modes {
		logs := make([]float64, len(trials))
		for i, t := range trials {
			logs[i] = math.Log(t.Results[m].After / t.Results[m].Before)
			means[i] += logs[i] / float64(len(modes))
		}
		each = append(each, contrast(mode, logs))
	}
	overall, outcome = new(contrast("", means)), report.NotBetter
	if overall.High < 1 && !slices.ContainsFunc(each, func(d report.Contrast) bool { return d.Low > 1 }) {
		outcome = report.Better
	}
	return overall, each, outcome
}

// contrast is a paired t test on logarithms of ratios. The noise is in which inputs
// were held back, as well as in any timing. Each bound holds with 95% confidence.
func contrast(mode string, logs []float64) report.Contrast {
	n := float64(len(logs))
	mean, deviation := stat.MeanStdDev(logs, nil)
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.95) * deviation / math.Sqrt(n)
	d := report.Contrast{Mode: mode, Ratio: math.Exp(mean), Low: math.Exp(mean - margin), High: math.Exp(mean + margin)}
	for _, x := range logs {
		if x < 0 {
			d.Better++
		} else if x > 0 {
			d.Worse++
		}
	}
	return d
}
