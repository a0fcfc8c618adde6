package corpus

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/fault"
)

// uri is SCHEME://DATASET/PATH?QUERY, or file://PATH?QUERY.
type uri struct {
	file          bool
	dataset, path string
	query         url.Values
}

func hasScheme(name string) bool { return strings.Contains(name, "://") }

func parseURI(name string) (uri, error) {
	scheme, rest, found := strings.Cut(name, "://")
	if !found {
		scheme, rest = "benchmark", name
	}
	if !slices.Contains([]string{"benchmark", "generator", "file"}, scheme) {
		return uri{}, fault.Inputf("%s: programs are named by a path, or by benchmark://, generator:// or file://", name)
	}
	rest, rawQuery, _ := strings.Cut(rest, "?")
	query, err := url.ParseQuery(rawQuery)
	if err == nil {
		rest, err = url.PathUnescape(rest)
	}
	if err != nil {
		return uri{}, fault.Inputf("%s: is not a valid URI: %w; write %% as %%25", name, err)
	}
	if scheme == "file" {
		if filepath.VolumeName(strings.TrimPrefix(rest, "/")) != "" { // as in file:///C:/x.c
			rest = strings.TrimPrefix(rest, "/")
		}
		return uri{file: true, path: filepath.FromSlash(rest), query: query}, nil
	}
	dataset, path, _ := strings.Cut(rest, "/")
	return uri{dataset: dataset, path: path, query: query}, nil
}

// takesOnly refuses a parameter that would have no effect.
func (u uri) takesOnly(name string, keys ...string) error {
	for _, key := range slices.Sorted(maps.Keys(u.query)) {
		if !slices.Contains(keys, key) {
			return fault.Inputf("%s: this takes no parameter %q; remove it", name, key)
		}
	}
	return nil
}

// HasFlags reports whether a name is a URI that holds compiler flags, as the Name of a program that was given some does.
func HasFlags(name string) bool {
	u, err := parseURI(name)
	return err == nil && u.query.Has("flag")
}

// escapePath changes only what would end the path, so that names read as they do in CompilerGym.
func escapePath(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(path, "%", "%25"), "?", "%3F")
}

func fileURI(path string) string {
	return "file:///" + escapePath(strings.TrimPrefix(filepath.ToSlash(path), "/"))
}

func withQuery(name string, query url.Values) string {
	separator := "?"
	if strings.Contains(name, "?") {
		separator = "&"
	}
	return name + separator + strings.ReplaceAll(query.Encode(), "%2F", "/")
}
