package onnx

import (
	"context"
	"encoding/hex"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/modelfile"
	"github.com/burnish-rl/burnish/internal/onnx/zoo"
)

const zooPrefix = "zoo:"

// DefaultOutput names the file that a model is optimized into.
func DefaultOutput(name string) string {
	if built, ok := strings.CutPrefix(name, zooPrefix); ok {
		return built + ".opt.onnx"
	}
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".onnx") {
		name = strings.TrimSuffix(name, ext)
	}
	return name + ".opt.onnx"
}

// read loads a file. A built-in model is written to a scratch file first, so that
// it is loaded and timed as a user's is, and its weights leave the heap.
func (t *Target) read(ctx context.Context, name string) (*modelfile.File, error) {
	built, ok := strings.CutPrefix(name, zooPrefix)
	if !ok {
		return modelfile.Load(name)
	}
	m, err := zoo.Build(built)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(t.pool.Dir(), "zoo-"+built+".onnx")
	if t.file != nil {
		path += ".second"
	}
	if err := modelfile.Save(ctx, m, path, nil); err != nil {
		return nil, err
	}
	debug.FreeOSMemory()
	return modelfile.Load(path)
}

// The metadata that burnish writes has keys with this prefix.
const (
	stampPrefix = "burnish."
	sourceKey   = stampPrefix + "source"
)

func unstamped(m *graph.Model) *graph.Model {
	out := *m
	out.Metadata = slices.DeleteFunc(slices.Clone(m.Metadata), func(p graph.Property) bool { return strings.HasPrefix(p.Key, stampPrefix) })
	return &out
}

// stamped adds to a model's metadata what it was made from and measured on.
func (t *Target) stamped(m *graph.Model) *graph.Model {
	out := unstamped(m)
	add := func(key, value string) {
		out.Metadata = append(out.Metadata, graph.Property{Key: key, Value: strings.ToValidUTF8(value, "?")})
	}
	add(sourceKey, fingerprint(t.baseline.model.Graph))
	if t.plan == nil {
		return out
	}
	info := t.runtime.Info()
	var sizes []string
	for _, c := range t.plan.Timing {
		sizes = append(sizes, c.Sizes)
	}
	add(stampPrefix+"cpu", info.CPU)
	add(stampPrefix+"ort_version", info.Version)
	add(stampPrefix+"ort_build", info.Build)
	add(stampPrefix+"provider", info.Provider)
	add(stampPrefix+"threads", strconv.Itoa(info.Threads))
	add(stampPrefix+"shapes", strings.Join(sizes, "; "))
	return out
}

// fingerprint is equal for graphs that compute the same and name their tensors alike.
func fingerprint(g *graph.Graph) string {
	digest := g.Digest()
	text := digest[:]
	for sub := range g.Graphs() {
		for name := range sub.Defined() {
			text = strconv.AppendQuote(text, name)
		}
	}
	sum := xxh3.Hash128(text).Bytes()
	return hex.EncodeToString(sum[:])
}

// largeModel is the size in bytes from which garbage and mapped weights are worth
// returning to the system before the worker loads a model.
const largeModel = 64 << 20

func (t *Target) makeRoom() {
	if t.file.Size >= largeModel {
		t.file.Evict()
		debug.FreeOSMemory()
	}
}
