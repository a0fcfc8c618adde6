package episode

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

func TestEverySpaceSurvivesBothFormats(t *testing.T) {
	for name := range headers() {
		t.Run(name, func(t *testing.T) {
			dir, want := saved(t, name)
			got, err := Load(t.Context(), filepath.Join(dir, dataName))
			must(t, err)
			same(t, got, want)

			var table bytes.Buffer
			must(t, want.WriteCSV(&table))
			got, notes, err := importText(t, table.String(), CSVOptions{})
			must(t, err)
			same(t, got, want)
			if len(notes) != 1 {
				t.Errorf("want only a note on the unknown reward, got %q", notes)
			}
		})
	}
}

func TestVersion1StillOpens(t *testing.T) {
	want := sample(t, headers()["dict"])
	got, err := Load(t.Context(), "../testdata/formats/0.1.0/dataset-v1/sample-v0")
	must(t, err)
	same(t, got, want)
	got, _, err = ImportCSV(t.Context(), "../testdata/formats/0.1.0/dataset-v1/sample.csv", CSVOptions{})
	must(t, err)
	same(t, got, want)
}

func TestDamagedDatasets(t *testing.T) {
	edit := func(file, old, changed string) func(*testing.T, string) {
		return func(t *testing.T, data string) { replaceIn(t, filepath.Join(data, file), old, changed) }
	}
	for want, damage := range map[string]func(t *testing.T, data string){
		"format version 2":                   edit(metadataName, `"version":1`, `"version":2,"action":7`),
		"episode 3 is missing":               edit(metadataName, `"total_episodes":3,"total_steps":9`, `"total_episodes":9000000000000,"total_steps":9000000000000`),
		"counts 9 steps, and its 2 episodes": edit(metadataName, `"total_episodes":3`, `"total_episodes":2`),
		"-1 episodes cannot":                 edit(metadataName, `"total_episodes":3`, `"total_episodes":-1`),
		"the dataset is empty":               edit(metadataName, `"total_episodes":3`, `"total_episodes":0`),
		"total_steps cannot be a JSON":       edit(metadataName, `"total_steps":9`, `"total_steps":1e99`),
		"is not JSON":                        edit(metadataName, `}}`, ``),
		"empty or too large":                 edit(metadataName, `"shape":[2,2]`, `"shape":[4294967296,4294967296]`),
		"does not have 3 numbers":            edit(metadataName, `"shape":[2],"low":[-0.1],"high":[0.1,2]`, `"shape":[3]`),
		`row 0, column "actions"`:            edit(metadataName, `"low":[-0.1]`, `"low":[0.0999]`),
		"hdf5 format":                        edit(metadataName, `"arrow"`, `"hdf5"`),
		"episode 1: it has 4 rows":           edit("1/"+metadataName, `"total_steps":3`, `"total_steps":4`),
		"does not match the checksum":        edit("2/"+partName, "1+1", "1+2"),
		"episode 1 is missing":               func(t *testing.T, data string) { must(t, os.RemoveAll(filepath.Join(data, "1"))) },
		"cut short":                          func(t *testing.T, data string) { must(t, os.Truncate(filepath.Join(data, "1", partName), 500)) },
		"is no dataset":                      func(t *testing.T, data string) { must(t, os.Remove(filepath.Join(data, metadataName))) },
	} {
		dir, _ := saved(t, "floats")
		damage(t, filepath.Join(dir, dataName))
		_, err := Load(t.Context(), dir)
		refused(t, err, dir, want)
	}
}

// Minari's files have no checksum, so the reader has to stand any byte.
func TestFlippedBytesNeverPanic(t *testing.T) {
	dir, _ := saved(t, "dict")
	r, err := Open(dir)
	must(t, err)
	file, err := os.ReadFile(filepath.Join(dir, dataName, "1", partName))
	must(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range file {
		bits := []byte{1 << (i % 8), 0x7f, 0xff}[i%3]
		file[i] ^= bits
		if e, err := r.decodeFile(file, nil); err == nil {
			_ = e.Step(e.Len())
		}
		file[i] ^= bits
	}
	if runtime.ReadMemStats(&after); (after.TotalAlloc-before.TotalAlloc)/uint64(len(file)) > 100<<10 {
		t.Errorf("%d reads allocated %d bytes", len(file), after.TotalAlloc-before.TotalAlloc)
	}
}

func TestWriterReplacesOnlyItsOwn(t *testing.T) {
	dir, old := saved(t, "floats")
	next := sample(t, headers()["ints"])
	must(t, os.WriteFile(filepath.Join(dir, "README"), nil, 0o666))

	w, err := Create(dir, next.Header)
	must(t, err)
	refused(t, w.Write(old.Episodes[0]), "episode 0", "floats 2x2")
	empty, _ := next.Begin(env.Start{}, next.Episodes[0].Step(0))
	refused(t, w.Write(empty), "no steps")
	refused(t, w.Commit(), "no episodes")
	refused(t, w.Write(next.Episodes[0]), "committed or aborted")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := next.Save(cancelled, dir); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled save gave %v", err)
	}
	for _, foreign := range []string{"notes.txt", "1/plot.png"} {
		path := filepath.Join(dir, dataName, foreign)
		must(t, os.WriteFile(path, nil, 0o666))
		refused(t, next.Save(t.Context(), dir), path, "would be lost")
		must(t, os.Remove(path))
	}
	got, err := Load(t.Context(), dir)
	must(t, err)
	same(t, got, old)

	must(t, next.Save(t.Context(), dir))
	got, err = Load(t.Context(), dir)
	must(t, err)
	same(t, got, next)
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("want README and data, got %v", entries)
	}

	refused(t, next.Save(t.Context(), filepath.Join(dir, "README")), "is a file")
	refused(t, next.Save(t.Context(), filepath.Join(dir, "README", "below")), "cannot be written")
	replaceIn(t, filepath.Join(dir, dataName, metadataName), `"version":1`, `"version":2`)
	refused(t, next.Save(t.Context(), dir), "format version 2")
	replaceIn(t, filepath.Join(dir, dataName, metadataName), `"burnish"`, `"other"`)
	refused(t, next.Save(t.Context(), dir), "not written by burnish")
}

func TestKilledWriterLeavesAWholeDataset(t *testing.T) {
	const variable = "EPISODE_TEST_WRITE_TO"
	versions := []*Dataset{sample(t, headers()["floats"]), sample(t, headers()["graph"])}
	for i := 0; os.Getenv(variable) != "" && i < 1000; i++ {
		must(t, versions[i%2].Save(t.Context(), os.Getenv(variable)))
		fmt.Println()
	}
	if os.Getenv(variable) != "" {
		return
	}
	dir, _ := saved(t, "floats")
	for round := range 8 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+dir)
		out, err := child.StdoutPipe()
		must(t, errors.Join(err, child.Start()))
		for lines := bufio.NewScanner(out); round >= 0 && lines.Scan(); round -= 4 {
			for range 3 * round { // some way into the next save
				_, _ = os.ReadDir(dir)
			}
		}
		must(t, child.Process.Kill())
		_ = child.Wait()
		got, err := Load(t.Context(), dir)
		must(t, err)
		if got.Env == versions[0].Env {
			same(t, got, versions[0])
		} else {
			same(t, got, versions[1])
		}
	}
}

func TestWriterDividesWhatMinariCannotRead(t *testing.T) {
	h := &Header{Observation: env.Space{Kind: env.KindScalar}, Action: env.Space{Kind: env.KindDiscrete, N: 2}}
	e, err := h.Begin(env.Start{Task: "long", Seed: 7}, env.Step{})
	must(t, err)
	for i := 1; i <= maxMinariSteps+1; i++ {
		must(t, e.Append(env.Action{Index: i % 2}, env.Step{Observation: env.Observation{Scalar: float64(i)}, Reward: 1}))
	}
	must(t, e.AppendUnrewarded(env.Action{Index: 1}, env.Step{Terminated: true, Info: env.Info{Metrics: map[string]float64{"cost": 3}}}))
	must(t, e.Annotate("move", "last"))
	dir := t.TempDir()
	must(t, (&Dataset{*h, []*Episode{e}}).Save(t.Context(), dir))
	d, err := Load(t.Context(), dir)
	if must(t, err); len(d.Episodes) != 2 {
		t.Fatalf("got %d episodes", len(d.Episodes))
	}
	head, tail := d.Episodes[0], d.Episodes[1]
	if head.Len() != maxMinariSteps || head.Terminated() || !head.Truncated() || head.Seed != 7 || head.Observation(head.Len()).Scalar != maxMinariSteps {
		t.Errorf("the first part has %d steps, and ends with %+v", head.Len(), head.Step(head.Len()))
	}
	cost, _ := tail.Metric("cost", 2)
	if got := outline(&Dataset{*h, d.Episodes[1:]}); got != "[131071] 0:1 [131072] 1:? [0] end" ||
		tail.Seeded || tail.Task != "long" || tail.Metadata["first_step"] != "131071" || cost != 3 || tail.Annotation("move", 2) != "last" {
		t.Errorf("the second part is %s, with %v", got, tail.Metadata)
	}
}

func TestWritersInParallel(t *testing.T) {
	d, dir := sample(t, headers()["graph"]), filepath.Join(t.TempDir(), "new", "folder")
	w, err := Create(dir, d.Header)
	must(t, err)
	errs := make([]error, 6)
	fault.Each(len(errs), func(i int) { errs[i] = w.Write(d.Episodes[i%3]) })
	must(t, errors.Join(append(errs, w.Commit())...))
	if got, err := Load(t.Context(), dir); err != nil || got.Steps() != 2*d.Steps() {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMillionStepsTakeTheirOwnSize(t *testing.T) {
	h, dir := pairs(), t.TempDir()
	e, err := h.Begin(env.Start{}, pair(0, 0))
	must(t, err)
	for i := range 10_000 {
		must(t, e.Append(env.Action{}, pair(float32(i), 1)))
	}
	must(t, (&Dataset{Header: *h, Episodes: padded(nil, 100, e)}).Save(t.Context(), dir))
	live := func() uint64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only ages the pool of buffers
		runtime.ReadMemStats(&m)
		return m.HeapAlloc
	}
	before := live()
	d, err := Load(t.Context(), dir)
	must(t, err)
	const own = 2*4 + 2*4 + 8 // observation, action and reward
	if perStep := float64(live()-before) / float64(d.Steps()); d.Steps() != 1e6 || perStep > 1.1*own || !d.Episodes[99].Truncated() {
		t.Errorf("%d steps take %.1f bytes each, and hold %d", d.Steps(), perStep, own)
	}
}
