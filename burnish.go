// Package burnish makes a compiled thing faster, and hands back the evidence.
// It wires a target, a search and a report together, and holds no rules of its own.
//
// Foreign code runs in worker processes, so a program that imports burnish
// calls WorkerMain first in main, or sets Options.Worker.
package burnish

import (
	"errors"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
)

// ErrInput is matched by errors.Is for every error that the input or the
// options caused. No file has been changed.
var ErrInput = fault.ErrInput

// ErrMismatch is matched by the error of Compare when the two models differ.
var ErrMismatch = errors.New("the models differ")

// WorkerMain returns at once unless burnish started this process as a worker.
// Then it serves its parent and exits.
func WorkerMain() { ort.WorkerMain() }

// DefaultBudget is the budget of a run that sets neither Budget nor Evals.
const DefaultBudget = time.Minute

// Options says what to optimize and how. Only Input is required.
type Options struct {
	// Input is an ONNX file, or zoo:NAME for a built-in model.
	Input string
	// Output is the file to write. Empty means NAME.opt.onnx beside the input,
	// or in the current folder for a built-in model.
	Output string
	// Report is an HTML file to write as well.
	Report string

	// Budget is the time for the whole run, from loading to writing.
	Budget time.Duration
	// Evals limits the number of candidates that the search evaluates. With no
	// Budget it is the only limit.
	Evals int
	// Search is "greedy", "backtracking" or "beam". Empty means greedy.
	Search string
	// Seed fixes the random inputs.
	Seed uint64

	// Recipe is a file of moves to replay in place of a search.
	Recipe string
	// SaveRecipe is a file to write the result's moves to.
	SaveRecipe string

	// Worker is a burnish binary for the workers to run. Empty means this program.
	Worker string
	// Progress, if set, is called now and then, never by two goroutines at once.
	Progress func(Progress)

	ONNX ONNXOptions
}

// ONNXOptions holds the options that only an ONNX model has.
type ONNXOptions struct {
	// Shapes gives input sizes as NAME=1x3x224x224. Naming an input again adds a size to time.
	Shapes []string
	// Inputs is an .npz file of real inputs to verify on.
	Inputs string
	// Tolerance is the allowed difference as a share of an output's largest
	// magnitude. Zero means the default for each type.
	Tolerance float64

	// Library is ONNX Runtime's shared library, or a folder that holds it.
	// Empty means the active Python's, or else the one that burnish setup fetched.
	Library string
	// Provider is an execution provider. Empty means cpu.
	Provider string
	// Threads is the number of threads within an operator. Zero means one.
	Threads int
	// CustomOps lists shared libraries of custom operators.
	CustomOps []string

	// Portable leaves out the rules whose benefit depends on the hardware.
	Portable bool
	// SkipRules names rules to leave out.
	SkipRules []string
	// Keep names tensors that stay in the graph.
	Keep []string
	// KeepInputs leaves weights overridable even when all are listed as inputs.
	KeepInputs bool
	// MaxGrowth is the largest allowed size of the output over that of the
	// input, at least 1. Zero allows twice the size or 8 MB more, whichever is larger.
	MaxGrowth float64
}

// Progress is the state of a run.
type Progress struct {
	// Stage says in a word or two what is being done, for people to read.
	Stage string
	// Elapsed is the time so far, and Budget is zero when there is none.
	Elapsed, Budget time.Duration
	// Evals counts the candidates evaluated so far.
	Evals int
	// Estimate is the estimated speed-up of the best candidate so far.
	Estimate float64
}
