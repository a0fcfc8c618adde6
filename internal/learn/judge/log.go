// Package judge says how far a policy can be trusted, from a dataset alone: what
// fitted Q evaluation expects of it, whether its own values are possible, and how
// often it does what the log never does. It knows no file and no environment.
package judge

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

const (
	// heldShare of the episodes, and at most heldMost, are kept in memory and from the model of the log's actions.
	heldShare, heldMost = 0.2, 100
	// FewEpisodes is the number of episodes below which none can be spared.
	FewEpisodes = 10
	// mostFirsts bounds the first states that an estimate is the mean of.
	mostFirsts = 1000
)

// Options say how a log is read and judged.
type Options struct {
	Gamma float64
	// TimeLimit is the length at which an episode that is marked terminal was only cut short, or 0.
	TimeLimit int
	// DropLast leaves out the last step of an episode that was cut short.
	DropLast bool
	// Steps is the number of gradient steps in one evaluation. Zero means one that suits the observations.
	Steps   int
	Seed    uint64
	Threads int
	// Sample judges policies as they draw their actions, where they can.
	Sample bool
}

// Log is what one reading of a dataset has found. The episodes stay where they are.
type Log struct {
	Summary
	data    learn.Data
	options Options
	spaces  *model.Spaces

	// starts has the first row of each episode. One of T steps has T+1 rows.
	starts []int32
	// during and final span the rewards of the steps that go on, and of those that end an episode.
	during, final Range
	// probes are steps of the held episodes, and firsts the rows where episodes begin.
	probes      []probe
	firsts      []int32
	held        []bool
	probeStates *model.States
	firstStates *model.States
	behaviour   *behaviour
}

type probe struct {
	episode *episode.Episode
	step    int
	row     int32
}

// Summary describes a dataset.
type Summary struct {
	Episodes int `json:"episodes"`
	Steps    int `json:"steps"`
	Longest  int `json:"longest_episode"`
	// Rewarded counts the steps whose reward is known, and Cut the episodes that did not end by themselves.
	Rewarded int `json:"rewarded_steps"`
	Cut      int `json:"cut_episodes"`
	// Uniform is set if the known rewards are all alike, and no end changes a return.
	Uniform bool `json:"-"`
	// Returns and Discounted have an element for each episode whose rewards are all known.
	// Discounted goes on past the end of one that was cut short, at the mean reward of its last quarter.
	Returns    []float64 `json:"-"`
	Discounted []float64 `json:"-"`
	// Legal and Taken count, for each discrete action, the steps in which it was so.
	Legal []int `json:"legal,omitempty"`
	Taken []int `json:"taken,omitempty"`
	// Actions is a sample of the continuous ones.
	Actions [][]float32 `json:"-"`
}

// Range is a closed interval.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

var empty = Range{math.Inf(1), math.Inf(-1)}

func (r *Range) add(x float64) { r.Low, r.High = min(r.Low, x), max(r.High, x) }

func (r Range) join(other Range) Range { return Range{min(r.Low, other.Low), max(r.High, other.High)} }

func (r Range) size() float64 { return max(-r.Low, r.High) }

// Read goes through a dataset once.
func Read(ctx context.Context, data learn.Data, o Options) (l *Log, err error) {
	l = &Log{data: data, options: o, during: empty, final: empty}
	if l.spaces, err = model.NewSpaces(data.Dataset.Observation, data.Dataset.Action); err != nil {
		return nil, fault.Inputf("%s: %w", data.Name, err)
	}
	l.probeStates, l.firstStates = model.NewStates(l.spaces), model.NewStates(l.spaces)
	if !l.spaces.Continuous() {
		l.Legal, l.Taken = make([]int, l.spaces.Action.N), make([]int, l.spaces.Action.N)
	}
	rng := rand.New(rand.NewPCG(o.Seed, 1))
	// Each episode draws a rank, so that the choice does not fall in with tasks that are taken in turn.
	ranks, held := rng.Perm(data.Len()), min(int(heldShare*float64(data.Len())), heldMost)
	for e, err := range data.Episodes(ctx) {
		if err != nil {
			return nil, err
		}
		rank, row := ranks[l.Episodes], int32(l.Steps+l.Episodes)
		l.starts, l.held = append(l.starts, row), append(l.held, rank < held && data.Len() >= FewEpisodes)
		for t := 0; t < e.Len() && (rank < held || data.Len() < FewEpisodes); t++ {
			l.probes = append(l.probes, probe{e, t, row + int32(t)})
		}
		if rank < mostFirsts && e.Len() > 0 {
			if err := l.firstStates.Set(len(l.firsts), e.Observation(0), e.Mask(0)); err != nil {
				return nil, fault.Inputf("%s: episode %d: %w", data.Name, l.Episodes, err)
			}
			l.firsts = append(l.firsts, row)
		}
		l.count(e)
	}
	if l.Steps == 0 {
		return nil, fault.Inputf("%s is empty: it has no steps to judge by", data.Name)
	}
	possible := l.possible(o.Gamma)
	l.Uniform = l.Rewarded > 0 && possible.High-possible.Low <= 1e-6*possible.size()
	return l, l.chooseProbes(rng)
}

func (l *Log) count(e *episode.Episode) {
	l.Episodes, l.Steps, l.Longest = l.Episodes+1, l.Steps+e.Len(), max(l.Longest, e.Len())
	ended, known := l.ended(e), 0
	if !ended {
		l.Cut++
	}
	for t := range e.Len() {
		if reward, ok := e.Reward(t); ok {
			if known++; ended && t == e.Len()-1 {
				l.final.add(reward)
			} else {
				l.during.add(reward)
			}
		}
		if l.Taken != nil {
			l.Taken[e.Action(t).Index]++
			mask := e.Mask(t)
			for index := range l.Legal {
				l.Legal[index] += min(model.LegalSites(&l.spaces.Action, mask, index), 1)
			}
		}
	}
	if l.Rewarded += known; known == e.Len() && known > 0 {
		l.Returns, l.Discounted = append(l.Returns, e.Return()), append(l.Discounted, l.returns(e, l.options.Gamma)[0])
	}
}

// chooseProbes keeps a sample of the steps that take a legal action.
func (l *Log) chooseProbes(rng *rand.Rand) error {
	most := 2000
	if l.spaces.HasGraph() || l.spaces.HasImage() {
		most = 400
	}
	l.probes = slices.DeleteFunc(l.probes, func(p probe) bool { return !p.mask().Allows(p.action()) })
	rng.Shuffle(len(l.probes), func(i, j int) { l.probes[i], l.probes[j] = l.probes[j], l.probes[i] })
	l.probes = slices.Clone(l.probes[:min(len(l.probes), most)])
	slices.SortFunc(l.probes, func(a, b probe) int { return cmp.Compare(a.row, b.row) })
	for i, p := range l.probes {
		if err := l.probeStates.Set(i, p.observation(), p.mask()); err != nil {
			return fault.Inputf("%s: episode %d, row %d: %w", l.data.Name, l.episodeOf(p.row), p.step, err)
		}
		if l.spaces.Continuous() {
			l.Actions = append(l.Actions, p.action().Floats)
		}
	}
	if len(l.probes) == 0 {
		return fault.Inputf("%s has too few steps with a legal action to judge by", l.data.Name)
	}
	return nil
}

func (p probe) observation() env.Observation { return p.episode.Observation(p.step) }
func (p probe) mask() env.Mask               { return p.episode.Mask(p.step) }
func (p probe) action() env.Action           { return p.episode.Action(p.step) }

func (l *Log) episodeOf(row int32) int {
	i, first := slices.BinarySearch(l.starts, row)
	if !first {
		i--
	}
	return i
}

// ended reports whether no reward exists after an episode.
func (l *Log) ended(e *episode.Episode) bool {
	return e.Terminated() && e.Len() != l.options.TimeLimit || !l.spaces.Continuous() && model.Stuck(&l.spaces.Action, e.Mask(e.Len()))
}

// horizon is the number of steps that a discount adds up to. Without one, it is the longest episode.
func (l *Log) horizon(gamma float64) float64 {
	if gamma < 1 {
		return 1 / (1 - gamma)
	}
	return float64(l.Longest)
}

// Reach is the highest discount whose horizon the log shows. If more than the odd episode
// is cut short, a return under a higher one would be mostly a guess at what comes after them.
func (l *Log) Reach() float64 {
	if 50*l.Cut < l.Episodes {
		return 1
	}
	return math.Round(1000*(1-1/float64(l.Longest))) / 1000
}

// returns gives the discounted return from each step, and NaN before an unknown reward. Values
// bootstrap past a time-out, so to compare with them the last quarter's mean reward goes on there.
func (l *Log) returns(e *episode.Episode, gamma float64) []float64 {
	returns, sum := make([]float64, e.Len()), 0.0
	if late := (e.Len() + 3) / 4; !l.ended(e) && gamma < 1 {
		for t := e.Len() - late; t < e.Len(); t++ {
			reward, _ := e.Reward(t)
			sum += reward / float64(late) / (1 - gamma)
		}
	}
	for t := e.Len() - 1; t >= 0; t-- {
		reward, known := e.Reward(t)
		if sum = reward + gamma*sum; !known {
			sum = math.NaN()
		}
		returns[t] = sum
	}
	return returns
}

// Besides lets the rewards of another log, which may be nil, count as possible too.
func (l *Log) Besides(other *Log) *Log {
	if other != nil {
		l.during, l.final = l.during.join(other.during), l.final.join(other.final)
	}
	return l
}

// possible spans the values that any policy could have with the logged rewards. A discounted
// return is a weighted mean of its last reward and of the others, each earned for ever.
func (l *Log) possible(gamma float64) Range {
	r, horizon := l.final, l.horizon(gamma)
	if gamma == 1 {
		r.add(0)
		return Range{r.Low + horizon*min(l.during.Low, 0), r.High + horizon*max(l.during.High, 0)}
	}
	return r.join(Range{horizon * l.during.Low, horizon * l.during.High})
}
