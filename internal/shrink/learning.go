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

// Lens shows a search's states as its record holds them and as a policy reads them.
func Lens() (*search.Lens, error) {
	return search.NewLens(sizeenv.Name, sizeenv.Config(), sizeenv.AsEnv, sizeenv.RewardScale)
}

// CheckPolicy returns the input error that Run would for a policy that cannot guide it.
func CheckPolicy(p *search.Policy) error {
	return (&run{Options: Options{Policy: p}}).prepareLearning()
}

// CheckSearch returns the input error that Run would for a search that its policy does not suit. It compiles nothing.
func CheckSearch(o Options) error {
	return (&run{Options: Options{Search: o.Search, Policy: o.Policy}}).prepareLearning()
}

// prepareLearning makes the trace, and the guide or the world, that the options ask for. It compiles nothing.
func (r *run) prepareLearning() error {
	if r.Search == Survey {
		r.Policy = nil
	}
	if r.Record == nil && r.Policy == nil && r.Search != search.Planned {
		return nil
	}
	lens, err := Lens()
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

// keepToKnownGround sets burnish's own choice of policy aside where that has not been shown to beat plain search.
// One from `burnish learn` was tested with the user's machines and clang, but never on a whole program.
func (r *run) keepToKnownGround() {
	if r.guide == nil || r.Policy.Origin == "" || r.target.Unsupported != "" {
		return
	}
	var ground string
	switch machine := r.target.Machine(); {
	case r.WholeProgram:
		ground = "whole programs"
	case r.Policy.Origin == search.FromLearn:
		return
	case !r.Policy.Met(size.MachineFeature(machine)):
		ground = "code for " + machine
	case r.target.DriverOnly():
		ground = "a clang without libLLVM"
	default:
		return
	}
	if !r.Policy.Default {
		r.outcome.Notes = append(r.outcome.Notes, "the shipped policy was not used, since it was not trained on "+ground)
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
