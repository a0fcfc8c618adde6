package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
	"github.com/burnish-rl/burnish/internal/tasks"
)

const token = "a-token-for-tests"

// The actions of a counter.
const (
	add = iota
	hang
	crash
	fail
)

// counters is what the counters of one server have in common.
type counters struct {
	open    atomic.Int64
	hanging chan struct{}
}

// counter is a Session whose state is the number of its steps.
type counter struct {
	*counters
	started bool
	count   [1]int64
}

func (*counter) Spec() *env.Spec {
	return &env.Spec{
		Action: env.Space{Kind: env.KindDiscrete, N: 4}, Observation: env.Space{Kind: env.KindInts, Shape: []int{1}},
		Observations: []env.Space{{Name: "text", Kind: env.KindText}, {Name: "broken", Kind: env.KindText}},
		Reward:       env.Reward{Name: "count"}, Rewards: []env.Reward{{Name: "count"}}, Deterministic: true,
	}
}

func (c *counter) show(reward int) env.Step {
	return env.Step{Observation: env.Observation{Ints: c.count[:]}, Reward: float64(reward)}
}

func (c *counter) Reset(_ context.Context, start env.Start) (env.Step, error) {
	c.started, c.count[0] = true, int64(start.Seed)
	return c.show(0), nil
}

func (c *counter) Step(ctx context.Context, a env.Action) (env.Step, error) {
	if !c.started {
		return env.Step{}, env.ErrNoEpisode
	}
	if err := c.Spec().Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	switch a.Index {
	case hang:
		c.hanging <- struct{}{}
		<-ctx.Done()
		return env.Step{}, errors.New("the worker died")
	case crash:
		panic("a bug")
	case fail:
		return env.Step{}, errors.New("the tool said \xff")
	}
	c.count[0]++
	return c.show(1), nil
}

func (c *counter) Steps(_ context.Context, actions []env.Action) (env.Step, error) {
	c.count[0] += int64(len(actions))
	return c.show(len(actions)), nil
}

func (c *counter) Undo(context.Context) (env.Step, error) {
	if c.count[0] == 0 {
		return env.Step{}, env.ErrNoUndo
	}
	c.count[0]--
	return c.show(0), nil
}

func (c *counter) Fork(context.Context) (env.Session, error) {
	c.open.Add(1)
	fork := *c
	return &fork, nil
}

func (c *counter) Observe(_ context.Context, space string) (env.Observation, error) {
	if space == "broken" {
		return env.Observation{}, errors.New("the tool failed")
	}
	return env.Observation{Text: strings.Repeat("x", int(c.count[0]))}, nil
}

func (c *counter) Return(context.Context, string) (float64, error) { return float64(c.count[0]), nil }

func (c *counter) Close() error {
	c.open.Add(-1)
	return nil
}

// site is a running server of counters and the small tasks, with a client.
type site struct {
	*counters
	*client
	address string
	stop    func() error
}

func start(t testing.TB, o Options) *site {
	t.Helper()
	s, err := tryStart(t, o)
	must(t, err)
	return s
}

func tryStart(t testing.TB, o Options) (*site, error) {
	s := &site{counters: &counters{hanging: make(chan struct{}, 1)}}
	registry, families := new(env.Registry), map[string]guard.Family{}
	for _, entry := range tasks.Entries() {
		must(t, registry.Register(entry))
		families[entry.Name] = guard.Closed
	}
	must(t, registry.Register(env.Entry{Name: "counter", Options: []env.Option{{Name: "file"}}, New: func(context.Context, env.Options) (env.Env, error) {
		s.open.Add(1)
		return &counter{counters: s.counters}, nil
	}}))
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan string), make(chan error, 1)
	o.Ready = func(address string) { ready <- address }
	go func() {
		ended <- Serve(ctx, o, Catalog{Entries: registry.Entries, Make: registry.Make, Family: func(name string) guard.Family { return families[name] }})
		close(ended)
	}()
	s.stop = func() error {
		cancel()
		return <-ended
	}
	t.Cleanup(func() { must(t, s.stop()) })
	select {
	case s.address = <-ready:
	case err := <-ended:
		return nil, err
	}
	s.client = dial(t, s.address, o.Token, false)
	return s, nil
}

type client struct {
	pbconnect.EnvironmentServiceClient
	pbconnect.PolicyServiceClient
	t     testing.TB
	wire  *http.Transport
	url   string
	token string
}

func (c *client) Do(r *http.Request) (*http.Response, error) {
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.wire.RoundTrip(r)
}

func dial(t testing.TB, address, token string, h2c bool, options ...connect.ClientOption) *client {
	c := &client{t: t, url: address, token: token, wire: &http.Transport{Protocols: new(http.Protocols)}}
	c.wire.Protocols.SetHTTP1(!h2c)
	c.wire.Protocols.SetUnencryptedHTTP2(h2c)
	if path, ok := strings.CutPrefix(address, unixPrefix); ok {
		c.url = "http://localhost"
		c.wire.DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) }
	}
	t.Cleanup(c.wire.CloseIdleConnections)
	c.EnvironmentServiceClient = pbconnect.NewEnvironmentServiceClient(c, c.url, options...)
	c.PolicyServiceClient = pbconnect.NewPolicyServiceClient(c, c.url, options...)
	return c
}

// begin opens and resets an environment.
func (c *client) begin(name string, bound bool) string {
	c.t.Helper()
	opened, err := c.Open(c.t.Context(), &pb.OpenRequest{Environment: name, Bound: bound})
	must(c.t, err)
	_, err = c.Reset(c.t.Context(), &pb.ResetRequest{Session: opened.Session})
	must(c.t, err)
	return opened.Session
}

func stepOf(session string, indices ...int64) *pb.StepRequest {
	return &pb.StepRequest{Session: session, Actions: each(indices, func(i int64) *pb.Action { return &pb.Action{Index: i} })}
}

func (c *client) step(session string, indices ...int64) error {
	_, err := c.Step(c.t.Context(), stepOf(session, indices...))
	return err
}

func countOf(step *pb.StepResponse) int64 {
	return unpack[int64](step.Observation.Ints, new(error))[0]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

// expect checks the kind that an error's detail gives a client.
func expect(t testing.TB, err error, want pb.Error_Kind) {
	t.Helper()
	wire, ok := errors.AsType[*connect.Error](err)
	if !ok || len(wire.Details()) != 1 {
		t.Fatalf("got %v, want %v", err, want)
	}
	if detail, _ := wire.Details()[0].Value(); detail.(*pb.Error).Kind != want {
		t.Errorf("got %v, want %v", detail, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out: %s", what)
		}
	}
}
