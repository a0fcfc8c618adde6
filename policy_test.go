package burnish

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestAPolicyAndItsONNXActorPlayAlike(t *testing.T) {
	t.Setenv(ort.LibraryEnv, orttest.Library(t))
	ctx, dir := t.Context(), t.TempDir()
	stored, err := LoadPolicy("testdata/formats/0.1.0/policy-v1/layers.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	paths := []string{filepath.Join(dir, "copy"), filepath.Join(dir, "actor")}
	if err := errors.Join(stored.Save(paths[0]), stored.ExportONNX(paths[1]), stored.Close()); err != nil {
		t.Fatal(err)
	}
	spec := &env.Spec{Observation: modeltest.Observations()["dict"], Action: modeltest.Actions()["sited"]}
	var played [2][3][]env.Action
	for i, path := range paths {
		p, err := LoadPolicy(path)
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var group errgroup.Group
		for j := range played[i] {
			group.Go(func() error {
				a, err := p.Agent(ctx, spec, AgentOptions{})
				for rng := rand.New(rand.NewPCG(101, uint64(j))); err == nil && len(played[i][j]) < 10; {
					var action env.Action
					o, m := modeltest.Draw(spec.Observation, spec.Action, rng)
					action, err = a.Act(ctx, o, m)
					played[i][j] = append(played[i][j], action)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		other := &env.Spec{Observation: modeltest.Observations()["floats"], Action: spec.Action}
		if _, err := p.Agent(ctx, other, AgentOptions{}); !errors.Is(err, ErrInput) {
			t.Errorf("%s in other spaces: %v", path, err)
		}
		if err := p.Save(filepath.Join(dir, "again")); errors.Is(err, ErrInput) != (i == 1) {
			t.Errorf("saving %s: %v", path, err)
		}
	}
	if !reflect.DeepEqual(played[0], played[1]) {
		t.Errorf("the policy took %v, and the actor %v", played[0], played[1])
	}
}
