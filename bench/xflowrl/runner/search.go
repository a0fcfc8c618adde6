package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"time"

	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// open remembers states as onnx-v0 does. A run whose time is reported has an empty cache.
func (j job) open(ctx context.Context) (*onnx.Target, error) {
	t, err := onnx.Open(ctx, j.model, onnx.Options{Feed: feed.Options{Shapes: j.shapes}, Remember: true})
	if err != nil {
		return nil, err
	}
	if _, err = t.Load(ctx); err != nil {
		_ = t.Close() // the first error is the one to report
	}
	return t, err
}

func (j job) world() (search.World, error) {
	policy, err := search.LoadPolicy(j.policy)
	if policy == nil {
		return nil, err
	}
	lens, err := search.NewLens(modelenv.Name, modelenv.Config(), modelenv.AsEnv, modelenv.RewardScale)
	if err != nil {
		return nil, err
	}
	return policy.World(lens)
}

func (j job) runSearch(ctx context.Context) (any, error) {
	world, err := j.world()
	if err != nil {
		return nil, err
	}
	t, err := j.open(ctx)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if _, err := t.Baseline().Cost(ctx); err != nil {
		return nil, err
	}
	options := search.Options{Algorithm: j.search, Evals: j.evals, World: world}
	if j.budget > 0 {
		options.Deadline = time.Now().Add(j.budget)
	}
	result, err := search.Run(ctx, t.Baseline(), options)
	if err != nil {
		return nil, err
	}
	// The curve has a point for the start, for each of the paths, and for the end.
	out := outcome{Bests: []found{{Cost: 1}}, Evals: result.Evals, Seconds: time.Since(j.began).Seconds(), Stop: string(result.Stop)}
	paths := append([]search.Path{result.Path}, result.Earlier...)
	slices.Reverse(paths)
	for i, p := range result.Curve[1 : len(result.Curve)-1] {
		out.Bests = append(out.Bests, found{Evals: p.Evals, Moves: paths[i].Moves(), Cost: p.Best / result.Start.Objective})
	}
	return out, nil
}

// write returns the hash of each recipe's model, and writes each hash's file beside it if it is missing.
func (j job) write(ctx context.Context) (any, error) {
	t, err := j.open(ctx)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	hashes := map[string]string{}
	for _, path := range j.recipes {
		var recipe struct{ Moves []target.Move }
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &recipe)
		}
		if err != nil {
			return nil, err
		}
		state, applied, err := search.Replay(ctx, t.Baseline(), recipe.Moves)
		if err != nil {
			return nil, err
		}
		if len(applied) < len(recipe.Moves) {
			return nil, fmt.Errorf("%s: only %d of its %d moves apply", path, len(applied), len(recipe.Moves))
		}
		hashes[path] = state.Hash().String()
		file := filepath.Join(filepath.Dir(path), hashes[path]+".onnx")
		if _, missing := os.Stat(file); missing != nil {
			if err := t.Write(ctx, state, file); err != nil {
				return nil, err
			}
		}
	}
	return hashes, nil
}
