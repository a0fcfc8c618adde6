package irenv

import (
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/features"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func TestFeaturesKeepCompilerGymsQuirks(t *testing.T) {
	// Features that are left out are 0.
	want := map[string]map[string]float64{
		"AutophaseDict": {
			"TotalInsts": 15, "TotalBlocks": 5, "TotalMemInst": 2, "BlockLow": 5,
			"TotalFuncs": 3, // with the declarations
			"onePred":    1, "onePredTwoSuc": 1, "twoPred": 1, "oneSuccessor": 1, "twoSuccessor": 1,
			"morePreds": 1, // two cases of one switch are two predecessors
			"NumEdges":  6, "CriticalCount": 4, "BranchCount": 2, "UncondBranches": 1,
			"BeginPhi": 2, // blocks, though there are three phis
			"BB03Phi":  2, "BBNoPhi": 3, "BBNumArgsHi": 1, "BBNumArgsLo": 1, "ArgsPhi": 8,
			"const32Bit":   6, // with the alloca's size and the cases
			"const64Bit":   2,
			"numConstOnes": 3, "numConstZeroes": 3, // true is 1, and 2^64+1 is not
			"testUnary":      2, // alloca and zext, but not freeze
			"binaryConstArg": 1, "returnInt": 1,
			"NumAddInst": 1, "NumAllocaInst": 1, "NumBrInst": 2, "NumCallInst": 1, "NumICmpInst": 1,
			"NumPHIInst": 3, "NumRetInst": 1, "NumXorInst": 1, "NumZExtInst": 1,
		},
		"InstCountDict": {
			"TotalInstsCount": 15, "TotalBlocksCount": 5, "TotalFuncsCount": 3, "RetCount": 1, "BrCount": 2, "SwitchCount": 1,
			"UnreachableCount": 1, "AddCount": 1, "XorCount": 1, "AllocaCount": 1, "ZExtCount": 1, "ICmpCount": 1,
			"PHICount": 3, "CallCount": 1, "FreezeCount": 1,
		},
	}
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		s := load(t, clang, "testdata/quirks.ll")
		for space, want := range want {
			got := look(t, s, space).Dict
			for name, o := range got {
				if o.Scalar != want[name] {
					t.Errorf("%s is %v, not %v", name, o.Scalar, want[name])
				}
			}
			for name := range want {
				if _, ok := got[name]; !ok {
					t.Errorf("%s lacks %s", space, name)
				}
			}
		}
		if got := look(t, s, "InstCountNormDict").Dict["PHIDensity"].Scalar; got != float64(float32(0.2)) {
			t.Errorf("PHIDensity is %v", got)
		}
		sizes := []int{len(look(t, s, "Autophase").Ints), len(look(t, s, "InstCount").Ints), len(look(t, s, "InstCountNorm").Floats)}
		if !slices.Equal(sizes, []int{56, 70, 69}) {
			t.Errorf("the vectors have %v elements", sizes)
		}
	})
}

func TestProgramlOfASmallModule(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		s := load(t, clang, "testdata/quirks.ll")
		g := must(s.graph(t.Context()))
		var kinds, flows [3]int
		for _, n := range g.Nodes {
			kinds[n.Type]++
		}
		var edges []string
		for _, e := range g.Edges {
			flows[e.Flow]++
			from, _, _ := strings.Cut(g.Nodes[e.Source].FullText, "\n")
			edges = append(edges, fmt.Sprintf("%d: %s -%d-> %s", e.Flow, from, e.Position, g.Nodes[e.Target].Text))
		}
		// The outside, two declarations and 15 instructions; 10 uses of results and 2 arguments; 6 constants.
		if kinds != [3]int{18, 12, 6} || flows != [3]int{16, 33, 8} {
			t.Errorf("nodes by type: %v; edges by flow: %v", kinds, flows)
		}
		for _, edge := range []string{
			"0: switch i32 %frozen, label %other [ -0-> phi", "1: i32 1 -4-> switch", "1: i32 1 -0-> alloca", "1: i32 %a -1-> add",
			"1: %big = icmp eq i128 %wide, 18446744073709551617 -0-> i1", "1: i128 %wide -0-> icmp",
			"2: %called = call i32 @outside(i32 7) -0-> ; undefined function", "2: ret i32 %r -0-> [external]",
		} {
			if !slices.Contains(edges, edge) {
				t.Errorf("there is no edge %q", edge)
			}
		}
		var nodeLink struct{ Nodes, Links []map[string]any }
		if err := json.Unmarshal([]byte(look(t, s, "ProgramlJson").Text), &nodeLink); err != nil {
			t.Fatal(err)
		}
		root := map[string]any{"id": 0.0, "block": 0.0, "function": 0.0, "text": "[external]", "type": 0.0}
		if len(nodeLink.Nodes) != 36 || len(nodeLink.Links) != 57 || !reflect.DeepEqual(nodeLink.Nodes[0], root) {
			t.Errorf("the JSON has %d nodes and %d links, and starts with %v", len(nodeLink.Nodes), len(nodeLink.Links), nodeLink.Nodes[0])
		}
	})
}

// The text of a module is cut up for its count, for the cache of features and for
// the graph, so all three are held against the C API's walk of a module that is new.
func TestViewsAgreeAlongAnEpisode(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		s := load(t, clang, "builtin-v0/exceptions")
		for _, name := range shuffled(1)[:40] {
			if s = after(t, s, name); look(t, s, "InstCount").Ints[0] != int64(s.summary.instructions) {
				t.Fatalf("after %s the text has %d instructions, and the module %d", name, s.summary.instructions, look(t, s, "InstCount").Ints[0])
			}
		}
		fresh := load(t, clang, write(t, "saved.bc", look(t, s, "Bitcode").Bytes))
		if got, want := look(t, s, "Autophase").Ints, look(t, fresh, "Autophase").Ints; !slices.Equal(got, want) {
			t.Errorf("Autophase is\n%v, and counted afresh\n%v", got, want)
		}
		for _, n := range must(s.graph(t.Context())).Nodes[1:] {
			if n.Type == features.Instruction && n.FullText != "" && !slices.Contains(strings.Fields(n.FullText), n.Text) && !strings.HasPrefix(n.FullText, n.Text) {
				t.Fatalf("a node of %q has the text %q", n.Text, n.FullText)
			}
		}
		if got, want := look(t, s, "IrSha1").Text, fmt.Sprintf("%x", sha1.Sum([]byte(look(t, s, "Ir").Text))); got != want {
			t.Errorf("IrSha1 is %s, not %s", got, want)
		}
	})
}

func TestCostsAreThoseOfLLVMsTools(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		s := after(t, load(t, clang, "builtin-v0/crc"), "-mem2reg")
		input := write(t, "input.bc", look(t, s, "BitcodeO0").Bytes)
		for level, args := range map[string][]string{"O0": nil, "O3": {"-O3"}, "Oz": {"-Oz"}} {
			optimized := write(t, "optimized.bc", output(t, llvmtest.Tool(t, clang, "opt"), append(args, input, "-o", "-")...))
			if got, want := look(t, s, instructionCount+level).Scalar, load(t, clang, optimized).summary.instructions; int(got) != want {
				t.Errorf("%v instructions at -%s, and opt leaves %d", got, level, want)
			}
			object := write(t, "object.o", output(t, clang.Path, "-w", "-c", optimized, "-o", "-"))
			_, figures, _ := strings.Cut(string(output(t, llvmtest.Tool(t, clang, "llvm-size"), object)), "\n")
			if got, want := look(t, s, "ObjectTextSize"+level).Scalar, strings.Fields(figures)[0]; strconv.Itoa(int(got)) != want {
				t.Errorf("%v bytes at -%s, and llvm-size says %s", got, level, want)
			}
		}
	})
}

func TestRewardsFollowCompilerGymsFormulas(t *testing.T) {
	ctx := t.Context()
	e := must(engine(t, Options{Task: "builtin-v0/crc"}).Env("", "IrInstructionCountOz"))
	must(e.Reset(ctx, env.Start{}))
	sum := 0.0
	for _, a := range actions("-sroa", "-instcombine", "-simplifycfg") {
		sum += must(e.Step(ctx, a)).Reward
	}
	scalar := func(name string) float64 { return must(e.Observe(ctx, name)).Scalar }
	for _, c := range costs() {
		o0 := scalar(c.stem + "O0")
		fall := o0 - scalar(c.name)
		if fall == 0 {
			t.Errorf("%s fell by %v", c.name, fall)
		}
		for name, want := range map[string]float64{
			c.name: fall, c.stem + "Norm": fall / o0,
			c.stem + "O3": fall / max(o0-scalar(c.stem+"O3"), 1), c.stem + "Oz": fall / max(o0-scalar(c.stem+"Oz"), 1),
		} {
			if got, again := must(e.Return(ctx, name)), must(e.State().(*State).Return(ctx, name)); got != want || again != want {
				t.Errorf("the return in %s is %v or %v, not %v", name, got, again, want)
			}
		}
	}
	if want := must(e.Return(ctx, "IrInstructionCountOz")); math.Abs(sum-want) > 1e-9 {
		t.Errorf("the steps' rewards sum to %v, not %v", sum, want)
	}
}

func TestRuntimeNeedsAProgramThatRuns(t *testing.T) {
	source := write(t, `it's "mine".c`, []byte("int main(int argc, char **argv) { return argc != 2; }"))
	for _, c := range []struct {
		run  *corpus.Run
		runs int
	}{{nil, 0}, {&corpus.Run{Args: []string{"one"}}, 3}} {
		s := must(engine(t, Options{Run: c.run, Runs: 3, Warmups: 1}).Load(t.Context(), env.Start{Task: source}))
		seconds := look(t, s, "Runtime").Floats
		if len(seconds) != c.runs || slices.Contains(seconds, 0) || look(t, s, "IsRunnable").Scalar != float64(min(c.runs, 1)) {
			t.Errorf("with %+v the run times are %v", c.run, seconds)
		}
	}
}
