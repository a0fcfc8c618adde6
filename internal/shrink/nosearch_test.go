package shrink

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/target"
)

func TestNoSearchGainsWithOneRecipe(t *testing.T) {
	for _, machine := range []string{"x86-64", "arm"} {
		for _, withLibrary := range []bool{true, false} {
			clang := *llvmtest.Clang(t)
			if !withLibrary {
				clang.Library = ""
			}
			o := source(t, &clang, "lib.c", library, machines[machine]...)
			o.Search = NoSearch
			got := shrunk(t, o)
			if plain := parsed(t, byClang(t, o)).Bytes(); got.Before.Bytes != plain || parsed(t, got.Object).Bytes() >= plain {
				t.Fatalf("%s, libLLVM %v: %d bytes became %d: %s", machine, withLibrary, plain, got.After.Bytes, got.Reason)
			}
			if got.Found != nil || got.Candidates != 1 || len(got.Checks) == 0 {
				t.Errorf("it built %d recipes, and checked %q", got.Candidates, got.Checks)
			}
			if again, _, err := Rebuild(t.Context(), o.Options, got.Moves, got.Fingerprint); err != nil || !bytes.Equal(again, got.Object) {
				t.Errorf("the recipe gives another object: %v", err)
			}
			if o.Jobs, o.Seed, o.Budget = 1, 7, 1; withLibrary && !bytes.Equal(shrunk(t, o).Object, got.Object) {
				t.Error("the object depends on the cores, the seed or the budget")
			}
		}
	}
}

func TestNoSearchKeepsClangsObjectIfAllIsRefused(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, machines["x86-64"]...)
	plain := byClang(t, o)
	o.Search, o.Check = NoSearch, func(_ context.Context, object []byte) error {
		if bytes.Equal(object, plain) {
			return nil
		}
		return errors.New("a wrong answer")
	}
	if got := shrunk(t, o); got.Improved || !bytes.Equal(got.Object, plain) || got.Candidates != 2 || !strings.Contains(got.Reason, "a wrong answer") {
		t.Errorf("after %d recipes it has %v: %s", got.Candidates, got.Moves, got.Reason)
	}
}

func TestNoSearchKeepsToTheStackLimit(t *testing.T) {
	// Only a call within the section shows that the entry's stack has grown.
	const chain = `
void outside(volatile char *);
static __attribute__((noinline)) int deep(int n) { volatile char b[400]; b[n] = 1; outside(b); return b[0]; }
int entry(int n) { volatile char b[400]; b[n] = 2; return deep(b[1]); }`
	for _, machine := range []string{"x86-64", "arm"} {
		o := source(t, llvmtest.Clang(t), "chain.c", library+chain, machines[machine]...).Options
		o.Brief = true
		opened, err := size.Open(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = opened.Close() }()
		state, _, _ := search.Replay(t.Context(), opened.Baseline(), append(opened.Baseline().Openings()[0], target.Move{Name: "tail-calls", Arg: "off"}))
		if err := opened.Verify(t.Context(), opened.Baseline(), state); err == nil || !strings.Contains(err.Error(), "the stack below entry grows") {
			t.Errorf("%s: %v", machine, err)
		}
	}
}

func TestNoSearchBuildsNothingForAFileWithoutCode(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "table.c", "const int table[] = {1, 2, 3};")
	o.Search = NoSearch
	if got := shrunk(t, o); got.Candidates != 0 || !bytes.Equal(got.Object, byClang(t, o)) {
		t.Errorf("it built %d recipes, and has %v", got.Candidates, got.Moves)
	}
}

func TestNoSearchTakesTheSmallerOfTheProposalAndAnEarlierRecipe(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, machines["x86-64"]...)
	searched := shrunk(t, o)
	o.Search = NoSearch
	proposed := shrunk(t, o)
	if o.Moves = searched.Moves; searched.After.Bytes >= proposed.After.Bytes || !bytes.Equal(shrunk(t, o).Object, searched.Object) {
		t.Errorf("the search's %d bytes did not win over the proposal's %d", searched.After.Bytes, proposed.After.Bytes)
	}
	if o.Moves = replaying(o, "strength-reduction off").Moves; !bytes.Equal(shrunk(t, o).Object, proposed.Object) {
		t.Error("a weaker recipe won over the proposal")
	}
}
