package episode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/internal/arrowfile"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gymspace"
)

// Reader reads a dataset one episode at a time. It keeps no file open, and is safe
// for concurrent use. Its spaces must not be changed.
type Reader struct {
	Header

	data            string // the folder of metadata.json
	episodes, steps int
	ours            bool
	gymObservation  *gymspace.Space // nil if ours
	actions         actionColumn
	buffers         sync.Pool // of *[]byte, so that loading leaves little garbage
}

// Open reads the description of a dataset in Minari's Arrow layout. dir is the
// dataset's folder, or the folder "data" in it.
func Open(dir string) (*Reader, error) {
	data, err := findData(dir)
	if err != nil {
		return nil, err
	}
	r, path := &Reader{data: data}, filepath.Join(data, metadataName)
	var file datasetFile
	text, err := readJSON(path, &file)
	version, versionErr := file.version() // a newer file may not fit datasetFile
	switch r.ours, r.episodes, r.steps = version > 0, file.Episodes, file.Steps; {
	case versionErr != nil:
		return nil, fault.Inputf("%s: %w", path, versionErr)
	case err != nil:
		return nil, fault.Inputf("%s: %w; %s", path, err, restore)
	case file.Format == "hdf5" || file.Format == "parquet" || exists(filepath.Join(data, "main_data.hdf5")):
		return nil, fault.Inputf("%s: is in Minari's %s format, and burnish reads its arrow format; run `%s`, or without burnish's Python package convert it with: %s",
			dir, cmp.Or(file.Format, "hdf5"), shellquote.Join("python", "-m", "burnish.datasets", dir, "NEW_FOLDER"), conversion(data))
	case file.Format != "arrow":
		return nil, fault.Inputf(`%s: "data_format" is %q, so this is no Minari dataset in the arrow format; name the folder of one`, path, file.Format)
	case r.episodes == 0:
		return nil, fault.Inputf("%s: the dataset is empty; collect or import some episodes", dir)
	case r.episodes < 0 || r.steps < r.episodes:
		return nil, fault.Inputf("%s: %d episodes cannot have %d steps; %s", path, r.episodes, r.steps, restore)
	}
	if err := r.describe(&file, text); err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	for i := range r.episodes {
		if !exists(episodeDir(data, i)) {
			return nil, fault.Inputf("%s: episode %d is missing, of the %d that %s counts; %s", episodeDir(data, i), i, r.episodes, metadataName, restore)
		}
	}
	return r, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func findData(dir string) (string, error) {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return "", fault.Inputf("%s: %w; name a dataset's folder", dir, atomicfile.Cause(err))
	case !info.IsDir():
		return "", fault.Inputf(`%s: is a file, and a dataset is a folder; "burnish dataset import" makes one of a CSV log`, dir)
	}
	for _, data := range []string{filepath.Join(dir, dataName), dir} {
		if exists(filepath.Join(data, metadataName)) {
			return data, nil
		}
	}
	return "", fault.Inputf("%s: is no dataset, since it has no %s/%s; name a dataset's folder", dir, dataName, metadataName)
}

// conversion is the command that copies a dataset into the arrow format. Minari cannot
// write to a relative path.
func conversion(data string) string {
	const script = `import os, sys; from minari.dataset.minari_storage import MinariStorage as S; a = S.read(sys.argv[1]); ` +
		`S.new(os.path.abspath(sys.argv[2]), a.observation_space, a.action_space, data_format="arrow", jpeg_encoding=False).update_from_storage(a)`
	return shellquote.Join("python", "-c", script, data, "NEW_FOLDER")
}

// describe fills the header.
func (r *Reader) describe(file *datasetFile, text []byte) (err error) {
	if r.ours {
		if err = json.Unmarshal(file.Burnish, &r.Header); err == nil {
			err = r.check()
		}
		if err != nil {
			return fmt.Errorf("%w; %s", err, restore)
		}
		r.actions.stored = storedAction(&r.Action)
		return nil
	}
	if file.ObservationSpace == "" || file.ActionSpace == "" {
		return errors.New(`"observation_space" or "action_space" is missing; save the dataset with Minari 0.5 or later`)
	}
	if r.gymObservation, r.Observation, err = gymspace.Parse([]byte(file.ObservationSpace)); err != nil {
		return fmt.Errorf("observation_space: %w", err)
	}
	actions, err := gymspace.ParseActions([]byte(file.ActionSpace))
	if err != nil {
		return fmt.Errorf("action_space: %w", err)
	}
	r.Action, r.actions = actions.Joined, actionColumn{stored: actions.Nested, gym: actions.Gym, digits: actions.Digits}
	var spec struct{ ID string }
	_ = json.Unmarshal(gymspace.StrictJSON([]byte(file.EnvSpec)), &spec) // the name is only a hint
	r.Env = spec.ID
	r.Metadata = otherMembers(text, "data_format", "jpeg_encoding", "total_episodes", "total_steps", "dataset_size", "observation_space", "action_space")
	return nil
}

// Len returns the number of episodes.
func (r *Reader) Len() int { return r.episodes }

// Steps returns the number of steps that the dataset claims. Open does not check it.
func (r *Reader) Steps() int { return r.steps }

// Episode reads and checks episode i, from 0 to Len-1.
func (r *Reader) Episode(i int) (*Episode, error) {
	if i < 0 || i >= r.episodes {
		return nil, fault.Inputf("%s: has episodes 0 to %d, and no episode %d", r.data, r.episodes-1, i)
	}
	var file episodeFile
	path := filepath.Join(episodeDir(r.data, i), metadataName)
	text, err := readJSON(path, &file)
	if err != nil {
		return nil, fault.Inputf("%s: episode %d: %w; %s", path, i, err, restore)
	}
	e, err := r.readPart(i, &file)
	if err != nil {
		return nil, err
	}
	e.Task = memberText(file.Task)
	seed, err := strconv.ParseUint(string(file.Seed), 10, 64)
	except := []string{"id", "total_steps", "task"}
	if err == nil { // Python's seeds have no limit, and a larger one stays in the metadata
		e.Seed, e.Seeded, except = seed, true, append(except, "seed")
	}
	if file.Burnish != nil {
		e.Metadata = file.Burnish.Metadata
	} else {
		e.Metadata = otherMembers(text, except...)
	}
	return e, nil
}

func (r *Reader) readPart(i int, file *episodeFile) (*Episode, error) {
	buffer, ok := r.buffers.Get().(*[]byte)
	if !ok {
		buffer = new([]byte)
	}
	defer r.buffers.Put(buffer)
	path := filepath.Join(episodeDir(r.data, i), partName)
	var err error
	if *buffer, err = readFile((*buffer)[:0], path); err != nil {
		return nil, fault.Inputf("%s: episode %d: %w; %s", path, i, err, restore)
	}
	e, err := r.decodeFile(*buffer, file.Burnish)
	if err == nil && file.Steps != nil && *file.Steps != e.Len() {
		err = fmt.Errorf("it has %d rows, and the %d steps in %s need one more than that, for the last observation", e.Len()+1, *file.Steps, metadataName)
	}
	if err != nil {
		return nil, fault.Inputf("%s: episode %d: %w", path, i, err)
	}
	return e, nil
}

// decodeFile keeps no reference to data. ours is nil for an episode that Minari wrote.
func (r *Reader) decodeFile(data []byte, ours *episodeAdditions) (*Episode, error) {
	batches, err := arrowfile.Decode(data)
	if err == nil && ours != nil && crc32.ChecksumIEEE(data) != ours.CRC32 {
		err = fmt.Errorf("it does not match the checksum in %s", metadataName)
	}
	if err != nil {
		return nil, fmt.Errorf("the file is damaged: %w; %s", err, restore)
	}
	return r.decode(batches)
}
