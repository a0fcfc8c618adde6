package report

import (
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/burnish-rl/burnish/internal/words"
)

// Environment says where episodes were played.
type Environment struct {
	Env string `json:"env,omitempty"`
	// Options holds only those that the user set.
	Options map[string]string `json:"options,omitempty"`
	// EpisodeSteps is the limit that burnish put on an episode, or 0.
	EpisodeSteps int `json:"episode_steps,omitempty"`
}

func (e Environment) options() (list []string) {
	for _, name := range slices.Sorted(maps.Keys(e.Options)) {
		list = append(list, name+"="+e.Options[name])
	}
	return list
}

// Evaluation is the outcome of the episodes that eval or collect played.
type Evaluation struct {
	Command string `json:"command"` // "eval" or "collect"
	Version string `json:"version"`
	Policy  string `json:"policy"`
	Environment
	// Actions is "greedy", "sampled" or "random".
	Actions string  `json:"actions"`
	Epsilon float64 `json:"epsilon"`
	Seed    uint64  `json:"seed"`
	// Dataset is the folder that collect wrote.
	Dataset string `json:"dataset,omitempty"`
	// Quality is set if a teacher played.
	Quality *Quality `json:"quality,omitempty"`
	// Cluster is set if workers played.
	Cluster *ClusterUse `json:"cluster,omitempty"`

	Spread
	Steps      int     `json:"steps"`
	MeanLength float64 `json:"mean_length"`
	// Truncated counts episodes. NoEffect and Failed count steps.
	Truncated int `json:"truncated"`
	NoEffect  int `json:"no_effect_steps"`
	Failed    int `json:"failed_steps"`

	Seconds     float64  `json:"seconds"`
	Interrupted bool     `json:"interrupted"`
	Notes       []string `json:"notes,omitempty"`

	// ByTask is in the order of each task's first episode.
	ByTask []TaskSpread `json:"by_task"`
	// ByWorker is empty unless the rewards are timings from several machines.
	ByWorker []WorkerSpread `json:"by_worker,omitempty"`
	// These have an element for each episode.
	Returns []float64 `json:"returns"`
	Lengths []int     `json:"lengths"`
	Tasks   []string  `json:"tasks"`
	Seeds   []uint64  `json:"seeds"`
	// Recipes is empty unless they were asked for.
	Recipes []EpisodeRecipe `json:"recipes,omitempty"`
}

// EpisodeRecipe is a file with the moves from an episode's Start to its Best state.
type EpisodeRecipe struct {
	Path  string  `json:"path"`
	Start Reached `json:"start"`
	Best  Reached `json:"best"`
	End   Reached `json:"end"`
}

// Reached is a state of an episode. Evaluations counts the Steps that led to another state or failed.
type Reached struct {
	Steps       int                `json:"steps"`
	Evaluations int                `json:"evaluations"`
	Return      float64            `json:"return"`
	Metrics     map[string]float64 `json:"metrics,omitempty"`
}

// Quality places a dataset between random actions and a teacher at its best.
type Quality struct {
	Name   string  `json:"name"`
	Random float64 `json:"random_return"`
	Medium Rung    `json:"medium"`
	Expert Rung    `json:"expert"`
}

// Rung is a teacher at one step of its training.
type Rung struct {
	Step   int64   `json:"step"`
	Return float64 `json:"return"`
}

// Score normalizes a return: that of random actions is 0, and the expert's 100.
func (q *Quality) Score(mean float64) float64 {
	return 100 * (mean - q.Random) / (q.Expert.Return - q.Random)
}

// Spread describes the returns of some episodes. With one episode, Deviation and Error are 0.
type Spread struct {
	Episodes  int     `json:"episodes"`
	Mean      float64 `json:"mean_return"`
	Deviation float64 `json:"std_return"`
	Error     float64 `json:"standard_error"`
	Least     float64 `json:"min_return"`
	Most      float64 `json:"max_return"`
}

// TaskSpread is the Spread of one task's episodes.
type TaskSpread struct {
	Task string `json:"task"`
	Spread
}

// WorkerSpread is the Spread of the episodes that one worker timed.
type WorkerSpread struct {
	Worker string `json:"worker"`
	Spread
}

// KeepApart takes the returns that each worker timed. If there are several, the summary pools none of them.
func (r *Evaluation) KeepApart(returns map[string][]float64) {
	if len(returns) < 2 {
		return
	}
	for _, worker := range slices.Sorted(maps.Keys(returns)) {
		r.ByWorker = append(r.ByWorker, WorkerSpread{worker, spread(returns[worker])})
	}
}

func spread(returns []float64) (s Spread) {
	if s.Episodes = len(returns); s.Episodes == 0 {
		return s
	}
	s.Mean, s.Least, s.Most = stat.Mean(returns, nil), slices.Min(returns), slices.Max(returns)
	if s.Episodes > 1 {
		s.Deviation = stat.StdDev(returns, nil)
		s.Error = stat.StdErr(s.Deviation, float64(s.Episodes))
	}
	return s
}

// SumUp fills in the figures that follow from Returns, Lengths and Tasks.
func (r *Evaluation) SumUp() {
	r.Spread, r.Steps, r.ByTask = spread(r.Returns), 0, []TaskSpread{}
	byTask := map[string][]float64{}
	for i, task := range r.Tasks {
		if byTask[task] == nil {
			r.ByTask = append(r.ByTask, TaskSpread{Task: task})
		}
		byTask[task] = append(byTask[task], r.Returns[i])
		r.Steps += r.Lengths[i]
	}
	for i, t := range r.ByTask {
		r.ByTask[i].Spread = spread(byTask[t.Task])
	}
	r.MeanLength = float64(r.Steps) / float64(max(r.Episodes, 1))
}

// WriteJSON writes the evaluation as one JSON object.
func (r *Evaluation) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteSummary writes a few lines for a terminal.
func (r *Evaluation) WriteSummary(w io.Writer) error {
	mean := r.meanLine()
	played, episodes := r.Policy+" on "+r.Env, words.Count(r.Episodes, "episode")
	headline, lines := played+"   "+mean+" over "+episodes, []string{}
	if r.Dataset != "" {
		headline, lines = played+" → "+r.Dataset+"   "+episodes+", "+words.Count(r.Steps, "step"), []string{mean}
	}
	if len(r.ByWorker) > 0 {
		return writeLines(w, headline, slices.Concat(r.workerLines(), []string{r.lengthsLine(), r.actionsLine(), r.Cluster.line()}, r.Notes))
	}
	if len(r.Recipes) > 0 {
		lines = append(lines, fmt.Sprintf("%s in %s, each up to its episode's best state, for `burnish optimize --recipe`",
			words.Count(len(r.Recipes), "recipe"), filepath.Dir(r.Recipes[0].Path)))
	}
	if q := r.Quality; q != nil {
		lines = append(lines, fmt.Sprintf("normalized score %s, from 0 for random actions (%s) to 100 for the teacher's best (%s, at step %s)",
			Number(math.Round(q.Score(r.Mean))), Number(q.Random), Number(q.Expert.Return), words.Grouped(int(q.Expert.Step))))
	}
	if r.Episodes > 1 {
		lines = append(lines, fmt.Sprintf("returns from %s to %s, standard deviation %s", Number(r.Least), Number(r.Most), Number(r.Deviation)))
	}
	lines = slices.Concat(lines, []string{r.lengthsLine(), r.actionsLine(), r.Cluster.line()}, r.taskLines(), r.Notes)
	return writeLines(w, headline, lines)
}

func (s Spread) meanLine() string {
	line := "mean return " + Number(s.Mean)
	if s.Episodes > 1 {
		line += " ± " + Number(s.Error) + " (standard error)"
	}
	return line
}

func (r *Evaluation) workerLines() (lines []string) {
	const shown = 8
	for _, w := range r.ByWorker[:min(len(r.ByWorker), shown)] {
		lines = append(lines, w.meanLine()+" over "+words.Count(w.Episodes, "episode")+" timed by "+w.Worker)
	}
	if more := len(r.ByWorker) - shown; more > 0 {
		lines = append(lines, "and "+words.Count(more, "more worker")+"; --json gives each")
	}
	return lines
}

func (r *Evaluation) lengthsLine() string {
	line := Number(r.MeanLength) + " steps an episode"
	switch r.Truncated {
	case 0:
	case r.Episodes:
		line += "; each reached the step limit"
	default:
		line += "; " + words.Grouped(r.Truncated) + " reached the step limit"
	}
	if r.NoEffect > 0 {
		line += fmt.Sprintf("; %.0f%% of the steps changed nothing", 100*float64(r.NoEffect)/float64(r.Steps))
	}
	if r.Failed > 0 {
		line += "; " + words.Count(r.Failed, "step") + " failed"
	}
	return line
}

func (r *Evaluation) actionsLine() string {
	line := r.Actions + " actions"
	if r.Epsilon > 0 && r.Actions != "random" {
		line += ", " + Number(100*r.Epsilon) + "% of them replaced by random ones"
	}
	return fmt.Sprintf("%s, seed %d, %s", line, r.Seed, Elapsed(r.Seconds))
}

// taskLines is a table of a few tasks, and otherwise names the worst and the best.
func (r *Evaluation) taskLines() (lines []string) {
	const shown = 8
	if len(r.ByTask) < 2 {
		return nil
	}
	if len(r.ByTask) > shown {
		worst, best := r.ByTask[0], r.ByTask[0]
		for _, t := range r.ByTask {
			if t.Mean < worst.Mean {
				worst = t
			} else if t.Mean > best.Mean {
				best = t
			}
		}
		return []string{fmt.Sprintf("%s, from %s on %s to %s on %s; --json gives each", words.Count(len(r.ByTask), "task"),
			Number(worst.Mean), shortened(worst.Task, 60), Number(best.Mean), shortened(best.Task, 60))}
	}
	for _, t := range r.ByTask {
		lines = append(lines, fmt.Sprintf("%8s on %s (%s)", Number(t.Mean), shortened(t.Task, 80), words.Count(t.Episodes, "episode")))
	}
	return lines
}

// Number writes a return or a loss with three significant digits, or as a whole number if it has more.
func Number(v float64) string {
	s := strconv.FormatFloat(v, 'g', 3, 64)
	if size := math.Abs(v); size >= 99.95 && size < 1e9 {
		s = words.Grouped(int(math.Round(v)))
	} else if v == 0 {
		return "0"
	}
	s = strings.NewReplacer("e-0", "e-", "e+0", "e", "e+", "e").Replace(s)
	if rest, negative := strings.CutPrefix(s, "-"); negative {
		return "−" + rest
	}
	return s
}

// Elapsed writes a time that may be hours long.
func Elapsed(seconds float64) string {
	switch whole := int(math.Round(seconds)); {
	case whole < 120:
		return words.Duration(seconds)
	case whole < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %d min", whole/3600, whole/60%60)
	}
}
