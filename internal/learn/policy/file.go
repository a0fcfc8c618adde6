package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/version"
)

// Version is that of the file format. It rises when an older reader would act
// wrongly on a file. A reader passes over metadata and tensors that it does not
// know, so adding those needs no new version.
//
// Version 2 adds ResNets, unit features, edge states, scalers of graphs, a head for each task, candidates and world models. A
// policy with none of them is written as version 1. Version 3 adds the task as an input, spatial maps, the action in every layer and rules without weights.
const Version = version.Policy

const (
	format    = "burnish-policy"
	actorName = "actor"
)

// contents is what the metadata holds besides the Policy's own fields.
type contents struct {
	observation, action env.Space
	architectures       map[string]model.Architecture
}

// fields maps the keys of the metadata that hold JSON to their values.
func (p *Policy) fields(c *contents) map[string]any {
	return map[string]any{
		"env_options": &p.EnvOptions, "tasks": &p.Tasks, "step_limit": &p.StepLimit,
		"hyperparameters": &p.Settings, "learned": &p.Learned, "steps": &p.Steps, "seed": &p.Seed, "scalers": &p.Scalers, "candidates": &p.Candidates,
		"observation_space": &c.observation, "action_space": &c.action, "networks": &c.architectures,
	}
}

// Encode returns the policy's file. Equal policies give equal bytes.
func (p *Policy) Encode() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("the policy cannot be saved: %w", err)
	}
	f := safetensors.File{Metadata: map[string]string{
		"format": format, "version": "1", "algorithm": p.Algorithm, "env": p.Env,
	}}
	c := contents{Finite(p.Actor.Spaces.Observation), Finite(p.Actor.Spaces.Action), map[string]model.Architecture{}}
	networks := map[string]*model.Network{actorName: p.Actor}
	maps.Copy(networks, p.Networks)
	for name, n := range networks {
		c.architectures[name] = n.Arch
		if n.Arch.ResNet != nil || n.Arch.UnitFeatures || n.Arch.EdgeStates || p.Scalers.Observation.Graph != nil || len(n.Arch.Tasks) > 0 || len(p.Candidates) > 0 {
			f.Metadata["version"] = "2"
		}
		if err := addParams(&f, name, n.Params); err != nil {
			return nil, err
		}
	}
	if err := p.encodeWorld(&f); err != nil {
		return nil, err
	}
	for _, n := range networks {
		if a := &n.Arch; a.TaskInput || a.ActionLayers || a.RulesAlike || a.ResNet != nil && a.ResNet.Maps > 0 {
			f.Metadata["version"] = "3"
		}
	}
	for key, value := range p.fields(&c) {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("the policy cannot be saved: in its %s, %w", key, err)
		}
		if !slices.Contains([]string{"null", "{}", "[]"}, string(text)) {
			f.Metadata[key] = string(text)
		}
	}
	var b bytes.Buffer
	_, err := f.WriteTo(&b)
	return b.Bytes(), err
}

func addParams(f *safetensors.File, name string, params *nn.Params) error {
	for _, param := range params.All() {
		t := safetensors.Floats(name+"/"+param.Name, param.Data, param.Rows, param.Cols)
		if err := model.CheckFinite(param.Data); err != nil {
			return fmt.Errorf("the policy cannot be saved: in tensor %q, %w", t.Name, err)
		}
		f.Tensors = append(f.Tensors, t)
	}
	return nil
}

// Finite spells a bound of infinity as env.Unbounded, which JSON can hold.
func Finite(s env.Space) env.Space {
	s.Low, s.High, s.Fields = slices.Clone(s.Low), slices.Clone(s.High), slices.Clone(s.Fields)
	for _, bounds := range [][]float64{s.Low, s.High} {
		for i, b := range bounds {
			if math.IsInf(b, 0) {
				bounds[i] = math.Copysign(env.Unbounded, b)
			}
		}
	}
	for i, field := range s.Fields {
		s.Fields[i] = Finite(field)
	}
	return s
}

// Save replaces the file at path, whole or not at all.
func (p *Policy) Save(path string) error {
	data, err := p.Encode()
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data)
}

// Is reports whether a file that starts with these bytes, nine or more, may be a policy.
func Is(head []byte) bool { return safetensors.Is(head) }

// Load reads a policy's file. Every error is an input error that names it.
func Load(path string) (*Policy, error) {
	data, err := read(path)
	if err != nil {
		return nil, fault.Unreadable(path, err)
	}
	p, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// read stops after the first bytes of a file that is plainly something else, and may be large.
func read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var b bytes.Buffer
	if _, err = b.ReadFrom(io.LimitReader(f, 64)); err == nil && Is(b.Bytes()) {
		_, err = b.ReadFrom(f)
	}
	return b.Bytes(), err
}

// Embedded is the key of the metadata by which another kind of file, such as a
// checkpoint, names a tensor of bytes that is a policy's file.
const Embedded = "burnish_policy"

func decodeEmbedded(data []byte) (*Policy, error) {
	f, err := safetensors.Decode(data)
	if err != nil {
		return nil, err
	}
	t, _ := f.Lookup(f.Metadata[Embedded])
	return Decode(t.Data)
}

// Decode reads what Encode returned, or a file in which that is Embedded. Every error is an input error.
func Decode(data []byte) (*Policy, error) {
	if len(data) > 0 && !Is(data) {
		return nil, fault.Inputf("it is not a burnish policy, which is the safetensors file that `burnish train` writes")
	}
	metadata, err := safetensors.Metadata(data)
	if err != nil {
		return nil, err
	}
	switch version, err := strconv.Atoi(metadata["version"]); {
	case metadata["format"] != format && metadata[Embedded] != "":
		return decodeEmbedded(data)
	case metadata["format"] != format:
		return nil, fault.Inputf("it is a safetensors file, but not a burnish policy: give the file that `burnish train -o` named")
	case err != nil || version < 1:
		return nil, fault.Inputf("the file is damaged: its version is %q", metadata["version"])
	case version > Version:
		return nil, fault.Inputf("the policy has version %d, and this burnish reads up to version %d: use a newer burnish", version, Version)
	}
	f, err := safetensors.Decode(data)
	if err != nil {
		return nil, err
	}
	p, err := fromFile(f)
	if err != nil {
		return nil, fault.Inputf("the policy is not valid: %w", err)
	}
	return p, nil
}

func fromFile(f *safetensors.File) (*Policy, error) {
	p := &Policy{Algorithm: f.Metadata["algorithm"], Env: f.Metadata["env"]}
	var c contents
	fields := p.fields(&c)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if text, ok := f.Metadata[key]; ok {
			if err := json.Unmarshal([]byte(text), fields[key]); err != nil {
				return nil, fmt.Errorf("in its %s, %w", key, err)
			}
		}
	}
	if _, ok := c.architectures[actorName]; !ok || p.Scalers == nil {
		return nil, errors.New("it has no actor, or no scalers")
	}
	spaces, err := model.NewSpaces(c.observation, c.action)
	if err != nil {
		return nil, err
	}
	p.Networks = map[string]*model.Network{}
	for _, name := range slices.Sorted(maps.Keys(c.architectures)) {
		if p.Networks[name], err = loadNetwork(f, name, spaces, c.architectures[name]); err != nil {
			return nil, err
		}
	}
	p.Actor = p.Networks[actorName]
	delete(p.Networks, actorName)
	if err := p.decodeWorld(f); err != nil {
		return nil, err
	}
	return p, p.check()
}

func loadNetwork(f *safetensors.File, name string, spaces *model.Spaces, arch model.Architecture) (*model.Network, error) {
	n, err := model.NewNetwork(spaces, arch, nil)
	if err != nil {
		return nil, fmt.Errorf("in %q, %w", name, err)
	}
	return n, loadParams(f, name, n.Params)
}

func loadParams(f *safetensors.File, name string, params *nn.Params) error {
	for _, param := range params.All() {
		t, ok := f.Lookup(name + "/" + param.Name)
		if !ok {
			return fmt.Errorf("tensor %q is missing", name+"/"+param.Name)
		}
		if shape := []int{param.Rows, param.Cols}; t.DType != "F32" || !slices.Equal(t.Shape, shape) {
			return fmt.Errorf("tensor %q is %s %v, and the architecture needs F32 %v", t.Name, t.DType, t.Shape, shape)
		}
		copy(param.Data, t.Floats())
		if err := model.CheckFinite(param.Data); err != nil {
			return fmt.Errorf("in tensor %q, %w", t.Name, err)
		}
	}
	return nil
}
