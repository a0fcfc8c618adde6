package learn

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/nn"
)

// checkpoint is a file that has been read and whose checksum is right.
type checkpoint struct {
	header
	file          *safetensors.File
	current, best *policy.Policy
}

func readCheckpoint(path string) (*checkpoint, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("there is no checkpoint %s to resume from; leave out --resume to start", path)
	} else if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	metadata, err := safetensors.Metadata(data)
	if err == nil && metadata["format"] != checkpointFormat {
		return nil, fault.Inputf("%s is not a checkpoint of `burnish train`", path)
	}
	if version, _ := strconv.Atoi(metadata["version"]); version > checkpointVersion {
		return nil, fault.Inputf("%s is a checkpoint of version %d, from a newer burnish; this one reads version %d, so upgrade to resume it", path, version, checkpointVersion)
	}
	c := &checkpoint{}
	if err := c.decode(data); err != nil {
		return nil, damaged(path, err)
	}
	return c, nil
}

// IsCheckpoint reports whether a file's header is that of a checkpoint, of any version.
func IsCheckpoint(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 1<<20)) // a header is a few kilobytes, and a short one fails below
	metadata, _ := safetensors.Metadata(head)
	return metadata["format"] == checkpointFormat
}

func damaged(path string, cause error) error {
	return fault.Inputf("the checkpoint %s cannot be read: %w; give --restart to start afresh", path, cause)
}

func (c *checkpoint) decode(data []byte) (err error) {
	if c.file, err = safetensors.Decode(data); err != nil {
		return err
	}
	if err := json.Unmarshal(c.bytes("header"), &c.header); err != nil {
		return err
	}
	if c.current, err = policy.Decode(c.bytes("policy")); err == nil && c.bytes("best") != nil {
		c.best, err = policy.Decode(c.bytes("best"))
	}
	return err
}

func (c *checkpoint) bytes(name string) []byte {
	t, _ := c.file.Lookup(name)
	return t.Data
}

func (c *checkpoint) floats(name string) []float32 {
	t, _ := c.file.Lookup(name)
	return t.Floats()
}

// matches compares all but the settings and the data with what the user asks for now.
func (c *checkpoint) matches(config *Config) error {
	p := c.current
	other := func(what string, was, is any) error {
		return fault.Inputf("%s is of a run with %s %v, not %v; resume with the same command, or give --restart", config.Checkpoint, what, was, is)
	}
	wasEnv, isEnv := "none", "none"
	if c.Online {
		wasEnv = strconv.Quote(p.Env)
	}
	if config.MakeEnv != nil && !config.Algorithm.Offline(config.Settings) && !config.Algorithm.Offline(p.Settings) {
		isEnv = strconv.Quote(config.Env)
	}
	switch {
	case p.Algorithm != config.Algorithm.Name:
		return other("the algorithm", strconv.Quote(p.Algorithm), config.Algorithm.Name)
	case wasEnv != isEnv:
		return other("the environment", wasEnv, isEnv)
	case p.Seed != config.Seed:
		return other("the seed", p.Seed, config.Seed)
	case c.Step > config.Steps:
		return fault.Inputf("%s is already at step %d: give --steps of at least that, which counts from the start of the run", config.Checkpoint, c.Step)
	case !c.Online:
		return nil
	case !maps.Equal(p.EnvOptions, config.EnvOptions):
		return other("the options", pairs(p.EnvOptions), pairs(config.EnvOptions))
	case p.StepLimit != config.StepLimit:
		return other("the limit on an episode's steps", p.StepLimit, config.StepLimit)
	case !slices.Equal(p.Tasks, config.Tasks):
		return fault.Inputf("%s is of a run on other tasks (%d then, %d now); resume with the same command, or give --restart", config.Checkpoint, len(p.Tasks), len(config.Tasks))
	}
	return nil
}

func pairs(options map[string]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		all = append(all, name+"="+options[name])
	}
	return fmt.Sprintf("%q", all)
}

// restore completes a run whose networks and scalers were built from the checkpoint's policy.
func (r *run) restore(ctx context.Context, c *checkpoint) error {
	if c.Data != r.dataDigest() {
		return fault.Inputf("%s is of a run on other data; give the same --data in the same order, or give --restart", r.config.Checkpoint)
	}
	if err := errors.Join(r.source.UnmarshalBinary(c.Random), r.learner.restore(c), r.memory.restore(c)); err != nil {
		return damaged(r.config.Checkpoint, err)
	}
	if len(c.Lanes) != len(r.Lanes) {
		return damaged(r.config.Checkpoint, fmt.Errorf("it has %d environments, not %d", len(c.Lanes), len(r.Lanes)))
	}
	r.counters, r.best, r.resumedAt = c.counters, c.best, c.Step
	r.Rollout.Values, r.Rollout.Advantages = c.floats("rollout/values"), c.floats("rollout/advantages")
	r.started = time.Now().Add(-time.Duration(c.Seconds * float64(time.Second)))
	r.saver.written, r.saver.step = true, c.Step
	r.saver.plan(r.config.CheckpointEvery, 0)
	for i := 0; r.config.Metrics != nil && i < len(r.History); i++ {
		r.config.Metrics(r.History[i])
	}
	return r.restoreEpisodes(ctx)
}

func (l *Learner) restore(c *checkpoint) (err error) {
	for i, params := range l.extra {
		err = cmp.Or(err, params.Load(func(name string) ([]float32, bool) {
			values := c.floats(fmt.Sprintf("extra.%d/%s", i, name))
			return values, values != nil
		}))
	}
	for i, adam := range l.optimizers {
		m, v := c.floats(fmt.Sprintf("adam.%d/m", i)), c.floats(fmt.Sprintf("adam.%d/v", i))
		err = cmp.Or(err, adam.Restore(nn.AdamState{Steps: c.Updates, M: m, V: v}))
	}
	return err
}

func (m *buffer) restore(c *checkpoint) error {
	ring := m.states
	if m.logged > 0 {
		ring = model.NewStates(m.spaces)
	}
	if _, err := ring.ReadFrom(bytes.NewReader(c.bytes("buffer/states"))); err != nil {
		return err
	}
	for slot := 0; m.logged > 0 && slot < ring.Len(); slot++ {
		m.states.Copy(m.logged+slot, ring, slot)
	}
	steps, actions := make([]step, ring.Len()), c.floats("buffer/actions")
	if _, err := binary.Decode(c.bytes("buffer/steps"), binary.LittleEndian, steps); err != nil {
		return err
	}
	if int64(len(steps)) != min(c.Written, int64(m.capacity)) || len(actions) != len(steps)*m.spaces.ActionSize() {
		return errors.New("the parts of its buffer differ in size")
	}
	m.steps, m.actions, m.written = append(m.steps, steps...), append(m.actions, actions...), c.Written
	m.restoreTrail(c.floats("buffer/returns"))
	return nil
}

// restoreEpisodes brings each environment to where it was. An episode that does
// not come out the same is cut short there, which loses none of its steps.
func (r *run) restoreEpisodes(ctx context.Context) error {
	lost := 0
	for i := range r.Lanes {
		if l := &r.Lanes[i]; l.Running && !r.repeat(ctx, r.pool.envs[i], l) {
			r.endEpisode(l)
			lost++
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if lost > 0 {
		r.note("%d running episodes did not repeat exactly, so new ones start in their place", lost)
	}
	return nil
}

// repeat takes an episode's actions again, and reports whether they lead to the stored state.
func (r *run) repeat(ctx context.Context, e env.Env, l *lane) bool {
	if !e.Spec().Deterministic {
		return false
	}
	s, err := e.Reset(ctx, env.Start{Seed: l.Seed})
	for t, size := 0, r.spaces.ActionSize(); t < l.Length && err == nil; t++ {
		if size > 0 {
			s, err = e.Step(ctx, env.Action{Floats: l.Floats[t*size:][:size]})
		} else {
			s, err = e.Step(ctx, env.Action{Index: l.Moves[2*t], Location: l.Moves[2*t+1]})
		}
	}
	reached, stored := model.NewStates(r.spaces), model.NewStates(r.spaces)
	if err != nil || s.Done() || reached.Set(0, s.Observation, s.Mask) != nil {
		return false
	}
	stored.Copy(0, r.memory.states, int(l.Slot))
	stored.SetTask(0, 0)
	var a, b bytes.Buffer
	_, errA := reached.WriteTo(&a)
	_, errB := stored.WriteTo(&b)
	return errA == nil && errB == nil && bytes.Equal(a.Bytes(), b.Bytes())
}
