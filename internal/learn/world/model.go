// Package world is a learned model of an environment (Ha and Schmidhuber 2018;
// Parker 2021, section 3.4): an encoder of observations, and a recurrent mixture
// density network that predicts the next latent state, the reward, the end and the
// masks. It knows no training loop and no file.
package world

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/nn"
)

// The widths that no setting changes: of an embedded move or node, and of the layers around the LSTM.
const moveWidth, coreWidth = 64, 128

// Config is all of a model that is not weights or states, as its file holds it.
type Config struct {
	// Latent and Memory are the sizes of z and h.
	Latent    int `json:"latent"`
	Memory    int `json:"memory"`
	Gaussians int `json:"gaussians"`
	// Sites is the most locations of one rule that a dream keeps.
	Sites int `json:"sites"`
	// Span is the length of the sequences in training. The memory is emptied after that many steps, beyond which it drifts.
	Span int `json:"span"`
	// RewardUnit is the reward that an output of 1 stands for.
	RewardUnit float32 `json:"reward_unit"`

	// RealSteps counts the steps that it was fitted to or judged on.
	RealSteps int `json:"real_steps"`
	// Horizon is the length at which a dream is cut short.
	Horizon int `json:"horizon"`
	// Firsts counts the Starts that began an episode, which come first.
	Firsts int `json:"firsts"`
	// Means has an element for each discrete action, or one for all continuous ones.
	Means []Outcome `json:"means,omitempty"`
	// HeldOut is nil if no episode was held out.
	HeldOut *Errors `json:"held_out,omitempty"`
}

// Outcome is the mean of what followed an action in training.
type Outcome struct {
	Reward float32 `json:"reward,omitempty"`
	End    float32 `json:"end,omitempty"`
}

// Model is a world model. Goroutines may dream in it at once while none trains it.
// The names of its parameters are part of the policy format.
type Model struct {
	Config
	Encoder *model.Network
	Scalers *model.Scalers
	// Params are all the weights but the Encoder's.
	Params *nn.Params
	// Starts are the real states in which dreams begin. It may be nil.
	Starts *model.States

	latent  *nn.Linear
	decoder *nn.MLP
	actions actionEncoder
	gains   *gainHead

	context, rewardHidden, reward *nn.Linear
	input, trunk                  *nn.Linear
	lstm                          *nn.LSTM
	mixture, end, mask            *nn.Linear
	persistence                   *nn.Param

	mu      sync.Mutex
	started map[int]*State
}

// actionEncoder has floats for continuous actions, or rules and perhaps the rest.
type actionEncoder struct {
	floats, place, nodes *nn.Linear
	rules                *nn.Param
}

// New draws the weights from rng, and with nil leaves them zero.
func New(encoder *model.Network, c Config, rng *rand.Rand) (*Model, error) {
	sp := encoder.Spaces
	if err := c.check(encoder); err != nil {
		return nil, err
	}
	ps := nn.NewParams(rng)
	layer := func(name string, in, out int, act nn.Activation) *nn.Linear {
		return nn.NewLinear(ps, name, in, out, act, nn.FanIn())
	}
	head := func(name string, in, out int) *nn.Linear {
		return nn.NewLinear(ps, name, in, out, nn.Identity, nn.Normal(0.01))
	}
	m := &Model{
		Config: c, Encoder: encoder, Params: ps,
		latent:       layer("latent", encoder.Arch.Hidden[len(encoder.Arch.Hidden)-1], c.Latent, nn.Identity),
		decoder:      nn.NewMLP(ps, "decoder", []int{c.Latent, coreWidth, decoded(sp)}, nn.ReLU, nn.FanIn(), nn.FanIn()),
		context:      layer("reward.context", c.Latent+c.Memory, moveWidth, nn.Identity),
		rewardHidden: layer("reward.hidden", moveWidth, moveWidth, nn.ReLU),
		reward:       head("reward.out", moveWidth, 1),
		input:        layer("input", c.Latent+moveWidth, coreWidth, nn.ReLU),
		lstm:         nn.NewLSTM(ps, "lstm", coreWidth, c.Memory),
		trunk:        layer("trunk", coreWidth+c.Memory, coreWidth, nn.ReLU),
		mixture:      head("mixture", coreWidth, c.Gaussians*(1+2*c.Latent)),
		end:          head("end", coreWidth, 1),
	}
	if sp.Continuous() {
		m.actions.floats = layer("action.floats", sp.ActionSize(), moveWidth, nn.Identity)
		return m, nil
	}
	m.actions.rules = ps.New("action.rules", sp.Action.N, moveWidth, nn.Normal(0.5))
	m.mask, m.persistence = head("mask", coreWidth, sp.Action.N), ps.New("mask.persistence", sp.Action.N*int(standings), 1, nil)
	if sp.Sited() {
		m.actions.place = layer("action.place", model.PlaceFeatures, moveWidth, nn.Identity)
	}
	if sp.Sited() && sp.HasGraph() {
		m.actions.nodes, m.gains = layer("action.nodes", moveWidth, moveWidth, nn.Identity), newGainHead(ps, encoder)
	}
	return m, nil
}

// The bounds of a Config's sizes.
const (
	MaxLatent    = 1024
	MaxMemory    = 4096
	MaxGaussians = 64
	MaxSites     = 1 << 16
	// maxDecoded keeps the decoder within a gigabyte.
	maxDecoded = 1 << 21
)

func (c *Config) check(encoder *model.Network) error {
	within := func(n, most int) bool { return n >= 1 && n <= most }
	switch sp := encoder.Spaces; {
	case !within(c.Latent, MaxLatent) || !within(c.Memory, MaxMemory) || !within(c.Gaussians, MaxGaussians) || !within(c.Sites, MaxSites):
		return fmt.Errorf("a world model cannot have %d latent numbers, %d units, %d Gaussians and %d sites", c.Latent, c.Memory, c.Gaussians, c.Sites)
	case !(c.RewardUnit > 0) || c.Horizon < 1 || c.Span < 1 || c.Firsts < 0:
		return fmt.Errorf("a world model cannot have a reward unit of %v, a horizon of %d, a span of %d and %d first states", c.RewardUnit, c.Horizon, c.Span, c.Firsts)
	case len(c.Means) != 0 && len(c.Means) != max(sp.Action.N, 1):
		return fmt.Errorf("it has the mean rewards of %d actions, not %d", len(c.Means), max(sp.Action.N, 1))
	case len(encoder.Arch.Hidden) == 0 || encoder.Arch.Head != model.StateValue:
		return fmt.Errorf("a world model's encoder needs a hidden layer, and a %s head", model.StateValue)
	case decoded(sp) > maxDecoded:
		return fmt.Errorf("an observation and its mask have %d elements, and a world model takes up to %d", decoded(sp), maxDecoded)
	}
	return nil
}

// decoded counts the decoder's outputs: the vector, the image and the mask, or for a bare graph one that is unused.
func decoded(sp *model.Spaces) int { return max(sp.Columns+pixels(sp)+sp.Action.N, 1) }

func pixels(sp *model.Spaces) int {
	if !sp.HasImage() {
		return 0
	}
	height, width, channels := sp.ImageShape()
	return height * width * channels
}

// Copy returns a model with a copy of the weights, on the given encoder and scalers. They share the Starts.
func (m *Model) Copy(encoder *model.Network, scalers *model.Scalers) *Model {
	c, _ := New(encoder, m.Config, nil) // it was checked when m was made
	c.Params.CopyFrom(m.Params)
	c.Means, c.Scalers, c.Starts = slices.Clone(m.Means), scalers, m.Starts
	return c
}

func (m *Model) spaces() *model.Spaces { return m.Encoder.Spaces }
