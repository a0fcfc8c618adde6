package server

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/server/pb"
)

func TestAnEpisodeWithForkUndoAndRequests(t *testing.T) {
	s, ctx := start(t, Options{}), t.Context()
	id := s.begin("counter", false)
	q := stepOf(id, add, add, add)
	q.Observations, q.Returns = []string{"text"}, []string{"count"}
	step, err := s.Step(ctx, q)
	if must(t, err); step.Reward != 3 || step.Observations[0].Text != "xxx" || step.Returns[0] != 3 {
		t.Errorf("three actions: %v", step)
	}
	fork, err := s.Fork(ctx, &pb.ForkRequest{Session: id})
	must(t, err)
	step, err = s.Undo(ctx, &pb.UndoRequest{Session: id})
	if must(t, err); countOf(step) != 2 {
		t.Errorf("undo: %v", step)
	}
	must(t, errOf(s.Close(ctx, &pb.CloseRequest{Sessions: []string{id, id, "unknown"}})))
	expect(t, s.step(id, add), pb.Error_KIND_SESSION_CLOSED)

	q = stepOf(fork.Session, add)
	q.Observations = []string{"txet"}
	expect(t, errOf(s.Step(ctx, q)), pb.Error_KIND_UNKNOWN_SPACE)
	q.Observations = []string{"text", "broken"}
	step, err = s.Step(ctx, q)
	if must(t, err); countOf(step) != 4 || step.ObserveError.GetKind() != pb.Error_KIND_TOOL || step.Observations != nil {
		t.Errorf("a step whose observation fails: %v", step)
	}
	if must(t, s.stop()); s.open.Load() != 0 {
		t.Errorf("%d environments outlived the server", s.open.Load())
	}
}

func TestBadCallsHaveKindsAndLeaveOthersAlone(t *testing.T) {
	s, ctx := start(t, Options{}), t.Context()
	id, pole, witness := s.begin("counter", false), s.begin("CartPole-v1", false), s.begin("counter", false)
	fresh, err := s.Open(ctx, &pb.OpenRequest{Environment: "point-maze-v0"})
	must(t, err)
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "conter"})), pb.Error_KIND_UNKNOWN_ENVIRONMENT)
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "gridworld-v0", Options: map[string]string{"size": "-1"}})), pb.Error_KIND_OPTION)
	expect(t, errOf(s.Reset(ctx, &pb.ResetRequest{Session: fresh.Session, Task: "nowhere"})), pb.Error_KIND_UNKNOWN_TASK)
	expect(t, s.step(fresh.Session, 0), pb.Error_KIND_NO_EPISODE)
	expect(t, s.step(id, 4), pb.Error_KIND_ACTION)
	expect(t, s.step(id, fail), pb.Error_KIND_TOOL)
	expect(t, s.step("", add), pb.Error_KIND_SESSION_UNKNOWN)
	expect(t, s.step(pole, 0, 0), pb.Error_KIND_UNSUPPORTED)
	expect(t, errOf(s.Fork(ctx, &pb.ForkRequest{Session: pole})), pb.Error_KIND_UNSUPPORTED)
	expect(t, errOf(s.Undo(ctx, &pb.UndoRequest{Session: id})), pb.Error_KIND_NO_UNDO)
	expect(t, errOf(s.Predict(ctx, &pb.PredictRequest{Policy: id})), pb.Error_KIND_INPUT)
	must(t, s.step(id, add))
	expect(t, s.step(id, crash), pb.Error_KIND_INTERNAL)
	expect(t, s.step(id, add), pb.Error_KIND_SESSION_CLOSED)
	must(t, s.step(witness, add))
	eventually(t, "the environment that panicked is closed", func() bool { return s.open.Load() == 1 })
}

func TestABatchKeepsEachSessionsOrderAndErrors(t *testing.T) {
	s := start(t, Options{})
	a, b, c := s.begin("counter", false), s.begin("counter", false), s.begin("counter", false)
	step := func(id string, index int64) *pb.BatchRequest_Call {
		return &pb.BatchRequest_Call{Call: &pb.BatchRequest_Call_Step{Step: stepOf(id, index)}}
	}
	reset := &pb.BatchRequest_Call{Call: &pb.BatchRequest_Call_Reset_{Reset_: &pb.ResetRequest{Session: a, Seed: 10}}}
	reply, err := s.Batch(t.Context(), &pb.BatchRequest{Calls: []*pb.BatchRequest_Call{step(a, add), step(b, 9), reset, step(c, crash), step(a, add), {}, step(b, add)}})
	must(t, err)
	got := each(reply.Results, func(r *pb.BatchResponse_Result) any {
		if r.GetError() != nil {
			return r.GetError().Kind
		}
		return int(countOf(r.GetStep()))
	})
	if want := []any{1, pb.Error_KIND_ACTION, 10, pb.Error_KIND_INTERNAL, 11, pb.Error_KIND_INPUT, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLimitsRefuseBeforeAnythingIsDone(t *testing.T) {
	s, ctx := start(t, Options{MaxSessions: 1, MaxBatch: 2}), t.Context()
	id := s.begin("counter", false)
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "counter"})), pb.Error_KIND_LIMIT)
	expect(t, errOf(s.Fork(ctx, &pb.ForkRequest{Session: id})), pb.Error_KIND_LIMIT)
	expect(t, errOf(s.LoadPolicy(ctx, &pb.LoadPolicyRequest{})), pb.Error_KIND_LIMIT)
	expect(t, s.step(id, add, add, add), pb.Error_KIND_LIMIT)
	expect(t, errOf(s.Batch(ctx, &pb.BatchRequest{Calls: []*pb.BatchRequest_Call{{}, {}, {}}})), pb.Error_KIND_LIMIT)
	expect(t, errOf(s.Observe(ctx, &pb.ObserveRequest{Session: id, Returns: []string{"count", "count", "count"}})), pb.Error_KIND_LIMIT)
	if seen, err := s.Observe(ctx, &pb.ObserveRequest{Session: id, Returns: []string{"count"}}); err != nil || seen.Returns[0] != 0 || s.open.Load() != 1 {
		t.Errorf("%v, %v, with %d open", seen, err, s.open.Load())
	}
	must(t, errOf(s.Close(ctx, &pb.CloseRequest{Sessions: []string{id}})))
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "absent"})), pb.Error_KIND_UNKNOWN_ENVIRONMENT)
	s.begin("counter", false)
}

func TestAHungCallEndsWithItsClientItsSessionOrTheServer(t *testing.T) {
	s := start(t, Options{})
	id, other := s.begin("counter", false), s.begin("counter", false)
	hangUp := func(ctx context.Context, id string) <-chan error {
		ended := make(chan error, 1)
		go func() { ended <- errOf(s.Step(ctx, stepOf(id, hang))) }()
		<-s.hanging
		return ended
	}
	ctx, leave := context.WithCancel(t.Context())
	ended := hangUp(ctx, id)
	must(t, s.step(other, add))
	if leave(); <-ended == nil {
		t.Error("a call that was given up succeeded")
	}
	must(t, s.step(id, add))

	ended = hangUp(t.Context(), id)
	must(t, errOf(s.Close(t.Context(), &pb.CloseRequest{Sessions: []string{id}})))
	expect(t, <-ended, pb.Error_KIND_SESSION_CLOSED)

	ended = hangUp(t.Context(), other)
	if must(t, s.stop()); <-ended == nil || s.open.Load() != 0 {
		t.Errorf("%d environments are open", s.open.Load())
	}
}

func TestBoundSessionsEndWithTheirConnection(t *testing.T) {
	s := start(t, Options{})
	for _, h2c := range []bool{false, true} {
		c := dial(t, s.address, "", h2c)
		before := s.open.Load()
		bound, free := c.begin("counter", true), c.begin("counter", false)
		must(t, s.step(bound, add))
		eventually(t, "the bound session is freed", func() bool {
			c.wire.CloseIdleConnections()
			return s.open.Load() == before+1
		})
		expect(t, s.step(bound, add), pb.Error_KIND_SESSION_EXPIRED)
		must(t, s.step(free, add))
	}
}

func TestOnlyIdleSessionsExpire(t *testing.T) {
	// The first step must arrive within this time, on a busy machine too.
	s := start(t, Options{Idle: 2 * time.Second})
	busy := s.begin("counter", false)
	go func() { _ = s.step(busy, hang) }()
	<-s.hanging
	idle := s.begin("counter", false)
	eventually(t, "a session expires", func() bool { return s.open.Load() < 2 })
	expect(t, s.step(idle, add), pb.Error_KIND_SESSION_EXPIRED)
	if s.open.Load() != 1 {
		t.Error("a session expired during a call")
	}
}

func TestAStepLimitTruncates(t *testing.T) {
	s, ctx := start(t, Options{}), t.Context()
	opened, err := s.Open(ctx, &pb.OpenRequest{Environment: "counter", StepLimit: 1})
	must(t, err)
	must(t, errOf(s.Reset(ctx, &pb.ResetRequest{Session: opened.Session})))
	if step, err := s.Step(ctx, stepOf(opened.Session, add)); !step.GetTruncated() || !opened.Spec.Forkable {
		t.Errorf("%v, %v", step, err)
	}
}
