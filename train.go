package burnish

import (
	"context"
	"io"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/report"
)

// ErrDiverged is matched by the error of Train when a loss stops being a number.
var ErrDiverged = learn.ErrDiverged

// TrainOptions says what to learn and how. Algorithm, and Env or Data, are required.
type TrainOptions struct {
	// Algorithm is one that `burnish train --help` lists, such as "ppo" or "cql".
	Algorithm string
	// Settings holds hyperparameters under the names of their flags, which
	// `burnish train ALGORITHM --help` lists: {"learning-rate": "1e-3"}.
	Settings map[string]string
	// Steps counts those of the environment, or on data alone the updates, where zero means 30,000.
	Steps int
	// Seed fixes the result on one machine, with any number of Threads.
	Seed uint64
	// Threads is the most cores to use. Zero means all.
	Threads int

	// Env names an environment, built in, given to Register, or "gym:ID". Train makes several of it.
	Env        string
	EnvOptions env.Options
	// Tasks are the programs, models or goals of the episodes, taken in turn.
	// A dataset of programs stands for all of them. Empty means the environment's default.
	Tasks []string
	// SkipTasks holds patterns such as "crc*", which match a task's name or its end from any slash on.
	SkipTasks []string
	// EpisodeSteps cuts each episode short. Zero means the StepLimit of the
	// environment's Entry, and a negative number adds no limit.
	EpisodeSteps int

	// Data names datasets' folders and CSV logs to learn from.
	Data []string
	// From is the file of a policy to start from.
	From string

	// Output is the policy's file, Metrics one of JSON lines, and Report an HTML page.
	// Each is written only if it is named.
	Output, Metrics, Report string
	// Checkpoint is a file to keep the whole state of the run in. If it exists, set Resume to go on
	// from it, or Restart to discard it. A run that finishes removes it, unless KeepCheckpoint.
	Checkpoint                      string
	Resume, Restart, KeepCheckpoint bool
	// CheckpointEvery is the time between checkpoints. Zero means a second at first, and a minute later on.
	CheckpointEvery time.Duration
	// Snapshots is a folder that gets the policy after every SnapshotEvery steps, or 20 times a run.
	Snapshots     string
	SnapshotEvery int

	// Progress, if set, is called now and then, and Warn with what the user should know at once.
	// Neither is called by two goroutines at once.
	Progress func(TrainProgress)
	Warn     func(message string)
}

// TrainProgress is the state of a training run, with the runs that it resumed.
type TrainProgress struct {
	Steps, Episodes int
	// Return is the mean of the last 100 training episodes, and zero while Episodes is.
	Return float64
}

// TrainResult is the outcome of Train.
type TrainResult struct {
	// Policy is nil if the run diverged.
	Policy *Policy
	TrainProgress
	// Interrupted is true if the context ended before the last step.
	Interrupted bool

	evidence evidence
}

// Train learns a policy. When ctx ends during training, it writes the checkpoint and the
// policy so far, and returns no error. An error that comes after training, such as
// ErrDiverged or a full disk, comes with a result.
func Train(ctx context.Context, o TrainOptions) (*TrainResult, error) {
	t := experiment.Train{
		Setup:     experiment.Setup{Entries: Envs(), Env: o.Env, Options: o.EnvOptions, Tasks: o.Tasks, Skip: o.SkipTasks, EpisodeSteps: o.EpisodeSteps},
		Algorithm: o.Algorithm, Settings: o.Settings, Data: o.Data, From: o.From, Steps: o.Steps, Threads: o.Threads, Seed: o.Seed,
		Files: experiment.Files{
			Output: o.Output, Metrics: o.Metrics, Report: o.Report, Snapshots: o.Snapshots,
			Checkpoint: o.Checkpoint, Resume: o.Resume, Restart: o.Restart, KeepCheckpoint: o.KeepCheckpoint,
		},
		CheckpointEvery: o.CheckpointEvery, SnapshotEvery: o.SnapshotEvery, Note: o.Warn,
	}
	if o.Progress != nil {
		t.Progress = func(p learn.Progress) {
			now := TrainProgress{Steps: int(p.Step), Episodes: int(p.Episodes)}
			if p.Episodes > 0 {
				now.Return = p.Return
			}
			o.Progress(now)
		}
	}
	r, trained, err := t.Run(ctx)
	if r == nil {
		return nil, err
	}
	result := &TrainResult{TrainProgress: TrainProgress{Steps: r.Steps, Episodes: r.Episodes}, Interrupted: r.Outcome == report.Interrupted, evidence: r}
	if r.Return != nil {
		result.Return = *r.Return
	}
	if trained != nil {
		result.Policy = &Policy{source: agent.FromPolicy(trained)}
	}
	return result, err
}

// WriteSummary writes a few lines for people to read.
func (r *TrainResult) WriteSummary(w io.Writer) error { return r.evidence.WriteSummary(w) }

// WriteJSON writes the outcome and every setting, as one JSON object.
func (r *TrainResult) WriteJSON(w io.Writer) error { return r.evidence.WriteJSON(w) }

// WriteHTML writes a self-contained page with the curves.
func (r *TrainResult) WriteHTML(w io.Writer) error { return r.evidence.WriteHTML(w) }
