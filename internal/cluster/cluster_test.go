package cluster_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/cluster/clustertest"
	"github.com/burnish-rl/burnish/internal/fault"
)

// numbered returns tasks whose inputs are from first up to, but without, last.
func numbered(kind string, first, last int) (tasks []cluster.Task) {
	for n := first; n < last; n++ {
		tasks = append(tasks, cluster.Task{Kind: kind, Label: fmt.Sprint("number ", n), Input: n})
	}
	return tasks
}

// onNumber offers a handler that answers n*n unless do fails.
func onNumber(kind string, do func(ctx context.Context, n int) error) cluster.Offer {
	return cluster.Offer{Kind: kind, Handle: func(ctx context.Context, job cluster.Job) (cluster.Output, error) {
		var n int
		if err := json.Unmarshal(job.Input, &n); err != nil {
			return cluster.Output{}, err
		}
		return cluster.Output{Value: n * n}, do(ctx, n)
	}}
}

func counting(calls *atomic.Int32) cluster.Offer {
	return onNumber("square", func(context.Context, int) error { calls.Add(1); return nil })
}

// start submits tasks. Its wait returns the results in their order, and expects each once.
func start(t *testing.T, client *cluster.Client, tasks []cluster.Task) (wait func() []cluster.Result) {
	results, counts, ended := make([]cluster.Result, len(tasks)), make([]int, len(tasks)), make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		ended <- client.Run(ctx, tasks, func(i int, r cluster.Result) error {
			results[i] = r
			counts[i]++
			return nil
		})
	}()
	return func() []cluster.Result {
		t.Helper()
		if err := <-ended; err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(counts, func(n int) bool { return n != 1 }) {
			t.Fatalf("the results were delivered %v times", counts)
		}
		return results
	}
}

func wantSquares(t *testing.T, tasks []cluster.Task, results []cluster.Result) {
	t.Helper()
	for i, r := range results {
		if n := tasks[i].Input.(int); r.Err != nil || string(r.Value) != fmt.Sprint(n*n) {
			t.Errorf("the square of %d: got %s, %v", n, r.Value, r.Err)
		}
	}
}

func runSquares(t *testing.T, client *cluster.Client, tasks []cluster.Task) []cluster.Result {
	t.Helper()
	results := start(t, client, tasks)()
	wantSquares(t, tasks, results)
	return results
}

func wantError(t *testing.T, err error, input bool, parts ...string) {
	t.Helper()
	if err == nil || errors.Is(err, fault.ErrInput) != input {
		t.Fatalf("got %v, want an error, of the input: %t", err, input)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("got %q, want %q in it", err, part)
		}
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func status(t *testing.T, client *cluster.Client) *cluster.Status {
	t.Helper()
	s, err := client.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ignore(int, cluster.Result) error { return nil }

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEqualTasksRunOnce(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var calls atomic.Int32
	stops := []func(){c.Worker(2, counting(&calls)), c.Worker(1, counting(&calls))}
	tasks := append(numbered("square", 0, 30), cluster.Task{Kind: "square", Label: "a twin", Input: 7})
	first, second := start(t, c.Client(), tasks), start(t, c.Client(), tasks)
	wantSquares(t, tasks, first())
	wantSquares(t, tasks, second())
	if calls.Load() != 30 {
		t.Errorf("30 different tasks ran %d times", calls.Load())
	}

	client := c.Client()
	if err := client.Forget(t.Context(), runSquares(t, client, tasks[:1])[0].Key); err != nil {
		t.Fatal(err)
	}
	if runSquares(t, client, tasks[:1])[0].Reused || calls.Load() != 31 {
		t.Errorf("a forgotten result was not computed again")
	}

	for _, stop := range stops {
		stop()
	}
	c.StopServer()
	c.StartServer()
	if !runSquares(t, c.Client(), tasks)[3].Reused {
		t.Errorf("a stored result is not marked as reused")
	}
}

func TestAnInterruptedSubmitterResumes(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var calls atomic.Int32
	c.Worker(1, counting(&calls))
	tasks := numbered("square", 0, 20)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := c.Client().Run(ctx, tasks, func(int, cluster.Result) error { interrupt(); return nil }); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the interruption", err)
	}
	if runSquares(t, c.Client(), tasks); calls.Load() != 20 {
		t.Errorf("20 tasks ran %d times", calls.Load())
	}
}

// echo answers with its input and its files.
var echo = cluster.Offer{Kind: "echo", Handle: func(_ context.Context, job cluster.Job) (cluster.Output, error) {
	files := map[string]cluster.File{}
	for name, path := range job.Files {
		files[name] = cluster.File{Path: path}
	}
	return cluster.Output{Value: job.Input, Files: files}, nil
}}

func wantEcho(t *testing.T, client *cluster.Client, input string, files map[string][]byte) {
	t.Helper()
	task, dir := cluster.Task{Kind: "echo", Input: input, Files: map[string]cluster.File{}}, t.TempDir()
	for name, data := range files {
		task.Files[name] = cluster.File{Path: write(t, dir, filepath.Base(name), string(data))}
	}
	err := client.Run(t.Context(), []cluster.Task{task}, func(_ int, r cluster.Result) error {
		if r.Err != nil || string(r.Value) != `"`+input+`"` {
			t.Errorf("got a value of %d bytes and %v", len(r.Value), r.Err)
		}
		for name, want := range files {
			if got, err := os.ReadFile(r.Files[name]); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: got %d bytes and %v, want the %d that were sent", name, len(got), err, len(want))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInputsAndOutputsOfAnySize(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Worker(1, echo)
	files := map[string][]byte{"empty": {}, "sub/model": noise(5<<20 + 1), "whole pieces": noise(4 << 20)}
	for n := range 12 { // each fits in a message, and all do not
		files[fmt.Sprint("part", n)] = noise(100<<10 + n)
	}
	wantEcho(t, c.Client(), strings.Repeat("x", 3<<20), files)
}

func TestABadFileFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Worker(1, echo)
	results := start(t, c.Client(), []cluster.Task{
		{Kind: "echo", Files: map[string]cluster.File{"a": {Path: filepath.Join(t.TempDir(), "gone.c")}}},
		{Kind: "echo", Files: map[string]cluster.File{"../a": {Data: []byte("x")}}},
		{Kind: "echo", Files: map[string]cluster.File{"a": {Data: []byte("x")}}},
	})()
	wantError(t, results[0].Err, true, "gone.c cannot be sent")
	wantError(t, results[1].Err, true, "leads out of")
	if results[2].Err != nil {
		t.Error(results[2].Err)
	}
}

func TestFailingTasksAreSetAside(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var calls [4]atomic.Int32
	var mended atomic.Bool
	c.Worker(4, onNumber("square", func(_ context.Context, n int) error {
		switch call := calls[n].Add(1); {
		case mended.Load():
		case n == 0:
			return errors.New("the disk is full")
		case n == 1:
			return fault.Inputf("line 3 is not C")
		case n == 2:
			panic("a bug")
		case call < 3:
			return errors.New("not yet")
		}
		return nil
	}))
	client, tasks := c.Client(), numbered("square", 0, 4)
	for range 2 { // the second run is told the same, and tries nothing
		results := start(t, client, tasks)()
		wantError(t, results[0].Err, false, "the disk is full", "3 attempts", "worker-1", "burnish cluster retry")
		wantError(t, results[1].Err, true, "line 3 is not C")
		wantError(t, results[2].Err, false, "a bug")
		wantSquares(t, tasks[3:], results[3:])
		for n, want := range []int32{3, 1, 3, 3} {
			if got := calls[n].Load(); got != want {
				t.Errorf("task %d ran %d times, want %d", n, got, want)
			}
		}
	}
	aside := status(t, client).SetAside
	if len(aside) != 3 || aside[0].Label != "number 0" || aside[0].Reason != "the disk is full" {
		t.Fatalf("status lists %+v", aside)
	}
	mended.Store(true)
	_, err := client.Retry(t.Context(), "no such key")
	wantError(t, err, true, "no such key")
	for _, step := range []struct {
		prefixes []string
		want     int
	}{{[]string{aside[1].Key[:8]}, 1}, {nil, 2}} {
		if n, err := client.Retry(t.Context(), step.prefixes...); n != step.want || err != nil {
			t.Errorf("retrying %v: got %d, %v", step.prefixes, n, err)
		}
	}
	runSquares(t, client, tasks)
}

func TestABrokenWorkerSetsNothingAside(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var failures atomic.Int32
	c.Worker(4, onNumber("square", func(context.Context, int) error { failures.Add(1); return errors.New("the disk is full") }))
	open := make(chan struct{})
	c.Worker(1, onNumber("square", func(context.Context, int) error { <-open; return nil }))
	tasks := numbered("square", 0, 4)
	wait := start(t, c.Client(), tasks)
	eventually(t, "the broken worker has had its tasks", func() bool { return failures.Load() >= 3 })
	time.Sleep(3 * time.Second) // time enough to fail them twice more
	close(open)
	wantSquares(t, tasks, wait())
}

func TestABrokenWorkerWaitsForAColleagueWhoIsSlowToAnswer(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var failures, answers atomic.Int32
	c.Worker(1, onNumber("square", func(context.Context, int) error { failures.Add(1); return errors.New("the disk is full") }))
	client, tasks := c.Client(), numbered("square", 2, 3)
	answer := must(json.Marshal(cluster.WorkerStatus{ID: "slow", Version: status(t, client).Version, Offers: []cluster.Capability{{Kind: "square"}}}))
	conn := client.JetStream().Conn()
	must(conn.Subscribe("burnish.roll", func(m *nats.Msg) {
		time.AfterFunc(600*time.Millisecond, func() { _ = m.Respond(answer); answers.Add(1) })
	}))
	wait := start(t, client, tasks)
	eventually(t, "it has failed, and the roll has been called a few times", func() bool { return failures.Load() > 0 && answers.Load() > 3 })
	c.Worker(1, counting(new(atomic.Int32)))
	if wantSquares(t, tasks, wait()); failures.Load() != 1 {
		t.Errorf("it failed %d times on the same worker", failures.Load())
	}
}

func TestNoWaitForAMachineIsSilent(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	begun, open := make(chan struct{}), make(chan struct{})
	busy := onNumber("square", func(_ context.Context, n int) error {
		if n == 0 {
			close(begun)
			<-open
		}
		return nil
	})
	clustertest.Work(t, c.Client(), cluster.Worker{Name: "here", Offers: []cluster.Offer{busy}, LockDir: os.Getenv(cluster.LockDirEnv)})
	var said lines
	client := clustertest.Connect(t, cluster.Config{Credentials: c.Credentials, Say: said.say})
	wait := start(t, client, numbered("square", 0, 1))
	<-begun
	held := make(chan func(), 1)
	go func() {
		if release, err := client.HoldMachine(t.Context()); err == nil {
			held <- release
		}
	}()
	eventually(t, "it says so", func() bool { return said.has("waiting to time something") || len(held) > 0 })
	if len(held) > 0 {
		t.Error("it had the machine beside a task")
	}
	close(open)
	release := <-held
	wait()
	wait = start(t, client, numbered("square", 1, 2))
	eventually(t, "the submitter tells why its task waits", func() bool { return said.has("holds the machine of here") })
	release()
	wait()
}

func TestStoppingUsesNoAttempt(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	begun := make(chan struct{})
	// Like a search, it answers an interruption with what it has so far.
	stuck := cluster.Offer{Kind: "square", Handle: func(ctx context.Context, _ cluster.Job) (cluster.Output, error) {
		begun <- struct{}{}
		<-ctx.Done()
		return cluster.Output{Value: -1}, nil
	}}
	tasks := numbered("square", 3, 4)
	stop := c.Worker(1, stuck)
	wait := start(t, c.Client(), tasks)
	for range 5 {
		<-begun
		stop()
		stop = c.Worker(1, stuck)
	}
	<-begun
	stop()
	c.Worker(1, counting(new(atomic.Int32)))
	wantSquares(t, tasks, wait())
}

func TestTasksGoOnlyToMatchingWorkers(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	having := func(has string) cluster.Offer {
		offer := counting(new(atomic.Int32))
		offer.Has = has
		return offer
	}
	c.Worker(1, having("LLVM 18"))
	c.Worker(2, having("LLVM 19"))
	c.Worker(1, echo)
	var said lines
	old := clustertest.Connect(t, cluster.Config{Credentials: c.Credentials, Version: "v0.0.1", Say: said.say})
	clustertest.Work(t, old, cluster.Worker{Name: "old", Jobs: 4, Offers: []cluster.Offer{having("LLVM 18"), having("LLVM 20")}})
	client, tasks := c.Client(), numbered("square", 0, 20)
	for i := range tasks {
		tasks[i].Needs = fmt.Sprint("LLVM ", 18+i%2)
	}
	for i, r := range runSquares(t, client, tasks) {
		if want := fmt.Sprint("worker-", 1+i%2); r.Worker != want {
			t.Errorf("a task for %s went to %s", tasks[i].Needs, r.Worker)
		}
	}
	eventually(t, "both workers say what they have", func() bool {
		offered, err := client.Offered(t.Context(), "square")
		return err == nil && slices.Equal(offered, []string{"LLVM 19", "LLVM 18"})
	})
	tasks[0].Needs = "LLVM 20"
	wantError(t, client.Run(t.Context(), tasks, ignore), true,
		"1 square task, for which it needs LLVM 20", "old runs burnish v0.0.1", "worker-1 has LLVM 18", "worker-3 takes no square tasks")
	if !said.has("this one is v0.0.1 and takes none") {
		t.Errorf("the old worker said %q", said.text)
	}
}

func TestAloneTasksHaveTheMachine(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	var others, timings, timed atomic.Int32
	var mostOthers atomic.Int32
	machine, enough := t.TempDir(), make(chan struct{})
	work := onNumber("work", func(context.Context, int) error {
		mostOthers.Store(max(mostOthers.Load(), others.Add(1)))
		defer others.Add(-1)
		if timings.Load() > 0 {
			t.Error("a task started beside a timing")
		}
		select {
		case <-enough:
		case <-time.After(300*time.Millisecond + rand.N(300*time.Millisecond)):
		}
		return nil
	})
	timing := onNumber("timing", func(context.Context, int) error {
		defer timings.Add(-1)
		if timings.Add(1) > 1 || others.Load() > 0 {
			t.Error("a timing started beside another task")
		}
		time.Sleep(100 * time.Millisecond)
		timed.Add(1)
		return nil
	})
	for _, offers := range [][]cluster.Offer{{work, timing}, {work}, {timing}} {
		clustertest.Work(t, c.Client(), cluster.Worker{Jobs: 2, Offers: offers, LockDir: machine})
	}
	client, crowd, alone := c.Client(), numbered("work", 0, 300), numbered("timing", 0, 3)
	for i := range alone {
		alone[i].Alone = true
	}
	waitCrowd := start(t, client, crowd)
	eventually(t, "tasks run side by side", func() bool { return mostOthers.Load() > 2 })
	runSquares(t, client, alone)
	if queues := status(t, client).Queues; !slices.ContainsFunc(queues, func(q cluster.QueueStatus) bool { return q.Waiting > 0 }) {
		t.Errorf("the timings waited until all other tasks were done: %+v", queues)
	}
	close(enough)
	wantSquares(t, crowd, waitCrowd())
}

func TestABusyWorkerHoldsNoTask(t *testing.T) {
	t.Parallel()
	for _, alone := range []bool{false, true} {
		c := clustertest.Start(t)
		begun, open := make(chan struct{}), make(chan struct{})
		jobs := 1
		if alone {
			jobs = 2 // it has a slot, but not the machine
		}
		c.Worker(jobs, onNumber("square", func(_ context.Context, n int) error {
			if n == 0 {
				close(begun)
				<-open
			}
			return nil
		}))
		client, rest := c.Client(), numbered("square", 1, 5)
		waitFirst := start(t, client, numbered("square", 0, 1))
		<-begun
		for i := range rest {
			rest[i].Alone = alone
		}
		waitRest := start(t, client, rest)
		eventually(t, "status shows one task running and four waiting", func() bool {
			s := status(t, client)
			return len(s.Queues) == 1 && s.Queues[0].Waiting == 4 && s.Queues[0].Running == 1 && s.Workers[0].Running[0].Label == "number 0"
		})
		// A submitter that still waits queues its tasks again.
		if n, err := client.Drop(t.Context()); n != 5 || err != nil {
			t.Errorf("dropped %d tasks, %v", n, err)
		}
		if alone {
			time.Sleep(3 * time.Second) // so that the busy worker meets them first
		}
		c.Worker(1, onNumber("square", func(_ context.Context, n int) error {
			if n == 0 {
				t.Error("a task that was in hand ran twice")
			}
			return nil
		}))
		wantSquares(t, rest, waitRest())
		close(open)
		waitFirst()
	}
}

// lines collects what a client says.
type lines struct {
	mu   sync.Mutex
	text string
}

func (l *lines) say(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text += line + "\n"
}

func (l *lines) has(part string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text, part)
}
