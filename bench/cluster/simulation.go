package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// busyFloor is in percent.
const busyFloor = 90

// simulation measures the share of time that many workers spend in tasks that only sleep.
func simulation(ctx context.Context, l *lab) error {
	const hosts, perHost, workers = 4, 50, 4 * 50
	rounds := 45
	if l.quick {
		rounds = 10
	}
	for i := range hosts {
		h, err := l.addHost(fmt.Sprint("workers", i))
		if err != nil {
			return err
		}
		if _, err := l.startSleepers(ctx, h, perHost, 1); err != nil {
			return err
		}
	}
	client, err := connect(ctx, l.credentials, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	t, err := l.submitNaps(ctx, client, workers*rounds, time.Second, func(int) int { return 2 << 10 })
	if err != nil {
		return err
	}
	_, finished, err := l.readLedger()
	if err != nil {
		return err
	}
	if _, err := t.audit(finished, time.Second); err != nil {
		return err
	}
	// Each task counts once, and for the second that it asked for.
	whole := t.delivered.Sub(t.submitted)
	busy := 100 * float64(rounds) / whole.Seconds()
	fmt.Printf("\nSimulation: %d workers, each with its own TLS connection, in %d network namespaces; the tasks sleep for 1 s.\n", workers, hosts)
	fmt.Print("Busy is the tasks' seconds over the workers' seconds, from the submission to the last result.\n\n")
	fmt.Println("| simulated workers | tasks | runs | time | busy | floor |")
	fmt.Println("| ---: | ---: | ---: | ---: | ---: | ---: |")
	fmt.Printf("| %d | %d | %d | %.1f s | %.1f%% | %d%% |\n", workers, workers*rounds, len(finished), whole.Seconds(), busy, busyFloor)
	if busy < busyFloor && !l.quick {
		return cmp.Or(t.verdict(), errors.New("the busy share is below its floor"))
	}
	return t.verdict()
}
