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

// passMove runs a pass on a function, or with no site on each.
const passMove = "pass"

// anySeed, as a step's argument, stands for any number.
const anySeed = "0"

func hasLoops(f *transform.Function) bool    { return f.Loops }
func hasBranches(f *transform.Function) bool { return f.Branches > 0 }
func hasSwitches(f *transform.Function) bool { return f.Switches > 0 }
func hasOwnFrame(f *transform.Function) bool { return !f.OwnsFrame }

func pass(arg, pipeline string, needs func(*transform.Function) bool, options ...string) step {
	return step{name: passMove, arg: arg, do: transform.Step{Passes: pipeline, Options: options}, needs: needs}
}

func attribute(name, arg, key, value string, needs func(*transform.Function) bool) step {
	return step{name: name, arg: arg, do: transform.Step{Key: key, Value: value}, needs: needs}
}

func arranging(name, arg string, how transform.Arrangement, needs func(*transform.Function) bool) step {
	return step{name: name, arg: arg, do: transform.Step{Arrange: how}, needs: needs}
}

func tuning(arg, feature string, machines ...string) step {
	return step{name: "tune", arg: arg, do: transform.Step{Key: "target-features", Value: feature, Append: true}, machines: machines}
}

func (s step) on(machines ...string) step { s.machines = machines; return s }

const mergeTails = "simplifycfg<hoist-common-insts;sink-common-insts;no-keep-loops>"

// steps is the allow-list for single functions, the most promising first.
// gvn-sink is left out, since it gives another result from run to run.
var steps = []step{
	attribute("frame-pointer", "all", "frame-pointer", "all", hasOwnFrame),
	attribute("frame-pointer", "none", "frame-pointer", "none", hasOwnFrame),
	arranging("weights", "even", transform.EvenWeights, hasBranches),
	arranging("weights", "forward", transform.ForwardWeights, hasBranches),
	{name: "level", arg: "s", do: transform.Step{Remove: "minsize"}},
	pass("gvn-hoist", "gvn-hoist,"+mergeTails, hasBranches),
	pass("sink", "sink", hasBranches),
	pass("simplifycfg", mergeTails+",instcombine", hasBranches),
	pass("select", "simplifycfg<bonus-inst-threshold=4;no-keep-loops>,instcombine", hasBranches, "-phi-node-folding-threshold=6", "-two-entry-phi-node-folding-threshold=12"),
	pass("gvn", "gvn,instcombine", nil),
	pass("gvn-no-load-pre", "gvn<no-load-pre>", hasBranches),
	pass("jump-threading", "jump-threading,"+mergeTails, hasBranches),
	pass("licm", "loop-mssa(licm),simplifycfg", hasLoops),
	pass("loop-rotate", "loop(loop-rotate),instcombine,simplifycfg", hasLoops),
	pass("indvars", "loop(indvars),instcombine,simplifycfg", hasLoops),
	pass("loop-reduce", "loop(loop-reduce)", hasLoops),
	pass("loop-idiom", "loop(loop-idiom,loop-deletion),instcombine,simplifycfg", hasLoops),
	pass("loop-unroll", "loop(loop-rotate,indvars,loop-unroll-full),instcombine,simplifycfg", hasLoops),
	pass("reassociate", "reassociate,early-cse,instcombine", nil),
	pass("reassociate-only", "reassociate", nil),
	pass("nary-reassociate", "nary-reassociate,early-cse", nil),
	pass("slsr", "slsr,early-cse", nil),
	pass("separate-offsets", "separate-const-offset-from-gep,early-cse", nil),
	pass("instcombine", "instcombine", nil),
	pass("early-cse", "early-cse<memssa>,dse,adce", nil),
	pass("correlated-propagation", "correlated-propagation,instcombine,simplifycfg", hasBranches),
	pass("consthoist", "consthoist", nil),
	pass("mldst-motion", "mldst-motion<split-footer-bb>,"+mergeTails, hasBranches),
	pass("mergereturn", "mergereturn,break-crit-edges", hasBranches),
	pass("lower-switch", "lower-switch", hasSwitches),
	pass("flattencfg", "flatten-cfg,simplifycfg", hasBranches),
	pass("reg2mem", "reg2mem,sroa,simplifycfg", hasBranches),
	pass("scalarizer", "scalarizer<load-store>,instcombine", nil),
	pass("slp-vectorizer", "slp-vectorizer,instcombine", nil),
	pass("tailcallelim", "tailcallelim", nil),
	attribute("jump-tables", "off", "no-jump-tables", "true", hasSwitches),
	attribute("tail-calls", "off", "disable-tail-calls", "true", func(f *transform.Function) bool { return !f.Indirect }),
	attribute("tune", "atom", "tune-cpu", "atom", nil).on(x86...),
	attribute("tune", "i386", "tune-cpu", "i586", nil).on(x86...),
	attribute("tune", "znver3", "tune-cpu", "znver3", nil).on(x86...),
	attribute("tune", "silvermont", "tune-cpu", "silvermont", nil).on(x86...),
	tuning("no-scheduler", "-use-misched", arm...),
	tuning("branch-predictor", "-no-branch-predictor", arm...),
	arranging("weights", anySeed, transform.SomeWeights, hasBranches),
	arranging("move-blocks", anySeed, transform.MoveBlocks, hasBranches),
	arranging("commute", anySeed, transform.Commute, nil),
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
		pipeline = strings.NewReplacer("lower-switch", "lowerswitch", "flatten-cfg", "flattencfg").Replace(pipeline)
	}
	return pipeline
}
