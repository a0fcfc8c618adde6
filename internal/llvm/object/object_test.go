package object

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
)

const program = `
void outside(volatile char *);
static __attribute__((noinline)) int leaf(int x) { volatile char b[200]; b[x] = 1; outside(b); return b[0]; }
static __attribute__((noinline)) int lonely(int x) { return x * x - 5; }
static int handler(int x) { return x - 9; }
int (*const table[])(int) = {handler};
int used(int x) { volatile char b[100]; b[x] = 2; return leaf(x) + b[1] + table[0](x); }
int unused(int x) { return lonely(x) + leaf(x) + 3; }
int other(int x) __attribute__((alias("used")));
char zeroed[50];
`

var targets = map[string]string{"x86-64": "x86_64-linux-gnu", "aarch64": "aarch64-linux-gnu", "arm": "thumbv7em-none-eabi", "riscv": "riscv32-unknown-elf"}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func read(t *testing.T, path string) *File {
	t.Helper()
	data, _ := os.ReadFile(path)
	file, err := Read(data)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func compile(t *testing.T, triple string, flags ...string) (dir string, file *File) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "p.c"), []byte(program), 0o644); err != nil {
		t.Fatal(err)
	}
	run(t, dir, llvmtest.Clang(t).Path, append(flags, "--target="+triple, "-Oz", "-fno-pic", "-c", "p.c", "-ffunction-sections", "-fdata-sections", "-fstack-size-section", "-fstack-usage")...)
	return dir, read(t, filepath.Join(dir, "p.o"))
}

func TestSizesAndFramesAreThoseOfLLVMsTools(t *testing.T) {
	for machine, triple := range targets {
		dir, file := compile(t, triple, "-funwind-tables")
		row := strings.Fields(strings.Split(run(t, dir, llvmtest.Tool(t, llvmtest.Clang(t), "llvm-size"), "p.o"), "\n")[1])
		text, _ := strconv.Atoi(row[0])
		data, _ := strconv.Atoi(row[1])
		if file.Machine != machine || file.Bytes() != text+data || file.Size(Zeroed) != 50 || file.Size(Unwind) == 0 {
			t.Errorf("%s: %d bytes, and llvm-size has %v", file.Machine, file.Bytes(), row)
		}
		functions := file.Functions()
		functions["used"] = functions["other"]
		usage, _ := os.ReadFile(filepath.Join(dir, "p.su"))
		for line := range strings.Lines(string(usage)) {
			columns := strings.Split(line, "\t")
			name := columns[0][strings.LastIndex(columns[0], ":")+1:]
			want, _ := strconv.Atoi(columns[1])
			if machine == "x86-64" {
				want += 8
			}
			if f := functions[name]; f.Frame != want || !f.Unwinds {
				t.Errorf("%s: %s is %+v, and its frame should be %d", machine, name, f, want)
			}
		}
		if f := functions["unused"]; !slices.Equal(f.Refers, []string{"leaf", "lonely"}) || !f.Global || functions["leaf"].Global {
			t.Errorf("%s: %+v", machine, f)
		}
		if entries := file.Entries(nil); !slices.Equal(entries, []string{"handler", "other", "unused"}) {
			t.Errorf("%s: entries %v", machine, entries)
		}
	}
}

func TestKeptIsWhatTheLinkerKeeps(t *testing.T) {
	dir, file := compile(t, targets["x86-64"], "-fno-asynchronous-unwind-tables")
	run(t, dir, llvmtest.Tool(t, llvmtest.Clang(t), "ld.lld"), "-r", "--gc-sections", "-u", "used", "p.o", "-o", "kept.o")
	kept, want := file.Kept(map[string]bool{"unused": true, "table": true, "zeroed": true}), read(t, filepath.Join(dir, "kept.o")).Bytes()
	if kept != want || kept >= file.Bytes() || file.Kept(nil) != file.Bytes() {
		t.Errorf("%d of %d bytes, and the linker keeps %d", kept, file.Bytes(), want)
	}
}

func TestDigestIgnoresDebugInformation(t *testing.T) {
	_, first := compile(t, targets["arm"], "-g")
	_, elsewhere := compile(t, targets["arm"], "-g")
	_, changed := compile(t, targets["arm"], "-g", "-Doutside=inside")
	if first.Digest() != elsewhere.Digest() || first.Digest() == changed.Digest() {
		t.Error("the digest does not follow what is loaded")
	}
}

func TestDepths(t *testing.T) {
	functions := Functions{
		"main": {Frame: 16, Refers: []string{"even", "wide"}},
		"even": {Frame: 32, Refers: []string{"odd"}},
		"odd":  {Frame: 8, Refers: []string{"even", "puts"}},
		"wide": {Frame: 500},
		"dead": {Frame: 9000},
	}
	depths := functions.Depths([]string{"main"})
	if depths["main"] != (Depth{516, 56}) || depths["odd"] != (Depth{40, 40}) || depths["wide"] != (Depth{500, -1}) || len(depths) != 4 {
		t.Errorf("%v", depths)
	}
	// Inlining wide leaves the deepest point as it was, and puts its frame above that of puts.
	if over := (Depth{516, 556}).Over(depths["main"]); over != 500 {
		t.Errorf("%d", over)
	}
}

func TestATailCallGivesUpTheFrame(t *testing.T) {
	const tail = OutlinedPrefix + "0"
	depths := Functions{
		"direct":   {Frame: 40, Refers: []string{"puts", "wide"}, Jumps: []string{"puts", "wide"}},
		"outlined": {Frame: 40, Refers: []string{tail}, Jumps: []string{tail}},
		tail:       {Refers: []string{"puts", "wide"}, Jumps: []string{"wide"}},
		"wide":     {Frame: 500},
	}.Depths([]string{"direct", "outlined"})
	if depths["direct"] != (Depth{500, 0}) || depths["outlined"] != (Depth{500, 40}) {
		t.Errorf("%v", depths)
	}
}

func TestCallsJumpsAndAddressesAreToldApart(t *testing.T) {
	const text = `
void first(int), last(int), both(int), spawn(void (*)(int));
static void task(int x) { first(x); }
static __attribute__((noinline)) void helper(int x) { first(x + 1); }
void f(int x) { if (x > 3) first(x); spawn(task); helper(x); both(1); if (x) last(x); else both(2); }
`
	for _, triple := range append(slices.Collect(maps.Values(targets)), "i386-linux-gnu", "armv7a-none-eabi") {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "p.c"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		run(t, dir, llvmtest.Clang(t).Path, "--target="+triple, "-Os", "-fno-pic", "-ffunction-sections", "-c", "p.c")
		file := read(t, filepath.Join(dir, "p.o"))
		if jumps, entries := file.Functions()["f"].Jumps, file.Entries(nil); !slices.Equal(jumps, []string{"last"}) || !slices.Equal(entries, []string{"f", "task"}) {
			t.Errorf("%s: jumps to %v, and entries %v", triple, jumps, entries)
		}
	}
}

func TestOtherFormatsAndTruncatedFiles(t *testing.T) {
	if _, err := Read([]byte("\xcf\xfa\xed\xfe")); !errors.Is(err, ErrNotELF) {
		t.Errorf("Mach-O: %v", err)
	}
	dir, _ := compile(t, targets["arm"])
	data, _ := os.ReadFile(filepath.Join(dir, "p.o"))
	for _, size := range []int{4, 60, len(data) / 2} {
		if _, err := Read(data[:size]); err == nil {
			t.Errorf("the first %d bytes were accepted", size)
		}
	}
}
