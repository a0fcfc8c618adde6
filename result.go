package burnish

import "io"

// Result is the outcome of Optimize or Compare.
type Result struct {
	// Output is the file that Optimize wrote.
	Output string
	// Improved is true when the output, or the second model, is smaller, or faster beyond noise.
	Improved bool
	// Ratio is how many times better the output is than the baseline: the stored
	// bytes of clang's object over the output's, or a model's time over the output's
	// at the first size. Low and High bound its 95% confidence interval, and equal it
	// for bytes. All are 1 when Optimize wrote the baseline, and 0 when a model
	// cannot be run or two models differ.
	Ratio, Low, High float64
	// Warnings is what the compiler printed about the input, after a line of
	// burnish's own if the default policy could not be used.
	Warnings string

	evidence evidence
}

// evidence is the report of either target.
type evidence interface {
	WriteSummary(io.Writer) error
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
}

// WriteSummary writes a few lines for people to read.
func (r *Result) WriteSummary(w io.Writer) error { return r.evidence.WriteSummary(w) }

// WriteJSON writes all that is known, as one JSON object.
func (r *Result) WriteJSON(w io.Writer) error { return r.evidence.WriteJSON(w) }

// WriteHTML writes a self-contained page.
func (r *Result) WriteHTML(w io.Writer) error { return r.evidence.WriteHTML(w) }
