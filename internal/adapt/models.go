package adapt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/pflag"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/store"
)

// models is the kind for ONNX.
type models struct{ library string }

func (k *models) open(ctx context.Context) (string, error) {
	r, err := ort.Start(ctx, ort.Options{Library: k.library})
	if err != nil {
		return "", err
	}
	return "ONNX Runtime " + r.Info().Version, r.Close()
}

func (*models) lens() (*search.Lens, error) {
	return search.NewLens(modelenv.Name, modelenv.Recorded(), modelenv.AsEnv, modelenv.RecordedScale)
}

func (*models) modes() []string { return []string{report.Searching} }

// subject reads a run's flags. It lacks --custom-ops, which loads code.
func (k *models) subject(_ context.Context, r store.Run) (subject, *skip) {
	o := burnish.ONNXOptions{Library: k.library}
	generated := true
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SetOutput(io.Discard)
	f.StringArrayVar(&o.Shapes, "shape", nil, "")
	f.StringVar(&o.Inputs, "inputs", "", "")
	f.Float64Var(&o.Tolerance, "tolerance", 0, "")
	f.StringVar(&o.Provider, "provider", "", "")
	f.IntVar(&o.Threads, "threads", 0, "")
	f.BoolVar(&o.Portable, "portable", false, "")
	f.StringArrayVar(&o.Rules, "rules", nil, "")
	f.BoolVar(&generated, "generated", true, "")
	f.StringArrayVar(&o.SkipRules, "skip-rule", nil, "")
	f.StringArrayVar(&o.Keep, "keep", nil, "")
	f.BoolVar(&o.KeepInputs, "keep-inputs", false, "")
	f.Float64Var(&o.MaxGrowth, "max-growth", 0, "")
	for _, word := range r.Flags {
		if f.Parse([]string{word}) != nil || f.NArg() > 0 {
			return nil, &skip{report.Unsafe, word}
		}
	}
	o.NoGenerated, o.Threads = !generated, min(o.Threads, runtime.NumCPU())
	if all := rules.All(); len(o.Rules) == 0 { // a rule that no longer exists need not be left out
		o.SkipRules = slices.DeleteFunc(o.SkipRules, func(name string) bool {
			return name != rewrite.InlineFunctions && !slices.ContainsFunc(all, func(r rewrite.Rule) bool { return r.Name == name })
		})
	}
	files := []*string{&o.Inputs}
	for i := range o.Rules {
		files = append(files, &o.Rules[i])
	}
	for _, path := range files {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(r.Dir, *path)
		}
		if *path != "" && !isFile(*path) {
			return nil, &skip{report.Moved, "it needs " + *path}
		}
	}
	return model{r.Input, o}, nil
}

// model is one model at its sizes.
type model struct {
	input   string
	options burnish.ONNXOptions
}

// compare times each result against the original, here and now, so no time from a store is ever compared.
func (m model) compare(ctx context.Context, c contest) ([]report.Pair, error) {
	policies, order := [2]*search.Policy{c.before, c.after}, [2]int{0, 1}
	if c.afterFirst {
		order = [2]int{1, 0}
	}
	var times [2]float64
	var recipes [2][]byte
	for _, i := range order {
		var err error
		if times[i], recipes[i], err = m.optimize(ctx, c, policies[i]); err != nil {
			return nil, err
		}
	}
	if bytes.Equal(recipes[0], recipes[1]) { // two timings of one model differ only by noise
		times[1] = times[0]
	}
	return []report.Pair{{Before: times[0], After: times[1]}}, nil
}

func (m model) optimize(ctx context.Context, c contest, p *search.Policy) (relativeTime float64, recipe []byte, err error) {
	dir, err := os.MkdirTemp(c.dir, "")
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it goes with the scratch folder at the latest
	o := burnish.Options{
		Input: m.input, Output: filepath.Join(dir, "model.onnx"), SaveRecipe: filepath.Join(dir, "recipe.json"),
		Evals: c.evals, Seed: c.seed, Policy: cmp.Or(p, &search.Policy{Path: search.NoPolicy}).Path, ONNX: m.options,
	}
	result, err := burnish.Optimize(ctx, o)
	if err != nil {
		return 0, nil, err
	} else if result.Ratio <= 0 {
		return 0, nil, errors.New("this ONNX Runtime cannot run it")
	}
	recipe, err = os.ReadFile(o.SaveRecipe)
	return 1 / result.Ratio, recipe, err
}
