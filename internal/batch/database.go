package batch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/cc"
	"github.com/burnish-rl/burnish/internal/cc/settings"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/compdb"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// defaultFolder takes the objects of a database, beside which it lies, unless -o names another.
const defaultFolder = "burnish-objects"

// entry is a command of a database that compiles C or C++.
type entry struct {
	compdb.Entry
	// call has the entry's file as its only input.
	call    *argv.Call
	planned *cc.Planned
}

// planDatabase takes flags that follow every entry's own.
func (b *batch) planDatabase(ctx context.Context, path string, flags []string) error {
	if err := b.checkDatabaseOptions(flags); err != nil {
		return err
	}
	entries, err := compdb.Read(path)
	if err != nil {
		return err
	}
	if b.Each.SaveRecipe != "" {
		if b.book, err = openBook(b.Each.SaveRecipe); err != nil {
			return err
		}
	}
	// A parallel build writes its entries in any order, and the outputs' names must not depend on that.
	order := make([]int, len(entries))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		x, y := entries[i], entries[j]
		return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Output, y.Output), slices.Compare(x.Words, y.Words))
	})
	d := database{batch: b, top: resolved(filepath.Dir(path)), extra: flags, seen: map[string]bool{}, unknown: map[string][]string{}}
	for _, i := range order {
		e := entries[i]
		if e.Driver().Known { // another command may be the one that runs burnish
			b.ofBuild = append(b.ofBuild, e.File, cmp.Or(e.Output, compdb.From(e.Dir, argv.Parse(e.Words).Product(e.File))))
		}
		if e.Err == nil && compilesAnother(e) {
			e.Err = fmt.Errorf("is for %s, which its command does not name", shown(e.File))
		}
		if e.Err != nil {
			b.newItem(shown(cmp.Or(e.File, path)), false).err = fault.Inputf("%s: entry %d %w; have the build write it again", path, i+1, e.Err)
		} else if reason, err := d.take(ctx, e); err != nil {
			return err
		} else if reason != "" {
			b.summary.Skip(reason, shown(cmp.Or(e.File, e.Output)))
		}
	}
	if len(b.items) == 0 {
		return fault.Inputf("%s: has no C or C++ file to optimize%s; check that the build wrote it", path, strings.TrimSuffix(" ("+b.summary.SkippedLine()+")", " ()"))
	} else if b.clang == nil {
		return b.items[0].err
	}
	b.summary.Database = path
	b.nameOutputs(cmp.Or(b.Each.Output, filepath.Join(filepath.Dir(path), defaultFolder)))
	return nil
}

func (b *batch) checkDatabaseOptions(flags []string) error {
	switch x := b.Each.LLVM; {
	case b.Each.Recipe != "":
		return fault.Inputf("--recipe: a build's recipes are replayed by `burnish cc`; set BURNISH_RECIPES and BURNISH_LOCKED=1, and build with it")
	case b.Each.SaveRecipe == "":
	case len(flags) > 0:
		return fault.Inputf("--save-recipe: the recipes must fit the build's own commands, so no flags can follow --; add them to the build")
	case len(x.Exclude) > 0 || x.MaxStackGrowth != 0:
		return fault.Inputf("--save-recipe: `burnish cc` replays only recipes that keep to its own limits; give them as exclude_functions and stack_growth in %s", settings.FileName)
	}
	return nil
}

// compilesAnother reports whether an entry for a source has a compile that lacks it, which no build writes.
func compilesAnother(e compdb.Entry) bool {
	return e.Driver().Known && slices.Contains(e.Words, "-c") && !slices.ContainsFunc(e.Words, e.IsFile) &&
		argv.Parse([]string{"input" + filepath.Ext(e.File)}).Args[0].IsC()
}

// shown spells a path from the working folder, if it lies there.
func shown(path string) string {
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(path) && holds(here, path) {
		path, _ = filepath.Rel(here, path) // holds has done this
	}
	return path
}

// database is the reading of one.
type database struct {
	*batch
	// top is its folder, and extra the user's flags.
	top   string
	extra []string
	// seen holds the compiles that have an item, and unknown the options that clang lacks in a list of GCC's.
	seen    map[string]bool
	unknown map[string][]string
}

// take makes an item of an entry, or says why it is skipped.
func (d *database) take(ctx context.Context, read compdb.Entry) (skipped string, err error) {
	e := &entry{Entry: read, call: argv.Parse(slices.Concat(read.Words, d.extra))}
	if reason := e.obstacle(); reason != "" {
		return reason, nil
	}
	dir, _ := filepath.Abs(e.Dir) // without a working folder the database could not have been read
	if e.planned, err = cc.Plan(d.top, dir, e.call, e.Driver().CXX); err != nil {
		return "", err
	}
	switch driver := e.Driver(); {
	case e.planned.Excluded():
		return "excluded by the settings", nil
	case d.book != nil && e.planned.Skips() != "":
		return e.planned.Skips() + ", which `burnish cc` does not search", nil
	case d.book != nil && driver.Target != "" && !driver.Clang:
		return "built with GCC, which `burnish cc` does not search", nil
	}
	if d.clang == nil {
		if d.clang, err = toolchain.Find(ctx, cmp.Or(d.Each.LLVM.Clang, e.planned.Settings.Compiler)); err != nil {
			return "", err
		}
	}
	flags, notes := d.flagsOf(ctx, e)
	source := e.call.Inputs()[0].Value()
	compile := fmt.Sprintf("%q %q %q", e.Dir, source, flags)
	if d.seen[compile] {
		return "the same compile again", nil
	}
	d.seen[compile] = true

	it := d.newItem(shown(e.File), false)
	it.entry, it.row.Notes = e, notes
	it.row.Replaces = shown(cmp.Or(e.Output, compdb.From(e.Dir, e.call.Product(source))))
	it.errand.Dir, it.errand.Source, it.errand.KeepLevel = e.Dir, source, d.book != nil
	it.options.LLVM.Flags, it.options.LLVM.Clang = flags, d.clang.Path
	applySettings(&it.options, e.planned.Settings)
	if info, err := os.Stat(e.Dir); it.err == nil && (err != nil || !info.IsDir()) {
		it.err = fault.Inputf("%s: its command runs in %s, which is no folder here; have the build write the database again", it.options.Input, e.Dir)
	}
	return "", nil
}

// applySettings adds a build's limits to the options, and fills in what they leave open.
func applySettings(o *burnish.Options, s *settings.Settings) {
	o.LLVM.Exclude = slices.Concat(o.LLVM.Exclude, s.ExcludeFunctions)
	if o.LLVM.MaxStackGrowth == 0 && s.StackGrowth != nil {
		o.LLVM.MaxStackGrowth = cmp.Or(*s.StackGrowth, size.NoStackGrowth)
	}
	if o.Budget == 0 && o.Evals == 0 && o.Search != shrink.NoSearch {
		o.Budget, o.Evals = s.Budget, s.Evals
	}
	o.Seed, o.Policy, o.Record = cmp.Or(o.Seed, uint64(s.Seed)), cmp.Or(o.Policy, s.Policy), o.Record && s.Record
}

// obstacle says why an entry is not for burnish, or is empty. It leaves the entry's file as the call's only input.
func (e *entry) obstacle() string {
	c := e.call
	own := slices.IndexFunc(c.Args, func(a argv.Arg) bool { return a.Kind == argv.Input && e.IsFile(a.Value()) })
	if own < 0 || c.Goal < argv.Compile || c.Goal == argv.Link && !e.Driver().Known || c.Has("-cc1 -cc1as") {
		return "no compile"
	}
	switch source := c.Args[own]; {
	case source.Language == "":
		return "no compile"
	case strings.HasPrefix(source.Language, "assembler"):
		return "assembly"
	case !source.IsC():
		return "not C or C++"
	}
	var kept []argv.Arg
	for i, a := range c.Args {
		// A response file that is missing stays, to fail this entry.
		if strings.HasPrefix(a.Words[0], "@") && i != own {
			a.Kind = argv.Code
		}
		if a.Kind != argv.Input || i == own {
			kept = append(kept, a)
		}
	}
	c.Args, c.Goal = kept, argv.Compile
	if c.LTO() != "" {
		return "built with -flto, which only `burnish cc` can search"
	} else if option := runsProgram(c); option != "" {
		return "the option " + option + ", which can run a program"
	} else if odd := argv.Parse(argv.Words(e.options())).Odd; odd != "" {
		return "the option " + odd
	}
	return ""
}
