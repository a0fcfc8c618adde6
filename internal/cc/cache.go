package cc

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/shrink"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/target"
)

// result is a search's outcome in the cache. Its recipe serves any source that preprocesses alike, since a replay
// is checked by its fingerprint. Its object also depends on paths, columns and comments, and serves only while Exact holds.
type result struct {
	Recipe recipes.Recipe
	Checks []string

	Exact               string
	Object, Diagnostics []byte
	// Sum is a digest of the object and the diagnostics.
	Sum string
}

// snapshot is what a unit is compiled from.
type snapshot struct {
	// key names the tokens, the flags, the settings and the tools. exact is empty when it cannot be known.
	key, exact string
	// files lists all that is read, and content is a digest of them.
	files   []string
	content string
}

func (s *snapshot) changed() bool { return s != nil && s.content != contentOf(s.files) }

func contentOf(files []string) string {
	var sums []any
	for _, file := range files {
		if !isStream(file) {
			data, _ := os.ReadFile(file) // a #line may name a file that does not exist
			sums = append(sums, digest(data))
		}
	}
	return digest(sums...)
}

// snapshot preprocesses the source, which also writes its dependency file.
func (u *unit) snapshot(ctx context.Context, start []target.Move) (*snapshot, error) {
	text, err := os.ReadFile(u.options.Input)
	if err != nil {
		return nil, passed{reason: reasonFailed}
	}
	if !u.preprocessed {
		out, err := u.clang(ctx, u.options.Flags, u.options.OnceFlags, []string{"-Qunused-arguments", "-E", u.options.Input})
		if err != nil {
			return nil, err
		}
		text = out.Stdout
	}
	tokens, files := text, []string{}
	if !u.options.WholeProgram {
		tokens, files = withoutMarkers(text)
	}
	var code []string
	for _, a := range u.code {
		code = append(code, u.project.portable(a))
	}
	named, clang := u.namedFiles(), u.options.Clang
	tools := []any{version.String(), clang.Build, clang.Triple, clang.Library}
	if info, err := os.Stat(clang.Path); err == nil {
		tools = append(tools, info.Size(), info.ModTime().UnixNano())
	}
	s := &snapshot{files: slices.Concat(files, named, []string{u.options.Input})}
	s.content = contentOf(s.files)
	s.key = digest(tokens, code, u.compiler.cxx, filepath.Ext(u.options.Input), contentOf(named), tools,
		u.effort, u.policy.id(), u.settings.Seed, u.limits(), u.options.Exclude, u.settings.Check, append([]target.Move{}, start...))
	// The assembler reads files that the preprocessor does not list.
	if !u.options.WholeProgram && !bytes.Contains(text, []byte(".incbin")) && !bytes.Contains(text, []byte(".include")) {
		s.exact = digest(text, s.content, u.options.Input, u.options.Flags, u.display, u.project.dir, os.Getenv("PWD"))
	}
	return s, nil
}

// withoutMarkers drops the line markers, indentation and empty lines of preprocessed text, and lists the files that the markers name.
func withoutMarkers(text []byte) (tokens []byte, files []string) {
	for line := range bytes.Lines(text) {
		rest, marked := bytes.CutPrefix(line, []byte("# "))
		open, end := bytes.IndexByte(rest, '"'), bytes.LastIndexByte(rest, '"')
		if marked && 0 < open && open < end && '0' <= rest[0] && rest[0] <= '9' {
			if file, err := strconv.Unquote(string(rest[open : end+1])); err == nil {
				files = append(files, file)
			}
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			tokens = append(append(tokens, line...), '\n')
		}
	}
	slices.Sort(files)
	return tokens, slices.Compact(files)
}

// namedFiles lists the files that options name, such as a profile, an ignore list or a
// plug-in, and the configuration files that clang reads unasked.
func (u *unit) namedFiles() []string {
	files, _ := filepath.Glob(filepath.Join(u.options.Clang.Dir, "*.cfg"))
	for _, a := range u.code {
		value := a.Value()
		if len(a.Words) == 1 {
			_, value, _ = strings.Cut(value, "=")
		}
		if a.Is("-fprofile-use -fprofile-use=* -fprofile-instr-use -fprofile-instr-use=*") {
			files = append(files, filepath.Join(value, "default.profdata"))
		}
		if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() {
			files = append(files, value)
		}
	}
	return files
}

// cacheKey keeps a result that relies on a link to the project of that link.
func (u *unit) cacheKey(linked bool) string {
	if linked && !u.options.WholeProgram {
		return digest(u.source.key, u.id())
	}
	return u.source.key
}

// fromCache returns shrink.ErrChanged unless the cache has a settled result. One that
// is not, because a link has told more since, becomes the start of the search.
func (u *unit) fromCache(ctx context.Context, start *recipes.Recipe) (*recipes.Recipe, error) {
	var r result
	linked := u.use != nil || start.Linked
	if !u.settings.Cache || !u.store.get(&r, results, u.cacheKey(linked)) && !u.store.get(&r, results, u.cacheKey(false)) {
		return nil, shrink.ErrChanged
	}
	if !u.settled(r.Recipe) {
		*start = r.Recipe
		return nil, shrink.ErrChanged
	}
	if r.Exact == "" || r.Exact != u.source.exact || r.Sum != digest(r.Object, r.Diagnostics) {
		if err := u.replay(ctx, []recipes.Recipe{r.Recipe}); err != nil {
			*start = r.Recipe
			return nil, err
		}
		r.Object, r.Diagnostics = u.object, u.diagnostics
		defer u.toCache(r.Recipe)
	}
	u.take(build.Cached, r.Recipe, r.Object, r.Diagnostics, r.Checks)
	return &r.Recipe, nil
}

func (u *unit) toCache(found recipes.Recipe) {
	if !u.settings.Cache || u.source.changed() {
		return
	}
	r := result{Recipe: found, Checks: u.record.Checks, Exact: u.source.exact}
	if r.Exact != "" {
		r.Object, r.Diagnostics, r.Sum = u.object, u.diagnostics, digest(u.object, u.diagnostics)
	}
	u.store.put(r, results, u.cacheKey(found.Linked))
}
