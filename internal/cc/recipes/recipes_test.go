package recipes

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/target"
)

const twoRecipes = `{
  "version": 1,
  "recipes": [
    {
      "source": "<build>/a.c",
      "flags": "f",
      "clang": "19.1.7",
      "fingerprint": "x",
      "evals": 5,
      "before": 10,
      "after": 9,
      "linked": true,
      "unused": [
        "spare"
      ],
      "moves": [
        {"name":"inline","site":"f>g"},
        {"name":"outline"}
      ]
    },
    {
      "source": "b.c",
      "flags": "f",
      "macros": "m",
      "clang": "",
      "fingerprint": "",
      "before": 0,
      "after": 0,
      "moves": []
    }
  ]
}
`

func TestPutWritesInOneOrder(t *testing.T) {
	path, started := filepath.Join(t.TempDir(), "recipes.json"), time.Now().Add(-time.Hour).Truncate(time.Second)
	a := Recipe{
		Key: Key{Source: "<build>/a.c", Flags: "f"}, Clang: "19.1.7", Fingerprint: "x", Effort: Effort{Evals: 5}, Before: 10, After: 9,
		Linked: true, Unused: []string{"spare"}, Moves: []target.Move{{Name: "inline", Site: "f>g"}, {Name: "outline"}},
	}
	for i, r := range []Recipe{{Key: Key{"b.c", "f", "m"}}, {Key: a.Key}, a, a} {
		if changed, err := Put(path, r, started); err != nil || changed != (i < 3) {
			t.Fatalf("recipe %d: got %v, %v", i, changed, err)
		}
	}
	if text, _ := os.ReadFile(path); string(text) != twoRecipes {
		t.Errorf("got\n%s", text)
	}
	if info, _ := os.Stat(path); !info.ModTime().Equal(started) {
		t.Errorf("the file's time is %v", info.ModTime())
	}
	if f, err := Read(path); err != nil || !reflect.DeepEqual(f.Near(a.Key), []Recipe{a}) {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestUnusableFilesStayAsTheyAre(t *testing.T) {
	edited := func(old, text string) string { return strings.Replace(twoRecipes, old, text, 1) }
	for text, want := range map[string]string{
		`{"recipes": {"new": "form"}, "extra": 1, "version": 2}`: "upgrade burnish",
		`{"version": 1, "target": "llvm", "moves": []}`:          `no field "target"`,
		`{"version": 1}`:                                              `needs "version" and "recipes"`,
		twoRecipes[:200]:                                              "the file ends too soon",
		twoRecipes + twoRecipes:                                       "more after the end",
		edited(`"site"`, `"sight"`):                                   `line 17: a recipes file has no field "sight"`,
		edited(`"name":"outline"`, ``):                                `has no "name"`,
		edited(`10`, `"10"`):                                          "line 10: ",
		edited(`"outline"}`, `"outline"},`):                           "line 19: this is not JSON",
		edited(`      "after"`, "<<<<<<< HEAD\n\"after\""):            "line 11: a merge conflict",
		strings.Replace(edited(`<build>/a.c`, `b.c`), `"m"`, `""`, 1): "two recipes for b.c",
	} {
		path := filepath.Join(t.TempDir(), "recipes.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := Put(path, Recipe{Key: Key{Source: "c.c", Flags: "f"}}, time.Now())
		if after, _ := os.ReadFile(path); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		had, asked Effort
		want       bool
	}{
		{Effort{Seconds: 10}, Effort{Seconds: 10}, true},
		{Effort{Seconds: 10}, Effort{Seconds: 5, Evals: 100}, true},
		{Effort{Seconds: 10}, Effort{Seconds: 60}, false},
		{Effort{Seconds: 10}, Effort{Evals: 100}, false},
		{Effort{Seconds: 10, Evals: 100}, Effort{Seconds: 10}, false},
		{Effort{Evals: 100}, Effort{Evals: 50}, true},
		{Effort{}, Effort{Seconds: 1, Evals: 1}, false},
		{Effort{Evals: 4}, Effort{Proposed: true}, true},
		{Effort{}, Effort{Proposed: true}, false},
		{Effort{Proposed: true}, Effort{Evals: 1}, false},
	} {
		if got := c.had.Covers(c.asked); got != c.want {
			t.Errorf("%v covers %v: got %v", c.had, c.asked, got)
		}
	}
}

func TestStoredRecipesAreStillRead(t *testing.T) {
	f, err := Read("../../../testdata/formats/0.1.0/build_recipes-v1/burnish.recipes.json")
	want := &File{Version: 1, Recipes: []Recipe{{
		Key: Key{Source: "sum.c", Flags: "66317d5b7415"}, Clang: "19.1.7", Fingerprint: "a584ae369a61885cb486aa82cdeeaecb",
		Effort: Effort{Evals: 4}, Before: 48, After: 46,
		Moves: []target.Move{
			{Name: "saved-register-cost", Arg: "5000"}, {Name: "strength-reduction", Arg: "off"}, {Name: "frame-pointer", Arg: "none"},
			{Name: "machine-licm", Arg: "off"}, {Name: "pre", Arg: "off"}, {Name: "load-pre", Arg: "off"}, {Name: "outline", Arg: "16"},
		},
	}}}
	if err != nil || !reflect.DeepEqual(f, want) {
		t.Errorf("got %+v and %v", f, err)
	}
}
