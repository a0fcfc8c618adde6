package policy

import (
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/world"
)

// binding is how a policy's spaces correspond to an environment's. Nothing in it changes.
type binding struct {
	// Unknown lists the environment's moves that the policy lacks. One is chosen
	// only when nothing else is legal. Missing lists the policy's that the environment lacks.
	Unknown, Missing []string
	// MissingFeatures lists what the policy reads and the observation lacks.
	MissingFeatures []string

	policy *Policy
	action env.Space
	// theirs gives the environment's index for each of the policy's, and ours the
	// reverse, with -1 for none. Both are nil when the numbering is the same.
	theirs, ours []int
	// ignoresSites is set when the environment has sites and the policy does not.
	ignoresSites bool
	// translate is nil when the policy reads the observation as it is.
	translate translator
	// spaces are the policy's, with the environment's number of locations.
	spaces *model.Spaces
}

// Bind prepares the policy to act in an environment's spaces. Moves and features
// that have labels are matched by them, so some may have been added, removed or
// reordered. It is an input error if the environment lacks half of the policy's
// labels, unless it merely restricts the moves, or if the spaces differ in any other way.
func (p *Policy) Bind(observation, action env.Space) (*Agent, error) {
	if p.Dreamt != nil || world.IsDream(observation) {
		return p.bindDreamt(observation, action)
	}
	return p.bind(observation, action)
}

func (p *Policy) bind(observation, action env.Space) (*Agent, error) {
	b := &binding{policy: p, action: action}
	if err := b.matchActions(); err != nil {
		return nil, fault.Inputf("the policy%s is for other actions: %w", p.origin(), err)
	}
	var err error
	if b.translate, err = b.match(p.Observation(), observation, nil); err != nil {
		return nil, fault.Inputf("the policy%s is for another observation: %w", p.origin(), err)
	}
	own := p.Action()
	if own.Locations > 0 {
		own.Locations = max(action.Locations, 1)
	}
	if b.spaces, err = model.NewSpaces(p.Observation(), own); err != nil {
		return nil, err
	}
	return newAgent(b), nil
}

func (p *Policy) origin() string {
	if p.Env == "" {
		return ""
	}
	return fmt.Sprintf(", trained on %q,", p.Env)
}

// differ is the error for spaces of other kinds or sizes.
func differ(ours, theirs *env.Space) error {
	return fmt.Errorf("it takes %s, and the environment has %s", model.Describe(ours), model.Describe(theirs))
}

func (b *binding) matchActions() (err error) {
	ours, theirs := b.policy.Action(), b.action
	if ours.Kind != theirs.Kind {
		return differ(&ours, &theirs)
	}
	if ours.Kind == env.KindFloats {
		return matchBounds(&ours, &theirs)
	}
	b.ignoresSites = ours.Locations == 0 && theirs.Locations > 0
	if len(ours.Labels) == 0 || len(theirs.Labels) == 0 {
		if ours.N != theirs.N {
			return differ(&ours, &theirs)
		}
		return nil
	}
	if len(theirs.Labels) != theirs.N {
		return fmt.Errorf("the environment has %d labels for %d actions", len(theirs.Labels), theirs.N)
	}
	if b.theirs, b.Missing, err = matchLabels("moves", ours.Labels, theirs.Labels); b.theirs != nil {
		b.ours = invert(b.theirs, theirs.N)
		for i, index := range b.ours {
			if index < 0 {
				b.Unknown = append(b.Unknown, theirs.Labels[i])
			}
		}
	}
	return err
}

func matchBounds(ours, theirs *env.Space) error {
	if !slices.Equal(ours.Shape, theirs.Shape) {
		return differ(ours, theirs)
	}
	if len(ours.Labels) > 0 && len(theirs.Labels) > 0 && !slices.Equal(ours.Labels, theirs.Labels) {
		return fmt.Errorf("it sets %s, and the environment takes %s", some(ours.Labels), some(theirs.Labels))
	}
	a, b := model.NewActionScaler(ours), model.NewActionScaler(theirs)
	for i := range a.Low {
		if a.Low[i] != b.Low[i] || a.High[i] != b.High[i] {
			return fmt.Errorf("its element %d runs from %v to %v, and the environment's from %v to %v", i, a.Low[i], a.High[i], b.Low[i], b.High[i])
		}
	}
	return nil
}

// matchLabels gives the index among theirs of each of ours, or -1, and the labels
// that were not found. It gives nil for equal lists. A label that is repeated is
// matched in order.
func matchLabels(what string, ours, theirs []string) (indices []int, missing []string, err error) {
	if slices.Equal(ours, theirs) {
		return nil, nil, nil
	}
	places := map[string][]int{}
	for i, label := range theirs {
		places[label] = append(places[label], i)
	}
	indices = make([]int, len(ours))
	for i, label := range ours {
		if left := places[label]; len(left) > 0 {
			indices[i], places[label] = left[0], left[1:]
		} else {
			indices[i], missing = -1, append(missing, label)
		}
	}
	// A restricted environment keeps few of the policy's moves, but has no others.
	found := len(ours) - len(missing)
	restricted := what == "moves" && 2*found > len(theirs)
	if 2*found <= len(ours) && len(missing) > 0 && !restricted {
		return nil, nil, fmt.Errorf("the environment lacks %d of its %d %s: %s", len(missing), len(ours), what, some(missing))
	}
	return indices, missing, nil
}

func invert(indices []int, n int) []int {
	inverse := slices.Repeat([]int{-1}, n)
	for i, index := range indices {
		if index >= 0 {
			inverse[index] = i
		}
	}
	return inverse
}

// errNoAction is the error for a mask that allows nothing.
var errNoAction = fault.Inputf("the mask allows no action")
