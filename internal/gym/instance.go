package gym

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/gymspace"
	"github.com/burnish-rl/burnish/internal/proc"
)

// closeLimit is the time that an environment has to finish its files, such as a video.
const closeLimit = 10 * time.Second

// instance is one copy of an environment. A failed call ends its episode, since
// nothing says how far the call got; the next Reset starts Python again if need be.
type instance struct {
	config
	host    *host
	slot    uint32
	spec    env.Spec
	actions *gymspace.Actions

	request []byte
	last    env.Step
	legal   []bool
	names   []string // of the metrics

	made, running, closed bool
}

func open(ctx context.Context, c config) (_ env.Env, err error) {
	e := &instance{config: c}
	if e.host, e.slot, err = lodge(c); err != nil {
		return nil, err
	}
	if e.host.described.Load() == nil {
		err = e.make(ctx)
	}
	if err == nil {
		err = e.describe(*e.host.described.Load())
	}
	if err != nil {
		_ = e.Close() // the first error says more
		return nil, err
	}
	e.last.Info = env.Info{Task: ID(Prefix + c.Name), Metrics: map[string]float64{}}
	return e, nil
}

func (e *instance) begin(verb byte) []byte {
	return binary.LittleEndian.AppendUint32(append(e.request[:0], verb), e.slot)
}

// call keeps the request's memory for the next, unless a worker that was given up may still read it.
func (e *instance) call(ctx context.Context, request []byte) ([]byte, error) {
	reply, err := e.host.call(ctx, e.limit, request)
	if e.request = request; err != nil {
		e.request = nil
	}
	return reply, err
}

func (e *instance) make(ctx context.Context) error {
	body, err := json.Marshal(e.config)
	if err != nil {
		return err
	}
	reply, err := e.call(ctx, append(e.begin(verbMake), body...))
	if raised, ok := errors.AsType[*exception](err); ok {
		return raised.refusal(e.host.python)
	} else if errors.Is(err, proc.ErrCrashed) {
		return fmt.Errorf("running %s: %w", e.host.python, err)
	} else if err != nil {
		return err
	}
	e.made = true
	if !e.host.described.CompareAndSwap(nil, &reply) && !bytes.Equal(reply, *e.host.described.Load()) {
		return fault.Inputf("two copies of it have different spaces; give it the options that fix them")
	}
	return nil
}

func (e *instance) describe(reply []byte) error {
	var d description
	if json.Unmarshal(gymspace.StrictJSON(reply), &d) != nil {
		return errGarbled
	}
	_, observation, err := gymspace.Parse(d.Observation)
	if err != nil {
		return fault.Inputf("its observation space: %w", err)
	}
	if e.actions, err = gymspace.ParseActions(d.Action); err != nil {
		return fault.Inputf("its action space: %w", err)
	}
	e.spec = env.Spec{Action: e.actions.Joined, Observation: observation, Reward: env.Reward{Name: "reward"}, Deterministic: d.Deterministic}
	return nil
}

func (e *instance) Spec() *env.Spec { return &e.spec }

func (e *instance) Reset(ctx context.Context, start env.Start) (env.Step, error) {
	switch {
	case e.closed:
		return env.Step{}, env.ErrClosed
	case start.Task != "" && start.Task != e.last.Info.Task:
		return env.Step{}, fault.Inputf("%s%s has no task %q: a Gymnasium environment has only options", Prefix, e.Name, start.Task)
	case ctx.Err() != nil:
		return env.Step{}, context.Cause(ctx)
	}
	reset := func() ([]byte, error) {
		return e.call(ctx, binary.LittleEndian.AppendUint64(e.begin(verbReset), start.Seed))
	}
	reply, err := reset()
	if errors.Is(err, errLost) {
		if err = e.make(ctx); err == nil {
			reply, err = reset()
		}
	}
	if err == nil {
		err = e.show(reply)
	}
	if e.running = err == nil; err != nil {
		return env.Step{}, fmt.Errorf("reset: %w", err)
	}
	return e.last, nil
}

func (e *instance) Step(ctx context.Context, a env.Action) (env.Step, error) {
	switch {
	case e.closed:
		return env.Step{}, env.ErrClosed
	case !e.running:
		return env.Step{}, env.ErrNoEpisode
	case ctx.Err() != nil:
		return env.Step{}, context.Cause(ctx)
	}
	if err := e.spec.Action.CheckAction(a); err != nil {
		return env.Step{}, err
	}
	if !e.last.Mask.Allows(a) {
		e.last.Reward, e.last.Info.Illegal, e.last.Info.NoEffect = 0, true, true
		return e.last, nil
	}
	request := e.begin(verbStep)
	for _, v := range a.Floats {
		request = binary.LittleEndian.AppendUint64(request, math.Float64bits(float64(v)))
	}
	for i, choice := range e.actions.Choices(a.Index) {
		request = binary.LittleEndian.AppendUint64(request, math.Float64bits(float64(e.actions.Digits[i].Start+choice)))
	}
	reply, err := e.call(ctx, request)
	if err == nil {
		err = e.show(reply)
	}
	if err != nil {
		e.running = false
		return env.Step{}, err
	}
	if legal := e.last.Mask.Legal; legal != nil && !e.last.Done() && !slices.Contains(legal, true) {
		e.last.Terminated = true // a dead end
	}
	e.running = !e.last.Done()
	return e.last, nil
}

// show makes a reply the last step.
func (e *instance) show(body []byte) error {
	r, err := parseStep(body)
	if err != nil {
		return err
	}
	if !finite(r.reward) {
		return fmt.Errorf("the reward is %v", r.reward)
	}
	s := &e.last
	if err := r.observation.read(&e.spec.Observation, &s.Observation); err != nil {
		return fmt.Errorf("the observation: %w", err)
	}
	s.Reward, s.Terminated, s.Truncated, s.Info.Illegal, s.Info.NoEffect = r.reward, r.terminated, r.truncated, false, false
	if len(r.names) > 0 && json.Unmarshal(r.names, &e.names) != nil || len(r.metrics) != 8*len(e.names) {
		return errGarbled
	}
	clear(s.Info.Metrics)
	for i, name := range e.names {
		if v := float(r.metrics[8*i:]); finite(v) {
			s.Info.Metrics[name] = v
		}
	}
	s.Mask.Legal, err = e.readMask(r.mask)
	return err
}

// readMask takes the masks of the action's choices, one after another, as sb3-contrib
// and Gymnasium write them. A combination is legal when each of its choices is.
func (e *instance) readMask(masks []byte) ([]bool, error) {
	digits, size := e.actions.Digits, 0
	if len(masks) == 0 || len(digits) == 0 {
		return nil, nil
	}
	for _, d := range digits {
		size += int(d.N)
	}
	if len(masks) != size {
		return nil, fmt.Errorf("the action mask has %d elements for %d choices; the option action-mask=false ignores it", len(masks), size)
	}
	e.legal = append(e.legal[:0], true)
	for _, d := range digits {
		n, before := int(d.N), len(e.legal)
		e.legal = slices.Grow(e.legal, before*(n-1))[:before*n]
		for i := len(e.legal) - 1; i >= 0; i-- {
			e.legal[i] = e.legal[i/n] && masks[i%n] != 0
		}
		masks = masks[n:]
	}
	return e.legal, nil
}

func (e *instance) Close() (err error) {
	if e.closed {
		return nil
	}
	e.closed = true
	defer e.host.leave()
	if !e.made || e.host.worker.PID() == 0 {
		return nil
	}
	if _, err = e.host.call(context.Background(), closeLimit, e.begin(verbClose)); err == nil || errors.Is(err, errLost) {
		return nil
	}
	return fmt.Errorf("closing %s%s: %w", Prefix, e.Name, err)
}
