package cc

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/cc/merged"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// trial is a link into the scratch folder. Only its path may be read before wait has returned.
type trial struct {
	path     string
	bytes    int
	sections linkmap.Map
	said     toolchain.Output
	// full is true when the image did not fit its memory, so that there is only a map.
	full bool

	done   chan struct{}
	err    error
	caught fault.Panic
}

// try starts to link in a folder of the scratch, under the image's own name, which a shared library records.
func (c *call) try(ctx context.Context, args []argv.Arg, folder string, linkerOptions ...string) *trial {
	t := &trial{path: filepath.Join(c.scratch.Dir, folder, filepath.Base(c.Product(""))), done: make(chan struct{})}
	words := argv.Words(slices.DeleteFunc(slices.Clone(args), func(a argv.Arg) bool { return a.Kind == argv.Output }))
	if c.LinkerValue("dependency-file") != "" {
		linkerOptions = append(linkerOptions, "--dependency-file="+t.path+".d")
	}
	for _, option := range append(linkerOptions, "-Map="+t.path+".map") {
		words = append(words, "-Xlinker", option)
	}
	go func() {
		defer close(t.done)
		t.caught = fault.Catch(func() { t.err = c.runTrial(ctx, t, append(words, "-o", t.path)) })
	}()
	return t
}

func (c *call) runTrial(ctx context.Context, t *trial, words []string) (err error) {
	_ = os.RemoveAll(filepath.Dir(t.path)) // an earlier trial's
	if err := os.Mkdir(filepath.Dir(t.path), 0o755); err != nil {
		return err
	}
	if t.said, err = c.runLinker(ctx, words); err != nil {
		if t.full = overflows(t.said); !t.full {
			return err
		}
	} else if t.bytes, err = linkmap.ImageBytes(t.path); err != nil {
		return passed{reason: reasonNotELF}
	}
	text, err := os.ReadFile(t.path + ".map")
	if err == nil {
		t.sections, err = linkmap.Parse(text)
	}
	if err != nil {
		return passed{"the linker's map cannot be read", err.Error()}
	}
	return nil
}

func (t *trial) wait() error {
	<-t.done
	t.caught.Resume()
	return t.err
}

// module returns the path of the merged module, or an empty string if the link has none.
// It does not wait while the linker generates code, so that a recipe is replayed meanwhile.
func (t *trial) module() string {
	for ended := false; ; {
		if _, err := os.Stat(t.path + followingSuffix); err == nil {
			return t.path + moduleSuffix
		} else if ended {
			return ""
		}
		select {
		case <-t.done:
			ended = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// isNative reports whether a map's file is the object of the merged module. Older versions of lld call it lto.tmp.
func isNative(file string) bool { return strings.HasSuffix(file, nativeSuffix) || file == "lto.tmp" }

// relink returns arguments that link an object in place of the bitcode, and their trial. Where
// the bitcode began, symbols resolve as before; at the end is where lld runs LTO's constructors.
func (u *unit) relink(ctx context.Context, args []argv.Arg, inputs []merged.Input, own *trial, object []byte) ([]argv.Arg, *trial, error) {
	if err := own.wait(); err != nil {
		return nil, nil, err
	}
	path := u.scratch + nativeSuffix
	if err := os.WriteFile(path, object, 0o644); err != nil {
		return nil, nil, err
	}
	why := passed{reason: "the searched module does not link as clang's does"}
	for _, candidate := range merged.Replace(args, inputs, path) {
		t := u.try(ctx, candidate, "burnish")
		if err := t.wait(); ctx.Err() != nil {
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
	return atomicfile.WriteBytes(path, argv.AddPrerequisites(mended, c.prerequisites(c.Product(""))))
}
