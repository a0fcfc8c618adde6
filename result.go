package burnish

import (
	"context"
	"errors"
	"io"
)

// Result is the outcome of Optimize or Compare.
type Result struct {
	// Output is the file that Optimize wrote.
	Output string
	// Improved is true when the output, or the second model, is faster beyond noise.
	Improved bool
	// Speedup is the input's time over the output's at the first size, and Low and High
	// bound its 95% confidence interval. All are zero when nothing was timed.
	Speedup, Low, High float64
}

// WriteSummary writes a few lines for people to read.
func (r *Result) WriteSummary(w io.Writer) error { return errors.ErrUnsupported }

// WriteJSON writes all that is known, as one JSON object.
func (r *Result) WriteJSON(w io.Writer) error { return errors.ErrUnsupported }

// WriteHTML writes a self-contained page.
func (r *Result) WriteHTML(w io.Writer) error { return errors.ErrUnsupported }

// Optimize writes a faster version of the input, or the input unchanged when it
// finds no gain. When ctx ends during the search, Optimize still checks, times
// and writes the best so far.
func Optimize(ctx context.Context, options Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// Compare verifies model b against model a and times both on this machine. Of the
// options it reads Report, Budget, Seed, Worker, Progress, and those of ONNX that
// choose inputs and the runtime. When the models differ it returns both a Result
// that says how, and an error that matches ErrMismatch.
func Compare(ctx context.Context, a, b string, options Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}
