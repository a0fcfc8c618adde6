package record

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/store"
	"github.com/burnish-rl/burnish/target"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// secret is in all the text that a toy shows: sites, failures and the labels of nodes.
const secret = "SECRET"

// piles is a state whose cost is the sum of some numbers. A move changes one, or fails, or does nothing.
type piles [3]byte

func site(i int) string { return fmt.Sprint(secret, i) }

func (p piles) Moves(context.Context) (moves []target.Move, _ error) {
	for i, n := range p {
		if n > 1 {
			moves = append(moves, target.Move{Name: "halve", Site: site(i)}, target.Move{Name: "grow", Site: site(i)})
		}
	}
	return append(moves, target.Move{Name: "crash", Site: site(0)}, target.Move{Name: "idle", Site: site(1)}), nil
}

func (p piles) Apply(_ context.Context, m target.Move) (target.State, error) {
	switch i := m.Site[len(secret)] - '0'; m.Name {
	case "halve":
		p[i] /= 2
	case "grow":
		p[i] += 50
	case "crash":
		return nil, errors.New("cannot compile " + secret)
	}
	return p, nil
}

func (p piles) Cost(context.Context) (target.Cost, error) {
	sum := float64(p[0]) + float64(p[1]) + float64(p[2])
	return target.Cost{Objective: sum, Metrics: map[string]float64{"sum": sum}}, nil
}

func (p piles) Observe(ctx context.Context, _ string) (env.Observation, error) {
	g := &env.Graph{
		NodeTypes: make([]int32, 3), NodeFeatures: []float32{float32(p[0]) / 3, float32(p[1]) / 7, float32(p[2])}, NodeText: []string{secret, secret, secret},
		From: []int32{0}, To: []int32{1}, EdgeTypes: []int32{0},
	}
	for _, m := range must(p.Moves(ctx)) {
		g.Sites = append(g.Sites, env.Site{Move: m.String(), Nodes: []int32{int32(m.Site[len(secret)] - '0')}})
	}
	return env.Observation{Graph: g}, nil
}

func (p piles) Hash() target.Digest { return target.Digest{p[0], p[1], p[2]} }

func start() piles { return piles{8, 3, 5} }

func toyConfig(actions ...string) target.EnvConfig {
	if actions == nil {
		actions = []string{"halve", "grow", "crash", "idle"}
	}
	graph := &env.GraphSpace{NodeTypes: []string{"pile"}, NodeFeatures: []string{"size"}, EdgeTypes: []string{"next"}}
	return target.EnvConfig{
		Load:    func(context.Context, env.Start) (target.State, string, error) { return start(), "piles", nil },
		Actions: actions, Locations: 4, Stop: "stop", Reward: "objective",
		Observations: []env.Space{{Name: "graph", Kind: env.KindGraph, Graph: graph}}, Observation: "graph",
	}
}

func traceOf(t testing.TB, name string, config target.EnvConfig) *search.Trace {
	t.Helper()
	same := func(s target.State) target.State { return s }
	trace := &search.Trace{Lens: must(search.NewLens(name, config, same, func(c target.Cost) float64 { return 1 / c.Objective }))}
	found := must(search.Run(t.Context(), start(), search.Options{Algorithm: "beam", Trace: trace}))
	trace.Accept(t.Context(), found.Path.Moves())
	return trace
}

// toyRun began long ago, so that there is time for every observation on a busy machine too.
func toyRun() Run {
	return Run{Command: "optimize", Target: "llvm", Input: "zoo:piles", Objective: "sum", Tool: "toy 1", Search: "beam", Began: time.Now().Add(-time.Hour)}
}

// newHome returns the path of a store that does not exist yet.
func newHome(t testing.TB) string {
	t.Setenv(home.Env, filepath.Join(t.TempDir(), "home"))
	t.Setenv(Env, "")
	return must(store.EpisodesPath())
}

func record(t *testing.T, run Run, trace *search.Trace) Saved {
	t.Helper()
	saved := Save(t.Context(), run, trace)
	if saved.Warning != "" || saved.Episodes == 0 {
		t.Fatalf("got %+v", saved)
	}
	return saved
}

func export(t *testing.T, path string, f Filter, o ExportOptions) (*episode.Dataset, Exported, error) {
	t.Helper()
	episodes := must(store.ReadEpisodes(path))
	defer episodes.Close()
	x, err := NewExport(episodes, must(Choose(episodes, f)))
	if err != nil {
		return nil, Exported{}, err
	}
	dir := filepath.Join(t.TempDir(), "toy-v0")
	counts, err := x.Write(t.Context(), dir, o)
	if err != nil {
		return nil, counts, err
	}
	return must(episode.Load(t.Context(), dir)), counts, nil
}

// replay plays a dataset of whole paths in the toy's environment, and expects the same of every step.
func replay(t *testing.T, d *episode.Dataset) (failures int) {
	t.Helper()
	live := must(target.NewEnv(toyConfig()))
	defer live.Close()
	for i, e := range d.Episodes {
		want := must(live.Reset(t.Context(), env.Start{}))
		for row := range e.Len() + 1 {
			if row > 0 {
				want = must(live.Step(t.Context(), e.Action(row-1)))
			}
			got := e.Step(row)
			g, w := got.Observation.Graph, want.Observation.Graph
			sameSite := func(a, b env.Site) bool {
				return a.Index == b.Index && a.Location == b.Location && slices.Equal(a.Nodes, b.Nodes)
			}
			if !slices.Equal(g.NodeFeatures, w.NodeFeatures) || !slices.EqualFunc(g.Sites, w.Sites, sameSite) ||
				!slices.Equal(got.Mask.Legal, want.Mask.Legal) || !slices.Equal(got.Mask.Locations, want.Mask.Locations) ||
				float32(got.Reward) != float32(want.Reward) || got.Terminated != want.Terminated || got.Truncated != (row == e.Len() && !want.Terminated) ||
				got.Info.NoEffect != want.Info.NoEffect || (got.Info.Failure == nil) != (want.Info.Failure == nil) {
				t.Fatalf("episode %d, row %d:\n got %+v %+v\nwant %+v %+v", i, row, got, g, want, w)
			}
			if got.Info.Failure != nil {
				failures++
			}
		}
	}
	return failures
}
