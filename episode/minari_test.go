package episode

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/peertest"
)

// peerEpisode is an episode as Minari reads it: for each row, its texts and numbers.
type peerEpisode struct {
	Seed                            *uint64
	Task                            string
	Inside                          bool // of the spaces
	Observations, Actions, Outcomes [][]string
	Infos                           map[string][][]string
}

// leaves lists an observation's texts and numbers as peer.py does.
func leaves(s *env.Space, o env.Observation) (items []any) {
	switch {
	case s.Kind == "":
		return []any{0}
	case s.Kind == env.KindScalar:
		return []any{o.Scalar}
	case asText(s) || s.Kind == env.KindText:
		return []any{observationText(s, o)}
	}
	for _, field := range slices.SortedFunc(slices.Values(s.Fields), func(a, b env.Space) int { return strings.Compare(a.Name, b.Name) }) {
		items = append(items, leaves(&field, o.Dict[field.Name])...)
	}
	return slices.Concat(items, anys(o.Floats), anys(o.Ints), anys(o.Bytes))
}

func anys[T any](values []T) (items []any) {
	for _, v := range values {
		items = append(items, v)
	}
	return items
}

// agree compares with Minari's values. Only JPEG decoders need any slack.
func agree(ours []any, theirs []string, slack float64) bool {
	return slices.EqualFunc(ours, theirs, func(our any, their string) bool {
		v, _ := strconv.ParseFloat(their, 64)
		switch our := our.(type) {
		case float32:
			return our == float32(v)
		case float64:
			return our == v || math.IsNaN(our) && math.IsNaN(v)
		case byte:
			return math.Abs(float64(our)-v) <= slack
		case bool:
			return bitText(our) == their
		}
		return fmt.Sprint(our) == their
	})
}

func compareEpisode(t *testing.T, name string, e *Episode, p peerEpisode) {
	if len(p.Actions) != e.Len() || p.Task != e.Task || !p.Inside || (p.Seed != nil) != e.Seeded || e.Seeded && *p.Seed != e.Seed {
		t.Fatalf("Minari has %+v, and we have %q", p, contents(e))
	}
	slack := map[string]float64{"theirs/grey-v0": 1, "theirs/colour-v0": 3}[name]
	check := func(what string, row int, theirs [][]string, ours ...any) {
		if !agree(ours, theirs[row], slack) {
			t.Errorf("row %d: Minari has %s %q, and we have %v", row, what, theirs[row], ours)
		}
	}
	for row := range e.Len() + 1 {
		s, space := e.Step(row), &e.header.Observation
		if space.Labels != nil {
			check("observation", row, p.Observations, space.Labels[s.Observation.Ints[0]])
		} else {
			check("observation", row, p.Observations, leaves(space, s.Observation)...)
		}
		ours := map[string][]any{
			maskName: anys(padded(s.Mask.Legal, e.header.Action.N, true)), locationsName: anys(padded(s.Mask.Locations, 3, 4)),
			knownName: {!e.has(row, unrewarded)}, illegalName: {s.Info.Illegal}, noEffectName: {s.Info.NoEffect},
			failureName: {sparse(e.failures, row)}, "site": {e.Annotation("site", row)}, "note": {e.Annotation("note", row)},
			"a": {s.Info.Metrics["a.b"]}, "qpos": {s.Info.Metrics["qpos[0]"], s.Info.Metrics["qpos[1]"]},
		}
		for info, values := range p.Infos {
			if v, ok := s.Info.Metrics[strings.TrimPrefix(info, "_")]; ours[info] == nil && ok {
				ours[info] = []any{v}
			} else if ours[info] == nil {
				ours[info] = []any{math.NaN()}
			}
			if info != "ragged" {
				check(info, row, values, ours[info]...)
			}
		}
		if row == 0 {
			continue
		}
		check("outcome", row-1, p.Outcomes, s.Reward, s.Terminated, s.Truncated)
		switch a, space := e.Action(row-1), &e.header.Action; {
		case space.Kind == env.KindFloats:
			check("action", row-1, p.Actions, anys(a.Floats)...)
		case space.Locations > 0:
			check("action", row-1, p.Actions, a.Index, a.Location)
		case space.Labels != nil && strings.HasPrefix(name, "theirs/"):
			check("action", row-1, p.Actions, anys(strings.Split(strings.Trim(space.Labels[a.Index], "()"), ", "))...)
		default:
			check("action", row-1, p.Actions, a.Index)
		}
	}
}

func TestMinari(t *testing.T) {
	root := filepath.Join(t.TempDir(), "datasets")
	t.Setenv("MINARI_DATASETS_PATH", root)
	datasets := map[string]*Dataset{"odd": sample(t, headers()["floats"])}
	must(t, datasets["odd"].Save(t.Context(), filepath.Join(root, "..", "odd name (é).1")))
	for name, h := range headers() {
		name = "ours/" + name + "-v3"
		datasets[name] = sample(t, h)
		must(t, datasets[name].Save(t.Context(), filepath.Join(root, name)))
	}
	var found map[string][]peerEpisode
	must(t, json.Unmarshal(peertest.Run(t, "testdata/peer.py"), &found))
	if len(found) != len(datasets)+9 || len(found["ours/graph-v3"][0].Infos) != 10 {
		t.Errorf("Minari read %q, and the infos %v", slices.Sorted(maps.Keys(found)), found["ours/graph-v3"][0].Infos)
	}
	for name, episodes := range found {
		t.Run(name, func(t *testing.T) {
			d, err := datasets[name], error(nil)
			if d == nil {
				d, err = Load(t.Context(), filepath.Join(root, name))
			}
			if name == "theirs/parquet-v0" {
				refused(t, err, "parquet format")
				d, err = convertAsTold(t, err)
			}
			must(t, err)
			if datasets[name] = d; len(d.Episodes) != len(episodes) {
				t.Fatalf("Minari has %d episodes, and we have %d", len(episodes), len(d.Episodes))
			}
			for i, p := range episodes {
				if name == "theirs/parquet-v0" {
					p.Seed = nil // Minari's copy drops it
				}
				compareEpisode(t, name, d.Episodes[i], p)
			}
		})
	}
	if d := datasets["theirs/CartPole-v0"]; d.Env != "CartPole-v1" || d.Metadata["algorithm_name"] != "random" || d.Observation.High[1] != env.Unbounded {
		t.Errorf("the header is %+v", d.Header)
	}
	if grid := datasets["theirs/nested-v0"].Observation.Fields[2]; !reflect.DeepEqual(grid.Shape, []int{2, 3}) || grid.Low[0] != -9 || grid.High[5] != 15 {
		t.Errorf("MultiDiscrete became %+v", grid)
	}
	long, err := Load(t.Context(), filepath.Join(root, "long-v0"))
	must(t, err)
	if row, _ := long.Episodes[0].Metric("row", 39_999); row != 39_999 || long.Episodes[0].Step(40_000).Reward != row {
		t.Errorf("the long episode has %d steps, and its last but one row is %v", long.Steps(), row)
	}
	for name, want := range map[string]string{
		"nan":        `episode 0: row 1, column "rewards": the value is NaN`,
		"huge":       `row 0, column "observations[0]"`,
		"outside":    `row 2, column "actions": the action is outside the action space: 7 is not from 5 to 6`,
		"early":      `row 0, column "terminations": the episode ends here`,
		"unfinished": "for the last observation",
		"scrambled":  "out of order",
		"mixed":      "all boxes or all choices",
	} {
		_, err := Load(t.Context(), filepath.Join(root, "faulty", name+"-v0"))
		refused(t, err, want)
	}
}

// convertAsTold runs the command that an error offers.
func convertAsTold(t *testing.T, refusal error) (*Dataset, error) {
	_, command, _ := strings.Cut(fmt.Sprint(refusal), "convert it with: ")
	words, err := shellquote.Split(command)
	if err != nil || len(words) != 5 {
		return nil, errors.Join(refusal, err)
	}
	t.Chdir(t.TempDir())
	peertest.Run(t, words[1:]...)
	return Load(t.Context(), words[4])
}
