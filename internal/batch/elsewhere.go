package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/batch/remote"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/errand"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// unsendable is why an input is searched on this machine after all.
type unsendable struct{ error }

var errNoSearch = unsendable{errors.New("there is no search, and checking the result is all the work")}

// stays reports whether an error only keeps an input on this machine, and then notes that.
func (it *item) stays(err error) bool {
	why, stays := errors.AsType[unsendable](err)
	if stays {
		it.row.Notes = append(it.row.Notes, "not sent to the cluster: "+why.Error())
	}
	return stays
}

// shrink searches for an object, on the cluster if there is one that can.
func (b *batch) shrink(ctx context.Context, it *item, job shrink.Options) (*shrink.Outcome, error) {
	if b.courier == nil {
		return shrink.Run(ctx, job)
	}
	checking := job
	checking.Workers = b.courier.pool
	saved, err := b.searchObjectElsewhere(ctx, it, &checking)
	if it.stays(err) {
		return shrink.Run(ctx, job)
	} else if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	// A check that was cut short would write clang's object, though a better one is known.
	outcome, err := shrink.Run(context.WithoutCancel(ctx), checking)
	if err == nil {
		outcome.Recorded = saved
	}
	return outcome, err
}

// searchObjectElsewhere gives a job its Prepared and its Findings.
func (b *batch) searchObjectElsewhere(ctx context.Context, it *item, job *shrink.Options) (saved record.Saved, err error) {
	if job.Locked || job.Search == shrink.NoSearch {
		return saved, errNoSearch
	}
	if _, err := remote.Options(job.Flags); err != nil {
		return saved, unsendable{err}
	}
	if err := b.courier.halted(remote.SizeKind); err != nil {
		return saved, err
	}
	if err := shrink.CheckSearch(*job); err != nil {
		return saved, err
	}
	policy, err := b.courier.pack(job.Policy)
	if err != nil {
		return saved, err
	}
	if job.Prepared, err = size.Prepare(ctx, job.Options); errors.Is(err, size.ErrNeedsSource) {
		return saved, unsendable{err}
	} else if err != nil {
		return saved, err
	}
	shelf, err := shelve(b.courier.scratch.Dir, job.Prepared)
	defer shelf.clear()
	if err != nil {
		return saved, err
	}
	task, err := remote.SizeTask(*job, policy, shelf.bitcode(), shelf.object())
	if err != nil {
		return saved, unsendable{err}
	}
	job.Progress(shrink.Progress{Stage: "on the cluster"})
	err = b.delegate(ctx, it, task, func(r cluster.Result) (again bool, err error) {
		var carried *record.Carried
		if job.Findings, carried, err = remote.ReadSize(r); err != nil {
			return true, err
		}
		if carried != nil && job.Record != nil {
			saved = record.Adopt(record.Run{Command: job.Record.Command, Target: "llvm", Input: job.Input, Dir: job.Dir, Flags: job.Flags}, *carried)
		}
		return job.Findings.Disturbed, nil
	})
	if err != nil {
		return saved, err
	}
	return saved, shelf.restore(job.Prepared)
}

// delegate waits for a task with the caller's core given up. read takes the answer, and says whether
// a later run should search again. A worker's refusal, and an answer that cannot be read, are unsendable.
func (b *batch) delegate(ctx context.Context, it *item, task cluster.Task, read func(cluster.Result) (again bool, err error)) error {
	<-b.cores
	defer func() { b.cores <- struct{}{} }()
	var result cluster.Result
	var again bool
	var unread error
	var caught fault.Panic
	task.Label = it.options.Input
	if err := b.courier.send(ctx, task, func(r cluster.Result) {
		if result = r; r.Err == nil {
			caught = fault.Catch(func() { again, unread = read(r) })
		}
	}); err != nil {
		return err
	}
	caught.Resume()
	if again {
		_ = b.Cluster.Forget(ctx, result.Key) // if it stays, the next run checks it as this one does
	}
	if aside, ok := errors.AsType[*cluster.SetAsideError](result.Err); ok && aside.BadInput {
		return unsendable{errors.New(aside.Reason)}
	} else if result.Err != nil {
		return named(it.options.Input, result.Err)
	} else if unread != nil {
		return unsendable{fmt.Errorf("worker %s was asked, but %w", result.Worker, unread)}
	}
	it.row.Worker = &report.Worker{Name: result.Worker, Reused: result.Reused}
	return nil
}

// shelf is a folder that holds the large parts of a size.Prepared while a worker searches.
type shelf string

func (s shelf) bitcode() string { return filepath.Join(string(s), "input.bc") }
func (s shelf) object() string  { return filepath.Join(string(s), "baseline.o") }
func (s shelf) clear()          { _ = atomicfile.RemoveAll(string(s)) }

func shelve(parent string, p *size.Prepared) (shelf, error) {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	s := shelf(dir)
	err = errors.Join(os.WriteFile(s.bitcode(), p.Bitcode, 0o600), os.WriteFile(s.object(), p.Object, 0o600))
	p.Bitcode, p.Object = nil, nil
	return s, err
}

func (s shelf) restore(p *size.Prepared) (err error) {
	if p.Bitcode, err = os.ReadFile(s.bitcode()); err == nil {
		p.Object, err = os.ReadFile(s.object())
	}
	return err
}

// searchModelElsewhere gives an item the recipe that a worker found, to be replayed and timed here later.
func (b *batch) searchModelElsewhere(ctx context.Context, it *item) {
	if err := b.askForModel(ctx, it); err != nil && !it.stays(err) {
		b.finish(ctx, it, nil, err)
	}
}

func (b *batch) askForModel(ctx context.Context, it *item) error {
	if it.options.Recipe != "" {
		return errNoSearch
	}
	if err := remote.SpeedObstacle(it.options.ONNX); err != nil {
		return unsendable{err}
	}
	var policy *search.Policy
	var about record.Run
	if _, err := burnish.Optimize(errand.With(ctx, errand.Errand{ChoosePolicy: b.choosePolicy, HandOver: func(p *search.Policy, run record.Run) {
		policy, about = p, run
	}}), it.options); err != nil {
		return err
	}
	task, err := b.courier.speedTask(ctx, it.options, policy)
	if err != nil {
		return err
	}
	if it.options.Progress != nil {
		it.options.Progress(burnish.Progress{Stage: "on the cluster"})
	}
	return b.delegate(ctx, it, task, func(r cluster.Result) (bool, error) {
		found, carried, err := remote.ReadSpeed(r)
		if err != nil {
			return true, err
		}
		var saved record.Saved
		if carried != nil && it.options.Record {
			saved = record.Adopt(about, *carried)
		}
		it.errand.Found, it.errand.Recorded = found.Moves, saved
		it.errand.Amend = func(e *report.Run) {
			if e.Recipe, e.Search = nil, found.Search; len(found.Moves) == 0 && e.Outcome == report.NoGain {
				e.Reason = found.Reason
			}
			if policy != nil && found.Policy != nil {
				e.Policy = found.Policy
				e.Policy.Path = policy.Path
			}
		}
		return false, nil
	})
}

func (c *courier) speedTask(ctx context.Context, o burnish.Options, p *search.Policy) (task cluster.Task, err error) {
	policy, err := c.pack(p)
	if err != nil {
		return task, err
	}
	c.mu.Lock()
	if c.speedNeeds == "" {
		c.speedNeeds, err = remote.SpeedNeeds(ctx, o)
	}
	needs := c.speedNeeds
	c.mu.Unlock()
	if err != nil {
		return task, err
	}
	return remote.SpeedTask(o, policy, needs)
}
