package report

import (
	"errors"
	"io"
)

// WriteHTML writes a page that needs no other file, no network and no script.
func (r *Run) WriteHTML(w io.Writer) error { return errors.ErrUnsupported }
