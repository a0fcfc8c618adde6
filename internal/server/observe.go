package server

import (
	"context"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// question is a request that names observations and returns to compute.
type question interface {
	GetObservations() []string
	GetReturns() []string
}

func (s *server) Observe(ctx context.Context, q *pb.ObserveRequest) (*pb.ObserveResponse, error) {
	return withEnv(ctx, s, q.Session, func(ctx context.Context, e *served) (*pb.ObserveResponse, error) {
		err := s.checkNames(e, q)
		if err != nil {
			return nil, err
		}
		reply := new(pb.ObserveResponse)
		reply.Observations, reply.Returns, err = e.observe(ctx, q)
		return reply, err
	})
}

// checkNames comes before a step, so that a misspelt name changes nothing.
func (s *server) checkNames(e *served, q question) error {
	count := len(q.GetObservations()) + len(q.GetReturns())
	if count == 0 {
		return nil
	}
	if err := s.withinBatch(count, "names"); err != nil {
		return err
	}
	if _, err := e.session("compute observations or returns on request"); err != nil {
		return err
	}
	spec := e.Spec()
	if err := e.offers("observation", q.GetObservations(), each(spec.Observations, func(s env.Space) string { return s.Name })); err != nil {
		return err
	}
	return e.offers("reward", q.GetReturns(), each(spec.Rewards, func(r env.Reward) string { return r.Name }))
}

func (e *served) offers(what string, wanted, known []string) error {
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return failf(pb.Error_KIND_UNKNOWN_SPACE, "%s has no %s %q; %sit has %s", e.name, what, name, fault.Suggestion(name, known), strings.Join(known, ", "))
		}
	}
	return nil
}

// observe computes the names that checkNames has passed.
func (e *served) observe(ctx context.Context, q question) (observations []*pb.Observation, returns []float64, err error) {
	session, _ := e.Env.(env.Session)
	spaces := e.Spec().Observations
	for _, name := range q.GetObservations() {
		o, err := session.Observe(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		at := slices.IndexFunc(spaces, func(s env.Space) bool { return s.Name == name })
		observations = append(observations, encodeObservation(&spaces[at], o))
	}
	for _, name := range q.GetReturns() {
		sum, err := session.Return(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		returns = append(returns, sum)
	}
	return observations, returns, nil
}

// answer is a step and what its request asked for. The step has been taken, so it is reported whatever follows.
func (e *served) answer(ctx context.Context, step env.Step, q question) *pb.StepResponse {
	reply := encodeStep(e.Spec(), step)
	var err error
	if reply.Observations, reply.Returns, err = e.observe(ctx, q); err != nil {
		reply.ObserveError = encodeError(err)
	}
	return reply
}
