package cluster_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
	"github.com/burnish-rl/burnish/internal/home/hometest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // these tests mostly wait
	_ = os.Unsetenv(cluster.CredentialsEnv)
	hometest.Main(m, cluster.LockDirEnv)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve calls handle for each connection to a new port of loopback. Stopping it breaks them all.
func serve(t *testing.T, handle func(net.Conn)) (address string, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var mu sync.Mutex
	var open []net.Conn
	stopped := false
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			mu.Lock()
			if open = append(open, conn); stopped {
				_ = conn.Close()
			}
			mu.Unlock()
			go handle(conn)
		}
	}()
	stop = func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		for _, conn := range open {
			_ = conn.Close()
		}
	}
	// The port stays taken, so that no other test's server gets it.
	t.Cleanup(func() { stop(); _ = listener.Close() })
	return listener.Addr().String(), stop
}

// mortal starts a worker that says nothing more once kill is called, as if it had been killed.
func mortal(t *testing.T, c *clustertest.Cluster, jobs int, offer func(kill func()) cluster.Offer) {
	server := strings.TrimPrefix(c.URL, "tls://")
	address, sever := serve(t, func(near net.Conn) {
		defer near.Close()
		if far, err := net.Dial("tcp", server); err == nil {
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			_, _ = io.Copy(near, far)
		}
	})
	client := clustertest.Connect(t, cluster.Config{URL: address, Credentials: c.Credentials})
	clustertest.Work(t, client, cluster.Worker{Jobs: jobs, Offers: []cluster.Offer{offer(func() { sever(); client.Close() })}})
}

// shortenLeases changes the leases of the present queues. Heartbeats come every second.
func shortenLeases(t *testing.T, client *cluster.Client, lease time.Duration) {
	stream := must(client.JetStream().Stream(t.Context(), "burnish_tasks"))
	for info := range stream.ListConsumers(t.Context()).Info() {
		info.Config.AckWait = lease
		must(stream.UpdateConsumer(t.Context(), info.Config))
	}
}

func TestNoTaskIsLostToKillsAndRestarts(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var calls atomic.Int32
	for range 2 {
		mortal(t, c, 2, func(kill func()) cluster.Offer {
			var own atomic.Int32
			return onNumber("square", func(context.Context, int) error {
				if own.Add(1) == 3 {
					kill()
				}
				return nil
			})
		})
	}
	c.Worker(2, onNumber("square", func(context.Context, int) error {
		calls.Add(1)
		time.Sleep(50 * time.Millisecond)
		return nil
	}))
	var said lines
	tasks := numbered("square", 0, 80)
	wait := start(t, clustertest.Connect(t, cluster.Config{Credentials: c.Credentials, Say: said.say}), tasks)
	eventually(t, "some tasks are done", func() bool { return calls.Load() > 20 })
	c.StopServer()
	eventually(t, "the submitter tells of the outage", func() bool { return said.has("lost the cluster") })
	c.StartServer()
	wantSquares(t, tasks, wait())
	eventually(t, "it tells of the return", func() bool { return said.has("the cluster is back") })
}

func TestALongTaskRunsOnce(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var calls atomic.Int32
	open := make(chan struct{})
	long := onNumber("square", func(context.Context, int) error { calls.Add(1); <-open; return nil })
	c.Worker(1, long)
	c.Worker(2, long)
	client, tasks := c.Client(), numbered("square", 2, 3)
	wait := start(t, client, tasks)
	deliveries := func() uint64 {
		stream := must(client.JetStream().Stream(t.Context(), "burnish_tasks"))
		return (<-stream.ListConsumers(t.Context()).Info()).Delivered.Consumer
	}
	eventually(t, "it has begun", func() bool { return calls.Load() == 1 })
	time.Sleep(7 * time.Second)
	if n := deliveries(); n != 1 {
		t.Errorf("it was delivered %d times in spite of its heartbeats", n)
	}
	shortenLeases(t, client, 500*time.Millisecond)
	eventually(t, "its lease has lapsed", func() bool { return deliveries() > 2 })
	close(open)
	if wantSquares(t, tasks, wait()); calls.Load() != 1 {
		t.Errorf("it ran %d times", calls.Load())
	}
}

func TestATaskThatKillsItsWorkersIsSetAside(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var deaths atomic.Int32
	for range 7 {
		mortal(t, c, 2, func(kill func()) cluster.Offer {
			return onNumber("square", func(_ context.Context, n int) error {
				time.Sleep(100 * time.Millisecond)
				if n == 0 {
					deaths.Add(1)
					kill()
				}
				time.Sleep(200 * time.Millisecond) // so that its neighbour dies with it
				return nil
			})
		})
	}
	client, tasks := c.Client(), numbered("square", 0, 14)
	shortenLeases(t, client, 2*time.Second)
	results := start(t, client, tasks)()
	wantError(t, results[0].Err, false, "set aside", "died while running it")
	wantSquares(t, tasks[1:], results[1:])
	if n := deaths.Load(); n < 3 || n > 5 {
		t.Errorf("it killed %d workers", n)
	}
}

func TestAServerThatLostItsFilesIsFilledAgain(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	begun, open := make(chan struct{}, 20), make(chan struct{})
	c.Worker(1, onNumber("square", func(context.Context, int) error { begun <- struct{}{}; <-open; return nil }))
	tasks := numbered("square", 0, 5)
	wait := start(t, c.Client(), tasks)
	<-begun
	c.StopServer()
	if err := os.RemoveAll(filepath.Join(filepath.Dir(c.Credentials), "jetstream")); err != nil {
		t.Fatal(err)
	}
	c.StartServer()
	close(open)
	wantSquares(t, tasks, wait())
}

func TestDamagedFilesAreSentAgain(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Worker(1, echo)
	client, data := c.Client(), noise(2<<20+1)
	store, piece := must(client.JetStream().ObjectStore(t.Context(), "burnish_files")), fmt.Sprintf("%x.0", sha256.Sum256(data))
	must(store.PutBytes(t.Context(), piece, data[1:2<<20]))
	wantEcho(t, client, "a damaged input", map[string][]byte{"model": data})
	if err := store.Delete(t.Context(), piece); err != nil {
		t.Fatal(err)
	}
	wantEcho(t, client, "a damaged input", map[string][]byte{"model": data}) // its result's file has expired
}

func TestOnlyMissingPiecesAreSentAgain(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Worker(3, onNumber("square", func(context.Context, int) error { return nil }))
	client, data, tasks := c.Client(), noise(4<<20+1), numbered("square", 0, 7)
	for i := range tasks {
		tasks[i].Files = map[string]cluster.File{"dataset": {Data: data}}
	}
	runSquares(t, client, tasks[:1])
	store, digest := must(client.JetStream().ObjectStore(t.Context(), "burnish_files")), fmt.Sprintf("%x", sha256.Sum256(data))
	sound := must(store.GetInfo(t.Context(), digest+".1")).NUID
	if err := store.Delete(t.Context(), digest+".0"); err != nil {
		t.Fatal(err)
	}
	if runSquares(t, client, tasks[1:]); must(store.GetInfo(t.Context(), digest+".1")).NUID != sound {
		t.Error("a sound piece was removed, which can undo an upload time after time")
	}
}

func TestAFullStoreIsReported(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Worker(1, echo)
	client := c.Client()
	config := must(client.JetStream().Stream(t.Context(), "OBJ_burnish_files")).CachedInfo().Config
	config.MaxBytes = 1 << 20
	must(client.JetStream().UpdateStream(t.Context(), config))
	err := client.Run(t.Context(), []cluster.Task{{Kind: "echo", Files: map[string]cluster.File{"model": {Data: noise(3 << 20)}}}}, ignore)
	wantError(t, err, false, "stores no more", "maximum bytes")
}

func TestAServerThatCannotWriteSaysSo(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("open files cannot be removed")
	}
	dir := t.TempDir()
	s := must(cluster.StartServer(t.Context(), cluster.ServerConfig{Listen: "127.0.0.1:0", Dir: dir}))
	t.Cleanup(s.Stop)
	conn := clustertest.Connect(t, cluster.Config{Credentials: s.Credentials}).JetStream().Conn()
	if err := os.RemoveAll(filepath.Join(dir, "jetstream", "$G", "streams", "burnish_outcomes", "msgs")); err != nil {
		t.Fatal(err)
	}
	for n := range 20 { // more than the file that is open takes
		_ = conn.Publish(fmt.Sprint("burnish.result.", n), make([]byte, 500<<10))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	wantError(t, s.Wait(ctx), false, "can store no more in "+dir, "no such file")
}

func TestEverythingStoredExpires(t *testing.T) {
	t.Parallel()
	streams := 0
	for info := range clustertest.Start(t).Client().JetStream().ListStreams(t.Context()).Info() {
		if streams++; info.Config.MaxAge != 7*24*time.Hour || info.Config.Storage != jetstream.FileStorage {
			t.Errorf("%s is kept for %v in %v", info.Config.Name, info.Config.MaxAge, info.Config.Storage)
		}
	}
	if streams != 3 {
		t.Errorf("there are %d streams", streams)
	}
}

func TestASubmitterGivesUpInTheEnd(t *testing.T) {
	t.Parallel()
	for gone, want := range map[string][2]string{
		"worker": {"the cluster has no workers; waiting 5 s", "the cluster has no workers; with a worker, the same command"},
		"server": {"trying again for 5 s", "has been away for 5 s"},
	} {
		t.Run(gone, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t)
			begun := make(chan struct{})
			stop := c.Worker(1, onNumber("square", func(ctx context.Context, _ int) error { close(begun); <-ctx.Done(); return nil }))
			var said lines
			client := clustertest.Connect(t, cluster.Config{Credentials: c.Credentials, Say: said.say, Patience: 5 * time.Second})
			ended := make(chan error)
			go func() { ended <- client.Run(t.Context(), numbered("square", 0, 1), ignore) }()
			<-begun
			if gone == "server" {
				stop = c.StopServer
			}
			stop()
			if wantError(t, <-ended, false, want[1]); !said.has(want[0]) {
				t.Errorf("it said %q, want %q", said.text, want[0])
			}
		})
	}
}
