package report

import (
	"io"
	"slices"
	"time"
)

// Learned is the evidence of `burnish learn`.
type Learned struct {
	Command     string  `json:"command"`
	Version     string  `json:"version"`
	DryRun      bool    `json:"dry_run"`
	Interrupted bool    `json:"interrupted"`
	Seconds     float64 `json:"seconds"`
	// Targets has those with a run.
	Targets []*Lesson `json:"targets"`
	// DamagedRuns counts the runs of no known target.
	DamagedRuns int `json:"damaged_runs"`
	// Error is set when the exit status is not 0.
	Error string `json:"error,omitempty"`
}

// LessonOutcome says how learning ended for a target.
type LessonOutcome string

// The outcomes of a Lesson. Only the first changes anything.
const (
	Better            LessonOutcome = "better"
	NotBetter         LessonOutcome = "not-better"
	TooFew            LessonOutcome = "too-few"
	NothingNew        LessonOutcome = "nothing-new"
	OutOfTime         LessonOutcome = "out-of-time"
	NoTool            LessonOutcome = "no-tool"
	LessonInterrupted LessonOutcome = "interrupted"
	LessonFailed      LessonOutcome = "failed"
)

// Lesson is the learning for one target.
type Lesson struct {
	Target  string        `json:"target"`
	Outcome LessonOutcome `json:"outcome"`
	Adopted bool          `json:"adopted"`
	// Reason explains NoTool and LessonFailed.
	Reason string `json:"reason,omitempty"`
	// Before is what was in use: "none", "shipped" or "learned".
	Before string `json:"before"`
	// Policy is the adopted file, and Output the one that the user asked for.
	Policy string `json:"policy,omitempty"`
	Output string `json:"output,omitempty"`

	// Runs counts all that were chosen, and Idle those of them that tried no move.
	Runs int `json:"runs"`
	Idle int `json:"idle_runs"`
	// Inputs counts a file once, with all its copies and versions. Needed is how many are lacking.
	Inputs   int `json:"inputs"`
	Needed   int `json:"needed_inputs"`
	HeldBack int `json:"held_back_inputs"`
	// Untested counts the inputs that were held back and for which no time was left.
	Untested int       `json:"untested_inputs"`
	Skipped  []Skipped `json:"skipped,omitempty"`

	Training *LessonTraining `json:"training,omitempty"`

	// Evals is the length of each search of the test.
	Evals   int        `json:"evals,omitempty"`
	Overall *Contrast  `json:"overall,omitempty"`
	Modes   []Contrast `json:"modes,omitempty"`
	// Trials have their Results in the order of Modes.
	Trials   []Trial  `json:"trials,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// LessonTraining counts what became of the runs of the inputs that were not held back.
type LessonTraining struct {
	Algorithm    string  `json:"algorithm,omitempty"`
	Steps        int     `json:"steps"`
	PlannedSteps int     `json:"planned_steps"`
	Seconds      float64 `json:"seconds"`
	// Inputs and Runs were used. OtherVersion counts those runs that another LLVM or ONNX Runtime made.
	Inputs       int `json:"inputs"`
	Runs         int `json:"runs"`
	OtherVersion int `json:"other_version_runs"`
	// Explored counts the inputs that were searched once more, to learn from.
	Explored int `json:"explored_inputs"`
	// These runs were not used. An Empty run has no step that the learner takes, and an Unread one found no room or time.
	Incompatible int `json:"incompatible_runs"`
	Damaged      int `json:"damaged_runs"`
	Empty        int `json:"empty_runs"`
	Unread       int `json:"unread_runs"`
	// UnknownSteps tried a move that the policy does not have.
	UnknownSteps int `json:"unknown_move_steps"`
}

// Cause says why an input cannot be searched again.
type Cause string

// The causes for which an input is left out of the test.
const (
	Moved       Cause = "moved"
	Changed     Cause = "changed"
	Linked      Cause = "whole-program"
	Withheld    Cause = "withheld-macro"
	Unsafe      Cause = "unsafe-option"
	Unbuildable Cause = "failed"
)

// Skipped is the inputs that were left out for one cause.
type Skipped struct {
	Cause  Cause    `json:"cause"`
	Count  int      `json:"count"`
	Inputs []string `json:"inputs"`
	// Detail is about the first of them.
	Detail string `json:"detail,omitempty"`
}

// Skip counts an input that cannot be tested on.
func (l *Lesson) Skip(cause Cause, input, detail string) {
	i := slices.IndexFunc(l.Skipped, func(s Skipped) bool { return s.Cause == cause })
	if i < 0 {
		i, l.Skipped = len(l.Skipped), append(l.Skipped, Skipped{Cause: cause, Detail: detail})
	}
	s := &l.Skipped[i]
	s.Count, s.Inputs = s.Count+1, append(s.Inputs, input)
}

// The modes in which a policy is tested.
const (
	Searching    = "search"
	NotSearching = "no-search"
)

// Trial is the test on one input.
type Trial struct {
	Input   string `json:"input"`
	Results []Pair `json:"results"`
}

// Pair is the size or time of the results with the old and the new policy, as shares of the baseline's.
type Pair struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Contrast compares the new policy's results with the old one's over all inputs. Below 1 is better.
type Contrast struct {
	Mode string `json:"mode,omitempty"`
	// Ratio is a geometric mean. It is at least Low with 95% confidence, and likewise at most High.
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Better and Worse count inputs.
	Better int `json:"better"`
	Worse  int `json:"worse"`
}

// WriteJSON writes the evidence as one JSON object.
func (r *Learned) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

// InUse is the policy that a target's searches use when they are given none.
type InUse struct {
	Target string `json:"target"`
	// Origin is "learned", "shipped" or "none", and Policy is the name that --policy and --from take.
	Origin string `json:"origin"`
	Policy string `json:"policy,omitempty"`
	// Adopted and Why are for a learned one.
	Adopted time.Time `json:"adopted,omitzero"`
	Why     string    `json:"why,omitempty"`
	// Shipped is true if the binary holds a policy for the target, in use or not.
	Shipped bool `json:"has_shipped"`
	// Warning says why the default policy cannot be used.
	Warning string `json:"warning,omitempty"`
}

// Undone is the outcome of `burnish learn --undo` or `--reset`.
type Undone struct {
	Command string `json:"command"`
	Version string `json:"version"`
	DryRun  bool   `json:"dry_run"`
	// Targets has those that changed, as they are now.
	Targets []InUse `json:"targets"`
}

// WriteJSON writes the outcome as one JSON object.
func (r *Undone) WriteJSON(w io.Writer) error { return writeJSON(w, r) }
