package experiment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/judge"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
)

// usualGamma is the discount if neither the user nor a policy gives one.
const usualGamma = 0.99

// Diagnose judges a dataset, and policies by it, without an environment.
type Diagnose struct {
	// Data is a dataset's folder or a CSV log. Policies are files, or folders of snapshots.
	Data     string
	Policies []string
	// A negative Gamma or TimeLimit means that of the first policy which has one.
	judge.Options
	// Actions is Greedy, Sampled, or "" for what eval does in the dataset's environment, which Entries may have.
	Actions string
	Entries []env.Entry
	Agent   agent.Options

	// Output gets a copy of the best policy, and Report an HTML page. Each is written only if it is named.
	Output, Report string
	Progress       func(done, total int)
}

// Run judges each policy in turn. If ctx ends after the first, it ranks those that are done.
func (d Diagnose) Run(ctx context.Context) (*report.Diagnosis, error) {
	start := time.Now()
	paths, sources, err := d.openPolicies()
	for _, source := range sources {
		defer source.Close()
	}
	if err != nil {
		return nil, err
	}
	data, notes, err := d.openData(ctx, sources)
	if err != nil {
		return nil, err
	}
	chosen := d.Gamma >= 0
	d.settle(sources, data.Dataset.Env)
	log, err := judge.Read(ctx, data, d.Options)
	if err == nil && !chosen && log.Reach() < d.Gamma {
		notes = append(notes, fmt.Sprintf("episodes are cut short within %d steps, and a discount of %g looks far beyond that, so returns are discounted by %g; --gamma sets another",
			log.Longest, d.Gamma, log.Reach()))
		d.Gamma = log.Reach()
		log, err = judge.Read(ctx, data, d.Options)
	}
	if err != nil {
		return nil, err
	}
	actors := make([]*agent.Agent, len(sources))
	for i, source := range sources {
		if actors[i], err = source.Bind(ctx, log.Spec(source.Policy), d.Agent); err != nil {
			return nil, fmt.Errorf("%s cannot judge %w", d.Data, err)
		}
	}
	r := report.NewDiagnosis(d.Data, data.Dataset.Header, log, d.Options)
	r.Notes = notes
	if r.Data.Coverage, r.Data.Faults, err = log.Survey(ctx); err != nil {
		return nil, err
	}
	for i, source := range sources {
		if d.Progress != nil {
			d.Progress(i, len(sources))
		}
		verdict, err := log.Judge(ctx, actors[i], source.Policy)
		if r.Interrupted = err != nil && ctx.Err() != nil && i > 0; r.Interrupted {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s on %s: %w", paths[i], d.Data, err)
		}
		r.Policies = append(r.Policies, d.judged(paths[i], source.Policy, actors[i], data, verdict))
	}
	r.Conclude()
	r.Seconds = time.Since(start).Seconds()
	return r, d.write(r, paths, sources)
}

// openPolicies also checks the files that are to be written. The caller closes the sources, even after an error.
func (d Diagnose) openPolicies() (paths []string, sources []*agent.Source, err error) {
	if head, err := agent.ReadHead(d.Data); err == nil && policy.Is(head) {
		return nil, nil, fault.Inputf("%s: is a policy; the dataset comes first, as in `burnish diagnose DATASET POLICY`", d.Data)
	}
	for _, path := range d.Policies {
		inside := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if inside, err = snapshotsIn(path); err != nil {
				return nil, nil, err
			} else if inside == nil {
				return nil, nil, fault.Inputf("%s: is a folder without snapshots; after the one dataset, give policies, or folders that `burnish train --snapshots` wrote", path)
			}
		}
		paths = append(paths, inside...)
	}
	if d.Output != "" && len(paths) == 0 {
		return nil, nil, fault.Inputf("-o writes the best of the policies, and there is none; name them after the dataset, or for a page give --report")
	}
	if err := (Files{Output: d.Output, Report: d.Report}).checkPaths(append([]string{d.Data}, paths...)); err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		source, err := agent.Open(path)
		if err != nil {
			return nil, sources, err
		}
		if sources = append(sources, source); d.Output != "" && source.Policy == nil {
			return nil, sources, fault.Inputf("%s: is an ONNX actor, which -o cannot write as a policy; leave out one of them", path)
		}
	}
	return paths, sources, nil
}

// openData reads a CSV log in the spaces of the first policy, since a log does not give bounds, nor show every action.
func (d Diagnose) openData(ctx context.Context, sources []*agent.Source) (learn.Data, []string, error) {
	var known episode.Header
	if len(sources) > 0 && sources[0].Policy != nil {
		known = episode.Header{Observation: sources[0].Policy.Observation(), Action: sources[0].Policy.Action()}
	}
	data, notes, err := loadData(ctx, d.Data, known)
	if err != nil && data.Name != "" && known.Action.Kind != "" {
		err = fmt.Errorf("%w; the log was read in the spaces of %s", err, d.Policies[0])
	}
	if err != nil {
		return data, nil, err
	}
	if action := &data.Dataset.Action; action.Kind == env.KindDiscrete && action.Labels == nil && data.Dataset.Env == "" {
		action.N = max(action.N, known.Action.N)
	}
	return data, notes, nil
}

// settle completes the options from the policies and the environment.
func (d *Diagnose) settle(sources []*agent.Source, environment string) {
	for _, source := range sources {
		if source.Policy == nil {
			continue
		}
		settings := source.Policy.Settings
		if gamma, err := strconv.ParseFloat(settings["gamma"], 64); err == nil && d.Gamma < 0 && gamma <= 1 {
			d.Gamma = gamma
		}
		if limit, err := strconv.Atoi(settings["time-limit"]); err == nil && d.TimeLimit < 0 {
			d.TimeLimit = limit
		}
		d.DropLast = d.DropLast || settings["drop-last"] == "true"
	}
	if d.TimeLimit = max(d.TimeLimit, 0); d.Gamma < 0 {
		d.Gamma = usualGamma
	}
	endless := slices.ContainsFunc(d.Entries, func(e env.Entry) bool { return e.Name == environment && e.StepLimit > 0 })
	d.Sample = d.Actions == Sampled || d.Actions == "" && endless
}

func (d Diagnose) judged(path string, p *policy.Policy, actor *agent.Agent, data learn.Data, verdict *judge.Verdict) *report.Judged {
	j := &report.Judged{Path: path, Actions: Greedy, Verdict: verdict}
	if d.Sample && actor.Samples() {
		j.Actions = Sampled
	}
	if unknown := actor.Unknown(); len(unknown) > 0 {
		j.Notes = append(j.Notes, fmt.Sprintf("it does not know %d of the log's actions, such as %q", len(unknown), unknown[0]))
	}
	if p == nil {
		return j
	}
	j.Algorithm, j.Steps, j.Settings = p.Algorithm, p.Steps, p.Settings
	if logged := data.Dataset.Env; p.Env != "" && logged != "" && p.Env != logged && len(p.Heads()) < 2 {
		j.Notes = append(j.Notes, fmt.Sprintf("it was trained on %s, and the log is of %s", p.Env, logged))
	}
	if p.World != nil {
		j.Notes = append(j.Notes, "it has a memory, and is judged as if each state began an episode")
	}
	return j
}

// write copies the best policy only if all have been judged.
func (d Diagnose) write(r *report.Diagnosis, paths []string, sources []*agent.Source) (err error) {
	switch {
	case d.Output == "" || r.Interrupted:
	case r.Data.Rewarded == 0:
		err = fault.Inputf("%s has no known reward, so no policy is the best and %s was not written", d.Data, d.Output)
	default:
		if err = sources[slices.Index(paths, r.Policies[0].Path)].Policy.Save(d.Output); err == nil {
			r.Output = d.Output
		}
	}
	if d.Report != "" {
		failed := atomicfile.Write(d.Report, r.WriteHTML)
		if err = errors.Join(err, failed); failed == nil {
			r.Report = d.Report
		}
	}
	return err
}

// glance is what a run on data alone says of its policy, at the cost of reading the data again.
// A check that cannot be made is left out, which is no reason to lose the training.
func glance(ctx context.Context, data []learn.Data, p *policy.Policy) *report.Trust {
	d, source := Diagnose{Options: judge.Options{Gamma: -1, TimeLimit: -1}}, agent.FromPolicy(p)
	d.settle([]*agent.Source{source}, "")
	trust := &report.Trust{Dataset: data[0].Name, Concerns: []judge.Concern{}}
	if !judge.HasValues(p) {
		return trust
	}
	var log *judge.Log
	for _, one := range slices.Backward(data) {
		next, err := judge.Read(ctx, one, d.Options)
		if err != nil {
			return trust
		}
		log = next.Besides(log)
	}
	actor, err := source.Bind(ctx, log.Spec(p), agent.Options{})
	if err != nil {
		return trust
	}
	if verdict, err := log.Glance(ctx, actor, p); err == nil {
		trust.Concerns, trust.Values = verdict.Concerns, verdict.Values
	}
	return trust
}
