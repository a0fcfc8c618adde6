package cc

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// longestLine is the length in bytes from which arguments go into a response file. It is below every system's limit.
const longestLine = 30_000

// link serves a call that links, and perhaps compiles first.
func (c *call) link() error {
	why := c.obstacle()
	if why == nil {
		if c.mayMerge() {
			if err := c.unsearchedLevel(); err != nil {
				return err
			}
			return c.work(c.compileAndLink)
		}
		if why = c.nothingToSearch(); why == nil {
			return c.work(c.compileAndLink)
		}
	}
	// A link of objects alone can teach what it keeps, whichever compiler drives it.
	if len(c.Sources()) > 0 || c.Odd != "" || c.LTO() != "" || isStream(c.Output) || !c.learnsFromLink(c.Args) {
		return why
	}
	return c.inScratch(func(ctx context.Context) error {
		said, err := c.finalLink(ctx, c.Args, true)
		if err != nil {
			return why
		}
		// Only a terminal of its own makes the linker's warnings look as they should.
		if len(said.Stderr) > 0 && term.IsTerminal(int(os.Stderr.Fd())) {
			return why
		}
		show(said)
		c.logPassed(c.explain(why))
		return nil
	})
}

func (c *call) learnsFromLink(args []argv.Arg) bool {
	return c.settings.Learn && !c.settings.Locked && !c.isPartial() && c.linksOwnObject(args)
}

// isPartial reports whether the link makes another object, of which a later link decides what is kept.
func (c *call) isPartial() bool {
	return c.Has("-r") || slices.ContainsFunc(c.LinkerWords(), func(word string) bool { return word == "-r" || word == "--relocatable" || word == "-i" })
}

func (c *call) compileAndLink(ctx context.Context) error {
	unused, err := c.unusedOptions(ctx)
	if err != nil {
		return err
	}
	units, err := c.makeSources(ctx)
	if err != nil {
		return err
	}
	args, err := c.withObjects(units)
	if err != nil {
		return err
	}
	var said toolchain.Output
	var merged *unit
	if c.mayMerge() {
		merged, said, err = c.linkMerged(ctx, args)
	} else {
		said, err = c.finalLink(ctx, args, c.learnsFromLink(args))
	}
	if err != nil {
		return err
	}
	for _, u := range units {
		if err := u.writeSideFiles(); err != nil {
			return passed{reasonOdd, err.Error()}
		}
	}
	if merged != nil {
		units = append(units, merged)
	}
	_, _ = os.Stderr.Write(unused) // clang does not check either
	c.conclude(units)
	show(said)
	return nil
}

// unusedOptions returns clang's warnings of options that no step uses. Once the call has been
// taken apart, each step would warn of the other's options, so they run with that warning off.
func (c *call) unusedOptions(ctx context.Context) (warnings []byte, err error) {
	if len(c.Sources()) == 0 {
		return nil, nil
	}
	out, err := c.clang(ctx, c.compiler.mode, []string{"-###"}, c.given, c.displayOptions())
	for line := range bytes.Lines(out.Stderr) {
		if bytes.HasPrefix(line, []byte(` "`)) || !bytes.Contains(line, []byte("-Wunused-command-line-argument]")) {
			continue
		}
		if warnings = append(warnings, line...); bytes.Contains(line, []byte("[-Werror")) { // older clangs exit with 0 all the same
			return nil, passed{reason: reasonFailed}
		}
	}
	return warnings, err
}

// withObjects returns the call's arguments with each source replaced by its object.
func (c *call) withObjects(units []*unit) ([]argv.Arg, error) {
	if len(units) == 0 {
		return c.Args, nil
	}
	args := []argv.Arg{{Kind: argv.Cosmetic, Words: []string{"-Qunused-arguments"}}}
	for _, a := range c.Args {
		switch {
		case a.Kind == argv.Input && a.Language != "":
			path := units[0].scratch + ".o"
			if err := os.WriteFile(path, units[0].object, 0o644); err != nil {
				return nil, err
			}
			args, units = append(args, argv.Arg{Kind: argv.Input, Words: []string{path}}), units[1:]
		case a.Kind != argv.Language && a.Kind != argv.Dependency:
			args = append(args, a)
		}
	}
	return args, nil
}

// finalLink writes the user's image, and with learn, reads in its map what it kept.
func (c *call) finalLink(ctx context.Context, args []argv.Arg, learn bool) (toolchain.Output, error) {
	words, mapPath := argv.Words(args), c.LinkerValue("Map")
	// These print, unless there is a -Map.
	printing := slices.ContainsFunc(c.LinkerWords(), func(word string) bool { return word == "-M" || word == "--print-map" || word == "--cref" })
	if learn && mapPath == "" && !printing {
		mapPath = filepath.Join(c.scratch.Dir, "link.map")
		words = append(words, "-Xlinker", "-Map="+mapPath)
	}
	said, err := c.runLinker(ctx, words)
	if ctx.Err() != nil {
		_ = os.Remove(c.Product("")) // the linker was killed, perhaps halfway through it
	}
	if learn && (err == nil || overflows(said)) && !isStream(mapPath) && c.learnFromLink(mapPath) && err != nil {
		say("note: this link has shown what the image keeps, so a clean build may be smaller")
	}
	return said, err
}

// overflows reports whether a link failed for want of room. It has then written its map.
func overflows(said toolchain.Output) bool {
	return bytes.Contains(said.Stderr, []byte("will not fit in region")) || bytes.Contains(said.Stderr, []byte("overflowed by"))
}

func (c *call) runLinker(ctx context.Context, words []string) (toolchain.Output, error) {
	if text := argv.Response(words); len(text) > longestLine && !slices.Contains(words, "") {
		path := filepath.Join(c.scratch.Dir, "link.rsp")
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return toolchain.Output{}, err
		}
		words = []string{"@" + path}
	}
	command := slices.Concat(c.compiler.command, words)
	out, err := toolchain.Run(ctx, toolchain.Command{Path: command[0], Args: command[1:]})
	return out, compilerFailed(err)
}

func show(said toolchain.Output) {
	_, _ = os.Stdout.Write(said.Stdout) // the linker does not check either
	_, _ = os.Stderr.Write(said.Stderr)
}

func (c *call) linkRecord() build.Record {
	image := c.project.abs(c.Product(""))
	return build.Record{Dir: c.project.dir, Output: image, Name: c.project.name(image), Link: true}
}
