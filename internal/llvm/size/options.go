// Package size is the LLVM target whose cost is the bytes of a real object file.
// It knows which moves are safe and how to check a result, and nothing of searches.
package size

import (
	"context"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// Options names a compilation and what must be kept in it.
type Options struct {
	Clang *toolchain.Clang
	// Input is a C, C++, .ll or .bc file. A -x among the flags overrides its extension.
	Input string
	// Flags are clang's, with -Os or -Oz and without -c, -o and the input. The
	// baseline is exactly `clang FLAGS -c INPUT`.
	Flags []string
	// OnceFlags, such as -MD -MF FILE -MT TARGET, go only to the one compile of
	// the source whose diagnostics are returned.
	OnceFlags []string
	// Dir is the working folder of the compiler. Empty means the current one.
	Dir string

	// Prepared, if set, stands in for the compiles of Input, which is then only a name.
	Prepared *Prepared

	// Exclude holds patterns, as for path.Match, of functions whose code must stay
	// as clang makes it. They match the symbol or its demangled name.
	Exclude []string
	// StackGrowth is the most bytes by which the stack may grow below any entry
	// point. Zero means DefaultStackGrowth, and NoStackGrowth allows none.
	StackGrowth int
	// Check, if set, tests a candidate's behaviour, given the object's content. It
	// is tried on the baseline first.
	Check func(ctx context.Context, object []byte) error

	// Link says what a link has kept of this object. Nil means that it is not known.
	Link *Link
	// WholeProgram says that Input is the merged module of a link, built from sources with Flags.
	WholeProgram bool

	// Brief says that only a recipe or two will be built, so that getting ready must cost little.
	Brief bool

	// Jobs is the number of compilers to run at once. Zero means one for each core.
	Jobs int
	// Worker is a burnish binary for the workers to run. Empty means this program.
	Worker string
	// Workers, if set, stands in for workers of the target's own, and outlives it.
	Workers *transform.Pool
}

// Limits on the growth of the stack, in bytes.
const (
	DefaultStackGrowth = 64
	NoStackGrowth      = -1
)

// Link is what an earlier link did with the object.
type Link struct {
	// Unused lists the global symbols that the object defines and the image did not
	// take from it: those collected as garbage, and COMDATs that another object supplied.
	// What only they reach is not counted.
	Unused []string
}

// Measure describes an object.
type Measure struct {
	// Bytes is the size of all sections that are loaded and stored, and Kept the part that the link keeps.
	Bytes, Kept int
	// Code, Data and Unwind add up to Bytes. Zeroed is .bss, which is not stored.
	Code, Data, Unwind, Zeroed int
	// Stack is the deepest stack below any entry point, counting this object's frames only.
	Stack int
	// StackGrowth is the largest growth below any one entry point, which GrowthAt names.
	StackGrowth int
	GrowthAt    string
	// Functions holds each function's bytes, with its tables and unwind entry.
	Functions map[string]int
	// Machine is x86-64, aarch64, arm, riscv or the like.
	Machine string
}
