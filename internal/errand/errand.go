// Package errand holds what a batch or a cluster's worker changes in one call of
// burnish.Optimize. It travels in the call's context, as net/http/httptrace's hooks
// do, so that the public Options need not offer it. It runs nothing.
package errand

import (
	"context"
	"sync"

	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/target"
)

// Errand changes nothing when it is zero.
type Errand struct {
	// ChoosePolicy stands in for shipped.Choose.
	ChoosePolicy func(target, name string, fits shipped.Fits) (p *search.Policy, warning string, err error)
	// Amend may add to the evidence, before any report is written.
	Amend func(*report.Run)
	// Size and Speed are given the finished evidence of an object and of a model.
	Size  func(*report.Size)
	Speed func(*report.Speed)

	// Dir is the compiler's working folder, and Source is the input as a command there spells it.
	Dir, Source string
	// KeepLevel leaves the flags' -O level in force, where -Oz would replace it.
	KeepLevel bool
	// CheckTurn keeps the runs of several inputs' checks apart.
	CheckTurn *sync.Mutex
	// Shrink stands in for shrink.Run.
	Shrink func(context.Context, shrink.Options) (*shrink.Outcome, error)

	// HandOver, if set, ends the call on a model once its options have proved sound. It is given the
	// policy and the record that a search would have, and Optimize returns neither a Result nor an error.
	HandOver func(*search.Policy, record.Run)
	// Found, unless nil, stands in for a model's search, and is replayed as a recipe is. Recorded is that search's record.
	Found    []target.Move
	Recorded record.Saved
	// Carry receives the record of a model's search, in place of the store.
	Carry *record.Carried
}

type key struct{}

// With returns a context under which Optimize runs an errand.
func With(ctx context.Context, e Errand) context.Context { return context.WithValue(ctx, key{}, e) }

// Of returns the errand of a context, with the usual functions where it has none.
func Of(ctx context.Context) Errand {
	e, _ := ctx.Value(key{}).(Errand)
	if e.ChoosePolicy == nil {
		e.ChoosePolicy = shipped.Choose
	}
	if e.Shrink == nil {
		e.Shrink = shrink.Run
	}
	if e.CheckTurn == nil {
		e.CheckTurn = new(sync.Mutex)
	}
	if e.Amend == nil {
		e.Amend = func(*report.Run) {}
	}
	if e.Size == nil {
		e.Size = func(*report.Size) {}
	}
	if e.Speed == nil {
		e.Speed = func(*report.Speed) {}
	}
	return e
}
