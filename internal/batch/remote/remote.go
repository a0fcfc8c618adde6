// Package remote is both ends of a search on another machine: the task that a
// submitter writes, the handler that a worker runs, and the reading of its answer.
// Each end takes what the other sends as data, and checks it before any use. The
// package does not know how tasks travel, nor what becomes of a recipe.
package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/record"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/internal/store"
)

// The names of files in a task and in its output.
const (
	policyFile = "policy.safetensors"
	recordFile = "record"
)

// effort is the part of a task that says how to search, whatever the target.
type effort struct {
	Budget time.Duration `json:"budget_nanoseconds,omitempty"`
	Evals  int           `json:"evals,omitempty"`
	Search string        `json:"search,omitempty"`
	Seed   uint64        `json:"seed"`
	// Policy is nil for plain search.
	Policy *policyRef `json:"policy,omitempty"`
	Record bool       `json:"record,omitempty"`
}

// policyRef names the submitter's policy. Any but the shipped one comes as a file.
type policyRef struct {
	Digest  string `json:"digest"`
	Origin  string `json:"origin,omitempty"`
	Default bool   `json:"default,omitempty"`
}

// Policy is a policy that is ready to go with any number of tasks. The zero value is plain search.
type Policy struct {
	ref  *policyRef
	data []byte
}

// Pack encodes a policy, which may be nil.
func Pack(p *search.Policy) (packed Policy, err error) {
	if p == nil {
		return packed, nil
	}
	if packed.ref = (&policyRef{p.Digest, p.Origin, p.Default}); p.Origin != search.FromBinary {
		packed.data, err = p.Encode()
	}
	return packed, err
}

func (p Policy) addTo(files map[string]cluster.File) map[string]cluster.File {
	if p.data != nil {
		files[policyFile] = cluster.File{Data: p.data}
	}
	return files
}

// policy returns the submitter's policy, and never one that this machine has adopted.
func (e effort) policy(target string, job cluster.Job) (p *search.Policy, err error) {
	switch {
	case e.Policy == nil:
		return nil, nil
	case e.Policy.Origin == search.FromBinary:
		p, _, err = shipped.Choose(target, shipped.Name, nil)
	default:
		p, err = search.LoadPolicy(job.Files[policyFile])
	}
	if err != nil {
		return nil, err
	}
	if p.ID() != e.Policy.Digest {
		return nil, fault.Inputf("the task's policy is not the one that it names")
	}
	p.Origin, p.Default = e.Policy.Origin, e.Policy.Default
	return p, nil
}

// readTask refuses a field that this version would silently ignore.
func readTask(job cluster.Job, task any) error {
	decoder := json.NewDecoder(bytes.NewReader(job.Input))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(task); err != nil {
		return fault.Inputf("the task is malformed: %w", err)
	}
	return nil
}

// answer is what a worker returns: what it found, and the description of the search's record.
type answer[T any] struct {
	Found T          `json:"found"`
	Run   *store.Run `json:"run,omitempty"`
}

func answerOf[T any](found T, carried record.Carried) cluster.Output {
	if carried.Tree == nil {
		return cluster.Output{Value: answer[T]{Found: found}}
	}
	return cluster.Output{Value: answer[T]{found, &carried.About}, Files: map[string]cluster.File{recordFile: {Data: carried.Tree}}}
}

// ErrAnswer is matched by the error for an answer that no worker of this version gives.
var ErrAnswer = errors.New("its answer is malformed")

// readAnswer returns no record if none came.
func readAnswer[T any](r cluster.Result) (found T, carried *record.Carried, err error) {
	var a answer[T]
	if err := json.Unmarshal(r.Value, &a); err != nil {
		return found, nil, fmt.Errorf("%w: %w", ErrAnswer, err)
	}
	if info, err := os.Stat(r.Files[recordFile]); err == nil && a.Run != nil && info.Size() <= record.MostCarried {
		if tree, err := os.ReadFile(r.Files[recordFile]); err == nil {
			carried = &record.Carried{About: *a.Run, Tree: tree}
		}
	}
	return a.Found, carried, nil
}
