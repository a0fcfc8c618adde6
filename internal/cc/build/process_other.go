//go:build !linux && !darwin

package build

import "os"

// group is the parent, which is the build tool itself unless a shell stands between.
func group() int { return os.Getppid() }

func inspect(int) *process      { return nil }
func (*process) dir() string    { return "" }
func (*process) script() string { return "" }
