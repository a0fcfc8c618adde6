package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/objective"
	"github.com/burnish-rl/burnish/internal/store"
)

var errFailed = errors.New("the move failed")

// walker makes episodes of the paths of one tree.
type walker struct {
	*Export
	ExportOptions
	run     store.Run
	tree    *store.Tree
	counts  *Exported
	take    func(*episode.Episode) error
	indices map[string]int
	// met marks the nodes of the paths so far.
	met   []bool
	shown map[int]*shown
	// tries, under ByState, is the annotation of the next step.
	tries string
}

// shown is a view in the dataset's numbering.
type shown struct {
	step    env.Step
	actions map[int]env.Action // by offer
}

func newWalker(x *Export, run store.Run, tree *store.Tree, o ExportOptions, counts *Exported, take func(*episode.Episode) error) *walker {
	w := &walker{
		Export: x, ExportOptions: o, run: run, tree: tree, counts: counts, take: take,
		indices: map[string]int{}, met: make([]bool, len(tree.Nodes)), shown: map[int]*shown{},
	}
	for i, label := range x.Header.Action.Labels {
		w.indices[label] = i
	}
	return w
}

func (w *walker) show(view int) *shown {
	if s := w.shown[view]; s != nil {
		return s
	}
	const mostShown = 8 // each can take megabytes
	if len(w.shown) == mostShown {
		clear(w.shown)
	}
	space, s := &w.Header.Action, &shown{actions: map[int]env.Action{}}
	places := max(space.Locations, 1)
	counts := make([]int, space.N)
	var sites []env.Site
	for _, number := range w.tree.Legal(view) {
		offer := &w.tree.Offers[number]
		if i, known := w.indices[offer.Action]; known && counts[i] < places {
			s.actions[number] = env.Action{Index: i, Location: counts[i]}
			if offer.Nodes != nil {
				sites = append(sites, env.Site{Index: i, Location: counts[i], Move: offer.Move.String(), Nodes: offer.Nodes})
			}
			counts[i]++
		}
	}
	if w.stop != "" {
		counts[w.indices[w.stop]] = places
	}
	for _, count := range counts {
		s.step.Mask.Legal = append(s.step.Mask.Legal, count > 0)
	}
	if space.Locations > 0 {
		s.step.Mask.Locations = counts
	}
	if s.step.Observation = w.tree.Views[view].Observation; s.step.Observation.Graph != nil {
		g := *s.step.Observation.Graph
		slices.SortStableFunc(sites, func(a, b env.Site) int { return cmp.Compare(a.Index, b.Index) })
		g.Sites, s.step.Observation.Graph = sites, &g
	}
	w.shown[view] = s
	return s
}

// follow exports a path. A step that cannot be shown cuts it in two.
func (w *walker) follow(number, end int) error {
	var stretch []int
	for _, at := range w.tree.Path(end) {
		fresh := !w.met[at]
		if w.met[at] = true; !fresh && !w.WholePaths {
			continue
		}
		playable, observed := w.playable(at), w.tree.Nodes[at].View != store.None
		_, _, rewarded := w.tree.Change(at)
		optional := playable && !observed && rewarded && at == end
		switch {
		case playable && observed || optional && w.Unobserved:
			stretch = append(stretch, at)
			continue
		case playable && !rewarded && w.Unmeasured: // nothing can follow, for want of an observation
			stretch = append(stretch, at)
		case optional:
			w.counts.Optional++
		case fresh:
			w.counts.LeftOut++
		}
		if err := w.emit(number, stretch); err != nil {
			return err
		}
		stretch = nil
	}
	return w.emit(number, stretch)
}

// playable reports whether the move to a node is an action from a state that was observed.
func (w *walker) playable(at int) bool {
	n := &w.tree.Nodes[at]
	from := w.tree.Nodes[n.Parent].View
	if from == store.None {
		return false
	}
	_, legal := w.show(from).actions[n.Offer]
	return legal
}

func (w *walker) emit(number int, stretch []int) error {
	if len(stretch) == 0 {
		return nil
	}
	e, err := w.episodeOf(stretch)
	if err != nil {
		return fmt.Errorf("run %s: %w", store.ShortID(w.run.ID), err)
	}
	e.Seeded = true
	e.Metadata = map[string]string{
		"run": w.run.ID, "path": strconv.Itoa(number), "objective": w.run.Objective, "digest": w.run.Digest,
		"tool": w.run.Tool, "burnish": w.run.Burnish, "machine": w.run.Machine, "search": w.run.Search,
	}
	if w.ByState { // which follows no path
		delete(e.Metadata, "path")
	}
	if w.run.Threads > 0 {
		e.Metadata["threads"] = strconv.Itoa(w.run.Threads)
	}
	w.counts.Episodes++
	w.counts.Steps += e.Len()
	return w.take(e)
}

// taskOf is a run's objective and machine. A timing's machine is its threads.
func taskOf(run store.Run) objective.Task {
	if run.Threads > 0 {
		return objective.Task{Objective: run.Objective, Machine: objective.Threads(run.Threads)}
	}
	return objective.Task{Objective: run.Objective, Machine: run.Machine}
}

func (w *walker) episodeOf(stretch []int) (*episode.Episode, error) {
	from := &w.tree.Nodes[w.tree.Nodes[stretch[0]].Parent]
	step := w.show(from.View).step
	step.Info.Metrics = map[string]float64{objective.TaskMetric + taskOf(w.run).String(): 1}
	maps.Copy(step.Info.Metrics, from.Metrics)
	e, err := w.Header.Begin(env.Start{Task: w.run.Input, Seed: w.run.Seed}, step)
	if err != nil {
		return nil, err
	}
	end := &w.tree.Nodes[stretch[len(stretch)-1]]
	stops := end.Result && end.View != store.None && w.stop != "" && !w.ByState
	for i, at := range stretch {
		if err := w.add(e, at, i == len(stretch)-1 && !stops); err != nil {
			return nil, err
		}
	}
	if stops {
		step = w.show(end.View).step
		step.Terminated, step.Info = true, env.Info{NoEffect: true, Metrics: end.Metrics}
		err = e.Append(env.Action{Index: w.indices[w.stop]}, step)
	}
	return e, err
}

func (w *walker) add(e *episode.Episode, at int, last bool) error {
	n := &w.tree.Nodes[at]
	before := w.show(w.tree.Nodes[n.Parent].View)
	step, observed := before.step, n.View != store.None
	if observed {
		step = w.show(n.View).step
	} else {
		w.counts.Unobserved++
	}
	// With no observation to bootstrap from, the step counts as the move and then a stop.
	step.Terminated, step.Truncated = !observed, observed && last
	change, estimated, known := w.tree.Change(at)
	if reward := change * w.tree.Scale; reward > 0 || reward < 0 && !w.Gains {
		step.Reward = reward
	}
	step.Info = env.Info{NoEffect: n.Effect == store.NoEffect || n.Effect == store.Failed}
	step.Info.Metrics = map[string]float64{"estimated": oneIf(estimated), "observed": oneIf(observed)}
	maps.Copy(step.Info.Metrics, n.Metrics)
	if n.Effect == store.Failed {
		step.Info.Failure = errFailed
	}
	add := e.Append
	if !known {
		add = e.AppendUnrewarded
		w.counts.Unrewarded++
	}
	if err := add(before.actions[n.Offer], step); err != nil {
		return err
	}
	if w.ByState {
		if err := e.Annotate(learn.TriesAnnotation, w.tries); err != nil {
			return err
		}
	}
	return e.Annotate("move", n.Move.String())
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
