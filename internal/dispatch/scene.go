// Package dispatch runs train and collect as a cluster's tasks, and holds both ends: what
// a submitter sends and checks, and what a worker accepts. It knows no flag and no terminal.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	// sceneFile holds the scene. Many tasks share it, so it is no part of their input.
	sceneFile = "scene.json"
	// here stands for the task's folder in a path.
	here = "{task}/"
)

// scene is an experiment.Setup as data. The user's names go into policies and datasets as
// they are, so that those equal a local run's, and a worker opens nothing by them.
type scene struct {
	Env          string      `json:"env,omitempty"`
	Options      env.Options `json:"options,omitempty"`
	Tasks        []string    `json:"tasks,omitempty"`
	EpisodeSteps int         `json:"episode_steps,omitempty"`

	// Effective stands in for the Options of a compiler environment.
	Effective env.Options `json:"effective,omitempty"`
	// Own has those of its tasks that read the user's files. That of "" is the default.
	Own map[string]ownTask `json:"own,omitempty"`
	// Folder is the part of a program's name that tells where the submitter gave it flags.
	Folder string `json:"folder,omitempty"`
	// Files has the task's file for each policy, world model and dataset that the user named.
	Files map[string]string `json:"files,omitempty"`
}

// ownTask is the Task that a worker starts, and the name that its steps have Shown.
type ownTask struct {
	Task  string `json:"task"`
	Shown string `json:"shown"`
}

// folderOfFlags is in the name of a program that was given flags.
var folderOfFlags = regexp.MustCompile(`\bdir=[^&]*`)

// plainKeyword matches the values of a Gymnasium environment's keywords that are no path: numbers and single words.
var plainKeyword = regexp.MustCompile(`^([\w+-]*|[+-]?\d*\.\d*([eE][+-]?\d+)?)$`)

// host is the machine on which a scene is played.
type host struct {
	entries []env.Entry
	// gym is the one Gymnasium environment that may be made, if any.
	gym string
	// dir holds the files.
	dir   string
	files map[string]string
}

func readJSON(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fault.Inputf("the task is damaged: %w", err)
	}
	return nil
}

// open reads a task's input, and returns the Setup of its scene if all that it names is harmless.
func (h host) open(job cluster.Job, input any) (experiment.Setup, error) {
	h.dir, h.files = job.Dir, job.Files
	var s scene
	data, err := os.ReadFile(job.Files[sceneFile])
	if err != nil {
		return experiment.Setup{}, fault.Inputf("the task is damaged: it has no %s", sceneFile)
	}
	if err := errors.Join(readJSON(data, &s), readJSON(job.Input, input)); err != nil {
		return experiment.Setup{}, err
	}
	return h.admit(&s)
}

func (h host) admit(s *scene) (setup experiment.Setup, err error) {
	setup = experiment.Setup{Env: s.Env, Options: s.Options, Tasks: s.Tasks, EpisodeSteps: s.EpisodeSteps}
	setup.Locate = func(name string) (string, error) { return h.locate(s.Files[name], name) }
	if s.Env == "" {
		return setup, nil
	}
	entry, err := h.entry(s)
	if err != nil {
		return setup, err
	}
	c := &compiler{host: h, scene: s, entry: entry, family: experiment.FamilyOf(entry)}
	exceptions := guard.Exceptions{Option: func(environment, option, value string) bool {
		return gym.Names(environment) && option != "task" && plainKeyword.MatchString(value)
	}}
	if c.family == guard.ONNX {
		exceptions.Dirs = []string{h.dir}
	}
	if c.guard, err = guard.New(exceptions); err != nil {
		return setup, err
	}
	if c.family == guard.LLVM || c.family == guard.ONNX {
		entry, err = c.admit()
	} else {
		_, err = c.guard.Options(entry, c.family, s.Options)
	}
	for _, task := range s.Tasks {
		if _, own := s.Own[task]; err == nil && (!own || c.family != guard.LLVM && c.family != guard.ONNX) {
			_, err = c.guard.Task(s.Env, c.family, task)
		}
	}
	setup.Entries = []env.Entry{entry}
	return setup, err
}

func (h host) locate(file, name string) (string, error) {
	path, sent := h.files[file]
	if !sent {
		return "", fault.Inputf("the task names %q, and did not bring it", name)
	}
	return path, nil
}

func (h host) entry(s *scene) (env.Entry, error) {
	if path, dreamt := dream.File(s.Env); dreamt {
		entry, _ := dream.Entry(path) // only for its options: the Setup locates the file
		return entry, nil
	}
	if gym.Names(s.Env) {
		if s.Env != h.gym {
			return env.Entry{}, fault.Inputf("this worker does not run %q; its --allow-gym would permit that", s.Env)
		}
		return gym.Entry(s.Env, s.Options), nil
	}
	i := slices.IndexFunc(h.entries, func(e env.Entry) bool { return e.Name == s.Env })
	if i < 0 {
		return env.Entry{}, fault.Inputf("this worker has no environment %q", s.Env)
	}
	return h.entries[i], nil
}

// compiler makes an LLVM or ONNX environment from a scene.
type compiler struct {
	host
	scene  *scene
	entry  env.Entry
	family guard.Family
	guard  *guard.Guard
}

// admit returns an entry that takes no notice of the options that it is given, and has the checked ones.
func (c *compiler) admit() (env.Entry, error) {
	options := maps.Clone(c.scene.Effective)
	own, ownDefault := c.scene.Own[""]
	if inputs, set := options["inputs"]; set {
		options["inputs"] = c.expand(inputs)
	}
	checked, err := c.guard.Options(c.entry, c.family, options)
	if err != nil {
		return env.Entry{}, err
	}
	var registry env.Registry
	if err := registry.Register(c.entry); err != nil {
		return env.Entry{}, err
	}
	entry := c.entry
	entry.New = func(ctx context.Context, _ env.Options) (_ env.Env, err error) {
		options := env.Options{}
		maps.Copy(options, checked)
		if ownDefault {
			if options["task"], err = c.ownTask(ctx, own); err != nil {
				return nil, err
			}
		}
		e, err := registry.Make(ctx, entry.Name, options)
		if err != nil {
			return nil, err
		}
		return &renamed{Env: e, compiler: c, checked: map[string]string{}}, nil
	}
	return entry, nil
}

func (c *compiler) expand(text string) string {
	return strings.ReplaceAll(text, here, c.dir+string(os.PathSeparator))
}

// ownTask checks a task that reads the files which came with it. A program must be bitcode: a source could include any file.
func (c *compiler) ownTask(ctx context.Context, own ownTask) (string, error) {
	if c.family == guard.ONNX {
		return c.guard.Task(c.entry.Name, c.family, c.expand(own.Task))
	}
	path, err := c.locate(strings.TrimPrefix(own.Task, here), own.Shown)
	if err != nil {
		return "", err
	}
	if !strings.HasSuffix(path, ".bc") || c.entry.Name == sizeenv.Name {
		return "", fault.Inputf("%s: a worker takes a program only as bitcode, and not for llvm-size-v0", own.Shown)
	}
	clang, err := toolchain.Find(ctx, "")
	if err != nil {
		return "", err
	}
	program, err := corpus.Open(path)
	if err != nil {
		return "", err
	}
	bitcode, err := program.Bitcode(ctx, clang)
	if err != nil {
		return "", err
	}
	return path, guard.Module(ctx, clang, bitcode)
}

// renamed is an environment that knows its tasks by the user's names.
type renamed struct {
	env.Env
	*compiler
	checked map[string]string
	shown   string
}

func (r *renamed) Reset(ctx context.Context, start env.Start) (step env.Step, err error) {
	name := start.Task
	own, isOwn := r.scene.Own[name]
	task, known := r.checked[name]
	switch {
	case known || name == "":
	case isOwn:
		task, err = r.ownTask(ctx, own)
	default:
		task, err = r.guard.Task(r.entry.Name, r.family, name)
	}
	if err != nil {
		return step, err
	}
	r.checked[name], start.Task = task, task
	if step, err = r.Env.Reset(ctx, start); err != nil {
		return step, err
	}
	if r.shown = own.Shown; !isOwn {
		r.shown = folderOfFlags.ReplaceAllLiteralString(step.Info.Task, r.scene.Folder)
	}
	step.Info.Task = r.shown
	return step, nil
}

func (r *renamed) Step(ctx context.Context, a env.Action) (env.Step, error) {
	step, err := r.Env.Step(ctx, a)
	step.Info.Task = r.shown
	return step, err
}
