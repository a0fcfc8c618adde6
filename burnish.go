// Package burnish makes a model faster or an object file smaller, and hands back
// the evidence. It wires a target, a search and a report together, and holds no
// rules of its own.
//
// Foreign code runs in worker processes, so a program that imports burnish
// calls WorkerMain first in main, or sets Options.Worker.
package burnish

import (
	"errors"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/irenv"
	"github.com/burnish-rl/burnish/internal/llvm/survey"
	"github.com/burnish-rl/burnish/internal/onnx/ort"
	"github.com/burnish-rl/burnish/internal/shrink"
)

// ErrInput is matched by errors.Is for every error that the input or the
// options caused. No file has been changed.
var ErrInput = fault.ErrInput

// ErrMismatch is matched by the error of Compare when the two models differ.
var ErrMismatch = errors.New("the models differ")

// WorkerMain returns at once unless burnish started this process as a worker.
// Then it serves its parent and exits.
func WorkerMain() {
	ort.WorkerMain()
	shrink.WorkerMain()
	irenv.WorkerMain()
	survey.WorkerMain()
}

// The budgets of a run that sets neither Budget nor Evals.
const (
	DefaultONNXBudget = time.Minute
	DefaultLLVMBudget = shrink.DefaultBudget
)

// Options says what to optimize and how. Only Input is required.
type Options struct {
	// Input is a C, C++, .ll or .bc file, known by its extension or by a -x among
	// LLVM.Flags. Anything else is an ONNX file, or zoo:NAME for a built-in model.
	Input string
	// Output is the file to write. Empty means NAME.opt.o or NAME.opt.onnx beside
	// the input, or in the current folder for a built-in model.
	Output string
	// Report is an HTML file to write as well.
	Report string

	// Budget is the time for the whole run, from loading to writing.
	Budget time.Duration
	// Evals limits the number of candidates that the search evaluates. With no
	// Budget it is the only limit, and with Seed fixes the bytes of an object.
	Evals int
	// Search is "greedy", "backtracking", "beam" or "plan", and for an object also "staged", or
	// "none", which builds only what the policy proposes and takes no Budget or Evals.
	// Empty means greedy for a model and staged for an object.
	Search string
	// Seed fixes a model's random inputs, and a search's random choices.
	Seed uint64
	// Policy is the file of a trained policy, which orders and prunes the search's
	// moves, or for "plan" of a world model. "none" means plain search, and "shipped"
	// the policy that is built in. Empty means the one that `burnish learn` adopted, or
	// else the shipped one where it beats plain search; should that be damaged, the
	// search is a plain one and Result.Warnings says so. Only the default Search and
	// "none" get such a policy unasked.
	Policy string

	// Record puts every move that the search tries in the user's store of episodes,
	// as the command does by default. A store that cannot be written fails no run:
	// the summary says so.
	Record bool

	// Recipe is a file of moves to replay in place of a search.
	Recipe string
	// SaveRecipe is a file to write the result's moves to.
	SaveRecipe string

	// Worker is a burnish binary for the workers to run. Empty means this program.
	Worker string
	// Progress, if set, is called now and then, never by two goroutines at once.
	Progress func(Progress)

	// Only the options of the input's own target may be set.
	ONNX ONNXOptions
	LLVM LLVMOptions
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
	// Rules lists files of the caller's own rules, which become moves of the
	// search. A rule that is malformed, unsound or loops is an input error.
	Rules []string
	// NoGenerated leaves out the rules that `burnish rules generate` found.
	NoGenerated bool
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

// LLVMOptions holds the options that only C, C++ and LLVM IR have.
type LLVMOptions struct {
	// Clang is the compiler's name or path. Empty means BURNISH_CLANG, or else the clang on the PATH.
	Clang string
	// Flags are clang's. The baseline is the object of `clang FLAGS -Oz -c INPUT`.
	Flags []string
	// Jobs is the number of compilers to run at once. Zero means one for each core.
	Jobs int

	// Exclude holds patterns, as for path.Match, of functions whose code must stay
	// as clang makes it. They match the symbol or its demangled name.
	Exclude []string
	// MaxStackGrowth is the most bytes by which the stack may grow below any entry
	// point. Zero means 64, and a negative number allows no growth.
	MaxStackGrowth int

	// Check is a command for sh that tests an object and exits with 0 if it is
	// right. The object's path is "$1", and "$BURNISH_OBJECT" too, and "$BURNISH_SOURCE"
	// is the input. One runs at a time.
	Check string
	// CheckTimeout is the time after which a run of Check has failed. Zero means a minute.
	CheckTimeout time.Duration
}

// Progress is the state of a run.
type Progress struct {
	// Stage says in a word or two what is being done, for people to read.
	Stage string
	// Elapsed is the time so far, and Budget is zero when there is none.
	Elapsed, Budget time.Duration
	// Evals counts the candidates evaluated so far.
	Evals int
	// Estimate is the Result.Ratio that the best candidate so far is expected to have.
	Estimate float64
}
