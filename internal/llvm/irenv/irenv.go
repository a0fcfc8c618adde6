// Package irenv is CompilerGym's task on the user's LLVM: a state is unoptimized
// bitcode and the passes that have run on it. Worker processes keep the live
// modules, and rebuild a lost one by replay. It knows no search and no learner.
package irenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/bitcode"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/target"
)

// DefaultLimit is the time that one pass may take, unless Options say otherwise.
const DefaultLimit = time.Minute

// The sizes of an engine's caches.
const (
	cachedSteps  = 1 << 13
	cachedInputs = 32
)

// Options set up an Engine. All may be left zero.
type Options struct {
	// Clang names the compiler, as for toolchain.Find, and Worker a burnish binary for the workers.
	Clang, Worker string
	// Task is the program or dataset of an episode that names none.
	Task string
	// Flags are added when a source is compiled, unless its URI has flags.
	Flags []string
	// Run, if set, says how to run the programs that do not say so themselves.
	Run *corpus.Run
	// Runs is the length of the observation Runtime, and Warmups are the runs before those.
	Runs, Warmups int
	// Limit bounds the time of one pass.
	Limit time.Duration
	// NoCache makes every step run its pass, even one that has been taken before.
	NoCache bool
	// Commons, if set, shares workers and caches with the engines that have the same Clang, Worker, Limit and NoCache.
	Commons *proc.Commons
}

// Engine makes states and does their work. It is safe for concurrent use.
type Engine struct {
	options Options
	*workshop
	leave func()
	// counting is set once features have been asked for. From then on each step
	// brings them along, which saves a call.
	counting atomic.Bool

	sizes   *lru.Cache[sizeKey, int64]
	chooser *corpus.Chooser
}

// workshop is the part of an engine that depends on no task, so that several can share it.
type workshop struct {
	pool   pool
	inputs *lru.Cache[xxh3.Uint128, input]    // by the hash of a program's bitcode
	steps  *lru.Cache[xxh3.Uint128, *summary] // by the key of a path

	mu       sync.Mutex
	compiler *compiler
}

// compiler is a clang that has a libLLVM, and its passes.
type compiler struct {
	*toolchain.Clang
	passes *passes.Table
}

// New returns an engine. It looks for clang and starts a worker at the first Load.
func New(o Options) *Engine {
	e := &Engine{options: o, chooser: corpus.NewChooser(o.Flags)}
	key := workshopKey{o.Clang, o.Worker, cmp.Or(o.Limit, DefaultLimit), o.NoCache}
	shared, leave := proc.Share(o.Commons, key, key.build, func(w *workshop) { w.pool.close() })
	shared.pool.tenants.Add(1)
	e.workshop, e.leave = shared, sync.OnceFunc(func() {
		shared.pool.tenants.Add(-1)
		leave()
	})
	e.sizes, _ = lru.New[sizeKey, int64](cachedSteps) // only a size below 1 is an error
	return e
}

type workshopKey struct {
	clang, worker string
	limit         time.Duration
	noCache       bool
}

func (k workshopKey) build() *workshop {
	w := &workshop{pool: pool{spec: proc.Spec{Kind: workerKind, Binary: k.worker}, limit: k.limit, most: runtime.GOMAXPROCS(0)}}
	w.inputs, _ = lru.New[xxh3.Uint128, input](cachedInputs)
	w.steps, _ = lru.New[xxh3.Uint128, *summary](cachedSteps)
	return w
}

// Env presents the engine's states as an environment, whose steps carry the named
// observation and reward, or none for "". Closing it and its forks closes the engine.
func (e *Engine) Env(observation, reward string) (*target.Env, error) {
	return target.NewEnv(target.EnvConfig{
		Load: func(ctx context.Context, start env.Start) (target.State, string, error) {
			s, err := e.Load(ctx, start)
			if err != nil {
				return nil, "", err
			}
			return s, s.program.Name, nil
		},
		Close:   e.Close,
		Actions: passes.Names(), AlwaysLegal: true,
		Observations: spaces(), Observation: observation,
		Rewards: rewards(), Reward: reward,
		Deterministic: observation != runtimeSpace && observation != buildtimeSpace,
	})
}

// Close ends the workers, unless another engine shares them.
func (e *Engine) Close() error {
	e.leave()
	return nil
}

// Processes returns the ids of the workers that are running.
func (e *Engine) Processes() []int { return e.pool.processes() }

// Load returns the first state of a program. If the task is a dataset, the seed draws one of its programs.
func (e *Engine) Load(ctx context.Context, start env.Start) (*State, error) {
	program, err := e.choose(start)
	if err != nil {
		return nil, err
	}
	c, err := e.findCompiler(ctx)
	if err != nil {
		return nil, err
	}
	in, err := e.prepare(ctx, c, program)
	if err != nil {
		return nil, err
	}
	return (&episode{engine: e, compiler: c, program: program, triple: in.triple}).start(ctx, startPath(in.bitcode, 0))
}

func (e *Engine) choose(start env.Start) (*corpus.Program, error) {
	p, err := e.chooser.Choose(cmp.Or(start.Task, e.options.Task), start.Seed)
	if err == nil && e.options.Run != nil && !p.Runnable() {
		p = p.WithRun(*e.options.Run)
	}
	return p, err
}

func (e *Engine) findCompiler(ctx context.Context) (*compiler, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.compiler == nil {
		clang, err := toolchain.Find(ctx, e.options.Clang)
		if err != nil {
			return nil, err
		}
		if clang.Library == "" {
			return nil, fault.Inputf("%s has no libLLVM of version %d or later, which the LLVM environments need; `burnish doctor` says what to install", clang.Path, toolchain.Oldest)
		}
		e.compiler = &compiler{clang, passes.For(clang.Major)}
	}
	return e.compiler, nil
}

// input is what a program's episodes start from.
type input struct {
	bitcode []byte
	triple  string
}

func (e *Engine) prepare(ctx context.Context, c *compiler, program *corpus.Program) (input, error) {
	raw, err := program.Bitcode(ctx, c.Clang)
	if err != nil {
		return input{}, err
	}
	// The salt keeps the pool from taking a live first state for this input, which it may equal.
	unprepared := startPath(raw, 1)
	if in, ok := e.inputs.Get(unprepared.key); ok {
		return in, nil
	}
	name := strings.TrimPrefix(program.Name, "file://")
	if err := bitcode.Check(name, raw, c.Major); err != nil {
		return input{}, err
	}
	r, prepared, err := e.pool.visit(ctx, c.Clang, unprepared, request{View: viewStart})
	if err != nil {
		return input{}, e.blame(ctx, c, name, err)
	}
	in := input{prepared, r.Triple}
	e.inputs.Add(unprepared.key, in)
	return in, nil
}

// blame says whose fault it is that a program could not be loaded. LLVM may crash
// on damaged bitcode, but a worker that crashes on an empty module too is itself at fault.
func (e *Engine) blame(ctx context.Context, c *compiler, name string, err error) error {
	if _, refused := errors.AsType[refusal](err); !refused {
		if !errors.Is(err, proc.ErrCrashed) || errors.Is(err, proc.ErrKilled) {
			return fmt.Errorf("loading %s: %w", name, err)
		}
		if _, _, err := e.pool.visit(ctx, c.Clang, startPath(nil, 1), request{View: viewStart}); err != nil {
			return fmt.Errorf("LLVM's worker does not start: %w; call burnish.WorkerMain first in main, or name a burnish binary as the worker", err)
		}
	}
	cause := strings.TrimPrefix(err.Error(), "<stdin>: error: ") // LLVM's name for a module that is called "-"
	return fault.Inputf("%s: LLVM %d cannot use this module: %s; if the file is damaged, make it again", name, c.Major, cause)
}
