package adapt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
)

// recipe says how runs become a policy.
type recipe struct {
	// algorithm is for a new network. One that is trained further keeps its own.
	algorithm string
	export    record.ExportOptions
	// settings take the place of the policy's own.
	settings     map[string]string
	steps, evals int
}

// recipeOf is that of the shipped policy, as far as its manifest tells.
func recipeOf(target string) (recipe, error) {
	m := shipped.About(target)
	r := recipe{algorithm: "forecast", settings: m.Settings, steps: cmp.Or(m.Steps, 300), evals: cmp.Or(m.Evals, 12)}
	if m.Export == nil {
		r.export.ByState = true
	} else {
		decoder := json.NewDecoder(bytes.NewReader(m.Export))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&r.export); err != nil {
			return r, fmt.Errorf("the manifest of %s: %w", shipped.NameOf(target), err)
		}
	}
	r.export.PerRun = cmp.Or(r.export.PerRun, record.DefaultPerRun)
	return r, nil
}

// train returns the new policy and its file, unless it sets an outcome. It leaves half of the time for the test.
func (l *lesson) train(caller context.Context) (*search.Policy, []byte, error) {
	deadline, _ := caller.Deadline()
	ctx, cancel := context.WithTimeout(caller, time.Until(deadline)/2)
	defer cancel()
	c, err := l.config()
	if err != nil {
		return nil, nil, err
	}
	dataset := filepath.Join(l.dir, "runs-v0")
	if err := l.export(ctx, dataset); err != nil {
		return nil, nil, err
	}
	t := l.report.Training
	if l.report.Needed = max(leastTrained-t.Inputs, 0); l.report.Needed > 0 {
		l.report.Outcome = report.TooFew
		return nil, nil, nil
	}
	data, err := learn.OpenData(dataset)
	if err != nil {
		return nil, nil, err
	}
	if !l.DryRun {
		if err := l.ledger.note(l.split); err != nil {
			return nil, nil, err
		}
	}
	data.Name = "the recorded runs"
	c.Data = []learn.Data{data}
	result, err := learn.Run(ctx, c)
	if err = cmp.Or(caller.Err(), err); err != nil {
		return nil, nil, err
	}
	t.Algorithm, t.Steps, t.PlannedSteps, t.Seconds = c.Algorithm.Name, int(result.Step), l.Steps, result.Seconds
	if result.Step == 0 {
		return nil, nil, ctx.Err()
	}
	// The test reads the very file that would be adopted.
	path := filepath.Join(l.dir, "after.safetensors")
	file, err := result.Policy.Encode()
	if err == nil {
		err = os.WriteFile(path, file, 0o600)
	}
	if err != nil {
		return nil, nil, err
	}
	candidate, err := search.LoadPolicy(path)
	if err != nil {
		return nil, nil, err
	}
	candidate.Origin = search.FromLearn
	return candidate, file, nil
}

// aboutData lists the settings that describe the datasets or the environment of one run, and no other.
var aboutData = []string{"offline", "offline-share", "prior-share", "targets", "held-out", "best-return", "share"}

// config goes on with the algorithm and the settings that made the policy.
func (l *lesson) config() (c learn.Config, err error) {
	c = learn.Config{Settings: map[string]string{}, Steps: int64(l.Steps), Seed: l.Seed, Threads: l.Jobs}
	c.Progress = func(p learn.Progress) { l.progress("learning", int(p.Step), int(p.Steps)) }
	name := l.recipe.algorithm
	if l.start != nil {
		name, c.From, c.FromName = l.start.Algorithm, l.start.Policy, l.start.Path
		maps.Copy(c.Settings, l.start.Settings)
	}
	if c.Algorithm, err = experiment.Algorithm(name); err != nil {
		return c, err
	}
	maps.Copy(c.Settings, l.recipe.settings)
	maps.DeleteFunc(c.Settings, func(name, _ string) bool {
		declared := slices.ContainsFunc(c.Algorithm.Settings, func(s learn.Setting) bool { return s.Name == name })
		return !declared || slices.Contains(aboutData, name)
	})
	return c, nil
}

// mostBytes bounds the observations of the training data, all of which the learner holds in memory.
const mostBytes = 1 << 30

// export writes the training inputs' runs in the policy's spaces. It takes the newest run
// of every input first, so that when room or time ends, it is the older runs that are left.
func (l *lesson) export(ctx context.Context, dir string) error {
	lens, err := l.kind.lens()
	if err != nil {
		return err
	}
	header := episode.Header{Env: lens.Env, Observation: lens.Spec.Observation, Action: lens.Spec.Action, Reward: lens.Spec.Reward}
	header.Options = map[string]string{"observation": header.Observation.Name, "reward": header.Reward.Name}
	if l.start != nil {
		header.Observation, header.Action, header.Options = l.start.Observation(), l.start.Action(), l.start.EnvOptions
	}
	w, err := episode.Create(dir, header)
	if err != nil {
		return err
	}
	defer w.Abort()
	x := &exporter{lesson: l, header: header, writer: w, translators: map[string]translator{}}
	t := &report.LessonTraining{}
	l.report.Training = t
	deadline, _ := ctx.Deadline()
	enough := time.Now().Add(time.Until(deadline) / 2)
	used, total, done := map[*input]bool{}, runsOf(l.split.trained), 0
	for round := 0; done < total; round++ {
		for _, in := range l.split.trained {
			if round >= len(in.runs) {
				continue
			}
			l.progress("reading runs", done, total)
			if done++; len(used) >= leastTrained && (x.bytes > mostBytes || time.Now().After(enough)) {
				t.Unread++
			} else if added, err := x.add(ctx, in.runs[round]); err != nil {
				return err
			} else if added {
				used[in] = true
			}
		}
	}
	if t.Inputs = len(used); t.Inputs == 0 {
		return nil
	}
	return w.Commit()
}

type translator func(env.Observation) (env.Observation, error)

// exporter adds runs to the training data.
type exporter struct {
	*lesson
	header episode.Header
	writer *episode.Writer
	// translators are by the JSON of a run's header, and nil for spaces that are of no use.
	translators map[string]translator
	bytes       int
}

// add counts a run that cannot be used. Its error concerns more than that run.
func (x *exporter) add(ctx context.Context, r run) (added bool, err error) {
	t := x.report.Training
	h, err := r.episodes.Header(r.ID)
	var translate translator
	var export *record.Export
	if err == nil {
		if translate = x.translator(h); translate == nil {
			t.Incompatible++
			return false, nil
		}
		export, err = record.NewExport(r.episodes, []record.Choice{{Run: r.Run}})
	}
	var counts record.Exported
	var unwritten error
	if err == nil {
		export.Conform(x.header.Observation, x.header.Action, translate)
		counts, err = export.Each(ctx, x.recipe.export, func(e *episode.Episode) error {
			x.bytes += (e.Len() + 1) * bytesOf(e.Observation(0))
			unwritten = x.writer.Write(e)
			return unwritten
		})
	}
	t.UnknownSteps += counts.Unknown
	switch {
	case ctx.Err() != nil || unwritten != nil || errors.Is(err, store.ErrLocked):
		return false, cmp.Or(ctx.Err(), err)
	case r.explored:
		t.Explored += min(counts.Episodes, 1)
		return counts.Episodes > 0, nil
	case counts.Episodes > 0:
		if t.Runs++; r.Tool != x.tool {
			t.OtherVersion++
		}
		return true, nil
	case counts.Unknown > 0:
		t.Incompatible++
	case errors.Is(err, store.ErrDamaged) || len(counts.Skipped) > 0:
		t.Damaged++
	default:
		t.Empty++
	}
	return false, nil
}

func (x *exporter) translator(h store.Header) translator {
	key, _ := json.Marshal(h) // it was read from JSON
	translate, known := x.translators[string(key)]
	if known {
		return translate
	}
	switch own := x.header.Observation; {
	case h.Env != x.header.Env || h.Reward.Name != x.header.Reward.Name:
	case x.start != nil:
		if agent, err := x.start.Bind(h.Observation, h.Action); err == nil {
			translate = agent.Translate
		}
	case h.Observation.String() == own.String() && reflect.DeepEqual(h.Observation.Graph, own.Graph):
		translate = func(o env.Observation) (env.Observation, error) { return o, nil }
	}
	x.translators[string(key)] = translate
	return translate
}

func bytesOf(o env.Observation) int {
	numbers := len(o.Floats) + 2*len(o.Ints)
	if g := o.Graph; g != nil {
		numbers += len(g.NodeTypes) + len(g.NodeFeatures) + 3*len(g.EdgeTypes) + len(g.EdgeFeatures) + 8*len(g.Sites)
	}
	return 4 * numbers
}
