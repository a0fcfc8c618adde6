package report

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/net/html"
)

// sample returns a made-up run in which every text is name.
func sample(name string) *Run {
	return &Run{
		Command: "optimize", Version: "v1", Outcome: Faster, Speedup: 1.41, Seconds: 42,
		Before: Model{
			Path: name + ".onnx", Bytes: 4_600_000, Nodes: 300, LoadSeconds: 0.035, MemoryBytes: 48e6,
			OperatorSeconds: map[string]float64{"Conv": 0.009, name: 0.0038},
		},
		After: Model{
			Path: name + ".opt.onnx", Bytes: 4_710_000, Nodes: 120, LoadSeconds: 0.0301, MemoryBytes: 41e6,
			OperatorSeconds: map[string]float64{"Conv": 0.0091},
		},
		Machine: Machine{CPU: "Some CPU", Runtime: "1.31.1", Build: "git-commit-id=abc1234, build type=Release", Provider: "cpu", Threads: 1},
		Timings: []Timing{
			{
				Sizes: name + "=1x3x640x640", Before: 0.0128, After: 0.0091, Speedup: 1.41, Low: 1.38, High: 1.44,
				BeforeSamples: []float64{0.0127, 0.0128, 0.013}, AfterSamples: []float64{0.009, 0.0091, 0.0093},
			},
			{Sizes: name + "=2x3x32x32", Before: 0.0005, After: 0.0004, Speedup: 1.25, Low: 1.2, High: 1.3},
		},
		SizesChosen: true,
		Verification: &Verification{
			Inputs: 8, Shapes: []string{name + "=1x3x640x640", name + "=2x3x32x32"}, Outputs: 1, Tensors: 41,
			Largest: Difference{Relative: 2.1e-6, Tensor: name, Input: name}, LargestInner: Difference{Relative: 1e-5, Tensor: name},
			Branches: []Branch{{If: name, Side: "then", Exercised: true}, {If: name, Side: "else"}},
		},
		FrozenInputs: []string{name, "w"},
		Rules: []Rule{
			{"clean-up", 1, 0.02, false}, {"constant-to-initializer", 290, 0, true}, {"drop-identity", 2, 0, true},
			{"fold-scale", 41, 0.05, false}, {"recognize-hard-swish", 24, 0.25, false}, {"pad-channels", 1, -0.01, false},
		},
		Search: &Search{Name: "greedy", Evals: 3, Seconds: 30, Stopped: "no move is left", Curve: []Point{
			{Eval: 1, Cost: 0.9}, {Eval: 3, Cost: 0.71, Move: name},
		}},
	}
}

func text(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestSummaryOfAGain(t *testing.T) {
	const want = `det.onnx → det.opt.onnx   1.41× faster (12.8 ms → 9.10 ms, 95% interval 1.38–1.44)
  measured on ONNX Runtime 1.31.1 (build abc1234), Some CPU, 1 thread, det=1x3x640x640 (a guess; set it with --shape)
  at det=2x3x32x32: 1.25× (500 µs → 400 µs, 95% interval 1.20–1.30)
  outputs match on 8 inputs and 2 shapes (largest difference 2e-6 of the output's range); 41 rewritten tensors checked too
  1 of 2 If branches not exercised: else of "det"
  froze 2 weights that the model listed as inputs (--keep-inputs leaves them overridable)
  24 × recognize-hard-swish, 41 × fold-scale, 1 × pad-channels; 292 clean-ups
  file 4.60 MB → 4.71 MB, load 35.0 ms → 30.1 ms, memory 48.0 MB → 41.0 MB
  greedy search stopped after 3 candidates in 30.0 s: no move is left
`
	if got := text(t, sample("det").WriteSummary); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOtherOutcomesClaimNoGain(t *testing.T) {
	for _, c := range []struct {
		command string
		outcome Outcome
		want    string
	}{
		{"optimize", NoGain, "no gain, so the original is kept"},
		{"optimize", NoGain, "best candidate at m=1x3x640x640"},
		{"optimize", Untimed, "only exact clean-ups were applied"},
		{"compare", NoGain, "no difference in speed beyond noise (12.8 ms"},
		{"compare", Slower, "slower, 0.80× the speed\n"},
		{"compare", Different, "the models differ"},
	} {
		r := sample("m")
		r.Command, r.Outcome, r.Speedup = c.command, c.outcome, 1
		r.Timings[1].Speedup = 0.8
		summary, page := text(t, r.WriteSummary), text(t, r.WriteHTML)
		if !strings.Contains(summary, c.want) || strings.Contains(summary+page, "× faster") {
			t.Errorf("%s, %s: want %q and no claim of a gain in\n%s", c.command, c.outcome, c.want, summary)
		}
	}
}

func TestEmptyRun(t *testing.T) {
	r := &Run{}
	text(t, r.WriteSummary)
	text(t, r.WriteHTML)
	if got := text(t, r.WriteJSON); strings.Contains(got, "null") {
		t.Errorf("a list is null:\n%s", got)
	}
}

func TestNumbersThatAreNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		r := sample("m")
		r.Recipe = &Recipe{Applied: 2}
		r.Timings[0].High, r.Timings[0].AfterSamples[0], r.Rules[0].Saved = bad, bad, bad
		r.Search.Curve[0].Cost, r.Verification.Largest.Relative, r.Before.OperatorSeconds["Conv"] = bad, bad, bad
		var got struct {
			Speedup float64
			Recipe  map[string]any
		}
		if err := json.Unmarshal([]byte(text(t, r.WriteJSON)), &got); err != nil {
			t.Fatal(err)
		}
		if got.Speedup != 1.41 || got.Recipe["applied"] != 2.0 || got.Recipe["skipped"] != 0.0 {
			t.Errorf("got %+v", got)
		}
		if page := text(t, r.WriteHTML); strings.Contains(page, "NaN") {
			t.Errorf("%v reaches the page as NaN", bad)
		}
		if high := r.Timings[0].High; !math.IsNaN(high) && !math.IsInf(high, 0) {
			t.Error("writing changed the run")
		}
	}
}

// outline parses a page as a browser does, and returns its elements with their attributes, and its text.
func outline(t *testing.T, r *Run) (elements []string, words string) {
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

func TestHostileNamesStayText(t *testing.T) {
	named := func(name string) *Run {
		r := sample(name)
		r.Reason, r.Notes, r.Verification.Notes, r.Recipe = name, []string{name}, []string{name}, &Recipe{Path: name}
		r.Machine.CPU, r.Machine.Library, r.Rules[0].Name, r.Search.Stopped = name, name, name, name
		return r
	}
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

func TestPageIsSelfContained(t *testing.T) {
	elements, words := outline(t, sample("m"))
	plots := 0
	for _, e := range elements {
		if strings.HasPrefix(e, "svg ") {
			plots++
		}
		if strings.HasPrefix(e, "script") || strings.Contains(e, " src=") || strings.Contains(e, "href=") || strings.Contains(e, "Zgotmpl") {
			t.Errorf("the page has <%s>", e)
		}
	}
	if plots != 2 {
		t.Errorf("got %d plots, want the samples and the search curve", plots)
	}
	for _, want := range []string{"Time by operator", "recognize-hard-swish", "−25.0%", "not exercised", "4.71 MB", "30.1 ms", "41.0 MB"} {
		if !strings.Contains(words, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{duration(0.0009996), "1.00 ms"}, {duration(4.5e-6), "4.50 µs"}, {duration(1234), "1234 s"},
		{roundDuration(0.01), "10 ms"}, {roundDuration(0.1), "100 ms"}, {roundDuration(0.0015), "1.5 ms"},
		{ByteSize(999), "999 B"}, {ByteSize(2_500_000_000), "2.50 GB"},
		{share(3.4e-12), "3e-12"}, {share(0.25), "0.25"}, {percent(-0.0001), "0%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
