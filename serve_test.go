package burnish

import (
	"context"
	"encoding/binary"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/server/pb/pbconnect"
)

const serveToken = "a-token-for-tests"

// remoteClient reaches a server over loopback.
type remoteClient struct {
	pbconnect.EnvironmentServiceClient
	pbconnect.PolicyServiceClient
	pbconnect.LlvmServiceClient
}

func (remoteClient) Do(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+serveToken)
	return http.DefaultClient.Do(r)
}

func serveRemotely(t *testing.T, o ServeOptions) (c remoteClient) {
	t.Setenv("BURNISH_HOME", t.TempDir())
	ready, ended := make(chan string), make(chan error, 1)
	o.Listen, o.Token, o.Ready = "127.0.0.1:0", serveToken, func(address string) { ready <- address }
	go func() { ended <- Serve(t.Context(), o) }()
	select {
	case url := <-ready:
		t.Cleanup(func() { must(t, <-ended) })
		return remoteClient{pbconnect.NewEnvironmentServiceClient(c, url), pbconnect.NewPolicyServiceClient(c, url), pbconnect.NewLlvmServiceClient(c, url)}
	case err := <-ended:
		t.Fatal(err)
		return c
	}
}

// childProcesses counts those of this process, as far as Linux's /proc tells.
func childProcesses() (count int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		ids, _ := os.ReadFile(list)
		count += len(strings.Fields(string(ids)))
	}
	return count
}

func TestServedLLVMSessionsShareWorkersAndStepAsLocalOnes(t *testing.T) {
	llvmtest.Clang(t)
	const name, sessions = "llvm-autophase-ic-v0", 16
	c, ctx, before := serveRemotely(t, ServeOptions{}), t.Context(), childProcesses()
	var ids []string
	resets, steps := new(pb.BatchRequest), new(pb.BatchRequest)
	for i := range int64(sessions) {
		opened, err := c.Open(ctx, &pb.OpenRequest{Environment: name, Options: map[string]string{"runs": []string{"1", "2"}[i%2]}})
		must(t, err)
		ids = append(ids, opened.Session)
		reset, step := &pb.ResetRequest{Session: opened.Session}, &pb.StepRequest{Session: opened.Session, Actions: []*pb.Action{{Index: 96 + i}}}
		_, err = c.Reset(ctx, reset)
		must(t, err)
		resets.Calls = append(resets.Calls, &pb.BatchRequest_Call{Call: &pb.BatchRequest_Call_Reset_{Reset_: reset}})
		steps.Calls = append(steps.Calls, &pb.BatchRequest_Call{Call: &pb.BatchRequest_Call_Step{Step: step}})
	}
	reply, err := c.Batch(ctx, &pb.BatchRequest{Calls: slices.Concat(steps.Calls, resets.Calls, steps.Calls)})
	must(t, err)
	if workers := childProcesses() - before; workers > runtime.GOMAXPROCS(0) {
		t.Errorf("%d sessions have %d workers", sessions, workers)
	}
	local, err := Make(ctx, name, nil)
	must(t, err)
	for i := range sessions {
		_, err = local.Reset(ctx, env.Start{})
		must(t, err)
		want, err := local.Step(ctx, env.Action{Index: 96 + i})
		must(t, err)
		features, _ := binary.Append(nil, binary.LittleEndian, want.Observation.Ints)
		for _, result := range []*pb.BatchResponse_Result{reply.Results[i], reply.Results[2*sessions+i]} {
			if got := result.GetStep(); got.GetReward() != want.Reward || !slices.Equal(got.GetObservation().GetInts(), features) {
				t.Errorf("session %d: %v, want a reward of %v", i, result, want.Reward)
			}
		}
	}
	must(t, local.Close())

	_, err = c.Close(ctx, &pb.CloseRequest{Sessions: ids[1:]})
	must(t, err)
	claim := &pb.ValidateRequest{Session: ids[0], Benchmark: "builtin-v0/dijkstra", Commandline: "opt -mem2reg input.bc -o output.bc", Reward: new(99.0)}
	if v, err := c.Validate(ctx, claim); err != nil || v.RewardError == "" || !v.BehaviourChecked || v.BehaviourError != "" {
		t.Errorf("a false claim: %v, %v", v, err)
	}
	_, err = c.Close(ctx, &pb.CloseRequest{Sessions: ids})
	if must(t, err); childProcesses() > before {
		t.Error("a worker outlived the last session")
	}
}

func TestARemoteClientIsKeptFromTheServersFiles(t *testing.T) {
	llvmtest.Clang(t)
	allowed, secret := t.TempDir(), filepath.Join(t.TempDir(), "secret.c")
	for _, path := range []string{secret, filepath.Join(allowed, "open.c")} {
		must(t, os.WriteFile(path, []byte("int f(void) { return N; }"), 0o644))
	}
	c, ctx := serveRemotely(t, ServeOptions{AllowDirs: []string{allowed}}), t.Context()
	opened, err := c.Open(ctx, &pb.OpenRequest{Environment: "llvm-v0", Options: map[string]string{"flags": "-DN=42"}})
	must(t, err)
	id := opened.Session
	first, err := c.Reset(ctx, &pb.ResetRequest{Session: id, Task: allowed, Observations: []string{"Ir"}})
	must(t, err)
	again, err := c.Reset(ctx, &pb.ResetRequest{Session: id, Task: first.Task})
	if must(t, err); !strings.Contains(first.Observations[0].Text, "ret i32 42") || len(first.Digest) == 0 || !slices.Equal(first.Digest, again.Digest) {
		t.Errorf("%v, and by its own task %v", first, again)
	}
	refusals := []error{
		refusal(ctx, c.Open, &pb.OpenRequest{Environment: "gym:CartPole-v1"}),
		refusal(ctx, c.Open, &pb.OpenRequest{Environment: "onnx-v0", Options: map[string]string{"inputs": secret}}),
		refusal(ctx, c.Reset, &pb.ResetRequest{Session: id, Task: secret}),
		refusal(ctx, c.Validate, &pb.ValidateRequest{Session: id, Benchmark: secret}),
		refusal(ctx, c.GetProgram, &pb.GetProgramRequest{Task: secret}),
		refusal(ctx, c.GetProgram, &pb.GetProgramRequest{Flags: []string{"-include", secret}}),
		refusal(ctx, c.GetProgram, &pb.GetProgramRequest{Bitcode: true, Clang: secret}),
		refusal(ctx, c.GetCompiler, &pb.GetCompilerRequest{Clang: secret}),
		refusal(ctx, c.ListPrograms, &pb.ListProgramsRequest{Dataset: filepath.Dir(secret)}),
		refusal(ctx, c.PutProgram, &pb.PutProgramRequest{Name: "a.c"}),
		refusal(ctx, c.RemoveDataset, &pb.RemoveDatasetRequest{Dataset: "npb-v0"}),
	}
	t.Setenv(corpus.MirrorEnv, t.TempDir())
	refusals = append(refusals, refusal(ctx, c.InstallDataset, &pb.InstallDatasetRequest{Dataset: "npb-v0"}))
	for _, entry := range Envs() {
		for _, option := range entry.Options {
			if slices.Contains([]string{"clang", "worker", "flags", "link-flags", "args", "runnable"}, option.Name) || option.Name == "task" && option.Default != "" {
				refusals = append(refusals, refusal(ctx, c.Open, &pb.OpenRequest{Environment: entry.Name, Options: map[string]string{option.Name: secret}}))
			}
		}
	}
	for i, err := range refusals {
		if connect.CodeOf(err) != connect.CodePermissionDenied {
			t.Errorf("request %d: %v", i, err)
		}
	}
	if err := refusal(ctx, c.Validate, &pb.ValidateRequest{Session: id, Benchmark: "builtin-v0/vm", Commandline: "opt -passes=dot-callgraph input.bc -o output.bc"}); connect.CodeOf(err) != connect.CodeInvalidArgument {
		t.Errorf("a pass that is no action: %v", err)
	}
	if err := refusal(ctx, c.Reset, &pb.ResetRequest{Session: id, Task: "builtin-v0/absent"}); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("an unknown program: %v", err)
	}
}

func refusal[Q, R any](ctx context.Context, call func(context.Context, *Q) (*R, error), q *Q) error {
	_, err := call(ctx, q)
	return err
}

func TestServedProgramsAndDatasets(t *testing.T) {
	clang := llvmtest.Clang(t)
	c, ctx := serveRemotely(t, ServeOptions{AllowUploads: true}), t.Context()
	put, err := c.PutProgram(ctx, &pb.PutProgramRequest{Name: "a?.c", Data: []byte("int f(void) { return N; }")})
	must(t, err)
	got, err := c.GetProgram(ctx, &pb.GetProgramRequest{Task: put.Task, Flags: []string{"-DN=1"}, Bitcode: true})
	if must(t, err); len(got.Bitcode) == 0 || got.Runnable {
		t.Errorf("the upload: %v", got)
	}
	for _, name := range []string{"", "../a.c", "/a.c", "compile_commands.json"} {
		if err := refusal(ctx, c.PutProgram, &pb.PutProgramRequest{Name: name}); connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("an upload named %q: %v", name, err)
		}
	}
	page, err := c.ListPrograms(ctx, &pb.ListProgramsRequest{Dataset: "llvm-stress-v0", Offset: 1<<32 - 1})
	if must(t, err); page.Total != 1<<32 || !slices.Equal(page.Programs, []string{"generator://llvm-stress-v0/4294967295"}) {
		t.Errorf("the last page: %v", page)
	}
	all, err := c.ListDatasets(ctx, &pb.ListDatasetsRequest{})
	if must(t, err); !all.Datasets[0].Installed || all.Datasets[len(all.Datasets)-1].Installed {
		t.Errorf("the datasets: %v", all)
	}
	compiler, err := c.GetCompiler(ctx, &pb.GetCompilerRequest{})
	if must(t, err); compiler.Version != clang.Version || compiler.NoOps["-die"] == "" || compiler.NoOps["-dce"] != "" {
		t.Errorf("the compiler: %v", compiler)
	}
}

func TestServedCriticsRateContinuousActions(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	c, path := serveRemotely(t, ServeOptions{AllowDirs: []string{dir}}), filepath.Join(dir, "sac.safetensors")
	_, err := Train(ctx, TrainOptions{Algorithm: "sac", Env: "Pendulum-v1", Steps: 16, Output: path, Settings: map[string]string{"hidden": "8"}})
	must(t, err)
	loaded, err := c.LoadPolicy(ctx, &pb.LoadPolicyRequest{Source: &pb.LoadPolicyRequest_Path{Path: path}})
	must(t, err)
	rows, _ := binary.Append(nil, binary.LittleEndian, []float32{1, 0, 0, 0, 1, 3})
	q := &pb.PredictRequest{Policy: loaded.Policy, Observations: []*pb.Observation{{Floats: rows}}, Rows: 2, Scores: true}
	chosen, err := c.Predict(ctx, q)
	must(t, err)
	q.Actions = slices.Concat(chosen.Floats[:4], binary.LittleEndian.AppendUint32(nil, math.Float32bits(2)))
	given, err := c.Predict(ctx, q)
	if must(t, err); loaded.Scores != "q_values" || !slices.Equal(given.Scores[:4], chosen.Scores[:4]) || slices.Equal(given.Scores, chosen.Scores) {
		t.Errorf("%v for the chosen actions, and %v with the second changed", chosen, given)
	}
}
