package size

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/bitcode"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// WorkerMain returns at once unless this process is one of this package's workers.
func WorkerMain() { transform.WorkerMain() }

// compiler turns a recipe into an object. It judges nothing.
type compiler struct {
	Options
	flags flags
	// pool is nil when there is no libLLVM, and every build starts from the source.
	pool  *transform.Pool
	slots chan struct{}
	// limit bounds each process that works on a candidate.
	limit time.Duration

	// source is the front end's output, and marks is what the baseline requires of its definitions.
	source []byte
	marks  []transform.Mark
	// pipelines holds clang's passes at the user's level, and at -Oz.
	pipelines [2]string
}

// analysisFlags make an object that shows each function's calls and stack frame.
var analysisFlags = []string{"-ffunction-sections", "-funique-section-names", "-fdata-sections", "-fstack-size-section", "-g0"}

var noPasses = []string{"-Xclang", "-disable-llvm-passes"}

const noOutliner = "-enable-machine-outliner=never"

func newCompiler(ctx context.Context, o Options) (*compiler, error) {
	o.Jobs = cmp.Or(max(o.Jobs, 0), runtime.GOMAXPROCS(0))
	c := &compiler{Options: o, flags: readFlags(o.Input, o.Flags), slots: make(chan struct{}, o.Jobs), limit: 10 * time.Minute}
	if o.Prepared != nil {
		c.flags = readFlags(o.Input, o.Prepared.Flags)
	}
	if o.WholeProgram { // the linker has run its passes, so the baseline is the linker's own object
		c.flags = readFlags(o.Input, o.Flags, noPasses)
	}
	if o.Clang.Library != "" && !c.flags.needDriver() {
		if c.pool = o.Workers; c.pool == nil && o.Brief {
			c.pool = transform.NewPool(o.Clang, o.Worker, 1)
		} else if c.pool == nil {
			c.pool = transform.NewPool(o.Clang, o.Worker, o.Jobs)
		}
	}
	if o.Prepared != nil && c.pool == nil {
		return nil, fault.Inputf("%s: %w", o.Input, ErrNeedsSource)
	}
	if o.Prepared == nil && c.flags.isIR {
		if err := c.adoptTarget(ctx); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (c *compiler) close() {
	if c.pool != nil && c.Workers == nil {
		c.pool.Close()
	}
}

// adoptTarget compiles IR for the machine that it was made for, unless the flags name one.
func (c *compiler) adoptTarget(ctx context.Context) error {
	path := c.Input
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fault.Unreadable(c.Input, err)
	}
	isBitcode := filepath.Ext(path) == ".bc" || bytes.HasPrefix(data, []byte("BC\xc0\xde"))
	if isBitcode {
		if err := bitcode.Check(c.Input, data, c.Clang.Major); err != nil {
			return err
		}
	}
	if c.flags.Target() != "" {
		return nil
	}
	triple := ""
	if !isBitcode {
		if m := regexp.MustCompile(`(?m)^\s*target\s+triple\s*=\s*"([^"]+)"`).FindSubmatch(data); m != nil {
			triple = string(m[1])
		}
	} else if c.pool != nil {
		// Clang's own message follows if the file is corrupt.
		if reply, err := c.pool.Do(ctx, c.limit, transform.Job{Bitcode: data, Whole: &transform.Whole{Describe: true}}); err == nil {
			triple = reply.Survey.Triple
		}
	}
	if triple != "" && triple != c.Clang.Triple {
		c.flags = readFlags(c.Input, []string{"--target=" + triple}, c.flags.words)
	}
	return nil
}

// hold takes one of the cores, until the function that it returns is called.
func (c *compiler) hold() func() {
	c.slots <- struct{}{}
	return func() { <-c.slots }
}

func (c *compiler) input() string {
	if strings.HasPrefix(c.Input, "-") || strings.HasPrefix(c.Input, "@") {
		return "./" + c.Input
	}
	return c.Input
}

// fromSource compiles the input to standard output.
func (c *compiler) fromSource(ctx context.Context, limit time.Duration, extra ...string) (toolchain.Output, error) {
	defer c.hold()()
	args := slices.Concat(c.flags.words, []string{"-c", c.input(), "-o", "-"}, extra)
	return toolchain.Run(ctx, toolchain.Command{Path: c.Clang.Path, Args: args, Dir: c.Dir, Limit: limit})
}

// fromIR compiles a module to standard output.
func (c *compiler) fromIR(ctx context.Context, module []byte, extra ...string) (toolchain.Output, error) {
	defer c.hold()()
	command := c.onIR(extra...)
	command.Stdin = module
	return toolchain.Run(ctx, command)
}

func (c *compiler) onIR(extra ...string) toolchain.Command {
	args := slices.Concat(c.flags.words, []string{"-Qunused-arguments", "-Wno-override-module", "-c", "-x", "ir", "-", "-o", "-"}, extra)
	return toolchain.Command{Path: c.Clang.Path, Args: args, Dir: c.Dir, Limit: c.limit}
}

// baseline is clang's own object, with its diagnostics.
func (c *compiler) baseline(ctx context.Context) (object, diagnostics []byte, err error) {
	if p := c.Prepared; p != nil {
		return p.Object, p.Diagnostics, nil
	}
	if c.flags.unsupported() == "" {
		out, err := c.fromSource(ctx, 0, c.OnceFlags...)
		return out.Stdout, out.Stderr, c.blame(err)
	}
	// Some of these flags write files beside the object, and an external assembler needs a real one.
	scratch, err := atomicfile.NewScratch("", "burnish-size-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = scratch.Close() }() // a later run removes what is left
	path := filepath.Join(scratch.Dir, "baseline.o")
	out, err := c.fromSource(ctx, 0, append([]string{"-o", path}, c.OnceFlags...)...)
	if err != nil {
		return nil, out.Stderr, c.blame(err)
	}
	object, err = os.ReadFile(path)
	return object, out.Stderr, err
}

// blame makes clang's refusal of the user's file an input error.
func (c *compiler) blame(err error) error {
	exit, refused := errors.AsType[*toolchain.ExitError](err)
	switch {
	case !refused:
		return err
	case c.flags.isIR && (exit.Status < 0 || strings.Contains(exit.Stderr, "Stack dump")):
		first, _, _ := strings.Cut(exit.Stderr, "PLEASE submit")
		exit.Stderr = strings.TrimSpace(first) + "\n" + c.Input + ": clang crashed on this IR, so it may be corrupt"
	case !strings.Contains(exit.Stderr, filepath.Base(c.Input)) && c.flags.isIR:
		exit.Stderr = c.Input + ": " + exit.Stderr
	}
	return fault.Inputf("%w", exit)
}

// frontEnd compiles the input to bitcode that no pass has touched.
func (c *compiler) frontEnd(ctx context.Context, extra ...string) (diagnostics []byte, err error) {
	if c.Prepared != nil {
		c.source = c.Prepared.Bitcode
		return nil, nil
	}
	out, err := c.fromSource(ctx, 0, slices.Concat([]string{"-emit-llvm"}, noPasses, extra)...)
	c.source = out.Stdout
	return out.Stderr, c.blame(err)
}

// ask puts a question to clang that needs no input, and remembers the answer.
func (c *compiler) ask(ctx context.Context, args []string, digest func(printed string) string) string {
	answer, _ := c.Clang.Remembered(strings.Join(args, "\x00"), func() ([]byte, error) { // a clang that cannot answer gets the fall-back
		args := append(slices.Clone(args), "-Qunused-arguments", "-c", "-x", "c", "-", "-o", os.DevNull)
		out, err := toolchain.Run(ctx, toolchain.Command{Path: c.Clang.Path, Args: args, Stdin: []byte{}, Limit: time.Minute})
		return []byte(digest(string(out.Stdout))), err
	})
	return string(answer)
}

// readPipelines asks clang which passes it runs. Before version 15 it does not tell.
func (c *compiler) readPipelines(ctx context.Context) {
	if c.WholeProgram { // a second pipeline adds code, so only the calls that a recipe marks are inlined
		const marked = "always-inline,cgscc(inline<only-mandatory>),globaldce"
		c.pipelines = [2]string{marked, marked}
		return
	}
	for i, level := range []string{cmp.Or(c.flags.Last("-O*"), "-O0"), "-Oz"} {
		fallback := "default<O2>"
		if (level == "-Os" || level == "-Oz") && c.Clang.Major < 23 { // which has only the attributes
			fallback = "default<" + level[1:] + ">"
		}
		args := append(c.flags.forPipeline(), level, "-mllvm", "-print-pipeline-passes")
		c.pipelines[i] = cmp.Or(c.ask(ctx, args, strings.TrimSpace), fallback)
	}
}

// job returns the work that a recipe asks of a worker, from the front end's output.
func (c *compiler) job(r recipe) transform.Job {
	whole := &transform.Whole{Marks: c.marks, Inline: r.inline, InlineCalls: r.calls}
	pipeline, skip := c.pipelines[0], []string{"verify"}
	if c.WholeProgram {
		whole.Tidy = spelled(simplify, c.Clang.Major)
	}
	var rewrites, after []string
	for _, v := range r.values(false) {
		if v.minSize {
			whole.MinSize, pipeline = true, c.pipelines[1]
		}
		skip, rewrites = append(skip, v.skip...), append(rewrites, v.rewrite...)
		after = append(after, splitPasses(spelled(v.after, c.Clang.Major))...)
		whole.MainOptions, whole.Every = append(whole.MainOptions, v.passOptions...), append(whole.Every, v.every...)
	}
	pipeline = strings.NewReplacer(rewrites...).Replace(without(pipeline, skip))
	whole.Early, whole.Main = splitAtInliner(strings.Join(append([]string{pipeline}, after...), ","))

	job := transform.Job{Bitcode: c.source, Options: c.flags.valuesOf("-mllvm"), Whole: whole, Steps: map[string][]transform.Step{}}
	for site, moves := range r.steps {
		for _, m := range moves {
			s, seed := stepOf(m)
			do := s.do
			if do.Passes, do.Seed = spelled(do.Passes, c.Clang.Major), seed; site == "" {
				whole.Every = append(whole.Every, do)
			} else {
				job.Steps[site] = append(job.Steps[site], do)
			}
		}
	}
	return job
}

func (c *compiler) do(ctx context.Context, job transform.Job) (*transform.Reply, error) {
	defer c.hold()()
	return c.pool.Do(ctx, c.limit, job)
}

// backEndFlags returns clang's flags for a recipe. Without final, nothing is outlined.
func (c *compiler) backEndFlags(r recipe, final bool) (flags []string) {
	var options []string
	for _, v := range r.values(final) {
		options = append(options, v.codeOptions...)
		if c.pool == nil {
			options, flags = append(options, v.passOptions...), append(flags, v.flags...)
		}
	}
	if !final && !c.sets(noOutliner) {
		options = append(options, noOutliner)
	}
	for _, option := range options {
		flags = append(flags, "-mllvm", option)
	}
	return flags
}

// sets reports whether the user has decided one of LLVM's options.
func (c *compiler) sets(option string) bool {
	name := optionName(option)
	return slices.ContainsFunc(c.flags.valuesOf("-mllvm"), func(o string) bool { return optionName(o) == name }) ||
		strings.Contains(name, "outliner") && c.flags.Has("-moutline -mno-outline")
}

// generate makes machine code of a finished module, or with no libLLVM, of the source.
func (c *compiler) generate(ctx context.Context, module []byte, flags ...string) (toolchain.Output, error) {
	if c.pool == nil {
		return c.fromSource(ctx, c.limit, flags...)
	}
	out, err := c.fromIR(ctx, module, slices.Concat(noPasses, flags)...)
	if exit, failed := errors.AsType[*toolchain.ExitError](err); failed {
		first, _, _ := strings.Cut(exit.Error(), "\n")
		err = fmt.Errorf("clang's back end failed: %s", first)
	}
	return out, err
}
