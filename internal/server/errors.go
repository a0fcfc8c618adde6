package server

import (
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// failure is an error whose kind the server has decided.
type failure struct {
	kind pb.Error_Kind
	error
}

func failf(kind pb.Error_Kind, format string, args ...any) error {
	return failure{kind, fmt.Errorf(format, args...)}
}

// narrow gives an input error a more exact kind, and leaves any other as it is.
func narrow(err error, kind pb.Error_Kind) error {
	if kindOf(err) == pb.Error_KIND_INPUT {
		return failure{kind, err}
	}
	return err
}

func panicked(cause any) error {
	return failf(pb.Error_KIND_INTERNAL, "internal error: %v; for a stack trace, run the server under GOTRACEBACK=single", cause)
}

func kindOf(err error) pb.Error_Kind {
	if f, ok := errors.AsType[failure](judged(err)); ok {
		return f.kind
	}
	switch {
	case errors.Is(err, env.ErrAction):
		return pb.Error_KIND_ACTION
	case errors.Is(err, env.ErrNoEpisode):
		return pb.Error_KIND_NO_EPISODE
	case errors.Is(err, env.ErrNoUndo):
		return pb.Error_KIND_NO_UNDO
	case errors.Is(err, env.ErrClosed):
		return pb.Error_KIND_SESSION_CLOSED
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return pb.Error_KIND_CANCELED
	case errors.Is(err, fault.ErrInput):
		return pb.Error_KIND_INPUT
	}
	return pb.Error_KIND_TOOL
}

func codeOf(err error) connect.Code {
	switch kindOf(err) {
	case pb.Error_KIND_INPUT, pb.Error_KIND_ACTION, pb.Error_KIND_OPTION, pb.Error_KIND_UNKNOWN_SPACE:
		return connect.CodeInvalidArgument
	case pb.Error_KIND_NO_EPISODE, pb.Error_KIND_NO_UNDO, pb.Error_KIND_UNSUPPORTED:
		return connect.CodeFailedPrecondition
	case pb.Error_KIND_UNKNOWN_ENVIRONMENT, pb.Error_KIND_UNKNOWN_TASK,
		pb.Error_KIND_SESSION_CLOSED, pb.Error_KIND_SESSION_EXPIRED, pb.Error_KIND_SESSION_UNKNOWN:
		return connect.CodeNotFound
	case pb.Error_KIND_LIMIT:
		return connect.CodeResourceExhausted
	case pb.Error_KIND_DENIED:
		return connect.CodePermissionDenied
	case pb.Error_KIND_UNAUTHENTICATED:
		return connect.CodeUnauthenticated
	case pb.Error_KIND_CANCELED:
		if errors.Is(err, context.DeadlineExceeded) {
			return connect.CodeDeadlineExceeded
		}
		return connect.CodeCanceled
	}
	return connect.CodeInternal
}

func encodeError(err error) *pb.Error {
	return &pb.Error{Kind: kindOf(err), Message: Text(judged(err).Error())}
}

func wireError(err error) *connect.Error {
	encoded := encodeError(err)
	wire := connect.NewError(codeOf(err), errors.New(encoded.Message))
	if detail, err := connect.NewErrorDetail(encoded); err == nil {
		wire.AddDetail(detail)
	}
	return wire
}
