package irenv

import (
	"bytes"
	"encoding/json"

	"github.com/burnish-rl/burnish/internal/llvm/features"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/target"
)

const workerKind = "llvm-env"

// view is what a worker shows of a module.
type view int

const (
	viewSummary view = iota // only what a reply's header holds
	viewText
	viewBitcode
	viewGraph
	// viewStart is the bitcode after it has been made the start of an episode. That changes the module, so it is freed.
	viewStart
)

// request asks a worker to run passes on a module and show the result.
type request struct {
	// Library and Major come with bitcode, which the worker parses and keeps as Module.
	Library string `json:",omitempty"`
	Major   int    `json:",omitempty"`
	Module  int
	// Free lists other modules that are no longer wanted.
	Free   []int          `json:",omitempty"`
	Passes []*passes.Pass `json:",omitempty"`
	View   view           `json:",omitempty"`
	// Counts asks for the features too, unless the module's digest is Counted.
	Counts  bool          `json:",omitempty"`
	Counted target.Digest `json:",omitzero"`
}

type reply struct {
	// Lost says that the worker has no such module, since it is a new process.
	Lost bool `json:",omitempty"`
	// Broken says what is wrong with the library, and Refused what is wrong with
	// the bitcode, a pass or its result. The module is gone then.
	Broken, Refused string `json:",omitempty"`
	// Left counts the passes that were not run, because the others took long.
	// Nothing is shown until none is left.
	Left int `json:",omitempty"`

	Triple       string `json:",omitempty"` // comes with viewStart
	Digest       target.Digest
	Instructions int
	Counts       *features.Counts `json:",omitempty"`
}

// pack makes a message: a line of JSON, and then bytes that need no encoding.
func pack(header any, payload []byte) []byte {
	line, _ := json.Marshal(header) // requests and replies hold nothing that could fail
	return append(append(line, '\n'), payload...)
}

func unpack(message []byte, header any) (payload []byte, err error) {
	line, payload, _ := bytes.Cut(message, []byte("\n"))
	return payload, json.Unmarshal(line, header)
}
