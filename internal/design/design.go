// Package design names the designs most worth trying next, from a log of old
// ones and with no simulator. It knows neither files nor reports.
package design

import (
	"github.com/burnish-rl/burnish/internal/design/prime"
	"github.com/burnish-rl/burnish/internal/design/space"
	"github.com/burnish-rl/burnish/internal/design/surrogate"
)

// Method names a way to choose designs.
type Method string

// The methods. docs/design-methods.md describes them.
const (
	Ensemble Method = "ensemble"
	Prime    Method = "prime"
)

// Coverage is the share of results that a proposal's range is meant to hold.
const Coverage = surrogate.Coverage

// Options says what to propose.
type Options struct {
	// Method is Ensemble if empty.
	Method Method
	// Count is the number of proposals, and 16 if zero.
	Count int
	Seed  uint64
	// Targets indexes the log's contexts that one design must serve, and is all of them if empty.
	// A target needs neither rows nor features. Over several, the objective is the
	// geometric mean of theirs, or the plain mean if the log has a negative one.
	Targets []int
	Limits  []space.Limit
	// Candidates, unless nil, are the only designs that may be proposed.
	Candidates []space.Point
	// Prime is read by that method only. Without a grid, it is prime.Default().
	Prime prime.Config
	// Progress, unless nil, hears of each stage, from one goroutine at a time.
	Progress func(stage string, done, total int)
}

// Result holds the proposals, and the evidence for them.
type Result struct {
	Method Method
	// Proposals are fewer than asked for only if no more designs are allowed.
	// The first k of them are the best batch of k that was found.
	Proposals []Proposal
	// Best is the log's best feasible row among the targets that meets the limits, or -1.
	Best int
	Fit  Fit
	// Effects has an entry for each parameter, in the space's order.
	Effects []Effect
	// Rules are patterns that every logged design follows, such as "x * y <= 1024".
	// None is inferred when there are candidates.
	Rules []string
	// Warnings are sentences that the user should read.
	Warnings []string
	// Chosen and Grid say what the Prime method selected, and from what.
	Chosen prime.Cell
	Grid   []prime.Cell
}

// Estimate is a median, and the range that should hold Coverage of the results, in the log's own units.
type Estimate struct{ Value, Low, High float64 }

// Proposal is a design to try.
type Proposal struct {
	Point space.Point
	// Predicted is the objective, if the design works.
	Predicted Estimate
	// Feasible is the chance that it is legal, works for every target and meets every limit.
	Feasible float64
	// Each has the objective for each target, if there are several.
	Each []Estimate
	// Results has the logged results that a limit names, at their worst over the targets.
	Results []Predicted
	// Breaks indexes the rules that the design goes against.
	Breaks []int
}

// Predicted is the estimate of a logged result.
type Predicted struct {
	Name string
	Estimate
}

// Fit says how well the model predicts designs that it was not trained on.
type Fit struct {
	// Held has each distinct feasible design of the targets, or of all contexts if these have too few.
	Held []Held
	// Rank is Spearman's correlation between Held's results and predictions, within contexts.
	Rank float64
	// P is the chance of ranking so well if the parameters had no effect. Informed says that it is below 0.05.
	P        float64
	Informed bool
	// Error is the median of |predicted/actual - 1| if Relative, and else of |predicted - actual|.
	Error    float64
	Relative bool
	// Separation is the chance that a held-out feasible design is rated likelier to work than
	// a failed one (the area under the ROC curve). It is 0 if fewer than 3 designs failed, or worked.
	Separation float64
}

// Held is a logged design, and its prediction by models that did not see it.
type Held struct {
	Row       int     // the first with this design and context
	Actual    float64 // the mean over its repeats
	Predicted Estimate
}

// Effect says what a parameter does to the objective, by the model.
type Effect struct {
	// Share is its part of all parameters' influence. The shares add up to 1.
	Share float64
	// Levels are all of its levels, or a spread of 24. It is empty for a constant parameter.
	Levels []int
	// Objective and Feasible are the typical prediction for the logged designs with the parameter set to each of Levels.
	Objective, Feasible []float64
}
