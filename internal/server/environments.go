package server

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/version"
	"github.com/burnish-rl/burnish/target"
)

// served is an environment in a session.
type served struct {
	env.Env
	name   string
	family guard.Family
	// task is the option of that name, if it was given.
	task string
}

// session returns the environment as a Session, or says that it cannot do something.
func (e *served) session(what string) (env.Session, error) {
	if session, ok := e.Env.(env.Session); ok {
		return session, nil
	}
	return nil, failf(pb.Error_KIND_UNSUPPORTED, "%s cannot %s", e.name, what)
}

// withEnv runs a call on a session's environment.
func withEnv[R any](ctx context.Context, s *server, id string, call func(context.Context, *served) (*R, error)) (reply *R, err error) {
	err = s.table.use(ctx, id, func(ctx context.Context, held io.Closer) (err error) {
		e, ok := held.(*served)
		if !ok {
			return fault.Inputf("the session holds a policy, not an environment")
		}
		// Two measurements at once would each time the other, and be cached so.
		if (e.family == guard.LLVM || e.family == guard.ONNX) && !e.Spec().Deterministic {
			if err := s.timing.take(ctx); err != nil {
				return err
			}
			defer s.timing.give()
		}
		reply, err = call(ctx, e)
		return err
	})
	return reply, err
}

func (s *server) withinBatch(count int, what string) error {
	if count > s.options.MaxBatch {
		return failf(pb.Error_KIND_LIMIT, "the request has %d %s, and the server takes at most %d; send fewer, or raise its --max-batch", count, what, s.options.MaxBatch)
	}
	return nil
}

func (s *server) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	o := &s.options
	reply := &pb.DescribeResponse{
		Version: version.String(), Remote: s.guard.Remote(), Sessions: int64(s.table.count()), IdleSeconds: o.Idle.Seconds(),
		MaxSessions: int64(o.MaxSessions), MaxMessageBytes: int64(o.MaxMessageBytes), MaxBatch: int64(o.MaxBatch),
	}
	for _, entry := range s.catalog.Entries() {
		e := &pb.Environment{Name: entry.Name, Help: entry.Help, StepLimit: int64(entry.StepLimit)}
		for _, option := range entry.Options {
			e.Options = append(e.Options, &pb.Environment_Option{Name: option.Name, DefaultValue: option.Default, Help: option.Help})
		}
		reply.Environments = append(reply.Environments, e)
	}
	return reply, nil
}

func (s *server) Open(ctx context.Context, q *pb.OpenRequest) (*pb.OpenResponse, error) {
	if q.StepLimit < 0 {
		return nil, fault.Inputf("the step limit is %d; give a number of actions, or 0 for none", q.StepLimit)
	}
	e := &served{name: q.Environment, family: s.catalog.Family(q.Environment)}
	entries := s.catalog.Entries()
	at := slices.IndexFunc(entries, func(entry env.Entry) bool { return entry.Name == e.name })
	options, blame := env.Options(q.Options), pb.Error_KIND_UNKNOWN_ENVIRONMENT
	var err error
	if at >= 0 {
		blame = pb.Error_KIND_OPTION
		options, err = s.guard.Options(entries[at], e.family, options)
	} else if s.guard.Remote() {
		// Make may know more names, such as those of Python's environments, which run what they name.
		err = unlisted(e.name, entries)
	}
	if err != nil {
		return nil, err
	}
	e.task = options["task"]
	reply := new(pb.OpenResponse)
	reply.Session, err = s.table.add(ctx, q.Bound, func() (_ io.Closer, err error) {
		if e.Env, err = s.catalog.Make(proc.WithCommons(ctx, s.workers), e.name, options); err != nil {
			return nil, narrow(err, blame)
		}
		if q.StepLimit > 0 {
			e.Env = env.TimeLimit(e.Env, int(q.StepLimit))
		}
		reply.Spec = encodeSpec(e.Env)
		return e, nil
	})
	return reply, err
}

func unlisted(name string, entries []env.Entry) error {
	if strings.Contains(name, ":") {
		return denied("open %q, which the server has not registered", name)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return failf(pb.Error_KIND_UNKNOWN_ENVIRONMENT, "there is no environment %q; %sDescribe lists them all", name, fault.Suggestion(name, names))
}

func (s *server) Reset(ctx context.Context, q *pb.ResetRequest) (*pb.StepResponse, error) {
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.StepResponse, error) {
		task, err := s.guard.Task(e.name, e.family, q.Task)
		if err = cmp.Or(err, s.checkNames(e, q)); err != nil {
			return nil, err
		}
		step, err := e.Reset(ctx, env.Start{Seed: q.Seed, Task: task})
		if err != nil {
			if isUnknownTask(e.family, cmp.Or(task, e.task)) {
				err = narrow(err, pb.Error_KIND_UNKNOWN_TASK)
			}
			return nil, err
		}
		reply := e.answer(ctx, step, q)
		if bare, ok := env.As[*target.Env](e.Env); ok && bare.State() != nil {
			digest := bare.State().Hash()
			reply.Digest = digest[:]
		}
		return reply, nil
	})
}

func (s *server) Step(ctx context.Context, q *pb.StepRequest) (*pb.StepResponse, error) {
	if err := s.withinBatch(len(q.Actions), "actions"); err != nil {
		return nil, err
	}
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.StepResponse, error) {
		if err := s.checkNames(e, q); err != nil {
			return nil, err
		}
		step, err := e.take(ctx, q.Actions)
		if err != nil {
			return nil, err
		}
		return e.answer(ctx, step, q), nil
	})
}

func (e *served) take(ctx context.Context, actions []*pb.Action) (env.Step, error) {
	if len(actions) == 1 {
		return e.Step(ctx, decodeAction(actions[0]))
	}
	session, err := e.session("take any number of actions but one in a step")
	if err != nil {
		return env.Step{}, err
	}
	return session.Steps(ctx, each(actions, decodeAction))
}

func (s *server) Batch(ctx context.Context, q *pb.BatchRequest) (*pb.BatchResponse, error) {
	if err := s.withinBatch(len(q.Calls), "calls"); err != nil {
		return nil, err
	}
	var queues [][]int
	queueOf := make(map[string]int, len(q.Calls))
	for i, call := range q.Calls {
		id := cmp.Or(call.GetReset_().GetSession(), call.GetStep().GetSession())
		if _, ok := queueOf[id]; !ok {
			queueOf[id], queues = len(queues), append(queues, nil)
		}
		queues[queueOf[id]] = append(queues[queueOf[id]], i)
	}
	results := make([]*pb.BatchResponse_Result, len(q.Calls))
	fault.Each(len(queues), func(queue int) {
		for _, i := range queues[queue] {
			if step, err := s.call(ctx, q.Calls[i]); err != nil {
				results[i] = &pb.BatchResponse_Result{Result: &pb.BatchResponse_Result_Error{Error: encodeError(err)}}
			} else {
				results[i] = &pb.BatchResponse_Result{Result: &pb.BatchResponse_Result_Step{Step: step}}
			}
		}
	})
	return &pb.BatchResponse{Results: results}, nil
}

func (s *server) call(ctx context.Context, call *pb.BatchRequest_Call) (*pb.StepResponse, error) {
	switch {
	case call.GetReset_() != nil:
		return s.Reset(ctx, call.GetReset_())
	case call.GetStep() != nil:
		return s.Step(ctx, call.GetStep())
	}
	return nil, fault.Inputf("the call is neither a reset nor a step")
}

func (s *server) Undo(ctx context.Context, q *pb.UndoRequest) (*pb.StepResponse, error) {
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.StepResponse, error) {
		session, err := e.session("undo")
		if err != nil {
			return nil, err
		}
		step, err := session.Undo(ctx)
		if err != nil {
			return nil, err
		}
		return encodeStep(e.Spec(), step), nil
	})
}

func (s *server) Fork(ctx context.Context, q *pb.ForkRequest) (*pb.ForkResponse, error) {
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.ForkResponse, error) {
		session, err := e.session("fork")
		if err != nil {
			return nil, err
		}
		id, err := s.table.add(ctx, q.Bound, func() (_ io.Closer, err error) {
			fork := *e
			fork.Env, err = session.Fork(ctx)
			return &fork, err
		})
		return &pb.ForkResponse{Session: id}, err
	})
}

func (s *server) Close(ctx context.Context, q *pb.CloseRequest) (*pb.CloseResponse, error) {
	return &pb.CloseResponse{}, s.table.close(ctx, q.Sessions)
}
