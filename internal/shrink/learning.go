package shrink

import (
	"context"

	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func newLens() (*search.Lens, error) {
	return search.NewLens(sizeenv.Name, sizeenv.Config(), sizeenv.AsEnv, sizeenv.RewardScale)
}

// prepareLearning makes the trace and the guide that the options ask for. It compiles nothing.
func (r *run) prepareLearning() error {
	if r.Record == nil {
		return nil
	}
	lens, err := newLens()
	if err != nil {
		return err
	}
	r.trace = &search.Trace{Lens: lens}
	return nil
}

// record stores the search, if there was one.
func (r *run) record(ctx context.Context, accepted []target.Move) {
	if r.trace == nil || r.outcome.Found == nil {
		return
	}
	r.progress(Progress{Stage: "recording", Evals: r.evals(), Ratio: float64(r.outcome.After.Kept) / float64(max(r.outcome.Before.Kept, 1))})
	about := *r.Record
	about.Target, about.Objective, about.Tool, about.Machine = "llvm", "bytes", "LLVM "+r.Clang.Version, r.outcome.Before.Machine
	about.Input, about.Dir, about.Flags = r.Input, r.Dir, r.Flags
	about.Search, about.Seed, about.Stop, about.Began = r.Search, r.Seed, r.outcome.Found.Stop, r.began
	r.trace.Accept(ctx, accepted)
	r.outcome.Recorded = record.Save(ctx, about, r.trace)
}
