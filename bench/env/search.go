package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
)

// outlier is the return above which a file says more about -Oz than about the
// search. A return is over what -Oz removes, which is little or nothing where it
// must inline large functions or rotates many loops.
const outlier = 1.5

// source is one of the files of bench-size.
type source struct {
	Name, Path string
	Flags      []string
}

func sources(ctx context.Context, s settings) (files []source, err error) {
	cmd := exec.CommandContext(ctx, "python3", append([]string{"bench/size/files.py"}, s.only...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &files)
	}
	if err != nil {
		return nil, fmt.Errorf("listing the files: %w", err)
	}
	return files[:min(s.count, len(files))], nil
}

func benchSearch(ctx context.Context, s settings) error {
	files, err := sources(ctx, s)
	if err != nil {
		return err
	}
	learnt, err := learn(ctx, s)
	if err != nil {
		return fmt.Errorf("learning the opening: %w", err)
	}
	header(fmt.Sprintf("A search of %v on llvm-autophase-ic-v0", s.budget), "file", "instructions", "at `-Oz`", "after the search", "episodes", "return")
	var returns []float64
	for _, file := range files {
		sum, err := searchFile(ctx, s, learnt, file)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		returns = append(returns, sum)
	}
	usual := slices.DeleteFunc(slices.Clone(returns), func(r float64) bool { return r > outlier })
	fmt.Printf("\nGeometric mean: %.3f over all %d files, and %.3f over the %d whose return is at most %v.\n",
		geometricMean(returns), len(returns), geometricMean(usual), len(usual), outlier)
	return nil
}

// searchFile starts the clock after the first reset, which compiles the file and runs -Oz.
// The return that it gives has been replayed afresh.
func searchFile(ctx context.Context, s settings, learnt advice, file source) (float64, error) {
	e, err := s.open(ctx, env.Options{"task": file.Path, "flags": shellquote.Join(file.Flags...)})
	if err != nil {
		return 0, err
	}
	defer e.Close()
	if _, err := e.Reset(ctx, env.Start{}); err != nil {
		return 0, err
	}
	best, episodes, err := climb(ctx, e, learnt, s.budget, s.seed)
	if err != nil {
		return 0, err
	}
	if _, err := e.Steps(ctx, best); err != nil {
		return 0, err
	}
	saved, err := burnish.SaveLLVMState(ctx, e)
	if err != nil {
		return 0, err
	}
	validation, err := burnish.ValidateLLVMState(ctx, e, saved)
	if err := errors.Join(err, validation.Err()); err != nil {
		return 0, err
	}
	cells := []any{file.Name}
	for _, space := range []string{"IrInstructionCountO0", "IrInstructionCountOz", "IrInstructionCount"} {
		count, err := e.Observe(ctx, space)
		if err != nil {
			return 0, err
		}
		cells = append(cells, int(count.Scalar))
	}
	row(append(cells, episodes, *saved.Reward)...)
	return *saved.Reward, nil
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
