package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/dispatch"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/internal/words"
)

const (
	manifestName = "sweep.json"
	resultsName  = "results.csv"
	lockName     = ".sweep.lock"
	format       = "burnish-sweep"
)

// manifest says which sweep a folder holds.
type manifest struct {
	Format string `json:"format"`
	// Version is also that of the runs' records. It rises when an older burnish would take a run for another.
	Version int `json:"version"`
	// Fixed has all that the runs share, under the names that a message gives them.
	Fixed map[string]string `json:"fixed"`
	Axes  []Axis            `json:"axes"`
}

// describe knows files by their content, so that one may move but not change.
func (s *Sweep) describe(ctx context.Context) (m manifest, err error) {
	m = manifest{format, version.Sweep, map[string]string{"the algorithm": s.algorithm.Name}, s.Axes}
	digest := func(path string) string {
		info, statErr := os.Stat(path)
		if statErr != nil || !info.IsDir() {
			return record.DigestOf(path)
		}
		sum, digestErr := dispatch.DatasetDigest(ctx, path)
		err = errors.Join(err, digestErr)
		return sum
	}
	set := func(name string, values ...string) {
		if value := strings.TrimSpace(strings.Join(values, " ")); value != "" {
			m.Fixed[name] = value
		}
	}
	settings, _ := s.algorithm.Check(s.Settings) // they have been rehearsed
	for name, value := range settings {
		set("--"+name, value)
	}
	for name, value := range s.Options {
		set("--option "+name, value)
	}
	var data, inputs []string
	for _, path := range s.Data {
		data = append(data, digest(path))
	}
	for _, path := range slices.Concat(s.Inputs(), s.scoring.programs) {
		inputs = append(inputs, record.DigestOf(path))
	}
	set("--env", s.Env)
	set("--task", s.scoring.tasks...)
	set("--episode-steps", strconv.Itoa(s.EpisodeSteps))
	set("--score-episodes", strconv.Itoa(s.scoring.episodes))
	set("the content of --data", data...)
	set("the content of the environment's files", slices.Compact(slices.Sorted(slices.Values(inputs)))...)
	set("the environment's compiler or runtime", s.scoring.tools)
	set("the machine that times the scores", s.scoring.machine)
	if s.From != "" {
		if set("the content of --from", digest(s.From)); m.Fixed["the content of --from"] == "" {
			set("--from", s.From) // a built-in policy
		}
	}
	if !s.sweeps(Steps) {
		set("--steps", strconv.Itoa(s.Steps))
	}
	if !s.sweeps(Seed) {
		set("--seed", strconv.FormatUint(s.Seed, 10))
	}
	return m, err
}

// difference says why a sweep cannot go on in the folder of an earlier one, or is empty. It may have more values.
func (m manifest) difference(earlier manifest) string {
	for _, name := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(m.Fixed)), slices.Collect(maps.Keys(earlier.Fixed))))) {
		switch was := earlier.Fixed[name]; {
		case was == m.Fixed[name]:
		case was == "":
			return "it had no " + strings.TrimPrefix(strings.TrimPrefix(name, "the content of "), "the ")
		case len(was) > 60:
			return name + " differs"
		default:
			return name + " was " + was
		}
	}
	var names []string
	for _, axis := range earlier.Axes {
		names = append(names, axis.Name)
	}
	if !slices.EqualFunc(m.Axes, names, func(a Axis, name string) bool { return a.Name == name }) {
		return "it swept " + strings.Join(names, " and then ")
	}
	for i, axis := range earlier.Axes {
		if lost := slices.DeleteFunc(axis.Values, func(v string) bool { return slices.Contains(m.Axes[i].Values, v) }); len(lost) > 0 {
			return "it also had " + axis.Name + "=" + words.FirstFew(lost, 3)
		}
	}
	return ""
}

// folder is the output of a sweep, which no other is using.
type folder struct {
	dir  string
	lock *flock.Flock
}

func openFolder(dir string, m manifest) (*folder, error) {
	if err := mayUse(dir, m); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fault.Inputf("%s: cannot be written: %w; choose another folder", dir, atomicfile.Cause(err))
	}
	f := &folder{dir, flock.New(filepath.Join(dir, lockName))}
	// On a file system without locks, the manifest is the only guard.
	if free, err := f.lock.TryLock(); err == nil && !free {
		return nil, fault.Inputf("%s: another sweep is running in this folder; wait for it, or choose another", dir)
	}
	err := mayUse(dir, m) // another may have been quicker
	if err == nil {
		err = atomicfile.Check(f.path(resultsName))
	}
	if err == nil {
		err = f.write(manifestName, m)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func mayUse(dir string, m manifest) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fault.Inputf("%s: %w; a sweep writes a folder", dir, atomicfile.Cause(err))
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	if len(entries) == 0 {
		return nil
	}
	var earlier manifest
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return fault.Inputf("%s: holds other files, such as %s, and no sweep; choose a new or an empty folder", dir, entries[0].Name())
	}
	switch err := json.Unmarshal(data, &earlier); {
	case earlier.Format == format && earlier.Version > version.Sweep:
		return fault.Inputf("%s: the sweep has version %d, and this burnish reads up to version %d; use a newer burnish, or another folder", dir, earlier.Version, version.Sweep)
	case err != nil || earlier.Format != format:
		return fault.Inputf("%s: is damaged, or is not burnish's; choose another folder", filepath.Join(dir, manifestName))
	}
	begun := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != manifestName && e.Name() != resultsName })
	if why := m.difference(earlier); why != "" && begun {
		return fault.Inputf("%s: holds another sweep: %s; choose another folder, or give the same command, with more values if you like", dir, why)
	}
	return nil
}

func (f *folder) close() { experiment.Unlock(f.lock) }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(f.path(name), append(data, '\n'))
}

// finished is the record of a run, which is written after its policy.
type finished struct {
	report.SweepRun
	Digest string `json:"policy_sha256"`
}

func (f *folder) remember(run report.SweepRun) error {
	return f.write(run.Name+".json", finished{run, record.DigestOf(f.path(run.Policy))})
}

// recall returns the run with its outcome, if it has finished. One whose policy was removed is trained again.
func (f *folder) recall(run report.SweepRun) report.SweepRun {
	var was finished
	policy := run.Name + ".safetensors"
	data, err := os.ReadFile(f.path(run.Name + ".json"))
	if err != nil || json.Unmarshal(data, &was) != nil || was.Outcome != report.Finished {
		return run
	}
	switch record.DigestOf(f.path(policy)) {
	case "":
	case was.Digest:
		was.Name, was.Values, was.Policy = run.Name, run.Values, policy
		return was.SweepRun
	default:
		run.Outcome, run.Reason = report.Failed, "its policy has changed since it was trained; move "+policy+" away to train it again"
	}
	return run
}
