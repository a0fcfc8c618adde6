package size

import (
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// setting is a move that acts on the whole object. Its argument is one of its
// values, or "default".
type setting struct {
	name   string
	values []value
	// machines limits it to some, and since to newer versions, in which known miscompiles are mended.
	machines []string
	since    int
	// shares is true when it makes functions depend on common code, which can enlarge a linked image.
	shares bool
	// final is true when its effect shows only in the whole object.
	final bool
}

// value is what one argument of a setting does.
type value struct {
	arg string
	// skip names passes to leave out of clang's pipeline, and rewrite holds pairs of old and new text in it.
	skip, rewrite []string
	// before and after are module passes around the pipeline.
	before, after string
	// passOptions and codeOptions are LLVM's options for the pipeline and for the back end.
	passOptions, codeOptions []string
	// every is done to each function after the pipeline.
	every   []transform.Step
	minSize bool
	// flags do the same through clang's driver, where there is no libLLVM.
	flags []string
}

const defaultArg = "default"

var (
	x86 = []string{"x86-64", "x86"}
	arm = []string{"arm"}
)

func skipping(name string, passes ...string) setting {
	return setting{name: name, values: []value{{arg: "off", skip: append(passes, name)}}}
}

func passSwitch(name, arg string, options ...string) setting {
	return setting{name: name, values: []value{{arg: arg, passOptions: options}}}
}

func codeSwitch(name, arg string, options ...string) setting {
	return setting{name: name, values: []value{{arg: arg, codeOptions: options}}}
}

func passNumber(name, option string, args ...string) setting {
	s := setting{name: name}
	for _, arg := range args {
		s.values = append(s.values, value{arg: arg, passOptions: []string{option + "=" + arg}})
	}
	return s
}

func codeNumber(name, option string, args ...string) setting {
	s := setting{name: name}
	for _, arg := range args {
		s.values = append(s.values, value{arg: arg, codeOptions: []string{option + "=" + arg}})
	}
	return s
}

func (s setting) on(machines ...string) setting { s.machines = machines; return s }
func (s setting) from(major int) setting        { s.since = major; return s }
func (s setting) sharing() setting              { s.shares = true; return s }

func outlining(arg string, options ...string) value {
	return value{arg: arg, codeOptions: append(options, "-enable-machine-outliner=always")}
}

// settings is the allow-list for the whole object, the most promising first.
// Left out on purpose: interprocedural register allocation, which breaks the
// ABI where a linker adds veneers; the IR outliner, which moves code between
// sections; and newgvn and the attributor, which have open miscompiles.
var settings = []setting{
	{name: "level", values: []value{{arg: "z", minSize: true, flags: []string{"-Oz"}}}},
	{name: "frame-pointer", values: []value{
		{arg: "none", every: []transform.Step{{Key: "frame-pointer", Value: "none"}}, flags: []string{"-fomit-frame-pointer"}},
		{arg: "all", every: []transform.Step{{Key: "frame-pointer", Value: "all"}}, flags: []string{"-fno-omit-frame-pointer"}},
	}},
	{name: "weights", values: []value{{arg: "even", every: []transform.Step{{Arrange: transform.EvenWeights}}}}},
	codeSwitch("machine-licm", "off", "-disable-machine-licm"),
	passSwitch("pre", "off", "-enable-pre=0"),
	passSwitch("load-pre", "off", "-enable-load-pre=0"),
	skipping("licm"),
	skipping("jump-threading"),
	skipping("loop-rotate"),
	skipping("indvars"),
	skipping("reassociate"),
	skipping("correlated-propagation"),
	skipping("tailcallelim"),
	skipping("loop-idiom"),
	skipping("simple-loop-unswitch"),
	skipping("loop-unroll", "loop-unroll-full"),
	skipping("slp-vectorizer"),
	skipping("gvn"),
	skipping("mldst-motion"),
	{name: "speculation", values: []value{{arg: "off", rewrite: []string{";speculate-blocks", ";no-speculate-blocks"}}}},
	{name: "lookup-tables", values: []value{{arg: "off", rewrite: []string{";switch-to-lookup", ";no-switch-to-lookup"}}}},
	{name: "early-sinking", values: []value{{arg: "on", rewrite: []string{";no-hoist-common-insts", ";hoist-common-insts", ";no-sink-common-insts", ";sink-common-insts"}}}},
	passNumber("phi-folding", "-phi-node-folding-threshold", "0", "1"),
	passNumber("thread-duplication", "-jump-threading-threshold", "0"),
	passSwitch("instcombine-sinking", "off", "-instcombine-code-sinking=0"),
	passSwitch("exit-values", "never", "-replexitval=never"),
	passSwitch("loop-test-replacement", "off", "-disable-lftr"),
	passSwitch("wide-counters", "off", "-indvars-widen-indvars=0"),
	passSwitch("gvn-hoist", "on", "-enable-gvn-hoist"),
	passNumber("inline-call-penalty", "-inline-call-penalty", "10", "15", "35").sharing(),
	{name: "argpromotion", values: []value{{arg: "on", rewrite: []string{"(inline,", "(inline,argpromotion,"}}}, since: 17},
	{name: "late-ipsccp", values: []value{{arg: "on", after: "ipsccp,deadargelim,globalopt,function(instcombine,simplifycfg),globaldce"}}},
	{name: "mergefunc", values: []value{{arg: "on", after: "mergefunc"}}, since: 17, shares: true},
	codeSwitch("strength-reduction", "off", "-disable-lsr"),
	codeSwitch("constant-hoisting", "off", "-disable-constant-hoisting"),
	codeSwitch("gep-hoisting", "on", "-consthoist-gep"),
	codeNumber("tail-merge", "-tail-merge-size", "1", "2"),
	codeNumber("tail-merge-reach", "-tail-merge-threshold", "1000"),
	codeSwitch("shrink-wrap", "off", "-enable-shrink-wrap=false"),
	codeSwitch("machine-sink", "off", "-disable-machine-sink"),
	codeSwitch("machine-cse", "off", "-disable-machine-cse"),
	codeSwitch("edge-splitting", "off", "-machine-sink-split=0"),
	codeSwitch("phi-edge-splitting", "off", "-disable-phi-elim-edge-splitting"),
	codeSwitch("block-placement", "off", "-disable-block-placement"),
	codeSwitch("tail-duplication", "off", "-disable-early-taildup", "-disable-tail-duplicate", "-tail-dup-placement=0"),
	codeSwitch("scheduler", "off", "-enable-misched=0"),
	codeSwitch("post-scheduler", "off", "-disable-post-ra", "-enable-post-misched=0"),
	codeNumber("dag-scheduler", "-pre-RA-sched", "list-burr", "source"),
	codeNumber("spill-mode", "-split-spill-mode", "size"),
	codeNumber("saved-register-cost", "-regalloc-csr-first-time-cost", "0", "20000"),
	codeSwitch("local-reassignment", "on", "-enable-local-reassign"),
	codeSwitch("reverse-assignment", "on", "-greedy-reverse-local-assignment"),
	codeSwitch("class-priority", "on", "-greedy-regclass-priority-trumps-globalness"),
	codeNumber("jump-table-entries", "-min-jump-table-entries", "6", "10"),
	codeNumber("jump-table-density", "-optsize-jump-table-density", "20", "70"),
	codeSwitch("cmov-conversion", "off", "-x86-cmov-converter=0").on(x86...),
	codeSwitch("argument-pushes", "off", "-no-x86-call-frame-opt").on(x86...),
	codeSwitch("store-merging", "off", "-combiner-store-merging=0"),
	codeSwitch("address-sinking", "off", "-disable-complex-addr-modes"),
	codeSwitch("low-overhead-loops", "off", "-disable-arm-loloops").on(arm...),
	{name: "outline", since: 17, shares: true, final: true, values: []value{
		outlining("on"),
		outlining("again", "-machine-outliner-reruns=2"),
		outlining("4", "-outliner-benefit-threshold=4"),
		outlining("8", "-outliner-benefit-threshold=8"),
		outlining("16", "-outliner-benefit-threshold=16"),
	}},
}

// preset is the settings that pay on most files, and where a search begins.
var preset = []string{"level=z", "frame-pointer=none", "machine-licm=off", "pre=off", "load-pre=off"}

func settingNamed(name string) *setting {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name }); i >= 0 {
		return &settings[i]
	}
	return nil
}

func (s *setting) valueOf(arg string) *value {
	if i := slices.IndexFunc(s.values, func(v value) bool { return v.arg == arg }); i >= 0 {
		return &s.values[i]
	}
	return nil
}

// optionName returns name for -name=value.
func optionName(option string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
	return name
}
