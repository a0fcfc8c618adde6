package adapt

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/report"
	"github.com/burnish-rl/burnish/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// searched writes a file, and returns the record of a search on it.
func searched(t *testing.T, path, content string) run {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
	return run{Run: store.Run{ID: store.NewID(), Input: path, Digest: record.DigestOf(path), Steps: 1, Observed: 1}}
}

// anything can search every input again.
type anything struct{ kind }

func (anything) subject(context.Context, store.Run) (subject, *skip) { return object{}, nil }

func divided(t *testing.T, l *ledger, runs []run) (split, *report.Lesson) {
	lesson := &lesson{kind: anything{}, ledger: l, report: &report.Lesson{}}
	s, err := lesson.divide(t.Context(), group(runs))
	check(t, err)
	return s, lesson.report
}

func TestCopiesAndVersionsAreOneInput(t *testing.T) {
	dir := t.TempDir()
	runs := []run{
		searched(t, dir+"/src/a.c", "1"), searched(t, dir+"/src/a.c", "2"), searched(t, dir+"/copy.c", "2"),
		{Run: store.Run{Input: `C:\ci\src\a.c`, Digest: "3", Steps: 1, Observed: 1}},
		searched(t, dir+"/test/a.c", "4"),
		{Run: store.Run{Input: "zoo:bert", Steps: 1, Observed: 1}}, {Run: store.Run{Input: "zoo:vit", Steps: 1, Observed: 1}},
		{Run: store.Run{Input: dir + "/idle.c"}},
	}
	var sizes []int
	for _, in := range group(runs) {
		sizes = append(sizes, len(in.runs))
	}
	if slices.Sort(sizes); !slices.Equal(sizes, []int{1, 1, 1, 4}) {
		t.Errorf("the inputs have %v runs", sizes)
	}
}

// A project grows, its files are edited and copied, and old runs are dropped.
func TestWhatWasTrainedOnIsNeverTestedOn(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	l := &ledger{path: filepath.Join(dir, "inputs.json")}
	var runs []run
	trained := map[string]bool{}
	for round := range 12 {
		for range 10 {
			name, content := fmt.Sprint(r.IntN(10+8*round), ".c"), fmt.Sprint(r.IntN(400))
			runs = slices.Insert(runs[:min(len(runs), 40)], 0, searched(t, filepath.Join(dir, name), content))
		}
		s, _ := divided(t, l, runs)
		check(t, l.note(s))
		for _, in := range s.trained {
			for _, run := range in.runs {
				trained[run.Input], trained[run.Digest] = true, true
			}
		}
		for _, in := range s.tested {
			if slices.ContainsFunc(in.runs, func(run run) bool { return trained[run.Input] || trained[run.Digest] }) {
				t.Fatalf("round %d tests on %s", round, in.name)
			}
		}
		if len(s.tested) < leastTested {
			t.Fatalf("round %d has %d inputs to test on", round, len(s.tested))
		}
	}
}

func TestAnInputThatWasHeldBackWaitsForItsNextRun(t *testing.T) {
	dir := t.TempDir()
	l := &ledger{path: filepath.Join(dir, "inputs.json")}
	var runs []run
	for i := range 15 {
		runs = append(runs, searched(t, fmt.Sprint(dir, "/", i, ".c"), fmt.Sprint(i)))
	}
	s, _ := divided(t, l, runs)
	check(t, l.note(s))
	edited := searched(t, s.tested[0].name, "edited")
	check(t, os.Remove(s.tested[1].name))

	s, r := divided(t, l, runs)
	if len(s.trained) != 10 || len(s.tested) != 3 || len(r.Skipped) != 2 || r.Skipped[0].Cause == r.Skipped[1].Cause {
		t.Errorf("%d are trained on and %d tested on, and these skipped: %+v", len(s.trained), len(s.tested), r.Skipped)
	}
	if s, _ = divided(t, l, append([]run{edited}, runs...)); len(s.trained) != 10 || len(s.tested) != 4 {
		t.Errorf("after a new run, %d are trained on and %d tested on", len(s.trained), len(s.tested))
	}
}

func verdict(ratios ...[]float64) report.LessonOutcome {
	trials := make([]report.Trial, len(ratios[0]))
	for _, mode := range ratios {
		for i, ratio := range mode {
			trials[i].Results = append(trials[i].Results, report.Pair{Before: 0.9, After: 0.9 * ratio})
		}
	}
	_, _, outcome := judge(trials, make([]string, len(ratios)))
	return outcome
}

func TestOnlyASteadyGainIsBetter(t *testing.T) {
	steady, same := []float64{0.99, 0.98, 0.985, 0.995, 0.99}, []float64{1, 1, 1, 1, 1}
	for name, c := range map[string]struct{ got, want report.LessonOutcome }{
		"steady":            {verdict(steady), report.Better},
		"in one mode":       {verdict(same, steady), report.Better},
		"no difference":     {verdict(same), report.NotBetter},
		"one lucky input":   {verdict([]float64{0.5, 1, 1, 1, 1}), report.NotBetter},
		"worse in one mode": {verdict(steady, []float64{1.001, 1.002, 1.001, 1.002, 1.001}), report.NotBetter},
	} {
		if c.got != c.want {
			t.Errorf("%s: %s, want %s", name, c.got, c.want)
		}
	}

	const tries = 2000
	r, lucky := rand.New(rand.NewPCG(3, 4)), 0
	for range tries {
		noise := make([]float64, leastTested)
		for i := range noise {
			noise[i] = math.Exp(0.02 * r.NormFloat64())
		}
		if verdict(noise) == report.Better {
			lucky++
		}
	}
	if share := float64(lucky) / tries; share < 0.035 || share > 0.065 {
		t.Errorf("noise passes for a gain %.1f%% of the time, want 5%%", 100*share)
	}
}
