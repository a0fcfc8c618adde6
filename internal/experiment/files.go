package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/report"
)

// Files names what a training run writes. An empty name means no such file.
type Files struct {
	Output, Metrics, Report, Checkpoint string
	// Snapshots is a folder for the policy as it was along the way.
	Snapshots string
	// A checkpoint that exists is an error unless the run is to Resume it, or to Restart in its place.
	// It is removed when the run has finished, unless KeepCheckpoint.
	Resume, Restart, KeepCheckpoint bool
}

// Beside names the files that go with a policy's.
func Beside(output string) Files {
	stem := strings.TrimSuffix(output, ".safetensors")
	return Files{Output: output, Metrics: stem + ".metrics.jsonl", Report: stem + ".report.html", Checkpoint: stem + ".checkpoint"}
}

// claim is Files that have been found writable, and that no other run is using.
type claim struct {
	Files
	lock *flock.Flock
}

func (f Files) claim(inputs []string) (*claim, error) {
	if err := f.checkPaths(inputs); err != nil {
		return nil, err
	}
	c := &claim{Files: f}
	if f.Checkpoint != "" {
		dir, name := filepath.Split(f.Checkpoint)
		c.lock = flock.New(dir + "." + name + ".lock")
		// On a file system without locks, the checkpoint itself is the only guard.
		if free, err := c.lock.TryLock(); err == nil && !free {
			return nil, fault.Inputf("%s: another run is training with this checkpoint; wait for it, or choose another output", f.Checkpoint)
		}
	}
	var err error
	switch left := exists(f.Checkpoint); {
	case f.Resume && f.Restart:
		err = fault.Inputf("--resume goes on from the checkpoint and --restart discards it; give one of them")
	// A damaged checkpoint is known only by its name.
	case left && filepath.Ext(f.Checkpoint) != ".checkpoint" && !learn.IsCheckpoint(f.Checkpoint):
		err = fault.Inputf("%s: is not a checkpoint, and would be lost; give --checkpoint another path", f.Checkpoint)
	case f.Resume && f.Checkpoint == "":
		err = fault.Inputf("there is no checkpoint to resume from; name one")
	case f.Resume && !left && exists(f.Output):
		err = fault.Inputf("%s: there is no checkpoint to resume from, as after a run that has finished; to train its policy further, give --from %s and another -o", f.Checkpoint, f.Output)
	case f.Resume && !left:
		err = fault.Inputf("%s: there is no checkpoint to resume from; give the -o of the run that stopped, or leave out --resume", f.Checkpoint)
	case left && !f.Resume && !f.Restart:
		err = fault.Inputf("%s: an earlier run left this checkpoint; add --resume to go on from it, or --restart to discard it", f.Checkpoint)
	default:
		err = f.checkSnapshots(inputs)
	}
	if err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func (f Files) checkPaths(inputs []string) error {
	roles := map[string]string{}
	for _, file := range [][2]string{{"policy", f.Output}, {"metrics", f.Metrics}, {"report", f.Report}, {"checkpoint", f.Checkpoint}} {
		role, path := file[0], file[1]
		if path == "" {
			continue
		}
		if err := atomicfile.Check(path, inputs...); err != nil {
			return err
		}
		dir, _ := filepath.Abs(filepath.Dir(path))
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		if dataset := datasetAround(dir, inputs); dataset != "" {
			return fault.Inputf("%s: is inside the dataset %s, which burnish never changes; choose another path", path, dataset)
		}
		full := filepath.Join(dir, filepath.Base(path))
		if other := roles[full]; other != "" {
			return fault.Inputf("%s: would be both the %s and the %s; give each its own name", path, other, role)
		}
		roles[full] = role
	}
	if strings.EqualFold(filepath.Ext(f.Output), ".onnx") {
		return fault.Inputf("%s: a policy is a safetensors file; name it so, and make ONNX of it with `burnish policy export`", f.Output)
	}
	return nil
}

// datasetAround returns the input whose episodes are kept in dir or above it, or "".
func datasetAround(dir string, inputs []string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		here, err := os.Stat(dir)
		if err != nil || !exists(filepath.Join(dir, "metadata.json")) {
			continue
		}
		for _, input := range inputs {
			for _, data := range []string{input, filepath.Join(input, "data")} {
				if info, err := os.Stat(data); input != "" && err == nil && os.SameFile(here, info) {
					return input
				}
			}
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *claim) release() {
	if c.lock != nil {
		Unlock(c.lock)
	}
}

// Unlock releases a lock and removes its file, which does no harm if it stays.
func Unlock(lock *flock.Flock) {
	kept := os.Remove(lock.Path()) != nil // Windows removes no open file
	if _ = lock.Close(); kept {
		_ = os.Remove(lock.Path())
	}
}

// write saves the policy, if there is one, and the report, and names in r the files that exist.
// The checkpoint goes only when all else is safe.
func (c *claim) write(r *report.Training, p *policy.Policy) (err error) {
	if p != nil && c.Output != "" {
		if err = p.Save(c.Output); err == nil {
			r.Policy = c.Output
		}
	}
	spent := err == nil && r.Outcome == report.Finished && !c.KeepCheckpoint
	if !spent && exists(c.Checkpoint) {
		r.Checkpoint = c.Checkpoint
	}
	if c.Report != "" {
		if reportErr := atomicfile.Write(c.Report, r.WriteHTML); reportErr != nil {
			err = errors.Join(err, reportErr)
		} else {
			r.Report = c.Report
		}
	}
	switch {
	case !exists(c.Checkpoint):
		return err
	case err != nil:
		return fmt.Errorf("%w; nothing is lost, since --resume goes on from %s", err, c.Checkpoint)
	case spent:
		return os.Remove(c.Checkpoint)
	}
	return nil
}

// metricsLog writes each row as it comes, for those who follow the file. A resumed run
// writes the earlier rows again, so the file never has one twice, or half of one.
type metricsLog struct {
	path string
	warn func(string)

	file *os.File
	size int64
}

// open is put off until there is a row, since a run that is refused must change nothing.
func (l *metricsLog) open() {
	if l.file != nil || l.path == "" {
		return
	}
	err := atomicfile.WriteBytes(l.path, nil) // as with every output, a link is replaced and not followed
	if err == nil {
		l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	l.check(err)
}

func (l *metricsLog) add(m report.Metrics) {
	if l.open(); l.file == nil {
		return
	}
	n, err := l.file.Write(m.Line())
	if err != nil {
		_ = l.file.Truncate(l.size)
	}
	l.size += int64(n)
	l.check(err)
}

// check gives up the file after an error, which is no reason to lose the training.
func (l *metricsLog) check(err error) {
	if err != nil {
		l.warn(fmt.Sprintf("%s: %v; training goes on without it", l.path, atomicfile.Cause(err)))
		l.close()
		l.path = ""
	}
}

// finish returns the file's name if it is complete.
func (l *metricsLog) finish() string {
	l.open()
	l.close()
	return l.path
}

func (l *metricsLog) close() {
	if l.file != nil {
		_ = l.file.Close() // each write has been checked
		l.file = nil
	}
}
