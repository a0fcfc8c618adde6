// Command firing says which generated rules match a model after its clean-up,
// and whether the outputs stay equal when each is applied at all its matches.
//
//	firing [-inputs FILE.npz] MODEL [NAME=SHAPE]...
//
// It prints one JSON object.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/onnx"
	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/target"
)

// allowance bounds the optional inputs of each verification. The essential ones always run.
const allowance = time.Second

type report struct {
	// Fired counts the matches of each rule that kept the outputs.
	Fired map[string]int `json:"fired"`
	// Failed says why the others did not.
	Failed map[string]string `json:"failed"`
	// Offered lists the rules that an environment would offer, because they promise a saving.
	Offered []string `json:"offered"`
}

func main() {
	burnish.WorkerMain()
	inputs := flag.String("inputs", "", "a `FILE` of valid inputs")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: firing [-inputs FILE.npz] MODEL [NAME=SHAPE]...")
		os.Exit(2)
	}
	r := report{Fired: map[string]int{}, Failed: map[string]string{}, Offered: []string{}}
	options := onnx.Options{Feed: feed.Options{Shapes: flag.Args()[1:], Inputs: *inputs}, EverySite: true}
	ctx, model := context.Background(), flag.Arg(0)
	if err := errors.Join(r.offer(ctx, model, options), r.fire(ctx, model, options), json.NewEncoder(os.Stdout).Encode(r)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// visit calls do with each generated rule that has a move on the model.
func visit(ctx context.Context, model string, options onnx.Options, do func(*onnx.Target, string) error) error {
	t, err := onnx.Open(ctx, model, options)
	if err != nil {
		return err
	}
	defer t.Close()
	state, err := t.Load(ctx)
	if err != nil {
		return err
	}
	moves, err := state.Moves(ctx)
	for _, rule := range rules.Generated() {
		if err == nil && slices.ContainsFunc(moves, func(m target.Move) bool { return m.Name == rule.Name }) {
			err = do(t, rule.Name)
		}
	}
	return err
}

func (r *report) offer(ctx context.Context, model string, options onnx.Options) error {
	return visit(ctx, model, options, func(_ *onnx.Target, rule string) error {
		r.Offered = append(r.Offered, rule)
		return nil
	})
}

func (r *report) fire(ctx context.Context, model string, options onnx.Options) error {
	options.Rules = slices.DeleteFunc(rules.All(), func(rule rewrite.Rule) bool { return rule.Class.Searched() && !rule.Generated })
	for i := range options.Rules {
		options.Rules[i].Promising = nil
	}
	return visit(ctx, model, options, func(t *onnx.Target, rule string) error {
		next, err := t.Baseline().Apply(ctx, target.Move{Name: rule})
		if errors.Is(err, target.ErrNotApplicable) {
			return nil
		} else if err != nil {
			return err
		}
		state := next.(*onnx.State)
		if err := t.VerifyWithin(ctx, state, allowance); onnx.Unsound(err) {
			r.Failed[rule] = err.Error()
		} else if err != nil {
			return err
		} else {
			r.Fired[rule] = state.History()[len(state.History())-1].Fired[rule]
		}
		return nil
	})
}
