package remote

import (
	"context"
	"fmt"
	"os"

	"github.com/burnish-rl/burnish/internal/capability"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/llvm/bitcode"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// SizeKind names the tasks that search for a smaller object.
const SizeKind = "size"

const (
	bitcodeFile  = "input.bc"
	baselineFile = "baseline.o"
)

// sizeTask comes with a size.Prepared's bitcode and object.
type sizeTask struct {
	effort
	Options     []Option `json:"options"`
	FromIR      bool     `json:"from_ir,omitempty"`
	Exclude     []string `json:"exclude,omitempty"`
	StackGrowth int      `json:"stack_growth,omitempty"`
}

// SizeTask describes the search of a job whose Prepared has its bitcode and its object in two files.
func SizeTask(job shrink.Options, policy Policy, bitcodePath, objectPath string) (cluster.Task, error) {
	options, err := Options(job.Prepared.Flags)
	return cluster.Task{
		Kind: SizeKind, Needs: capability.NativeLLVM(job.Clang),
		Input: sizeTask{
			effort:  effort{job.Budget, job.Evals, job.Search, job.Seed, policy.ref, job.Record != nil && !record.SwitchedOff()},
			Options: options, FromIR: job.Prepared.FromIR, Exclude: job.Exclude, StackGrowth: job.StackGrowth,
		},
		Files: policy.addTo(map[string]cluster.File{bitcodeFile: {Path: bitcodePath}, baselineFile: {Path: objectPath}}),
	}, err
}

// ReadSize returns a worker's recipes, whose moves are all on the allow-lists, and its record if one came.
func ReadSize(r cluster.Result) (*shrink.Findings, *record.Carried, error) {
	found, carried, err := readAnswer[shrink.Findings](r)
	if err != nil {
		return nil, nil, err
	}
	if err := found.Validate(); err != nil {
		return nil, nil, fmt.Errorf("%w: %s", ErrAnswer, err.Error())
	}
	return &found, carried, nil
}

// SizeOffers offers size searches with this machine's clang.
func SizeOffers(ctx context.Context) ([]cluster.Offer, error) {
	clang, err := toolchain.Find(ctx, "")
	if err == nil && clang.Library == "" {
		err = fmt.Errorf("%s has no libLLVM; see `burnish doctor`", clang.Path)
	}
	if err != nil {
		return nil, fmt.Errorf("no objects are searched here: %w", err)
	}
	return []cluster.Offer{{Kind: SizeKind, Has: capability.NativeLLVM(clang), Handle: func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
		return searchObject(ctx, clang, job)
	}}}, nil
}

func searchObject(ctx context.Context, clang *toolchain.Clang, job cluster.Job) (cluster.Output, error) {
	var task sizeTask
	if err := readTask(job, &task); err != nil {
		return cluster.Output{}, err
	}
	prepared, err := task.prepared(ctx, clang, job)
	if err != nil {
		return cluster.Output{}, err
	}
	// The name only tells the target whether the flags are those of the source.
	name := "input.c"
	if task.FromIR {
		name = bitcodeFile
	}
	o := shrink.Options{
		Options: size.Options{Clang: clang, Input: name, Dir: job.Dir, Prepared: prepared, Exclude: task.Exclude, StackGrowth: task.StackGrowth, Jobs: 1},
		Budget:  max(task.Budget, 0), Evals: max(task.Evals, 0), Search: task.Search, Seed: task.Seed,
	}
	if o.Policy, err = task.policy(shipped.LLVM, job); err != nil {
		return cluster.Output{}, err
	}
	var carried record.Carried
	if task.Record {
		o.Record = &record.Run{Command: "optimize", Carry: &carried}
	}
	outcome, err := shrink.Run(ctx, o)
	if ctx.Err() != nil { // half a search is no answer to keep
		return cluster.Output{}, context.Cause(ctx)
	} else if err != nil {
		return cluster.Output{}, err
	}
	return answerOf(outcome.Findings(), carried), nil
}

// prepared checks the options before any program runs, and the assembly before any is assembled.
func (t *sizeTask) prepared(ctx context.Context, clang *toolchain.Clang, job cluster.Job) (p *size.Prepared, err error) {
	p = &size.Prepared{FromIR: t.FromIR}
	if p.Flags, err = spell(t.Options); err != nil {
		return nil, err
	}
	if job.Files[bitcodeFile] == "" || job.Files[baselineFile] == "" {
		return nil, fault.Inputf("the task lacks its bitcode or its baseline")
	}
	if p.Bitcode, err = os.ReadFile(job.Files[bitcodeFile]); err != nil {
		return nil, err
	}
	if p.Object, err = os.ReadFile(job.Files[baselineFile]); err != nil {
		return nil, err
	}
	if err := bitcode.Check(bitcodeFile, p.Bitcode, clang.Major); err != nil {
		return nil, err
	}
	return p, guard.Assembly(ctx, clang, p.Bitcode, p.Flags)
}
