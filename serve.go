package burnish

import (
	"context"
	"time"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/guard"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/server"
	"github.com/burnish-rl/burnish/internal/server/pb"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// ServeOptions says where to serve, and within which limits. With the zero value, only Ready can tell the address.
type ServeOptions struct {
	// Listen is unix:PATH or HOST:PORT. Empty means a Unix socket in a new private folder.
	// A client on TCP is remote: it cannot name files, programs to start, or most compiler flags.
	Listen string
	// Token is the secret that TCP needs, of at least 16 characters.
	Token string
	// CertFile and KeyFile hold a certificate and its key in PEM, which TCP needs beyond loopback.
	CertFile, KeyFile string

	// AllowDirs are folders whose programs, models and policies a remote client may name.
	AllowDirs []string
	// AllowUploads lets a remote client send programs, which can read any file that this process can.
	AllowUploads bool
	// AllowOption, if set, may permit a remote client an option that it would be refused, such as any
	// of an environment from Register. A reset's task is the option "task". It is called concurrently.
	AllowOption func(environment, option, value string) bool

	// The most sessions, bytes in a request, and calls, actions or rows in one. Zero means 256, 32 MiB and 4,096.
	MaxSessions, MaxMessageBytes, MaxBatch int
	// Idle is the time without a call after which a session is freed. Zero means 30 minutes, and less means never.
	Idle time.Duration

	// Ready, if set, is called once clients can connect, with unix:PATH, http://HOST:PORT or https://HOST:PORT.
	Ready func(address string)
}

// Serve offers the registered environments over Connect, gRPC and gRPC-Web, by the
// schema in proto/. When the context ends, it closes all sessions and returns nil.
func Serve(ctx context.Context, options ServeOptions) error {
	families := map[string]guard.Family{modelenv.Name: guard.ONNX, sizeenv.Name: guard.LLVM}
	for _, entry := range llvmEnvs() {
		families[entry.Name] = guard.LLVM
	}
	for _, entry := range tasks.Entries() {
		families[entry.Name] = guard.Closed
	}
	return server.Serve(ctx, server.Options(options), server.Catalog{
		Entries: Envs, Make: Make, Validate: validateServed,
		Family: func(name string) guard.Family { return families[name] },
	})
}

func validateServed(ctx context.Context, e env.Env, q *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	v, err := ValidateLLVMState(ctx, e, LLVMState{Benchmark: q.Benchmark, CommandLine: q.Commandline, Reward: q.Reward})
	text := func(err error) string {
		if err == nil {
			return ""
		}
		return server.Text(err.Error())
	}
	return &pb.ValidateResponse{
		RewardChecked: v.RewardChecked, BehaviourChecked: v.BehaviourChecked,
		ReplayError: text(v.ReplayErr), RewardError: text(v.RewardErr), BehaviourError: text(v.BehaviourErr),
	}, err
}
