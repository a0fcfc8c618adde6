package report

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/net/html"
)

type evidence interface {
	WriteSummary(io.Writer) error
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
}

func text(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// outline parses a page as a browser does, and returns its elements with their attributes, and its text.
func outline(t *testing.T, r evidence) (elements []string, words string) {
	t.Helper()
	document, err := html.Parse(strings.NewReader(text(t, r.WriteHTML)))
	if err != nil {
		t.Fatal(err)
	}
	for n := range document.Descendants() {
		if n.Type == html.TextNode {
			words += n.Data
			continue
		}
		element := n.Data
		for _, a := range n.Attr {
			element += " " + a.Key + "=" + a.Val
		}
		elements = append(elements, element)
	}
	return elements, words
}

func TestEmptyRun(t *testing.T) {
	for _, r := range []evidence{&Speed{}, &Size{}} {
		text(t, r.WriteSummary)
		text(t, r.WriteHTML)
		if got := text(t, r.WriteJSON); strings.Contains(got, "null") {
			t.Errorf("a list is null:\n%s", got)
		}
	}
}

func TestHostileNamesStayText(t *testing.T) {
	namesStayText(t, func(name string) evidence {
		r := sample(name)
		r.Reason, r.Notes, r.Verification.Notes, r.Recipe = name, []string{name}, []string{name}, &Recipe{Path: name}
		r.Machine.CPU, r.Machine.Library, r.Rules[0].Name, r.Search.Stopped = name, name, name, name
		return r
	})
	namesStayText(t, func(name string) evidence {
		r := sizeSample(name)
		r.Reason, r.Notes, r.Recipe, r.Warnings, r.CheckCommand = name, []string{name}, &Recipe{Path: name}, "a warning", name
		r.Compiler = Compiler{Path: name, Version: name, Build: name, Library: name, Machine: name, Flags: []string{name}}
		r.Checks, r.Moves[0].Name, r.Moves[0].Arg = []string{name}, name, name
		return r
	})
}

func namesStayText(t *testing.T, named func(string) evidence) {
	control := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	harmless, _ := outline(t, named("x"))
	lines := strings.Count(text(t, named("x").WriteSummary), "\n")
	for name, shown := range map[string]string{
		`</title><script>alert(1)</script>`: `</title><script>alert(1)</script>`,
		`"><img src=x onerror=alert(1)>`:    `"><img src=x onerror=alert(1)>`,
		`</svg><!-- {{.}} &amp; %s`:         `</svg><!-- {{.}} &amp; %s`,
		"a\x1b[2J\r\n\u009bb":               `a\x1b[2J\r\n\u009bb`,
		"\u202egnp.\xff\x00":                `\u202egnp.\xff\x00`,
		"入力 é":                              "入力 é",
	} {
		r := named(name)
		elements, words := outline(t, r)
		if !slices.Equal(elements, harmless) {
			t.Errorf("%q changes the page's elements", name)
		}
		summary := text(t, r.WriteSummary)
		for _, got := range []string{words, summary} {
			if !strings.Contains(got, shown) || strings.ContainsFunc(got, control) {
				t.Errorf("%q is not shown as %s throughout", name, shown)
			}
		}
		if strings.Count(summary, "\n") != lines {
			t.Errorf("%q adds lines to the summary", name)
		}
	}
}

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{roundDuration(0.01), "10 ms"}, {roundDuration(0.1), "100 ms"}, {roundDuration(0.0015), "1.5 ms"},
		{share(3.4e-12), "3e-12"}, {share(0.25), "0.25"}, {percent(-0.0001), "0%"},
		{signed(-1000), "−1,000"}, {signed(8), "+8"}, {signed(0), "0"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
