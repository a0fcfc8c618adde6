package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/learn/world"
	"github.com/burnish-rl/burnish/internal/words"
)

// The outcomes of train.
const (
	Finished    Outcome = "finished"
	Interrupted Outcome = "interrupted"
	// Diverged means that a loss stopped being a number.
	Diverged Outcome = "diverged"
)

// Training is the evidence of one run of a learner. Its counts and its time include those of the runs that it resumed.
type Training struct {
	Command string  `json:"command"` // "train"
	Version string  `json:"version"`
	Outcome Outcome `json:"outcome"`
	// Reason says how a run diverged.
	Reason    string `json:"reason,omitempty"`
	Algorithm string `json:"algorithm"`
	Environment
	Tasks []string `json:"tasks,omitempty"`
	Data  []string `json:"data,omitempty"`
	From  string   `json:"from,omitempty"`
	Seed  uint64   `json:"seed"`
	// Offline is set if the environment only evaluated the policy.
	Offline bool `json:"offline,omitempty"`
	// Worker names the cluster's worker that trained it, and whose Seconds these are.
	Worker string `json:"worker,omitempty"`

	Steps          int     `json:"steps"`
	PlannedSteps   int     `json:"planned_steps"`
	ResumedAt      int     `json:"resumed_at,omitempty"`
	Episodes       int     `json:"episodes"`
	Seconds        float64 `json:"seconds"`
	StepsPerSecond float64 `json:"steps_per_second"`
	// Return is the mean of the last training episodes, and nil if none has ended.
	Return *float64 `json:"return,omitempty"`
	// Best is set when the policy is the best of those that were evaluated on the way.
	Best *Snapshot `json:"best,omitempty"`
	// Choice is set when a target task's held-out episodes chose the policy.
	Choice *Choice `json:"choice,omitempty"`
	// Regret is set after fine-tuning in an environment, and for a run that was given the best return.
	Regret *Regret `json:"regret,omitempty"`
	// Prediction holds the held-out errors of a world model that the run fitted. Imagined is
	// set if it trained in one. RealSteps are those that either model was made from.
	Prediction *world.Errors `json:"prediction,omitempty"`
	Imagined   bool          `json:"imagined,omitempty"`
	RealSteps  int           `json:"real_steps,omitempty"`
	// Trust is set for a policy that has learned from datasets alone.
	Trust *Trust `json:"trust,omitempty"`

	// Each of these files is named only if it exists.
	Policy     string `json:"policy,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
	Metrics    string `json:"metrics,omitempty"`
	Report     string `json:"report,omitempty"`

	Settings Settings  `json:"settings"`
	Notes    []string  `json:"notes,omitempty"`
	History  []Metrics `json:"-"`
}

// Snapshot is an evaluation during training.
type Snapshot struct {
	Step   int     `json:"step"`
	Return float64 `json:"return"`
}

// Setting is the value that a hyperparameter had.
type Setting struct {
	Name, Value, Help string
	// Given is false for a default.
	Given bool
}

// Settings is an object of names and values in JSON.
type Settings []Setting

// MarshalJSON implements json.Marshaler.
func (list Settings) MarshalJSON() ([]byte, error) {
	values := map[string]string{}
	for _, s := range list {
		values[s.Name] = s.Value
	}
	return json.Marshal(values)
}

// Metrics is the state of training at one step.
type Metrics struct {
	Step, Episodes, Updates int64
	Seconds                 float64
	Values                  map[string]float64
}

// Line returns a line of a metrics file: one flat JSON object, without the values that are not finite.
func (m Metrics) Line() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, `{"step":%d,"episodes":%d,"updates":%d,"seconds":%.3f`, m.Step, m.Episodes, m.Updates, m.Seconds)
	for _, name := range slices.Sorted(maps.Keys(m.Values)) {
		if v := m.Values[name]; !math.IsNaN(v) && !math.IsInf(v, 0) {
			key, _ := json.Marshal(name) // no string fails
			fmt.Fprintf(&b, `,%s:%.7g`, key, v)
		}
	}
	return append(b.Bytes(), "}\n"...)
}

// WriteJSON writes the run as one JSON object, without its history.
func (r *Training) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// WriteSummary writes a few lines for a terminal, without the notes, which were told as they arose.
func (r *Training) WriteSummary(w io.Writer) error {
	headline := r.subject()
	if r.Policy != "" {
		headline += " → " + r.Policy
	}
	var files []string
	for _, f := range r.files() {
		files = append(files, strings.ToLower(f.Name)+" in "+f.Value)
	}
	lines := append(r.worldLines(), r.returnLine())
	lines = append(append(lines, r.Regret.lines()...), r.bestLine(), r.Choice.line(), r.effortLine(), strings.Join(files, ", "))
	return writeLines(w, headline+"   "+r.verdict(), append(lines, r.Trust.lines(r.Policy)...))
}

func (r *Training) subject() string {
	sources := r.Data
	if r.Env != "" {
		sources = append([]string{r.Env}, sources...)
	}
	return r.Algorithm + " on " + words.FirstFew(sources, 2)
}

func (r *Training) verdict() string {
	switch {
	case r.Outcome != Finished:
		return fmt.Sprintf("%s at step %s of %s", r.Outcome, words.Grouped(r.Steps), words.Grouped(r.PlannedSteps))
	case r.Prediction != nil:
		return PredictionVerdict(r.Prediction)
	case r.Imagined && r.Return != nil:
		return "imagined return " + Number(*r.Return) + " after " + words.Count(r.Steps, "step")
	case r.Best != nil:
		return "best evaluation " + Number(r.Best.Return) + " in " + words.Count(r.Steps, "step")
	case r.Return != nil:
		return "return " + Number(*r.Return) + " after " + words.Count(r.Steps, "step")
	}
	return "trained for " + words.Count(r.Steps, "step")
}

// recentEpisodes is the number of episodes that a training return is the mean of.
const recentEpisodes = 100

func (r *Training) returnLine() string {
	switch {
	case r.Offline && r.Env != "":
		return r.curveLine()
	case r.Return == nil && r.Env != "":
		return "no training episode has ended, so there is no training return"
	case r.Return == nil:
		return ""
	case r.Episodes <= recentEpisodes:
		return fmt.Sprintf("mean return %s over %s of training, exploration included", Number(*r.Return), words.Count(r.Episodes, "episode"))
	}
	return fmt.Sprintf("mean return %s over the last %d of %s of training, exploration included", Number(*r.Return), recentEpisodes, words.Count(r.Episodes, "episode"))
}

// curveLine gives the latest evaluation of an offline run.
func (r *Training) curveLine() string {
	for _, m := range slices.Backward(r.History) {
		if mean, ok := m.Values["eval_return"]; ok {
			return fmt.Sprintf("mean return %s at step %s; the environment was only evaluated in, not learned from", Number(mean), words.Grouped(int(m.Step)))
		}
	}
	return ""
}

func (r *Training) bestLine() string {
	if r.Best == nil {
		return ""
	}
	return fmt.Sprintf("the policy is that of step %s, whose evaluation was the best, at %s; `burnish eval` gives an unbiased figure",
		words.Grouped(r.Best.Step), Number(r.Best.Return))
}

func (r *Training) effortLine() string {
	line := fmt.Sprintf("%s, %s steps a second, seed %d", Elapsed(r.Seconds), Number(r.StepsPerSecond), r.Seed)
	if r.Worker != "" {
		line += ", on " + r.Worker
	}
	if r.ResumedAt > 0 {
		line += ", resumed at step " + words.Grouped(r.ResumedAt)
	}
	return line
}

// files lists what was written besides the policy.
func (r *Training) files() []Setting {
	all := []Setting{{Name: "Metrics", Value: r.Metrics}, {Name: "Report", Value: r.Report}, {Name: "Checkpoint", Value: r.Checkpoint}}
	return slices.DeleteFunc(all, func(s Setting) bool { return s.Value == "" })
}
