package doctest

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const source = "# `burnish cc`: the cache\n## Limits\n## Limits\n" +
		"| `--a` | `--b` [x](y.md#z) |\n| --- | --- |\n\n" +
		"<!-- given: touch a -->\n<!-- not run: slow -->\n```sh\nfor f in a b; do\n  bin/burnish eval \"$f\" --env 'x y' | cat\ndone\n```\n\n```text\nplain\n```\n"
	page, err := parse("page.md", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	calls, err := page.Blocks[0].Calls()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]any{
		{slices.Sorted(maps.Keys(page.Anchors)), []string{"burnish-cc-the-cache", "limits", "limits-1"}},
		{page.Keys, []Key{{Span{"--a", 4}, "--a"}}},
		{page.Links, []Span{{"y.md#z", 4}}},
		{page.Blocks[0].Given, []string{"touch a"}},
		{page.Blocks[0].NotRun, "slow"},
		{page.Blocks[1], Block{Span: Span{"plain\n", 16}, Language: "text"}},
		{calls, []Call{{[]string{"burnish", "eval", Unknown, "--env", "x y"}, 11}, {[]string{"cat"}, 11}}},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
	for _, wrong := range []string{"<!-- not ran: slow -->\n```sh\nx\n```\n", "<!-- not run: slow -->\nText.\n"} {
		if _, err := parse("page.md", []byte(wrong)); err == nil {
			t.Errorf("%q was accepted", wrong)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := Pages(t)
	anchors := map[string]map[string]bool{}
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			if strings.Contains(link.Text, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link.Text, "#")
			if file == "" {
				file = path.Base(page.Path)
			}
			file = path.Join(path.Dir(page.Path), file)
			if _, err := fs.Stat(os.DirFS(Root()), file); err != nil {
				t.Errorf("%s:%d: there is no %s", page.Path, link.Line, file)
			} else if anchor != "" && !anchors[file][anchor] {
				t.Errorf("%s:%d: %s has no heading #%s", page.Path, link.Line, file, anchor)
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	listed := map[string]bool{"README.md": true, "docs/README.md": true}
	for _, link := range Read(t, "docs/README.md").Links {
		listed[path.Join("docs", link.Text)] = true
	}
	for _, page := range Pages(t) {
		if !listed[page.Path] {
			t.Errorf("docs/README.md does not list %s", page.Path)
		}
	}
}

// In the table of packages, the first name of a row is a path. A later one is that too, or lies
// beside or within the first. "/…" stands for all that lies below.
func TestArchitectureListsEveryPackage(t *testing.T) {
	page := Read(t, "docs/architecture.md")
	from := strings.Count(page.Text[:strings.Index(page.Text, "\n## Packages")], "\n")
	to := strings.Count(page.Text[:strings.Index(page.Text, "\n## Decisions")], "\n")
	listed, whole := map[string]bool{}, []string{}
	var first Span
	for _, key := range page.Keys {
		if key.Line < from || key.Line > to {
			continue
		}
		name, below := strings.CutSuffix(key.Text, "/…")
		places := []string{path.Join(path.Dir(first.Text), name), path.Join(first.Text, name), name}
		if key.Line != first.Line {
			first, places = Span{name, key.Line}, []string{name}
		}
		if name == "burnish" {
			places = []string{"."}
		}
		i := slices.IndexFunc(places, func(place string) bool {
			info, err := os.Stat(filepath.Join(Root(), place))
			return err == nil && info.IsDir()
		})
		if i < 0 {
			t.Errorf("%s:%d: there is no package %s", page.Path, key.Line, name)
		} else if listed[places[i]] = true; below {
			whole = append(whole, places[i]+"/")
		}
	}
	for _, top := range []string{"cmd", "env", "episode", "internal", "target"} {
		err := fs.WalkDir(os.DirFS(Root()), top, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "testdata" {
				return fs.SkipDir
			}
			folder := path.Dir(file)
			if strings.HasSuffix(file, ".go") && !listed[folder] && !slices.ContainsFunc(whole, func(above string) bool { return strings.HasPrefix(folder, above) }) {
				listed[folder] = true
				t.Errorf("%s does not list %s", page.Path, folder)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
