package passes

// entry is one of CompilerGym's actions. Its spellings are in the order of the
// releases that brought them.
type entry struct {
	name      string
	spellings []spelling
}

// spelling is an action from one major version of LLVM on: a pipeline, or the reason for having none.
type spelling struct {
	since          int
	pipeline, gone string
	minSize        bool
}

func module(pass string) spelling   { return spelling{pipeline: pass} }
func cgscc(pass string) spelling    { return spelling{pipeline: "cgscc(" + pass + ")"} }
func function(pass string) spelling { return spelling{pipeline: "function(" + pass + ")"} }
func loop(pass string) spelling     { return function("loop(" + pass + ")") }
func loopMSSA(pass string) spelling { return function("loop-mssa(" + pass + ")") }
func gone(why string) spelling      { return spelling{gone: why} }

func (s spelling) from(major int) spelling {
	s.since = major
	return s
}

func action(name string, spellings ...spelling) entry { return entry{name, spellings} }

// same is an action whose pass has kept its name.
func same(name string, scope func(string) spelling) entry { return action(name, scope(name[1:])) }

const (
	instruments = "it instruments the program"
	removed     = "LLVM removed it"
)

// entries lists the actions in CompilerGym's order. Parameters restore what LLVM 10 did by default.
func entries() []entry {
	return []entry{
		same("-add-discriminators", function),
		same("-adce", function),
		same("-aggressive-instcombine", function),
		same("-alignment-from-assumptions", function),
		same("-always-inline", module),
		same("-argpromotion", cgscc),
		// LLVM 19 gives stores an alignment that they lack, and 22 marks loads of changing memory as invariant.
		action("-attributor", gone("it miscompiles")),
		action("-barrier", gone("it only separated passes in the old pass manager")),
		same("-bdce", function),
		same("-break-crit-edges", function),
		action("-simplifycfg", function("simplifycfg<hoist-common-insts;switch-range-to-icmp>")),
		same("-callsite-splitting", function),
		same("-called-value-propagation", module),
		same("-canonicalize-aliases", module),
		same("-consthoist", function),
		same("-constmerge", module),
		action("-constprop", gone("LLVM removed it; -instsimplify does its work")),
		action("-coro-cleanup", function("coro-cleanup"), module("coro-cleanup").from(15)),
		action("-coro-early", function("coro-early"), module("coro-early").from(15)),
		same("-coro-elide", function),
		same("-coro-split", cgscc),
		same("-correlated-propagation", function),
		action("-cross-dso-cfi", gone(instruments)),
		same("-deadargelim", module),
		same("-dce", function),
		action("-die", gone("LLVM removed it; -dce does its work")),
		same("-dse", function),
		same("-reg2mem", function),
		same("-div-rem-pairs", function),
		action("-early-cse-memssa", function("early-cse<memssa>")),
		same("-early-cse", function),
		same("-elim-avail-extern", module),
		same("-ee-instrument", function), // only lowers what -finstrument-functions asked for
		action("-flattencfg", function("flattencfg"), function("flatten-cfg").from(19)),
		same("-float2int", function),
		same("-forceattrs", module),
		same("-inline", cgscc),
		action("-insert-gcov-profiling", gone(instruments)),
		same("-gvn-hoist", function),
		same("-gvn", function),
		same("-globaldce", module),
		same("-globalopt", module),
		same("-globalsplit", module),
		same("-guard-widening", function),
		same("-hotcoldsplit", module),
		action("-ipconstprop", gone("LLVM removed it; -ipsccp does its work")),
		same("-ipsccp", module),
		same("-indvars", loop),
		same("-irce", function),
		same("-infer-address-spaces", function),
		same("-inferattrs", module),
		same("-inject-tli-mappings", function),
		same("-instsimplify", function),
		action("-instcombine", function("instcombine"), function("instcombine<max-iterations=1000;no-verify-fixpoint>").from(18)),
		same("-instnamer", function),
		same("-jump-threading", function),
		same("-lcssa", function),
		same("-licm", loopMSSA),
		same("-libcalls-shrinkwrap", function),
		same("-load-store-vectorizer", function),
		same("-loop-data-prefetch", function),
		same("-loop-deletion", loop),
		same("-loop-distribute", function),
		same("-loop-fusion", function),
		action("-loop-guard-widening", loop("guard-widening")),
		same("-loop-idiom", loop),
		same("-loop-instsimplify", loop),
		same("-loop-interchange", loop),
		same("-loop-load-elim", function),
		same("-loop-predication", loop),
		action("-loop-reroll", loop("loop-reroll"), gone(removed).from(19)),
		same("-loop-rotate", loop),
		same("-loop-simplifycfg", loop),
		same("-loop-simplify", function),
		same("-loop-sink", function),
		same("-loop-reduce", loop),
		same("-loop-unroll-and-jam", loop),
		same("-loop-unroll", function),
		action("-loop-unswitch", loopMSSA("simple-loop-unswitch<nontrivial>")),
		same("-loop-vectorize", function),
		same("-loop-versioning-licm", loop),
		same("-loop-versioning", function),
		action("-loweratomic", gone("it breaks programs that have threads")),
		same("-lower-constant-intrinsics", function),
		same("-lower-expect", function),
		same("-lower-guard-intrinsic", function),
		action("-lowerinvoke", gone("it breaks programs that catch exceptions")),
		same("-lower-matrix-intrinsics", function),
		action("-lowerswitch", function("lowerswitch"), function("lower-switch").from(19)),
		same("-lower-widenable-condition", function),
		same("-memcpyopt", function),
		same("-mergefunc", module),
		same("-mergeicmps", function),
		same("-mldst-motion", function),
		action("-sancov", gone(instruments)),
		same("-name-anon-globals", module),
		same("-nary-reassociate", function),
		same("-newgvn", function),
		same("-pgo-memop-opt", function),
		same("-partial-inliner", module),
		same("-partially-inline-libcalls", function),
		action("-post-inline-ee-instrument", function("ee-instrument<post-inline>")),
		action("-functionattrs", cgscc("function-attrs")),
		same("-mem2reg", function),
		action("-prune-eh", gone("LLVM removed it; -functionattrs and then -simplifycfg do its work")),
		same("-reassociate", function),
		same("-redundant-dbg-inst-elim", function),
		action("-rpo-functionattrs", module("rpo-function-attrs")),
		same("-rewrite-statepoints-for-gc", module),
		same("-sccp", function),
		same("-slp-vectorizer", function),
		same("-sroa", function),
		same("-scalarizer", function),
		same("-separate-const-offset-from-gep", function),
		same("-simple-loop-unswitch", loopMSSA),
		same("-sink", function),
		same("-speculative-execution", function),
		same("-slsr", function),
		same("-strip-dead-prototypes", module),
		same("-strip-debug-declare", module),
		same("-strip-nondebug", module),
		same("-strip", module),
		same("-tailcallelim", function),
		action("-mergereturn", function("mergereturn"), gone(removed).from(23)),
	}
}

// baselines are whole pipelines, which are moves but not actions.
func baselines() []entry {
	return []entry{
		action(O3, module("default<O3>")),
		// LLVM 23 has no level Oz, and says to do this in its place.
		action(Oz, module("default<Oz>"), spelling{since: 23, pipeline: "default<O2>", minSize: true}),
	}
}
