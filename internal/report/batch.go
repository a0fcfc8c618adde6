package report

import (
	"cmp"
	"slices"
	"strings"
)

// The outcomes of an input of a batch that has no output.
const (
	// Failed means that BatchFile.Error says what went wrong.
	Failed Outcome = "failed"
	// Unfinished means that the run was interrupted first, or lost its cluster.
	Unfinished Outcome = "unfinished"
)

// Batch is the evidence of optimizing several inputs.
type Batch struct {
	Command     string  `json:"command"`
	Version     string  `json:"version"`
	Seconds     float64 `json:"seconds"`
	Interrupted bool    `json:"interrupted"`
	// Database is the compile_commands.json, if that was the input. Output is empty when each output lies beside its input.
	Database string `json:"database,omitempty"`
	Output   string `json:"output,omitempty"`
	// Compiler is clang's version, if any input needed it.
	Compiler string `json:"compiler,omitempty"`

	// Written, Failed and Unfinished add up to the files. Improved counts those written that are smaller or faster.
	Written    int `json:"written"`
	Improved   int `json:"improved"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`
	// BeforeBytes and AfterBytes are the sums over the objects that were written.
	BeforeBytes int `json:"before_bytes"`
	AfterBytes  int `json:"after_bytes"`

	Recipes *SavedRecipes `json:"recipes,omitempty"`
	Files   []BatchFile   `json:"files"`
	Skipped []LeftOut     `json:"skipped"`
}

// SavedRecipes says what was added to a build's recipes file.
type SavedRecipes struct {
	Path  string `json:"path"`
	Count int    `json:"count"`
}

// LeftOut lists the inputs that were left out for one reason.
type LeftOut struct {
	Reason string   `json:"reason"`
	Files  []string `json:"files"`
}

// BatchFile is what became of one input.
type BatchFile struct {
	Input string `json:"input"`
	// Output is empty unless it was written. Replaces is the object that the build makes of a database's entry.
	Output   string  `json:"output,omitempty"`
	Replaces string  `json:"replaces,omitempty"`
	Target   string  `json:"target,omitempty"`
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason,omitempty"`
	Error    string  `json:"error,omitempty"`

	// These are an object's.
	BeforeBytes      int      `json:"before_bytes,omitempty"`
	AfterBytes       int      `json:"after_bytes,omitempty"`
	StackGrowthBytes int      `json:"stack_growth_bytes,omitempty"`
	Checks           []string `json:"checks,omitempty"`
	BehaviourChecked bool     `json:"behaviour_checked,omitempty"`
	// These are a model's: its speed-up at the first size, with the 95% interval of a gain.
	Speedup float64 `json:"speedup,omitempty"`
	Low     float64 `json:"low,omitempty"`
	High    float64 `json:"high,omitempty"`

	Evals       int  `json:"evals,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Worker is nil unless the search ran on a cluster.
	Worker *Worker `json:"worker,omitempty"`
	// Run is the search's name in the store of episodes.
	Run   string   `json:"run,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// Worker says where on a cluster a search ran.
type Worker struct {
	Name string `json:"name"`
	// Reused is true when the cluster had the answer already.
	Reused bool `json:"reused,omitempty"`
}

func (w *Worker) sentence() string {
	switch {
	case w == nil:
		return ""
	case w.Reused:
		return "searched earlier by worker " + w.Name + "; built and checked here"
	}
	return "searched by worker " + w.Name + "; built and checked here"
}

func (f *BatchFile) take(r Run, output string) {
	f.Output, f.Target, f.Outcome, f.Reason, f.Interrupted = output, r.Target, r.Outcome, r.Reason, r.Interrupted
	if f.Notes = slices.Clone(r.Notes); r.Search != nil {
		f.Evals = r.Search.Evals
	}
	if r.Record != nil && r.Record.Warning != "" {
		f.Notes = append(f.Notes, r.Record.Warning)
	} else if r.Record != nil {
		f.Run = r.Record.Run
	}
}

// TakeSize keeps the few figures of an object's evidence that a batch reports.
func (f *BatchFile) TakeSize(r *Size) {
	f.take(r.Run, r.After.Path)
	f.BeforeBytes, f.AfterBytes, f.StackGrowthBytes = r.Before.Bytes, r.After.Bytes, r.StackGrowth.Bytes
	if f.Checks, f.BehaviourChecked = r.Checks, r.BehaviourChecked; r.CheckIsBlind {
		f.Notes = append(f.Notes, r.behaviour())
	}
	if r.DriverOnly {
		f.Notes = append(f.Notes, r.compiled())
	}
}

// TakeSpeed is TakeSize for a model.
func (f *BatchFile) TakeSpeed(r *Speed) {
	r = r.finite()
	f.take(r.Run, r.After.Path)
	if f.Speedup, f.Notes = r.Speedup, slices.Concat(f.Notes, []string{r.frozen()}); r.Outcome == Faster && len(r.Timings) > 0 {
		f.Low, f.High = r.Timings[0].Low, r.Timings[0].High
	}
	if r.SizesChosen && r.Sizes != "" {
		f.Notes = append(f.Notes, "timed at "+r.Sizes+", which burnish chose; --shape gives yours")
	}
	f.Notes = slices.DeleteFunc(f.Notes, func(note string) bool { return note == "" })
}

// Add appends a file, and counts it.
func (b *Batch) Add(f BatchFile) {
	switch b.Files = append(b.Files, f); f.Outcome {
	case Failed:
		b.Failed++
	case Unfinished:
		b.Unfinished++
	case Smaller, Faster:
		b.Improved++
		fallthrough
	default:
		b.Written++
		b.BeforeBytes, b.AfterBytes = b.BeforeBytes+f.BeforeBytes, b.AfterBytes+f.AfterBytes
	}
}

// Skip notes an input that was left out.
func (b *Batch) Skip(reason, file string) {
	at := slices.IndexFunc(b.Skipped, func(s LeftOut) bool { return s.Reason == reason })
	if at < 0 {
		at, b.Skipped = len(b.Skipped), append(b.Skipped, LeftOut{Reason: reason})
	}
	b.Skipped[at].Files = append(b.Skipped[at].Files, file)
}

// written lists the files of a target that have an output, the largest gain first.
func (b *Batch) written(target string) []BatchFile {
	files := slices.DeleteFunc(slices.Clone(b.Files), func(f BatchFile) bool { return f.Target != target || f.Outcome == Failed })
	slices.SortStableFunc(files, func(x, y BatchFile) int {
		return cmp.Or(cmp.Compare(x.AfterBytes-x.BeforeBytes, y.AfterBytes-y.BeforeBytes), cmp.Compare(y.Speedup, x.Speedup))
	})
	return files
}

// remark is a note and the files that have it.
type remark struct {
	text  string
	files []string
}

// remarks gathers equal notes, the commonest first. In a build, most files lack most excluded functions.
func (b *Batch) remarks() (all []remark) {
	places := map[string]int{}
	for _, f := range b.Files {
		for _, note := range f.Notes {
			if _, known := places[note]; !known {
				places[note], all = len(all), append(all, remark{text: note})
			}
			all[places[note]].files = append(all[places[note]].files, f.Input)
		}
	}
	objects := len(b.written("llvm"))
	all = slices.DeleteFunc(all, func(r remark) bool { return strings.HasPrefix(r.text, "no function matches") && len(r.files) < objects })
	slices.SortStableFunc(all, func(x, y remark) int { return cmp.Compare(len(y.files), len(x.files)) })
	return all
}
