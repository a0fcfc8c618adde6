package episode

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused checks for an input error that has all the words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) {
		t.Errorf("got %v, want an input error with %q", err, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

const awkward = "=1+1, \"é\";\t€😀\r\n[x "

// headers has every kind of space.
func headers() map[string]Header {
	floats := env.Space{Name: "state", Kind: env.KindFloats, Shape: []int{2, 2}, Low: []float64{-9, -env.Unbounded, -9, -9}, High: []float64{env.Unbounded}}
	graph := env.Space{Name: "graph", Kind: env.KindGraph, Graph: &env.GraphSpace{
		NodeTypes: []string{"Conv", "Relu"}, NodeFeatures: []string{"cost"}, EdgeTypes: []string{"data"}, Globals: []string{"total"}}}
	moves := env.Space{Kind: env.KindDiscrete, N: 3, Labels: []string{"-mem2reg", "None", "7"}}
	sites := env.Space{Kind: env.KindDiscrete, N: 3, Locations: 4, Labels: []string{"stop", "fuse", "split"}}
	torque := env.Space{Kind: env.KindFloats, Shape: []int{2}, Low: []float64{-0.1}, High: []float64{0.1, 2}}
	return map[string]Header{
		"floats":   {Env: "toy-v0", Options: env.Options{"size": "3"}, Observation: floats, Action: torque, Reward: env.Reward{Name: "gain"}, Metadata: map[string]string{"description": awkward}},
		"ints":     {Observation: env.Space{Kind: env.KindInts, Shape: []int{3}}, Action: moves},
		"image":    {Observation: env.Space{Kind: env.KindBytes, Shape: []int{32, 33, 1}}, Action: env.Space{Kind: env.KindDiscrete, N: 1}},
		"discrete": {Observation: env.Space{Kind: env.KindDiscrete, N: 9}, Action: moves},
		"scalar":   {Observation: env.Space{Kind: env.KindScalar}, Action: torque},
		"text":     {Observation: env.Space{Kind: env.KindText}, Action: moves},
		"file":     {Observation: env.Space{Kind: env.KindBytes}, Action: moves},
		"graph":    {Observation: graph, Action: sites},
		"none":     {Action: moves},
		"dict": {Action: sites, Observation: env.Space{Kind: env.KindDict, Fields: []env.Space{
			floats, graph, {Name: "any ints", Kind: env.KindInts}, {Name: "é", Kind: env.KindDict, Fields: []env.Space{{Name: "list", Kind: env.KindFloats}}}}}},
	}
}

func draw(r *rand.Rand, s *env.Space) (o env.Observation) {
	n := width(s)
	if n == 0 {
		n = r.IntN(3)
	}
	switch s.Kind {
	case env.KindDiscrete:
		o.Ints = []int64{r.Int64N(int64(s.N))}
	case env.KindScalar:
		o.Scalar = r.NormFloat64()
	case env.KindText:
		o.Text = []string{"", awkward, "'quoted", "12", "NA"}[r.IntN(5)]
	case env.KindGraph:
		o.Graph = &env.Graph{NodeTypes: []int32{0, 1}, NodeFeatures: []float32{r.Float32(), 1e-30}, NodeText: []string{awkward, ""},
			From: []int32{0}, To: []int32{1}, EdgeTypes: []int32{0}, Globals: []float32{3}, Sites: []env.Site{{Index: 1, Move: "fuse@a", Nodes: []int32{1}}}}
	case env.KindDict:
		o.Dict = map[string]env.Observation{}
		for i := range s.Fields {
			o.Dict[s.Fields[i].Name] = draw(r, &s.Fields[i])
		}
	}
	for range n {
		switch s.Kind {
		case env.KindFloats:
			o.Floats = append(o.Floats, float32(r.NormFloat64()))
		case env.KindInts:
			o.Ints = append(o.Ints, int64(r.Uint64()))
		case env.KindBytes:
			o.Bytes = append(o.Bytes, byte(r.Uint32()))
		}
	}
	return o
}

// sample has a plain episode first, so that later ones bring new columns.
func sample(t testing.TB, h Header) *Dataset {
	d, r := &Dataset{Header: h}, rand.New(rand.NewPCG(1, 2))
	for i := range 3 {
		show := func() env.Step {
			s := env.Step{Observation: draw(r, &h.Observation), Reward: r.NormFloat64()}
			if i == 1 && h.Action.N == 3 {
				s.Mask.Legal = []bool{true, r.IntN(2) == 0, false}
			}
			if i == 1 && h.Action.Locations > 0 {
				s.Mask.Locations = []int{1, 1 + r.IntN(4), 0}
			}
			if i > 0 && r.IntN(3) > 0 {
				s.Info.Metrics = map[string]float64{"bytes": r.Float64(), failureName: math.Inf(1), "_own": 2}
			}
			return s
		}
		s := show()
		e, err := d.Begin(env.Start{Task: []string{"", awkward, "007"}[i], Seed: math.MaxUint64 - uint64(i)}, s)
		must(t, err)
		for step := range 1 + 2*i {
			a, last := h.Action.Sample(r, s.Mask), step == 2*i
			s = show()
			s.Terminated, s.Truncated = last && i < 2, last && i > 0
			if i == 1 && step == 0 && h.Action.N == 3 {
				a, s.Info.Illegal, s.Info.NoEffect = env.Action{Index: 2}, true, true
			}
			if i == 2 && step == 1 {
				s.Info.Failure = errors.New(awkward)
				must(t, e.AppendUnrewarded(a, s))
				must(t, e.Annotate("site", "12"))
				continue
			}
			must(t, e.Append(a, s))
		}
		if i == 2 {
			e.Seed, e.Seeded, e.Metadata = 0, false, map[string]string{"input": awkward}
		}
		d.Episodes = append(d.Episodes, e)
	}
	return d
}

// contents lists all that an episode shows, with "no mask" spelled out.
func contents(e *Episode) (all []string) {
	all = append(all, fmt.Sprintf("%q %d %v %q %v", e.Task, e.Seed, e.Seeded, e.Metadata, e.Return()))
	for t := range e.Len() + 1 {
		s, space := e.Step(t), &e.header.Action
		s.Mask = env.Mask{Legal: padded(s.Mask.Legal, space.N, true), Locations: padded(s.Mask.Locations, space.N, space.Locations)}
		all = append(all, fmt.Sprintf("%s %v %v %v %v %+v %q", jsonText(s.Observation), s.Mask, s.Reward, s.Terminated, s.Truncated, s.Info, e.Annotation("site", t)))
		if t < e.Len() {
			reward, known := e.Reward(t)
			all = append(all, fmt.Sprint(e.Action(t), reward, known))
		}
	}
	return all
}

func same(t *testing.T, got, want *Dataset) {
	t.Helper()
	if !reflect.DeepEqual(got.Header, want.Header) || len(got.Episodes) != len(want.Episodes) {
		t.Fatalf("got %d episodes of %+v, want %d of %+v", len(got.Episodes), got.Header, len(want.Episodes), want.Header)
	}
	for i, e := range want.Episodes {
		if g, w := contents(got.Episodes[i]), contents(e); !reflect.DeepEqual(g, w) {
			t.Errorf("episode %d:\n%s\nwant\n%s", i, strings.Join(g, "\n"), strings.Join(w, "\n"))
		}
	}
}

func saved(t *testing.T, name string) (dir string, d *Dataset) {
	t.Helper()
	dir, d = filepath.Join(t.TempDir(), name), sample(t, headers()[name])
	must(t, d.Save(t.Context(), dir))
	return dir, d
}

func replaceIn(t *testing.T, path, old, changed string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	if !strings.Contains(string(data), old) {
		t.Fatalf("%s has no %s", path, old)
	}
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(data), old, changed)), 0o666))
}
