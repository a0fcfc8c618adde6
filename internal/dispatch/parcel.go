package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/shipped"
)

// parcel is a scene with its files, on the submitter's machine.
type parcel struct {
	scene   scene
	scratch *atomicfile.Scratch
	// common are the files of every task, and ofTask those that one of the scene's own tasks reads.
	common map[string]cluster.File
	ofTask map[string]map[string]cluster.File
	count  int

	family guard.Family
	spec   env.Spec
	needs  string
	timed  bool
}

// pack returns an input error for all that a worker would refuse. The caller closes the parcel.
func pack(ctx context.Context, setup experiment.Setup) (_ *parcel, err error) {
	p := &parcel{common: map[string]cluster.File{}, ofTask: map[string]map[string]cluster.File{}}
	p.scene = scene{Env: setup.Env, Options: setup.Options, EpisodeSteps: setup.EpisodeSteps, Files: map[string]string{}, Own: map[string]ownTask{}}
	if p.scratch, err = atomicfile.NewScratch("", "burnish-parcel-"); err != nil {
		return nil, err
	}
	if setup.Env != "" {
		err = p.addEnv(ctx, setup)
	}
	if denial, is := errors.AsType[*guard.Denial](err); is {
		err = fault.Inputf("a cluster's task may not %s; leave that out, or run without --cluster", denial.What)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *parcel) close() { _ = p.scratch.Close() }

func (p *parcel) addEnv(ctx context.Context, setup experiment.Setup) error {
	opened, err := setup.Open(ctx)
	if err != nil {
		return err
	}
	defer opened.First.Close()
	p.scene.Tasks, p.family, p.timed, p.spec = opened.Tasks, opened.Family(), opened.Timed(), *opened.First.Spec()
	if p.needs, err = experiment.Tools(ctx, p.family, setup.Options); err != nil {
		return err
	}
	switch path, dreamt := dream.File(setup.Env); {
	case dreamt:
		err = p.addPolicy(path)
	case gym.Names(setup.Env):
		p.needs = gymNeeds(setup.Env)
	case p.family == guard.LLVM && p.timed:
		err = fault.Inputf("%s times programs with these options, and workers with the same LLVM may have any processor; choose another observation, or run without --cluster", setup.Env)
	case p.family == guard.LLVM:
		err = p.addPrograms(ctx)
	case p.family == guard.ONNX:
		err = p.addModels()
	}
	if err != nil {
		return err
	}
	rehearsal := p.scene // the files are not in one folder yet
	rehearsal.Effective = maps.Clone(p.scene.Effective)
	delete(rehearsal.Effective, "inputs")
	_, err = host{entries: setup.Entries, gym: setup.Env, dir: p.scratch.Dir}.admit(&rehearsal)
	return err
}

func gymNeeds(name string) string {
	return "--allow-gym " + shellquote.Join(strings.TrimPrefix(name, gym.Prefix))
}

// name gives a file a name of its own among the task's, with the extension that tells its kind.
func (p *parcel) name(extension string) string {
	p.count++
	return strconv.Itoa(p.count) + extension
}

func (p *parcel) keep(name string, data []byte) (cluster.File, error) {
	path := filepath.Join(p.scratch.Dir, name)
	return cluster.File{Path: path}, os.WriteFile(path, data, 0o600)
}

// addPolicy adds a policy, a world model, or the policy in a checkpoint.
func (p *parcel) addPolicy(name string) error {
	if p.scene.Files[name] != "" {
		return nil
	}
	loaded, err := shipped.Load(name)
	if err != nil {
		return err
	}
	data, err := loaded.Encode()
	if err != nil {
		return err
	}
	file := p.name(".safetensors")
	p.scene.Files[name] = file
	p.common[file], err = p.keep(file, data)
	return err
}

// compilerTasks prepares the options that a worker is to use, and lists the tasks with "" for the default, if that is played.
func (p *parcel) compilerTasks() []string {
	p.scene.Effective = env.Options{}
	maps.Copy(p.scene.Effective, p.scene.Options)
	// Each machine has its own, and the tasks' needs see to it that they are alike.
	delete(p.scene.Effective, "clang")
	delete(p.scene.Effective, "worker")
	if len(p.scene.Tasks) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(p.scene.Tasks)))
}

// addPrograms compiles the user's own programs here, with their headers and any flags.
func (p *parcel) addPrograms(ctx context.Context) error {
	s, tasks := &p.scene, p.compilerTasks()
	flags, err := shellquote.Split(s.Options["flags"])
	if err != nil {
		return err
	}
	clang, err := toolchain.Find(ctx, s.Options["clang"])
	if err != nil {
		return err
	}
	for _, task := range tasks {
		name := cmp.Or(task, s.Options["task"], corpus.Default)
		reach, err := corpus.ReachOf(name)
		switch {
		case err != nil:
			return err
		case reach.Path == "" && reach.Dir == "":
			if len(flags)+len(reach.Flags) > 0 {
				flagged, err := corpus.Open("", "-w")
				if err != nil {
					return err
				}
				s.Folder = folderOfFlags.FindString(flagged.Name)
			}
			continue
		case s.Env == sizeenv.Name:
			return fault.Inputf("%s: %s compiles its programs from source, which a worker does not; use a named dataset, or run without --cluster", name, s.Env)
		case corpus.IsDataset(name):
			return fault.Inputf("%s: episodes would draw from this folder, which the workers lack; list up to 2,000 of its programs with --task or --tasks", name)
		}
		if err := p.addProgram(ctx, clang, task, name, flags); err != nil {
			return err
		}
	}
	if len(s.Own) == len(tasks) {
		delete(s.Effective, "flags")
	}
	if _, own := s.Own[""]; own || len(s.Tasks) > 0 {
		delete(s.Effective, "task")
	}
	return nil
}

func (p *parcel) addProgram(ctx context.Context, clang *toolchain.Clang, task, name string, flags []string) error {
	program, err := corpus.NewChooser(flags).Choose(name, 0)
	if err != nil {
		return err
	}
	bitcode, err := program.Bitcode(ctx, clang)
	if err != nil {
		return err
	}
	if err := guard.Module(ctx, clang, bitcode); err != nil {
		return fmt.Errorf("%s: no worker takes it: %w; leave it out with --skip-task, or run without --cluster", name, err)
	}
	file := p.name(".bc")
	kept, err := p.keep(file, bitcode)
	p.scene.Own[task], p.ofTask[task] = ownTask{here + file, program.Name}, map[string]cluster.File{file: kept}
	return err
}

func (p *parcel) addModels() error {
	s, tasks := &p.scene, p.compilerTasks()
	if inputs := s.Options["inputs"]; inputs != "" {
		file := p.name(".npz")
		s.Effective["inputs"], p.common[file] = here+file, cluster.File{Path: inputs}
	}
	// The options shape and inputs belong to the default task, also where that is named.
	for _, task := range append(tasks, "") {
		name := cmp.Or(task, s.Options["task"])
		if _, done := s.Own[task]; done || name == "" {
			continue
		}
		if err := p.addModel(task, name); err != nil {
			return err
		}
	}
	if own, is := s.Own[""]; is {
		maps.Copy(p.common, p.ofTask[""])
		s.Own[s.Options["task"]] = own
		delete(p.ofTask, s.Options["task"])
		delete(s.Effective, "task")
	}
	return nil
}

func (p *parcel) addModel(task, name string) error {
	parsed, err := modelenv.ParseTask(name)
	if err != nil {
		return err
	}
	spelt, files := parsed.Model, map[string]cluster.File{}
	if !strings.HasPrefix(parsed.Model, guard.ZooPrefix) {
		model, err := modelfile.Load(parsed.Model)
		if err != nil {
			return err
		}
		defer model.Close()
		folder := p.name("") + "/"
		spelt, files[folder+"model.onnx"] = here+folder+"model.onnx", cluster.File{Path: parsed.Model}
		for _, location := range model.Locations {
			files[folder+filepath.ToSlash(filepath.Clean(location))] = cluster.File{Path: filepath.Join(filepath.Dir(parsed.Model), location)}
		}
	}
	for _, shape := range parsed.Shapes {
		spelt += " --shape " + shape
	}
	if parsed.Inputs != "" {
		file := p.name(".npz")
		spelt, files[file] = spelt+" --inputs "+here+file, cluster.File{Path: parsed.Inputs}
	}
	if len(files) > 0 {
		p.scene.Own[task], p.ofTask[task] = ownTask{spelt, name}, files
	}
	return nil
}

// seal writes the scene, after which nothing is added to the tasks that are made.
func (p *parcel) seal() error {
	data, err := json.Marshal(p.scene)
	if err == nil {
		p.common[sceneFile], err = p.keep(p.name(".json"), data)
	}
	return err
}

// task returns one that brings the files of these of the scene's tasks.
func (p *parcel) task(kind, label string, input any, tasks []string) cluster.Task {
	files := maps.Clone(p.common)
	maps.Copy(files, p.ofTask[""])
	for _, task := range tasks {
		maps.Copy(files, p.ofTask[task])
	}
	return cluster.Task{Kind: kind, Needs: p.needs, Alone: p.timed, Label: label, Input: input, Files: files}
}

// reject removes a result that failed a check, and says so.
func reject(ctx context.Context, c *cluster.Client, r cluster.Result, why error) error {
	// Its cause is no mistake of the user's, whatever kind of error found it.
	err := fmt.Errorf("the result from %s is discarded: %s; the same command computes it again", r.Worker, why.Error())
	return errors.Join(err, c.Forget(ctx, r.Key))
}
