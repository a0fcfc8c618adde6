package size

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// sharesPipeline reports whether one run of clang's pipeline in the worker may serve both the
// portrait and the baseline's analysis. Excluded functions are compared with clang's very
// instructions, and a pipeline that clang did not print is only close to its own.
func (t *Target) sharesPipeline() bool {
	return t.Brief && !t.WholeProgram && len(t.Exclude) == 0 && !strings.HasPrefix(t.pipelines[0], "default<")
}

// warmUp does what needs no input, while the front end runs.
func (t *Target) warmUp(ctx context.Context) {
	t.readOptions(ctx)
	t.readPipelines(ctx)
	if t.Brief { // which has one worker
		_, _ = t.pool.Do(ctx, t.limit, transform.Job{}) // loads the library; the next call meets any fault
	}
}

// analyseShared surveys the input, and returns the baseline's analysis object as the worker's passes make it.
func (t *Target) analyseShared(ctx context.Context, flags []string) (toolchain.Output, error) {
	if err := t.describe(ctx); err != nil {
		return toolchain.Output{}, err
	}
	// Code in a named section is held to clang's own too.
	if slices.ContainsFunc(t.survey.Symbols, func(s transform.Symbol) bool {
		return s.IsFunction && s.Section != "" && s.Section != staticInitializers
	}) {
		return t.fromIR(ctx, t.source, flags...)
	}
	job := t.job(recipe{})
	job.StripDebug, job.Whole.KeepMiddle, job.Whole.Last = true, true, true
	reply, err := t.do(ctx, job)
	if err != nil {
		return toolchain.Output{}, err
	}
	t.portraits.survey = reply.Survey
	return t.generate(ctx, reply.Middle, flags...)
}

// traces reports whether a candidate's stack is read from its own object, which saves a run of the back end.
// A frozen function is compared with the baseline's analysis byte by byte, so it needs one of its own.
func (t *Target) traces() bool {
	return t.Brief && len(t.rules.frozen) == 0 && (object.Traceable(t.Machine()) || t.flags.functionSections())
}

// generateTraced makes a candidate's object, and has clang list its frames on the way.
func (t *Target) generateTraced(ctx context.Context, r recipe, b *built) error {
	scratch, err := atomicfile.NewScratch("", "burnish-size-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }() // a later run removes what is left
	list := filepath.Join(scratch.Dir, "frames.su")
	out, err := t.generate(ctx, b.module, append(t.backEndFlags(r, true), "-Xclang", "-stack-usage-file", "-Xclang", list)...)
	if err != nil {
		return err
	}
	b.data = out.Stdout
	if b.file, err = object.Read(b.data); err == nil {
		frames, _ := os.ReadFile(list) // without it nothing is traced, and the analysis is made after all
		b.traced = b.file.Traced(string(frames))
	}
	return err
}

// functionBytes gives each function's size. A brief target has no analysis of the baseline with
// its outlined code, and may have none of a candidate, so there both sides are the real objects.
func (t *Target) functionBytes(b *built, analysed object.Functions) map[string]int {
	if t.Brief {
		analysed = b.file.Functions()
	}
	bytes := map[string]int{}
	for name, f := range analysed {
		bytes[name] = f.Bytes
	}
	return bytes
}
