package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/capability"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/errand"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/target"
)

// SpeedKind names the tasks that search for a faster model.
const SpeedKind = "speed"

const (
	modelFolder = "model/"
	inputsFile  = "inputs.npz"
)

// speedTask has no field for a library or a provider: a worker runs its own ONNX Runtime, on its processor.
type speedTask struct {
	effort
	// Model is zoo:NAME or one of the task's files, and Rules are such files too.
	Model string   `json:"model"`
	Rules []string `json:"rules,omitempty"`

	Shapes      []string `json:"shapes,omitempty"`
	Tolerance   float64  `json:"tolerance,omitempty"`
	Threads     int      `json:"threads"`
	Portable    bool     `json:"portable,omitempty"`
	NoGenerated bool     `json:"no_generated,omitempty"`
	SkipRules   []string `json:"skip_rules,omitempty"`
	Keep        []string `json:"keep,omitempty"`
	KeepInputs  bool     `json:"keep_inputs,omitempty"`
	MaxGrowth   float64  `json:"max_growth,omitempty"`
}

// Speed is what a worker found of a model. It holds no timing.
type Speed struct {
	Moves []target.Move `json:"moves"`
	// Reason says why there is no move, if more can be said than that none gained.
	Reason string         `json:"reason,omitempty"`
	Search *report.Search `json:"search,omitempty"`
	Policy *report.Policy `json:"policy,omitempty"`
}

// SpeedNeeds names the build of ONNX Runtime and the processor on which these options run a model.
func SpeedNeeds(ctx context.Context, o burnish.Options) (string, error) {
	runtime, err := ort.Start(ctx, ort.Options{Library: o.ONNX.Library, Binary: o.Worker})
	if err != nil {
		return "", err
	}
	defer func() { _ = runtime.Close() }() // it only ends the worker
	return capability.ORT(runtime.Info()), nil
}

// SpeedObstacle says why no worker can search with these options, or is nil.
func SpeedObstacle(o burnish.ONNXOptions) error {
	switch {
	case len(o.CustomOps) > 0:
		return errors.New("a worker loads no library of custom operators")
	case !slices.Contains([]string{"", "cpu", "cpuexecutionprovider"}, strings.ToLower(o.Provider)):
		return errors.New("a worker runs models only on its processor")
	}
	return nil
}

// SpeedTask describes the search that the options ask for, which have proved sound.
func SpeedTask(o burnish.Options, policy Policy, needs string) (cluster.Task, error) {
	x, files := o.ONNX, map[string]cluster.File{}
	task := speedTask{
		effort: effort{o.Budget, o.Evals, o.Search, o.Seed, policy.ref, o.Record && !record.SwitchedOff()},
		Model:  o.Input, Shapes: x.Shapes, Tolerance: x.Tolerance, Threads: max(x.Threads, 1), Portable: x.Portable,
		NoGenerated: x.NoGenerated, SkipRules: x.SkipRules, Keep: x.Keep, KeepInputs: x.KeepInputs, MaxGrowth: x.MaxGrowth,
	}
	if !strings.HasPrefix(o.Input, guard.ZooPrefix) {
		model, err := modelfile.Load(o.Input)
		if err != nil {
			return cluster.Task{}, err
		}
		defer func() { _ = model.Close() }() // it was only read
		dir, name := filepath.Split(o.Input)
		task.Model = modelFolder + name
		for _, location := range append(model.Locations, name) {
			files[modelFolder+filepath.ToSlash(filepath.Clean(location))] = cluster.File{Path: dir + location}
		}
	}
	for i, path := range x.Rules {
		task.Rules = append(task.Rules, "rules/"+strconv.Itoa(i+1))
		files[task.Rules[i]] = cluster.File{Path: path}
	}
	if x.Inputs != "" {
		files[inputsFile] = cluster.File{Path: x.Inputs}
	}
	return cluster.Task{Kind: SpeedKind, Needs: needs, Alone: true, Input: task, Files: policy.addTo(files)}, nil
}

// ReadSpeed returns a worker's recipe, and its record if one came. A move is only a rule's name and a place.
func ReadSpeed(r cluster.Result) (*Speed, *record.Carried, error) {
	found, carried, err := readAnswer[Speed](r)
	if err == nil && (found.Moves == nil || slices.ContainsFunc(found.Moves, func(m target.Move) bool { return m.Name == "" })) {
		err = fmt.Errorf("%w: it has no recipe, or a move has no name", ErrAnswer)
	}
	return &found, carried, err
}

// SpeedOffers offers searches of models on this machine's ONNX Runtime.
func SpeedOffers(ctx context.Context) ([]cluster.Offer, error) {
	has, err := SpeedNeeds(ctx, burnish.Options{})
	if err != nil {
		return nil, fmt.Errorf("no models are searched here: %w", err)
	}
	return []cluster.Offer{{Kind: SpeedKind, Has: has, Handle: searchModel}}, nil
}

func searchModel(ctx context.Context, job cluster.Job) (cluster.Output, error) {
	var task speedTask
	if err := readTask(job, &task); err != nil {
		return cluster.Output{}, err
	}
	o, err := task.options(job)
	if err != nil {
		return cluster.Output{}, err
	}
	policy, err := task.policy(shipped.ONNX, job)
	if err != nil {
		return cluster.Output{}, err
	}
	var found Speed
	var carried record.Carried
	_, err = burnish.Optimize(errand.With(ctx, errand.Errand{
		Carry:        &carried,
		ChoosePolicy: func(string, string, shipped.Fits) (*search.Policy, string, error) { return policy, "", nil },
		Amend:        func(e *report.Run) { found.Reason, found.Search, found.Policy = e.Reason, e.Search, e.Policy },
	}), o)
	if ctx.Err() != nil { // half a search is no answer to keep
		return cluster.Output{}, context.Cause(ctx)
	} else if err != nil {
		return cluster.Output{}, err
	}
	recipe, err := os.ReadFile(o.SaveRecipe)
	if err == nil {
		err = json.Unmarshal(recipe, &struct{ Moves *[]target.Move }{&found.Moves})
	}
	return answerOf(found, carried), err
}

// options takes every path from the job's own files.
func (t *speedTask) options(job cluster.Job) (burnish.Options, error) {
	o := burnish.Options{
		Input: t.Model, Budget: t.Budget, Evals: t.Evals, Search: t.Search, Seed: t.Seed, Record: t.Record,
		Policy: policyFile, // any name makes Optimize ask the errand
		ONNX: burnish.ONNXOptions{
			Shapes: t.Shapes, Inputs: job.Files[inputsFile], Tolerance: t.Tolerance, Threads: max(t.Threads, 1), Portable: t.Portable,
			NoGenerated: t.NoGenerated, SkipRules: t.SkipRules, Keep: t.Keep, KeepInputs: t.KeepInputs, MaxGrowth: t.MaxGrowth,
		},
	}
	if t.Threads > runtime.NumCPU() {
		return o, fault.Inputf("it needs %d threads, and the worker has %d", t.Threads, runtime.NumCPU())
	}
	if !strings.HasPrefix(t.Model, guard.ZooPrefix) {
		o.Input = job.Files[t.Model]
	}
	for _, name := range t.Rules {
		o.ONNX.Rules = append(o.ONNX.Rules, job.Files[name])
	}
	if o.Input == "" || slices.Contains(o.ONNX.Rules, "") {
		return o, fault.Inputf("the task names a file that did not come with it")
	}
	// Threads is set, so Optimize refuses a file that is named like a source, and never runs clang.
	dir, err := os.MkdirTemp(job.Dir, "result-")
	o.Output, o.SaveRecipe = filepath.Join(dir, "model.onnx"), filepath.Join(dir, "recipe.json")
	return o, err
}
