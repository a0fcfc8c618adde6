package argv

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/burnish-rl/burnish/internal/llvm/response"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		line                        string
		goal                        Goal
		sources, output, level, odd string
	}{
		{"-c a.c -Os -O2", Compile, "a.c", "", "2", ""},
		{"-Oz a.c b.o -lm -oprog", Link, "a.c", "prog", "z", ""},
		{"-include x.c -MT y.c -isystem z.c -Xlinker w.c -c a.cc --output=a.o", Compile, "a.cc", "a.o", "0", ""},
		{"-x c a.txt -xnone b.txt c.S -O", Link, "a.txt c.S", "", "1", ""},
		{"-c -E a.c", Preprocess, "a.c", "", "0", ""},
		{"-MD -MF -E -c a.c", Compile, "a.c", "", "0", ""},
		{"-c -emit-llvm a.c", OtherOutput, "a.c", "", "0", ""},
		{"-v", Query, "", "", "0", "-v"},
		{"-Wl,--version", Link, "", "", "0", ""},
		{"-print-file-name=libc.a a.o", Query, "", "", "0", ""},
		{"-c a.c -ftime-trace=x", Compile, "a.c", "", "0", "-ftime-trace"},
		{"-c a.c -Xclang -include-pch -Xclang x.pch", Compile, "a.c", "", "0", ""},
		{"-c a.c -Xclang -load -Xclang x.so", Compile, "a.c", "", "0", "-Xclang -load"},
		{"-c a.c -Wp,-MD,a.d,-MT,x", Compile, "a.c", "", "0", "-Wp,-M"},
		{"-c a.c -I", Compile, "a.c", "", "0", "-I with no value"},
	} {
		words := strings.Fields(c.line)
		got := Parse(words)
		if sources := strings.Join(Words(got.Sources()), " "); got.Goal != c.goal || sources != c.sources || got.Output != c.output || got.Level() != c.level || got.Odd != c.odd {
			t.Errorf("%s: got goal %d, sources %q, output %q, level %q, odd %q", c.line, got.Goal, sources, got.Output, got.Level(), got.Odd)
		}
		if !slices.Equal(Words(got.Args), words) {
			t.Errorf("%s: came back as %q", c.line, Words(got.Args))
		}
	}
}

func TestLinkerValue(t *testing.T) {
	for _, line := range []string{"-Wl,-Map=x.map", "-Wl,--gc-sections,--Map,x.map", "-Wl,-Map=old -Xlinker -Map -Xlinker x.map", "-Wl,-Map -Wl,x.map"} {
		if got := Parse(strings.Fields(line)).LinkerValue("Map"); got != "x.map" {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestExpand(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a": "\ufeff-c 'x y'\r\n@b \"\" a\\ b", "b": `-D"S=\"t\""`, "loop": "@loop", "wide": "\xff\xfe-\x00c\x00"} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Expand([]string{"@a", "@missing"})
	if want := []string{"-c", "x y", `-DS="t"`, "a b", "@missing"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"@loop", "@wide", "@."} {
		if got, err := Expand([]string{bad}); err == nil {
			t.Errorf("%s: got %q", bad, got)
		}
	}
}

func TestResponseKeepsAnyWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`[ \t\n"'\\aé]+`)).Draw(t, "words")
		if got := response.Split(string(Response(words))); !slices.Equal(got, words) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAddPrerequisites(t *testing.T) {
	got := AddPrerequisites([]byte("a.o: a.c \\\n  a.h\n\na.h:\n"), []string{"/my $dir/#r.json"})
	if want := "a.o: a.c \\\n  a.h \\\n  /my\\ $$dir/\\#r.json\n\na.h:\n\n/my\\ $$dir/\\#r.json:\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}
