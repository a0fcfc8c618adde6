// Package fault marks the errors that the user's input or call caused, which
// the command line reports with exit status 2, and keeps burnish's own faults
// from reaching the user as stack traces. It imports nothing of burnish.
package fault

import (
	"errors"
	"fmt"
)

// ErrInput is matched by errors.Is for every error that Inputf made.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (e inputError) Unwrap() error        { return e.error }
func (e inputError) Is(target error) bool { return target == ErrInput }

// Inputf is fmt.Errorf for an error that the user can mend. The message names
// the file, the place in it, the cause and what to do.
func Inputf(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}
