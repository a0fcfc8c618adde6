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
	// since limits it to newer versions, in which known miscompiles are mended.
	since int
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
	// after is module passes that follow the pipeline.
	after string
	// passOptions and codeOptions are LLVM's options for the pipeline and for the back end.
	passOptions, codeOptions []string
	// every is done to each function after the pipeline.
	every   []transform.Step
	minSize bool
	// flags do the same through clang's driver, where there is no libLLVM.
	flags []string
}

const defaultArg = "default"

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

func (s setting) sharing() setting { s.shares = true; return s }

func outlining(arg string, options ...string) value {
	return value{arg: arg, codeOptions: append(options, "-enable-machine-outliner=always")}
}

// settings is the allow-list for the whole object, the most promising first.
// Left out on purpose: interprocedural register allocation, which breaks the
// ABI where a linker adds veneers; the IR outliner, which moves code between
// sections; a second round of the machine outliner, which on Arm puts calls into
// outlined functions that have not saved their return address; and newgvn and the attributor, which have open miscompiles.
var settings = []setting{
	{name: "level", values: []value{{arg: "z", minSize: true, flags: []string{"-Oz"}}}},
	{name: "tail-calls", values: []value{{arg: "off", every: []transform.Step{{Key: transform.NoTailCalls, Value: "true"}}}}},
	codeSwitch("machine-cse", "off", "-disable-machine-cse"),
	skipping("licm"),
	codeSwitch("block-placement", "off", "-disable-block-placement"),
	{name: "mergefunc", values: []value{{arg: "on", after: "mergefunc"}}, since: 17, shares: true},
	passNumber("thread-duplication", "-jump-threading-threshold", "0"),
	codeNumber("saved-register-cost", "-regalloc-csr-first-time-cost", "5000", "20000"),
	{name: "early-sinking", values: []value{{arg: "on", rewrite: []string{";no-hoist-common-insts", ";hoist-common-insts", ";no-sink-common-insts", ";sink-common-insts"}}}},
	{name: "speculation", values: []value{{arg: "off", rewrite: []string{";speculate-blocks", ";no-speculate-blocks"}}}},
	skipping("indvars"),
	{name: "argpromotion", values: []value{{arg: "on", rewrite: []string{"(inline,", "(inline,argpromotion,"}}}, since: 17},
	passNumber("inline-call-penalty", "-inline-call-penalty", "15").sharing(),
	codeNumber("jump-table-entries", "-min-jump-table-entries", "10"),
	codeSwitch("edge-splitting", "off", "-machine-sink-split=0"),
	codeNumber("dag-scheduler", "-pre-RA-sched", "list-burr", "list-hybrid"),
	codeSwitch("machine-sink", "off", "-disable-machine-sink"),
	passSwitch("instcombine-sinking", "off", "-instcombine-code-sinking=0"),
	passSwitch("loop-test-replacement", "off", "-disable-lftr"),
	passSwitch("exit-values", "never", "-replexitval=never"),
	codeSwitch("phi-edge-splitting", "off", "-disable-phi-elim-edge-splitting"),
	codeSwitch("shrink-wrap", "off", "-enable-shrink-wrap=false"),
	codeNumber("tail-merge", "-tail-merge-size", "1"),
	codeSwitch("reverse-assignment", "on", "-greedy-reverse-local-assignment"),
	{name: "late-ipsccp", values: []value{{arg: "on", after: "ipsccp,deadargelim,globalopt,function(instcombine,simplifycfg),globaldce"}}},
	skipping("reassociate"),
	skipping("mldst-motion"),
	skipping("loop-unroll", "loop-unroll-full"),
	skipping("jump-threading"),
	skipping("slp-vectorizer"),
	{name: "lookup-tables", values: []value{{arg: "off", rewrite: []string{";switch-to-lookup", ";no-switch-to-lookup"}}}},
	codeSwitch("constant-hoisting", "off", "-disable-constant-hoisting"),
	codeSwitch("scheduler", "off", "-enable-misched=0"),
	codeNumber("spill-mode", "-split-spill-mode", "size"),
	codeSwitch("strength-reduction", "off", "-disable-lsr"),
	{name: "frame-pointer", values: []value{
		{arg: "none", every: []transform.Step{{Key: transform.FramePointer, Value: "none"}}, flags: []string{"-fomit-frame-pointer"}},
		{arg: "callers", every: []transform.Step{{Key: transform.FramePointer, Value: "all", FewestCalls: 2}}},
		{arg: "all", every: []transform.Step{{Key: transform.FramePointer, Value: "all"}}, flags: []string{"-fno-omit-frame-pointer"}},
	}},
	passSwitch("wide-counters", "off", "-indvars-widen-indvars=0"),
	codeSwitch("machine-licm", "off", "-disable-machine-licm"),
	passSwitch("pre", "off", "-enable-pre=0"),
	passSwitch("load-pre", "off", "-enable-load-pre=0"),
	{name: "outline", since: 17, shares: true, final: true, values: []value{
		outlining("on"),
		outlining("4", "-outliner-benefit-threshold=4"),
		outlining("8", "-outliner-benefit-threshold=8"),
		outlining("16", "-outliner-benefit-threshold=16"),
	}},
}

// preset is the settings that pay on most files, for every machine and
// then for each. A search begins with them.
var preset = map[string][]string{
	"":       {"level=z", "frame-pointer=none", "machine-licm=off", "pre=off", "load-pre=off", "strength-reduction=off"},
	"arm":    {"saved-register-cost=5000"},
	"x86-64": {"wide-counters=off", "licm=off", "saved-register-cost=20000"},
}

// bolder is added to the preset for a second opening, which about half of all files prefer.
var bolder = map[string][]string{
	"":       {"tail-calls=off", "licm=off", "early-sinking=on", "mldst-motion=off"},
	"x86-64": {"machine-cse=off"},
}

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
