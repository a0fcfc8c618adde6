package server

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/server/pb"
)

func TestTheOperatorDecidesAboutRegisteredEnvironments(t *testing.T) {
	s := start(t, Options{Listen: loopback, Token: token, AllowOption: func(environment, _, value string) bool {
		return environment == "counter" && value == "fine"
	}})
	ctx := t.Context()
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "counter", Options: map[string]string{"file": "other"}})), pb.Error_KIND_DENIED)
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "counter", Options: map[string]string{"fiel": "other"}})), pb.Error_KIND_OPTION)
	expect(t, errOf(s.Open(ctx, &pb.OpenRequest{Environment: "conter"})), pb.Error_KIND_UNKNOWN_ENVIRONMENT)
	opened, err := s.Open(ctx, &pb.OpenRequest{Environment: "counter", Options: map[string]string{"file": "fine"}})
	must(t, err)
	reset := &pb.ResetRequest{Session: opened.Session, Task: "other"}
	expect(t, errOf(s.Reset(ctx, reset)), pb.Error_KIND_DENIED)
	batch, err := s.Batch(ctx, &pb.BatchRequest{Calls: []*pb.BatchRequest_Call{{Call: &pb.BatchRequest_Call_Reset_{Reset_: reset}}}})
	if must(t, err); batch.Results[0].GetError().GetKind() != pb.Error_KIND_DENIED {
		t.Errorf("in a batch: %v", batch)
	}
	reset.Task = "fine"
	must(t, errOf(s.Reset(ctx, reset)))
	expect(t, errOf(s.LoadPolicy(ctx, &pb.LoadPolicyRequest{Source: &pb.LoadPolicyRequest_Path{Path: storedPolicy}})), pb.Error_KIND_DENIED)
}
