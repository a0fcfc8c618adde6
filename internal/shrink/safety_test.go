package shrink

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func TestNamedSectionsAndExcludedFunctionsKeepTheirCode(t *testing.T) {
	text := strings.Replace(library, "void smooth", `__attribute__((section(".ramfunc"))) void smooth`, 1)
	for _, machine := range []string{"x86-64", "arm"} {
		o := source(t, llvmtest.Clang(t), "lib.c", text, append(machines[machine], "-ffunction-sections", "-mno-outline")...)
		o.Exclude, o.Evals = []string{"s?rt", "nothing*"}, 60
		got := shrunk(t, o)
		before, after := parsed(t, byClang(t, o)).Functions(), parsed(t, got.Object).Functions()
		if before["sort"].Digest != after["sort"].Digest {
			t.Errorf("%s: the excluded function has changed", machine)
		}
		if was, is := before["smooth"], after["smooth"]; is.Section != ".ramfunc" || is.Bytes > was.Bytes || !slices.Equal(is.Refers, was.Refers) {
			t.Errorf("%s: %+v has become %+v", machine, was, is)
		}
		if !got.Improved || !slices.Equal(got.Notes, []string{`no function matches the excluded pattern "nothing*"`}) {
			t.Errorf("%s: improved %v (%s), notes %q", machine, got.Improved, got.Reason, got.Notes)
		}
		if got := shrunk(t, replaying(o, "frame-pointer smooth all", "pass sort licm", "inline smooth always")); got.Skipped != 3 {
			t.Errorf("%s: %d moves applied to frozen functions", machine, got.Applied)
		}
	}
}

func TestASettingThatReachesAnExcludedFunctionIsRefused(t *testing.T) {
	o := replaying(source(t, llvmtest.Clang(t), "lib.c", library), "indvars off", "machine-licm off")
	if !shrunk(t, o).Improved {
		t.Fatal("the recipe gains nothing, so it tests no refusal")
	}
	o.Exclude = []string{"smooth"}
	if got := shrunk(t, o); got.Improved || !strings.Contains(got.Reason, "the code of smooth has changed") {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
}

func TestNoCodeIsInlinedIntoANamedSection(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "ram.c", library+`
static int twice(int x) { emit(x); emit(x + 1); return next() + x; }
__attribute__((section(".ramfunc"))) int erase(int x) { return twice(x) + 1; }
int other(int x) { return twice(x + 2) * 3; }
`, thumb...)
	if got := shrunk(t, replaying(o, "frame-pointer none", "inline twice always")); !got.Improved || parsed(t, got.Object).Functions()["twice"] == nil {
		t.Errorf("improved %v (%s): the helper must stay a function of its own", got.Improved, got.Reason)
	}
}

func TestTheCallersOfAnInlinedExcludedFunctionAreFrozen(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.cc", library+`
namespace crypto { static int same(const byte *a, const byte *b, int n) { byte d = 0; for (int i = 0; i < n; i++) d |= a[i] ^ b[i]; return !d; } }
extern "C" int verify(const byte *a, const byte *b, int n) { emit(n); return crypto::same(a, b, n) + next(); }
`, "-ffunction-sections")
	o.Exclude = []string{"crypto::same"}
	got := shrunk(t, o)
	if before, after := parsed(t, byClang(t, o)).Functions(), parsed(t, got.Object).Functions(); !got.Improved || got.Notes != nil || before["verify"].Digest != after["verify"].Digest {
		t.Errorf("improved %v, notes %q, moves %v", got.Improved, got.Notes, got.Moves)
	}
}

func twins(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("int twin%d(const int *a, int n) { int s = 7; while (n--) s = (s * 31 + a[n]) ^ (s >> 3) ^ a[n + 1] * a[n + 2] ^ a[n + 5] / 3; return s; }\n", i)
	}
	return text
}

func TestMergedFunctionsKeepTheirOwnAddresses(t *testing.T) {
	o := replaying(source(t, llvmtest.Clang(t), "twins.c", twins(2)+`
int printf(const char *, ...);
int (*volatile first)(const int *, int) = twin0, (*volatile second)(const int *, int) = twin1;
int main(void) { int a[9] = {1, 2, 3}; printf("%d %d", first == second, first(a, 2) == second(a, 2)); }
`), "mergefunc on")
	if got := shrunk(t, o); !got.Improved || output(t, got.Object) != "0 1" {
		t.Errorf("improved %v (%s), and it prints %q", got.Improved, got.Reason, output(t, got.Object))
	}
}

func TestAnImplausibleGainIsAFault(t *testing.T) {
	o := replaying(source(t, llvmtest.Clang(t), "twins.c", twins(30)), "mergefunc on")
	if got := shrunk(t, o); got.Improved || !strings.Contains(got.Reason, "implausible") {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
}

// A smaller object makes a larger image when the link keeps one user of shared code.
func TestOnlyWhatTheLinkKeepsCounts(t *testing.T) {
	o := replaying(source(t, llvmtest.Clang(t), "twins.c", twins(3), append(thumb, "-ffunction-sections", "-mno-outline")...), "mergefunc on")
	if got := shrunk(t, o); got.Improved || got.Skipped != 1 {
		t.Errorf("with no link known, sharing code is %d of the moves applied", got.Applied)
	}
	o.Link = &size.Link{}
	if got := shrunk(t, o); !got.Improved {
		t.Errorf("with all kept: %q", got.Reason)
	}
	o.Link = &size.Link{Unused: []string{"twin0", "twin1"}}
	if got := shrunk(t, o); got.Improved || got.Before.Kept*3 > got.Before.Bytes {
		t.Errorf("with one kept: improved %v, and %d of %d bytes count", got.Improved, got.Before.Kept, got.Before.Bytes)
	}
}

func TestInliningNeverChangesTheSymbols(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.cc", `
void emit(int);
inline int big(int x) { for (int i = 0; i < x; i++) emit(i * x); return x; }
inline int small(int x) { return x + 1; }
extern inline __attribute__((gnu_inline)) int elsewhere(int x) { return x * 2; }
__attribute__((weak)) int hook(int x) { return x; }
__attribute__((noinline)) static int asked(int x) { return x - 1; }
int user(int x) { return big(small(x)) + big(elsewhere(x)) + hook(x) + asked(x); }
`)
	target, err := size.Open(t.Context(), o.Options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = target.Close() }()
	for move, applies := range map[string]bool{
		"inline _Z3bigi always": true, "inline _Z5smalli never": true,
		"inline _Z9elsewherei never": false, "inline _Z4hooki always": false, "inline _ZL5askedi always": false,
	} {
		state, err := target.Baseline().Apply(t.Context(), replaying(o, move).Moves[0])
		if (err == nil) != applies {
			t.Errorf("%s: %v", move, err)
		} else if applies {
			before, _ := target.Baseline().Cost(t.Context())
			if after, err := state.Cost(t.Context()); err != nil && !strings.Contains(err.Error(), "COMDATs") || after.Objective == before.Objective {
				t.Errorf("%s: cost %v, %v", move, after.Objective, err)
			}
		}
	}
}

func TestAFramePointerThatWasAskedForStays(t *testing.T) {
	for _, flags := range [][]string{append(thumb, "-fno-omit-frame-pointer"), machines["aarch64"]} {
		o := replaying(source(t, llvmtest.Clang(t), "lib.c", library, flags...), "frame-pointer none", "frame-pointer number none")
		if got := shrunk(t, o); got.Applied != 0 {
			t.Errorf("%q: %d moves applied", flags, got.Applied)
		}
	}
}

func TestDebugInformationCostsNoGainAndStaysValid(t *testing.T) {
	clang := llvmtest.Clang(t)
	plain, debug := shrunk(t, source(t, clang, "lib.c", library)), source(t, clang, "lib.c", library, "-g")
	got := shrunk(t, debug)
	if got.After.Bytes > plain.After.Bytes+plain.After.Bytes/100 {
		t.Errorf("%d bytes with -g, and %d without", got.After.Bytes, plain.After.Bytes)
	}
	dump := llvmtest.Tool(t, clang, "llvm-dwarfdump")
	o := source(t, clang, "lib.o", string(got.Object))
	command(t, o.Dir, dump, "--verify", "lib.o")
	if info := string(command(t, o.Dir, dump, "--name=escape", "--show-children", "lib.o")); !strings.Contains(info, `"count"`) {
		t.Errorf("a variable is gone:\n%s", info)
	}
}

func TestLosingTailCallsCountsAsStackGrowth(t *testing.T) {
	text := "int next(void), stage0(int); void emit(int);\n"
	for i := range 7 {
		text += fmt.Sprintf("int stage%d(int x) { int a = next(), b = next(), c = next(); emit(a); emit(b); emit(c); return x == 3 ? 0 : stage%d(x + 1); }\n", i+1, i)
	}
	o := replaying(source(t, llvmtest.Clang(t), "chain.c", text, append(thumb, "-fno-inline", "-mno-outline")...), "tail-calls off")
	if got := shrunk(t, o); got.Improved || !strings.Contains(got.Reason, "the stack below stage7 grows") {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
}

func TestAFunctionThatTheLoaderMayReplaceIsNotInlined(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "so.c", `
int hook(int x) { return x + 1; }
static int own(int x) { return x * 3; }
int user(int x) { return hook(x) * own(x); }
`, append(machines["x86-64"], "-fPIC", "-fsemantic-interposition")...)
	if got := shrunk(t, replaying(o, "inline hook always", "inline own always")); got.Applied != 1 || got.Improved {
		t.Errorf("%d moves applied: %v", got.Applied, got.Moves)
	}
}

func TestNothingIsOutlinedWhereReturnsAreHardened(t *testing.T) {
	clang := llvmtest.Clang(t)
	if clang.Major < 17 {
		t.Skip("this version is never asked to outline")
	}
	driver := *clang
	driver.Library = ""
	for _, clang := range []*toolchain.Clang{clang, &driver} {
		for flag, applied := range map[string]int{"-fcf-protection": 1, "-mfunction-return=thunk-extern": 0, "-mharden-sls=all": 0} {
			if got := shrunk(t, replaying(source(t, clang, "twins.c", twins(2), append(machines["x86-64"], flag)...), "outline on")); got.Applied != applied {
				t.Errorf("%s, library %q: %d moves applied", flag, clang.Library, got.Applied)
			}
		}
	}
}

// LLVM gives no frame size for such a function, so its growth could not be seen.
func TestNothingIsForcedIntoAFunctionWithAVariableFrame(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "vla.c", `
void fill(char *);
void wide(void) { char b[900]; fill(b); }
void varying(int n) { char v[n]; wide(); fill(v); }
void plain(void) { wide(); fill(0); }
`, thumb...)
	for call, applied := range map[string]int{"varying>wide#1": 0, "plain>wide#1": 1} {
		if got := shrunk(t, replaying(o, "inline-call "+call+" always")); got.Applied != applied {
			t.Errorf("%s: %d moves applied", call, got.Applied)
		}
	}
}

func TestTheModelOfExceptionsStays(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "catch.cc", library+"void guarded() { try { next(); } catch (...) { emit(1); } }", append(thumb, "-fsjlj-exceptions")...)
	got := shrunk(t, replaying(o, "frame-pointer none", "machine-licm off"))
	if needs := parsed(t, got.Object).Functions()["_Z7guardedv"].Refers; !got.Improved || !slices.Contains(needs, "_Unwind_SjLj_Register") {
		t.Errorf("improved %v (%s), and it calls %v", got.Improved, got.Reason, needs)
	}
}

func TestFunctionsThatDependOnTheirCallerAreNotMerged(t *testing.T) {
	text := twins(2) + `
void emit(void *);
#define TWINS(name, attribute, arg) \
	__attribute__((attribute)) void name##1(void) { emit(arg); emit(0); emit(arg); emit(0); } \
	__attribute__((attribute)) void name##2(void) { emit(arg); emit(0); emit(arg); emit(0); }
TWINS(handler, interrupt("IRQ"), 0)
TWINS(secure, cmse_nonsecure_entry, 0)
TWINS(tracer, nothrow, __builtin_return_address(0))
`
	o := source(t, llvmtest.Clang(t), "twins.c", text, "--target=thumbv8m.main-none-eabi", "-mcmse", "-mno-outline")
	got := shrunk(t, replaying(o, "mergefunc on"))
	if !got.Improved {
		t.Fatalf("the plain twins were not merged: %s", got.Reason)
	}
	symbols := map[string]uint64{}
	for _, s := range parsed(t, got.Object).Symbols {
		symbols[s.Name] = s.Size
	}
	for _, name := range []string{"handler", "secure", "tracer"} {
		if first, second := symbols[name+"1"], symbols[name+"2"]; first != second || first == 0 {
			t.Errorf("the twins of %s have %d and %d bytes", name, first, second)
		}
	}
}

// Code that is outlined from a COMDAT stays in the image when another object supplies the function.
func TestNothingIsOutlinedFromInlineFunctions(t *testing.T) {
	text := strings.ReplaceAll(twins(4), "int twin", "inline int twin") + "int (*table[])(const int *, int) = {twin0, twin1, twin2, twin3};\n"
	got := shrunk(t, replaying(source(t, llvmtest.Clang(t), "twins.cc", text, thumb...), "frame-pointer none"))
	if functions := parsed(t, got.Object).Functions(); !got.Improved || len(functions) != 4 {
		t.Errorf("improved %v (%s), with %d functions", got.Improved, got.Reason, len(functions))
	}
}
