package dispatch

import (
	"context"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/experiment"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/gym"
)

// The kinds of task.
const (
	collectKind = "collect"
	trainKind   = "train"
)

// Offers lists what this machine can collect and train: in the small environments and on
// data, with its compiler and its runtime if it has them, and in the Gymnasium
// environments whose IDs its operator allows.
func Offers(ctx context.Context, entries []env.Entry, gymIDs []string) (offers []cluster.Offer) {
	offer := func(has string, h host) {
		offers = append(offers, cluster.Offer{Kind: collectKind, Has: has, Handle: h.collect}, cluster.Offer{Kind: trainKind, Has: has, Handle: h.train})
	}
	offer("", host{entries: entries})
	for _, family := range []guard.Family{guard.LLVM, guard.ONNX} {
		if has, err := experiment.Tools(ctx, family, nil); err == nil {
			offer(has, host{entries: entries})
		}
	}
	allowed := map[string]bool{}
	for _, id := range gymIDs {
		if name := gym.Prefix + strings.TrimPrefix(id, gym.Prefix); !allowed[name] {
			allowed[name] = true
			offer(gymNeeds(name), host{gym: name})
		}
	}
	return offers
}
