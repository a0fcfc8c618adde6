// Package clustertest runs a cluster on loopback for the length of a test.
package clustertest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/burnish-rl/burnish/internal/cluster"
)

// Cluster is a server and its workers.
type Cluster struct {
	// URL and Credentials are the values of --cluster and --cluster-credentials.
	URL, Credentials string

	t       testing.TB
	dir     string
	server  *cluster.Server
	workers atomic.Int32
}

// Start starts a server.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir(), URL: "tls://127.0.0.1:0"}
	c.StartServer()
	t.Cleanup(c.StopServer)
	return c
}

// StartServer starts the server again, on the same port and files.
func (c *Cluster) StartServer() {
	c.t.Helper()
	server, err := cluster.StartServer(c.t.Context(), cluster.ServerConfig{Listen: strings.TrimPrefix(c.URL, "tls://"), Dir: c.dir})
	if err != nil {
		c.t.Fatal(err)
	}
	c.server, c.URL, c.Credentials = server, server.URL, server.Credentials
}

// StopServer stops the server, and leaves its clients waiting for it.
func (c *Cluster) StopServer() { c.server.Stop() }

// Client connects to the server.
func (c *Cluster) Client() *cluster.Client {
	c.t.Helper()
	return Connect(c.t, cluster.Config{URL: c.URL, Credentials: c.Credentials})
}

// Worker starts a worker, as if on a machine of its own, and returns once it takes tasks.
func (c *Cluster) Worker(jobs int, offers ...cluster.Offer) (stop func()) {
	c.t.Helper()
	name := fmt.Sprintf("worker-%d", c.workers.Add(1))
	return Work(c.t, c.Client(), cluster.Worker{Name: name, Jobs: jobs, Offers: offers})
}

// Connect returns a client of any server, which the end of the test closes.
func Connect(t testing.TB, config cluster.Config) *cluster.Client {
	t.Helper()
	client, err := cluster.Connect(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// Work runs a worker until stop is called or the test ends, and returns once it takes tasks.
func Work(t testing.TB, client *cluster.Client, w cluster.Worker) (stop func()) {
	t.Helper()
	if w.LockDir == "" {
		w.LockDir = t.TempDir()
	}
	ready, ended := make(chan struct{}), make(chan error, 1)
	w.Ready = func(cluster.WorkerStatus) { close(ready) }
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- client.Work(ctx, w) }()
	select {
	case <-ready:
	case err := <-ended:
		cancel()
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Logf("%s: %v", w.Name, err)
		}
	})
	t.Cleanup(stop)
	return stop
}
