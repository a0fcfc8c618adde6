package modelfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// dataFiles opens a model's external data, each file once.
type dataFiles struct {
	file    *File
	byName  map[string][]byte
	byPath  map[string][]byte
	folder  string // where the user's path to the model points
	storage string // where the model's bytes are, which differs when it is a link
}

func newDataFiles(f *File) (*dataFiles, error) {
	dir, _ := filepath.Split(f.Path)
	folder, err := resolve(dir + ".")
	if err != nil {
		return nil, err
	}
	model, err := resolve(f.Path)
	return &dataFiles{file: f, byName: map[string][]byte{}, byPath: map[string][]byte{}, folder: folder, storage: filepath.Dir(model)}, err
}

// resolve follows links before it reads "..", as the system does.
func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, path), err
}

// read returns a view of the bytes that a tensor's external_data entries describe.
func (x *dataFiles) read(entries []graph.Property, t *tensor.Tensor) ([]byte, error) {
	var location string
	var offset, length int64
	for _, e := range entries {
		switch {
		case e.Key == "location":
			location = e.Value
		case e.Value != "" && (e.Key == "offset" || e.Key == "length"):
			n, err := strconv.ParseInt(strings.TrimSpace(e.Value), 10, 64)
			if err != nil || n < 0 {
				return nil, fmt.Errorf("its external data has the %s %q, which is no count of bytes; export the model again", e.Key, e.Value)
			}
			if e.Key == "offset" {
				offset = n
			} else {
				length = n
			}
		}
	}
	if location == "" {
		return nil, errors.New("its external data has no location; export the model again")
	}
	data, err := x.open(location)
	if err != nil {
		return nil, fmt.Errorf("its external data %q %w", location, err)
	}
	size := int64(len(data))
	switch {
	case opaque(t) && length == 0:
		length = max(size-offset, 0)
	case length == 0:
		length = byteSize(t)
	case !opaque(t) && length != byteSize(t):
		return nil, mismatch(t, byteSize(t), length, "bytes")
	}
	if offset > size || length > size-offset {
		return nil, fmt.Errorf("it needs %d bytes at offset %d of %q, which has only %d; copy or download that file again", length, offset, location, size)
	}
	return data[offset : offset+length : offset+length], nil
}

// open returns a data file's content, or an error that completes a sentence about the file.
func (x *dataFiles) open(location string) ([]byte, error) {
	if x == nil {
		return nil, errors.New("cannot be found, because the model was not read from a file")
	}
	if data, ok := x.byName[location]; ok {
		return data, nil
	}
	if !filepath.IsLocal(location) {
		return nil, errors.New("lies outside the model's folder; save the model with its data beside it")
	}
	path, err := filepath.EvalSymlinks(x.folder + string(filepath.Separator) + location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("is missing; put that file in the model's folder")
	} else if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
	}
	// In a Hugging Face cache, the model and its data are links into one folder of blobs.
	if rel, err := filepath.Rel(x.folder, path); (err != nil || !filepath.IsLocal(rel)) && filepath.Dir(path) != x.storage {
		return nil, errors.New("is a link that leaves the model's folder; copy the file itself there")
	}
	data, ok := x.byPath[path]
	if !ok {
		if data, err = x.file.read(path, mapDataFrom); err != nil {
			return nil, err
		}
		if isLFSPointer(data) {
			return nil, errors.New(lfsPointer)
		}
		x.file.DataFiles = append(x.file.DataFiles, path)
	}
	x.byName[location], x.byPath[path] = data, data
	x.file.Locations = append(x.file.Locations, location)
	return data, nil
}
