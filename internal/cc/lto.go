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
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/argv"
	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/cc/merged"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const (
	defaultLinkBudget = time.Minute

	// With save-temps, lld and LLVMgold write these beside the image. The module is taken
	// after the link's own passes, which alone can lower control-flow integrity checks.
	moduleSuffix = ".0.4.opt.bc"
	nativeSuffix = ".lto.o"

	imageCheck = "the image links, takes no new file and keeps its order of constructors"
)

// trial is a link into the scratch folder.
type trial struct {
	path     string
	image    linkmap.Image
	sections linkmap.Map
	said     toolchain.Output
	// full is true when the image did not fit its memory, so that there is only a map.
	full bool
}

// mayMerge reports whether the link may run full LTO. lld does so for bitcode even without -flto.
func (c *call) mayMerge() bool {
	if c.isPartial() {
		return false
	}
	if c.LTO() == "full" {
		// Where nothing but this call's own sources is linked, their level is known without a trial.
		sources := len(c.Sources())
		return sources == 0 || sources < len(c.Inputs()) || slices.Contains(c.settings.Levels, c.Level())
	}
	return len(c.Sources()) == 0 && len(merged.Inputs(c.Args)) > 0
}

// linkMerged searches the module that the link merges, and links again with its object in
// place of the bitcode. The image is clang's own unless that makes it smaller.
func (c *call) linkMerged(ctx context.Context, args []argv.Arg) (*unit, toolchain.Output, error) {
	u := c.newUnit(c.linkRecord(), c.settings.LinkBudget)
	if c.settings.LinkBudget == 0 && c.settings.Evals == 0 {
		u.effort.Seconds = defaultLinkBudget.Seconds()
	}
	inputs := merged.Inputs(args)
	if slices.ContainsFunc(inputs, merged.Input.Thin) {
		return nil, toolchain.Output{}, passed{reason: reasonThinLTO}
	}
	own, err := c.try(ctx, args, "clang", "-plugin-opt=save-temps")
	if err != nil {
		return nil, toolchain.Output{}, err
	}
	better, err := u.improve(ctx, args, inputs, own)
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
	better, candidate, err := u.relink(ctx, args, inputs, own, u.object)
	if err != nil {
		return nil, err
	}
	before, after := own.image.Bytes, candidate.image.Bytes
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

// try links into a folder of the scratch, under the image's own name, which a shared library records.
func (c *call) try(ctx context.Context, args []argv.Arg, folder string, linkerOptions ...string) (*trial, error) {
	t := &trial{path: filepath.Join(c.scratch.Dir, folder, filepath.Base(c.Product("")))}
	if err := os.MkdirAll(filepath.Dir(t.path), 0o755); err != nil {
		return nil, err
	}
	words := argv.Words(slices.DeleteFunc(slices.Clone(args), func(a argv.Arg) bool { return a.Kind == argv.Output }))
	if c.LinkerValue("dependency-file") != "" {
		linkerOptions = append(linkerOptions, "--dependency-file="+t.path+".d")
	}
	for _, option := range append(linkerOptions, "-Map="+t.path+".map") {
		words = append(words, "-Xlinker", option)
	}
	var err error
	_ = os.Remove(t.path + ".map") // of an earlier trial
	if t.said, err = c.runLinker(ctx, append(words, "-o", t.path)); err != nil {
		if t.full = overflows(t.said); !t.full {
			return nil, err
		}
		t.image.Movable = c.Has("-shared -pie -static-pie")
	} else if t.image, err = linkmap.ReadImage(t.path); err != nil {
		return nil, passed{reason: reasonNotELF}
	}
	text, err := os.ReadFile(t.path + ".map")
	if err == nil {
		t.sections, err = linkmap.Parse(text)
	}
	if err != nil {
		return nil, passed{"the linker's map cannot be read", err.Error()}
	}
	return t, nil
}

// prepareMerged makes the unit compile the merged module as the linker would.
func (u *unit) prepareMerged(ctx context.Context, own *trial, inputs []merged.Input) error {
	path := own.path + moduleSuffix
	if _, err := os.Stat(path); err != nil {
		return passed{reason: reasonLink}
	}
	u.scratch = filepath.Join(u.call.scratch.Dir, filepath.Base(own.path))
	module, err := u.describe(ctx, path)
	if err != nil {
		return err
	}
	level := module.Level()
	if level == "" {
		level = cmp.Or(strings.Trim(u.Level(), "0sz"), "2")
	}
	if !slices.Contains(u.settings.Levels, level) {
		return passed{reason: fmt.Sprintf(reasonLevelForm, level)}
	}
	var kept []string
	for _, f := range module.Functions {
		if !slices.Contains(u.settings.Levels, cmp.Or(f.Level, strings.Trim(u.Level(), "0sz"), "2")) {
			kept = append(kept, merged.Pattern(f.Name))
		}
	}
	fromFiles, err := u.excludedFunctions(ctx, inputs)
	if err != nil {
		return err
	}
	u.code = argv.Parse(module.Flags(u.Call, level, own.image.Movable)).Args
	u.key = u.call.key(u.record.Output, u.code)
	var seen bool
	if u.keepsFrames, seen = u.framesAsked(); u.keepsFrames || !seen && !u.settings.Locked {
		u.code = append(u.code, argv.Arg{Words: []string{keepFrames}})
	}
	u.preprocessed = true
	u.options.Input, u.options.Flags, u.options.WholeProgram = path, argv.Words(u.code), true
	u.options.Exclude = slices.Concat(u.options.Exclude, kept, fromFiles)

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

// isNative reports whether a map's file is the object of the merged module. Older versions of lld call it lto.tmp.
func isNative(file string) bool { return strings.HasSuffix(file, nativeSuffix) || file == "lto.tmp" }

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

// relink returns arguments that link an object in place of the bitcode, and their trial. Where
// the bitcode began, symbols resolve as before; at the end is where lld runs LTO's constructors.
func (u *unit) relink(ctx context.Context, args []argv.Arg, inputs []merged.Input, own *trial, object []byte) ([]argv.Arg, *trial, error) {
	path := u.scratch + nativeSuffix
	if err := os.WriteFile(path, object, 0o644); err != nil {
		return nil, nil, err
	}
	why := passed{reason: "the searched module does not link as clang's does"}
	for _, candidate := range merged.Replace(args, inputs, path) {
		t, err := u.try(ctx, candidate, "burnish")
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		} else if err != nil {
			why.detail = "the linker failed"
		} else if t.full {
			first, _, _ := strings.Cut(string(t.said.Stderr), "\n")
			return nil, nil, passed{"the searched module does not fit either", first}
		} else if why.detail = differs(own.sections, t.sections); why.detail == "" {
			return candidate, t, nil
		}
	}
	return nil, nil, why
}

// differs says how a link differs from clang's in what could change its behaviour, or returns an empty string.
func differs(own, candidate linkmap.Map) string {
	files := own.Kept()
	for _, s := range candidate {
		if files[s.File] == nil && !isNative(s.File) {
			return "it would take " + s.File
		}
	}
	order := func(m linkmap.Map) (sections []linkmap.Section) {
		for _, s := range m {
			if isNative(s.File) {
				s.File = ""
			}
			if slices.ContainsFunc([]string{".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors"}, func(table string) bool { return strings.HasPrefix(s.Name, table) }) {
				sections = append(sections, s)
			}
		}
		return slices.Compact(sections)
	}
	if !slices.Equal(order(own), order(candidate)) {
		return "constructors would run in another order"
	}
	return ""
}

// mendLinkDepfile gives the linker's dependency file the inputs of clang's own link, and burnish's files.
func (c *call) mendLinkDepfile(own *trial) error {
	path := c.LinkerValue("dependency-file")
	rule, err := os.ReadFile(own.path + ".d")
	if path == "" || err != nil || isStream(path) {
		return nil
	}
	var mended []byte
	for line := range bytes.Lines(rule) {
		temporary := bytes.Contains(line, []byte(filepath.Base(c.scratch.Dir))) // it would be missing for ever
		switch {
		case mended == nil:
			mended = append([]byte(argv.MakeWord(c.Product(""))), line[max(bytes.LastIndexByte(line, ':'), 0):]...)
		case !temporary:
			mended = append(mended, line...)
		case !bytes.HasSuffix(line, []byte("\\\n")):
			mended = append(mended, '\n')
		}
	}
	return atomicfile.WriteBytes(path, argv.AddPrerequisites(mended, c.ownFiles()))
}
