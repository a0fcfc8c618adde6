package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Status is a cluster at one moment. All its text comes from other machines.
type Status struct {
	Server string `json:"server"`
	// Version is this client's.
	Version  string          `json:"version"`
	Workers  []WorkerStatus  `json:"workers"`
	Queues   []QueueStatus   `json:"queues"`
	SetAside []SetAsideError `json:"set_aside"`
}

// QueueStatus counts the tasks that need the same of a worker, and the workers that have it.
type QueueStatus struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Needs   string `json:"needs"`
	Version string `json:"version"`
	Waiting int    `json:"waiting"`
	Running int    `json:"running"`
	Workers int    `json:"workers"`
}

// Status lists the workers, the queues that have tasks or workers, and the tasks that are set aside.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	s := &Status{Server: c.servers.String(), Version: c.config.Version, Queues: []QueueStatus{}, SetAside: []SetAsideError{}}
	var err error
	if s.Workers, err = c.rollCall(ctx, rollWindow, nil); err != nil {
		return nil, err
	}
	var consumers []*jetstream.ConsumerInfo
	err = c.request(ctx, func(ctx context.Context) error {
		consumers = nil
		listing := c.tasks.ListConsumers(ctx)
		for info := range listing.Info() {
			consumers = append(consumers, info)
		}
		return listing.Err()
	})
	if err != nil {
		return nil, err
	}
	running := map[string]int{}
	for _, w := range s.Workers {
		for _, task := range w.Running {
			running[task.Queue]++
		}
	}
	for _, info := range consumers {
		about := info.Config.Metadata
		q := QueueStatus{ID: info.Name, Kind: about["kind"], Needs: about["needs"], Version: about["version"], Running: running[info.Name]}
		q.Waiting = int(info.NumPending) + max(info.NumAckPending-q.Running, 0)
		if q.Workers = len(serving(route{q.Version, q.Kind, q.Needs}, s.Workers)); q.Workers+q.Waiting > 0 {
			s.Queues = append(s.Queues, q)
		}
	}
	slices.SortFunc(s.Queues, func(a, b QueueStatus) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Needs, b.Needs), cmp.Compare(a.Version, b.Version))
	})
	asides, err := c.asides(ctx)
	for _, a := range asides {
		s.SetAside = append(s.SetAside, a.Why)
	}
	return s, err
}

// asides lists the tasks that are set aside, but for those whose result came after all.
func (c *Client) asides(ctx context.Context) ([]*aside, error) {
	subjects, err := c.list(ctx, c.outcomes, onAside, "*")
	if err != nil {
		return nil, err
	}
	asides := make([]*aside, len(subjects))
	err = forEach(ctx, slices.Sorted(maps.Keys(subjects)), func(ctx context.Context, i int, key string) (err error) {
		if _, asides[i], err = c.outcome(ctx, key); asides[i] != nil {
			asides[i].Why.Key = key
		}
		return err
	})
	asides = slices.DeleteFunc(asides, func(a *aside) bool { return a == nil })
	slices.SortStableFunc(asides, func(a, b *aside) int { return cmp.Compare(a.Why.Label, b.Why.Label) })
	return asides, err
}

// Retry queues again the set-aside tasks whose keys start with one of the prefixes, or all without any, and counts them.
func (c *Client) Retry(ctx context.Context, prefixes ...string) (int, error) {
	asides, err := c.asides(ctx)
	if err != nil {
		return 0, err
	}
	for _, prefix := range prefixes {
		if !slices.ContainsFunc(asides, func(a *aside) bool { return strings.HasPrefix(a.Why.Key, prefix) }) {
			return 0, fault.Inputf("no task that is set aside has the key %q; `burnish cluster status` lists them", prefix)
		}
	}
	asides = slices.DeleteFunc(asides, func(a *aside) bool {
		return len(prefixes) > 0 && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(a.Why.Key, prefix) })
	})
	return len(asides), forEach(ctx, asides, func(ctx context.Context, _ int, a *aside) error {
		if err := c.erase(ctx, c.outcomes, onAside, a.Why.Key); err != nil || a.Order.key() != a.Why.Key {
			return err
		}
		_, err := c.storeFirst(ctx, c.subject(onTask, a.Order.queue(), a.Why.Key), a.Order)
		c.hint(onWake, a.Order.queue())
		return err
	})
}

// Drop empties the queues, and counts their tasks. Workers finish those in hand, and a submitter that
// is still waiting queues its own again.
func (c *Client) Drop(ctx context.Context) (int, error) {
	queued, err := c.list(ctx, c.tasks, onTask, ">")
	if err != nil {
		return 0, err
	}
	return len(queued), c.erase(ctx, c.tasks, onTask, ">")
}
