package cc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/target"
)

// mostBorrowed bounds how many recipes from builds with other macros are tried on one file.
const mostBorrowed = 8

// replayCheck is all that is verified of an object that a recipe or the cache has made again.
const replayCheck = "identical to an object that passed the checks earlier"

// engine is the search. Tests put in one whose outcome they choose.
type engine struct {
	run      func(context.Context, shrink.Options) (*shrink.Outcome, error)
	rebuild  func(context.Context, size.Options, []target.Move, string) (object, diagnostics []byte, err error)
	validate func([]target.Move) error
}

func shrinker() engine { return engine{shrink.Run, shrink.Rebuild, size.Validate} }

// unit is the making of one object: from a source, or from the merged module of a link.
type unit struct {
	*call
	options size.Options
	key     recipes.Key
	// code holds the options that choose instructions, and display those that only the diagnostics show.
	code    []argv.Arg
	display []string
	effort  recipes.Effort
	// scratch is a path that takes any extension, and depfile is the user's, or empty.
	scratch, depfile string
	// stackFile is the user's list of stack frames, or empty.
	stackFile string
	// preprocessed is true for an input that needs no preprocessor, and separable for an object that a link can take part of.
	preprocessed, separable bool
	// keepsFrames is true for a merged module whose sources asked for frame pointers.
	keepsFrames bool

	// use is what links have taken from the object, or nil.
	use    *linkmap.Use
	source *snapshot

	object, diagnostics []byte
	// made is the object's recipe, until its stack frames have been listed.
	made   *recipes.Recipe
	record build.Record
}

func (c *call) newUnit(record build.Record, budget time.Duration) *unit {
	s := c.settings
	u := &unit{call: c, record: record, effort: recipes.Effort{Seconds: budget.Seconds(), Evals: s.Evals}}
	if s.NoSearch {
		u.effort = recipes.Effort{Proposed: true}
	} else if u.effort == (recipes.Effort{}) {
		u.effort.Seconds = shrink.DefaultBudget.Seconds()
	}
	u.options = size.Options{Clang: c.compiler.clang, Exclude: s.ExcludeFunctions, Jobs: 1}
	if s.StackGrowth != nil {
		u.options.StackGrowth = cmp.Or(*s.StackGrowth, size.NoStackGrowth)
	}
	if s.Check != "" {
		u.options.Check = func(ctx context.Context, object []byte) error { return u.check(ctx, object) }
	}
	return u
}

// make takes the cheapest way to an object: its recipe, the cache, or a search.
func (u *unit) make(ctx context.Context) error {
	near := u.recipes.Near(u.key)
	if len(near) > 0 && near[0].Key == u.key {
		near = near[:1]
	}
	near = near[:min(len(near), mostBorrowed)]
	for _, r := range near {
		if err := u.engine.validate(r.Moves); err != nil {
			return refused{fault.Inputf("%s: the recipe for %s: %w", u.settings.Recipes, r.Source, err)}
		}
	}
	if u.settings.Locked {
		return u.makeLocked(ctx, near)
	}
	// Two targets may share a source and its recipe. The second then finds the first's result in the cache.
	release, err := u.build.Turn(ctx, u.id())
	var ticket *build.Ticket
	if err == nil {
		defer release()
		ticket, err = u.build.Queue()
	}
	if err != nil {
		return fmt.Errorf("builds share their cores through the cache folder, which takes no files (%w); set BURNISH_HOME", err)
	}
	defer ticket.Close()
	u.recall()
	var start recipes.Recipe
	if len(near) > 0 {
		start = near[0]
	}
	if err := u.replay(ctx, slices.DeleteFunc(near, func(r recipes.Recipe) bool { return !u.settled(r) })); err == nil {
		u.remember()
		return nil
	} else if !errors.Is(err, shrink.ErrChanged) {
		return err
	}
	if u.source, err = u.snapshot(ctx, start.Moves); err != nil {
		return err
	}
	found, err := u.fromCache(ctx, &start)
	if errors.Is(err, shrink.ErrChanged) {
		found, err = u.search(ctx, ticket, start)
	}
	if err != nil || u.source.changed() {
		return err
	}
	u.remember()
	return u.commit(ctx, found)
}

// limits is a digest of the settings that forbid moves. It is empty for the defaults.
func (u *unit) limits() string {
	texts := slices.Sorted(slices.Values(u.settings.ExcludeFunctions))
	if growth := u.options.StackGrowth; growth != 0 && growth != size.DefaultStackGrowth {
		texts = append(texts, "stack "+strconv.Itoa(growth))
	}
	if u.options.WholeProgram { // elsewhere an excluded file is never a unit
		texts = append(texts, u.settings.ExcludeFiles...)
	}
	if u.keepsFrames {
		texts = append(texts, keepFrames)
	}
	if len(texts) == 0 {
		return ""
	}
	return shortDigest(texts)
}

func (u *unit) test() string { return shortDigest([]string{u.settings.Check}) }

// trusted reports whether the object of a recipe has passed all that this build would check.
func (u *unit) trusted(r recipes.Recipe) bool {
	return r.Limits == u.limits() && (u.settings.Check == "" || r.Tested == u.test() || len(r.Moves) == 0)
}

// settled reports whether a search has no more to go on than the one that found a recipe.
func (u *unit) settled(r recipes.Recipe) bool {
	return u.trusted(r) && r.Covers(u.effort) && (u.use == nil || r.Linked && !slices.ContainsFunc(r.Unused, u.isUsed))
}

func (u *unit) isUsed(symbol string) bool {
	if u.use == nil {
		return false
	}
	_, found := slices.BinarySearch(u.use.Used, symbol)
	return found
}

func linkOf(r recipes.Recipe) *size.Link {
	if !r.Linked {
		return nil
	}
	return &size.Link{Unused: r.Unused}
}

// replay takes the first recipe that still gives the object that it was checked for, or returns shrink.ErrChanged.
func (u *unit) replay(ctx context.Context, candidates []recipes.Recipe) error {
	for _, r := range candidates {
		object, diagnostics, err := u.rebuild(ctx, r)
		if err == nil {
			u.take(build.Replayed, r, object, diagnostics, []string{replayCheck})
			u.made = nil
			return nil
		} else if ctx.Err() != nil {
			return err
		} // Any other error shows again, and better explained, in the run that follows.
	}
	return shrink.ErrChanged
}

func (u *unit) rebuild(ctx context.Context, r recipes.Recipe) (object, diagnostics []byte, err error) {
	options := u.options
	options.Link, options.Flags = linkOf(r), slices.Concat(options.Flags, u.listFrames())
	return u.engine.rebuild(ctx, options, r.Moves, r.Fingerprint)
}

func (u *unit) take(how build.How, r recipes.Recipe, object, diagnostics []byte, checks []string) {
	u.object, u.diagnostics, u.made = object, diagnostics, &r
	u.record.How, u.record.Checks = how, checks
	u.record.Before, u.record.After, u.record.Linked = r.Before, r.After, r.Linked
	u.record.StackGrowth, u.record.GrowthAt, u.record.Tested = r.StackGrowth, r.GrowthAt, r.Tested != ""
	if r.Unsearched != "" {
		u.record.How, u.record.Reason = build.Passed, r.Unsearched
	}
}

// notesOf returns what the report should say of a run. In a build, most files lack most excluded functions.
func notesOf(outcome *shrink.Outcome) []string {
	notes := slices.DeleteFunc(slices.Clone(outcome.Notes), func(note string) bool { return strings.HasPrefix(note, "no function matches") })
	if outcome.Reason != "" && outcome.Search != "" {
		notes = append(notes, outcome.Reason)
	}
	if outcome.DriverOnly {
		notes = append(notes, "only clang's options were searched; `burnish doctor` says whether libLLVM is missing")
	}
	return notes
}

func (u *unit) makeLocked(ctx context.Context, near []recipes.Recipe) error {
	if len(near) == 0 {
		u.record.Stale = "there is none for this source with these flags"
		return u.plain(ctx, reasonNoRecipe)
	}
	r := near[0]
	if err := u.replay(ctx, slices.DeleteFunc(near, func(r recipes.Recipe) bool { return !u.trusted(r) })); !errors.Is(err, shrink.ErrChanged) {
		return err
	}
	found, outcome, err := u.run(ctx, shrink.Options{Options: u.options, Locked: true}, r)
	if err != nil {
		return err
	}
	switch u.record.How = build.Replayed; {
	case found.Fingerprint == r.Fingerprint && r.Limits == u.limits():
		return nil // only the check command was new
	case r.Limits != u.limits():
		u.record.Stale = "it was found with other exclusions or another stack_growth"
	case r.Clang != found.Clang:
		u.record.Stale = fmt.Sprintf("it was found with clang %s, and this is %s", r.Clang, found.Clang)
	case r.Key != u.key:
		u.record.Stale = "it was found with other macros or include paths"
	default:
		u.record.Stale = "the source, a header, a path in __FILE__ or the recipe has changed"
	}
	if outcome.Improved {
		u.record.Stale += fmt.Sprintf("; %d of its %d moves applied, and the object was checked again", outcome.Applied, len(r.Moves))
	} else {
		u.record.Stale += "; the object is clang's own"
	}
	return nil
}

func (u *unit) warnIfStale() {
	if u.record.Stale != "" {
		u.warn("stale recipe for %s: %s", u.record.Name, u.record.Stale)
	}
}

// run searches from a recipe, or with o.Locked checks it, and takes the outcome.
func (u *unit) run(ctx context.Context, o shrink.Options, start recipes.Recipe) (*recipes.Recipe, *shrink.Outcome, error) {
	o.Moves, o.Link, o.Seed = start.Moves, linkOf(start), uint64(u.settings.Seed)
	if u.use != nil {
		// A symbol that an earlier search removed is in no later link, and is still not needed.
		unused := slices.Concat(u.use.Unused, slices.DeleteFunc(slices.Clone(start.Unused), u.isUsed))
		slices.Sort(unused)
		o.Link = &size.Link{Unused: slices.Compact(unused)}
	}
	outcome, err := u.engine.run(ctx, o)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	} else if err != nil {
		return nil, nil, u.blame(err)
	}
	found := u.recipeOf(outcome)
	if o.Link != nil {
		found.Linked, found.Unused, found.Before, found.After = true, o.Link.Unused, outcome.Before.Kept, outcome.After.Kept
	}
	if outcome.Behaviour {
		found.Tested = u.test()
	}
	if !o.Locked && outcome.Search == "" {
		found.Unsearched = outcome.Reason
	}
	u.record.Notes = notesOf(outcome)
	how := build.Searched
	if o.Search == shrink.NoSearch {
		how = build.Proposed
	}
	u.take(how, *found, outcome.Object, outcome.Diagnostics, outcome.Checks)
	return found, outcome, nil
}

func (u *unit) recipeOf(outcome *shrink.Outcome) *recipes.Recipe {
	return &recipes.Recipe{
		Key: u.key, Clang: u.options.Clang.Version, Fingerprint: outcome.Fingerprint, Limits: u.limits(), Moves: outcome.Moves,
		Before: outcome.Before.Bytes, After: outcome.After.Bytes, StackGrowth: outcome.After.StackGrowth, GrowthAt: outcome.After.GrowthAt,
	}
}

// blame tells a compile error, which clang will repeat in its own words, from a fault of burnish's.
func (u *unit) blame(err error) error {
	if errors.Is(err, fault.ErrInput) && !u.options.WholeProgram {
		return compilerFailed(err)
	}
	return err
}

// search waits for cores and a part of the build's budget. It returns no recipe when that is spent.
func (u *unit) search(ctx context.Context, ticket *build.Ticket, start recipes.Recipe) (*recipes.Recipe, error) {
	limit := cmp.Or(u.settings.Jobs, runtime.GOMAXPROCS(0))
	cores, release, err := ticket.Cores(ctx, limit)
	if err != nil {
		return nil, err
	}
	defer release()
	o := shrink.Options{Options: u.options, Budget: time.Duration(u.effort.Seconds * float64(time.Second)), Evals: u.effort.Evals}
	o.Jobs, o.Record, o.Policy = cores, u.recording(), u.policy.load()
	allowed, began := u.effort, time.Now()
	if u.effort.Proposed {
		o.Search, o.Record = shrink.NoSearch, nil
	} else if total := u.settings.BuildBudget; total > 0 {
		claim := build.Claim{Total: total, Limit: limit, Wanted: o.Budget, Cores: cores, Files: u.project.expectedFiles(), Last: u.options.WholeProgram}
		granted, settle, err := u.build.Reserve(ctx, claim)
		if err != nil {
			return nil, err
		}
		if granted == 0 {
			return nil, u.withoutBudget(ctx, o, start)
		}
		defer func() { settle(time.Since(began)) }()
		o.Budget = granted
	}
	found, outcome, err := u.run(ctx, o, start)
	if err != nil {
		return nil, err
	}
	u.warnIfUnrecorded(outcome.Recorded)
	elapsed := time.Since(began)
	u.record.Seconds = elapsed.Seconds()
	// A search that ended well within a shortened budget lost nothing by it.
	if o.Budget > 0 && o.Budget.Seconds() != allowed.Seconds && elapsed > o.Budget/2 {
		allowed.Seconds = o.Budget.Round(time.Millisecond).Seconds()
	}
	if outcome.Disturbed {
		allowed = recipes.Effort{}
	}
	found.Effort = allowed
	if u.record.Short = !allowed.Covers(u.effort); u.record.Short {
		u.restamp(u.record.Source)
	} else {
		u.toCache(*found)
	}
	u.store.sweep()
	return found, nil
}

// withoutBudget keeps what an earlier search found, which costs no more than a check.
func (u *unit) withoutBudget(ctx context.Context, o shrink.Options, start recipes.Recipe) error {
	u.restamp(u.record.Source)
	if len(start.Moves) == 0 {
		return u.plain(ctx, reasonBudget)
	}
	o.Locked, o.Budget = true, 0
	_, _, err := u.run(ctx, o, start)
	u.record.How, u.record.Short = build.Replayed, true
	return err
}

// recipesTime returns the time for the recipes file once this unit's recipe has changed. Every object depends
// on that file, so it keeps its time, which is zero here, unless another build has made an object of this source.
// Then it gets the start of this build: later than that object, and earlier than those of this build.
func (u *unit) recipesTime() time.Time {
	if _, err := os.Stat(u.settings.Recipes); err != nil {
		return u.build.Started
	}
	records, _ := build.History(cmp.Or(u.record.Source, u.project.root), false) // without a journal, no other object is known
	if slices.ContainsFunc(records, func(r build.Record) bool {
		return r.Name == u.record.Name && r.Output != u.record.Output && (r.How != build.Passed || r.Stale != "")
	}) {
		return u.build.Started
	}
	return time.Time{}
}

// commit writes a recipe to the project's file.
func (u *unit) commit(ctx context.Context, r *recipes.Recipe) error {
	if r == nil || u.settings.Recipes == "" {
		return nil
	}
	release, err := u.store.lock(ctx, u.settings.Recipes)
	changed := false
	if err == nil {
		defer release()
		r.Key = u.key // the cache may have it from a source of another name
		changed, err = recipes.Put(u.settings.Recipes, *r, u.recipesTime())
	}
	if changed || err != nil {
		u.restamp(u.record.Source)
	}
	if err != nil && ctx.Err() == nil {
		u.warn("the recipe for %s is not saved: %v", u.record.Name, err)
	}
	return context.Cause(ctx)
}
