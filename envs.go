package burnish

import (
	"context"
	"slices"
	"sync"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/gym"
	"github.com/burnish-rl/burnish/internal/learn/dream"
	"github.com/burnish-rl/burnish/internal/llvm/sizeenv"
	"github.com/burnish-rl/burnish/internal/onnx/modelenv"
	"github.com/burnish-rl/burnish/internal/tasks"
)

// registry is filled on first use, so that a command that needs none pays nothing.
var registry = sync.OnceValue(func() *env.Registry {
	r := new(env.Registry)
	for _, entry := range slices.Concat([]env.Entry{modelenv.Entry(), sizeenv.Entry()}, llvmEnvs(), tasks.Entries()) {
		if err := r.Register(entry); err != nil {
			panic(err) // two built-in environments share a name
		}
	}
	return r
})

// Make makes an environment by name. Options that are left out have their
// defaults. The compiler environments are also an env.Session.
//
// "gym:ID" is an installed Gymnasium environment, whose options are its keyword
// arguments. Such a name chooses Python code to run, so take none from a stranger.
// "world:FILE" is a world model that Train wrote.
func Make(ctx context.Context, name string, options env.Options) (env.Env, error) {
	if gym.Names(name) {
		return gym.Make(ctx, name, options)
	}
	if path, named := dream.File(name); named {
		return dream.Make(ctx, path, options)
	}
	return registry().Make(ctx, name, options)
}

// Register adds an environment for Make to find. It fails if the name is taken.
func Register(entry env.Entry) error { return registry().Register(entry) }

// Envs lists the registered environments by name.
func Envs() []env.Entry { return registry().Entries() }
