package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

// saboteur does one kind of harm after another to a lab.
type saboteur struct {
	*lab
	random  *rand.Rand
	hosts   []*host
	workers []*process

	kills, restarts, workerCuts, serverCuts int
}

const (
	faultWorkers, faultJobs = 4, 4
	// A long cut outlasts both a lease and the connection; a short one outlasts neither.
	shortCut, longCut = 2 * time.Second, 12 * time.Second
)

var errGaveUp = errors.New("a worker ended by itself")

// faults runs tasks while workers and the server are killed and links are cut.
func faults(ctx context.Context, l *lab) error {
	count, length := 1000, 400*time.Millisecond
	if l.quick {
		count = 300
	}
	s := &saboteur{lab: l, random: rand.New(rand.NewPCG(l.seed, 0))}
	for i := range faultWorkers {
		h, err := l.addHost(fmt.Sprint("worker", i))
		if err != nil {
			return err
		}
		p, err := l.startSleepers(ctx, h, 1, faultJobs)
		if err != nil {
			return err
		}
		s.hosts, s.workers = append(s.hosts, h), append(s.workers, p)
	}
	client, err := connect(ctx, l.credentials, func(line string) { fmt.Fprintln(os.Stderr, "submitter:", line) })
	if err != nil {
		return err
	}
	defer client.Close()
	limited, finish := context.WithTimeout(ctx, 10*time.Minute)
	defer finish()
	harmed := make(chan error, 1)
	go func() { harmed <- s.harm(ctx, limited) }()
	// Every twentieth task's file, and its result's, goes through the object store.
	t, err := l.submitNaps(limited, client, count, length, func(n int) int {
		if n%20 == 0 {
			return 3 << 20
		}
		return 2 << 10
	})
	finish()
	if err := cmp.Or(<-harmed, err); err != nil {
		return err
	}
	begun, finished, err := l.readLedger()
	if err != nil {
		return err
	}
	runs, err := t.audit(finished, length)
	if err != nil {
		return err
	}
	twice := len(slices.DeleteFunc(runs, func(n int) bool { return n < 2 }))
	fmt.Printf("\n%d tasks of %.1f s on %d workers of %d slots, each in its own network namespace, over TLS (seed %d)\n\n", count, length.Seconds(), faultWorkers, faultJobs, l.seed)
	fmt.Println("| workers killed | server killed | workers cut off | server cut off | lost | counted twice | wrong | set aside | cut short and redone | finished twice | time |")
	fmt.Println("| ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
	fmt.Printf("| %d | %d | %d | %d | %d | %d | %d | %d | %d | %d | %.0f s |\n", s.kills, s.restarts, s.workerCuts, s.serverCuts,
		t.lost, t.countedTwice, t.wrong, t.setAside, len(begun)-len(finished), twice, t.delivered.Sub(t.submitted).Seconds())
	if slices.ContainsFunc(s.workers, (*process).over) {
		return errGaveUp
	} else if !l.quick && min(s.kills, s.restarts, s.workerCuts, s.serverCuts, len(begun)-len(finished)) == 0 {
		return errors.New("a kind of fault never happened, or none met a task")
	}
	return t.verdict()
}

// harm goes on until the run is over. Each fault is mended before it returns.
func (s *saboteur) harm(ctx, run context.Context) error {
	// One worker is cut off while the others go through their faults.
	steps := []func() error{
		func() error { return s.killWorker(ctx, -1) },
		func() error { return s.restartServer(ctx) },
		func() error {
			victim := s.random.IntN(faultWorkers)
			s.workerCuts++
			err := s.hosts[victim].cut()
			for end := time.Now().Add(longCut); err == nil && time.Now().Before(end) && pause(run, s.interval()); {
				err = s.killWorker(ctx, victim)
			}
			return cmp.Or(err, s.hosts[victim].mend())
		},
		func() error { s.serverCuts++; return cutFor(run, s.serverHost, longCut) },
		func() error { return s.killWorker(ctx, -1) },
		func() error { s.workerCuts++; return cutFor(run, s.hosts[s.random.IntN(faultWorkers)], shortCut) },
		func() error { return s.restartServer(ctx) },
	}
	for i := 0; pause(run, s.interval()); i++ {
		if err := steps[i%len(steps)](); err != nil {
			return err
		}
	}
	return nil
}

func (s *saboteur) interval() time.Duration {
	return time.Second + time.Duration(s.random.Int64N(int64(time.Second)))
}

func cutFor(ctx context.Context, h *host, d time.Duration) error {
	if err := h.cut(); err != nil {
		return err
	}
	pause(ctx, d)
	return h.mend()
}

// killWorker kills any worker but one, and starts another in its place.
func (s *saboteur) killWorker(ctx context.Context, spared int) (err error) {
	i := s.random.IntN(faultWorkers)
	if i == spared {
		i = (i + 1) % faultWorkers
	}
	if s.workers[i].over() {
		return errGaveUp
	}
	s.workers[i].kill()
	s.kills++
	s.workers[i], err = s.startSleepers(ctx, s.hosts[i], 1, faultJobs)
	return err
}

func (s *saboteur) restartServer(ctx context.Context) error {
	s.server.kill()
	s.restarts++
	pause(ctx, s.interval())
	return s.startServer(ctx)
}
