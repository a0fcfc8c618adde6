// Package transform edits and optimizes a module in a worker process, as the
// size target tells it to. It holds no table of moves and measures nothing.
package transform

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/proc"
)

const workerKind = "llvm-size"

// Job is all that a worker is told, so a lost worker loses nothing else.
type Job struct {
	Bitcode []byte
	// Options are LLVM's command-line options for every pass.
	Options []string
	// StripDebug drops debug information first, for a build that is only measured.
	StripDebug bool

	// Whole, if set, runs first. Without it Bitcode is an earlier Reply.Middle.
	Whole *Whole
	// Steps are then run on single functions.
	Steps map[string][]Step
	// Probe, if set, leaves in the result only the functions that need measuring.
	Probe *Probe
	// Verify runs LLVM's verifier on the result.
	Verify bool
	// Count asks for the result's Reply.Instructions in place of its Bitcode.
	Count bool
}

// Whole is the work on the whole module.
type Whole struct {
	// Marks holds a Mark for each definition of the input, in the order of Survey.Symbols.
	Marks []Mark
	// Early is the pipeline before calls are numbered and marked, and Main is the rest.
	Early, Main string
	// MainOptions are added to the job's options for both.
	MainOptions []string
	// Inline decides by callee, and InlineCalls, which wins, by Call.Key.
	Inline, InlineCalls map[string]bool
	// Tidy is a function pipeline for those that a call was forced into, where Main has none.
	Tidy string
	// Every is run on each function after Main.
	Every []Step
	// MinSize marks every function as -Oz does.
	MinSize bool
	// Describe stops after Early, and replies with a Survey of the input.
	Describe bool
	// Try lists function pipelines, of which that Survey names the ones that this LLVM lacks.
	Try []string
	// KeepMiddle asks for Reply.Middle and its Survey.
	KeepMiddle bool
	// Last ends the job there, with no Reply.Bitcode.
	Last bool
}

// Mark is what the baseline requires of a definition.
type Mark byte

const (
	// Kept marks a definition that the baseline's object exports though the language lets it go.
	Kept Mark = 1 << iota
	// Frozen marks a function whose code must not change, nor be copied elsewhere.
	Frozen
)

// Step is one edit of a function. One of its parts is set.
type Step struct {
	// Passes is a function pipeline, and Options are LLVM's options for it.
	Passes  string
	Options []string
	// Key and Value are a string attribute.
	Key, Value string
	// FewestCalls limits that to a function with so many calls that return to it.
	FewestCalls int
	// Remove is one of LLVM's own attributes.
	Remove string
	// Arrange names a rearrangement, whose random choices follow from Seed.
	Arrange Arrangement
	Seed    uint64
}

// Probe asks for a module to measure functions with.
type Probe struct {
	// Only, unless empty, names the functions of interest.
	Only map[string]bool
	// Known holds the hashes of functions that have been measured.
	Known map[uint64]bool
}

// Reply is a job's result.
type Reply struct {
	// Bitcode is empty when a probe has nothing to measure.
	Bitcode []byte
	// Middle is the module between Whole and Steps.
	Middle []byte
	Survey *Survey
	// Hashes identifies the code of each function of interest to a probe.
	Hashes map[string]uint64
	// Instructions leaves out debug records.
	Instructions int
	Error        string
}

type request struct {
	Library string
	Major   int
	Job     Job
}

// Pool is a set of workers, each started when it is first needed.
type Pool struct {
	clang *toolchain.Clang
	all   []*proc.Worker
	idle  chan *proc.Worker
}

// NewPool returns workers that run a burnish binary, or with "" this program.
func NewPool(clang *toolchain.Clang, binary string, workers int) *Pool {
	p := &Pool{clang: clang, idle: make(chan *proc.Worker, workers)}
	for range workers {
		p.all = append(p.all, proc.New(proc.Spec{Kind: workerKind, Binary: binary}))
		p.idle <- p.all[len(p.all)-1]
	}
	return p
}

// Do runs a job within a time limit. A job with no bitcode only loads the library.
func (p *Pool) Do(ctx context.Context, limit time.Duration, job Job) (*Reply, error) {
	var message bytes.Buffer
	if err := gob.NewEncoder(&message).Encode(request{p.clang.Library, p.clang.Major, job}); err != nil {
		return nil, err
	}
	worker := <-p.idle
	defer func() { p.idle <- worker }()
	answer, err := worker.Call(ctx, limit, message.Bytes())
	if err != nil {
		return nil, err
	}
	var reply Reply
	if err := gob.NewDecoder(bytes.NewReader(answer)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("reading the worker's reply: %w", err)
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return &reply, nil
}

// Close ends the workers.
func (p *Pool) Close() {
	for _, worker := range p.all {
		worker.Close()
	}
}
