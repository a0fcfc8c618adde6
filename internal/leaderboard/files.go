package leaderboard

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
)

// savePause is the least time between two writes of a results file, each of which is of the whole.
const savePause = 200 * time.Millisecond

// Files names what an evaluation writes. An empty name means no such file.
type Files struct {
	// Output is the results file. One that exists is an error, unless the run is to Resume or Overwrite it.
	Output            string
	Resume, Overwrite bool
	// Bitcode is a file for one program, and a folder for several.
	Bitcode string
	// Inputs are never replaced, and nor are the programs and the policy.
	Inputs []string
}

// output is Files that have been found writable, and the rows so far.
type output struct {
	path    string
	rows    []Row
	unlock  func()
	saved   time.Time
	unsaved bool
	// bitcode has each program's file.
	bitcode map[string]string
}

func (f Files) claim(programs []*corpus.Program) (o *output, err error) {
	inputs := slices.Clone(f.Inputs)
	for _, p := range programs {
		if p.Path() != "" {
			inputs = append(inputs, p.Path())
		}
	}
	o = &output{path: f.Output, unlock: func() {}}
	if o.bitcode, err = f.bitcodePaths(programs, inputs); err != nil || f.Output == "" {
		return o, err
	}
	if f.Output == Stdin {
		return nil, fault.Inputf("-o -: name a file; --json prints the results too")
	}
	if err := atomicfile.Check(f.Output, inputs...); err != nil {
		return nil, err
	}
	if o.unlock, err = lock(f.Output); err != nil {
		return nil, err
	}
	if o.rows, err = f.earlierRows(programs); err != nil {
		o.unlock()
		return nil, err
	}
	return o, nil
}

func (f Files) earlierRows(programs []*corpus.Program) ([]Row, error) {
	switch info, err := os.Stat(f.Output); {
	case f.Resume && f.Overwrite:
		return nil, fault.Inputf("--resume keeps the results so far and --overwrite discards them; give one of them")
	case err != nil || info.Size() == 0 || f.Overwrite:
		return nil, nil
	case !f.Resume:
		return nil, fault.Inputf("%s: exists; add --resume to complete it or --overwrite to replace it, or choose another file", f.Output)
	}
	rows, err := readToExtend(f.Output)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, p := range programs {
		known[p.Name] = true
	}
	for _, row := range rows {
		if !known[row.Benchmark] {
			return nil, fault.Inputf("%s: %s is not among this run's programs; resume with the --task and --option of the run that wrote the file", row.place(benchmarkColumn), row.Benchmark)
		}
	}
	return rows, nil
}

func (f Files) bitcodePaths(programs []*corpus.Program, inputs []string) (map[string]string, error) {
	if f.Bitcode == "" {
		return nil, nil
	}
	info, statErr := os.Stat(f.Bitcode)
	exists, paths := statErr == nil, map[string]string{}
	toFolder := len(programs) > 1 || exists && info.IsDir() || os.IsPathSeparator(f.Bitcode[len(f.Bitcode)-1])
	if toFolder && exists && !info.IsDir() {
		return nil, fault.Inputf("%s: is a file, and the bitcode of %d programs needs a folder; name one", f.Bitcode, len(programs))
	}
	check := func(path string) error {
		if f.Output != "" && location(path) == location(f.Output) {
			return fault.Inputf("%s: would be both the results and the bitcode; give each its own name", path)
		}
		return atomicfile.Check(path, inputs...)
	}
	if !toFolder {
		return map[string]string{programs[0].Name: f.Bitcode}, check(f.Bitcode)
	}
	taken := map[string]int{}
	for _, p := range programs {
		stem := BaseName(p.Name)
		if p.Path() != "" {
			stem = strings.TrimSuffix(filepath.Base(p.Path()), filepath.Ext(p.Path()))
		}
		// Some file systems do not tell capitals from small letters.
		for base := stem; taken[strings.ToLower(stem)] > 0; {
			taken[strings.ToLower(base)]++
			stem = fmt.Sprintf("%s-%d", base, taken[strings.ToLower(base)])
		}
		taken[strings.ToLower(stem)], paths[p.Name] = 1, filepath.Join(f.Bitcode, stem+".bc")
		if exists {
			if err := check(paths[p.Name]); err != nil {
				return nil, err
			}
		}
	}
	if !exists {
		return paths, check(filepath.Clean(f.Bitcode))
	}
	return paths, nil
}

// location is the same for two names of a file that need not exist.
func location(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path))
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, filepath.Base(path))
}

func (o *output) add(row Row) error {
	if o.rows, o.unsaved = append(o.rows, row), true; time.Since(o.saved) < savePause {
		return nil
	}
	return o.save()
}

func (o *output) save() error {
	if o.path == "" || !o.unsaved {
		return nil
	}
	err := write(o.path, o.rows)
	o.saved, o.unsaved = time.Now(), err != nil
	return err
}

// writeBitcode writes each program's best valid result.
func (o *output) writeBitcode(ctx context.Context, verdicts []Verdict) (written []string, err error) {
	best := map[string]float64{}
	for _, v := range verdicts {
		path := o.bitcode[v.Benchmark]
		sum, seen := best[path]
		if path == "" || len(v.Faults) > 0 || seen && *v.Replayed <= sum {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return written, err
		}
		if err := v.state.WriteBitcode(ctx, path); err != nil {
			return written, err
		}
		if best[path] = *v.Replayed; !seen {
			written = append(written, path)
		}
	}
	return written, nil
}
