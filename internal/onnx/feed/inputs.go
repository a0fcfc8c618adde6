package feed

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

// maxSamples bounds the samples that are taken from one file.
const maxSamples = 16

// array is a member of the user's file, not yet read.
type array struct {
	name string
	open func() (io.ReadCloser, error)
}

// readInputs returns the feeds in an .npz or .npy file.
func readInputs(path string, g *graph.Graph) ([]Feed, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w; check the path", atomicfile.Cause(err))
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file; name an .npz file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", atomicfile.Cause(err))
	}
	defer func() { _ = file.Close() }()
	arrays, err := listArrays(file, info.Size())
	if err != nil {
		return nil, err
	}
	ports, err := matchArrays(arrays, g)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, listInputs(g.Required()))
	}
	samples := map[string][]*tensor.Tensor{}
	count := 1
	for i, a := range arrays {
		parts, err := a.read(ports[i])
		if err == nil && count > 1 && len(parts) > 1 && len(parts) != count {
			err = fmt.Errorf("it holds %d samples, and another array %d", len(parts), count)
		}
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", a.name, err)
		}
		samples[ports[i].Name], count = parts, max(count, len(parts))
	}
	feeds := make([]Feed, count)
	for i := range feeds {
		feeds[i] = Feed{}
		for name, parts := range samples {
			feeds[i][name] = parts[i%len(parts)]
		}
	}
	return feeds, nil
}

func listArrays(file io.ReaderAt, size int64) ([]array, error) {
	head := make([]byte, len(npyMagic))
	if n, _ := file.ReadAt(head, 0); n == len(head) && string(head) == npyMagic {
		return []array{{"arr_0", func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }}}, nil
	}
	archive, err := zip.NewReader(file, size)
	switch {
	case err == nil || errors.Is(err, zip.ErrInsecurePath): // nothing is extracted
	case strings.HasPrefix(string(head), "PK"):
		return nil, errors.New("the file is cut short or damaged; save it again")
	default:
		return nil, errors.New("this is not an .npz or .npy file; write one with numpy.savez(file, NAME=array, ...)")
	}
	var arrays []array
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ".npy"); ok && !strings.HasPrefix(name, "__MACOSX/") {
			arrays = append(arrays, array{name, member.Open})
		}
	}
	if len(arrays) == 0 {
		return nil, errors.New("the archive holds no NumPy arrays; write it with numpy.savez(file, NAME=array, ...)")
	}
	return arrays, nil
}

// matchArrays finds the input for each array: by name, by position for the
// names that numpy.savez makes up, or as the only one there is.
func matchArrays(arrays []array, g *graph.Graph) ([]graph.Port, error) {
	required := g.Required()
	byName := map[string]graph.Port{}
	for i, p := range required {
		byName[fmt.Sprintf("arr_%d", i)] = p
	}
	for _, p := range g.Inputs {
		byName[p.Name] = p
	}
	ports := make([]graph.Port, len(arrays))
	fed := map[string]bool{}
	for i, a := range arrays {
		p, ok := byName[a.name]
		switch {
		case !ok && len(arrays) == 1 && len(required) == 1:
			p = required[0]
		case !ok:
			return nil, fmt.Errorf("array %q matches no input, so rename or remove it", a.name)
		case fed[p.Name]:
			return nil, fmt.Errorf("there are two arrays for input %q", p.Name)
		}
		ports[i], fed[p.Name] = p, true
	}
	for _, p := range required {
		if !fed[p.Name] && p.Type != tensor.Undefined {
			return nil, fmt.Errorf("there is no array for input %q, so add one under that name", p.Name)
		}
	}
	return ports, nil
}

// read returns the array as one or more values for an input.
func (a array) read(port graph.Port) ([]*tensor.Tensor, error) {
	r, err := a.open()
	if err != nil {
		return nil, errShort
	}
	defer func() { _ = r.Close() }()
	t, err := readArray(r)
	if err != nil {
		return nil, err
	}
	if t, err = convert(t, port); err != nil {
		return nil, err
	}
	if err = fits(port, t.Dims); err == nil {
		return []*tensor.Tensor{t}, nil
	}
	// Samples may be stacked on an axis of their own, or on a batch axis that is fixed at 1.
	if t.Rank() > 0 && t.Len() > 0 {
		for _, dims := range [][]int64{t.Dims[1:], slices.Concat([]int64{1}, t.Dims[1:])} {
			if fits(port, dims) != nil {
				continue
			}
			parts := make([]*tensor.Tensor, min(t.Dims[0], maxSamples))
			for i := range parts {
				parts[i] = t.Slice(0, int64(i), int64(i+1)).Reshape(dims...)
			}
			return parts, nil
		}
	}
	return nil, fmt.Errorf("it is %s, but %w; reshape it to %s", graph.FixedShape(t.Dims...), err, plain(port.Shape.String()))
}

// convert changes the element type where no more than precision is lost.
func convert(t *tensor.Tensor, port graph.Port) (*tensor.Tensor, error) {
	if t.Type == port.Type {
		return t, nil
	}
	if !t.Type.Numeric() || !port.Type.Numeric() {
		return nil, fmt.Errorf("it holds %s, but input %q takes %s", t.Type, port.Name, port.Type)
	}
	out := tensor.Zeros(port.Type, t.Dims...)
	for i := range t.Len() {
		v := t.Float(i)
		if t.Type.IsInt() && port.Type.IsInt() {
			out.SetInt(i, t.Int(i))
		} else {
			out.SetFloat(i, v)
		}
		if got := out.Float(i); math.IsInf(got, 0) != math.IsInf(v, 0) || !port.Type.IsFloat() && got != v {
			return nil, fmt.Errorf("it holds %v, which the %s input %q cannot take", v, port.Type, port.Name)
		}
	}
	return out, nil
}
