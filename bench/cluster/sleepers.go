package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/burnish-rl/burnish/internal/cluster"
)

const roleEnv = "BENCH_CLUSTER_ROLE"

// roles are what this program is when a part starts it on a host.
var roles = map[string]func(context.Context, []string) error{"sleepers": sleepers}

// nap is a task that sleeps, and answers with its number and the digest of its file.
type nap struct {
	Number int
	Length time.Duration
}

type answer struct {
	Number int
	Digest [sha256.Size]byte
}

func payload(number, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(strconv.Itoa(number)))).Read(data)
	return data
}

// entry is a line of the ledger, a file that handlers append to without the engine's knowledge.
type entry struct {
	Number int
	// Slept is zero in the line that is written at the start.
	Slept time.Duration
}

func (l *lab) ledger() string { return filepath.Join(l.dir, "ledger") }

func (l *lab) readLedger() (begun, finished []entry, err error) {
	f, err := os.Open(l.ledger())
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		var e entry
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return nil, nil, err
		} else if e.Slept == 0 {
			begun = append(begun, e)
		} else {
			finished = append(finished, e)
		}
	}
	return begun, finished, lines.Err()
}

// startSleepers starts a process on the host that is several workers, each with its own connection.
func (l *lab) startSleepers(ctx context.Context, h *host, workers, jobs int) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := h.command(self, l.credentials, l.ledger(), strconv.Itoa(workers), strconv.Itoa(jobs))
	cmd.Env = append(cmd.Env, roleEnv+"=sleepers")
	return h.start(ctx, cmd)
}

func connect(ctx context.Context, credentials string, say func(string)) (*cluster.Client, error) {
	return cluster.Connect(ctx, cluster.Config{Credentials: credentials, Version: "bench", Say: say})
}

func sleepers(ctx context.Context, args []string) error {
	workers, _ := strconv.Atoi(args[2])
	jobs, _ := strconv.Atoi(args[3])
	ledger, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer ledger.Close()
	say := func(line string) { fmt.Fprintln(os.Stderr, time.Now().Format(time.StampMilli), line) }
	var ready sync.WaitGroup
	group, ctx := errgroup.WithContext(ctx)
	for i := range workers {
		client, err := connect(ctx, args[0], say)
		if err != nil {
			return err
		}
		ready.Add(1)
		group.Go(func() error {
			defer client.Close()
			return client.Work(ctx, cluster.Worker{
				Jobs: jobs, LockDir: filepath.Join(os.Getenv(cluster.LockDirEnv), strconv.Itoa(i)), Log: say,
				Offers: []cluster.Offer{{Kind: "nap", Handle: napper(ledger)}},
				Ready:  func(cluster.WorkerStatus) { ready.Done() },
			})
		})
	}
	go func() {
		ready.Wait()
		fmt.Println("ready")
	}()
	return group.Wait()
}

func napper(ledger *os.File) cluster.Handler {
	return func(ctx context.Context, job cluster.Job) (out cluster.Output, err error) {
		var n nap
		if err := json.Unmarshal(job.Input, &n); err != nil {
			return out, err
		}
		data, err := os.ReadFile(job.Files["payload"])
		if err != nil {
			return out, err
		}
		e, start := entry{Number: n.Number}, time.Now()
		if err := json.NewEncoder(ledger).Encode(e); err != nil {
			return out, err
		}
		if !pause(ctx, n.Length) {
			return out, ctx.Err()
		}
		e.Slept = time.Since(start)
		out = cluster.Output{Value: answer{n.Number, sha256.Sum256(data)}, Files: map[string]cluster.File{"payload": {Data: append(data, '!')}}}
		return out, json.NewEncoder(ledger).Encode(e)
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// tally is what a submitter was told, by the numbers in the answers.
type tally struct {
	right                []int
	wrong, setAside      int
	lost, countedTwice   int
	submitted, delivered time.Time
}

// submitNaps runs tasks of one length, whose files have the given sizes, and checks every answer.
func (l *lab) submitNaps(ctx context.Context, client *cluster.Client, count int, length time.Duration, size func(number int) int) (*tally, error) {
	tasks := make([]cluster.Task, count)
	for n := range tasks {
		tasks[n] = cluster.Task{Kind: "nap", Label: strconv.Itoa(n), Input: nap{n, length}, Files: map[string]cluster.File{"payload": {Data: payload(n, size(n))}}}
	}
	t := &tally{right: make([]int, count), submitted: time.Now()}
	err := client.Run(ctx, tasks, func(i int, r cluster.Result) error {
		var got answer
		sent := tasks[i].Files["payload"].Data
		returned, _ := os.ReadFile(r.Files["payload"])
		switch {
		case r.Err != nil:
			fmt.Fprintf(os.Stderr, "task %d: %v\n", i, r.Err)
			t.setAside++
		case json.Unmarshal(r.Value, &got) != nil || got != (answer{i, sha256.Sum256(sent)}) || string(returned) != string(sent)+"!":
			t.wrong++
		default:
			t.right[got.Number]++
		}
		return nil
	})
	t.delivered = time.Now()
	for _, times := range t.right {
		if times == 0 {
			t.lost++
		} else if times > 1 {
			t.countedTwice++
		}
	}
	return t, err
}

// audit holds the results against the ledger, and returns how often each task ran for its whole length.
func (t *tally) audit(finished []entry, length time.Duration) ([]int, error) {
	runs := make([]int, len(t.right))
	for _, e := range finished {
		if e.Slept >= length {
			runs[e.Number]++
		}
	}
	for n, times := range t.right {
		if times > 0 && runs[n] == 0 {
			return nil, fmt.Errorf("task %d has a result, but no handler finished it", n)
		}
	}
	return runs, nil
}

func (t *tally) verdict() error {
	if t.lost+t.countedTwice+t.wrong > 0 {
		return fmt.Errorf("%d tasks were lost, %d counted twice and %d answered wrongly", t.lost, t.countedTwice, t.wrong)
	}
	return nil
}
