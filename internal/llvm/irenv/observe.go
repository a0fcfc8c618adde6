package irenv

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/features"
)

const (
	runtimeSpace   = "Runtime"
	buildtimeSpace = "Buildtime"
)

// observer is an observation space and the way to compute it.
type observer struct {
	env.Space
	compute func(*State, context.Context) (env.Observation, error)
}

var observers = sync.OnceValue(func() []observer {
	return slices.Concat(irObservers(), featureObservers(), graphObservers(), costObservers(), runObservers())
})

func spaces() []env.Space {
	var list []env.Space
	for _, o := range observers() {
		list = append(list, o.Space)
	}
	return list
}

// Observe computes an observation.
func (s *State) Observe(ctx context.Context, space string) (env.Observation, error) {
	all := observers()
	for i := range all {
		if all[i].Name == space {
			return all[i].compute(s, ctx)
		}
	}
	var names []string
	for _, o := range all {
		names = append(names, o.Name)
	}
	return env.Observation{}, fault.Inputf("there is no observation %q; %s`burnish envs llvm-v0` lists them all", space, fault.Suggestion(space, names))
}

// observe joins the computing of a value to its presentation.
func observe[T any](space env.Space, get func(*State, context.Context) (T, error), present func(T) env.Observation) observer {
	return observer{space, func(s *State, ctx context.Context) (env.Observation, error) {
		value, err := get(s, ctx)
		if err != nil {
			return env.Observation{}, err
		}
		return present(value), nil
	}}
}

func space(name string, kind env.Kind, help string) env.Space {
	s := env.Space{Name: name, Kind: kind, Help: help}
	if kind == env.KindScalar || kind == env.KindInts || kind == env.KindFloats {
		s.Low = []float64{0}
	}
	return s
}

func asText(text []byte) env.Observation        { return env.Observation{Text: string(text)} }
func asBytes(data []byte) env.Observation       { return env.Observation{Bytes: data} }
func asFloats(values []float32) env.Observation { return env.Observation{Floats: values} }
func asScalar[T int64 | float32 | float64](n T) env.Observation {
	return env.Observation{Scalar: float64(n)}
}

func irObservers() []observer {
	text := func(s *State, ctx context.Context) ([]byte, error) { return s.show(ctx, viewText) }
	input := func(s *State, _ context.Context) ([]byte, error) { return s.path.input, nil }
	command := func(s *State, _ context.Context) ([]byte, error) { return []byte(s.CommandLine()), nil }
	return []observer{
		observe(space("Ir", env.KindText, "the module as text"), text, asText),
		observe(space("IrSha1", env.KindText, "the SHA-1 of Ir"), text, func(ir []byte) env.Observation {
			sum := sha1.Sum(ir)
			return env.Observation{Text: hex.EncodeToString(sum[:])}
		}),
		observe(space("Bitcode", env.KindBytes, "the module as bitcode"), (*State).Bitcode, asBytes),
		observe(space("BitcodeO0", env.KindBytes, "the first state as bitcode: the input.bc of CommandLine"), input, asBytes),
		observe(space("CommandLine", env.KindText, "an opt command that repeats the episode"), command, asText),
	}
}

func featureObservers() []observer {
	names := features.InstCountNames()
	return slices.Concat(
		vector("Autophase", "the features of Autophase", features.AutophaseNames(), "", (*features.Counts).Autophase),
		vector("InstCount", "the numbers of instructions, blocks, functions and each opcode", names, "Count", (*features.Counts).InstCount),
		vector("InstCountNorm", "InstCount over the number of instructions", names[1:], "Density", (*features.Counts).InstCountNorm),
	)
}

// vector gives a list of features and its Dict form, whose keys are the labels and a suffix.
func vector[T int64 | float32](name, help string, labels []string, suffix string, of func(*features.Counts) []T) []observer {
	list, dict := space(name, env.KindInts, help), space(name+"Dict", env.KindDict, name+" by name")
	list.Shape, list.Labels = []int{len(labels)}, labels
	if _, floats := any(T(0)).(float32); floats {
		list.Kind = env.KindFloats
	}
	for _, label := range labels {
		dict.Fields = append(dict.Fields, space(label+suffix, env.KindScalar, ""))
	}
	return []observer{
		observe(list, (*State).counts, func(c *features.Counts) (o env.Observation) {
			values := any(of(c))
			o.Ints, _ = values.([]int64)
			o.Floats, _ = values.([]float32)
			return o
		}),
		observe(dict, (*State).counts, func(c *features.Counts) env.Observation {
			fields := make(map[string]env.Observation, len(labels))
			for i, value := range of(c) {
				fields[dict.Fields[i].Name] = asScalar(value)
			}
			return env.Observation{Dict: fields}
		}),
	}
}

func (s *State) graph(ctx context.Context) (*features.Graph, error) {
	data, err := s.show(ctx, viewGraph)
	if err != nil {
		return nil, err
	}
	var g features.Graph
	return &g, json.Unmarshal(data, &g)
}

func graphObservers() []observer {
	programl := space("Programl", env.KindGraph, "the ProGraML graph")
	programl.Graph = &env.GraphSpace{
		NodeTypes: []string{"instruction", "variable", "constant"}, NodeFeatures: []string{"function", "block"},
		EdgeTypes: []string{"control", "data", "call"}, EdgeFeatures: []string{"position"},
	}
	nodeLink := func(s *State, ctx context.Context) ([]byte, error) {
		g, err := s.graph(ctx)
		if err != nil {
			return nil, err
		}
		return g.NodeLink()
	}
	return []observer{
		observe(programl, (*State).graph, asGraph),
		observe(space("ProgramlJson", env.KindText, "the ProGraML graph as node-link JSON, with each node's IR"), nodeLink, asText),
	}
}

func asGraph(from *features.Graph) env.Observation {
	var g env.Graph
	for _, n := range from.Nodes {
		g.NodeTypes, g.NodeText = append(g.NodeTypes, n.Type), append(g.NodeText, n.Text)
		g.NodeFeatures = append(g.NodeFeatures, float32(n.Function), float32(n.Block))
	}
	for _, e := range from.Edges {
		g.From, g.To = append(g.From, e.Source), append(g.To, e.Target)
		g.EdgeTypes, g.EdgeFeatures = append(g.EdgeTypes, e.Flow), append(g.EdgeFeatures, float32(e.Position))
	}
	return env.Observation{Graph: &g}
}

func costObservers() []observer {
	var list []observer
	for _, c := range costs() {
		list = append(list, observe(space(c.name, env.KindScalar, c.help), c.of, asScalar))
		for _, level := range []string{"O0", "O3", "Oz"} {
			at := func(s *State, ctx context.Context) (float64, error) { return c.at(ctx, s, level) }
			list = append(list, observe(space(c.stem+level, env.KindScalar, c.name+" at -"+level), at, asScalar))
		}
	}
	return list
}

func runObservers() []observer {
	runnable := func(s *State, _ context.Context) (int64, error) {
		if s.program.Runnable() {
			return 1, nil
		}
		return 0, nil
	}
	return []observer{
		observe(space("IsBuildable", env.KindScalar, "1 if the program can be linked"), runnable, asScalar),
		observe(space("IsRunnable", env.KindScalar, "1 if the program can be run"), runnable, asScalar),
		observe(space(runtimeSpace, env.KindFloats, "the seconds of each run, and none if the program cannot run"), (*State).runtimes, asFloats),
		observe(space(buildtimeSpace, env.KindFloats, "the seconds that linking takes, and none if the program cannot be linked"), (*State).buildtimes, asFloats),
	}
}
