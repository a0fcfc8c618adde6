package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

const (
	// rollWindow is how long workers have to answer a roll call.
	rollWindow = time.Second
	// absentAfter is how long a worker that is starting or reconnecting is waited for without a word.
	absentAfter = 3 * time.Second
)

// WorkerStatus is a worker's answer to a roll call. Every version must understand it, so fields are only added.
type WorkerStatus struct {
	// ID is new at each start.
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	Version string       `json:"version"`
	Jobs    int          `json:"jobs"`
	Offers  []Capability `json:"offers"`
	Running []Running    `json:"running"`
	Done    int          `json:"done"`
	// Held says that another process has had the worker's machine for some seconds.
	Held bool `json:"held"`
}

// Capability is an Offer as others see it.
type Capability struct {
	Kind string `json:"kind"`
	Has  string `json:"has"`
}

// Takes describes the offers, in a line for each thing that the worker has.
func (w WorkerStatus) Takes() (lines []string) {
	kinds := map[string][]string{}
	for _, o := range w.Offers {
		kinds[o.Has] = append(kinds[o.Has], o.Kind)
	}
	for _, has := range slices.Sorted(maps.Keys(kinds)) {
		lines = append(lines, strings.TrimSuffix(strings.Join(kinds[has], ", ")+": "+has, ": "))
	}
	return lines
}

// Running is a task that a worker has in hand.
type Running struct {
	Key     string  `json:"key"`
	Queue   string  `json:"queue"`
	Label   string  `json:"label"`
	Seconds float64 `json:"seconds"`
}

// rollCall gathers the workers that answer within a time, or until they are enough.
func (c *Client) rollCall(ctx context.Context, window time.Duration, enough func([]WorkerStatus) bool) ([]WorkerStatus, error) {
	answers, err := c.conn.SubscribeSync(c.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	// The window opens once the server has the question, however long that takes.
	err = c.persist(ctx, requestTimeout, func(ctx context.Context) error {
		return cmp.Or(c.conn.PublishRequest(c.subject(onRoll), answers.Subject, []byte(c.config.Version)), c.conn.FlushWithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	open, cancel := context.WithTimeout(ctx, window)
	defer cancel()
	workers, seen := []WorkerStatus{}, map[string]bool{}
	for enough == nil || !enough(workers) {
		m, err := answers.NextMsgWithContext(open)
		if err != nil && (open.Err() != nil || errors.Is(err, nats.ErrNoResponders)) {
			break
		} else if err != nil {
			return nil, err
		}
		var w WorkerStatus
		if json.Unmarshal(m.Data, &w) == nil && !seen[w.ID] {
			workers, seen[w.ID] = append(workers, w), true
		}
	}
	slices.SortFunc(workers, func(a, b WorkerStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return workers, context.Cause(ctx)
}

// awaitWorkers calls the roll until the workers are enough, or any that were starting have had their time.
// With all, it hears every worker out.
func (c *Client) awaitWorkers(ctx context.Context, all bool, enough func([]WorkerStatus) bool) ([]WorkerStatus, error) {
	early := enough
	if all {
		early = nil
	}
	for start := time.Now(); ; sleep(ctx, retryPause) {
		late := time.Since(start) > absentAfter
		workers, err := c.rollCall(ctx, rollWindow, early)
		if err != nil || late || enough(workers) {
			return workers, err
		}
	}
}

func (c *Client) requireWorkers(ctx context.Context, routes map[route]int) error {
	workers, err := c.awaitWorkers(ctx, false, func(w []WorkerStatus) bool { return len(unserved(routes, w)) == 0 })
	if missing := unserved(routes, workers); err == nil && len(missing) > 0 {
		return fault.Inputf("%s; start `burnish worker` on a machine that suits", noWorker(missing[0], routes[missing[0]], workers))
	}
	return err
}

func (w WorkerStatus) serves(r route) bool {
	return w.Version == r.Version && slices.Contains(w.Offers, Capability{r.Kind, r.Needs})
}

func serving(r route, workers []WorkerStatus) (able []WorkerStatus) {
	for _, w := range workers {
		if w.serves(r) {
			able = append(able, w)
		}
	}
	return able
}

func unserved(routes map[route]int, workers []WorkerStatus) (missing []route) {
	for r := range routes {
		if serving(r, workers) == nil {
			missing = append(missing, r)
		}
	}
	slices.SortFunc(missing, func(a, b route) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Needs, b.Needs)) })
	return missing
}

// noWorker says what some tasks need, and what the workers have instead.
func noWorker(r route, tasks int, workers []WorkerStatus) string {
	needs := "burnish " + r.Version
	if r.Needs != "" {
		needs = r.Needs + " and " + needs
	}
	var others []string
	for _, w := range workers {
		var has []string
		for _, o := range w.Offers {
			if o.Kind == r.Kind && o.Has != "" {
				has = append(has, o.Has)
			}
		}
		switch {
		case w.Version != r.Version:
			others = append(others, fmt.Sprintf("%s runs burnish %s", w.Name, w.Version))
		case has == nil && slices.Contains(w.Offers, Capability{Kind: r.Kind}):
			others = append(others, w.Name+" lacks it")
		case has == nil:
			others = append(others, fmt.Sprintf("%s takes no %s tasks", w.Name, r.Kind))
		default:
			others = append(others, fmt.Sprintf("%s has %s", w.Name, words.FirstFew(has, 3)))
		}
	}
	if others = slices.Compact(others); others == nil {
		others = []string{"the cluster has no workers"}
	}
	const most = 3
	if len(others) > most+1 {
		others = append(others[:most], fmt.Sprintf("%d more do not suit", len(others)-most))
	}
	return fmt.Sprintf("no worker can take %s, for which it needs %s: %s", words.Count(tasks, r.Kind+" task"), needs, strings.Join(others, "; "))
}

// Offered lists what the present workers of this version have for a kind of task, most slots first.
// If that is nothing, Run says why.
func (c *Client) Offered(ctx context.Context, kind string) ([]string, error) {
	slots := map[string]int{}
	_, err := c.awaitWorkers(ctx, true, func(workers []WorkerStatus) bool {
		for _, w := range workers {
			for _, o := range w.Offers {
				if w.Version == c.config.Version && o.Kind == kind {
					slots[o.Has] += w.Jobs
				}
			}
		}
		return len(slots) > 0
	})
	return slices.SortedFunc(maps.Keys(slots), func(a, b string) int { return cmp.Or(slots[b]-slots[a], cmp.Compare(a, b)) }), err
}
