package learn

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/version"
)

const (
	checkpointFormat = "burnish-checkpoint"
	// checkpointVersion rises with any change to header, step or the tensors' names, but for an addition that a reader can do without.
	checkpointVersion = version.Checkpoint
)

// header is the JSON part of a checkpoint. The current policy, which is a tensor
// of bytes beside it, has the algorithm, the settings, the spaces and the scalers.
type header struct {
	counters
	Online  bool
	Seconds float64
	Random  []byte
	// Data is the digest of the datasets, which the checkpoint does not hold.
	Data    string
	Written int64
}

// saver decides when to write a checkpoint, and remembers the last.
type saver struct {
	next     time.Time
	interval time.Duration
	written  bool
	step     int64
	warned   bool
	digest   string
}

func (s *saver) due(now time.Time) bool { return !s.next.IsZero() && now.After(s.next) }

// plan sets the next time, so that writing takes at most a twentieth of a run whose user gave no interval.
func (s *saver) plan(every, took time.Duration) {
	s.interval = min(max(2*s.interval, time.Second), time.Minute)
	if every <= 0 {
		every = max(s.interval, 20*took)
	}
	s.next = time.Now().Add(every)
}

// save writes a checkpoint, if the run has a file for one and its weights are sound.
func (r *run) save() error {
	if err := r.learner.checkWeights(); err != nil || r.config.Checkpoint == "" {
		return err
	}
	start := time.Now()
	defer func() { r.saver.plan(r.config.CheckpointEvery, time.Since(start)) }()
	file, err := r.encode()
	if err == nil {
		err = atomicfile.Write(r.config.Checkpoint, func(w io.Writer) error {
			_, err := file.WriteTo(w)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the checkpoint was not written: %w", err)
	}
	r.saver.written, r.saver.step = true, r.Step
	r.collect()
	if r.config.Checkpointed != nil {
		r.config.Checkpointed(r.chosen())
	}
	return nil
}

// saveOrWarn is for checkpoints that the run can do without, as when the disk is full for a while.
func (r *run) saveOrWarn() error {
	err := r.save()
	if err == nil || errors.Is(err, ErrDiverged) {
		return err
	}
	if !r.saver.warned {
		r.saver.warned = true
		r.note("%v", err)
	}
	return nil
}

func (r *run) encode() (*safetensors.File, error) {
	m := r.memory
	f := &safetensors.File{Metadata: map[string]string{"format": checkpointFormat, "version": strconv.Itoa(checkpointVersion)}}
	var failed error
	add := func(name string) func([]byte, error) {
		return func(data []byte, err error) {
			f.Tensors, failed = append(f.Tensors, safetensors.Bytes(name, data)), errors.Join(failed, err)
		}
	}
	floats := func(name string, values []float32) { f.Tensors = append(f.Tensors, safetensors.Floats(name, values)) }

	random, _ := r.source.MarshalBinary()
	add("header")(json.Marshal(header{r.counters, r.online(), r.seconds(), random, r.dataDigest(), m.written}))
	add("policy")(r.snapshot().Encode())
	if f.Metadata[policy.Embedded] = "policy"; r.best != nil {
		f.Metadata[policy.Embedded] = "best"
		add("best")(r.best.Encode())
	}
	for i, params := range r.learner.extra {
		for _, p := range params.All() {
			floats(fmt.Sprintf("extra.%d/%s", i, p.Name), p.Data)
		}
	}
	for i, adam := range r.learner.optimizers {
		state := adam.State()
		floats(fmt.Sprintf("adam.%d/m", i), state.M)
		floats(fmt.Sprintf("adam.%d/v", i), state.V)
	}
	floats("rollout/values", r.Rollout.Values)
	floats("rollout/advantages", r.Rollout.Advantages)
	if m.trail != nil {
		floats("buffer/returns", m.trail.returns)
	}
	floats("buffer/actions", m.actions[m.logged*r.spaces.ActionSize():])
	add("buffer/steps")(binary.Append(nil, binary.LittleEndian, m.steps[m.logged:]))
	var states bytes.Buffer
	_, err := m.ring().WriteTo(&states)
	add("buffer/states")(states.Bytes(), err)
	return f, failed
}

// ring gives the states that are not those of datasets.
func (m *buffer) ring() *model.States {
	if m.logged == 0 {
		return m.states
	}
	ring := model.NewStates(m.spaces)
	ring.Grow(len(m.steps) - m.logged)
	for slot := m.logged; slot < len(m.steps); slot++ {
		ring.Copy(slot-m.logged, m.states, slot)
	}
	return ring
}

// dataDigest is first called while the buffer holds the datasets alone.
func (r *run) dataDigest() string {
	if m := r.memory; r.saver.digest == "" && m.logged > 0 {
		hash := xxh3.New()
		m.states.WriteTo(hash) //nolint:errcheck // a hash takes any bytes
		digest(hash, m.steps)
		digest(hash, m.actions)
		r.labels.digest(hash, r.heads.names)
		r.saver.digest = strconv.FormatUint(hash.Sum64(), 16)
	}
	return r.saver.digest
}

// digest writes a piece at a time, so that it needs no second copy of the values.
func digest[T step | float32](hash io.Writer, values []T) {
	var piece []byte
	for part := range slices.Chunk(values, 1<<12) {
		piece, _ = binary.Append(piece[:0], binary.LittleEndian, part)
		hash.Write(piece) //nolint:errcheck // a hash takes any bytes
	}
}
