package sizeenv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/internal/proc"
	"github.com/burnish-rl/burnish/target"
)

// shelf holds the programs of an environment and its forks. They share its
// workers, so one that falls off the shelf needs no closing.
type shelf struct {
	options env.Options
	chooser *corpus.Chooser
	targets *lru.Cache[edition, *size.Target]
	commons *proc.Commons

	mu      sync.Mutex
	clang   *toolchain.Clang
	workers *transform.Pool
	leave   func()
}

// workersKey says which shelves may share their workers.
type workersKey struct{ clang, binary string }

// edition tells a file from what it was at an earlier reset.
type edition struct {
	program string
	content [sha256.Size]byte
}

func newShelf(o env.Options, flags []string, keepOpen int) *shelf {
	targets, _ := lru.New[edition, *size.Target](keepOpen) // only a size below 1 is an error
	return &shelf{options: o, chooser: corpus.NewChooser(flags), targets: targets}
}

func (s *shelf) load(ctx context.Context, start env.Start) (target.State, string, error) {
	program, err := s.chooser.Choose(cmp.Or(start.Task, s.options["task"]), start.Seed)
	if err != nil {
		return nil, "", err
	}
	content, _ := os.ReadFile(program.Path()) // a built-in has no file, and clang reports one that is missing
	key := edition{program.Name, sha256.Sum256(content)}
	t, open := s.targets.Get(key)
	if !open {
		if t, err = s.open(ctx, program); err != nil {
			return nil, "", err
		}
		s.targets.Add(key, t)
	}
	return AsEnv(t.Baseline()), program.Name, nil
}

func (s *shelf) open(ctx context.Context, program *corpus.Program) (*size.Target, error) {
	if err := s.findCompiler(ctx); err != nil {
		return nil, err
	}
	source, err := program.ForObject(ctx, s.clang)
	if err != nil {
		return nil, err
	}
	t, err := size.Open(ctx, size.Options{
		Clang: s.clang, Input: source.Path, Flags: append(source.Flags, "-Oz"), Dir: source.Dir, Workers: s.workers,
	})
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s does not compile:\n%w", cmp.Or(program.Path(), program.Name), err)
	case t.Unsupported != "" && len(t.Failures()) > 0:
		return nil, fmt.Errorf("%s: %s", program.Name, t.Unsupported)
	case t.Unsupported != "":
		return nil, fault.Inputf("%s has no moves: %s", program.Name, t.Unsupported)
	}
	return t, nil
}

func (s *shelf) findCompiler(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clang != nil {
		return nil
	}
	if s.clang, err = toolchain.Find(ctx, s.options["clang"]); err == nil {
		key := workersKey{s.clang.Path, s.options["worker"]}
		start := func() *transform.Pool { return transform.NewPool(s.clang, key.binary, runtime.GOMAXPROCS(0)) }
		s.workers, s.leave = proc.Share(s.commons, key, start, (*transform.Pool).Close)
	}
	return err
}

func (s *shelf) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers != nil {
		s.leave()
	}
	return nil
}
