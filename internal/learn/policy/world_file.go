package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

const (
	// worldName is the key of a world model's Config in the metadata, and the prefix of its tensors.
	worldName  = "world"
	startsName = "world.starts"
	// dreamtName is a tensor of bytes: the file of the world model in which a policy was trained, without its starts.
	dreamtName = "world.file"
)

func (p *Policy) encodeWorld(f *safetensors.File) error {
	if p.Model() == nil {
		return nil
	}
	f.Metadata["version"] = "2"
	if p.Dreamt != nil {
		inner := *p.Dreamt
		inner.World = inner.World.Copy(inner.Actor, inner.Scalers)
		inner.World.Starts, inner.World.Firsts = nil, 0
		data, err := inner.Encode()
		f.Tensors = append(f.Tensors, safetensors.Bytes(dreamtName, data))
		return err
	}
	config, err := json.Marshal(p.World.Config)
	if err != nil {
		return fmt.Errorf("the world model cannot be saved: %w", err)
	}
	f.Metadata[worldName] = string(config)
	if p.World.Starts != nil {
		var starts bytes.Buffer
		if _, err := p.World.Starts.WriteTo(&starts); err != nil {
			return err
		}
		f.Tensors = append(f.Tensors, safetensors.Bytes(startsName, starts.Bytes()))
	}
	return addParams(f, worldName, p.World.Params)
}

func (p *Policy) decodeWorld(f *safetensors.File) (err error) {
	if t, found := f.Lookup(dreamtName); found {
		if p.Dreamt, err = Decode(t.Data); err != nil {
			return fmt.Errorf("in its world model, %w", err)
		}
	}
	text, found := f.Metadata[worldName]
	if !found {
		return nil
	}
	var config world.Config
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return fmt.Errorf("in its %s, %w", worldName, err)
	}
	if p.World, err = world.New(p.Actor, config, nil); err != nil {
		return err
	}
	p.World.Scalers = p.Scalers
	if t, found := f.Lookup(startsName); found {
		p.World.Starts = model.NewStates(p.Actor.Spaces)
		if _, err := p.World.Starts.ReadFrom(bytes.NewReader(t.Data)); err != nil {
			return err
		}
		if config.Firsts > p.World.Starts.Len() {
			return fmt.Errorf("it has %d states to start in, and not %d", p.World.Starts.Len(), config.Firsts)
		}
	}
	return loadParams(f, worldName, p.World.Params)
}

func (p *Policy) checkWorld() error {
	if p.Dreamt == nil {
		return nil
	}
	if p.Dreamt.World == nil || p.World != nil {
		return errors.New("what it holds as its world model is none")
	}
	if observation, _ := p.Dreamt.World.Spaces(); observation.Name != p.Actor.Spaces.Observation.Name {
		return errors.New("it was trained in another world model than the one that it holds")
	}
	return nil
}
