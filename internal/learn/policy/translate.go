package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model"
)

// translator rewrites an environment's observation in the policy's space. It
// changes nothing that it is given.
type translator func(env.Observation) (env.Observation, error)

// match returns a nil translator for spaces that are laid out alike. path leads to ours through dicts.
func (b *binding) match(ours, theirs env.Space, path []string) (translator, error) {
	switch {
	case ours.Kind == env.KindDict && theirs.Kind == env.KindDict:
		return b.matchFields(ours, theirs, path)
	case ours.Kind != theirs.Kind, ours.Kind == env.KindGraph && theirs.Graph == nil:
		return nil, differ(&ours, &theirs)
	case ours.Kind == env.KindGraph:
		return b.matchGraphs(ours.Graph, theirs.Graph)
	}
	vector := (ours.Kind == env.KindFloats || ours.Kind == env.KindInts) && len(ours.Shape) == 1 && len(theirs.Shape) == 1
	labelled := len(ours.Labels) > 0 && len(theirs.Labels) > 0
	if vector && labelled {
		return b.matchVectors(ours, theirs, path)
	}
	if ours.N != theirs.N || !slices.Equal(ours.Shape, theirs.Shape) {
		return nil, differ(&ours, &theirs)
	}
	if labelled && !slices.Equal(ours.Labels, theirs.Labels) {
		return nil, fmt.Errorf("it reads %s, and the environment has %s", some(ours.Labels), some(theirs.Labels))
	}
	return nil, nil
}

// matchFields needs each of the policy's fields. The network passes over any others.
func (b *binding) matchFields(ours, theirs env.Space, path []string) (translator, error) {
	fields := map[string]translator{}
	for _, field := range ours.Fields {
		i := slices.IndexFunc(theirs.Fields, func(s env.Space) bool { return s.Name == field.Name })
		if i < 0 {
			return nil, fmt.Errorf("it reads the field %q, which the environment lacks", field.Name)
		}
		translate, err := b.match(field, theirs.Fields[i], append(slices.Clip(path), field.Name))
		if err != nil {
			return nil, err
		}
		if translate != nil {
			fields[field.Name] = translate
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	return func(o env.Observation) (out env.Observation, err error) {
		out.Dict = make(map[string]env.Observation, len(o.Dict))
		for name, value := range o.Dict {
			if translate := fields[name]; translate != nil {
				if value, err = translate(value); err != nil {
					return out, fmt.Errorf("field %q: %w", name, err)
				}
			}
			out.Dict[name] = value
		}
		return out, nil
	}, nil
}

func (b *binding) matchVectors(ours, theirs env.Space, path []string) (translator, error) {
	indices, missing, err := matchLabels("features", ours.Labels, theirs.Labels)
	if err != nil {
		return nil, fmt.Errorf("%w; %w", differ(&ours, &theirs), err)
	}
	if indices == nil {
		return nil, nil
	}
	b.MissingFeatures = append(b.MissingFeatures, missing...)
	floats, ints := b.usual(path), make([]int64, len(indices))
	for i, v := range floats {
		ints[i] = int64(math.Round(float64(v)))
	}
	size := len(theirs.Labels)
	return func(o env.Observation) (out env.Observation, err error) {
		switch {
		case ours.Kind == env.KindFloats && len(o.Floats) == size:
			out.Floats = pick(o.Floats, size, indices, floats, 1)
		case ours.Kind == env.KindInts && len(o.Ints) == size:
			out.Ints = pick(o.Ints, size, indices, ints, 1)
		default:
			err = fmt.Errorf("it is not %s", theirs.String())
		}
		return out, err
	}, nil
}

// usual gives each element of a part as it was on average in training, or 0 if that was not measured.
func (b *binding) usual(path []string) []float32 {
	parts, columns := b.policy.Actor.Spaces.Parts, b.policy.Scalers.Observation.Columns
	part := parts[slices.IndexFunc(parts, func(p model.Part) bool { return slices.Equal(p.Path, path) })]
	values := make([]float32, part.Size)
	for i := 0; i < part.Size && len(columns) > 0; i++ {
		c := columns[part.Column+i]
		if c.Log {
			c.Mean = math.Copysign(math.Expm1(math.Abs(c.Mean)), c.Mean)
		}
		values[i] = float32(c.Mean)
	}
	return values
}

// pick takes the columns at indices from each row of a table. An index of -1 takes from absent, or 0 if that is nil.
func pick[T float32 | int64](table []T, columns int, indices []int, absent []T, rows int) []T {
	if indices == nil {
		return table
	}
	picked := make([]T, rows*len(indices))
	for r := range rows {
		dst := picked[r*len(indices):][:len(indices)]
		copy(dst, absent)
		for i, index := range indices {
			if index >= 0 {
				dst[i] = table[r*columns+index]
			}
		}
	}
	return picked
}

func (b *binding) matchGraphs(ours, theirs *env.GraphSpace) (translator, error) {
	var first error
	same := true
	match := func(what string, ours, theirs []string) []int {
		indices, missing, err := matchLabels(what, ours, theirs)
		if first == nil {
			first = err
		}
		if what != "node types" && what != "edge types" {
			b.MissingFeatures = append(b.MissingFeatures, missing...)
		}
		same = same && indices == nil
		return indices
	}
	nodeTypes := renumbering(match("node types", ours.NodeTypes, theirs.NodeTypes), ours.NodeTypes, len(theirs.NodeTypes))
	edgeTypes := renumbering(match("edge types", ours.EdgeTypes, theirs.EdgeTypes), ours.EdgeTypes, len(theirs.EdgeTypes))
	nodeFeatures := match("node features", ours.NodeFeatures, theirs.NodeFeatures)
	edgeFeatures := match("edge features", ours.EdgeFeatures, theirs.EdgeFeatures)
	globals := match("globals", ours.Globals, theirs.Globals)
	if first != nil || same {
		return nil, first
	}
	scaler := cmp.Or(b.policy.Scalers.Observation.Graph, &model.GraphScaler{})
	usualNode, usualEdge, usualGlobals := scaler.Nodes.Usual(), scaler.Edges.Usual(), scaler.Globals.Usual()
	return func(o env.Observation) (env.Observation, error) {
		if err := model.CheckGraph(o.Graph, theirs); err != nil {
			return o, err
		}
		g := *o.Graph
		g.NodeTypes, g.EdgeTypes = nodeTypes(g.NodeTypes), edgeTypes(g.EdgeTypes)
		g.NodeFeatures = pick(g.NodeFeatures, len(theirs.NodeFeatures), nodeFeatures, usualNode, len(g.NodeTypes))
		g.EdgeFeatures = pick(g.EdgeFeatures, len(theirs.EdgeFeatures), edgeFeatures, usualEdge, len(g.EdgeTypes))
		g.Globals = pick(g.Globals, len(theirs.Globals), globals, usualGlobals, 1)
		return env.Observation{Graph: &g}, nil
	}, nil
}

// renumbering maps the environment's types to the policy's. A new one becomes the
// type named "other", or failing that the first.
func renumbering(indices []int, ours []string, theirs int) func([]int32) []int32 {
	if indices == nil {
		return func(types []int32) []int32 { return types }
	}
	numbers, other := invert(indices, theirs), max(slices.Index(ours, "other"), 0)
	return func(types []int32) []int32 {
		mapped := make([]int32, len(types))
		for i, t := range types {
			if mapped[i] = int32(numbers[t]); mapped[i] < 0 {
				mapped[i] = int32(other)
			}
		}
		return mapped
	}
}

// renumberSites gives the sites of an observation's graph the policy's indices.
func renumberSites(o env.Observation, ours []int) env.Observation {
	if o.Dict != nil {
		fields := make(map[string]env.Observation, len(o.Dict))
		for name, value := range o.Dict {
			fields[name] = renumberSites(value, ours)
		}
		o.Dict = fields
	}
	if o.Graph != nil {
		g := *o.Graph
		g.Sites = nil
		for _, site := range o.Graph.Sites {
			if site.Index >= 0 && site.Index < len(ours) && ours[site.Index] >= 0 {
				site.Index = ours[site.Index]
				g.Sites = append(g.Sites, site)
			}
		}
		o.Graph = &g
	}
	return o
}
