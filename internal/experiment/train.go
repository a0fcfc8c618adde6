package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/bc"
	"github.com/burnish-rl/burnish/internal/learn/bear"
	"github.com/burnish-rl/burnish/internal/learn/c51"
	"github.com/burnish-rl/burnish/internal/learn/calql"
	"github.com/burnish-rl/burnish/internal/learn/combo"
	"github.com/burnish-rl/burnish/internal/learn/cql"
	"github.com/burnish-rl/burnish/internal/learn/dqn"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/learn/forecast"
	"github.com/burnish-rl/burnish/internal/learn/iql"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/ppo"
	"github.com/burnish-rl/burnish/internal/learn/ptr"
	"github.com/burnish-rl/burnish/internal/learn/rem"
	"github.com/burnish-rl/burnish/internal/learn/sac"
	"github.com/burnish-rl/burnish/internal/learn/scaledql"
	"github.com/burnish-rl/burnish/internal/learn/share"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/version"
)

// Algorithms lists the learners, in the order of `burnish train --help`.
func Algorithms() []*learn.Algorithm {
	return share.Offer(
		ppo.Algorithm(), dqn.Algorithm(), c51.Algorithm(), sac.Algorithm(),
		rem.Algorithm(), bc.Algorithm(), iql.Algorithm(), bear.Algorithm(), cql.Algorithm(), calql.Algorithm(), combo.Algorithm(), scaledql.Algorithm(),
		ptr.Algorithm(), forecast.Algorithm(), dream.WorldModel(), dream.Controller(),
	)
}

// Algorithm finds a learner by its name, in any case.
func Algorithm(name string) (*learn.Algorithm, error) {
	var names []string
	for _, a := range Algorithms() {
		if strings.EqualFold(a.Name, name) {
			return a, nil
		}
		names = append(names, a.Name)
	}
	if name == "" {
		return nil, fault.Inputf("the algorithm is missing; give one of %s", strings.Join(names, ", "))
	}
	return nil, fault.Inputf("there is no algorithm %q; %sgive one of %s", name, fault.Suggestion(name, names), strings.Join(names, ", "))
}

// Train is a run of a learner. Its Setup may be without an Env if there is Data.
type Train struct {
	Setup
	Algorithm string
	Settings  map[string]string
	// Data are datasets' folders and CSV files, and From is a policy's file.
	Data []string
	From string

	Steps, Threads int
	Seed           uint64

	Files
	CheckpointEvery time.Duration
	SnapshotEvery   int
	Progress        func(learn.Progress)
	// Note is told what the user should know before the run is over.
	Note func(string)
}

// Run trains, and writes the files. After ctx has ended it does so with the policy
// so far. A run that diverged has evidence and an error, and no policy.
func (t Train) Run(ctx context.Context) (*report.Training, *policy.Policy, error) {
	s, err := t.begin(ctx)
	defer s.end()
	if err != nil {
		return nil, nil, err
	}
	t, c, r, claim := s.Train, s.config, s.evidence, s.claim
	c.Snapshot, c.SnapshotEvery = t.snapshotWriter(), int64(t.SnapshotEvery)
	log := metricsLog{path: t.Metrics, warn: c.Note}
	c.Metrics = func(m learn.Metrics) { log.add(metrics(m)) }
	res, err := learn.Run(ctx, c)
	if err != nil && (res == nil || !errors.Is(err, learn.ErrDiverged)) {
		log.close()
		return nil, nil, err
	}
	t.describe(r, c.Algorithm, res)
	describeWorld(r, res.Policy, c.Note)
	r.Metrics = log.finish()
	if err != nil {
		r.Outcome, r.Reason = report.Diverged, err.Error()
		return r, nil, errors.Join(err, claim.write(r, nil))
	}
	if len(c.Data) > 0 && (t.Env == "" || c.Algorithm.Offline(t.Settings)) && res.Policy.World == nil && !c.Algorithm.ReadsTries {
		r.Trust = glance(ctx, c.Data, res.Policy)
	}
	return r, res.Policy, claim.write(r, res.Policy)
}

// session is a run that has its files and its inputs, and has taken no step.
type session struct {
	Train
	config   learn.Config
	evidence *report.Training
	claim    *claim
	stage    *stage
}

func (s *session) end() {
	if s.stage != nil {
		s.stage.closeFirst()
	}
	if s.claim != nil {
		s.claim.release()
	}
}

// begin returns a session to end, after an error too.
func (t Train) begin(ctx context.Context) (s *session, err error) {
	s = new(session)
	if t, err = t.InDream(); err != nil {
		return s, err
	}
	t.Steps = t.PlannedSteps()
	c, err := t.config()
	if err != nil {
		return s, err
	}
	r := &report.Training{
		Command: "train", Version: version.String(), Algorithm: c.Algorithm.Name,
		Data: t.Data, From: t.From, Seed: t.Seed, PlannedSteps: t.Steps,
		Offline: t.Env != "" && c.Algorithm.Offline(t.Settings),
	}
	c.Note = func(message string) {
		if r.Notes = append(r.Notes, message); t.Note != nil {
			t.Note(message)
		}
	}
	if s.claim, err = t.claim(t.inputs()); err != nil {
		return s, err
	}
	if t.Env != "" {
		if s.stage, err = t.open(ctx); err != nil {
			return s, err
		}
	}
	err = t.load(ctx, s.stage, &c, r)
	s.Train, s.config, s.evidence = t, c, r
	return s, err
}

func (t Train) inputs() []string { return slices.Concat([]string{t.From}, t.Data, t.Inputs()) }

// PlannedSteps is Steps, for which a run on data alone has a default.
func (t Train) PlannedSteps() int {
	if a, err := Algorithm(t.Algorithm); t.Steps == 0 && err == nil && len(t.Data) > 0 && (t.Env == "" || a.Offline(t.Settings)) {
		return learn.OfflineSteps
	}
	return t.Steps
}

func (t Train) config() (c learn.Config, err error) {
	c = learn.Config{
		Settings: t.Settings, Steps: int64(t.Steps), Seed: t.Seed, Threads: t.Threads, Env: t.Env, FromName: t.From,
		Checkpoint: t.Checkpoint, CheckpointEvery: t.CheckpointEvery, Resume: t.Resume, Progress: t.Progress,
	}
	if c.Algorithm, err = Algorithm(t.Algorithm); err != nil {
		return c, err
	}
	switch {
	case t.Steps < 1:
		return c, fault.Inputf("the number of steps is %d; give at least 1", t.Steps)
	case t.SnapshotEvery < 0 || t.SnapshotEvery > 0 && t.Snapshots == "":
		return c, fault.Inputf("--snapshot-every needs a number of steps above 0, and a folder; give --snapshots FOLDER")
	case t.Threads < 0:
		return c, fault.Inputf("the number of threads is %d; give at least 1", t.Threads)
	case t.Env == "" && len(t.Data) == 0:
		return c, fault.Inputf("there is nothing to learn from; give --env ENV, which `burnish envs` lists, or --data DATASET")
	case t.Env == "" && (len(t.Options)+len(t.Tasks)+len(t.Skip) > 0 || t.EpisodeSteps != 0):
		return c, fault.Inputf("options, tasks and a step limit belong to an environment; give --env too")
	}
	_, err = c.Algorithm.Check(t.Settings)
	return c, err
}

// load adds the environment, the datasets and the policy to start from.
func (t Train) load(ctx context.Context, st *stage, c *learn.Config, r *report.Training) (err error) {
	if t.From != "" {
		path, err := t.locate(t.From)
		if err != nil {
			return err
		}
		if c.From, err = shipped.Load(path); err != nil {
			return err
		}
	}
	var known episode.Header
	if st != nil {
		if err := st.needReward(); err != nil {
			return err
		}
		if err := st.tryTasks(ctx); err != nil {
			return err
		}
		spec := st.first.Spec()
		known = episode.Header{Env: st.Env, Options: st.Options, Observation: spec.Observation, Action: spec.Action}
		r.Environment, r.Tasks = st.Environment, st.tasks
		c.EnvOptions, c.Tasks, c.StepLimit = st.Options, st.tasks, st.EpisodeSteps
		c.Dreamt = st.dreamt
		c.Sample = st.entry.StepLimit > 0
		c.MakeEnv = func(ctx context.Context) (env.Env, error) {
			e, err := st.make(ctx)
			st.closeFirst() // not sooner, so that what it has loaded passes to the new one
			if err != nil || len(st.tasks) == 0 {
				return e, err
			}
			return env.Tasks(e, st.tasks...), nil
		}
	}
	for _, name := range t.Data {
		path, err := t.locate(name)
		if err != nil {
			return err
		}
		d, notes, err := loadData(ctx, path, known)
		if err != nil {
			return err
		}
		for _, note := range notes {
			c.Note(strings.ReplaceAll(note, path, name))
		}
		d.Name, d.Elsewhere = name, st.otherOrigin(d.Dataset.Header)
		if c.Data = append(c.Data, d); st == nil && len(c.Data) == 1 {
			c.Dreamt = t.dreamtIn(d, c.Note)
		}
	}
	if c.Dreamt != nil && c.Algorithm.Name == dream.ModelName {
		return fault.Inputf("these steps are imagined, and a world model learns from real ones; give the real environment to --env, or its episodes to --data")
	}
	return nil
}

func (st *stage) closeFirst() {
	if st.first != nil {
		_ = st.first.Close() // it has only been reset
		st.first = nil
	}
}

// otherOrigin says where a dataset was logged, if it tells and that is not the stage, which may be nil.
func (st *stage) otherOrigin(h episode.Header) string {
	switch {
	case st == nil || h.Env == "":
		return ""
	case h.Env != st.Env && h.Env != gym.ID(st.Env): // Minari has Gymnasium's id
		return "in " + h.Env
	}
	if flags := st.otherOptions(h.Options); flags != nil {
		return "with " + strings.Join(flags, " ")
	}
	return ""
}

// loadData reads a dataset's folder, or a file as a CSV log.
func loadData(ctx context.Context, path string, known episode.Header) (learn.Data, []string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		d, notes, err := episode.ImportCSV(ctx, path, episode.CSVOptions{Header: known})
		if err != nil && strings.Contains(err.Error(), " --") {
			err = fmt.Errorf("%w (with `burnish dataset import`, whose output --data takes)", err)
		}
		return learn.Data{Name: path, Dataset: d}, notes, err
	}
	d, err := learn.OpenData(path)
	return d, nil, err
}

// tryTasks starts the first tasks, so that a wrong one or a missing compiler is found before any file is written.
func (st *stage) tryTasks(ctx context.Context) error {
	const most = 64
	tasks := st.tasks[:min(len(st.tasks), most)]
	if len(tasks) == 0 {
		tasks = []string{""}
	}
	for _, task := range tasks {
		if _, err := st.first.Reset(ctx, env.Start{Task: task}); err != nil {
			return err
		}
	}
	return nil
}

func metrics(m learn.Metrics) report.Metrics {
	return report.Metrics{Step: m.Step, Episodes: m.Episodes, Updates: m.Updates, Seconds: m.Seconds, Values: m.Values}
}

// describe fills in the evidence from what the learner reported.
func (t Train) describe(r *report.Training, algorithm *learn.Algorithm, res *learn.Result) {
	r.Outcome, r.Steps, r.Episodes, r.ResumedAt, r.Seconds = report.Finished, int(res.Step), int(res.Episodes), int(res.ResumedAt), res.Seconds
	if res.Interrupted {
		r.Outcome = report.Interrupted
	}
	if r.Seconds > 0 {
		r.StepsPerSecond = float64(r.Steps) / r.Seconds
	}
	if r.Episodes > 0 && !math.IsNaN(res.Return) && !math.IsInf(res.Return, 0) {
		r.Return = &res.Return
	}
	if res.Chosen {
		r.Best = &report.Snapshot{Step: int(res.BestStep), Return: res.BestReturn}
	}
	if c := res.Choice; c != nil {
		r.Choice = &report.Choice{Measure: c.Measure, Episodes: c.Episodes, Step: int(c.Step), Score: c.Score, Last: c.Last}
	}
	if g := res.Regret; g != nil {
		r.Regret = &report.Regret{Cumulative: g.Cumulative, Mean: g.Mean, Reference: g.Reference, Given: g.Given}
		if g.Evaluations > 1 {
			r.Regret.Evaluated = &report.Evaluated{First: g.First, Last: g.Last, Mean: g.Evaluated}
		}
	}
	for _, m := range res.History {
		r.History = append(r.History, metrics(m))
	}
	for _, s := range algorithm.Settings {
		if value, ok := res.Settings[s.Name]; ok {
			_, given := t.Settings[s.Name]
			r.Settings = append(r.Settings, report.Setting{Name: s.Name, Value: value, Help: s.Help, Given: given})
		}
	}
}
