package burnish_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
)

// A random agent plays one episode on a built-in model.
func ExampleMake() {
	ctx, random := context.Background(), rand.New(rand.NewPCG(1, 2))
	e, err := burnish.Make(ctx, "onnx-v0", env.Options{"task": "zoo:squeezenet1.1", "max-steps": "3"})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	step, err := e.Reset(ctx, env.Start{})
	for err == nil && !step.Done() {
		step, err = e.Step(ctx, e.Spec().Action.Sample(random, step.Mask))
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(step.Info.Task, len(step.Observation.Graph.NodeTypes) > 0)
	// Output: zoo:squeezenet1.1 true
}

func TestARegisteredEnvironmentCanBeMade(t *testing.T) {
	name := fmt.Sprintf("short-%d-v0", len(burnish.Envs())) // new under -count too
	entry := env.Entry{Name: name, New: func(ctx context.Context, _ env.Options) (env.Env, error) {
		return burnish.Make(ctx, "onnx-v0", env.Options{"locations": "5"})
	}}
	if err := burnish.Register(entry); err != nil || !slices.ContainsFunc(burnish.Envs(), func(e env.Entry) bool { return e.Name == name }) {
		t.Fatalf("it is not listed: %v", err)
	}
	e, err := burnish.Make(t.Context(), name, nil)
	if err != nil || e.Spec().Action.Locations != 5 || e.Close() != nil {
		t.Fatalf("making it: %v", err)
	}
	if entry.Name = "onnx-v0"; burnish.Register(entry) == nil {
		t.Error("a built-in environment was replaced")
	}
}

func TestOptimizeReplaysAnEpisodesRecipe(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir := t.Context(), t.TempDir()
	e, err := burnish.Make(ctx, "onnx-v0", nil)
	check(err)
	defer e.Close()
	step, err := e.Reset(ctx, env.Start{})
	check(err)
	sites := step.Observation.Graph.Sites
	site := sites[slices.IndexFunc(sites, func(s env.Site) bool { return s.Location > 0 })] // the first means everywhere
	step, err = e.Step(ctx, env.Action{Index: site.Index, Location: site.Location})
	check(err)
	check(step.Info.Failure)
	recipe, err := e.(env.Session).Observe(ctx, "recipe")
	check(err)
	options := burnish.Options{Input: step.Info.Task, Budget: 5 * time.Second, Output: filepath.Join(dir, "out.onnx"), Recipe: filepath.Join(dir, "recipe.json")}
	check(os.WriteFile(options.Recipe, []byte(recipe.Text), 0o600))
	result, err := burnish.Optimize(ctx, options)
	check(err)
	var data bytes.Buffer
	var evidence struct {
		Recipe struct{ Applied, Skipped int }
	}
	check(errors.Join(result.WriteJSON(&data), json.Unmarshal(data.Bytes(), &evidence)))
	if r := evidence.Recipe; r.Applied == 0 || r.Skipped != 0 || !strings.Contains(recipe.Text, `"site"`) {
		t.Errorf("%+v of %s", r, recipe.Text)
	}
}
