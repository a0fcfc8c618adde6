package cc

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/cc/build"
	"github.com/burnish-rl/burnish/internal/cc/recipes"
	"github.com/burnish-rl/burnish/internal/cc/settings"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// buildFolder stands for the folder that a generator such as CMake was told to build in.
const buildFolder = "<build>"

// project gives files the names that they have in every checkout. Its paths hold no symbolic link.
type project struct {
	// dir is the working folder, and out the build folder, if that is not the root or above it.
	dir, root, out string
}

func locateProject(b *build.Build, inputs []argv.Arg) (project, *settings.Settings, error) {
	dir, err := os.Getwd()
	if err != nil {
		return project{}, nil, err
	}
	return locateProjectFrom(dir, b.Dir, inputs)
}

// locateProjectFrom takes the working folders of the compiler and of the build tool.
func locateProjectFrom(dir, top string, inputs []argv.Arg) (project, *settings.Settings, error) {
	p := project{dir: resolved(dir)}
	p.out = settings.Above(p.dir, "CMakeCache.txt", "build.ninja", "config.status")
	sources := cmakeSources(p.out)
	places := []string{p.dir}
	if sources != "" {
		places = append(places, sources)
	} else if len(inputs) > 0 {
		places = append(places, filepath.Dir(p.abs(inputs[0].Value())))
	}
	s, err := settings.Load(settings.Find(places...), cmp.Or(sources, top, p.dir))
	if err != nil {
		return p, nil, err
	}
	if p.root = resolved(cmp.Or(s.Root, s.Base)); build.Within(p.out, p.root) {
		p.out = ""
	}
	return p, s, nil
}

// cmakeSources returns the source folder of a CMake build folder, or an empty string.
func cmakeSources(out string) string {
	if out == "" {
		return ""
	}
	cache, _ := os.ReadFile(filepath.Join(out, "CMakeCache.txt"))
	_, rest, _ := strings.Cut(string(cache), "\nCMAKE_HOME_DIRECTORY:INTERNAL=")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}

func resolved(path string) string {
	actual, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return actual
}

// abs follows links only to get into the project, so that a folder linked from within it keeps its name.
func (p project) abs(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Join(p.dir, path)
	}
	path = filepath.Clean(path)
	if p.holds(path) {
		return path
	}
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if actual := resolved(dir); actual == p.root || actual == p.out {
			return actual + path[len(dir):]
		}
	}
	return path
}

func (p project) holds(path string) bool {
	return build.Within(p.root, path) || build.Within(p.out, path)
}

// relative returns the way from the root to a file. It stays absolute if the two have no folder in common.
func (p project) relative(path string) string {
	rel, err := filepath.Rel(p.root, path)
	if err != nil || strings.Count(filepath.ToSlash(rel), "../") >= strings.Count(filepath.ToSlash(p.root), "/") {
		rel = path
	}
	return filepath.ToSlash(rel)
}

// name is what recipes and reports call a file.
func (p project) name(path string) string {
	if build.Within(p.out, path) {
		return buildFolder + filepath.ToSlash(path[len(p.out):])
	}
	return p.relative(path)
}

// portable spells an option as it would be in any checkout, on any machine. Of a path
// outside the project, such as a toolchain's, only the last part is kept.
func (p project) portable(a argv.Arg) string {
	option, value := a.Words[0], a.Value()
	if len(a.Words) == 1 {
		option, value, _ = strings.Cut(option, "=")
		for _, name := range strings.Fields("-D -U -I -F -B -isystem -iquote -idirafter -isysroot -imacros -include") {
			if rest, joined := strings.CutPrefix(a.Words[0], name); joined {
				option, value = name, rest
			}
		}
	}
	switch {
	case option == "-D" || option == "-U":
		if p.out != "" {
			value = strings.ReplaceAll(value, p.out, buildFolder)
		}
		value = strings.ReplaceAll(value, p.root, ".")
	case value != "" && a.Kind == argv.Preprocessor && !a.Is("-Wp,*"), strings.Contains(value, "/"):
		if path := p.abs(value); p.holds(path) {
			value = p.name(path)
		} else {
			value = filepath.Base(path)
		}
	}
	return option + "=" + value
}

// expectedFiles returns how many sources the compilation database lists, or zero if there is none.
func (p project) expectedFiles() int {
	data, _ := os.ReadFile(filepath.Join(cmp.Or(p.out, p.root), "compile_commands.json"))
	return strings.Count(string(data), `"directory"`)
}

// key names the build of a file with these options.
func (c *call) key(path string, options []argv.Arg) recipes.Key {
	machine, _, _ := strings.Cut(c.triple(), "-")
	code, macros := []string{machine, fmt.Sprint(c.compiler.cxx), c.settings.Variant}, []string{}
	for _, a := range options {
		switch a.Kind {
		case argv.Code:
			code = append(code, c.project.portable(a))
		case argv.Preprocessor:
			macros = append(macros, c.project.portable(a))
		}
	}
	key := recipes.Key{Source: strings.ToValidUTF8(c.project.name(path), "?"), Flags: shortDigest(code)}
	if len(macros) > 0 {
		key.Macros = shortDigest(macros)
	}
	return key
}

// digest names values that print as they are: texts, numbers, and lists and structures of them.
func digest(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		if data, raw := value.([]byte); raw {
			value = sha256.Sum256(data)
		}
		_, _ = fmt.Fprintf(hash, "%#v\n", value) // a hash takes everything
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// shortDigest is for the recipes file, so it depends on nothing but the texts.
func shortDigest(texts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:6])
}
