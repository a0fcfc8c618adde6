package server

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

// element is a type whose arrays travel as bytes.
type element interface {
	bool | int32 | int64 | float32
}

func pack[T element](values []T) []byte {
	if len(values) == 0 {
		return nil
	}
	data, _ := binary.Append(nil, binary.LittleEndian, values) // fails only for a type of no fixed size
	return data
}

func each[A, B any](list []A, convert func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	converted := make([]B, len(list))
	for i, a := range list {
		converted[i] = convert(a)
	}
	return converted
}

func resize[B, A int | int32 | int64](list []A) []B { return each(list, func(n A) B { return B(n) }) }

// Text makes a string fit for a message. A file's name or a compiler's output need not be UTF-8, which protobuf demands.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func encodeSpec(e env.Env) *pb.Spec {
	spec := e.Spec()
	_, forkable := e.(env.Session)
	encoded := &pb.Spec{
		Action: encodeSpace(spec.Action), Observation: encodeSpace(spec.Observation),
		Observations: each(spec.Observations, encodeSpace), Rewards: each(spec.Rewards, encodeReward),
		Deterministic: spec.Deterministic, Forkable: forkable,
	}
	if spec.Reward != (env.Reward{}) {
		encoded.Reward = encodeReward(spec.Reward)
	}
	return encoded
}

func encodeReward(r env.Reward) *pb.Reward { return &pb.Reward{Name: r.Name, Help: r.Help} }

func encodeSpace(s env.Space) *pb.Space {
	if s.Kind == "" {
		return nil
	}
	encoded := &pb.Space{
		Name: s.Name, Help: s.Help, Kind: string(s.Kind), N: int64(s.N), Locations: int64(s.Locations),
		Shape: resize[int64](s.Shape), Low: s.Low, High: s.High, Labels: s.Labels, Fields: each(s.Fields, encodeSpace),
	}
	if g := s.Graph; g != nil {
		encoded.Graph = &pb.GraphSpace{NodeTypes: g.NodeTypes, NodeFeatures: g.NodeFeatures, EdgeTypes: g.EdgeTypes, EdgeFeatures: g.EdgeFeatures, Globals: g.Globals}
	}
	return encoded
}

// encodeStep copies all that it keeps, since the environment may reuse its memory before the reply is sent.
func encodeStep(spec *env.Spec, s env.Step) *pb.StepResponse {
	encoded := &pb.StepResponse{
		Reward: s.Reward, Terminated: s.Terminated, Truncated: s.Truncated,
		Task: Text(s.Info.Task), NoEffect: s.Info.NoEffect, Illegal: s.Info.Illegal, Metrics: maps.Clone(s.Info.Metrics),
	}
	if spec.Observation.Kind != "" {
		encoded.Observation = encodeObservation(&spec.Observation, s.Observation)
	}
	if s.Mask.Legal != nil || s.Mask.Locations != nil {
		encoded.Mask = &pb.Mask{Legal: pack(s.Mask.Legal), Locations: pack(resize[int32](s.Mask.Locations))}
	}
	if s.Info.Failure != nil {
		encoded.Failure = Text(s.Info.Failure.Error())
	}
	return encoded
}

func encodeObservation(space *env.Space, o env.Observation) *pb.Observation {
	encoded := &pb.Observation{Scalar: o.Scalar, Floats: pack(o.Floats), Ints: pack(o.Ints), Data: slices.Clone(o.Bytes), Text: Text(o.Text)}
	for i := range space.Fields {
		field := &space.Fields[i]
		encoded.Fields = append(encoded.Fields, encodeObservation(field, o.Dict[field.Name]))
	}
	if o.Graph != nil {
		encoded.Graph = encodeGraph(o.Graph)
	}
	return encoded
}

func encodeGraph(g *env.Graph) *pb.Graph {
	encoded := &pb.Graph{
		NodeTypes: pack(g.NodeTypes), NodeFeatures: pack(g.NodeFeatures), NodeText: each(g.NodeText, Text),
		EdgeIndex: pack(slices.Concat(g.From, g.To)), EdgeTypes: pack(g.EdgeTypes), EdgeFeatures: pack(g.EdgeFeatures),
		Globals: pack(g.Globals),
	}
	if len(g.Sites) == 0 {
		return encoded
	}
	var actions, nodes []int32
	offsets := []int32{0}
	for _, site := range g.Sites {
		actions, nodes = append(actions, int32(site.Index), int32(site.Location)), append(nodes, site.Nodes...)
		offsets = append(offsets, int32(len(nodes)))
		encoded.SiteMoves = append(encoded.SiteMoves, Text(site.Move))
	}
	encoded.SiteActions, encoded.SiteOffsets, encoded.SiteNodes = pack(actions), pack(offsets), pack(nodes)
	return encoded
}
