package transform

import (
	"iter"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/capi"
)

// Survey is what a module holds.
type Survey struct {
	// Symbols lists the definitions: functions, then variables, then aliases.
	Symbols   []Symbol
	Functions []Function
	Triple    string
	// Debug is true when there is debug information.
	Debug bool
	// Refused is the answer to Whole.Try.
	Refused []string
}

// Symbol is a definition.
type Symbol struct {
	Name    string
	Linkage capi.Linkage
	// Section is set when the source names one.
	Section    string
	IsFunction bool
	// Callees, in the survey of an input, lists its calls before any was inlined.
	Callees []string
}

// Function describes a function's body.
type Function struct {
	Name    string
	Linkage capi.Linkage
	// Instructions leaves out debug records, and Branches counts the blocks with a choice of successors.
	Instructions, Branches, Switches int
	Loops                            bool
	Mix                              Mix
	// Cases counts the successors of its switches, and LastCalls the calls that may become jumps.
	Parameters, Blocks, Allocas, Cases, LastCalls int
	// Editable is false for a function that no step may touch.
	Editable bool
	// OwnsFrame is true when the code may depend on the layout of its frame.
	OwnsFrame bool
	// GuardsReturns is true when the back end hardens its returns against speculation.
	GuardsReturns bool
	// Indirect is true when it has a tail call through a pointer, and Recursive when it may call itself.
	Indirect, Recursive bool
	// RealCalls counts the calls that return to it.
	RealCalls int
	// TailCalls is true when a call may become a jump.
	TailCalls bool
	// Attributes holds FramePointer and NoTailCalls.
	Attributes map[string]string
	// OnlyCalled is true when its address goes nowhere but to calls.
	OnlyCalled bool
	Calls      []Call

	// unsized is true when it allocates on the stack as it runs, so that LLVM gives no figure for its frame.
	unsized bool
}

// Call is a call of a function that the module defines.
type Call struct {
	Callee string
	// Key is caller>callee#n, for the caller's nth call of the callee.
	Key string
	// Free is true when either inlining it or leaving it is allowed.
	Free bool
	// Constants counts the constant arguments.
	Constants int
	// Used is true when its result is, and Last when nothing but a terminator follows it.
	Used, Last bool

	value capi.Value
}

// Some values of LLVMOpcode.
const (
	opSwitch     = 3
	opIndirectBr = 4
	opInvoke     = 5
	opAlloca     = 26
	opCall       = 45
	opCallBr     = 67
)

func definitions(m *capi.Module) iter.Seq[capi.Value] {
	return func(yield func(capi.Value) bool) {
		for f := range m.Functions() {
			if !f.IsDeclaration() && !yield(f) {
				return
			}
		}
	}
}

// allDefinitions is in the order of Survey.Symbols.
func allDefinitions(m *capi.Module) (values []capi.Value) {
	for _, list := range []iter.Seq[capi.Value]{m.Functions(), m.Globals(), m.Aliases()} {
		for v := range list {
			if !v.IsDeclaration() {
				values = append(values, v)
			}
		}
	}
	return values
}

func listSymbols(m *capi.Module) (symbols []Symbol) {
	for _, v := range allDefinitions(m) {
		s := Symbol{Name: v.Name(), Linkage: v.Linkage(), Section: v.Section(), IsFunction: v.Kind() == capi.KindFunction}
		if s.IsFunction && s.Section == "" {
			s.Section, _ = v.Setting("implicit-section-name") // #pragma clang section, before LLVM 19
		}
		symbols = append(symbols, s)
	}
	return symbols
}

func editable(f capi.Value) bool {
	const x86Interrupt = 83
	_, interrupt := f.Setting("interrupt")
	return f.Name() != "" && !interrupt && f.Convention() != x86Interrupt && !f.HasAttribute("optnone") && !f.HasAttribute("naked")
}

func isCall(v capi.Value) bool {
	return v.Kind() == capi.KindInstruction && (v.Opcode() == opCall || v.Opcode() == opInvoke)
}

func onlyCalled(f capi.Value) bool {
	for user := range f.Users() {
		if !isCall(user) || user.Callee() != f {
			return false
		}
		for i := range user.Arguments() {
			if user.Operand(i) == f {
				return false
			}
		}
	}
	return true
}

// describeAll is a survey's functions but for Call.Free, with their values and their places by name.
func describeAll(m *capi.Module) (functions []Function, values []capi.Value, index map[string]int) {
	index = map[string]int{}
	for f := range definitions(m) {
		index[f.Name()], values = len(values), append(values, f)
		functions = append(functions, describe(f))
	}
	markCycles(functions, index)
	return functions, values, index
}

func survey(m *capi.Module) *Survey {
	functions, values, index := describeAll(m)
	s := &Survey{Triple: m.Triple(), Functions: functions}
	kinds := make([]string, len(values))
	// Under -fsemantic-interposition the loader may replace any exported function.
	interposed := m.HasFlag("SemanticInterposition")
	for i, f := range values {
		if !interposed || f.Linkage().Local() {
			kinds[i] = inliningKind(f, &s.Functions[i])
		}
	}
	for i, caller := range s.Functions {
		own := kinds[i]
		if own == "" && caller.Calls != nil {
			own = compatibility(values[i])
		}
		for k := range caller.Calls {
			c := &caller.Calls[k]
			to := index[c.Callee]
			c.Free = to != i && caller.Editable && !caller.unsized && kinds[to] != "" && kinds[to] == own &&
				!c.value.HasCallAttribute("noinline") && !c.value.HasCallAttribute("alwaysinline")
		}
	}
	return s
}

// markCycles finds the functions on or between cycles of calls: those that are
// left when all with no caller or no callee have been taken away.
func markCycles(functions []Function, index map[string]int) {
	for i := range functions {
		functions[i].Recursive = true
	}
	for changed := true; changed; {
		calls, called := make([]bool, len(functions)), make([]bool, len(functions))
		for i, f := range functions {
			for _, c := range f.Calls {
				if to := index[c.Callee]; f.Recursive && functions[to].Recursive {
					calls[i], called[to] = true, true
				}
			}
		}
		changed = false
		for i := range functions {
			if f := &functions[i]; f.Recursive && (!calls[i] || !called[i]) {
				f.Recursive, changed = false, true
			}
		}
	}
}

// compatibility is equal for functions whose code may be mixed. Forcing a call
// inline passes over LLVM's own test of that.
func compatibility(f capi.Value) string {
	kind := "kind"
	for _, key := range []string{
		"target-cpu", "target-features", "no-builtins", "denormal-fp-math", "denormal-fp-math-f32", "use-soft-float",
		"sign-return-address", "sign-return-address-key", "branch-target-enforcement", "zero-call-used-regs", "probe-stack",
		"cmse_nonsecure_entry", "aarch64_pstate_sm_enabled", "aarch64_pstate_sm_body", "aarch64_pstate_sm_compatible", "aarch64_new_za", "no-builtin-memcpy", "no-builtin-memset",
		"no-builtin-memmove", "stack-protector-buffer-size", "branch-protection-pauth-lr", "guarded-control-stack", "ptrauth-returns",
	} {
		value, has := f.Setting(key)
		kind += strconv.FormatBool(has) + value
	}
	for _, name := range []string{"strictfp", "null_pointer_is_valid", "ssp", "sspstrong", "sspreq", "speculative_load_hardening", "safestack", "shadowcallstack", returnThunk} {
		kind += strconv.FormatBool(f.HasAttribute(name))
	}
	return kind
}

// inliningKind is the compatibility of a callee, or empty if its inlining is not ours to decide.
func inliningKind(f capi.Value, d *Function) string {
	if replaceable := d.Linkage == capi.WeakAny || d.Linkage == capi.LinkOnceAny; replaceable || !d.Editable || d.OwnsFrame || f.HasAttribute("alwaysinline") ||
		f.HasAttribute("noinline") || f.HasAttribute("noduplicate") || f.HasAttribute("returns_twice") {
		return ""
	}
	return compatibility(f)
}

const returnThunk = "fn_ret_thunk_extern"

func guardsReturns(f capi.Value) bool {
	features, _ := f.Setting("target-features")
	return f.HasAttribute(returnThunk) || f.HasAttribute("speculative_load_hardening") ||
		strings.Contains(features, "+harden-sls") || strings.Contains(features, "+lvi-") || strings.Contains(features, "+seses")
}

func describe(f capi.Value) Function {
	d := Function{Name: f.Name(), Linkage: f.Linkage(), Editable: editable(f), GuardsReturns: guardsReturns(f), OnlyCalled: onlyCalled(f), Attributes: map[string]string{}}
	for _, key := range []string{FramePointer, NoTailCalls} {
		d.Attributes[key], _ = f.Setting(key)
	}
	d.Parameters = f.Parameters()
	counts, seen := map[capi.Value]int{}, map[capi.Block]bool{}
	for block := range f.Blocks() {
		seen[block] = true
		d.Blocks++
		for v := range block.Instructions() {
			d.Instructions++
			opcode := v.Opcode()
			d.Mix.count(int(opcode))
			switch opcode {
			case opCall, opInvoke:
				d.addCall(v, counts)
			case opAlloca:
				d.Allocas++
				if len(seen) > 1 || v.Operand(0).Kind() != capi.KindInteger {
					d.OwnsFrame, d.unsized = true, true
				}
			case opSwitch:
				d.Switches, d.Cases = d.Switches+1, d.Cases+v.Successors()
			case opCallBr:
				d.OwnsFrame = true
			}
		}
		last := block.Terminator()
		if last.Successors() > 1 && last.Opcode() != opInvoke {
			d.Branches++
		}
		for i := range last.Successors() {
			d.Loops = d.Loops || seen[last.Successor(i)]
		}
	}
	return d
}

// endsBlock reports whether only intrinsics, casts and a terminator follow a call.
func endsBlock(v capi.Value) bool {
	const opTrunc, opBitCast = 30, 41
	for v = v.Next(); v.Next() != 0; v = v.Next() {
		if op := v.Opcode(); (op < opTrunc || op > opBitCast) && (op != opCall || v.Callee() == 0 || !strings.HasPrefix(v.Callee().Name(), "llvm.")) {
			return false
		}
	}
	return true
}

func (d *Function) addCall(v capi.Value, counts map[capi.Value]int) {
	const inlineAssembly = 23
	callee := v.Callee()
	last := v.Opcode() == opCall && v.IsTailCall() && endsBlock(v)
	if isIntrinsic := callee != 0 && strings.HasPrefix(callee.Name(), "llvm."); last && !isIntrinsic {
		d.TailCalls, d.LastCalls = true, d.LastCalls+1
	} else if !isIntrinsic {
		d.RealCalls++
	}
	switch {
	case callee == 0 && v.Operand(v.Operands()-1).Kind() == inlineAssembly:
		d.OwnsFrame = true
	case callee == 0:
		d.Indirect = d.Indirect || last
	case callee.IsDeclaration():
		name := callee.Name()
		if strings.HasPrefix(name, "llvm.dbg.") || strings.HasPrefix(name, "llvm.lifetime.") {
			d.Instructions--
		}
		for _, part := range []string{"returnaddress", "frameaddress", "sponentry", "sjlj", "setjmp", "_register", "vfork", "getcontext"} {
			d.OwnsFrame = d.OwnsFrame || strings.Contains(name, part) && (strings.HasPrefix(name, "llvm.") || callee.HasAttribute("returns_twice"))
		}
	default:
		counts[callee]++
		c := Call{Callee: callee.Name(), Last: v.Opcode() == opCall && endsBlock(v), value: v}
		for range v.Users() {
			c.Used = true
			break
		}
		c.Key = d.Name + ">" + c.Callee + "#" + strconv.Itoa(counts[callee])
		for i := range v.Arguments() {
			if capi.IsConstantKind(v.Operand(i).Kind()) {
				c.Constants++
			}
		}
		d.Calls = append(d.Calls, c)
	}
}
