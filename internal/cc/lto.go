package cc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/cc/merged"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	defaultLinkBudget = 2 * time.Minute

	// With save-temps, lld and LLVMgold write these beside the image. The module is taken
	// after the link's own passes, which alone can lower control-flow integrity checks.
	moduleSuffix    = ".0.4.opt.bc"
	followingSuffix = ".0.5.precodegen.bc"
	nativeSuffix    = ".lto.o"

	imageCheck = "the image links, takes no new file and keeps its order of constructors"
)

// mayMerge reports whether the link may run full LTO. lld does so for bitcode even without -flto.
func (c *call) mayMerge() bool {
	if c.isPartial() {
		return false
	}
	return c.LTO() == "full" || len(c.Sources()) == 0 && len(merged.Inputs(c.Args)) > 0
}

// linkMerged searches the module that the link merges, and links again with its object in
// place of the bitcode. The image is clang's own unless that makes it smaller.
func (c *call) linkMerged(ctx context.Context, args []argv.Arg) (*unit, toolchain.Output, error) {
	u := c.newUnit(c.linkRecord(), c.settings.LinkBudget)
	if c.settings.LinkBudget == 0 && c.settings.Evals == 0 && !c.settings.NoSearch {
		u.effort.Seconds = defaultLinkBudget.Seconds()
	}
	inputs := merged.Inputs(args)
	if slices.ContainsFunc(inputs, merged.Input.Thin) {
		return nil, toolchain.Output{}, passed{reason: reasonThinLTO}
	}
	own := c.try(ctx, args, "clang", "-plugin-opt=save-temps")
	better, err := u.improve(ctx, args, inputs, own)
	if failed := own.wait(); failed != nil {
		return nil, toolchain.Output{}, failed
	}
	if _, stop := errors.AsType[refused](err); stop || ctx.Err() != nil {
		return nil, toolchain.Output{}, cmp.Or(err, ctx.Err())
	} else if err != nil {
		why := c.explain(err)
		if own.full && why.detail != "" {
			say("note: " + why.reason + ": " + why.detail)
		}
		u.record.How, u.record.Reason, u.record.Detail, better = build.Passed, why.reason, why.detail, args
	}
	u.diagnostics = nil // clang's link does not compile the module in this way, so it has none
	said, err := c.finalLink(ctx, better, false)
	if err != nil {
		return nil, said, err
	}
	if !own.full {
		said.Stderr = bytes.ReplaceAll(own.said.Stderr, []byte(own.path), []byte(c.Product("")))
	}
	return u, said, c.mendLinkDepfile(own)
}

// improve makes the merged module's object, and returns the arguments of the better link.
func (u *unit) improve(ctx context.Context, args []argv.Arg, inputs []merged.Input, own *trial) ([]argv.Arg, error) {
	if err := u.prepareMerged(ctx, own, inputs); err != nil {
		return nil, err
	}
	if u.options.Check != nil {
		tried := 0
		u.options.Check = func(ctx context.Context, object []byte) error {
			_, candidate, err := u.relink(ctx, args, inputs, own, object)
			if tried++; err != nil && own.full && tried == 1 {
				return nil // the baseline comes first, and has no image to run
			} else if err != nil {
				return err
			}
			return u.check(ctx, object, "BURNISH_IMAGE="+candidate.path)
		}
	}
	if err := u.make(ctx); err != nil {
		return nil, err
	}
	if u.record.After >= u.record.Before {
		err := own.wait()
		u.record.Before, u.record.After, u.record.Linked = own.bytes, own.bytes, false
		return args, err
	}
	better, candidate, err := u.relink(ctx, args, inputs, own, u.object)
	if err != nil {
		return nil, err
	}
	before, after := own.bytes, candidate.bytes
	if own.full {
		before = after + u.record.Before - u.record.After
		u.record.Notes = append(u.record.Notes, "clang's own image does not fit its memory, so its size is reckoned from the module's")
	} else if after >= before {
		better, after = args, before
	}
	u.record.Before, u.record.After, u.record.Linked = before, after, false
	u.record.Checks = append(u.record.Checks, imageCheck)
	return better, nil
}

// prepareMerged makes the unit compile the merged module as the linker would.
func (u *unit) prepareMerged(ctx context.Context, own *trial, inputs []merged.Input) error {
	path := own.module()
	if path == "" {
		return passed{reason: reasonLink}
	}
	u.scratch = filepath.Join(u.call.scratch.Dir, filepath.Base(own.path))
	module, err := u.describe(ctx, path)
	if err != nil {
		return err
	}
	// The IR does not say which level for speed a function was compiled with.
	speed := "2"
	if !slices.Contains([]string{"0", "s", "z"}, u.Level()) {
		speed = u.Level()
	}
	level := cmp.Or(module.Level, speed)
	if !slices.Contains(u.settings.Levels, level) {
		return passed{reason: fmt.Sprintf(reasonLevelForm, level)}
	}
	var kept []string
	for _, f := range module.Functions {
		if !slices.Contains(u.settings.Levels, cmp.Or(f.Level, speed)) {
			kept = append(kept, merged.Pattern(f.Name))
		}
	}
	fromFiles, err := u.excludedFunctions(ctx, inputs)
	if err != nil {
		return err
	}
	steps, err := u.clang(ctx, u.compiler.mode, []string{"-###"}, u.given)
	if err != nil {
		return err
	}
	u.code = argv.Parse(module.Flags(u.Call, level, merged.Movable(steps.Stderr))).Args
	u.key = u.call.key(u.record.Output, u.code)
	notes := u.seenCompiles()
	u.keepsFrames = asksForFrames(u.Call) || slices.ContainsFunc(notes, func(n compileNote) bool { return n.Frames })
	if u.keepsFrames || len(notes) == 0 && !u.settings.Locked {
		u.code = append(u.code, argv.Arg{Words: []string{keepFrames}})
	}
	u.preprocessed = true
	u.options.Input, u.options.Flags, u.options.WholeProgram = path, argv.Words(u.code), true
	u.options.Exclude = slices.Concat(u.options.Exclude, kept, fromFiles)
	if u.settings.Locked {
		return nil // the recipe says what the link keeps
	}

	if err := own.wait(); err != nil {
		return err
	}
	object, _ := os.ReadFile(own.path + nativeSuffix)
	if symbols, err := linkmap.ReadSymbols(object); err == nil {
		for file, sections := range own.sections.Kept() {
			if use := symbols.Use(sections); isNative(file) && len(use.Used) > 0 {
				u.use = &use
			}
		}
	}
	return nil
}

func (u *unit) describe(ctx context.Context, bitcode string) (*merged.Module, error) {
	out, err := toolchain.Run(ctx, toolchain.Command{Path: u.options.Clang.Path, Args: append(merged.TargetFlags(u.Call),
		"-w", "-Qunused-arguments", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-x", "ir", bitcode, "-o", "-")})
	if err != nil {
		return nil, fmt.Errorf("reading its bitcode: %w", err)
	}
	return merged.Read(out.Stdout), nil
}

// excludedFunctions returns patterns for the functions that come from excluded files.
func (u *unit) excludedFunctions(ctx context.Context, inputs []merged.Input) (patterns []string, err error) {
	if len(u.settings.ExcludeFiles) == 0 {
		return nil, nil
	}
	for _, input := range inputs {
		for _, member := range input.Bitcode {
			data, err := member.Read(math.MaxInt64)
			if err == nil {
				err = os.WriteFile(u.scratch+".member.bc", data, 0o644)
			}
			if err != nil {
				return nil, err
			}
			module, err := u.describe(ctx, u.scratch+".member.bc")
			if err != nil {
				return nil, err
			}
			// The source's path starts from the folder of its compile, which is most likely one of these.
			paths := []string{u.project.abs(module.Source)}
			if !filepath.IsAbs(module.Source) {
				paths = append(paths, filepath.Join(filepath.Dir(u.project.abs(input.Path)), module.Source), filepath.Join(u.project.root, module.Source))
			}
			if !slices.ContainsFunc(paths, u.excludes) {
				continue
			}
			for _, f := range module.Functions {
				patterns = append(patterns, merged.Pattern(f.Name), merged.Pattern(f.Name)+".*") // merging numbers static functions that clash
			}
		}
	}
	return patterns, nil
}
