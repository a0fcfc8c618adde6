package verify

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/onnx/feed"
	"github.com/burnish-rl/burnish/internal/onnx/graph"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// minCoverTime is spent on reaching branches however short the allowance is.
const minCoverTime = time.Second

// Branch is one side of an If in the original.
type Branch struct {
	If   string `json:"if"`   // the node's name, or else its first output's
	Side string `json:"side"` // "then" or "else"
	// Exercised is set when a compared input is known to have taken the branch.
	Exercised bool `json:"exercised"`

	site site // "" inside a loop or a function, where it cannot be watched
}

func listBranches(m *graph.Model) (branches []Branch) {
	var walk func(nodes []*graph.Node, at site, visible bool)
	walk = func(nodes []*graph.Node, at site, visible bool) {
		for _, n := range nodes {
			if !isIf(n) {
				for _, g := range n.Subgraphs() {
					walk(g.Nodes, "", false)
				}
				continue
			}
			for _, name := range branchNames {
				b := Branch{If: n.Name, Side: strings.TrimSuffix(name, "_branch")}
				if b.If == "" {
					b.If = n.Outputs[0]
				}
				if visible {
					b.site = at.branch(n, name)
				}
				branches = append(branches, b)
				walk(n.Body(name).Nodes, b.site, visible)
			}
		}
	}
	walk(m.Graph.Nodes, "", true)
	for _, fn := range m.Functions {
		walk(fn.Nodes, "", false)
	}
	return branches
}

// cover runs the original to see which branches each trial takes. A trial that
// is the first to take one becomes essential, and the other probes are dropped.
func (v *Verifier) cover(ctx context.Context, trials []*trial, limit time.Duration) ([]*trial, error) {
	var taps []tap
	for _, b := range v.branches {
		if b.site != "" {
			taps = append(taps, tap{site: b.site})
		}
	}
	if len(taps) > 0 {
		watched := expose(v.seeded, taps)
		taken := map[site]bool{}
		start := time.Now()
		err := v.with(ctx, watched.model, ort.OptimizeNone, func(s *ort.Session) error {
			for _, t := range trials {
				if t.Need != feed.Essential && (len(taken) == len(taps) || !t.Steers && time.Since(start) > max(limit, minCoverTime)) {
					continue
				}
				outputs, err := s.Run(ctx, t.Feed())
				if err != nil || t.Wide && !allFinite(outputs) {
					continue
				}
				for at := range watched.read(outputs) {
					if t.sites = append(t.sites, at.site); !taken[at.site] {
						taken[at.site], t.Need = true, feed.Essential
					}
				}
			}
			return nil
		})
		// If the watched model does not load, the branches are reported as not exercised.
		if err != nil && !fromModel(err) {
			return nil, err
		}
	}
	// Where a branch cannot be watched, any probe may be the one that takes it.
	blind := len(taps) < len(v.branches)
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.Need == feed.Probe && !blind })
	slices.SortStableFunc(trials, func(a, b *trial) int { return int(a.Need - b.Need) })
	return trials, ctx.Err()
}

func (v *Verifier) exercised(trials []*trial) []Branch {
	taken := map[site]bool{}
	for _, t := range trials {
		for _, s := range t.sites {
			taken[s] = true
		}
	}
	branches := slices.Clone(v.branches)
	for i, b := range branches {
		branches[i].Exercised = taken[b.site]
	}
	return branches
}
