package server

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/learn/model/modeltest"
	"github.com/burnish-rl/burnish/internal/learn/policy"
	"github.com/burnish-rl/burnish/internal/server/pb"
)

const storedPolicy = "../../testdata/formats/0.1.0/policy-v1/layers.safetensors"

func TestPredictAgreesWithThePolicy(t *testing.T) {
	s, ctx := start(t, Options{}), t.Context()
	data, err := os.ReadFile(storedPolicy)
	must(t, err)
	loaded, err := s.LoadPolicy(ctx, &pb.LoadPolicyRequest{Source: &pb.LoadPolicyRequest_Data{Data: data}})
	must(t, err)
	p, err := policy.Decode(data)
	must(t, err)
	spec := &env.Spec{Observation: p.Observation(), Action: p.Action()}
	own, err := p.Bind(spec.Observation, spec.Action)
	must(t, err)

	q := &pb.PredictRequest{Policy: loaded.Policy, Scores: true, Masks: new(pb.Mask)}
	var want []env.Action
	var masks []env.Mask
	for rng := rand.New(rand.NewPCG(1, 0)); len(want) < rowsAtOnce+3; {
		o, m := modeltest.Draw(spec.Observation, spec.Action, rng)
		action, err := own.Act(o, m, nil)
		must(t, err)
		step := encodeStep(spec, env.Step{Observation: o, Mask: m})
		want, masks, q.Observations = append(want, action), append(masks, m), append(q.Observations, step.Observation)
		q.Masks.Legal, q.Masks.Locations = append(q.Masks.Legal, step.Mask.Legal...), append(q.Masks.Locations, step.Mask.Locations...)
	}
	reply, err := s.Predict(ctx, q)
	must(t, err)
	indices, locations, scores := unpack[int64](reply.Indices, &err), unpack[int64](reply.Locations, &err), unpack[float32](reply.Scores, &err)
	width := spec.Action.Locations
	for row, action := range want {
		if int(indices[row]) != action.Index || int(locations[row]) != action.Location {
			t.Fatalf("row %d: %d at %d, want %v", row, indices[row], locations[row], action)
		}
		for i, score := range rowOf(scores, row, len(want), &err) {
			if masks[row].Allows(env.Action{Index: i / width, Location: i % width}) == math.IsInf(float64(score), -1) {
				t.Fatalf("row %d: score %d is %v under the mask %v", row, i, score, masks[row])
			}
		}
	}

	q.Masks.Legal = q.Masks.Legal[1:]
	expect(t, errOf(s.Predict(ctx, q)), pb.Error_KIND_INPUT)
	expect(t, errOf(s.Predict(ctx, &pb.PredictRequest{Policy: q.Policy, Observations: []*pb.Observation{{}}})), pb.Error_KIND_INPUT)
	expect(t, s.step(q.Policy, 0), pb.Error_KIND_INPUT)
	for _, bad := range []*pb.LoadPolicyRequest{
		{},
		{Source: &pb.LoadPolicyRequest_Data{Data: data[:len(data)-9]}},
		{Source: &pb.LoadPolicyRequest_Data{Data: data}, Action: &pb.Space{Kind: "discrete", N: 1 << 40}},
		{Source: &pb.LoadPolicyRequest_Data{Data: data}, Observation: &pb.Space{Kind: "graph"}},
	} {
		expect(t, errOf(s.LoadPolicy(ctx, bad)), pb.Error_KIND_INPUT)
	}
}

func TestEveryObservationSurvivesTheWire(t *testing.T) {
	for name, space := range modeltest.Observations() {
		o, _ := modeltest.Draw(space, modeltest.Actions()["sited"], rand.New(rand.NewPCG(2, 0)))
		sent := encodeObservation(&space, o)
		theirs, err := decodeSpace(encodeSpace(space))
		must(t, err)
		back, err := decodeObservation(&theirs, sent, 0, 0)
		must(t, err)
		if err := space.CheckObservation(back); err != nil || !proto.Equal(encodeObservation(&space, back), sent) {
			t.Errorf("%s came back as %v: %v", name, back, err)
		}
	}
}

func TestStackedRowsAndDamagedArrays(t *testing.T) {
	space := &env.Space{Kind: env.KindDict, Fields: []env.Space{{Name: "s", Kind: env.KindScalar}, {Name: "v", Kind: env.KindInts}}}
	stacked := &pb.Observation{Fields: []*pb.Observation{{Floats: pack([]float32{1, 2})}, {Ints: pack([]int64{3, 4, 5, 6})}}}
	if o, err := decodeObservation(space, stacked, 1, 2); err != nil || o.Dict["s"].Scalar != 2 || !slices.Equal(o.Dict["v"].Ints, []int64{5, 6}) {
		t.Errorf("the second row is %v, %v", o, err)
	}
	if _, err := decodeObservation(space, stacked, 0, 3); err == nil {
		t.Error("two rows were read as three")
	}
	site := pack([]int32{0, 0})
	for i, g := range []*pb.Graph{
		nil, {NodeTypes: []byte{1, 2, 3}}, {EdgeIndex: pack([]int32{1})}, {SiteActions: site},
		{SiteActions: site, SiteOffsets: pack([]int32{0, 1})}, {SiteActions: site, SiteOffsets: pack([]int32{-1, 0})},
	} {
		if _, err := decodeGraph(g); err == nil {
			t.Errorf("graph %d was read", i)
		}
	}
}
