package size

import (
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// step is a move that acts on one function, after the pipeline.
type step struct {
	name, arg string
	do        transform.Step
	machines  []string
	// needs says whether it can change a function. Nil means that it can.
	needs func(*transform.Function) bool
}

var x86 = []string{"x86-64", "x86"}

// passMove runs a pass on a function, or with no site on each.
const passMove = "pass"

// anySeed, as a step's argument, stands for any number.
const anySeed = "0"

func hasLoops(f *transform.Function) bool      { return f.Loops }
func hasBranches(f *transform.Function) bool   { return f.Branches > 0 }
func hasSwitches(f *transform.Function) bool   { return f.Switches > 0 }
func hasPlainFrame(f *transform.Function) bool { return !f.OwnsFrame }

func hasPlainTailCalls(f *transform.Function) bool { return f.TailCalls && !f.Indirect && !f.Recursive }

func pass(arg, pipeline string, needs func(*transform.Function) bool, options ...string) step {
	return step{name: passMove, arg: arg, do: transform.Step{Passes: pipeline, Options: options}, needs: needs}
}

func attribute(name, arg, key, value string, needs func(*transform.Function) bool) step {
	return step{name: name, arg: arg, do: transform.Step{Key: key, Value: value}, needs: needs}
}

func arranging(name, arg string, how transform.Arrangement, needs func(*transform.Function) bool) step {
	return step{name: name, arg: arg, do: transform.Step{Arrange: how}, needs: needs}
}

func (s step) on(machines ...string) step { s.machines = machines; return s }

const (
	mergeTails = "simplifycfg<hoist-common-insts;sink-common-insts;no-keep-loops>"
	// simplify is the part of clang's function pipeline that hardly ever adds code.
	simplify = "sroa,early-cse<memssa>,correlated-propagation,simplifycfg,instcombine,gvn<no-pre;no-load-pre>,sccp,bdce,memcpyopt,dse,adce," + mergeTails + ",instcombine"
)

// steps is the allow-list for single functions, the most promising first.
// gvn-sink is left out, since it gives another result from run to run.
var steps = []step{
	attribute("frame-pointer", "all", transform.FramePointer, "all", hasPlainFrame),
	attribute("frame-pointer", "none", transform.FramePointer, "none", hasPlainFrame),
	arranging("weights", "forward", transform.ForwardWeights, hasBranches),
	attribute("jump-tables", "off", "no-jump-tables", "true", hasSwitches),
	arranging("weights", "even", transform.EvenWeights, hasBranches),
	attribute("tail-calls", "off", transform.NoTailCalls, "true", hasPlainTailCalls),
	attribute("tail-calls", "on", transform.NoTailCalls, "false", hasPlainTailCalls),
	pass("loop-reduce", "loop(loop-reduce)", hasLoops),
	{name: "level", arg: "s", do: transform.Step{Remove: "minsize"}},
	pass("loop-unroll", "loop(loop-rotate,indvars,loop-unroll-full),instcombine,simplifycfg", hasLoops),
	pass("gvn-hoist", "gvn-hoist,"+mergeTails, hasBranches),
	pass("indvars", "loop(indvars),instcombine,simplifycfg", hasLoops),
	pass("break-crit-edges", "break-crit-edges", hasBranches),
	pass("simplify", simplify, nil),
	attribute("tune", "i586", "tune-cpu", "i586", nil).on(x86...),
	attribute("tune", "atom", "tune-cpu", "atom", nil).on(x86...),
	pass("mergereturn", "mergereturn", hasBranches),
	pass("reg2mem", "reg2mem,sroa,simplifycfg", hasBranches),
	arranging("all-weights", anySeed, transform.AllWeights, hasBranches),
	arranging("weights", anySeed, transform.SomeWeights, hasBranches),
	pass("jump-threading", "jump-threading,"+mergeTails, hasBranches),
	pass("sink", "sink", hasBranches),
	pass("lower-switch", "lower-switch", hasSwitches),
	pass("loop-idiom", "loop(loop-idiom,loop-deletion),instcombine,simplifycfg", hasLoops),
	pass("simplifycfg", mergeTails+",instcombine", hasBranches),
	pass("select", "simplifycfg<bonus-inst-threshold=4;no-keep-loops>,instcombine", hasBranches, "-phi-node-folding-threshold=6", "-two-entry-phi-node-folding-threshold=12"),
	attribute("tune", "znver3", "tune-cpu", "znver3", nil).on(x86...),
	pass("reassociate", "reassociate,early-cse,instcombine", nil),
	pass("licm", "loop-mssa(licm),simplifycfg", hasLoops),
	pass("gvn", "gvn,instcombine", hasBranches),
	arranging("move-blocks", anySeed, transform.MoveBlocks, hasBranches),
	pass("instcombine", "instcombine", nil),
	arranging("commute", anySeed, transform.Commute, nil).on(x86...),
}

// stepOf returns a move's entry in the allow-list, and its seed.
func stepOf(m target.Move) (*step, uint64) {
	arg := m.Arg
	seed, err := strconv.ParseUint(arg, 10, 64)
	if err == nil {
		arg = anySeed
	}
	if i := slices.IndexFunc(steps, func(s step) bool { return s.name == m.Name && s.arg == arg }); i >= 0 {
		return &steps[i], seed
	}
	return nil, 0
}

// spelled returns a pipeline as a version of LLVM wants it.
func spelled(pipeline string, major int) string {
	if major >= 18 { // where instcombine alone aborts unless one round reaches a fixed point
		pipeline = strings.ReplaceAll(pipeline, "instcombine", "instcombine<no-verify-fixpoint>")
	}
	if major < 19 {
		pipeline = strings.ReplaceAll(pipeline, "lower-switch", "lowerswitch")
	}
	return pipeline
}
