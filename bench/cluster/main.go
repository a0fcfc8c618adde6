// Command cluster measures burnish on several machines, which are network namespaces of this one.
//
//	go run ./bench/cluster [--quick] [size] [faults] [simulation]
//
// It needs Linux, iproute2, and root or unprivileged user namespaces.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// settings are the flags that all parts share.
type settings struct {
	burnish string // the binary's absolute path
	quick   bool
	seed    uint64
	evals   int
}

// part is one measurement. It prints its table, and fails if a guarantee did not hold.
type part struct {
	name string
	run  func(context.Context, *lab) error
	// prepare, if set, runs first, outside the namespaces.
	prepare func(context.Context) error
}

var parts = []part{
	{"size", sizeSearch, fetchSources},
	{"faults", faults, nil},
	{"simulation", simulation, nil},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if role := roles[os.Getenv(roleEnv)]; role != nil {
		return role(ctx, os.Args[1:])
	}
	var s settings
	flag.StringVar(&s.burnish, "burnish", "bin/burnish", "the `PATH` of the binary")
	flag.BoolVar(&s.quick, "quick", false, "run each part at a small size")
	flag.Uint64Var(&s.seed, "seed", 1, "seed `N` of the search and the faults")
	flag.IntVar(&s.evals, "evals", 50, "`N` candidates for each file of the size search")
	var chosen []string
	for args := os.Args[1:]; len(args) > 0; args = flag.Args()[min(1, flag.NArg()):] {
		_ = flag.CommandLine.Parse(args) // which exits on an error
		chosen = append(chosen, flag.Args()[:min(1, flag.NArg())]...)
	}
	for _, name := range chosen {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q", name)
		}
	}
	if s.burnish, err = filepath.Abs(s.burnish); err != nil {
		return err
	}
	inside := os.Getenv(partEnv)
	for _, p := range parts {
		switch {
		case inside == p.name:
			return runInLab(ctx, s, p)
		case inside == "" && (chosen == nil || slices.Contains(chosen, p.name)):
			if p.prepare != nil {
				if err := p.prepare(ctx); err != nil {
					return fmt.Errorf("%s: %w", p.name, err)
				}
			}
			if err := isolate(ctx, p.name); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}
