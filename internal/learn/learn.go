// Package learn is the one training loop: it steps environments, keeps their
// steps and logged ones in a buffer, minimizes an algorithm's loss terms on
// batches of them, and writes checkpoints. It knows no algorithm and no target.
package learn

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// ErrDiverged is matched by the error of a run in which a number became NaN or infinite.
var ErrDiverged = errors.New("training diverged")

// Algorithm is a table of settings, and a function that makes networks and loss terms from them.
type Algorithm struct {
	Name     string    `json:"name"`
	Help     string    `json:"help"`
	Settings []Setting `json:"settings"`
	// OnPolicy is set when batches come from the latest rollout, not from a replay buffer.
	OnPolicy bool `json:"on_policy"`
	// Imitates is set when only logged actions are learned: rewards need not be known, and an environment only evaluates.
	Imitates bool `json:"-"`
	// ReadsTries, with Imitates, is set when it learns from the Learner's Tries.
	ReadsTries bool `json:"-"`
	// Build fills in a Learner, or returns an input error if the spaces do not fit.
	Build func(*Learner) error `json:"-"`

	forData bool

	// fixed holds values that the loop reads, and that are no Settings.
	fixed map[string]string
}

// Extend returns a copy of the algorithm with more settings, whose Build goes on with build.
func (a *Algorithm) Extend(build func(*Learner) error, settings ...Setting) *Algorithm {
	extended := *a
	extended.Settings = slices.Concat(settings, a.Settings)
	extended.Build = func(l *Learner) error {
		if err := a.Build(l); err != nil {
			return err
		}
		return build(l)
	}
	return &extended
}

// declares reports whether the algorithm has a setting.
func (a *Algorithm) declares(name string) bool {
	return slices.ContainsFunc(a.Settings, func(s Setting) bool { return s.Name == name })
}

// OfflineSteps is the length of a run on data alone whose user gave none.
const OfflineSteps = 30_000

// Offline reports whether a run with these settings learns from its data alone, even if it has an environment.
func (a *Algorithm) Offline(settings map[string]string) bool {
	offline, _ := strconv.ParseBool(strings.TrimSpace(settings["offline"]))
	return offline || a.Imitates
}

// MeantForData reports whether the algorithm is one for fixed datasets, though it may go on in an environment.
func (a *Algorithm) MeantForData() bool { return a.Imitates || a.forData }

// Config describes a run.
type Config struct {
	Algorithm *Algorithm
	// Settings holds only those that the user gave, since defaults depend on the spaces.
	Settings map[string]string
	// Steps counts actions in all the environments together, or without one, gradient steps.
	Steps int64
	Seed  uint64
	// Threads never changes the result. Zero means all. During the run it holds for
	// all networks in the process. An environment that is not Deterministic gets one.
	Threads int

	// MakeEnv makes one of the environments, which Run closes. Nil means training from Data alone.
	MakeEnv func(context.Context) (env.Env, error)
	// These describe what MakeEnv makes. They are recorded in the policy, and must be the same on resuming.
	Env        string
	EnvOptions map[string]string
	Tasks      []string
	StepLimit  int
	// Sample makes periodic evaluations draw their actions, for an environment in which a greedy policy sticks.
	Sample bool
	// Data stays in the replay buffer for the whole run.
	Data []Data
	// From gives the first weights and the scalers. FromName is its file, for messages.
	From     *policy.Policy
	FromName string
	// Dreamt is the world model that the environment is, if it is one. The policy will hold it.
	Dreamt *policy.Policy

	// Checkpoint is a file, or "" for none. It is replaced at the start, now and
	// then, on cancellation and at the end.
	Checkpoint string
	// CheckpointEvery is the time between checkpoints. With zero it doubles from a second to a minute.
	CheckpointEvery time.Duration
	// Resume continues from Checkpoint. Settings that are not given are taken from it.
	Resume bool
	// Rehearse ends the run once it has been built, before any step and any file. Its Result has only Settings and Spaces.
	Rehearse bool

	// The callbacks may be nil, and are called from Run's goroutine. Progress is
	// called up to ten times a second. Metrics is called about 200 times a run, and
	// on resuming first with all the earlier ones. Note gets one-line warnings.
	Progress func(Progress)
	Metrics  func(Metrics)
	Note     func(string)
	// Checkpointed gets the policy that the run would give if it ended at this checkpoint.
	Checkpointed func(*policy.Policy)
	// Snapshot gets the policy as it is after every SnapshotEvery steps, and after the last.
	// Zero means 20 times a run. An error ends the run.
	Snapshot      func(*policy.Policy) error
	SnapshotEvery int64
}

// Progress says how far a run is.
type Progress struct {
	Step, Steps, Episodes int64
	// Return is the mean of the last 100 training episodes, and NaN before the first ends.
	Return float64
}

// Metrics are the measurements of a run since the last ones.
type Metrics struct {
	Step     int64   `json:"step"`
	Episodes int64   `json:"episodes"`
	Updates  int64   `json:"updates"`
	Seconds  float64 `json:"seconds"`
	// Values are finite. One that was not measured in the interval is absent.
	Values map[string]float64 `json:"values"`
}

// Result is what a run made.
type Result struct {
	Policy   *policy.Policy
	Settings Values
	Spaces   *model.Spaces
	History  []Metrics
	Progress
	// ResumedAt is the step of the checkpoint that the run continued from.
	ResumedAt int64
	// Chosen is set when Policy is the best of the periodic evaluations: that of
	// BestStep, whose mean return was BestReturn.
	Chosen     bool
	BestStep   int64
	BestReturn float64
	// Regret is set for a replay learner in an environment, if it started from a policy or was given the best return.
	Regret *Regret
	// Choice is set when Policy is the checkpoint that the target's held-out episodes chose.
	Choice *Choice
	// Seconds includes the time before resuming.
	Seconds     float64
	Interrupted bool
}
