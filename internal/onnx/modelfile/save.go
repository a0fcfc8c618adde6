package modelfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

const (
	// externalAbove leaves room under protobuf's limit for tools that add to a model.
	externalAbove = maxMessage - 128<<20
	// Weights of at least saveOutsideFrom bytes go to the data file. Those of
	// pageAlignFrom start on a page, and the rest on a cache line.
	saveOutsideFrom = 256
	pageAlignFrom   = 16 << 10
	pageSize        = 4096
	cacheLine       = 64
)

// Staged is a complete model in a hidden folder beside its destination. It must
// be committed or aborted.
type Staged struct {
	Path     string // where the model can be loaded until then
	Size     int64  // in bytes, with the external data
	DataFile string // the external data's path after Commit, or ""

	staging     *atomicfile.Staging
	destination string
	protected   []string
}

// Save is Stage and then Commit.
func Save(ctx context.Context, m *graph.Model, path string, original *File) error {
	s, err := Stage(ctx, m, path, original)
	if err != nil {
		return err
	}
	return s.Commit()
}

// Stage writes and syncs a model without touching path. The weights go to a
// data file if the original, which may be nil, has one or the model nears 2 GB.
func Stage(ctx context.Context, m *graph.Model, path string, original *File) (*Staged, error) {
	return stage(ctx, path, original, func(s *Staged) (err error) {
		var place placer
		if len(original.Paths()) > 1 || Size(m) > externalAbove {
			if place, err = s.addData(ctx, m); err != nil {
				return err
			}
		}
		s.Path, err = s.add(ctx, filepath.Base(path), func(w io.Writer) error { return stream(w, m, place) })
		return err
	})
}

// StageCopy stages the unchanged model: byte for byte, unless it has external
// data, which the copy needs under a name of its own.
func (f *File) StageCopy(ctx context.Context, path string) (*Staged, error) {
	if len(f.DataFiles) > 0 {
		return Stage(ctx, f.Model, path, f)
	}
	return stage(ctx, path, f, func(s *Staged) (err error) {
		s.Path, err = s.add(ctx, filepath.Base(path), func(w io.Writer) error {
			_, err := w.Write(f.content)
			return err
		})
		return err
	})
}

func stage(ctx context.Context, path string, original *File, fill func(*Staged) error) (*Staged, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	staging, err := atomicfile.Stage(path, original.Paths()...)
	if err != nil {
		return nil, err
	}
	s := &Staged{staging: staging, destination: path, protected: original.Paths()}
	if err := fill(s); err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

func (s *Staged) add(ctx context.Context, name string, write func(io.Writer) error) (string, error) {
	return s.staging.Add(name, func(w io.Writer) error {
		return write(writerFunc(func(b []byte) (n int, err error) {
			for chunk := range slices.Chunk(b, 64<<20) {
				if err := ctx.Err(); err != nil {
					return n, err
				}
				if _, err := w.Write(chunk); err != nil {
					return n, err
				}
				n += len(chunk)
			}
			s.Size += int64(n)
			return n, nil
		}))
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// movableWeights lists, once each, the weights of at least this many bytes that
// can be stored outside the model. Shape inference in ONNX cannot read external
// data, so lists of integers stay.
func movableWeights(m *graph.Model, from int) (weights []*tensor.Tensor, movable func(*tensor.Tensor) bool) {
	movable = func(t *tensor.Tensor) bool {
		shapeLike := (t.Type == tensor.Int64 || t.Type == tensor.Int32) && t.Rank() <= 1 && len(t.Raw) <= 1<<20
		return len(t.Raw) >= from && !shapeLike
	}
	seen := map[[16]byte]bool{}
	e := encoder{place: func(t *tensor.Tensor) (extent, bool) {
		if movable(t) && !seen[t.Digest()] {
			seen[t.Digest()] = true
			weights = append(weights, t)
		}
		return extent{}, false
	}}
	e.model(m)
	return weights, movable
}

// addData stages the data file under a name that nothing in the folder has.
func (s *Staged) addData(ctx context.Context, m *graph.Model) (placer, error) {
	weights, movable := movableWeights(m, saveOutsideFrom)
	if len(weights) == 0 {
		return nil, nil
	}
	hash := sha256.New()
	for _, t := range weights {
		digest := t.Digest()
		hash.Write(digest[:])
	}
	dir, base := filepath.Split(s.destination)
	var name string
	for taken := true; taken; hash.Write([]byte{0}) {
		name = fmt.Sprintf("%s.%x.data", dataStem(base), hash.Sum(nil)[:6])
		_, err := os.Lstat(dir + name)
		taken = err == nil
	}
	offsets := map[[16]byte]int64{}
	_, err := s.add(ctx, name, func(w io.Writer) error {
		var padding [pageSize]byte
		var at int64
		for _, t := range weights {
			gap := -at & (cacheLine - 1)
			if len(t.Raw) >= pageAlignFrom {
				gap = -at & (pageSize - 1)
			}
			for _, b := range [][]byte{padding[:gap], t.Raw} {
				if _, err := w.Write(b); err != nil {
					return err
				}
			}
			offsets[t.Digest()] = at + gap
			at += gap + int64(len(t.Raw))
		}
		return nil
	})
	s.DataFile = dir + name
	return func(t *tensor.Tensor) (extent, bool) {
		if !movable(t) {
			return extent{}, false
		}
		return extent{name, offsets[t.Digest()]}, true
	}, err
}

// dataStem shortens a model's name so that its data file's fits the usual 255
// bytes, and drops the ".." that onnx.checker refuses anywhere in a location.
func dataStem(base string) string {
	return strings.TrimRight(dots.ReplaceAllString(strings.ToValidUTF8(base[:min(len(base), 200)], ""), "."), ".")
}

var (
	dots       = regexp.MustCompile(`\.\.+`)
	dataSuffix = regexp.MustCompile(`^\.[0-9a-f]{12}\.data$`)
)

// Commit puts the data and then the model in place, and removes the data that
// burnish wrote for the model that this one replaces.
func (s *Staged) Commit() error {
	stale := s.staleData()
	if err := s.staging.Commit(); err != nil {
		return err
	}
	for _, path := range stale {
		_ = os.Remove(path) // the result is in place, and at worst some space is lost
	}
	return nil
}

// Abort removes what was staged. It does nothing after Commit.
func (s *Staged) Abort() { s.staging.Abort() }

// staleData lists the files that are named as addData names them, that the
// model at the destination uses, and that neither the input nor another model
// in the folder, such as a backup, does.
func (s *Staged) staleData() (stale []string) {
	dir, base := filepath.Split(s.destination)
	entries, _ := os.ReadDir(dir + ".")
	for _, e := range entries {
		suffix, ok := strings.CutPrefix(e.Name(), dataStem(base))
		if !ok || !dataSuffix.MatchString(suffix) || !e.Type().IsRegular() {
			continue
		}
		info, err := e.Info()
		if err != nil || !mentions(s.destination, e.Name()) {
			continue
		}
		isInput := func(path string) bool {
			input, err := os.Stat(path)
			return err == nil && os.SameFile(input, info)
		}
		usesIt := func(other os.DirEntry) bool { return other.Name() != base && mentions(dir+other.Name(), e.Name()) }
		if !slices.ContainsFunc(s.protected, isInput) && !slices.ContainsFunc(entries, usesIt) {
			stale = append(stale, dir+e.Name())
		}
	}
	return stale
}

// mentions reports whether path is a model that holds this name.
func mentions(path, name string) bool {
	var f File
	defer func() { _ = f.Close() }()
	data, err := f.read(path, pageSize)
	return err == nil && len(data) > 0 && tag(data[0]) == modelIR && bytes.Contains(find(data, modelGraph), []byte(name))
}
