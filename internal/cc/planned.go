package cc

import (
	"context"
	"time"

	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/cc/settings"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// Planned is a compile that a build will make, so that it can be searched ahead of the build.
type Planned struct {
	// Settings are those that the build will find.
	Settings *settings.Settings

	call   *call
	source argv.Arg
}

// Plan takes a command line with one source, which runs in dir under a build tool that runs in top.
func Plan(top, dir string, command *argv.Call, cxx bool) (*Planned, error) {
	c := &call{Call: command, compiler: compiler{cxx: cxx}}
	var err error
	if c.project, c.settings, err = locateProjectFrom(dir, top, c.Inputs()); err != nil {
		return nil, err
	}
	return &Planned{Settings: c.settings, call: c, source: c.Sources()[0]}, nil
}

// Excluded reports whether the settings leave the source alone.
func (p *Planned) Excluded() bool { return p.call.excludes(p.call.project.abs(p.source.Value())) }

// Skips returns why the build will not search the source, or an empty string.
func (p *Planned) Skips() string { return p.call.skips(p.source) }

// Recipe returns the entry of the recipes file from which the build makes the object of a search.
func (p *Planned) Recipe(o shrink.Options, outcome *shrink.Outcome) recipes.Recipe {
	c := p.call
	c.compiler.clang = o.Clang
	u := &unit{call: c, options: o.Options}
	u.key = c.key(c.project.abs(p.source.Value()), c.keyOptions(p.source))
	r := u.recipeOf(outcome)
	if outcome.Search == "" {
		r.Unsearched = outcome.Reason
	}
	switch {
	case outcome.Disturbed:
	case o.Search == shrink.NoSearch:
		r.Proposed = true
	default:
		r.Seconds, r.Evals = o.Budget.Seconds(), o.Evals
	}
	return *r
}

// SaveRecipes adds recipes to a file that builds may be writing too. Its time becomes the
// present, so that the next build makes its objects again.
func SaveRecipes(ctx context.Context, path string, found []recipes.Recipe) error {
	release, err := openStore().lock(ctx, path)
	if err != nil {
		return err
	}
	defer release()
	_, err = recipes.PutAll(path, found, time.Now())
	return err
}
