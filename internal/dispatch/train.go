package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
)

// The files of a result.
const (
	policyFile   = "policy.safetensors"
	evidenceFile = "evidence.json"
)

// lesson is the input of a task that trains.
type lesson struct {
	Algorithm string            `json:"algorithm"`
	Settings  map[string]string `json:"settings,omitempty"`
	Data      []string          `json:"data,omitempty"`
	From      string            `json:"from,omitempty"`
	Steps     int               `json:"steps"`
	Seed      uint64            `json:"seed"`
}

// evidence is a report.Training with all that its own JSON leaves out.
type evidence struct {
	report.Training
	Settings     []report.Setting `json:"settings"`
	History      []report.Metrics `json:"history"`
	TrustDataset string           `json:"trust_dataset,omitempty"`
}

func (h host) train(ctx context.Context, job cluster.Job) (out cluster.Output, err error) {
	var in lesson
	setup, err := h.open(job, &in)
	if err != nil {
		return out, err
	}
	sent, unpacked := setup.Locate, map[string]string{}
	setup.Locate = func(name string) (string, error) {
		path, err := sent(name)
		if err != nil || !strings.HasSuffix(path, archived) {
			return path, err
		}
		if unpacked[path] == "" {
			if unpacked[path], err = os.MkdirTemp(job.Dir, "data-"); err == nil {
				err = unarchive(ctx, path, unpacked[path])
			}
		}
		return unpacked[path], err
	}
	t := experiment.Train{Setup: setup, Algorithm: in.Algorithm, Settings: in.Settings, Data: in.Data, From: in.From, Steps: in.Steps, Seed: in.Seed, Threads: 1}
	r, p, err := t.Run(ctx)
	if ctx.Err() != nil { // the policy so far is not the task's
		return out, context.Cause(ctx)
	} else if err != nil && (r == nil || !errors.Is(err, learn.ErrDiverged)) { // another try would diverge again
		return out, err
	}
	e := evidence{Training: *r, Settings: r.Settings, History: r.History}
	if r.Trust != nil {
		e.TrustDataset = r.Trust.Dataset
	}
	data, err := json.Marshal(e)
	out.Files = map[string]cluster.File{evidenceFile: {Data: data}}
	if err == nil && p != nil {
		data, err = p.Encode()
		out.Files[policyFile] = cluster.File{Data: data}
	}
	return out, err
}

// Run is a training run that has been rehearsed here.
type Run struct {
	experiment.Train
	Rehearsal *experiment.Rehearsal
	Label     string
}

// Trainer sends runs that differ only in their settings, steps, seeds and outputs.
type Trainer struct {
	client *cluster.Client
	parcel *parcel
}

// NewTrainer gathers the inputs of runs like t, or says why no worker would take them. It queues nothing. Close it.
func NewTrainer(ctx context.Context, client *cluster.Client, t experiment.Train) (*Trainer, error) {
	dreaming, err := t.InDream()
	if err != nil {
		return nil, err
	}
	p, err := pack(ctx, dreaming.Setup)
	if err != nil {
		return nil, err
	}
	// The worker goes from the user's spelling to the dream as well, with each run's own temperature.
	p.scene.Env, p.scene.Options = t.Env, t.Options
	if _, dreamt := dream.File(dreaming.Env); t.From != "" && (!dreamt || dreaming.From != "") {
		err = p.addPolicy(t.From)
	}
	for _, name := range t.Data {
		if err == nil {
			err = p.addData(ctx, name)
		}
	}
	if err == nil {
		err = p.seal()
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return &Trainer{client, p}, nil
}

// Close removes the copies of the inputs.
func (t *Trainer) Close() { t.parcel.close() }

// Train runs each on a worker, checks its policy and writes its files. It calls done once for each, one call
// at a time. A run that diverged has evidence and an error.
func (t *Trainer) Train(ctx context.Context, runs []Run, done func(i int, r *report.Training, err error) error) error {
	tasks := make([]cluster.Task, len(runs))
	for i, run := range runs {
		tasks[i] = t.parcel.task(trainKind, run.Label, lesson{run.Algorithm, run.Settings, run.Data, run.From, run.PlannedSteps(), run.Seed}, t.parcel.scene.Tasks)
	}
	return t.client.Run(ctx, tasks, func(i int, result cluster.Result) error {
		if result.Err != nil {
			return done(i, nil, result.Err)
		}
		r, p, err := runs[i].check(result)
		if err != nil {
			return done(i, nil, reject(ctx, t.client, result, err))
		}
		r.Worker = result.Worker
		if err = runs[i].Adopt(r, p); p == nil {
			err = errors.Join(diverged(r.Reason), err)
		}
		return done(i, r, err)
	})
}

// diverged is the error of a run that did so elsewhere.
type diverged string

func (d diverged) Error() string        { return string(d) }
func (d diverged) Is(target error) bool { return target == learn.ErrDiverged }

// check reads a result, whose policy is nil if it diverged.
func (run Run) check(result cluster.Result) (*report.Training, *policy.Policy, error) {
	var e evidence
	data, err := os.ReadFile(result.Files[evidenceFile])
	if err != nil || json.Unmarshal(data, &e) != nil {
		return nil, nil, errors.New("its account of the run cannot be read")
	}
	r := &e.Training
	if r.Settings, r.History = e.Settings, e.History; r.Trust != nil {
		r.Trust.Dataset = e.TrustDataset
	}
	switch {
	case !strings.EqualFold(r.Algorithm, run.Algorithm) || r.Seed != run.Seed || r.PlannedSteps != run.PlannedSteps():
		return nil, nil, errors.New("it is of another run")
	case r.Outcome == report.Diverged:
		return r, nil, nil
	case r.Outcome != report.Finished || r.Steps < r.PlannedSteps:
		return nil, nil, fmt.Errorf("it ends at step %d of %d", r.Steps, r.PlannedSteps)
	}
	if data, err = os.ReadFile(result.Files[policyFile]); err != nil {
		return nil, nil, errors.New("it has no policy")
	}
	p, err := policy.Decode(data) // which refuses a weight that is not finite
	if err == nil {
		err = run.Rehearsal.Admit(p, run.Seed)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("its policy fails the check: %w", err)
	}
	return r, p, nil
}

// Train is experiment.Train.Run on a worker. It keeps no checkpoint and no snapshots.
func Train(ctx context.Context, client *cluster.Client, t experiment.Train) (r *report.Training, err error) {
	t.Checkpoint = ""
	note := t.Note
	t.Note = nil // the worker's run has the same notes
	rehearsal, err := t.Rehearse(ctx)
	if err != nil {
		return nil, err
	}
	trainer, err := NewTrainer(ctx, client, t)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()
	err = trainer.Train(ctx, []Run{{t, rehearsal, t.Algorithm + " → " + filepath.Base(t.Output)}}, func(_ int, trained *report.Training, err error) error {
		r = trained
		return err
	})
	if r != nil && note != nil {
		for _, message := range r.Notes {
			note(message)
		}
	}
	return r, err
}
