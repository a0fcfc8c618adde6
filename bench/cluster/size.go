package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/burnish-rl/burnish/internal/report"
)

const (
	sizeDatabase = "build/sources/compile_commands.json"
	// A quick run takes every quickStep-th file.
	quickStep = 10
	sizeFloor = 1.7
)

// fetchSources writes the database while there still is a network.
func fetchSources(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "python3", "bench/size/database.py", sizeDatabase)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

// sizeRun is one search of all files.
type sizeRun struct {
	report.Batch
	wall time.Duration
	// The processor time of each side, with all that it started.
	submitter, server, workers time.Duration
}

// sizeSearch times one batch with one worker and then with two. Each worker has a core of its own.
// The submitter and the server may use any core, so with one worker they slow nothing down, and
// on a machine of two cores they take their time from the two workers.
func sizeSearch(ctx context.Context, l *lab) error {
	if runtime.NumCPU() < 2 {
		return errors.New("two workers need two cores")
	}
	database, err := l.chooseFiles()
	if err != nil {
		return err
	}
	l.server.stop()
	var runs [2]sizeRun
	for i := range runs {
		if runs[i], err = l.searchWith(ctx, database, i+1); err != nil {
			return err
		}
	}
	one, two := runs[0], runs[1]
	identical := 0
	for i, f := range one.Files {
		first, err := os.ReadFile(f.Output)
		second, otherErr := os.ReadFile(two.Files[i].Output)
		if errors.Join(err, otherErr) == nil && bytes.Equal(first, second) {
			identical++
		}
	}
	fmt.Printf("\n%d files at --evals %d with clang %s, on one-core workers in their own network namespaces; this machine has %d cores\n\n", len(one.Files), l.evals, one.Compiler, runtime.NumCPU())
	fmt.Println("| workers | wall time | workers' CPU | submitter's CPU | server's CPU | bytes before | bytes after |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- |")
	for i, r := range runs {
		fmt.Printf("| %d | %.1f s | %.1f s | %.1f s | %.1f s | %d | %d |\n", i+1, r.wall.Seconds(), r.workers.Seconds(), r.submitter.Seconds(), r.server.Seconds(), r.BeforeBytes, r.AfterBytes)
	}
	ratio := one.wall.Seconds() / two.wall.Seconds()
	fmt.Printf("\nTwo workers are %.2f times as fast as one (the floor is %.1f). %d of %d objects are identical.\n", ratio, sizeFloor, identical, len(one.Files))
	if identical < len(one.Files) {
		return errors.New("the objects differ")
	} else if ratio < sizeFloor && !l.quick {
		return errors.New("the ratio is below its floor")
	}
	return nil
}

// chooseFiles writes the database that is searched.
func (l *lab) chooseFiles() (path string, err error) {
	data, err := os.ReadFile(sizeDatabase)
	var all, chosen []json.RawMessage
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		return "", err
	}
	for i, entry := range all {
		if !l.quick || i%quickStep == quickStep/2 {
			chosen = append(chosen, entry)
		}
	}
	if data, err = json.Marshal(chosen); err != nil {
		return "", err
	}
	path = filepath.Join(l.dir, "compile_commands.json")
	return path, os.WriteFile(path, data, 0o666)
}

// searchWith gives the server a new folder, and the submitter and each worker a new host, so that nothing is reused.
func (l *lab) searchWith(ctx context.Context, database string, workers int) (r sizeRun, err error) {
	round := strconv.Itoa(workers)
	l.credentials = filepath.Join(l.serverHost.dir, "cluster-"+round, "credentials.toml")
	if err := l.startServer(ctx); err != nil {
		return r, err
	}
	var running []*process
	for core := range workers {
		h, err := l.addHost(fmt.Sprintf("worker-%s-%d", round, core))
		if err != nil {
			return r, err
		}
		h.cores = strconv.Itoa(core)
		p, err := h.start(ctx, h.command(l.burnish, append([]string{"worker", "--jobs", "1", "--name", h.name}, l.clusterFlags()...)...))
		if err != nil {
			return r, err
		}
		running = append(running, p)
	}
	h, err := l.addHost("submitter-" + round)
	if err != nil {
		return r, err
	}
	args := []string{"optimize", database, "--json", "-o", filepath.Join(h.dir, "objects"), "--evals", strconv.Itoa(l.evals), "--seed", strconv.FormatUint(l.seed, 10)}
	submit := h.command(l.burnish, append(args, l.clusterFlags()...)...)
	submit.Stderr = os.Stderr
	began := time.Now()
	printed, err := submit.Output()
	if r.wall = time.Since(began); err != nil {
		return r, fmt.Errorf("burnish optimize: %w", err)
	}
	for _, p := range running {
		p.stop()
		r.workers += processorTime(p.cmd)
	}
	l.server.stop()
	r.submitter, r.server = processorTime(submit), processorTime(l.server.cmd)
	if err := json.Unmarshal(printed, &r.Batch); err != nil {
		return r, err
	}
	for _, f := range r.Files {
		if f.Worker == nil {
			return r, fmt.Errorf("%s was not searched by a worker: %q", f.Input, f.Notes)
		}
	}
	return r, nil
}

func processorTime(cmd *exec.Cmd) time.Duration {
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
