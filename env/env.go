// Package env is the contract between environments and what acts in them:
// learners, recorders, servers and people. It knows no target and no algorithm.
//
// An episode is one Reset, then Steps until one is Done. An Env is for one
// goroutine at a time; make or fork several to step in parallel.
package env

import (
	"context"

	"github.com/burnish-rl/burnish/internal/fault"
)

// Env is an environment. Check tests one against this contract.
//
// The slices and maps in a Step belong to the Env, which may reuse them so that
// a step allocates nothing. Read them before the next Reset or step, or Clone
// them, and never change them. A call that returns an error changes nothing.
type Env interface {
	// Spec describes the environment. It is the same from the making of the Env
	// on, and the caller must not change it.
	Spec() *Spec
	// Reset starts an episode. Its Step has no reward and is not Done.
	Reset(context.Context, Start) (Step, error)
	// Step takes an action. One outside the space is ErrAction. One that is in
	// the space but masked is no error: the Step says that it was Illegal.
	Step(context.Context, Action) (Step, error)
	// Close frees what the Env holds. It may be called again.
	Close() error
}

// Session is an Env that can branch, go back and answer questions, as a
// compiler can. The wrappers of this package return a Session when given one.
type Session interface {
	Env
	// Steps takes several actions as one step, with one observation and their
	// summed reward. Each is judged by the mask of the state that it meets, and
	// those after the end of the episode are dropped.
	Steps(context.Context, []Action) (Step, error)
	// Undo takes back the last step, even one that ended the episode, and shows
	// the state before it, with no reward.
	Undo(context.Context) (Step, error)
	// Fork returns an independent copy of the episode so far, which another
	// goroutine may use. It outlives this Session, and must be closed.
	Fork(context.Context) (Session, error)
	// Observe computes one of Spec.Observations for the current state. The caller
	// may keep the result, but must not change it.
	Observe(ctx context.Context, space string) (Observation, error)
	// Return computes the sum of one of Spec.Rewards since Reset, without
	// penalties for illegal actions. What a step earned is the difference of two.
	Return(ctx context.Context, reward string) (float64, error)
}

// Errors of a wrong call. Each also matches burnish.ErrInput.
var (
	ErrAction    = fault.Inputf("the action is outside the action space")
	ErrNoEpisode = fault.Inputf("no episode is running: reset the environment")
	ErrNoUndo    = fault.Inputf("the episode has no step to undo")
	ErrClosed    = fault.Inputf("the environment is closed")
)

// Spec describes an environment.
type Spec struct {
	// Action is of KindDiscrete or KindFloats.
	Action Space `json:"action"`
	// Observation is the space of Step.Observation, and zero when steps have none.
	Observation Space `json:"observation,omitzero"`
	// Reward describes Step.Reward, and is zero when steps have none.
	Reward Reward `json:"reward,omitzero"`
	// Observations and Rewards are what a Session computes on request.
	Observations []Space  `json:"observations,omitempty"`
	Rewards      []Reward `json:"rewards,omitempty"`
	// Deterministic is set when the same Start and actions always give the same
	// Steps. An environment that measures time is not.
	Deterministic bool `json:"deterministic"`
}

// Reward names a reward.
type Reward struct {
	Name string `json:"name"`
	Help string `json:"help,omitempty"`
}

// Start says which episode to begin.
type Start struct {
	// Seed fixes all that is random in the episode. Nothing carries over from
	// earlier ones, so give each episode its own seed. Zero is a seed like any other.
	Seed uint64
	// Task names the program, model or goal. Empty means the environment's default.
	Task string
}

// Action is an element of an action space.
type Action struct {
	// Index chooses in a discrete space, and Location says where, if it has Locations.
	Index    int `json:"index"`
	Location int `json:"location,omitempty"`
	// Floats is a continuous action. The Env neither keeps nor changes it.
	Floats []float32 `json:"floats,omitempty"`
}

// Step is what an environment shows after a Reset or an action.
type Step struct {
	Observation Observation
	// Mask says which actions are legal next.
	Mask   Mask
	Reward float64
	// Terminated means that the episode has ended, and no later reward exists.
	// Truncated means that it was cut short: a learner still bootstraps from
	// Observation.
	Terminated, Truncated bool
	Info                  Info
}

// Done reports whether the episode is over, for either reason.
func (s Step) Done() bool { return s.Terminated || s.Truncated }

// Info is what a step tells besides that which an agent learns from.
type Info struct {
	// Task is the episode's task, with the default filled in.
	Task string
	// NoEffect is set when the step left the state as it was.
	NoEffect bool
	// Illegal is set when an action was masked, and so not taken.
	Illegal bool
	// Failure says why a legal action was not taken: the compiler crashed, say.
	// The episode goes on from the state before that action.
	Failure error
	// Metrics holds named measurements of the state.
	Metrics map[string]float64
}

// Mask says which actions of a discrete space are legal. The zero Mask allows all.
// Until an episode is Done, at least one action is legal.
type Mask struct {
	// Legal has an element for each Index.
	Legal []bool
	// Locations, in a space that has them, counts the legal ones for each Index.
	// They are the first ones: Location l is legal when l < Locations[Index].
	Locations []int
}

// Allows reports whether an action of the mask's space is legal.
func (m Mask) Allows(a Action) bool {
	if m.Legal != nil && (a.Index < 0 || a.Index >= len(m.Legal) || !m.Legal[a.Index]) {
		return false
	}
	return m.Locations == nil || a.Index >= 0 && a.Index < len(m.Locations) && a.Location >= 0 && a.Location < m.Locations[a.Index]
}

// As finds the first Env of type T in a chain of wrappers, as errors.As does for
// errors. A wrapper joins the chain by having the method Unwrap() Env. Use the
// result to read: a step taken on it goes past the wrappers.
func As[T any](e Env) (found T, ok bool) {
	for e != nil {
		if found, ok = e.(T); ok {
			break
		}
		wrapper, wraps := e.(interface{ Unwrap() Env })
		if !wraps {
			break
		}
		e = wrapper.Unwrap()
	}
	return found, ok
}
