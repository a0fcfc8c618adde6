package onnx

import (
	"bytes"
	"compress/zlib"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/onnx/features"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/infer"
	"github.com/burnish-rl/burnish/internal/onnx/measure"
	"github.com/burnish-rl/burnish/internal/onnx/verify"
	"github.com/burnish-rl/burnish/internal/store"
)

// recordVersion is part of every key, so no version reads another's records.
// Raise it with any change to a record, to kernels' keys or to the check of outputs.
const recordVersion = 1

// record is an estimate as the cache holds it.
type record struct {
	Sheet  *measure.Sheet
	Owners []uint64
	Work   infer.Load
	// Mismatch, unless empty, says how the outputs differ from the baseline's.
	Mismatch string
}

// recordKey covers all that an estimate depends on.
func (s *State) recordKey(size int) store.Key {
	t := s.target
	info, input := t.runtime.Info(), t.plan.Timing[size].Feed()
	text := fmt.Appendf(nil, "%d %s %s %v %v %q %q %q %q %d", recordVersion, s.Hash(), t.baseline.Hash(), s.model.Opsets, t.options.Tolerance,
		info.CPU, info.Version, info.Build, info.Provider, info.Threads)
	for _, name := range slices.Sorted(maps.Keys(input)) {
		text = fmt.Appendf(text, " %q %x", name, input[name].Digest())
	}
	return xxh3.Hash128(text).Bytes()
}

// rememberable is false for a model with functions, whose bodies its hash leaves out.
func (s *State) rememberable() bool { return s.target.states != nil && len(s.model.Functions) == 0 }

// recall fills an estimate from the cache, if that has it.
func (s *State) recall(size int, e *estimate) bool {
	if !s.rememberable() {
		return false
	}
	var r record
	unpacked, err := zlib.NewReader(bytes.NewReader(s.target.states.Get(s.recordKey(size))))
	switch {
	case err != nil || gob.NewDecoder(unpacked).Decode(&r) != nil:
		return false
	case r.Mismatch != "":
		e.err = fmt.Errorf("%w%s", verify.ErrMismatch, strings.TrimPrefix(r.Mismatch, verify.ErrMismatch.Error()))
	case r.Sheet == nil || len(r.Owners) != len(r.Sheet.Lines):
		return false
	default:
		e.measured, e.owners, e.work = s.target.meter.Recall(r.Sheet), r.Owners, r.Work
	}
	return true
}

// remember stores an estimate, or that the outputs are wrong. Any other failure may be the machine's.
func (s *State) remember(size int, e *estimate) {
	r := record{Sheet: e.measured.Sheet, Owners: e.owners, Work: e.work}
	if errors.Is(e.err, verify.ErrMismatch) {
		r.Mismatch = e.err.Error()
	}
	if !s.rememberable() || r.Sheet == nil && r.Mismatch == "" {
		return
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	if errors.Join(gob.NewEncoder(w).Encode(r), w.Close()) == nil {
		s.target.states.Put(s.recordKey(size), packed.Bytes())
	}
}

// owners finds the node that each kernel is named after.
func owners(m *graph.Model, kernels []measure.Kernel) []uint64 {
	digests, named := m.Graph.NodeDigests(), map[string]uint64{}
	for g := range m.Graph.Graphs() {
		for _, n := range g.Nodes {
			for _, name := range n.Outputs {
				if _, taken := named[name]; !taken {
					named[name] = digests[n]
				}
			}
			named[n.Name] = digests[n]
		}
	}
	delete(named, "")
	found := make([]uint64, len(kernels))
	for i, k := range kernels {
		found[i] = named[origin(k)]
	}
	return found
}

// kernelsOf names an estimate's kernels after the values of a model that it is of.
func (e *estimate) kernelsOf(m *graph.Model) []features.Kernel {
	digests, outputs := m.Graph.NodeDigests(), map[uint64]string{}
	for g := range m.Graph.Graphs() {
		for _, n := range g.Nodes {
			if len(n.Outputs) > 0 {
				outputs[digests[n]] = n.Outputs[0]
			}
		}
	}
	kernels := make([]features.Kernel, len(e.owners))
	for i, k := range e.measured.Kernels {
		kernels[i] = features.Kernel{Origin: outputs[e.owners[i]], Op: k.Op, Seconds: k.Seconds, Blocked: strings.Contains(k.Node, "_nchwc")}
	}
	return kernels
}
