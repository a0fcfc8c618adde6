package corpus

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/compdb"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
)

// awkward returns a new folder whose name troubles shells and URIs.
func awkward(t *testing.T) string { return filepath.Join(t.TempDir(), "it's 100% a?b&c+d") }

// programsOf lists a dataset, and checks that each name opens the same program.
func programsOf(t *testing.T, name string, flags ...string) []*Program {
	t.Helper()
	d, err := OpenDataset(name, flags...)
	must(t, err)
	if again, err := OpenDataset(d.Name); err != nil || again.Size != d.Size || !IsDataset(name) || !IsDataset(d.Name) {
		t.Errorf("%s does not open again: %v", d.Name, err)
	}
	programs := all(t, d)
	for _, p := range programs {
		again := *opened(t, p.Name)
		if again.stem = p.stem; !reflect.DeepEqual(&again, p) || IsDataset(p.Name) {
			t.Errorf("%+v opens again as %+v", p, again)
		}
	}
	return programs
}

func TestAFolder(t *testing.T) {
	clang := llvmtest.Clang(t)
	dir := tree(t, awkward(t),
		"one/COPYING", "", "one/deep/a.c", "#include <n.h>\nint a = N;", "one/deep/LICENSE", "", "one/include/n.h", "#define N 5",
		"two/src/b.cpp", "template <int N> int f() { return N; }\nint b() { return f<3>(); }",
		"three/.git/HEAD", "", "three/x/y/c.ll", "target triple = \"riscv64-unknown-elf\"\ndefine void @c() {\n ret void\n}",
		".hidden/d.c", "", "two/._b.cpp", "", "two/CMakeFiles/probe.c", "")
	t.Chdir(dir)
	var got []string
	for i, p := range programsOf(t, ".", "-Ione/include") {
		t.Chdir(t.TempDir())
		got = append(got, p.Package+" "+filepath.ToSlash(p.stem))
		if want := []string{"i32 5", `triple = "riscv64`, "_Z1fILi3EEiv"}[i]; !strings.Contains(text(t, clang, p), want) {
			t.Errorf("%s lacks %s", p.Name, want)
		}
	}
	if want := []string{"one one/deep/a.c", "three three/x/y/c.ll", "two two/src/b.cpp"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADatabaseThatCMakeWrote(t *testing.T) {
	dir := tree(t, filepath.Join(t.TempDir(), "my project"), "a.c", "const char *a = WORDS;", "pch.h", "#include <stddef.h>", "CMakeLists.txt", `
cmake_minimum_required(VERSION 3.16)
project(p C)
add_library(one a.c)
add_library(two a.c)
target_compile_definitions(one PRIVATE "WORDS=\"it's one\"")
target_compile_definitions(two PRIVATE "WORDS=\"two\"")
target_precompile_headers(two PRIVATE pch.h)
`)
	clang, build := llvmtest.Clang(t), filepath.Join(dir, "build")
	out, err := exec.Command("cmake", "-S", dir, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_COMPILER="+clang.Path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	programs := programsOf(t, build)
	if len(programs) != 2 {
		t.Fatalf("got %d programs", len(programs))
	}
	for i, want := range []string{`c"it's one\00"`, `c"two\00"`} {
		if ir := text(t, clang, programs[i]); !strings.Contains(ir, want) || strings.Contains(ir, "DICompileUnit") {
			t.Errorf("want %s and no debug information in\n%s", want, ir)
		}
	}
}

func TestTheFormsOfBearAndMeson(t *testing.T) {
	dir := awkward(t)
	words := strings.Fields
	build := filepath.Join(dir, "build")
	type entry struct {
		Directory, File, Command string
		Arguments                []string
	}
	database, err := json.Marshal([]entry{
		{Directory: build, File: "../a.c", Command: `ccache cc -Ia.p -I../inc -fdiagnostics-color=always -Wall -Werror -O0 -g '-DS="a b"' -MD -MQ a.o -MF a.o.d -o a.o -c ../a.c`},
		{Directory: dir, File: filepath.Join(dir, "b.c"), Arguments: words("/usr/bin/arm-none-eabi-gcc -c -mcpu=cortex-m4 -Os -fno-tree-loop-distribute-patterns -fconserve-stack -fstack-usage -Wp,-MMD,b.d -Wp,-DN=7 -o b.o b.c")},
		{Directory: "..", File: "c.c", Arguments: words("g++ @flags.rsp -flto -save-temps -c c.c -oc.o")},
		{Directory: "..", File: "c.c", Arguments: words("g++ @flags.rsp -O2 -c c.c -o again.o")},
		{Directory: dir, File: "a.c", Arguments: words("clang -cc1 -emit-obj -x c a.c")},
		{Directory: dir, File: "start.S", Arguments: words("cc -c start.S")},
	})
	must(t, err)
	tree(t, dir, "build/"+compdb.Name, "\ufeff"+string(database), "inc/i.h", "", "flags.rsp", "-DNAME=c",
		"a.c", "#include <i.h>\nconst char *a(void) { undeclared(); return S; }", "b.c", "int b = N;", "c.c", "void NAME(int &) {}")
	before, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*"))
	programs := programsOf(t, filepath.Join(build, compdb.Name))
	if len(programs) != 3 {
		t.Fatalf("got %d programs", len(programs))
	}
	for i, want := range []string{`c"a b\00"`, "thumbv7em", "_Z1cRi"} {
		if ir := text(t, llvmtest.Clang(t), programs[i]); !strings.Contains(ir, want) || strings.Contains(ir, "optnone") {
			t.Errorf("want %s and no optnone in\n%s", want, ir)
		}
	}
	after, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*"))
	if inBuild, _ := os.ReadDir(build); len(inBuild) != 1 || !slices.Equal(before, after) {
		t.Errorf("files were written: %v, %v", inBuild, after)
	}
}

func TestFlagsInAResponseFileCountAsAnyOthers(t *testing.T) {
	clang := llvmtest.Clang(t)
	dir := tree(t, t.TempDir(), "a.c", "int f(int a) { return a + 1; }", "outer.rsp", "-O0 -MD -MF a.d -o a.o @inner.rsp",
		compdb.Name, `[{"directory": ".", "file": "a.c", "command": "cc @outer.rsp -c a.c"}]`)
	t.Chdir(dir)
	for inner, want := range map[string]string{"-DA": "add nsw i32", "-DA -fwrapv": "add i32"} {
		tree(t, dir, "inner.rsp", inner)
		for _, p := range []*Program{programsOf(t, dir)[0], opened(t, "a.c", "@outer.rsp")} {
			if ir := text(t, clang, p); !strings.Contains(ir, want) || strings.Contains(ir, "optnone") {
				t.Errorf("%s with %s: want %s and no optnone in\n%s", p.Name, inner, want, ir)
			}
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 4 {
		t.Errorf("files were written: %v", files)
	}
}

func TestAUsersFlagsStillGiveBitcode(t *testing.T) {
	dir := tree(t, t.TempDir(), "a.c", "void f(int &) {}")
	t.Chdir(dir)
	p := opened(t, "a.c", strings.Fields("-x c++ -S -E -fsyntax-only -MD -o a.o --optimize=0 -Os")...)
	if ir := text(t, llvmtest.Clang(t), p); !strings.Contains(ir, "_Z1fRi") || !strings.Contains(ir, "optsize") {
		t.Errorf("want C++ and optsize in\n%s", ir)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("files were written: %v", files)
	}
}

func TestBadDatasets(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "is not valid JSON",
		"[\n{\"file\": \"a.c\",\n}]": ":3: is not valid JSON",
		`{"name": "package"}`:        "is not a compilation database",
		"[]":                         "has no .c",
		`[{"file": "a.c"}]`:          "entry 1 needs a file, and a command",
		`[{"file": "a.c", "command": "cc 'a.c"}]`: "entry 1 has a command that cannot be read",
	} {
		_, err := OpenDataset(tree(t, t.TempDir(), compdb.Name, content))
		wantInputError(t, err, want)
	}
	for name, want := range map[string]string{t.TempDir(): "has no .c", "npb-v1": `the nearest is "npb-v0"`, Default: "is one program", "builtin-v0?flag=-DX": `no parameter "flag"`} {
		_, err := OpenDataset(name)
		wantInputError(t, err, want)
	}
}
