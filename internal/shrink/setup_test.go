package shrink

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) {
	WorkerMain()
	hometest.Main(m)
}

var (
	thumb    = []string{"--target=thumbv7em-none-eabi", "-ffreestanding"}
	machines = map[string][]string{
		"x86-64":  {"--target=x86_64-linux-gnu", "-ffreestanding"},
		"aarch64": {"--target=aarch64-linux-gnu", "-ffreestanding"},
		"arm":     thumb,
		"riscv":   {"--target=riscv32-unknown-elf", "-march=rv32imac", "-ffreestanding"},
	}
)

// source returns the options for a file with this name and text.
func source(t *testing.T, clang *toolchain.Clang, name, text string, flags ...string) Options {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Options{Options: size.Options{Clang: clang, Input: name, Dir: dir, Flags: append(slices.Clone(flags), "-Oz")}, Evals: 24}
}

func builtin(t *testing.T, clang *toolchain.Clang, name string, flags ...string) Options {
	t.Helper()
	program, err := corpus.Open(corpus.Builtin + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	s, err := program.Source(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return Options{Options: size.Options{Clang: clang, Input: s.Path, Dir: s.Dir, Flags: slices.Concat(s.Flags, flags, []string{"-Oz"})}, Evals: 24}
}

// replaying returns options that apply moves, each written as "name site arg" or "name arg".
func replaying(o Options, moves ...string) Options {
	o.Locked, o.Moves = true, nil
	for _, text := range moves {
		words := strings.Fields(text)
		m := target.Move{Name: words[0], Arg: words[len(words)-1]}
		if len(words) == 3 {
			m.Site = words[1]
		}
		o.Moves = append(o.Moves, m)
	}
	return o
}

func shrunk(t *testing.T, o Options) *Outcome {
	t.Helper()
	outcome, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func command(t *testing.T, dir, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
	}
	return out
}

// byClang returns the object that clang makes alone.
func byClang(t *testing.T, o Options) []byte {
	t.Helper()
	return command(t, o.Dir, o.Clang.Path, slices.Concat(o.Flags, []string{"-c", o.Input, "-o", "-"})...)
}

func parsed(t *testing.T, data []byte) *object.File {
	t.Helper()
	file, err := object.Read(data)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// output links an object for this machine and runs it.
func output(t *testing.T, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "p.o"), data, 0o644); err != nil {
		t.Fatal(err)
	}
	command(t, dir, "g++", "p.o", "-o", "p")
	return string(command(t, dir, "./p"))
}

// library needs no headers, and has loops, switches and helpers for moves to act on.
const library = `
typedef unsigned char byte;
extern void emit(int), fail(const char *);
extern int next(void);
static int digit(int c) { return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1; }
static void pair(int a, int b) { emit(a); emit(b); }
int number(int base) {
	int n = 0, d;
	while ((d = digit(next())) >= 0) {
		if (d >= base) fail("digit");
		n = n * base + d;
	}
	return n;
}
void smooth(byte *out, const byte *in, int w, int h) {
	for (int y = 1; y < h - 1; y++)
		for (int x = 1; x < w - 1; x++)
			out[y * w + x] = (in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1] + next()) / 4;
}
int escape(const char *s, int n) {
	int count = 0;
	for (int i = 0; i < n; i++) {
		switch (s[i]) {
		case '\n': pair('\\', 'n'); break;
		case '\t': pair('\\', 't'); count++; break;
		case '"': pair('\\', '"'); count += 2; break;
		case '%': emit(digit(s[i + 1]) * 16 + digit(s[i + 2])); i += 2; break;
		default: if (s[i] < ' ') fail("control"); emit(s[i]);
		}
	}
	return count;
}
void sort(int *a, int n, int (*less)(int, int)) {
	for (int i = 1; i < n; i++)
		for (int j = i; j > 0 && less(a[j], a[j - 1]); j--) { int t = a[j]; a[j] = a[j - 1]; a[j - 1] = t; }
}
`
