package record

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

func TestExportedEpisodesAreTheEnvironments(t *testing.T) {
	path := newHome(t)
	saved := record(t, toyRun(), traceOf(t, "toy-v0", toyConfig()))
	d, counts, err := export(t, path, Filter{}, ExportOptions{WholePaths: true, PerRun: 0})
	if err != nil || len(d.Episodes) != saved.Episodes || counts.LeftOut+counts.Unobserved+counts.Unrewarded > 0 {
		t.Fatalf("saved %+v, exported %+v, %v", saved, counts, err)
	}
	if failures := replay(t, d); failures == 0 {
		t.Error("no failed move was recorded")
	}
	if best := d.Episodes[0]; !best.Terminated() || best.Return() != 13.0/16 || best.Metadata["run"] != saved.ID || best.Task != "zoo:piles" {
		t.Errorf("the result's path has return %v and %v", best.Return(), best.Metadata)
	}

	loses := func(e *episode.Episode) bool { return e.Step(e.Len()).Reward < 0 }
	gains, _, _ := export(t, path, Filter{}, ExportOptions{Gains: true})
	if !slices.ContainsFunc(d.Episodes, loses) || slices.ContainsFunc(gains.Episodes, loses) || gains.Episodes[0].Return() != 13.0/16 {
		t.Error("with Gains, losses must go and gains stay")
	}

	// One step more is the stop at the result.
	if _, counts, _ = export(t, path, Filter{}, ExportOptions{}); counts.Steps != saved.Steps+1 || counts.Episodes != saved.Episodes {
		t.Errorf("without shared steps: %+v, of %+v", counts, saved)
	}
	if d, counts, _ = export(t, path, Filter{}, ExportOptions{PerRun: 5}); counts.Episodes != 5 || counts.Unsampled != saved.Episodes-5 || !d.Episodes[0].Terminated() {
		t.Errorf("a sample: %+v", counts)
	}
	if _, counts, _ = export(t, path, Filter{}, ExportOptions{Results: true}); counts.Episodes != 1 {
		t.Errorf("the result alone: %+v", counts)
	}
	if d, _, _ = export(t, path, Filter{IDs: []string{saved.ID[:6] + ":3"}}, ExportOptions{}); len(d.Episodes) != 1 || d.Episodes[0].Metadata["path"] != "3" {
		t.Errorf("one episode: %+v", d.Episodes)
	}
}

func TestAbsentCostsAndObservations(t *testing.T) {
	path := newHome(t)
	trace := traceOf(t, "toy-v0", toyConfig())
	halve := func(i int) target.Move { return target.Move{Name: "halve", Site: site(i)} }
	trace.Accepted = search.Path{{Move: halve(0)}, {Move: halve(1)}}
	trace.Visits = []*search.Visit{{Tries: []search.Try{
		{Moves: trace.Accepted.Moves(), Effect: search.Changed, Change: -6, Estimated: true},
		{Moves: []target.Move{halve(2)}, Effect: search.Changed, Change: -4, Estimated: true},
	}}}
	run := toyRun()
	run.Stop = search.Interrupted // which leaves no time for the ends of tries
	record(t, run, trace)
	d, counts, err := export(t, path, Filter{}, ExportOptions{Unobserved: true})
	if err != nil || counts.Episodes != 2 || counts.Unrewarded != 2 || counts.Unobserved != 1 {
		t.Fatalf("got %+v, %v", counts, err)
	}
	if _, known := d.Episodes[0].Reward(1); known {
		t.Error("a group's gain went to its last move")
	}
	try := d.Episodes[1].Step(1)
	if try.Reward != 0.25 || !try.Terminated || try.Info.Metrics["observed"] != 0 || try.Info.Metrics["estimated"] != 1 {
		t.Errorf("got %+v", try)
	}
	d, counts, err = export(t, path, Filter{}, ExportOptions{})
	if err != nil || counts.Episodes != 1 || counts.Optional != 1 || counts.Unobserved+counts.LeftOut > 0 {
		t.Fatalf("by default, a try without an observation must be left out: %+v, %v", counts, err)
	}
	if e := d.Episodes[0]; d.Action.Labels[e.Action(e.Len()-1).Index] != "stop" {
		t.Error("an episode is terminated by another action than the stop")
	}
}

func TestInterruptionCutsObservationsShort(t *testing.T) {
	path := newHome(t)
	trace := traceOf(t, "toy-v0", toyConfig())
	ctx, interrupt := context.WithCancel(t.Context())
	slowly := func(s target.State) target.State {
		interrupt()
		time.Sleep(afterInterruption / 4)
		return s
	}
	trace.Lens = must(search.NewLens("toy-v0", toyConfig(), slowly, func(target.Cost) float64 { return 1 }))
	saved := Save(ctx, toyRun(), trace)
	episodes := must(store.ReadEpisodes(path))
	defer episodes.Close()
	if runs := must(episodes.Runs()); saved.Steps < 40 || len(runs) != 1 || runs[0].Observed > 10 {
		t.Errorf("saved %+v as %+v", saved, runs)
	}
}

func TestUnlikeSpaces(t *testing.T) {
	path := newHome(t)
	record(t, toyRun(), traceOf(t, "toy-v0", toyConfig()))
	record(t, toyRun(), traceOf(t, "toy-v0", toyConfig("idle", "halve")))
	d, counts, err := export(t, path, Filter{}, ExportOptions{})
	if err != nil || counts.Runs != 2 || d.Action.N != 5 || counts.LeftOut == 0 {
		t.Fatalf("with fewer moves in another order: %+v, %v", counts, err)
	}
	for _, e := range d.Episodes {
		if label, move := d.Action.Labels[e.Action(0).Index], e.Annotation("move", 1); !strings.HasPrefix(move, label+" at ") {
			t.Fatalf("%s became the action %s", move, label)
		}
	}

	renamed := toyConfig()
	renamed.Observations[0].Graph.NodeFeatures[0] = "weight"
	record(t, toyRun(), traceOf(t, "toy-v0", renamed))
	if _, counts, err = export(t, path, Filter{}, ExportOptions{PerRun: 2}); err != nil || counts.Runs != 1 || len(counts.Skipped) != 2 {
		t.Errorf("with other features: %+v, %v", counts, err)
	}

	other := toyRun()
	other.Target = "onnx"
	record(t, other, traceOf(t, "other-v0", toyConfig()))
	if _, _, err = export(t, path, Filter{}, ExportOptions{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "--target") {
		t.Errorf("with two targets: %v", err)
	}
}

func TestNoTextOfTheInputIsStored(t *testing.T) {
	path := newHome(t)
	run := toyRun()
	run.Flags = []string{"-DKEY=" + secret}
	saved := record(t, run, traceOf(t, "toy-v0", toyConfig()))
	episodes := must(store.ReadEpisodes(path))
	defer episodes.Close()
	all := string(must(json.Marshal([]any{must(episodes.Runs()), must(episodes.Tree(saved.ID))})))
	if strings.Contains(all, secret) || !strings.Contains(all, SiteKey(site(2))) {
		t.Errorf("the store holds %.2000s", all)
	}
}

func TestWithhold(t *testing.T) {
	for given, want := range map[string]string{
		"-Oz -Iinc -DA -DB=1 -DC=256 -DD= -Wall -march=x":    "-Oz -Iinc -DA -DB=1 -DC=256 -DD= -Wall -march=x",
		`-DPIN=1234 -DK="k" -D_V=0x1`:                        "-DPIN=... -DK=... -D_V=...",
		"-D K=k -D N -std=c11":                               "-D K=... -D N -std=c11",
		"-DF(x)=x+k -DG()":                                   "-DF=... -DG=...",
		"--define-macro=K=k --define-macro K=k":              "--define-macro=K=... --define-macro K=...",
		"-Wp,-MD,x.d,-DK=k,k -Wp,-D,K=k -Wp,-DN=1":           "-Wp,-MD,x.d,-DK=... -Wp,-D,K=... -Wp,-DN=1",
		"-Xclang -DK=k -Xpreprocessor -D -Xpreprocessor K=k": "-Xclang -DK=... -Xpreprocessor -D -Xpreprocessor K=...",
		"-Wp,-D -Wp,K=k -Wa,-defsym,K=12345":                 "-Wp,-D -Wp,K=... -Wa,-defsym,K=...",
		"-Xclang=-DK=k -D":                                   "-Xclang=-DK=... -D",
	} {
		kept, count := withhold(strings.Fields(given))
		if got := strings.Join(kept, " "); got != want || count != strings.Count(want, "...") {
			t.Errorf("%s became %s, with %d withheld", given, got, count)
		}
	}
}

func execute(t *testing.T, path, statement string) {
	t.Helper()
	must(store.OpenEpisodes(path, time.Second)).Close()
	db := must(sql.Open("sqlite", path))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	must(db.Exec(statement))
}

func TestFaultOfTheStoreIsOneWarning(t *testing.T) {
	write := func(t *testing.T, path string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.Repeat("junk", 500)), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		name, advice string
		spoil        func(t *testing.T, path string)
	}{
		{"locked", "close the program", func(t *testing.T, path string) { execute(t, path, "BEGIN IMMEDIATE") }},
		{"locked for readers too", "close the program", func(t *testing.T, path string) {
			execute(t, path, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
		}},
		{"newer", "update burnish", func(t *testing.T, path string) { execute(t, path, "PRAGMA user_version = 2") }},
		{"junk", "burnish dataset delete --all", write},
		{"table lost", "burnish dataset delete --all", func(t *testing.T, path string) { execute(t, path, "DROP TABLE trees") }},
		{"no folder", "set BURNISH_HOME", func(t *testing.T, path string) { write(t, filepath.Dir(path)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.spoil(t, newHome(t))
			run := toyRun()
			run.Hasty = true
			saved := Save(t.Context(), run, traceOf(t, "toy-v0", toyConfig()))
			if saved.ID != "" || saved.Episodes > 0 || !strings.Contains(saved.Warning, c.advice) || strings.Contains(saved.Warning, "\n") {
				t.Errorf("got %+v", saved)
			}
		})
	}
}

func TestDamagedRunIsSkipped(t *testing.T) {
	path := newHome(t)
	for range 2 {
		record(t, toyRun(), traceOf(t, "toy-v0", toyConfig()))
	}
	execute(t, path, "UPDATE trees SET data = substr(data, 1, length(data) - 1) WHERE run = 1")
	_, counts, err := export(t, path, Filter{}, ExportOptions{PerRun: 2})
	if err != nil || counts.Runs != 1 || len(counts.Skipped) != 1 || !strings.Contains(counts.Skipped[0], "is damaged") {
		t.Errorf("got %+v, %v", counts, err)
	}
}

func TestVariableSwitchesItOff(t *testing.T) {
	path := newHome(t)
	t.Setenv(Env, "off")
	saved := Save(t.Context(), toyRun(), traceOf(t, "toy-v0", toyConfig()))
	if _, err := os.Stat(path); err == nil || saved != (Saved{}) {
		t.Errorf("got %+v", saved)
	}
}

func TestInputFilter(t *testing.T) {
	t.Chdir(t.TempDir())
	inputs := []string{must(filepath.Abs("src/a.c")), must(filepath.Abs("src2/[b].c")), "zoo:bert"}
	for name, want := range map[string][]int{
		"src": {0}, "src/": {0}, ".": {0, 1}, "a.c": {0}, "*.c": {0, 1}, "src*/*.c": {0, 1}, "src2/[b].c": {1}, "zoo:*": {2}, "%": nil, "[": nil,
	} {
		for i, input := range inputs {
			if got := inputMatcher(name)(input); got != slices.Contains(want, i) {
				t.Errorf("%q matches %s: %v", name, input, got)
			}
		}
	}
}

var writeSample = flag.String("write-sample", "", "record the toy's search into this new `file`, for a new version of the schema")

// Every later burnish must read what version 1 wrote, and add to it.
func TestStoredSample(t *testing.T) {
	path := newHome(t)
	if *writeSample != "" {
		run := toyRun()
		run.Dir = "/"
		record(t, run, traceOf(t, "toy-v0", toyConfig()))
		if err := os.WriteFile(*writeSample, must(os.ReadFile(path)), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, must(os.ReadFile("../../testdata/formats/0.1.0/episode_store-v1/episodes.db")), 0o600)); err != nil {
		t.Fatal(err)
	}
	d, _, err := export(t, path, Filter{}, ExportOptions{WholePaths: true, PerRun: 20})
	if err != nil || len(d.Episodes) != 20 || replay(t, d) == 0 {
		t.Fatal(err)
	}
	record(t, toyRun(), traceOf(t, "toy-v0", toyConfig()))
	episodes := must(store.ReadEpisodes(path))
	defer episodes.Close()
	if runs := must(episodes.Runs()); len(runs) != 2 || !slices.ContainsFunc(runs, func(r store.Run) bool { return r.Dir == "/" && r.Before == 16 && r.After == 3 }) {
		t.Errorf("got %+v", runs)
	}
}
