// Package sweep trains a grid of settings into one folder, here or on a cluster, and
// scores the policies. It holds no algorithm, and knows no flag and no terminal.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

// Sweep is a grid of training runs.
type Sweep struct {
	// Train is what the runs share. Its Output is the folder, and its Threads are those of all runs together.
	// Its Metrics, Report and Checkpoint only say whether each run has such a file.
	experiment.Train
	Axes []Axis
	// ScoreEpisodes is how many episodes each policy is measured on. Zero means a number that suits the tasks.
	ScoreEpisodes int
	// Cluster, if set, trains the runs.
	Cluster *cluster.Client
	// Follow, if set, is told how many runs are over, and what share of all the steps. It is never called twice at once.
	Follow func(over, runs int, share float64)

	algorithm *learn.Algorithm
	scoring   scoring
	points    []point
	folder    *folder

	mu       sync.Mutex
	evidence *report.Sweep
	// shares has how far each run is, from 0 to 1.
	shares []float64
}

func (s *Sweep) sweeps(name string) bool {
	return slices.ContainsFunc(s.Axes, func(a Axis) bool { return a.Name == name })
}

// Run checks every combination, and then trains those that the folder lacks. If some fail, or the
// cluster does, there is evidence and an error. If ctx ends, there is evidence of the runs so far.
func (s *Sweep) Run(ctx context.Context) (_ *report.Sweep, err error) {
	began := time.Now()
	if s.algorithm, err = experiment.Algorithm(s.Algorithm); err != nil {
		return nil, err
	}
	if err := s.checkOutput(); err != nil {
		return nil, err
	}
	s.points = expand(s.Train, s.Axes)
	if s.scoring, err = s.planScoring(ctx); err != nil {
		return nil, err
	}
	rehearsals, err := s.rehearse(ctx)
	if err != nil {
		return nil, err
	}
	var trainer *dispatch.Trainer
	if s.Cluster != nil {
		if trainer, err = dispatch.NewTrainer(ctx, s.Cluster, s.Train); err != nil {
			return nil, err
		}
		defer trainer.Close()
	}
	m, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	if s.folder, err = openFolder(s.Output, m); err != nil {
		return nil, err
	}
	defer s.folder.close()

	if due := s.begin(); trainer != nil {
		err = s.trainElsewhere(ctx, trainer, due, rehearsals)
	} else {
		s.trainHere(ctx, due)
	}
	if err == nil {
		err = s.scoreTheRest(ctx)
	}
	return s.end(ctx, began, err)
}

func (s *Sweep) checkOutput() error {
	if extension := filepath.Ext(s.Output); extension == ".safetensors" || extension == ".csv" {
		return fault.Inputf("%s: a sweep writes a folder, with a policy for each run and a table; name one", s.Output)
	}
	dir, err := filepath.Abs(s.Output)
	if err != nil {
		return err
	}
	for _, data := range s.Data {
		data, _ = filepath.Abs(data)
		if below, err := filepath.Rel(data, dir); err == nil && filepath.IsLocal(below) {
			return fault.Inputf("%s: is inside a dataset, which burnish never changes; choose another folder", s.Output)
		}
	}
	return nil
}

// atOnce is how many of so many jobs run side by side, and the threads of each. One thread a run is the
// quickest way through a grid. Runs that measure time would measure each other.
func (s *Sweep) atOnce(jobs int) (side, threads int) {
	cores := cmp.Or(s.Threads, runtime.GOMAXPROCS(0))
	if side = max(min(cores, jobs), 1); s.scoring.timed() {
		side = 1
	}
	return side, cores / side
}

// inParallel stops at the first error, and takes a panic for one.
func (s *Sweep) inParallel(ctx context.Context, indexes []int, do func(i, threads int) error, failed func(i int, err error) error) error {
	side, threads := s.atOnce(len(indexes))
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(side)
	for _, i := range indexes {
		group.Go(func() (err error) {
			if going.Err() != nil {
				return nil
			}
			if crash := fault.Catch(func() { err = do(i, threads) }); crash.Cause != nil {
				err = fmt.Errorf("internal error: %v", crash.Cause)
			}
			if err != nil {
				return failed(i, err)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// rehearse builds one run of each group, since a seed makes no run wrong.
func (s *Sweep) rehearse(ctx context.Context) (map[string]*experiment.Rehearsal, error) {
	rehearsals := map[string]*experiment.Rehearsal{}
	var firsts []int
	for i, p := range s.points {
		if _, known := rehearsals[p.group]; !known {
			rehearsals[p.group], firsts = nil, append(firsts, i)
		}
	}
	try := func(i, threads int) error {
		t := s.points[i].Train
		t.Files, t.Threads = experiment.Files{}, threads
		r, err := t.Rehearse(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		rehearsals[s.points[i].group] = r
		return err
	}
	failed := func(i int, err error) error {
		if len(firsts) == 1 {
			return err
		}
		return fmt.Errorf("with %v: %w", s.points[i], err)
	}
	// What is wrong with all is told of the first.
	if err := s.inParallel(ctx, firsts[:1], try, failed); err != nil {
		return nil, err
	}
	return rehearsals, s.inParallel(ctx, firsts[1:], try, failed)
}

// begin gives each run its files, and returns those that have not finished earlier.
func (s *Sweep) begin() (due []int) {
	r := &report.Sweep{
		Command: "train --sweep", Version: version.String(), Algorithm: s.algorithm.Name, Data: s.Data, From: s.From,
		Environment: report.Environment{Env: s.scoring.setup.Env, Options: s.Options},
		Output:      s.Output, Results: s.folder.path(resultsName), Measure: s.scoring.measure, ScoreEpisodes: s.scoring.episodes,
	}
	for _, axis := range s.Axes {
		r.Swept = append(r.Swept, axis.Name)
	}
	s.evidence, s.shares = r, make([]float64, len(s.points))
	ifWanted := func(wanted, path string) string {
		if wanted == "" {
			return ""
		}
		return path
	}
	for i := range s.points {
		p := &s.points[i]
		f := experiment.Beside(s.folder.path(p.name + ".safetensors"))
		p.Files = experiment.Files{Output: f.Output, Metrics: ifWanted(s.Metrics, f.Metrics), Report: ifWanted(s.Report, f.Report), Checkpoint: ifWanted(s.Checkpoint, f.Checkpoint)}
		run := s.folder.recall(report.SweepRun{Name: p.name, Values: p.values, Outcome: report.Unfinished})
		if r.Runs = append(r.Runs, run); run.Outcome == report.Unfinished {
			due = append(due, i)
			continue
		}
		if s.shares[i] = 1; run.Outcome == report.Finished {
			r.Earlier++
		}
	}
	s.advance(0, s.shares[0])
	return due
}

func (s *Sweep) advance(i int, share float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shares[i] = share
	over, sum := 0, 0.0
	for _, share := range s.shares {
		over, sum = over+int(share), sum+share
	}
	if s.Follow != nil {
		s.Follow(over, len(s.shares), sum/float64(len(s.shares)))
	}
}

func (s *Sweep) trainHere(ctx context.Context, due []int) {
	train := func(i, threads int) error {
		t := s.points[i].Train
		_, missing := os.Stat(t.Checkpoint)
		t.Threads, t.Resume = threads, missing == nil
		t.Progress = func(p learn.Progress) { s.advance(i, 0.99*min(float64(p.Step)/float64(p.Steps), 1)) }
		r, _, err := t.Run(ctx)
		if t.Resume && r == nil && errors.Is(err, fault.ErrInput) {
			why, _, _ := strings.Cut(err.Error(), ";") // the rest is advice for a single run
			err = fmt.Errorf("%s; remove its checkpoint to start it anew", why)
		}
		if r != nil && r.Outcome == report.Interrupted && r.Policy != "" {
			_ = os.Remove(r.Policy) // among the others it would be taken for a finished one, and the checkpoint holds it
		}
		s.settle(ctx, i, r, err, threads)
		return nil
	}
	_ = s.inParallel(ctx, due, train, func(i int, err error) error { // only ctx ends it
		s.settle(ctx, i, nil, err, 1)
		return nil
	})
}

func (s *Sweep) trainElsewhere(ctx context.Context, trainer *dispatch.Trainer, due []int, rehearsals map[string]*experiment.Rehearsal) error {
	if len(due) == 0 {
		return nil
	}
	runs := make([]dispatch.Run, len(due))
	for j, i := range due {
		p := s.points[i]
		p.Checkpoint = ""
		runs[j] = dispatch.Run{Train: p.Train, Rehearsal: rehearsals[p.group], Label: s.algorithm.Name + " " + p.name}
	}
	return trainer.Train(ctx, runs, func(j int, r *report.Training, err error) error {
		s.settle(ctx, due[j], r, err, s.Threads)
		return nil
	})
}

// settle records how a run's training ended, and scores it unless that must wait for an idle machine.
func (s *Sweep) settle(ctx context.Context, i int, r *report.Training, err error, threads int) {
	run := &s.evidence.Runs[i]
	if r != nil {
		run.Return, run.Steps, run.Seconds, run.Worker, run.Notes = r.Return, r.Steps, r.Seconds, r.Worker, r.Notes
	}
	if r == nil && ctx.Err() != nil || r != nil && r.Outcome == report.Interrupted {
		return
	}
	if err == nil {
		run.Outcome, run.Policy = report.Finished, filepath.Base(r.Policy)
		if r.Prediction != nil && s.scoring.measure == report.RewardError {
			run.Score = &r.Prediction.RewardRMSE
		}
		if r.Trust != nil {
			for _, concern := range r.Trust.Concerns {
				run.Concerns = append(run.Concerns, string(concern))
			}
		}
		err = s.folder.remember(*run)
	}
	if err == nil && !s.scoring.timed() {
		err = s.score(ctx, i, threads)
	}
	s.blame(ctx, i, err)
	s.advance(i, 1)
}

func (s *Sweep) blame(ctx context.Context, i int, err error) {
	if run := &s.evidence.Runs[i]; errors.Is(err, learn.ErrDiverged) {
		run.Outcome = report.Diverged
		run.Reason, _, _ = strings.Cut(err.Error(), "; the last good checkpoint") // the rest is advice for a single run
	} else if err != nil && ctx.Err() == nil {
		run.Outcome, run.Reason = report.Failed, err.Error()
	}
}

func (s *Sweep) unscored(i int) bool {
	return s.evidence.Runs[i].Outcome == report.Finished && s.evidence.Runs[i].Score == nil && s.scoring.episodes > 0
}

func (s *Sweep) score(ctx context.Context, i, threads int) error {
	if !s.unscored(i) {
		return nil
	}
	run := &s.evidence.Runs[i]
	if err := s.scoring.play(ctx, run, s.points[i].Output, threads); err != nil {
		return fmt.Errorf("its policy is kept, but could not be scored: %w", err)
	}
	return s.folder.remember(*run)
}

// scoreTheRest scores the runs that measure time, and those that an earlier command left without a score.
func (s *Sweep) scoreTheRest(ctx context.Context) error {
	var due []int
	for i := range s.points {
		if s.unscored(i) {
			due = append(due, i)
		}
	}
	if len(due) > 0 && s.scoring.timed() && s.Cluster != nil {
		release, err := s.Cluster.HoldMachine(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	return s.inParallel(ctx, due, func(i, threads int) error { return s.score(ctx, i, threads) }, func(i int, err error) error {
		s.blame(ctx, i, err)
		return nil
	})
}

func (s *Sweep) end(ctx context.Context, began time.Time, err error) (*report.Sweep, error) {
	r := s.evidence
	r.SumUp()
	r.Seconds = time.Since(began).Seconds()
	if r.Interrupted = ctx.Err() != nil && err != nil; r.Interrupted {
		err = nil
	}
	if err != nil && r.Finished+r.Failed == 0 {
		return nil, err
	}
	if err == nil && r.Failed > 0 {
		advice := "the same command tries them again, and skips the others"
		if s.Cluster != nil {
			advice = "after `burnish cluster retry`, " + advice
		}
		err = fmt.Errorf("%s of %s failed; %s", words.Grouped(r.Failed), words.Count(len(r.Runs), "run"), advice)
	}
	return r, errors.Join(err, atomicfile.Write(r.Results, r.WriteCSV))
}
