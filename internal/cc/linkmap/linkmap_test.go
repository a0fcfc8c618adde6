package linkmap

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
)

const (
	library = "lib (one).a"
	member  = "a member with a long name.o"
	parts   = "int f(void) { return 0; } int a_name_too_long_for_one_line(void) { return f(); } int dropped(void) { return 1; } int spare = 1;"
	program = "int a_name_too_long_for_one_line(void); int main(void) { return a_name_too_long_for_one_line(); }"
)

func run(t *testing.T, input string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = bytes.NewBufferString(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
}

func TestRealLinks(t *testing.T) {
	clang := llvmtest.Clang(t).Path
	t.Chdir(t.TempDir())
	run(t, parts, clang, "-ffunction-sections", "-fdata-sections", "-c", "-xc", "-", "-o", member)
	run(t, program, clang, "-c", "-xc", "-", "-o", "main.o")
	run(t, "", "ar", "rc", library, member)
	object, _ := os.ReadFile(member)
	symbols, err := ReadSymbols(object)
	if err != nil {
		t.Fatal(err)
	}
	for _, linker := range []string{"bfd", "lld"} {
		run(t, "", clang, "-fuse-ld="+linker, "main.o", library, "-Wl,--gc-sections,-Map=map")
		text, _ := os.ReadFile("map")
		m, err := Parse(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		use := symbols.Use(m.Kept()[library+"("+member+")"])
		if err != nil || !slices.Equal(use.Used, []string{"a_name_too_long_for_one_line", "f"}) || !slices.Equal(use.Unused, []string{"dropped", "spare"}) {
			t.Errorf("%s: got %v, %v", linker, use, err)
		}
	}
	if path, name := Split(library + "(" + member + ")"); path != library || name != member {
		t.Errorf("got %q and %q", path, name)
	}

	run(t, "", "ar", "rcT", "thin.a", "main.o", member)
	for _, path := range []string{library, "thin.a"} {
		members, err := Members(path)
		if err != nil || members[len(members)-1].Name != member {
			t.Fatalf("%s: got %v, %v", path, members, err)
		}
		if got, _ := members[len(members)-1].Read(math.MaxInt64); !bytes.Equal(got, object) {
			t.Errorf("%s: the member's content differs", path)
		}
	}
	whole, _ := os.ReadFile(library)
	if err := os.WriteFile("cut.a", whole[:len(whole)-100], 0o644); err != nil {
		t.Fatal(err)
	}
	if members, err := Members("cut.a"); err == nil {
		t.Errorf("a truncated archive gave %v", members)
	}
}
