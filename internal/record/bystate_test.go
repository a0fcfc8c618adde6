package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn"
)

func TestByStateHasEveryTryOnce(t *testing.T) {
	path := newHome(t)
	record(t, toyRun(), traceOf(t, "toy-v0", toyConfig()))
	paths, _, err := export(t, path, Filter{}, ExportOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var want, got []string
	for _, e := range paths.Episodes {
		for i := range e.Len() {
			if step := e.Step(i + 1); e.Annotation("move", i+1) != "" {
				want = append(want, fmt.Sprint(e.Observation(i).Graph.NodeFeatures, string(learn.AppendTry(nil, e.Action(i), step.Reward, step.Info.Failure != nil))))
			}
		}
	}
	states, counts, err := export(t, path, Filter{}, ExportOptions{ByState: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range states.Episodes {
		for word := range strings.FieldsSeq(e.Annotation(learn.TriesAnnotation, 1)) {
			got = append(got, fmt.Sprint(e.Observation(0).Graph.NodeFeatures, word))
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) || counts.Tries != len(want) || counts.Steps >= counts.Tries {
		t.Errorf("%+v\ngot  %q\nwant %q", counts, got, want)
	}
	if _, _, err := export(t, path, Filter{IDs: []string{states.Episodes[0].Metadata["run"] + ":1"}}, ExportOptions{ByState: true}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("the states of one path give %v", err)
	}
}
