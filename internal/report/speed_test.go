package report

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

// sample returns a made-up run in which every text is name.
func sample(name string) *Speed {
	return &Speed{
		Run: Run{Command: "optimize", Version: "v1", Outcome: Faster, Seconds: 42, Search: &Search{Name: "greedy", Evals: 3, Seconds: 30, Stopped: "no move is left", Curve: []Point{
			{Eval: 1, Cost: 0.9}, {Eval: 3, Cost: 0.71, Move: name},
		}}},
		Speedup: 1.41,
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
	}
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

func TestOnlyAWideIntervalIsCalledNoisy(t *testing.T) {
	for high, want := range map[float64]bool{1.03: false, 3.58: true} {
		r := sample("m")
		r.Outcome, r.Timings = NoGain, r.Timings[:1]
		r.Timings[0].Low, r.Timings[0].High = 0.95, high
		if got := strings.Contains(text(t, r.WriteSummary), "too noisy to tell"); got != want {
			t.Errorf("an interval from 0.95 to %v: the note is there: %v", high, got)
		}
	}
}
