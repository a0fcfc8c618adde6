package server

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// mostElements bounds a space that a client describes, since memory is set aside by its size.
const mostElements = 1 << 24

// unpack reads an array. If the bytes are not whole elements, it sets the error unless that is set.
func unpack[T element](data []byte, first *error) []T {
	var one T
	size := binary.Size(one)
	if len(data)%size != 0 && *first == nil {
		*first = fmt.Errorf("%d bytes are not an array of %T", len(data), one)
	}
	if len(data) < size {
		return nil
	}
	values := make([]T, len(data)/size)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // there are enough bytes
	return values
}

// rowOf returns one of the equal parts of an array. It sets the error as unpack does.
func rowOf[T any](values []T, row, rows int, first *error) []T {
	if len(values)%rows != 0 && *first == nil {
		*first = fmt.Errorf("an array does not divide into %d rows", rows)
	}
	if len(values) == 0 {
		return nil
	}
	width := len(values) / rows
	return values[row*width : (row+1)*width]
}

func decodeAction(a *pb.Action) env.Action {
	action := env.Action{Index: int(a.Index), Location: int(a.Location)}
	if len(a.Floats) > 0 {
		action.Floats = a.Floats
	}
	return action
}

func decodeSpace(s *pb.Space) (env.Space, error) {
	elements := 1.0
	for _, size := range append([]int64{max(s.N, 1), max(s.Locations, 1)}, s.Shape...) {
		if elements *= float64(size); size < 1 || s.N < 0 || s.Locations < 0 || elements > mostElements {
			return env.Space{}, fault.Inputf("the space %q must have from 1 to %d elements", s.Name, mostElements)
		}
	}
	space := env.Space{
		Name: s.Name, Help: s.Help, Kind: env.Kind(s.Kind), N: int(s.N), Locations: int(s.Locations),
		Shape: resize[int](s.Shape), Low: s.Low, High: s.High, Labels: s.Labels,
	}
	if g := s.Graph; g != nil {
		space.Graph = &env.GraphSpace{NodeTypes: g.NodeTypes, NodeFeatures: g.NodeFeatures, EdgeTypes: g.EdgeTypes, EdgeFeatures: g.EdgeFeatures, Globals: g.Globals}
	} else if space.Kind == env.KindGraph {
		return space, fault.Inputf("the space %q is a graph, and does not describe one", s.Name)
	}
	for _, f := range s.Fields {
		field, err := decodeSpace(f)
		if err != nil {
			return space, err
		}
		space.Fields = append(space.Fields, field)
	}
	return space, nil
}

// decodeObservation reads one row of an observation that holds several, or with rows 0 a plain one.
func decodeObservation(space *env.Space, from *pb.Observation, row, rows int) (o env.Observation, err error) {
	part := func(data []byte) []byte { return rowOf(data, row, max(rows, 1), &err) }
	switch space.Kind {
	case env.KindScalar:
		if o.Scalar = from.Scalar; rows > 0 {
			values := unpack[float32](part(from.Floats), &err)
			if len(values) != 1 {
				return o, fmt.Errorf("a scalar needs %d floats, one for each row", rows)
			}
			o.Scalar = float64(values[0])
		}
	case env.KindFloats:
		o.Floats = unpack[float32](part(from.Floats), &err)
	case env.KindInts, env.KindDiscrete:
		o.Ints = unpack[int64](part(from.Ints), &err)
	case env.KindBytes:
		o.Bytes = part(from.Data)
	case env.KindDict:
		if len(from.Fields) != len(space.Fields) {
			return o, fmt.Errorf("it has %d fields, and the space %d", len(from.Fields), len(space.Fields))
		}
		o.Dict = make(map[string]env.Observation, len(space.Fields))
		for i := range space.Fields {
			field := &space.Fields[i]
			if o.Dict[field.Name], err = decodeObservation(field, from.Fields[i], row, rows); err != nil {
				return o, fmt.Errorf("field %q: %w", field.Name, err)
			}
		}
	case env.KindText, env.KindGraph:
		if rows > 1 {
			return o, fmt.Errorf("a %s cannot be stacked: send one observation for each row", space.Kind)
		}
		if o.Text = from.Text; space.Kind == env.KindGraph {
			o.Graph, err = decodeGraph(from.Graph)
		}
	}
	return o, err
}

func decodeGraph(from *pb.Graph) (g *env.Graph, err error) {
	if from == nil {
		return nil, errors.New("there is no graph")
	}
	ends := unpack[int32](from.EdgeIndex, &err)
	g = &env.Graph{
		NodeTypes: unpack[int32](from.NodeTypes, &err), NodeFeatures: unpack[float32](from.NodeFeatures, &err), NodeText: from.NodeText,
		From: rowOf(ends, 0, 2, &err), To: rowOf(ends, 1, 2, &err),
		EdgeTypes: unpack[int32](from.EdgeTypes, &err), EdgeFeatures: unpack[float32](from.EdgeFeatures, &err),
		Globals: unpack[float32](from.Globals, &err),
	}
	actions, offsets, nodes := unpack[int32](from.SiteActions, &err), unpack[int32](from.SiteOffsets, &err), unpack[int32](from.SiteNodes, &err)
	if err != nil || len(actions) == 0 {
		return g, err
	}
	if len(actions) != 2*(len(offsets)-1) || !slices.IsSorted(offsets) || offsets[0] < 0 || int(offsets[len(offsets)-1]) > len(nodes) {
		return nil, errors.New("the sites' actions, offsets and nodes do not fit each other")
	}
	for i := range len(offsets) - 1 {
		site := env.Site{Index: int(actions[2*i]), Location: int(actions[2*i+1]), Nodes: nodes[offsets[i]:offsets[i+1]]}
		if i < len(from.SiteMoves) {
			site.Move = from.SiteMoves[i]
		}
		g.Sites = append(g.Sites, site)
	}
	return g, nil
}

func decodeMask(from *pb.Mask, row, rows int) (m env.Mask, err error) {
	m.Legal = unpack[bool](rowOf(from.GetLegal(), row, rows, &err), &err)
	m.Locations = resize[int](unpack[int32](rowOf(from.GetLocations(), row, rows, &err), &err))
	return m, err
}
