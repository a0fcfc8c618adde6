// Package cluster runs tasks on other machines, over NATS JetStream. It knows
// nothing of what a task does: handlers are passed in.
//
// A task is keyed by its content. It stays in a work queue until a worker has
// stored its result or set it aside, and the first result of a key is the only
// one, so a task that is delivered or submitted twice does no harm.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Task is one piece of work. Its key is a digest of burnish's version and of
// every field but Label.
type Task struct {
	// Kind names the handler, such as "size".
	Kind string
	// Needs must equal a worker's Offer.Has. It is shown to users, so it reads
	// like "LLVM 19.1.7". It is "" if any worker of the Kind will do.
	Needs string
	// Alone keeps all other tasks off the machine while this one runs.
	Alone bool
	// Label names the task in messages, such as "src/main.c".
	Label string
	// Input is encoded as JSON, and may be of any size.
	Input any
	// Files are named by relative paths with forward slashes.
	Files map[string]File
}

// File is the content at Path or, without one, Data. A file at a Path is
// streamed, and must not change until the call that was given it is over.
type File struct {
	Path string
	Data []byte
}

// Job is a task as its handler sees it. All of it comes from another machine.
type Job struct {
	Key, Label string
	Input      json.RawMessage
	// Dir is a private folder that holds the task's files under their names.
	// The handler may write there. It is removed once the result is stored.
	Dir string
	// Files maps the names of the task's files to their paths in Dir.
	Files map[string]string
}

// Output is what a handler made. Value is encoded as JSON.
type Output struct {
	Value any
	Files map[string]File
}

// Handler does one task, and returns soon after its context ends. An error that
// matches fault.ErrInput sets the task aside at once; after any other error, or
// a panic, it is tried again a few times.
type Handler func(context.Context, Job) (Output, error)

// Offer is a kind of task that a worker takes, if the task needs what it Has.
type Offer struct {
	Kind, Has string
	Handle    Handler
}

// Result is the outcome of a task. All of it comes from another machine.
type Result struct {
	Key string
	// Err is not nil if the task has no output: a *SetAsideError, or why one of
	// its files could not be sent.
	Err   error
	Value json.RawMessage
	// Files maps the names of the output's files to paths, which last until the
	// function that was given the Result returns. It may move them.
	Files map[string]string
	// Worker names the worker that did the task, in Seconds.
	Worker  string
	Seconds float64
	// Reused says that the outcome was there before the task was submitted.
	Reused bool
}

// SetAsideError is why a task is no longer tried. It matches fault.ErrInput if
// the handler's error did.
type SetAsideError struct {
	Key    string `json:"key"`
	Kind   string `json:"kind"`
	Label  string `json:"label"`
	Reason string `json:"reason"`
	// Worker made the last of the Attempts.
	Worker   string `json:"worker"`
	Attempts int    `json:"attempts"`
	BadInput bool   `json:"bad_input"`
}

func (e *SetAsideError) Error() string {
	if e.BadInput {
		return fmt.Sprintf("%s (on %s)", e.Reason, e.Worker)
	}
	return fmt.Sprintf("set aside after %d attempts, the last on %s: %s; `burnish cluster retry` tries it again", e.Attempts, e.Worker, e.Reason)
}

// Is makes errors.Is tell bad input from other failures.
func (e *SetAsideError) Is(target error) bool { return e.BadInput && target == fault.ErrInput }
