package cc

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/cc/recipes"
)

// When ccache stands in front, it answers without asking burnish unless something that it
// hashes has changed. It hashes the preprocessed source, and each file that its line markers
// name. So burnish adds markers, which no compiler minds, for all else that decides an object.

// timeMacro in an included file makes ccache preprocess on every call. Its direct
// mode would miss a setting that comes from the environment.
const timeMacro = "__TIME__ "

func (c *call) underCcache() bool { return c.build.Parent == "ccache" || c.build.Parent == "sccache" }

// restamp keeps ccache from reusing what it has for a source. That is due when a result must
// not be cached, and when burnish has more to do for the source than to make the same object.
func (c *call) restamp(source string) {
	if _, err := os.Stat(c.store.path(stamps, digest(source))); source != "" && (err == nil || c.underCcache()) {
		c.store.put(timeMacro+rand.Text(), stamps, digest(source))
	}
}

func (c *call) preprocessForCcache() error {
	sources := c.Sources()
	if len(sources) != 1 || c.compiler.clang == nil || c.skips(sources[0]) != "" || c.Has("-M -MM") || isStream(sources[0].Value()) || sources[0].Value() == "-" {
		return errDelegated
	}
	return c.work(func(ctx context.Context) error {
		out, err := c.clang(ctx, c.compiler.mode, c.given, c.displayOptions())
		if err != nil {
			return errDelegated
		}
		markers := c.markers(c.project.abs(sources[0].Value()))
		if c.Output == "" || c.Output == "-" {
			_, err = os.Stdout.Write(append(out.Stdout, markers...))
		} else {
			err = appendTo(c.Output, markers)
		}
		if err != nil {
			return refused{err}
		}
		_, _ = os.Stderr.Write(out.Stderr) // clang does not check either
		return nil
	})
}

func (c *call) markers(source string) string {
	stamp := "locked"
	if !c.settings.Locked {
		stamp = digest(source)
	}
	// The store's get would touch the file, and ccache keeps nothing that a fresh file has gone into.
	if _, err := os.Stat(c.store.path(stamps, stamp)); err != nil {
		c.store.put(timeMacro, stamps, stamp)
	}
	data, _ := os.ReadFile(c.store.path(stamps, stamp))

	s, name := c.settings, c.project.name(source)
	own := slices.DeleteFunc(slices.Clone(c.recipes.Recipes), func(r recipes.Recipe) bool { return r.Source != name })
	u := c.newUnit(c.recordOf(c.Sources()[0]), s.Budget)
	state := []any{data, own, s.Locked, s.Recipes != "", s.Variant, s.Seed, s.Check, s.Learn, u.effort, u.limits(), c.compiler.clang.Build, c.compiler.clang.Library}
	if !s.Locked {
		state = append(state, contentOf(s.Maps), c.policy.id())
	}

	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	text := fmt.Sprintf("\n# 1 \"<burnish %s>\"\n", digest(state...))
	for _, file := range append(c.ownFiles(), c.store.path(stamps, stamp)) {
		if _, err := os.Stat(file); err == nil && !strings.ContainsAny(file, "\"\n") { // ccache ends a name at any quote
			text += fmt.Sprintf("# 1 \"%s\"\n", quote(file))
		}
	}
	return text
}

func appendTo(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err := f.WriteString(text); err != nil {
		_ = f.Close() // the first error is the cause
		return err
	}
	return f.Close()
}
