package record

import (
	"context"
	"math"

	"github.com/burnish-rl/burnish/internal/learn"
	"github.com/burnish-rl/burnish/internal/store"
)

// byState makes an episode of each state that moves were tried from. Its one step is the
// best of them, and an annotation lists them all, so that the observation is not repeated.
func (w *walker) byState(ctx context.Context) error {
	nodes := w.tree.Nodes
	children := make([][]int, len(nodes))
	for at := 1; at < len(nodes); at++ {
		children[nodes[at].Parent] = append(children[nodes[at].Parent], at)
	}
	for _, tried := range children {
		if err := ctx.Err(); err != nil {
			return err
		}
		var text []byte
		best, most, count := store.None, math.Inf(-1), 0
		for _, at := range tried {
			change, _, known := w.tree.Change(at)
			if !known || !w.playable(at) {
				w.counts.LeftOut++
				continue
			}
			reward := change * w.tree.Scale
			if reward == 0 || reward < 0 && w.Gains {
				reward = 0 // and not -0
			}
			text = learn.AppendTry(text, w.show(nodes[nodes[at].Parent].View).actions[nodes[at].Offer], reward, nodes[at].Effect == store.Failed)
			if count++; reward > most {
				best, most = at, reward
			}
		}
		if best == store.None {
			continue
		}
		w.tries = string(text)
		if err := w.emit(0, []int{best}); err != nil {
			return err
		}
		w.counts.Tries += count
	}
	return nil
}
