package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/nn"
)

// Network is an encoder and a head. Goroutines may run it at once, each on its
// own tape, while none changes the weights or runs Backward. The names of its
// parameters are part of the policy format.
type Network struct {
	Spaces *Spaces
	Arch   Architecture
	Params *nn.Params

	convolutions []*nn.Conv
	resNet       *resNet
	graph        *graphEncoder
	hidden       []*nn.Linear
	hiddenNorm   *nn.LayerNorm
	identifier   identifier
	head, value  heads
	sites        *siteScorer
	logStd       *nn.Param
	support      []float32
}

// NewNetwork draws the weights from rng, and with nil leaves them zero. An
// architecture that does not suit the spaces is an input error.
func NewNetwork(spaces *Spaces, arch Architecture, rng *rand.Rand) (*Network, error) {
	arch.Hidden, arch.Convolutions = slices.Clone(arch.Hidden), slices.Clone(arch.Convolutions)
	n := &Network{Spaces: spaces, Arch: arch, Params: nn.NewParams(rng)}
	b := &builder{params: n.Params, orthogonal: arch.Orthogonal, err: arch.check(spaces)}
	if b.err == nil {
		n.build(b)
	}
	if b.err != nil {
		return nil, fault.Inputf("the network cannot be built: %w", b.err)
	}
	return n, nil
}

// Clone returns a network with a copy of the weights.
func (n *Network) Clone() *Network {
	c, _ := NewNetwork(n.Spaces, n.Arch, nil)
	c.Params.CopyFrom(n.Params)
	return c
}

// Support lists the returns that a Distributional head gives probabilities to.
func (n *Network) Support() []float32 { return n.support }

func (n *Network) build(b *builder) {
	sp, arch := n.Spaces, &n.Arch
	// Wide layers take minutes to draw, so too many are refused before the first is made.
	var plan builder
	for i := 1; i < len(arch.Hidden); i++ {
		if !plan.afford(arch.Hidden[i-1], arch.Hidden[i]) {
			b.err = plan.err
			return
		}
	}
	width := sp.Columns
	if sp.HasImage() {
		width += n.buildConvolutions(b)
	}
	if sp.HasGraph() {
		n.graph = newGraphEncoder(b, sp.graph.Space.Graph, arch)
		width += graphPools * arch.GraphWidth
	}
	if arch.Head == ActionValue {
		if arch.Value {
			b.err = fmt.Errorf("an %s head has no layers to share with a state value", arch.Head)
		}
		width += sp.ActionSize()
	}
	for i, units := range arch.Hidden {
		act := arch.activation()
		if i == 0 && n.resNet != nil && arch.ResNet.GroupSize > 0 {
			act, n.hiddenNorm = nn.Identity, nn.NewLayerNorm(b.params, "hidden.0.norm", units)
		}
		n.hidden = append(n.hidden, b.linear(fmt.Sprintf("hidden.%d", i), width, units, act, math.Sqrt2))
		if width = units; n.actionLayers() {
			width += sp.ActionSize()
		}
	}
	if arch.TaskInput {
		n.identifier = b.identifier(arch)
	}
	n.buildHead(b, width)
	if arch.Value || arch.Head == StateValue {
		// A value that starts at zero gives no advantages before the first reward, so a policy keeps exploring.
		n.value = b.heads(arch, "value", width, 1, 0)
	}
}

func (n *Network) actionLayers() bool { return n.Arch.ActionLayers && n.Arch.Head == ActionValue }

func (n *Network) buildConvolutions(b *builder) (outputs int) {
	if n.Arch.ResNet != nil {
		n.resNet, outputs = newResNet(b, n.Spaces, n.Arch.ResNet)
		return outputs
	}
	shape := n.Spaces.imageShape()
	n.convolutions = make([]*nn.Conv, len(n.Arch.Convolutions))
	for i, c := range n.Arch.Convolutions {
		n.convolutions[i], shape = b.convolution(fmt.Sprintf("conv.%d", i), shape, c, nn.ReLU)
	}
	return shape.height * shape.width * shape.channels
}

func (n *Network) buildHead(b *builder, width int) {
	sp, arch := n.Spaces, &n.Arch
	// A policy's last layer starts small, so that the first actions are near uniform (Andrychowicz et al. 2021).
	outputs, each, gain := 0, 1, float32(0.01)
	switch arch.Head {
	case Categorical:
		outputs = sp.Action.N
	case QValues:
		outputs, gain = sp.Action.N, 1
	case Distributional:
		outputs, each = sp.Action.N*arch.Atoms, arch.Atoms
		for i := range arch.Atoms {
			n.support = append(n.support, arch.VMin+(arch.VMax-arch.VMin)*float32(i)/float32(arch.Atoms-1))
		}
	case Gaussian:
		outputs = sp.ActionSize()
		n.logStd = b.params.New("log_std", 1, outputs, nn.Constant(arch.InitialLogStd))
	case Squashed:
		outputs = 2 * sp.ActionSize()
	case ActionValue:
		outputs, gain = 1, 1
	default:
		return
	}
	if arch.RulesAlike {
		outputs = each
	}
	n.head = b.heads(arch, "head", width, outputs, gain)
	if sp.Sited() {
		n.sites = newSiteScorer(b, sp, arch, width, each, gain)
	}
}

// builder makes layers until one would be too large. From then on it returns nil, and keeps the error.
type builder struct {
	params     *nn.Params
	orthogonal bool
	weights    int
	err        error
}

// maxWeights is a gigabyte of float32.
const maxWeights = 1 << 28

func (b *builder) afford(rows, columns int) bool {
	if b.err == nil && rows > (maxWeights-b.weights)/columns {
		b.err = fmt.Errorf("it would have more than %d weights: make its layers narrower", maxWeights)
	}
	b.weights += rows * columns
	return b.err == nil
}

func (b *builder) init(gain float32) nn.Init {
	if b.orthogonal {
		return nn.Orthogonal(gain)
	}
	return nn.FanIn()
}

func (b *builder) linear(name string, in, out int, act nn.Activation, gain float32) *nn.Linear {
	if !b.afford(in, out) {
		return nil
	}
	return nn.NewLinear(b.params, name, in, out, act, b.init(gain))
}

// table is an embedding: a row for each of n kinds.
func (b *builder) table(name string, n, width int, deviation float32) *nn.Param {
	if !b.afford(n, width) {
		return nil
	}
	return b.params.New(name+".weight", n, width, nn.Normal(deviation))
}

// Features is a batch as an encoder sees it. Its methods apply the head.
type Features struct {
	// State has a row for each observation: the output of the last hidden layer.
	// With an ActionValue head it is what enters the first, beside the action.
	State nn.Var

	net   *Network
	batch *Batch
	nodes nn.Var
}

// Encode runs the encoder.
func (n *Network) Encode(t *nn.Tape, b *Batch) Features {
	f := Features{net: n, batch: b}
	if n.Spaces.Columns > 0 {
		f.State = t.Const(b.Rows, n.Spaces.Columns, b.vector)
	}
	if p := n.Spaces.image; p != nil {
		x := t.Const(b.Rows, p.Size, b.image)
		for _, layer := range n.convolutions {
			x = layer.Forward(x)
		}
		if n.resNet != nil {
			x = n.resNet.forward(x)
		}
		f.State = join(f.State, x)
	}
	if n.graph != nil {
		var pooled nn.Var
		f.nodes, pooled = n.graph.forward(t, &b.graph, b.Rows)
		f.State = join(f.State, pooled)
	}
	if n.Arch.Head != ActionValue {
		f.State = f.throughHidden(nn.Var{})
	}
	return f
}

// throughHidden applies the hidden layers to the state and its actions, which may be absent.
func (f Features) throughHidden(actions nn.Var) nn.Var {
	n, x := f.net, f.firstLayer(actions)
	if n.hiddenNorm != nil {
		x = n.hiddenNorm.Forward(x).Activate(n.Arch.activation())
	}
	for _, layer := range n.hidden[min(len(n.hidden), 1):] {
		x = layer.Forward(n.withActions(x, actions))
	}
	if n.Arch.UnitFeatures {
		x = x.Div(x.Square().RowSum().Shift(lengthEpsilon).Sqrt())
	}
	return x
}

// firstLayer computes a wide state's part of the layer once for all its actions.
func (f Features) firstLayer(actions nn.Var) nn.Var {
	n, x, k := f.net, f.State, 1
	if actions.Valid() {
		k = actions.Rows() / x.Rows()
	}
	t, width := x.Tape(), x.Cols()
	if len(n.identifier) == 0 && (k == 1 || width < wideState || len(n.hidden) == 0) {
		if k > 1 {
			x = x.RepeatRows(k)
		}
		if actions.Valid() {
			x = join(x, actions)
		}
		if len(n.hidden) == 0 {
			return x
		}
		return n.hidden[0].Forward(x)
	}
	first := n.hidden[0]
	weights := t.Use(first.W)
	x = x.MatMul(weights.SliceRows(0, width)).Add(t.Use(first.B))
	if len(n.identifier) > 0 {
		x = x.Add(n.identifier.forward(t, f.batch))
	}
	if actions.Valid() {
		x = x.RepeatRows(k).Add(actions.MatMul(weights.SliceRows(width, first.W.Rows)))
	}
	return x.Activate(first.Act)
}

// withActions is the input of a layer after the first.
func (n *Network) withActions(x, actions nn.Var) nn.Var {
	if n.actionLayers() {
		return join(x, actions)
	}
	return x
}

// lengthEpsilon is added to the squared length of UnitFeatures, since ReLU can leave all of them zero.
const lengthEpsilon = 1e-8

// join puts b's columns after those of a, which may be absent.
func join(a, b nn.Var) nn.Var {
	if !a.Valid() {
		return b
	}
	return b.Tape().Concat(a, b)
}

// Value gives each state's value, from a StateValue head or Architecture.Value.
func (f Features) Value() nn.Var { return f.net.value.forward(f.State, f.batch) }

// ActionValue gives the value of each continuous action, in the units of
// ActionScaler, and the last hidden layer. With k actions for each state, those
// of one state are consecutive rows.
func (f Features) ActionValue(actions nn.Var) (q, features nn.Var) {
	if f.net.actionLayers() {
		actions = actions.Scale(actionGain)
	}
	features = f.throughHidden(actions)
	return f.net.head.forward(f.net.withActions(features, actions), f.batch), features
}

// actionGain lets the few elements of an action weigh as much in a layer as its many other inputs. It is part of the policy format.
const actionGain = 5

// wideState is the width from which a state's part of the first layer is computed once for all its actions.
const wideState = 64
