package experiment

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
)

// The digits are padded, so that the order of the names is that of the steps.
const snapshotFormat = "step-%012d.safetensors"

var snapshotName = regexp.MustCompile(`^step-\d{12}\.safetensors$`)

// snapshotsIn lists the files that a run left in a folder, the earliest first.
func snapshotsIn(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("%s: %v; name a folder for snapshots", dir, atomicfile.Cause(err))
	}
	for _, entry := range entries {
		if snapshotName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// checkSnapshots keeps those of two runs apart.
func (f Files) checkSnapshots(inputs []string) error {
	if f.Snapshots == "" {
		return nil
	}
	earlier, err := snapshotsIn(f.Snapshots)
	if err != nil {
		return err
	}
	if len(earlier) > 0 && !f.Resume && !f.Restart {
		return fault.Inputf("%s: holds the snapshots of an earlier run; choose another folder, or add --restart to discard them", f.Snapshots)
	}
	dir, _ := filepath.Abs(f.Snapshots)
	for _, file := range []string{f.Output, f.Metrics, f.Report, f.Checkpoint} {
		if full, _ := filepath.Abs(file); file != "" && full == dir {
			return fault.Inputf("%s: would be both a file and the folder of snapshots; give each its own name", file)
		}
	}
	if dataset := datasetAround(dir, inputs); dataset != "" {
		return fault.Inputf("%s: is inside the dataset %s, which burnish never changes; choose another path", f.Snapshots, dataset)
	}
	for _, path := range earlier {
		if err := atomicfile.Check(path, inputs...); err != nil {
			return err
		}
	}
	return nil
}

// snapshotWriter returns nil if there is no folder for them. Earlier ones go
// only when there is a new one, since a run that is refused must change nothing.
func (f Files) snapshotWriter() func(*policy.Policy) error {
	if f.Snapshots == "" {
		return nil
	}
	first := true
	return func(p *policy.Policy) error {
		path := filepath.Join(f.Snapshots, fmt.Sprintf(snapshotFormat, p.Steps))
		if first {
			first = false
			if err := os.MkdirAll(f.Snapshots, 0o777); err != nil {
				return fault.Inputf("%s: %v", f.Snapshots, atomicfile.Cause(err))
			}
			if err := f.discardSnapshots(path, p); err != nil {
				return err
			}
		}
		return p.Save(path)
	}
}

// discardSnapshots removes all, or on resuming those from next on, which a kill left ahead of the checkpoint.
// p is the policy that goes there.
func (f Files) discardSnapshots(next string, p *policy.Policy) error {
	stale, err := snapshotsIn(f.Snapshots)
	if f.Resume && len(stale) > 0 {
		last, err := policy.Load(stale[len(stale)-1])
		if err == nil && (last.Algorithm != p.Algorithm || last.Env != p.Env || last.Seed != p.Seed || !maps.Equal(last.Settings, p.Settings)) {
			return fault.Inputf("%s: holds the snapshots of another run, which would be lost; resume with this run's folder, or a new one", f.Snapshots)
		}
		stale = slices.DeleteFunc(stale, func(path string) bool { return path < next })
	}
	for _, path := range stale {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// snapshotStep reads the step from a snapshot's name, and gives 0 for any other.
func snapshotStep(path string) (step int64) {
	_, _ = fmt.Sscanf(filepath.Base(path), snapshotFormat, &step)
	return step
}
