package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/agent"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

const (
	// rowsAtOnce bounds the memory that a network takes for a large request.
	rowsAtOnce = 256
	mostScores = 1 << 27
)

// actor is a policy in a session. It has own or, for an ONNX actor, foreign.
type actor struct {
	*agent.Source
	spec    env.Spec
	own     *policy.Agent
	foreign *agent.Agent
	// task is that of requests that name none.
	task string
}

func (s *server) LoadPolicy(ctx context.Context, q *pb.LoadPolicyRequest) (reply *pb.LoadPolicyResponse, err error) {
	id, err := s.table.add(ctx, q.Bound, func() (io.Closer, error) {
		source, err := s.readPolicy(q)
		if err != nil {
			return nil, err
		}
		a := &actor{Source: source, task: q.Task}
		if err := a.bind(ctx, q); err != nil {
			_ = source.Close()
			return nil, err
		}
		reply = a.describe()
		return a, nil
	})
	if err != nil {
		return nil, err
	}
	reply.Policy = id
	return reply, nil
}

func (s *server) readPolicy(q *pb.LoadPolicyRequest) (*agent.Source, error) {
	if path := q.GetPath(); path != "" {
		if err := s.guard.File(path); err != nil {
			return nil, err
		}
		return agent.Open(path)
	}
	// An ONNX model can name files of weights, so it comes only from a path.
	if !policy.Is(q.GetData()) {
		return nil, fault.Inputf("the data is not a burnish policy; name an ONNX actor by its path")
	}
	p, err := policy.Decode(q.GetData())
	if err != nil {
		return nil, fault.Inputf("the policy cannot be read: %w", err)
	}
	return agent.FromPolicy(p), nil
}

func (a *actor) bind(ctx context.Context, q *pb.LoadPolicyRequest) (err error) {
	if a.Policy != nil {
		a.spec.Observation, a.spec.Action = a.Policy.Observation(), a.Policy.Action()
	} else if q.Observation == nil || q.Action == nil {
		return fault.Inputf("%s is an ONNX actor, which does not hold its spaces; give those of an environment", q.GetPath())
	}
	if q.Observation != nil {
		a.spec.Observation, err = decodeSpace(q.Observation)
	}
	if q.Action != nil && err == nil {
		a.spec.Action, err = decodeSpace(q.Action)
	}
	switch {
	case err != nil:
	case a.Policy != nil:
		if a.own, err = a.Policy.Bind(a.spec.Observation, a.spec.Action); err == nil && a.task != "" {
			err = a.own.SetTask(a.task)
		}
	default:
		a.foreign, err = a.Bind(ctx, &a.spec, agent.Options{Actions: q.OnnxActions})
	}
	return err
}

func (a *actor) continuous() bool { return a.spec.Action.Kind == env.KindFloats }

func (a *actor) scoreKind() string {
	switch {
	case a.own == nil || a.continuous() && !a.own.HasCritics():
		return ""
	case a.own.Probabilities():
		return "log_probabilities"
	}
	return "q_values"
}

func (a *actor) describe() *pb.LoadPolicyResponse {
	reply := &pb.LoadPolicyResponse{Observation: encodeSpace(a.spec.Observation), Action: encodeSpace(a.spec.Action), Scores: a.scoreKind()}
	if p := a.Policy; p != nil {
		reply.Samples, reply.Unknown, reply.Tasks = a.own.Samples(), a.own.Unknown, p.Heads()
		reply.Algorithm, reply.Environment, reply.Options, reply.Settings, reply.Steps = p.Algorithm, p.Env, p.EnvOptions, p.Settings, p.Steps
	} else {
		reply.Samples = a.foreign.Samples()
	}
	return reply
}

func (s *server) Predict(ctx context.Context, q *pb.PredictRequest) (reply *pb.PredictResponse, err error) {
	rows := len(q.Observations)
	if q.Rows != 0 {
		if q.Rows < 0 || rows != 1 {
			return nil, fault.Inputf("rows is %d, with %d observations; it counts the rows that are stacked in a single one", q.Rows, rows)
		}
		rows = int(q.Rows)
	}
	if err := s.withinBatch(rows, "rows"); err != nil {
		return nil, err
	}
	err = s.table.use(ctx, q.Policy, func(ctx context.Context, held io.Closer) error {
		a, ok := held.(*actor)
		if !ok {
			return fault.Inputf("the session holds an environment, not a policy")
		}
		reply, err = a.predict(ctx, q, rows)
		return err
	})
	return reply, err
}

// sample is some rows of a request.
type sample struct {
	observations []env.Observation
	masks        []env.Mask
	// given holds the continuous actions to rate, if the request has any.
	given []env.Action
}

func (a *actor) predict(ctx context.Context, q *pb.PredictRequest, rows int) (*pb.PredictResponse, error) {
	if q.Scores && a.scoreKind() == "" {
		return nil, failf(pb.Error_KIND_UNSUPPORTED, "the policy has no scores: it is an ONNX actor, or has continuous actions and no critic of them")
	}
	if count := rows * a.spec.Action.N * max(a.spec.Action.Locations, 1); q.Scores && count > mostScores {
		return nil, failf(pb.Error_KIND_LIMIT, "the reply would have %d scores, and may have at most %d; send fewer rows", count, mostScores)
	}
	if a.own != nil {
		if err := a.own.SetTask(cmp.Or(q.Task, a.task)); err != nil {
			return nil, err
		}
	}
	var rng *rand.Rand
	if q.Sample {
		rng = rand.New(rand.NewPCG(q.Seed, 0))
	}
	var indices, locations []int64
	var floats, scores []float32
	for from := 0; from < rows; from += rowsAtOnce {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		part, err := a.read(q, from, min(from+rowsAtOnce, rows), rows)
		if err != nil {
			return nil, err
		}
		actions, err := a.act(ctx, part, rng)
		if err == nil && q.Scores {
			scores, err = a.score(scores, part, actions)
		}
		if err != nil && from > 0 {
			return nil, fmt.Errorf("counting from row %d: %w", from, err)
		} else if err != nil {
			return nil, err
		}
		for _, action := range actions {
			if floats = append(floats, action.Floats...); !a.continuous() {
				indices, locations = append(indices, int64(action.Index)), append(locations, int64(action.Location))
			}
		}
	}
	return &pb.PredictResponse{Indices: pack(indices), Locations: pack(locations), Floats: pack(floats), Scores: pack(scores)}, nil
}

func (a *actor) read(q *pb.PredictRequest, from, to, rows int) (s sample, err error) {
	for row := from; row < to; row++ {
		var o env.Observation
		if q.Rows > 0 {
			o, err = decodeObservation(&a.spec.Observation, q.Observations[0], row, rows)
		} else {
			o, err = decodeObservation(&a.spec.Observation, q.Observations[row], 0, 0)
		}
		if err != nil {
			return s, fault.Inputf("the observation of row %d: %w", row, err)
		}
		m, err := decodeMask(q.Masks, row, rows)
		if len(q.Actions) > 0 {
			s.given = append(s.given, env.Action{Floats: unpack[float32](rowOf(q.Actions, row, rows, &err), &err)})
		}
		if err != nil {
			return s, fault.Inputf("the masks or actions: %w", err)
		}
		s.observations, s.masks = append(s.observations, o), append(s.masks, m)
	}
	return s, nil
}

func (a *actor) act(ctx context.Context, s sample, rng *rand.Rand) (actions []env.Action, err error) {
	actions = make([]env.Action, len(s.observations))
	if a.own != nil {
		return actions, a.own.ActBatch(actions, s.observations, s.masks, rng)
	}
	for i := range actions {
		if actions[i], err = a.foreign.Act(ctx, s.observations[i], s.masks[i], rng); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
	}
	return actions, nil
}

// score appends the scores of a sample's rows.
func (a *actor) score(scores []float32, s sample, chosen []env.Action) ([]float32, error) {
	if a.continuous() {
		if s.given != nil {
			chosen = s.given
		}
		values, err := a.own.Values(s.observations, chosen)
		return append(scores, values...), err
	}
	none := slices.Repeat([]float32{float32(math.Inf(-1))}, max(a.spec.Action.Locations, 1))
	for i, o := range s.observations {
		moves, err := a.own.Scores(o, s.masks[i])
		if err != nil {
			return nil, err
		}
		for _, sites := range moves {
			scores = append(append(scores, sites...), none[len(sites):]...)
		}
	}
	return scores, nil
}
