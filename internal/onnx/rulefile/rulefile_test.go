package rulefile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my.rules")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	data, err := os.ReadFile("../../../testdata/formats/0.1.0/rules-v1/two.rules")
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "UTF-16": utf16, "no last line end": strings.TrimSpace(text),
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
		"tabs": strings.ReplaceAll(text, " ", "\t "), "no-break spaces": strings.ReplaceAll(text, " ", "\u00a0"),
		"a Latin-1 comment": strings.Replace(text, "#", "# caf\xe9", 1),
	} {
		entries, err := Read(write(t, variant))
		if err != nil || len(entries) != 2 || Refusal(entries) != nil {
			t.Errorf("%s: got %+v and %v", name, entries, err)
		} else if e := entries[1]; e.Line != 5 || e.Law.String() != "tenth: (Div ?x 10) => (Mul ?x 0.1) if rank(?x) >= 1" {
			t.Errorf("%s: line %d is %s", name, e.Line, e.Law)
		}
	}
}

func TestFilesThatAreRefusedWhole(t *testing.T) {
	for path, want := range map[string]string{
		"":                           "is empty",
		"absent.rules":               "cannot be read",
		t.TempDir():                  "cannot be read",
		write(t, "\x08\x07\x00\x12"): "no rule file",
		write(t, "\nversion 2\n"):    "my.rules:2: the rules have version 2",
	} {
		if _, err := Read(path); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestVerdictsAreRememberedByContent(t *testing.T) {
	library := orttest.Library(t)
	t.Setenv(home.Env, t.TempDir())
	verify := func(line string, o Options) error {
		entries, _ := Parse("my.rules", []byte(line))
		return errors.Join(Verify(t.Context(), entries, o), Refusal(entries))
	}
	if err := verify("a: (Div ?x 4) => (Mul ?x 0.25)", Options{Library: library}); err != nil {
		t.Fatal(err)
	}
	noRuntime := Options{Library: "absent"}
	if err := verify("renamed:  (Div ?x 4)  =>  (Mul ?x 0.25)", noRuntime); err != nil {
		t.Errorf("a rule that has passed was verified again: %v", err)
	}
	if err := verify("a: (Div ?x 4) => (Mul ?x 0.26)", Options{Library: library}); err == nil || !strings.Contains(err.Error(), "unsound") {
		t.Errorf("an edited rule kept its verdict: %v", err)
	}
	if noRuntime.Afresh = true; verify("a: (Div ?x 4) => (Mul ?x 0.25)", noRuntime) == nil {
		t.Error("Afresh trusted the cache")
	}
}
