package episode

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

// Writer writes a dataset in Minari's Arrow layout, one episode at a time. Nothing
// shows in its folder before Commit. It is safe for concurrent use.
type Writer struct {
	mu       sync.Mutex
	dir      string
	header   Header
	scratch  *atomicfile.Scratch // nil after Commit or Abort
	extras   extras
	alphabet alphabet
	sizes    []int // of each episode's file
	steps    int
	outdated int // the first so many episodes lack a column that a later one brought
}

// Create starts a dataset in dir/data. It will replace one that burnish wrote there,
// and refuses to replace anything else. Call Commit or Abort.
func Create(dir string, h Header) (*Writer, error) {
	if dir == "" {
		return nil, fault.Inputf("the dataset's path is empty; name a folder")
	}
	if err := h.check(); err != nil {
		return nil, fault.Inputf("%s: %w", dir, err)
	}
	if dir = filepath.Clean(dir); filepath.Base(dir) == dataName && exists(filepath.Join(dir, metadataName)) {
		dir = filepath.Dir(dir)
	}
	if err := replaceable(dir); err != nil {
		return nil, err
	}
	nearest := dir
	for !exists(nearest) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	scratch, err := atomicfile.NewScratch(nearest, ".burnish-dataset-")
	if err != nil {
		return nil, fault.Inputf("%s: cannot be written: %w; choose another folder", dir, atomicfile.Cause(err))
	}
	return &Writer{dir: dir, header: h, scratch: scratch}, nil
}

// replaceable returns an error unless all that dir/data holds is a dataset of ours.
func replaceable(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fault.Inputf("%s: is a file, and a dataset is a folder; choose another path", dir)
	}
	if _, err := os.Lstat(dir); err == nil && !exists(dir) {
		return fault.Inputf("%s: is a link to nothing; remove it or choose another path", dir)
	}
	data := filepath.Join(dir, dataName)
	info, err := os.Lstat(data)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fault.Inputf("%s: cannot be written: %w; choose another folder", dir, atomicfile.Cause(err))
	case info.Mode().Perm()&0o222 == 0:
		return fault.Inputf("%s: is read-only; remove it or choose another folder", data)
	}
	var file datasetFile
	_, _ = readJSON(filepath.Join(data, metadataName), &file) // without a version it is not ours
	version, err := file.version()
	if err != nil {
		return fault.Inputf("%s: is not replaced: %w, or choose another folder", data, err)
	}
	return filepath.WalkDir(data, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return fault.Inputf("%s: %w; choose another folder", path, atomicfile.Cause(err))
		}
		_, notNumber := strconv.ParseUint(d.Name(), 10, 0)
		switch name := d.Name(); {
		case d.IsDir() && (path == data || version > 0 && notNumber == nil):
		case d.Type().IsRegular() && version > 0 && (name == metadataName || name == partName || name == ".DS_Store"):
		default:
			return fault.Inputf("%s: was not written by burnish, and would be lost; remove it or choose another folder than %s", path, dir)
		}
		return nil
	})
}

func (w *Writer) staged() string { return filepath.Join(w.scratch.Dir, dataName) }

func (w *Writer) finished() error {
	return fault.Inputf("%s: the writer has been committed or aborted", w.dir)
}

func (w *Writer) failed(err error) error {
	return fmt.Errorf("%s: not written: %w", w.dir, atomicfile.Cause(err))
}

// Write adds an episode of at least one step, in the dataset's spaces. One that has
// not ended is stored as truncated, and one of more than 131,071 steps, which Minari
// cannot read, as several. After an error the dataset is as it was.
func (w *Writer) Write(e *Episode) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.scratch == nil {
		return w.finished()
	}
	i, grew := len(w.sizes), false
	var parts []*Episode
	err := w.header.admit(e)
	if err == nil {
		parts, err = e.divide()
	}
	if err == nil {
		grew, err = w.extras.include(e)
	}
	if err != nil {
		return fault.Inputf("%s: episode %d: %w", w.dir, i, err)
	}
	if grew {
		w.outdated = i
	}
	for _, part := range parts {
		n, err := w.write(len(w.sizes), part)
		if w.sizes = append(w.sizes, n); err != nil {
			for j := i; j < len(w.sizes); j++ {
				_ = os.RemoveAll(episodeDir(w.staged(), j))
			}
			w.sizes = w.sizes[:i]
			return w.failed(err)
		}
	}
	w.steps += e.Len()
	return nil
}

func (w *Writer) write(i int, e *Episode) (size int, err error) {
	part, err := encode(e, &w.extras, &w.alphabet)
	if err != nil {
		return 0, fmt.Errorf("episode %d: %w", i, err)
	}
	file := episodeFile{ID: i, Steps: new(e.Len()), Burnish: &episodeAdditions{crc32.ChecksumIEEE(part), e.Metadata}}
	if e.Seeded {
		file.Seed = strconv.AppendUint(nil, e.Seed, 10)
	}
	if e.Task != "" {
		file.Task = []byte(jsonText(e.Task))
	}
	dir := episodeDir(w.staged(), i)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	if err := os.WriteFile(filepath.Join(dir, partName), part, 0o666); err != nil {
		return 0, err
	}
	return len(part), writeJSON(filepath.Join(dir, metadataName), file)
}

// Commit puts the dataset in place, whole. One without episodes is an error.
func (w *Writer) Commit() error {
	defer w.Abort()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.scratch == nil:
		return w.finished()
	case len(w.sizes) == 0:
		return fault.Inputf("%s: not written, since there are no episodes", w.dir)
	}
	if err := w.complete(); err != nil {
		return w.failed(err)
	}
	if err := replaceable(w.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(w.dir, 0o777); err != nil {
		return w.failed(err)
	}
	return atomicfile.ReplaceDir(w.staged(), filepath.Join(w.dir, dataName))
}

// complete gives every episode the same columns, and describes the dataset.
func (w *Writer) complete() error {
	h := &w.header
	r := &Reader{Header: *h, data: w.staged(), episodes: len(w.sizes), ours: true, actions: actionColumn{stored: storedAction(&h.Action)}}
	total := 0
	for i := range w.sizes {
		if i < w.outdated {
			e, err := r.Episode(i)
			if err == nil {
				w.sizes[i], err = w.write(i, e)
			}
			if err != nil {
				return err
			}
		}
		total += w.sizes[i]
	}
	return writeJSON(filepath.Join(w.staged(), metadataName), datasetFile{
		ID: datasetID(w.dir), MinariVersion: minariVersion, Format: "arrow",
		Episodes: len(w.sizes), Steps: w.steps, Megabytes: math.Round(float64(total)/1e5) / 10,
		ObservationSpace: gymJSON(&h.Observation, &w.alphabet), ActionSpace: gymActionJSON(&h.Action),
		EnvSpec: h.Metadata["env_spec"], Algorithm: h.Metadata["algorithm_name"], Description: h.Metadata["description"],
		RandomReturn: finiteNumber(h.Metadata["ref_min_score"]), ExpertReturn: finiteNumber(h.Metadata["ref_max_score"]),
		Burnish: []byte(jsonText(additions{formatVersion, *h})),
	})
}

// Abort discards what was written. It does nothing after Commit.
func (w *Writer) Abort() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.scratch != nil {
		_ = w.scratch.Close()
		w.scratch = nil
	}
}
