package server

import (
	"errors"

	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// newGuard refuses a local client nothing.
func newGuard(o *Options) (*guard.Guard, error) {
	if !IsTCP(o.Listen) {
		return new(guard.Guard), nil
	}
	return guard.New(guard.Exceptions{Dirs: o.AllowDirs, Uploads: o.AllowUploads, Option: o.AllowOption})
}

func denied(format string, args ...any) error {
	return failf(pb.Error_KIND_DENIED, "a remote client may not "+format, args...)
}

// judged gives an error of the guard its kind, and the server's words.
func judged(err error) error {
	switch d, isDenial := errors.AsType[*guard.Denial](err); {
	case isDenial && d.File:
		return denied("%s of the server, unless by an absolute path in a folder of the server's --allow-dir", d.What)
	case isDenial:
		return denied("%s", d.What)
	case errors.Is(err, guard.ErrQuoting):
		return failure{pb.Error_KIND_OPTION, err}
	case errors.Is(err, guard.ErrUnknownTask):
		return failure{pb.Error_KIND_UNKNOWN_TASK, err}
	}
	return err
}
