package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Term is one summand of a loss. The metrics show it as "loss/" and its name.
type Term struct {
	Name string
	// Loss returns a scalar. It must keep nothing from one gradient step to the next.
	Loss func(*Batch) nn.Var
}

// Objective is a sum of terms, and the parameters that descend it. All others are held still.
type Objective struct {
	terms  []Term
	labels []string
	params []*nn.Params
	// Each optimizer has some of the params.
	optimizers []*optimizer
	learner    *Learner
}

type optimizer struct {
	*nn.Adam
	// rate is the first learning rate.
	rate float32
}

// At gives the objective's latest optimizer a learning rate of its own, which decays as the run's does. Zero keeps the run's.
func (o *Objective) At(rate float32) *Objective {
	if rate > 0 {
		o.optimizers[len(o.optimizers)-1].rate = rate
	}
	return o
}

// Also adds parameters with an optimizer of their own, so that the losses of several networks share their forward passes.
func (o *Objective) Also(params ...*nn.Params) *Objective {
	l := o.learner
	own := &optimizer{rate: l.Float("learning-rate")}
	own.Adam = nn.NewAdam(nn.AdamConfig{
		Rate:    func(int64) float32 { return own.rate * l.decay },
		Epsilon: l.Float("adam-epsilon"),
		MaxNorm: l.Float("max-grad-norm"),
	}, params...)
	o.params, o.optimizers, l.optimizers = append(o.params, params...), append(o.optimizers, own), append(l.optimizers, own)
	return o
}

// Add appends terms.
func (o *Objective) Add(terms ...Term) {
	for _, term := range terms {
		o.terms, o.labels = append(o.terms, term), append(o.labels, "loss/"+term.Name)
	}
}

// Learner is what an Algorithm builds. The loop explores with it, trains it and saves it.
type Learner struct {
	Spaces *model.Spaces
	Values
	// Actor becomes the policy. It is the network named "actor", and its head says how to explore.
	Actor *model.Network
	// Critics judge states or actions. Advantages are estimated with the first one's Value.
	Critics []*model.Network
	// Objectives are minimized in turn on each batch.
	Objectives []*Objective
	// Candidates is the number of continuous actions of which the policy takes the best, or 0 for the actor's own.
	Candidates int
	// Logged describes the run's datasets.
	Logged Logged

	run      *run
	rng      *rand.Rand
	from     *policy.Policy
	fromName string
	// resumed is set if from is a checkpoint's policy.
	resumed bool
	// tasks each get a head.
	tasks    []string
	networks map[string]*model.Network
	// params has all parameters in the order of their making, and extra those that a policy lacks.
	params, extra []*nn.Params
	targets       []targetPair
	followers     map[*model.Network]*model.Network
	optimizers    []*optimizer
	modeller      *Modeller
	afterStep     []func()
	before        []func(context.Context, *Transitions) error
	revisions     []func(*Batch)
	learned       map[string]func() float32
	// decay is the share of the learning rates that is left.
	decay float32
}

type targetPair struct{ target, source *nn.Params }

// Architecture is the encoder that the settings ask for, with a head.
func (l *Learner) Architecture(head model.Head) model.Architecture {
	arch := model.DefaultArchitecture(l.Spaces, head)
	arch.Hidden, arch.Activation = l.Sizes("hidden"), l.Word("activation")
	if l.Spaces.HasGraph() {
		arch.Rounds = l.Int("graph-rounds")
	}
	if l.Spaces.HasGraph() || l.Spaces.Sited() {
		arch.GraphWidth = l.Int("graph-width")
	}
	l.shape(&arch)
	return arch
}

// Network makes a network that is saved with the policy. If the run starts from a
// policy with one of that name and head, the result is a copy of that, whatever its shape.
func (l *Learner) Network(name string, arch model.Architecture) (net *model.Network, err error) {
	var earlier *model.Network
	if l.from != nil {
		if earlier = l.from.Networks[name]; name == "actor" {
			earlier = l.from.Actor
		}
	}
	switch {
	case earlier != nil && earlier.Arch.Head == arch.Head:
		if net, err = l.takeOver(earlier); err != nil {
			return nil, err
		}
	case earlier != nil && name == "actor":
		return nil, fault.Inputf("%s was trained by %s, whose %s head cannot become a %s one; go on with %[2]s, or leave out --from",
			l.fromName, l.from.Algorithm, earlier.Arch.Head, arch.Head)
	default:
		if net, err = model.NewNetwork(l.Spaces, arch, l.rng); err != nil {
			return nil, err
		}
	}
	if name == "actor" {
		l.Actor = net
	} else {
		l.networks[name] = net
	}
	l.params = append(l.params, net.Params)
	return net, nil
}

// StartsFrom reports whether the run goes on from a policy whose actor has this head.
func (l *Learner) StartsFrom(head model.Head) bool {
	return l.from != nil && l.from.Actor.Arch.Head == head
}

// Target gives the copy of a network that follows it, as the settings target-every and tau say.
func (l *Learner) Target(net *model.Network) *model.Network {
	if l.followers[net] == nil {
		l.followers[net] = net.Clone()
		l.Follow(l.followers[net].Params, net.Params)
		l.params, l.extra = append(l.params, l.followers[net].Params), append(l.extra, l.followers[net].Params)
	}
	return l.followers[net]
}

// Follow moves some Parameters towards others, as a Target is moved.
func (l *Learner) Follow(target, source *nn.Params) {
	l.targets = append(l.targets, targetPair{target, source})
}

// Parameters makes an empty set that checkpoints keep, and the policy does not.
func (l *Learner) Parameters() *nn.Params {
	params := nn.NewParams(l.rng)
	l.params, l.extra = append(l.params, params), append(l.extra, params)
	return params
}

// Scalar makes one learned number, such as a temperature.
func (l *Learner) Scalar(name string, value float32) (*nn.Param, *nn.Params) {
	params := l.Parameters()
	return params.New(name, 1, 1, nn.Constant(value)), params
}

// AfterStep calls a function after each gradient step, before the targets move.
func (l *Learner) AfterStep(f func()) { l.afterStep = append(l.afterStep, f) }

// Minimize adds an objective with an optimizer of its own.
func (l *Learner) Minimize(terms []Term, params ...*nn.Params) *Objective {
	o := &Objective{learner: l}
	o.Add(terms...)
	l.Objectives = append(l.Objectives, o)
	return o.Also(params...)
}

// descend takes one gradient step on each objective.
func (l *Learner) descend(b *Batch) error {
	l.revise(b)
	for _, o := range l.Objectives {
		b.reset()
		for _, params := range l.params {
			if !slices.Contains(o.params, params) {
				b.Tape.Freeze(params)
			}
		}
		loss, err := o.loss(b)
		if err != nil {
			return err
		}
		loss.Backward()
		for _, adam := range o.optimizers {
			norm, err := adam.Step()
			if errors.Is(err, nn.ErrNotFinite) {
				return diverged("%v", err)
			} else if err != nil {
				return err
			}
			if adam == l.optimizers[0] {
				b.Report("gradient_norm", norm)
			}
		}
	}
	for _, f := range l.afterStep {
		f()
	}
	return nil
}

func (o *Objective) loss(b *Batch) (sum nn.Var, err error) {
	for i, term := range o.terms {
		loss := term.Loss(b)
		if !finite(loss.Item()) {
			return sum, diverged("the loss %q is %v", term.Name, loss.Item())
		}
		b.Report(o.labels[i], loss.Item())
		if i > 0 {
			loss = sum.Add(loss)
		}
		sum = loss
	}
	return sum, nil
}

// checkWeights guards what is saved, since a finite gradient can still make a weight overflow.
func (l *Learner) checkWeights() error {
	for _, params := range l.params {
		if model.CheckFinite(params.Data()) != nil {
			return diverged("a weight is NaN or infinite")
		}
	}
	return nil
}

func diverged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDiverged, fmt.Sprintf(format, args...))
}

func finite(x float32) bool { return math.Abs(float64(x)) <= math.MaxFloat32 }
