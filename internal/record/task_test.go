package record

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func TestAnEpisodesTaskIsItsObjectiveAndMachine(t *testing.T) {
	path, want := newHome(t), map[string]string{}
	for task, about := range map[string]Run{
		"bytes/arm": {Objective: "bytes", Machine: "arm"}, "bytes/x86-64": {Objective: "bytes", Machine: "x86-64"},
		"seconds/1-thread": {Objective: "seconds", Machine: "a CPU", Threads: 1}, "seconds/2-threads": {Objective: "seconds", Machine: "a CPU", Threads: 2},
	} {
		run := toyRun()
		run.Objective, run.Machine, run.Threads = about.Objective, about.Machine, about.Threads
		want[record(t, run, traceOf(t, "toy-v0", toyConfig())).ID] = task
	}
	d, _, err := export(t, path, Filter{}, ExportOptions{PerRun: 2})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range d.Episodes {
		if got := objective.Logged(e); got != want[e.Metadata["run"]] || e.Task == got {
			t.Errorf("an episode of %s on %s has the task %q", want[e.Metadata["run"]], e.Task, got)
		}
	}
}

func TestUnmeasuredTriesAreKeptOnRequest(t *testing.T) {
	path, trace := newHome(t), traceOf(t, "toy-v0", toyConfig())
	group := []target.Move{{Name: "halve", Site: site(2)}, {Name: "halve", Site: site(1)}}
	trace.Accepted, trace.Visits = nil, []*search.Visit{{Tries: []search.Try{{Moves: group, Effect: search.Changed, Change: -5, Estimated: true}}}}
	record(t, toyRun(), trace)
	if _, counts, err := export(t, path, Filter{}, ExportOptions{Unobserved: true}); err == nil || counts.LeftOut != 2 {
		t.Errorf("without the option: %+v, %v", counts, err)
	}
	// Only the group's first move was made in a state that was observed.
	d, counts, err := export(t, path, Filter{}, ExportOptions{Unmeasured: true})
	if err != nil || counts.Steps != 1 || counts.Unrewarded != 1 || counts.LeftOut != 1 {
		t.Fatalf("got %+v, %v", counts, err)
	}
	if _, known := d.Episodes[0].Reward(0); known || !d.Episodes[0].Terminated() {
		t.Errorf("got %+v", d.Episodes[0].Step(1))
	}
}
