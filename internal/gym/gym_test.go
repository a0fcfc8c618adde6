//go:build unix

package gym

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/peertest"
	"github.com/burnish-rl/burnish/internal/python"
)

const zoo, trouble = "gym:fixtures:Zoo-v0", "gym:fixtures:Trouble-v0"

// usePython also enters the folder of fixtures.py, which is found there as a user's module is.
func usePython(t testing.TB) {
	t.Setenv(python.Env, peertest.Python(t))
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Chdir("testdata")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func made(t testing.TB, name string, options env.Options) env.Env {
	t.Helper()
	e, err := Make(t.Context(), name, options)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	return e
}

func reset(t testing.TB, e env.Env, seed uint64) env.Step {
	t.Helper()
	s, err := e.Reset(t.Context(), env.Start{Seed: seed})
	must(t, err)
	return s.Clone()
}

func step(t testing.TB, e env.Env, a env.Action) env.Step {
	t.Helper()
	s, err := e.Step(t.Context(), a)
	must(t, err)
	return s.Clone()
}

func wantError(t *testing.T, err error, input bool, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fault.ErrInput) != input {
		t.Errorf("got %v, want %q with ErrInput %v", err, want, input)
	}
}

func TestMinarisEpisodesReplay(t *testing.T) {
	usePython(t)
	datasets, kinds := t.TempDir(), []string{"discrete", "multi", "binary", "choices", "boxes"}
	t.Setenv("MINARI_DATASETS_PATH", datasets)
	peertest.Run(t, append([]string{"fixtures.py"}, kinds...)...)
	for _, kind := range kinds {
		d, err := episode.Load(t.Context(), filepath.Join(datasets, kind+"-v0"))
		must(t, err)
		e, logged := made(t, zoo, env.Options{"actions": kind}), d.Episodes[0]
		if spec := e.Spec(); !reflect.DeepEqual(spec.Observation, d.Observation) || !reflect.DeepEqual(spec.Action, d.Action) {
			t.Fatalf("%s: got %+v, and the dataset has %+v", kind, spec, d.Header)
		}
		s := reset(t, e, 7)
		for i := range logged.Len() {
			if s = step(t, e, logged.Action(i)); !reflect.DeepEqual(s.Observation, logged.Observation(i+1)) || s.Reward != 0.5 {
				t.Errorf("%s, step %d: got %+v, want %+v", kind, i, s, logged.Observation(i+1))
			}
		}
		if !s.Terminated || s.Truncated {
			t.Errorf("%s: the last step is %+v", kind, s)
		}
		for name, c := range map[string]struct {
			action env.Action
			want   map[string]float64
		}{
			"discrete": {env.Action{Index: 0}, map[string]float64{"got.action": -1}},
			"multi":    {env.Action{Index: 5}, map[string]float64{"got.action[0]": 6, "got.action[1]": 2}},
			"binary":   {env.Action{Index: 2}, map[string]float64{"got.action[0]": 1, "got.action[1]": 0}},
			"choices":  {env.Action{Index: 2}, map[string]float64{"got.action[0]": 0, "got.action[1]": 6}},
			"boxes":    {env.Action{Floats: []float32{0.4, -0.25, 2.6}}, map[string]float64{"got.action[0]": 0.4, "got.action[1]": -0.25, "got.action[2]": 3}},
		} {
			if name == kind {
				reset(t, e, 0)
				if got := step(t, e, c.action).Info.Metrics; !reflect.DeepEqual(got, c.want) {
					t.Errorf("%s: Python got %v, want %v", kind, got, c.want)
				}
			}
		}
	}
}

func TestMasks(t *testing.T) {
	usePython(t)
	for _, c := range []struct {
		options env.Options
		want    []bool
	}{
		{env.Options{"mask": "[1, 0, 1]"}, []bool{true, false, true}},
		{env.Options{"mask": "[1, 0, 1]", "action-mask": "false"}, nil},
		{env.Options{"actions": "multi", "method": "([False, True], [True, False, True])"}, []bool{false, false, false, true, false, true}},
	} {
		e := made(t, zoo, c.options)
		must(t, env.Check(t.Context(), e, env.CheckOptions{}))
		if got := reset(t, e, 0); !slices.Equal(got.Mask.Legal, c.want) || len(got.Info.Metrics) > 0 {
			t.Errorf("%v: got %+v, want the mask %v", c.options, got, c.want)
		}
	}
	_, err := made(t, zoo, env.Options{"mask": "[1]"}).Reset(t.Context(), env.Start{})
	wantError(t, err, false, "the action mask has 1 elements for 3 choices")
}

func TestWhatCannotBeMadeIsTheUsersToMend(t *testing.T) {
	usePython(t)
	for _, c := range []struct {
		name    string
		options env.Options
		want    string
	}{
		{"gym:", nil, "write gym:ID"},
		{"gym:CartPol-v1", nil, "Did you mean: `CartPole`"},
		{"gym:fixtures:Needy-v0", nil, "No module named 'no_such_simulator'; the Python is "},
		{zoo, env.Options{"colour": "red"}, "unexpected keyword argument 'colour'"},
		{zoo, env.Options{"time-limt": "1s"}, `the nearest is "time-limit"`},
		{zoo, env.Options{"time-limit": "soon"}, "give a time"},
		{zoo, env.Options{"actions": "mixed"}, "all boxes or all choices"},
		{zoo, env.Options{"actions": "sequence"}, "a space of type Sequence"},
	} {
		_, err := Make(t.Context(), c.name, c.options)
		wantError(t, err, true, c.want)
	}

	bare := filepath.Join(t.TempDir(), "python")
	must(t, os.WriteFile(bare, []byte("#!/bin/sh\nexec \""+peertest.Python(t)+"\" -I -S \"$@\"\n"), 0o755))
	t.Setenv(python.Env, bare)
	_, err := Make(t.Context(), zoo, nil)
	wantError(t, err, true, "-m pip install gymnasium")

	for _, name := range []string{python.Env, "VIRTUAL_ENV", "CONDA_PREFIX", "PATH"} {
		t.Setenv(name, "")
	}
	_, err = Make(t.Context(), zoo, nil)
	wantError(t, err, true, "no Python was found")
	if len(hosts.all) > 0 {
		t.Errorf("%d processes are left", len(hosts.all))
	}
}

func BenchmarkStep(b *testing.B) {
	usePython(b)
	e := made(b, "gym:Pendulum-v1", env.Options{"max_episode_steps": "-1"})
	reset(b, e, 0)
	action := env.Action{Floats: []float32{0.5}}
	for b.Loop() {
		if _, err := e.Step(b.Context(), action); err != nil {
			b.Fatal(err)
		}
	}
}
