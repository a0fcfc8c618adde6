package leaderboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
)

// Progress is how far a run has come.
type Progress struct {
	// Stage is "searching", "playing" or "validating".
	Stage       string
	Done, Total int
	// The rest is of the program that is being searched or played.
	Benchmark string
	Effort
	Best float64
	// Share is the part of its search that is over.
	Share float64
}

// Validate is a check of some rows.
type Validate struct {
	experiment.Setup
	// AllowFlags accepts a benchmark whose URI holds compiler flags, which can run any code.
	AllowFlags bool
	// IgnoreRewards checks only that each row replays and keeps its program's behaviour.
	IgnoreRewards bool
	Threads       int
	Progress      func(Progress)
}

// Verdict is what the replay of a row found.
type Verdict struct {
	Row
	// Replayed is the return on this LLVM, or nil.
	Replayed         *float64 `json:"replayed_reward"`
	RewardChecked    bool     `json:"reward_checked"`
	BehaviourChecked bool     `json:"behaviour_checked"`
	// Faults is empty for a valid row.
	Faults []Fault `json:"faults,omitempty"`

	state *irenv.State
}

// Fault is one reason why a row is not valid.
type Fault struct {
	// Kind is "replay", "reward", "behaviour", or "unchecked" for a check that could not be made.
	Kind    string `json:"kind"`
	Column  string `json:"column"`
	Message string `json:"message"`
}

// Lines names the place and the cause of each fault.
func (v *Verdict) Lines() (lines []string) {
	for _, f := range v.Faults {
		lines = append(lines, v.place(f.Column)+": "+f.Message)
	}
	return lines
}

// Validation sums up the verdicts on some rows.
type Validation struct {
	// Rows is more than Valid and Failed together if the run was interrupted.
	Rows             int `json:"rows"`
	Valid            int `json:"valid"`
	Failed           int `json:"failed"`
	RewardsChecked   int `json:"rewards_checked"`
	RewardsDiffer    int `json:"rewards_differ"`
	BehaviourChecked int `json:"behaviour_checked"`
	// Verdicts are in the rows' order.
	Verdicts []Verdict `json:"verdicts"`
}

// Err says that rows failed, or were not reached.
func (v *Validation) Err() error {
	switch {
	case v.Failed > 0:
		return fmt.Errorf("%d of %d rows failed validation", v.Failed, v.Rows)
	case v.Valid < v.Rows:
		return fmt.Errorf("interrupted with %d of %d rows validated", v.Valid, v.Rows)
	}
	return nil
}

// Validated is the outcome of a Validate.
type Validated struct {
	Heading
	// Claimed is of the rewards in the files, and Replayed of the same rows on this LLVM.
	Claimed  Summary `json:"claimed"`
	Replayed Summary `json:"replayed"`
	Validation
}

// Run returns an input error, before it replays anything, if a row names an unknown program or pass.
func (v Validate) Run(ctx context.Context, rows []Row) (*Validated, error) {
	b, err := open(ctx, v.Setup, env.Options{"observation": "none"})
	if err != nil {
		return nil, err
	}
	defer b.session.Close()
	rows = slices.Clone(rows)
	if err := b.resolveAll(rows, v.AllowFlags); err != nil {
		return nil, err
	}
	r := &Validated{Heading: b.heading("llvm validate")}
	if r.Validation, err = v.replayAll(ctx, b, rows); err != nil {
		return nil, err
	}
	var claimed, replayed []Row
	for _, verdict := range r.Verdicts {
		row := verdict.Row
		row.Reward = verdict.Replayed
		claimed, replayed = append(claimed, verdict.Row), append(replayed, row)
	}
	r.Claimed, r.Replayed, r.Interrupted = summarize(claimed), summarize(replayed), len(r.Verdicts) < len(rows)
	if r.RewardsDiffer > 0 {
		r.notef("%s; --ignore-rewards checks all but the rewards", b.whyRewardsDiffer())
	}
	return r, nil
}

func (b *board) whyRewardsDiffer() string {
	return fmt.Sprintf("a reward holds only for the LLVM and the --env that gave it: this is %s on LLVM %d, and CompilerGym's results are from LLVM 10, whose passes and baselines differ", b.session.Spec().Reward.Name, b.major)
}

// resolveAll reports the first bad row, and counts the others.
func (b *board) resolveAll(rows []Row, allowFlags bool) (first error) {
	others, table := 0, passes.For(b.major)
	for i := range rows {
		if _, _, err := b.resolve(&rows[i], table, allowFlags); first == nil {
			first = err
		} else if err != nil {
			others++
		}
	}
	if others > 0 {
		return fmt.Errorf("%w (faults in later rows: %d)", first, others)
	}
	return first
}

// resolve finds a row's program and passes, and gives it the program's full name.
func (b *board) resolve(row *Row, table *passes.Table, allowFlags bool) (p *corpus.Program, list []*passes.Pass, err error) {
	switch {
	case corpus.HasFlags(row.Benchmark) && !allowFlags:
		err = fault.Inputf("the name holds compiler flags, which can run any code; if you trust the file, add --allow-flags")
	case corpus.IsDataset(row.Benchmark):
		if _, err = corpus.OpenDataset(row.Benchmark); err == nil {
			err = fault.Inputf("%s is a dataset; name one of its programs", row.Benchmark)
		}
	default:
		p, err = b.chooser.Choose(row.Benchmark, 0)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", row.place(benchmarkColumn), err)
	}
	if list, err = table.Parse(row.CommandLine); err != nil {
		if strings.HasPrefix(row.CommandLine, "opt ") && !slices.Contains(strings.Fields(row.CommandLine), "-o") {
			err = fault.Inputf("it does not end in `input.bc -o output.bc`, and may have been cut short; complete or remove the row")
		}
		return nil, nil, fmt.Errorf("%s: %w", row.place(commandLineColumn), err)
	}
	row.Benchmark = p.Name
	return p, list, nil
}

// replayAll replays rows that are alike once. When ctx ends, it sums up those that it has finished.
func (v Validate) replayAll(ctx context.Context, b *board, rows []Row) (Validation, error) {
	var groups [][]int
	groupOf := map[irenv.Claim]int{}
	for i, row := range rows {
		claim := irenv.Claim{Benchmark: row.Benchmark, CommandLine: row.CommandLine}
		if _, seen := groupOf[claim]; !seen {
			groupOf[claim], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[claim]] = append(groups[groupOf[claim]], i)
	}
	todo := make(chan []int, len(groups))
	for _, group := range groups {
		todo <- group
	}
	close(todo)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	verdicts, done := make([]*Verdict, len(rows)), 0
	errs := make([]error, min(cmp.Or(v.Threads, math.MaxInt), runtime.GOMAXPROCS(0)))
	v.Progress(Progress{Stage: "validating", Total: len(rows)})
	fault.Each(len(errs), func(thread int) {
		for group := range todo {
			row := &rows[group[0]]
			found, err := irenv.Validate(ctx, b.session, irenv.Claim{Benchmark: row.Benchmark, CommandLine: row.CommandLine})
			if ctx.Err() != nil {
				return
			} else if errors.Is(err, fault.ErrInput) && found.State == nil {
				errs[thread] = fmt.Errorf("%s: %w", row.place(benchmarkColumn), err)
				stop()
				return
			}
			mu.Lock()
			for _, i := range group {
				verdicts[i] = judge(rows[i], found, err, v.IgnoreRewards)
			}
			done += len(group)
			v.Progress(Progress{Stage: "validating", Done: done, Total: len(rows)})
			mu.Unlock()
		}
	})
	return tally(verdicts), cmp.Or(errs...)
}

func judge(row Row, found irenv.Validation, unchecked error, ignoreReward bool) *Verdict {
	v := &Verdict{Row: row, Replayed: found.Return, BehaviourChecked: found.BehaviourChecked, state: found.State}
	add := func(kind, column, prefix string, err error) {
		if err != nil {
			v.Faults = append(v.Faults, Fault{kind, column, prefix + err.Error()})
		}
	}
	add("replay", commandLineColumn, "the replay failed: ", found.ReplayErr)
	if v.RewardChecked = row.Reward != nil && found.Return != nil && !ignoreReward; v.RewardChecked && !irenv.SameReturn(*found.Return, *row.Reward) {
		add("reward", rewardColumn, "", fmt.Errorf("is %.7g, and the replay gives %.7g", *row.Reward, *found.Return))
	}
	add("behaviour", commandLineColumn, "", found.BehaviourErr)
	add("unchecked", benchmarkColumn, "could not be checked: ", unchecked)
	return v
}

func tally(verdicts []*Verdict) Validation {
	t := Validation{Rows: len(verdicts), Verdicts: []Verdict{}}
	count := func(n *int, counts bool) {
		if counts {
			*n++
		}
	}
	for _, v := range verdicts {
		if v == nil {
			continue
		}
		t.Verdicts = append(t.Verdicts, *v)
		count(&t.Valid, len(v.Faults) == 0)
		count(&t.Failed, len(v.Faults) > 0)
		count(&t.RewardsChecked, v.RewardChecked)
		count(&t.RewardsDiffer, slices.ContainsFunc(v.Faults, func(f Fault) bool { return f.Kind == "reward" }))
		count(&t.BehaviourChecked, v.BehaviourChecked)
	}
	return t
}
