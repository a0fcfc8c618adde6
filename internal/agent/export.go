package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/model"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/nn"
	"github.com/burnish-rl/burnish/internal/onnx/actor"
)

// The keys of an exported actor's metadata that hold its spaces, as JSON.
const observationKey, actionKey = "burnish.observation_space", "burnish.action_space"

// Export writes a policy's actor as an ONNX file, whole or not at all. Of several heads it takes the task's.
func Export(p *policy.Policy, task, path string) error {
	head, err := p.Actor.Arch.Task(task)
	if err != nil && task == "" {
		return fmt.Errorf("%w with `burnish policy export --task NAME`, since an ONNX actor has one", err)
	} else if err != nil {
		return err
	}
	if p.Model() != nil {
		return fault.Inputf("a world model, and a policy that was trained in one, cannot be exported as ONNX; act with the safetensors file, through `burnish eval`, LoadPolicy or Python")
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if head, _ := ReadHead(path); policy.Is(head) {
			return fault.Inputf("%s: is a safetensors file, such as a policy, and would be lost; name the actor NAME.onnx", path)
		}
	}
	n := describe(p.Actor, head, p.Scalers)
	if n.Candidates, err = candidates(p, head); err != nil {
		return err
	}
	n.Metadata = map[string]string{"burnish.algorithm": p.Algorithm, "burnish.env": p.Env}
	for key, space := range map[string]env.Space{observationKey: p.Observation(), actionKey: p.Action()} {
		text, err := json.Marshal(policy.Finite(space))
		if err != nil {
			return err
		}
		n.Metadata[key] = string(text)
	}
	data, err := actor.Export(n)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data)
}

// candidates describes a policy's choice among several actions, if it makes one.
func candidates(p *policy.Policy, task int32) (*actor.Candidates, error) {
	spaces := p.Actor.Spaces
	if len(p.Candidates) == 0 {
		return nil, nil
	}
	if spaces.HasImage() || spaces.HasGraph() || len(p.Actor.Arch.Hidden) == 0 {
		return nil, fault.Inputf("the policy chooses among candidates, which an ONNX actor does only for observations without an image or a graph; train it with --candidates 0")
	}
	size := spaces.ActionSize()
	c := &actor.Candidates{Noise: actor.Matrix{Rows: len(p.Candidates) / size, Columns: size, Data: p.Candidates}, MinLogStd: model.MinLogStd, MaxLogStd: model.MaxLogStd}
	for _, critic := range p.Critics() {
		if critic.Arch.ActionLayers {
			return nil, fault.Inputf("the policy chooses among candidates with critics that read the action in every layer, which an ONNX actor cannot; train it with --candidates 0")
		}
		c.Critics = append(c.Critics, describe(critic, task, p.Scalers))
	}
	return c, nil
}

// checkExported refuses an actor that burnish exported for other labels, which its shapes would not show.
func (s *Source) checkExported(spec *env.Spec) error {
	var observation, action env.Space
	metadata := s.onnx.Metadata
	if json.Unmarshal([]byte(metadata[observationKey]), &observation) != nil || json.Unmarshal([]byte(metadata[actionKey]), &action) != nil {
		return nil //nolint:nilerr // another program wrote it
	}
	what := "other actions"
	if alike(&action, &spec.Action) {
		if what = "another observation"; alike(&observation, &spec.Observation) {
			return nil
		}
	}
	return fault.Inputf("%s: the actor was exported for %s, those of %q; only its policy file can follow moves and features by name",
		s.path, what, metadata["burnish.env"])
}

// alike compares kinds, numbers of choices, and the labels that both spaces have.
func alike(a, b *env.Space) bool {
	same := func(a, b []string) bool { return len(a) == 0 || len(b) == 0 || slices.Equal(a, b) }
	if g, h := a.Graph, b.Graph; g != nil && h != nil {
		return same(g.NodeTypes, h.NodeTypes) && same(g.NodeFeatures, h.NodeFeatures) && same(g.EdgeTypes, h.EdgeTypes) &&
			same(g.EdgeFeatures, h.EdgeFeatures) && same(g.Globals, h.Globals)
	}
	return a.Kind == b.Kind && a.N == b.N && same(a.Labels, b.Labels)
}

// weights reads a network's parameters by the names that the policy format gives them.
type weights struct{ *nn.Params }

func (w weights) matrix(name string) actor.Matrix {
	p := w.Lookup(name)
	if p == nil {
		return actor.Matrix{}
	}
	return actor.Matrix{Rows: p.Rows, Columns: p.Cols, Data: p.Data}
}

func (w weights) dense(name, activation string) actor.Dense {
	return actor.Dense{Weight: w.matrix(name + ".weight"), Bias: w.matrix(name + ".bias"), Activation: activation}
}

func (w weights) norm(layer string) actor.Norm {
	return actor.Norm{Gain: w.matrix(layer + ".norm.weight"), Bias: w.matrix(layer + ".norm.bias")}
}

func describe(net *model.Network, task int32, scalers *model.Scalers) *actor.Network {
	w, arch := weights{net.Params}, &net.Arch
	n := &actor.Network{
		Head: w.dense(arch.HeadName("head", task), ""), UnitFeatures: arch.UnitFeatures, Action: net.Spaces.Action, Support: net.Support(),
		QValues: arch.Head == model.QValues || arch.Head == model.Distributional, Squash: arch.Head == model.Squashed,
		Low: scalers.Action.Low, High: scalers.Action.High,
	}
	for _, p := range net.Spaces.Parts {
		switch field := (actor.Field{Path: p.Path, Space: p.Space}); p.Form {
		case model.Image:
			n.Image = &actor.Image{Field: field, Factor: scalers.Observation.Pixel, Layers: w.convolutions(arch), ResNet: w.resNet(arch.ResNet)}
		case model.Graph:
			n.Graph = w.graph(p.Space.Graph, arch)
			if s := scalers.Observation.Graph; s != nil {
				standardize(&s.Nodes, &n.Graph.Nodes.Features)
				standardize(&s.Edges, &n.Graph.Forth.Features, &n.Graph.Back.Features)
				standardize(&s.Globals, &n.Graph.Globals)
			}
		default:
			n.Vector = append(n.Vector, field)
		}
	}
	for i, c := range scalers.Observation.Columns {
		center, factor, limit := scalers.Observation.Affine(i)
		n.Columns = append(n.Columns, actor.Column{Log: c.Log, Center: center, Factor: factor, Limit: limit})
	}
	for i := range arch.Hidden {
		n.Hidden = append(n.Hidden, w.dense(fmt.Sprintf("hidden.%d", i), map[string]string{"tanh": "Tanh", "relu": "Relu"}[arch.Activation]))
	}
	n.HiddenNorm = w.norm("hidden.0")
	if arch.TaskInput && len(arch.Tasks) > 0 {
		bias := &n.Hidden[0].Bias
		bias.Data = slices.Clone(bias.Data)
		for i, x := range w.matrix(arch.IdentifierName(task) + ".weight").Data {
			bias.Data[i] += x
		}
	}
	for i := range scalers.Action.Low {
		center, radius := scalers.Action.Affine(i)
		n.Center, n.Radius = append(n.Center, center), append(n.Radius, radius)
	}
	if net.Spaces.Sited() {
		n.Sites = &actor.Sites{
			State: w.dense("sites.state", ""), Place: w.dense("sites.place", ""), Nodes: w.dense("sites.nodes", ""), Out: w.dense("sites.out", ""),
			Rules: w.matrix("sites.rules.weight"), Locations: w.matrix("sites.locations.weight"), CountScale: model.CountScale,
		}
	}
	return n
}

// standardize folds a scaler into copies of the layers that read its features.
func standardize(s *model.FeatureScaler, layers ...*actor.Dense) {
	for _, d := range layers {
		d.Weight.Data, d.Bias.Data = slices.Clone(d.Weight.Data), slices.Clone(d.Bias.Data)
		for at := range d.Weight.Data {
			center, factor := s.Affine(at / d.Weight.Columns)
			d.Weight.Data[at] *= factor
			d.Bias.Data[at%d.Weight.Columns] -= center * d.Weight.Data[at]
		}
	}
}

func (w weights) convolutions(arch *model.Architecture) (layers []actor.Convolution) {
	if arch.ResNet != nil {
		return nil
	}
	for i, c := range arch.Convolutions {
		layers = append(layers, actor.Convolution{Dense: w.dense(fmt.Sprintf("conv.%d", i), "Relu"), Kernel: c.Kernel, Stride: c.Stride, Padding: c.Padding})
	}
	return layers
}

func (w weights) resNet(arch *model.ResNet) *actor.ResNet {
	if arch == nil {
		return nil
	}
	layer := func(name string, kernel, stride, padding int) actor.Normed {
		name = "resnet." + name
		return actor.Normed{Convolution: actor.Convolution{Dense: w.dense(name, ""), Kernel: kernel, Stride: stride, Padding: padding}, Norm: w.norm(name)}
	}
	r := &actor.ResNet{
		Stem: layer("stem", arch.Stem.Kernel, arch.Stem.Stride, arch.Stem.Padding), GroupSize: arch.GroupSize, Spatial: w.matrix("resnet.spatial.weight"),
		Maps: w.matrix("resnet.maps.weight"), MapsEach: arch.Maps,
	}
	for i := range len(arch.Widths) * arch.Blocks {
		name, stride := fmt.Sprintf("block.%d.", i), arch.Stride(i)
		r.Blocks = append(r.Blocks, actor.Block{
			First: layer(name+"first", 3, stride, 1), Second: layer(name+"second", 3, 1, 1), Shortcut: layer(name+"shortcut", 1, stride, 0),
		})
	}
	return r
}

func (w weights) graph(space *env.GraphSpace, arch *model.Architecture) *actor.Graph {
	items := func(name string) actor.Items {
		return actor.Items{Types: w.matrix(name + ".types.weight"), Features: w.dense(name+".features", "")}
	}
	g := &actor.Graph{
		Space: space, Nodes: items("graph.nodes"), Forth: items("graph.forth"), Back: items("graph.back"),
		Texts: w.matrix("graph.texts.weight"), Globals: w.dense("graph.globals", "Relu"), CountScale: model.CountScale,
	}
	for i := range arch.Rounds {
		name := fmt.Sprintf("graph.round.%d.", i)
		g.Rounds = append(g.Rounds, actor.Round{
			Forth: w.dense(name+"forth", ""), Back: w.dense(name+"back", ""), Broadcast: w.dense(name+"broadcast", ""),
			Update: w.dense(name+"update", ""), Gather: w.dense(name+"gather", "Relu"), Edges: w.dense(name+"edges", ""),
			Gain: w.matrix(name + "norm.weight"), Bias: w.matrix(name + "norm.bias"),
		})
	}
	return g
}
