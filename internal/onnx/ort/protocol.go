package ort

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"time"
)

const workerKind = "onnxruntime"

type op int

const (
	opDescribe op = iota
	opCheck
	opOpen
	opRun
	opTime
	opEndProfile
	opClose
	opMemory
)

// request carries all that a fresh worker needs to answer it, so the parent
// does not track which worker has seen what.
type request struct {
	Op     op
	Setup  setup
	Models []model
	Feed   Feed
	Plan   Plan
}

type setup struct {
	Library   string
	Provider  string // the full name
	Threads   int
	CustomOps []string
}

type model struct {
	ID    uint64
	Path  string
	Level Level
	// Scratch, when set, is the folder for a profile and the optimized graph.
	Scratch string
	Save    Save
}

type reply struct {
	Failure      string
	Refused, Ran bool // whether Failure arose in loading or in running a model

	Version, Build string
	Providers      []string
	Load           time.Duration
	Outputs        []Output
	Samples        [][]float64
	Profile        string // a file's path
	Memory         Memory
}

func (r reply) err() error {
	switch {
	case r.Refused:
		return fmt.Errorf("%w: %s", ErrRefused, r.Failure)
	case r.Ran:
		return fmt.Errorf("%w: %s", ErrRun, r.Failure)
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}

func encode(message any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(message)
	return b.Bytes(), err
}

func decode(body []byte, message any) error {
	return gob.NewDecoder(bytes.NewReader(body)).Decode(message)
}
