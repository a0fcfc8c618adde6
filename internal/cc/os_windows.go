package cc

import (
	"errors"
	"os"
)

// No call comes this far on Windows: see toolchain.Supported.

func replaceProcess([]string) (status int, err error) { return 0, errors.ErrUnsupported }

func die(os.Signal) { os.Exit(1) }
