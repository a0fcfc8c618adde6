package shrink

import (
	"context"

	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

// CheckPolicy returns the input error that Run would for a policy that cannot guide it.
func CheckPolicy(p *search.Policy) error {
	return (&run{Options: Options{Policy: p}}).prepareLearning()
}

// prepareLearning makes the trace, and the guide or the world, that the options ask for. It compiles nothing.
func (r *run) prepareLearning() error {
	if r.Search == Survey {
		r.Policy = nil
	}
	if r.Record == nil && r.Policy == nil && r.Search != search.Planned {
		return nil
	}
	lens, err := search.NewLens(sizeenv.Name, sizeenv.Config(), sizeenv.AsEnv, sizeenv.RewardScale)
	if err != nil {
		return err
	}
	if r.Record != nil {
		r.trace = &search.Trace{Lens: lens}
	}
	if r.Search == search.Planned {
		r.world, err = r.Policy.World(lens)
	} else if r.Policy != nil && r.Policy.Knows(passes.Names()) {
		r.guide, err = r.newPassGuide()
	} else if r.Policy != nil {
		r.guide, err = r.Policy.Guide(lens)
	}
	return err
}

// keepToKnownGround sets the shipped policy aside where it has not been shown to beat plain search.
func (r *run) keepToKnownGround() {
	if r.guide == nil || r.Policy.Origin != search.FromBinary || r.target.Unsupported != "" {
		return
	}
	machine, reason := r.target.Machine(), ""
	if !r.Policy.Met(size.MachineFeature(machine)) {
		reason = "code for " + machine
	} else if r.target.DriverOnly() {
		reason = "a clang without libLLVM"
	} else if r.WholeProgram {
		reason = "whole programs"
	}
	if reason == "" {
		return
	}
	if !r.Policy.Default {
		r.outcome.Notes = append(r.outcome.Notes, "the shipped policy was not used, since it was not trained on "+reason)
	}
	r.guide, r.Policy = nil, nil
}

// record stores the search, if there was one.
func (r *run) record(ctx context.Context, accepted []target.Move) {
	if r.trace == nil || r.outcome.Found == nil {
		return
	}
	r.progress(Progress{Stage: "recording", Evals: r.evals(), Ratio: float64(r.outcome.After.Kept) / float64(max(r.outcome.Before.Kept, 1))})
	about := *r.Record
	about.Target, about.Objective, about.Tool, about.Machine = "llvm", "bytes", "LLVM "+r.Clang.Version, r.outcome.Before.Machine
	about.Input, about.Dir, about.Flags, about.Policy = r.Input, r.Dir, r.Flags, r.Policy.ID()
	about.Search, about.Seed, about.Stop, about.Began = r.Search, r.Seed, r.outcome.Found.Stop, r.began
	r.trace.Accept(context.WithoutCancel(ctx), accepted)
	r.outcome.Recorded = record.Save(ctx, about, r.trace)
}
