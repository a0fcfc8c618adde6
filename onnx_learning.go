package burnish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func (r *modelRun) lens() (*search.Lens, error) {
	return search.NewLens(modelenv.Name, modelenv.Recorded(r.own...), modelenv.AsEnv, modelenv.RecordedScale)
}

// prepareLearning makes the trace, and the guide or the world, that the options ask for. It loads no model.
func (r *modelRun) prepareLearning() error {
	if err := r.loadPolicy(); err != nil || !r.Record && r.policy == nil && r.Search != search.Planned {
		return err
	}
	lens, err := r.lens()
	if err != nil {
		return err
	}
	if r.Record {
		r.trace = &search.Trace{Lens: lens}
	}
	if r.Search == search.Planned {
		r.world, err = r.policy.World(lens)
	} else if r.policy != nil {
		r.guide, err = r.policy.Guide(lens)
	}
	return err
}

// about says what is searched, and how.
func (r *modelRun) about() record.Run {
	machine := r.evidence.Machine
	return record.Run{
		Command: "optimize", Target: onnxTarget, Input: r.Input, Flags: r.ONNX.flags(), Objective: "seconds",
		Tool: "ONNX Runtime " + machine.Runtime, Machine: machine.CPU, Threads: machine.Threads,
		Search: cmp.Or(r.Search, search.Names()[0]), Policy: r.policy.ID(), Seed: r.Seed, Began: r.began, Carry: r.errand.Carry,
	}
}

// record stores the search, if there was one. All timings are over by then.
func (r *modelRun) record(ctx context.Context, accepted []target.Move) {
	if r.trace == nil || r.found == nil {
		return
	}
	r.stage("recording")
	about := r.about()
	about.Stop = r.found.Stop
	if r.interrupted() {
		about.Stop = search.Interrupted
	}
	r.trace.Accept(ctx, accepted)
	r.evidence.Record = recordEvidence(record.Save(r.caller, about, r.trace))
}

// flags spells the options that decide a model's moves and costs, as the command takes them.
func (o ONNXOptions) flags() (words []string) {
	repeated := func(name string, values []string) {
		for _, value := range values {
			words = append(words, name+"="+value)
		}
	}
	single := func(name string, value any, set bool) {
		if set {
			words = append(words, fmt.Sprintf("%s=%v", name, value))
		}
	}
	repeated("--shape", o.Shapes)
	single("--inputs", o.Inputs, o.Inputs != "")
	single("--tolerance", o.Tolerance, o.Tolerance != 0)
	single("--provider", o.Provider, o.Provider != "")
	single("--threads", o.Threads, o.Threads != 0)
	repeated("--custom-ops", o.CustomOps)
	single("--portable", true, o.Portable)
	repeated("--rules", o.Rules)
	single("--generated", false, o.NoGenerated)
	repeated("--skip-rule", o.SkipRules)
	repeated("--keep", o.Keep)
	single("--keep-inputs", true, o.KeepInputs)
	single("--max-growth", o.MaxGrowth, o.MaxGrowth != 0)
	return words
}
