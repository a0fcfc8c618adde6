package record

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/store"
)

// DefaultPerRun keeps a dataset's size in bounds: a search for size can try 20,000 moves
// in ten seconds, and a dataset repeats the observation for each.
const DefaultPerRun = 256

// ExportOptions says which paths of a run become episodes.
type ExportOptions struct {
	// PerRun, if positive, keeps the result's path and an even sample of the others.
	PerRun int
	// WholePaths begins every episode at the first state. Otherwise one begins
	// where it leaves those before it, and no step is there twice.
	WholePaths bool
	// Results keeps only the path to each run's result.
	Results bool
	// Unobserved keeps the tries whose last state has no observation, as terminal steps that repeat
	// the one before. No such transition took place, so they suit only a learner of immediate rewards.
	Unobserved bool
	// Unmeasured does the same for the tries that have no cost of their own either, as unlabelled steps.
	Unmeasured bool
	// ByState makes one step of each state that moves were tried from, with all its tries in an annotation, in place of paths.
	ByState bool
	// Gains makes every loss a reward of zero. A search throws a loss away, so only the gain is a move's worth to it.
	Gains bool
	// Progress, if set, is called before each run.
	Progress func(done, total int)
}

// Exported counts what a dataset got.
type Exported struct {
	Env      string `json:"env"`
	Runs     int    `json:"runs"`
	Episodes int    `json:"episodes"`
	Steps    int    `json:"steps"`
	// Tries counts those in the annotations of ByState.
	Tries int `json:"tries,omitempty"`
	// Unrewarded steps have no known reward, and Unobserved ones repeat the observation before them.
	Unrewarded int `json:"unrewarded_steps"`
	Unobserved int `json:"unobserved_steps"`
	// Unsampled counts the paths beyond PerRun, LeftOut the steps that the environment
	// has no terms for, and Optional those that only the option Unobserved would keep.
	Unsampled int `json:"unsampled_paths"`
	LeftOut   int `json:"left_out_steps"`
	Optional  int `json:"left_out_unobserved_steps"`
	// Unknown counts, after Conform, the steps whose move is none of the actions.
	Unknown int `json:"-"`
	// Skipped says why each run that is missing could not be used.
	Skipped []string `json:"skipped,omitempty"`
}

// Export makes episodes of stored runs, in the spaces of one environment.
type Export struct {
	// Header describes the episodes.
	Header episode.Header

	episodes *store.Episodes
	runs     []Choice
	stop     string
	skipped  []string
	// translate is set by Conform.
	translate func(env.Observation) (env.Observation, error)
}

// NewExport settles the spaces. They are those of the newest run, with the actions of the run
// that has the most. Runs whose observations differ are skipped, and other environments refused.
func NewExport(episodes *store.Episodes, runs []Choice) (*Export, error) {
	if len(runs) == 0 {
		return nil, fault.Inputf("no recorded run was chosen; `burnish dataset list` shows what there is")
	}
	x := &Export{episodes: episodes}
	var damage error
	for _, run := range slices.Backward(runs) {
		h, err := episodes.Header(run.ID)
		if err == nil && run.Target == "" {
			err = fault.Inputf("the description of run %s %w", store.ShortID(run.ID), store.ErrDamaged)
		}
		if x.skips(err) {
			damage = err
			continue
		} else if err != nil {
			return nil, err
		}
		if x.runs == nil {
			x.Header = episode.Header{Env: h.Env, Observation: h.Observation, Reward: h.Reward}
		}
		switch {
		case x.runs != nil && x.runs[0].Target != run.Target:
			return nil, fault.Inputf("the runs are of %s and of %s, and a dataset has the spaces of one; add --target onnx or --target llvm", x.Header.Env, h.Env)
		case h.Env != x.Header.Env || h.Reward.Name != x.Header.Reward.Name || h.Observation.Name != x.Header.Observation.Name ||
			h.Observation.String() != x.Header.Observation.String() || !reflect.DeepEqual(h.Observation.Graph, x.Header.Observation.Graph):
			x.skipped = append(x.skipped, fmt.Sprintf("run %s has other observations or rewards than the newest; export it on its own", store.ShortID(run.ID)))
			continue
		case h.Action.N > x.Header.Action.N:
			x.Header.Action, x.stop = h.Action, h.Stop
		}
		x.runs = append(x.runs, run)
	}
	if x.runs == nil {
		return nil, damage
	}
	slices.Reverse(x.runs)
	return x, nil
}

// skips reports whether an error concerns one run alone, and notes it.
func (x *Export) skips(err error) bool {
	if !errors.Is(err, store.ErrGone) && !errors.Is(err, store.ErrDamaged) {
		return false
	}
	x.skipped = append(x.skipped, err.Error())
	return true
}

// Each makes the episodes one at a time, and holds one run in memory.
func (x *Export) Each(ctx context.Context, o ExportOptions, take func(*episode.Episode) error) (Exported, error) {
	counts := Exported{Env: x.Header.Env}
	if o.ByState && slices.ContainsFunc(x.runs, func(run Choice) bool { return run.Only != nil }) {
		return counts, fault.Inputf("RUN:N is one path, and --by-state writes states and no paths; name the whole run")
	}
	for i, run := range x.runs {
		if o.Progress != nil {
			o.Progress(i, len(x.runs))
		}
		tree, err := x.episodes.Tree(run.ID)
		if err == nil {
			err = x.conform(tree, &counts)
		}
		if x.skips(err) {
			continue
		} else if err != nil {
			return counts, err
		}
		w := newWalker(x, run.Run, tree, o, &counts, take)
		ends, before := store.Ends(tree.Nodes), counts.Episodes
		numbers := run.Only
		if o.ByState {
			if numbers, err = nil, w.byState(ctx); err != nil {
				return counts, err
			}
		} else if numbers == nil {
			if numbers = sample(tree, ends, o.PerRun); !o.Results {
				counts.Unsampled += len(ends) - len(numbers)
			}
		}
		for _, n := range numbers {
			if err := ctx.Err(); err != nil {
				return counts, err
			}
			if n > len(ends) || o.Results && !tree.Nodes[ends[n-1]].Result {
				continue
			}
			if err := w.follow(n, ends[n-1]); err != nil {
				return counts, err
			}
		}
		if counts.Episodes > before {
			counts.Runs++
		}
	}
	if counts.Skipped = x.skipped; counts.Episodes > 0 {
		return counts, nil
	} else if len(x.skipped) > 0 {
		return counts, fault.Inputf("%s", x.skipped[0])
	}
	if counts.Optional > 0 {
		return counts, fault.Inputf("no step of the chosen runs has an observation after it; choose more of them, or add --unobserved")
	}
	return counts, fault.Inputf("the chosen runs have no step that %s can show; choose more of them", x.Header.Env)
}

// sample returns the numbers of at most limit paths: the result's, then an even sample
// of those whose end was observed, and then of the others.
func sample(tree *store.Tree, ends []int, limit int) (numbers []int) {
	var result, observed, others []int
	for i, end := range ends {
		switch n := &tree.Nodes[end]; {
		case n.Result:
			result = append(result, i+1)
		case n.View != store.None:
			observed = append(observed, i+1)
		default:
			others = append(others, i+1)
		}
	}
	if limit <= 0 {
		limit = len(ends)
	}
	for _, group := range [][]int{result, observed, others} {
		taken := min(len(group), limit-len(numbers))
		for i := range taken {
			numbers = append(numbers, group[i*len(group)/taken])
		}
	}
	slices.Sort(numbers)
	return numbers
}
