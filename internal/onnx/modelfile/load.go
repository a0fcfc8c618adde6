// Package modelfile reads and writes ONNX files. Weights are views of the file
// that they came from and are streamed back out, so a model takes little more
// memory than its graph. The package does not know what operators compute.
package modelfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/edsrzf/mmap-go"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
)

// Files of these sizes in bytes are mapped instead of read. A model may have a
// data file for each of thousands of weights.
const (
	mapModelFrom = 16 << 20
	mapDataFrom  = 1 << 20
)

// File is a loaded model. Its weights, in every model that shares them, are valid until Close.
type File struct {
	Path      string
	Model     *graph.Model
	Size      int64    // in bytes, with the external data
	DataFiles []string // the external data files, with links resolved
	// Locations are the names by which the model refers to them, from its folder.
	Locations []string

	content []byte
	maps    []mmap.MMap
}

// Load reads and checks a model. What is wrong with the file is an input error.
func Load(path string) (*File, error) {
	f := &File{Path: path}
	if err := f.load(); err != nil {
		_ = f.Close()
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) load() (err error) {
	if f.content, err = f.read(f.Path, mapModelFrom); err != nil {
		return err
	}
	external, err := newDataFiles(f)
	if err != nil {
		return err
	}
	f.Model, err = decode(f.content, external)
	return err
}

// Decode is Load for a model in memory, whose weights are then views of data.
// It refuses external data.
func Decode(data []byte) (*graph.Model, error) {
	m, err := decode(data, nil)
	if err != nil {
		return nil, fault.Inputf("%w", err)
	}
	return m, nil
}

func decode(data []byte, external *dataFiles) (*graph.Model, error) {
	if err := diagnose(data); err != nil {
		return nil, err
	}
	d := &decoder{external: external}
	m := d.model(data)
	if d.err != nil {
		return nil, d.err
	}
	return m, sortAndCheck(m)
}

// read returns a file's content, or an error that completes a sentence about the file.
func (f *File) read(path string, mapFrom int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot be read: %w; check the path", atomicfile.Cause(err))
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
	case info.IsDir():
		return nil, errors.New("is a folder, not a file; name the file in it")
	case !info.Mode().IsRegular():
		return nil, errors.New("is a device or a pipe; save it to a file first")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
	}
	defer func() { _ = file.Close() }()
	f.Size += info.Size()
	if info.Size() >= mapFrom {
		// Some network file systems cannot map, and are read instead.
		if mapped, err := mmap.Map(file, mmap.RDONLY, 0); err == nil {
			f.maps = append(f.maps, mapped)
			return mapped, nil
		}
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
	}
	return data, nil
}

// Paths lists the model file and its data files. A nil File has none.
func (f *File) Paths() []string {
	if f == nil {
		return nil
	}
	return append([]string{f.Path}, f.DataFiles...)
}

// Close releases the weights. A nil File has none.
func (f *File) Close() (err error) {
	if f == nil {
		return nil
	}
	for _, mapped := range f.maps {
		err = errors.Join(err, mapped.Unmap())
	}
	f.maps, f.content = nil, nil
	return err
}
