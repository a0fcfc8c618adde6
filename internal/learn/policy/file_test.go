package policy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/learn/policy/safetensors"
	"github.com/burnish-rl/burnish/internal/peertest"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(101, 0)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func policyFor(t *testing.T, observation, action string, head model.Head) *policy.Policy {
	p := &policy.Policy{Algorithm: "ppo", Env: "test-v0"}
	p.Actor, p.Scalers = modeltest.Network(t, modeltest.Observations()[observation], modeltest.Actions()[action], head, seeded())
	return p
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

func TestAPolicyComesBackAsItWasSaved(t *testing.T) {
	for name, action := range modeltest.Actions() {
		for _, head := range modeltest.Heads(action) {
			p := policyFor(t, "dict", name, head)
			p.EnvOptions, p.Settings, p.Tasks = map[string]string{"task": "a\n\"b\""}, map[string]string{"gamma": "0.9"}, []string{"x"}
			p.Steps, p.Seed, p.StepLimit = 12, math.MaxUint64, 45
			critic, _ := modeltest.Network(t, p.Observation(), action, model.StateValue, seeded())
			p.Networks = map[string]*model.Network{"critic": critic}
			p.Scalers.Reward.Update(0.1)
			path := filepath.Join(t.TempDir(), "p")
			if err := p.Save(path); err != nil {
				t.Fatal(err)
			}
			q := must(policy.Load(path))
			if !bytes.Equal(must(q.Encode()), must(os.ReadFile(path))) || q.Seed != p.Seed || !reflect.DeepEqual(q.EnvOptions, p.EnvOptions) ||
				!slices.Equal(q.Networks["critic"].Params.Data(), critic.Params.Data()) {
				t.Errorf("%s: the policy has changed", head)
			}
			o, m := modeltest.Draw(p.Observation(), action, seeded())
			act := func(p *policy.Policy) env.Action {
				return must(must(p.Bind(p.Observation(), action)).Act(o, m, seeded()))
			}
			if a, b := act(p), act(q); !reflect.DeepEqual(a, b) {
				t.Errorf("%s: it took %v, and now takes %v", head, a, b)
			}
		}
	}
}

func TestInfiniteBoundsAreSaved(t *testing.T) {
	space := env.Space{Kind: env.KindFloats, Shape: []int{1}, Low: []float64{math.Inf(-1)}, High: []float64{math.Inf(1)}}
	p := &policy.Policy{}
	p.Actor, p.Scalers = modeltest.Network(t, space, space, model.Gaussian, seeded())
	if err := must(policy.Decode(must(p.Encode()))).Fits(space, space); err != nil {
		t.Error(err)
	}
}

// The sample has every kind of layer. If this fails, policies that users hold would act differently.
func TestVersion1StillActsTheSame(t *testing.T) {
	var sample struct {
		Observation env.Observation
		Mask        env.Mask
		Scores      [][]float32
	}
	if err := json.Unmarshal(must(os.ReadFile("../../../testdata/formats/0.1.0/policy-v1/layers.json")), &sample); err != nil {
		t.Fatal(err)
	}
	p := must(policy.Load("../../../testdata/formats/0.1.0/policy-v1/layers.safetensors"))
	if got := must(must(p.Bind(p.Observation(), p.Action())).Scores(sample.Observation, sample.Mask)); !nearScores(got, sample.Scores) {
		t.Errorf("got %v, want %v", got, sample.Scores)
	}
}

func TestPythonReadsAPolicy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.safetensors")
	if err := policyFor(t, "counts", "plain", model.Categorical).Save(path); err != nil {
		t.Fatal(err)
	}
	out := peertest.Run(t, "-c", `
import json, sys
from safetensors import safe_open
with safe_open(sys.argv[1], "np") as f:
    m = f.metadata()
    print(m["version"], m["algorithm"], json.loads(m["action_space"])["labels"], f.get_tensor("actor/head.weight").shape)`, path)
	if want := "1 ppo ['fuse', 'fold', 'split', 'stop'] (12, 4)\n"; string(out) != want {
		t.Errorf("Python read %s", out)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	good := must(policyFor(t, "floats", "plain", model.Categorical).Encode())
	edited := func(edit func(*safetensors.File)) []byte {
		f := must(safetensors.Decode(slices.Clone(good)))
		edit(f)
		return f.Encode()
	}
	with := func(key, value string) []byte { return edited(func(f *safetensors.File) { f.Metadata[key] = value }) }
	flipped := slices.Clone(good)
	flipped[len(good)-1] ^= 1
	path := filepath.Join(t.TempDir(), "p.safetensors")
	for text, data := range map[string][]byte{
		"the file is empty":             {},
		"not a burnish policy":          []byte("step,reward\n1,2\n"),
		"ends inside its header":        good[:100],
		"before the end of tensor":      good[:len(good)-4],
		"does not match its checksum":   flipped,
		"use a newer burnish":           bytes.Replace(good, []byte(`"version":"1"`), []byte(`"version":"4"`), 1),
		`its version is "x"`:            with("version", "x"),
		"but not a burnish policy":      with("format", "pt"),
		"in its scalers":                with("scalers", "{"),
		"has 1 columns":                 with("scalers", `{"observation":{"columns":[{}]}}`),
		"it has no actor":               with("networks", "{}"),
		"architecture needs F32 [3 13]": with("networks", `{"actor":{"head":"categorical","hidden":[13],"activation":"relu"}}`),
		`"actor/head.bias" is missing`:  edited(func(f *safetensors.File) { f.Tensors = f.Tensors[1:] }),
		"element 0 is NaN":              edited(func(f *safetensors.File) { copy(f.Tensors[0].Data, []byte{0, 0, 0xc0, 0x7f}) }),
	} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := policy.Load(path)
		wantInputError(t, err, path+": ")
		wantInputError(t, err, text)
	}
	for _, path := range []string{t.TempDir(), path + ".absent"} {
		_, err := policy.Load(path)
		wantInputError(t, err, path)
	}
	if _, err := policy.Decode(with("later_key", "anything")); err != nil {
		t.Errorf("metadata from a later burnish: %v", err)
	}
}

func TestAPolicyWithNaNDoesNotReplaceAGoodOne(t *testing.T) {
	p, path := policyFor(t, "floats", "plain", model.QValues), filepath.Join(t.TempDir(), "p")
	if err := p.Save(path); err != nil {
		t.Fatal(err)
	}
	p.Actor.Params.All()[0].Data[0] = float32(math.NaN())
	if err := p.Save(path); err == nil || !strings.Contains(err.Error(), "NaN") {
		t.Errorf("got %v", err)
	}
	must(policy.Load(path))
}

// The sample is a ResNet of two stages with unit features, and heads for two games.
func TestVersion2StillActsTheSame(t *testing.T) {
	var want map[string][][]float32
	if err := json.Unmarshal(must(os.ReadFile("../../../testdata/formats/0.1.0/policy-v2/resnet.json")), &want); err != nil {
		t.Fatal(err)
	}
	p := must(policy.Load("../../../testdata/formats/0.1.0/policy-v2/resnet.safetensors"))
	agent, image := must(p.Bind(p.Observation(), p.Action())), make([]byte, 300)
	for i := range image {
		image[i] = byte(i * i)
	}
	for _, task := range []string{"catch", "bricks"} {
		must(0, agent.SetTask(task))
		if got := must(agent.Scores(env.Observation{Bytes: image}, env.Mask{})); !nearScores(got, want[task]) {
			t.Errorf("for %s got %v, want %v", task, got, want[task])
		}
	}
	if !bytes.Contains(must(p.Encode()), []byte(`"version":"2"`)) {
		t.Error("a reader of version 1 would take it for its own")
	}
}

// The sample has spatial maps, and takes the task as an input.
func TestVersion3StillActsTheSame(t *testing.T) {
	const sample = "../../../testdata/formats/0.1.0/policy-v3/maps"
	var want map[string][][]float32
	must(0, json.Unmarshal(must(os.ReadFile(sample+".json")), &want))
	p := must(policy.Load(sample + ".safetensors"))
	agent, image := must(p.Bind(p.Observation(), p.Action())), make([]byte, 90)
	for i := range image {
		image[i] = byte(i * i)
	}
	for _, task := range []string{"catch", "snake"} {
		must(0, agent.SetTask(task))
		if got := must(agent.Scores(env.Observation{Bytes: image}, env.Mask{})); !nearScores(got, want[task]) {
			t.Errorf("for %s got %v, want %v", task, got, want[task])
		}
	}
}
