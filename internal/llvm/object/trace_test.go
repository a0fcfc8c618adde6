package object

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
)

// calling has calls, near and far jumps, with and without a condition, an address, and a call from another section.
func calling() string {
	return program + `
#define LOCAL static __attribute__((noinline)) int
extern volatile int port;
void keep(int (*)(int));
LOCAL far(int x) { volatile char b[300]; b[x] = 1; return b[2]; }
int spacer(void) {` + strings.Repeat("port = port * 77 + 1234567;", 200) + ` return port; }
LOCAL jumps_far(int x) { return far(x + 1); }
LOCAL jumps_near(int x) { return jumps_far(x * 3); }
LOCAL may_jump(int x) { return port ? jumps_near(x) : x; }
int may_jump_far(int x) { return port ? far(x) : x; }
LOCAL callback(int x) { return may_jump(x) + 1; }
int names(void) { keep(callback); return port; }
int sized(int n) { volatile char b[n]; b[0] = 1; outside(b); return jumps_near(n) + 1; }
__attribute__((constructor, section(".text.startup"))) static void early(void) { port = jumps_far(port); }
`
}

func TestTracingFindsWhatAnAnalysisShows(t *testing.T) {
	for flags, sure := range map[string]bool{
		"--target=x86_64-linux-gnu -fno-pic":                                   true,
		"--target=x86_64-linux-gnu -fPIC -g -fcf-protection":                   true,
		"--target=x86_64-linux-gnu -mllvm -enable-machine-outliner=always":     true,
		"--target=thumbv7em-none-eabi":                                         true,
		"--target=thumbv6m-none-eabi":                                          true,
		"--target=riscv32-unknown-elf -ffunction-sections":                     true,
		"--target=thumbv7em-none-eabi -fPIC":                                   false,
		"--target=armv7a-none-eabi":                                            false,
		"--target=aarch64-linux-gnu":                                           false,
		"--target=x86_64-linux-gnu -Xclang -stack-usage-file -Xclang other.su": false,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "p.c"), []byte(calling()), 0o644); err != nil {
			t.Fatal(err)
		}
		build := func(more ...string) *File {
			run(t, dir, llvmtest.Clang(t).Path, slices.Concat(strings.Fields(flags), more, []string{"-Oz", "-c", "p.c"})...)
			return read(t, filepath.Join(dir, "p.o"))
		}
		plain := build("-fstack-usage")
		frames, _ := os.ReadFile(filepath.Join(dir, "p.su"))
		traced := plain.Traced(string(frames))
		if (traced != nil) != sure {
			t.Errorf("%s: traced %d functions", flags, len(traced))
		}
		if traced == nil {
			continue
		}
		stack := func(f *Function) string { return fmt.Sprint(f.Frame, f.Refers, f.Jumps, f.Unwinds) }
		for name, want := range build("-ffunction-sections", "-fstack-size-section").Functions() {
			if got := traced[name]; got == nil || stack(got) != stack(want) {
				t.Errorf("%s: %s is %+v, want %s", flags, name, got, stack(want))
			}
		}
	}
}

func TestAnOperandIsNoShortJump(t *testing.T) {
	const source = `.text
.type f, @function
f: movw $0x01eb, %ax
ret
.size f, .-f
.type g, @function
g: jmp f
.size g, .-g
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "p.s"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	run(t, dir, llvmtest.Clang(t).Path, "--target=x86_64-linux-gnu", "-c", "p.s")
	traced := read(t, filepath.Join(dir, "p.o")).Traced("p.c:f\t0\tstatic\np.c:g\t0\tstatic\n")
	if traced == nil || len(traced["f"].Refers) > 0 || !slices.Equal(traced["g"].Jumps, []string{"f"}) {
		t.Errorf("got %+v and %+v", traced["f"], traced["g"])
	}
}
