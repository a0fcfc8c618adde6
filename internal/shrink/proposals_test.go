package shrink

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/search"
	"github.com/burnish-rl/burnish/internal/shipped"
	"github.com/burnish-rl/burnish/target"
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

// eager is sure that every move gains.
type eager struct{ search.Guide }

func (eager) Odds(_ context.Context, _ target.Cost, _ target.State, moves []target.Move) ([]search.Odds, error) {
	return slices.Repeat([]search.Odds{{Up: 1, Gain: 10}}, len(moves)), nil
}

func TestAPolicyThatWantsEveryMoveDoesNoHarm(t *testing.T) {
	r := &run{Options: builtin(t, llvmtest.Clang(t), "queens"), guide: eager{}}
	r.Search, r.Brief = NoSearch, true
	var err error
	if r.target, err = size.Open(t.Context(), r.Options.Options); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.target.Close() }()
	if both := r.proposals(t.Context()); len(both) != 2 || !slices.ContainsFunc(both[0], size.Deepens) || slices.ContainsFunc(both[1], size.Deepens) {
		t.Errorf("the second proposal should spare the stack: %v", both)
	}
	if err := r.optimize(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := r.outcome; got.After.Bytes > got.Before.Bytes || output(t, got.Object) != output(t, byClang(t, r.Options)) {
		t.Errorf("%d bytes became %d by %v", got.Before.Bytes, got.After.Bytes, got.Moves)
	}
}

func TestTheShippedPolicyKeepsToWhatItWasTrainedOn(t *testing.T) {
	for ground, change := range map[string]func(*Options){
		"code for riscv":          func(o *Options) { o.Flags = append(o.Flags, machines["riscv"]...) },
		"a clang without libLLVM": func(o *Options) { o.Clang.Library = "" },
		"whole programs":          func(o *Options) { o.WholeProgram = true },
	} {
		// Only someone who has named it is told.
		for _, unasked := range []bool{false, true} {
			o := source(t, new(*llvmtest.Clang(t)), "f.c", "int f(int n) { return n / 3; }", machines["x86-64"]...)
			o.Search, o.Policy = NoSearch, shippedPolicy(t)
			o.Policy.Default = unasked
			if change(&o); unasked && o.WholeProgram {
				o.Policy.Origin = search.FromLearn
			}
			if got := shrunk(t, o); got.Guided || strings.Contains(strings.Join(got.Notes, ";"), "not trained on "+ground) == unasked {
				t.Errorf("%s: guided is %v, with the notes %q", ground, got.Guided, got.Notes)
			}
		}
	}
}
