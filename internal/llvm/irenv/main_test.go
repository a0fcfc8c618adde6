package irenv

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/llvm/passes"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) {
	WorkerMain()
	hometest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func engine(t *testing.T, o Options) *Engine {
	e := New(o)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// load returns a program's first state, on an engine that remembers no step.
func load(t *testing.T, clang *toolchain.Clang, task string) *State {
	t.Helper()
	s, err := engine(t, Options{Clang: clang.Path, NoCache: true}).Load(t.Context(), env.Start{Task: task})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// after applies passes one at a time.
func after(t *testing.T, s *State, names ...string) *State {
	t.Helper()
	for _, name := range names {
		next, err := s.Apply(t.Context(), target.Move{Name: name})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		s = next.(*State)
	}
	return s
}

func look(t *testing.T, s *State, space string) env.Observation {
	t.Helper()
	o, err := s.Observe(t.Context(), space)
	if err != nil {
		t.Fatalf("%s: %v", space, err)
	}
	return o
}

// shuffled returns every action once.
func shuffled(seed uint64) []string {
	names := passes.Names()
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func actions(names ...string) []env.Action {
	var list []env.Action
	for _, name := range names {
		list = append(list, env.Action{Index: slices.Index(passes.Names(), name)})
	}
	return list
}

func write(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// output runs a tool, and returns what it prints.
func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	out, err := toolchain.Run(t.Context(), toolchain.Command{Path: program, Args: args})
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return out.Stdout
}
