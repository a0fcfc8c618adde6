package merged

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

const source = `
struct Pair { long a, b; };
int odd(void) __asm__("odd *name");
int odd(void) { return 1; }
__attribute__((section(".ram#1"))) struct Pair placed(struct Pair p, void (*f)(int)) { return p; }
__attribute__((cold)) int rare(void) { return 2; }
`

func compile(t *testing.T, clang *toolchain.Clang, args ...string) []byte {
	t.Helper()
	out, err := toolchain.Run(t.Context(), toolchain.Command{Path: clang.Path, Args: append(args, "-xc", "-"), Stdin: []byte(source)})
	if err != nil {
		t.Fatal(err)
	}
	return out.Stdout
}

func TestRead(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for flag, level := range map[string]string{"-Oz": "z", "-Os": "s", "-O2": ""} {
			m := Read(compile(t, clang, "--target=arm-none-eabi", "-mcpu=cortex-m4", flag, "-g", "-S", "-emit-llvm", "-o", "-"))
			if want := []Function{{"odd *name", level}, {"placed", level}}; m.Level != level || len(m.Functions) != 3 || !slices.Equal(m.Functions[:2], want) {
				t.Errorf("%s: got %+v", flag, m)
			}
			flags := m.Flags(argv.Parse(strings.Fields("--target=arm-none-eabi -Wl,-mllvm,-an-option -Tboard.ld")), "z", false)
			if !slices.Contains(flags, "-mcpu=cortex-m4") || !slices.Contains(flags, "-an-option") || slices.Contains(flags, "-Tboard.ld") {
				t.Errorf("got %v", flags)
			}
		}
	})
}

func TestInputs(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		t.Chdir(t.TempDir())
		for name, flag := range map[string]string{"full.o": "-flto", "thin.o": "-flto=thin", "native.o": "-fno-lto"} {
			compile(t, clang, "-Oz", flag, "-c", "-o", name)
		}
		if out, err := exec.Command("sh", "-c", "ar rcS libthin.a thin.o && ar rcS mixed.a full.o native.o").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		args := argv.Parse(strings.Fields("native.o full.o -L . -lthin mixed.a -lc")).Args
		inputs := Inputs(args)
		if len(inputs) != 3 || inputs[0].Thin() || !inputs[1].Thin() || inputs[2].Thin() {
			t.Fatalf("got %+v", inputs)
		}
		for i, want := range []string{"native.o new.o -L . mixed.a -lc", "native.o -L . mixed.a -lc new.o"} {
			if got := strings.Join(argv.Words(Replace(args, inputs, "new.o")[i]), " "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func TestMovable(t *testing.T) {
	clang := llvmtest.Clang(t)
	for flags, want := range map[string]bool{"-pie": true, "-shared": true, "-static-pie": true, "-no-pie": false, "-static": false, "--target=arm-none-eabi": false} {
		out, err := toolchain.Run(t.Context(), toolchain.Command{Path: clang.Path, Args: []string{"-###", "-fPIC", "-xc", "-", flags}})
		if got := Movable(out.Stderr); err != nil || got != want {
			t.Errorf("%s: got %v, %v", flags, got, err)
		}
	}
}
