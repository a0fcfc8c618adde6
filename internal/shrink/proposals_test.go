package shrink

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
)

func shippedPolicy(t *testing.T) *search.Policy {
	t.Helper()
	p, _, err := shipped.Choose(shipped.LLVM, shipped.Name, CheckPolicy)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheShippedPolicyKnowsTheMovesAndFixesTheResult(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, machines["x86-64"]...)
	o.Evals, o.Policy = 6, shippedPolicy(t)
	got := shrunk(t, o)
	if g := got.Found.Guidance; g.Err != nil || g.Rated == 0 || g.Unknown > g.Rated/4 || got.Found.Evals > o.Evals+1 {
		t.Errorf("%d evaluations: %+v", got.Found.Evals, g)
	}
	if got.After.Bytes >= got.Before.Bytes {
		t.Errorf("%d bytes became %d by %v", got.Before.Bytes, got.After.Bytes, got.Moves)
	}
	if o.Jobs = 1; !bytes.Equal(shrunk(t, o).Object, got.Object) {
		t.Error("the object depends on the cores")
	}
}

func TestAPolicyThatHasAllBackwardsDoesNoHarm(t *testing.T) {
	o := builtin(t, llvmtest.Clang(t), "queens")
	o.Policy = shippedPolicy(t)
	o.Policy.Actor = o.Policy.Actor.Clone()
	for _, name := range []string{"head.weight", "head.bias", "sites.out.weight", "sites.out.bias"} {
		for outcomes := range slices.Chunk(o.Policy.Actor.Params.Lookup(name).Data, o.Policy.Actor.Arch.Atoms) {
			slices.Reverse(outcomes)
		}
	}
	want := output(t, byClang(t, o))
	for _, name := range []string{NoSearch, search.Staged} {
		o.Search, o.Evals = name, 6
		got := shrunk(t, o)
		if got.After.Bytes > got.Before.Bytes || name == search.Staged && !got.Improved || output(t, got.Object) != want {
			t.Errorf("%s: %d bytes became %d by %v", name, got.Before.Bytes, got.After.Bytes, got.Moves)
		}
	}
}

func TestTheSecondProposalSparesTheStack(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, machines["x86-64"]...)
	o.Search, o.Policy = NoSearch, shippedPolicy(t)
	first, plain := shrunk(t, o), byClang(t, o)
	o.Check = func(_ context.Context, object []byte) error {
		if !bytes.Equal(object, plain) && bytes.Equal(object, first.Object) {
			return errors.New("refused")
		}
		return nil
	}
	if second := shrunk(t, o); !first.Improved || second.Candidates != 2 || slices.ContainsFunc(second.Moves, size.Deepens) {
		t.Errorf("the first is %v, and the second of %d is %v", first.Moves, second.Candidates, second.Moves)
	}
}

func TestTheShippedPolicyKeepsToItsMachines(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, machines["riscv"]...)
	o.Evals, o.Policy = 2, shippedPolicy(t)
	if got := shrunk(t, o); got.Found.Guidance.Rated > 0 || !strings.Contains(strings.Join(got.Notes, ";"), "not trained on code for riscv") {
		t.Errorf("%+v, with the notes %q", got.Found.Guidance, got.Notes)
	}
}
