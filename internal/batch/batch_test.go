package batch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/onnx/onnxtest"
	"github.com/burnish-rl/burnish/internal/report"
)

func TestMain(m *testing.M) {
	burnish.WorkerMain()
	onnxtest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// program is one of the built-in corpus, which the first moves of any search make smaller.
func program(t *testing.T, name string) string {
	return read(t, filepath.Join("../llvm/corpus/programs", name))
}

// enter makes a new working folder with these names and contents, and a new home.
func enter(t *testing.T, files ...string) {
	t.Helper()
	llvmtest.Clang(t)
	t.Chdir(t.TempDir())
	t.Setenv("BURNISH_HOME", t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		must(t, os.MkdirAll(filepath.Dir(pair[0]), 0o755))
		must(t, os.WriteFile(pair[0], []byte(pair[1]), 0o644))
	}
}

func planned(t *testing.T, o Options) *batch {
	t.Helper()
	b := newBatch(o)
	must(t, b.plan(t.Context()))
	return b
}

func TestOutputsAreNeitherEachOtherNorInputs(t *testing.T) {
	enter(t, "src/a/util.c", "", "src/b/util.c", "", "src/b/Util.cpp", "", "src/m.onnx", "", "src/m.opt.onnx", "")
	inputs := strings.Fields("src/a/util.c src/b/util.c src/b/Util.cpp src/m.onnx src/m.opt.onnx zoo:bert ./src/a/util.c")
	for folder, want := range map[string]string{
		"":    "src/a/util.opt.o src/b/util.opt.o src/b/Util-2.opt.o src/m-2.opt.onnx src/m.opt.opt.onnx bert.opt.onnx",
		"out": "out/a/util.opt.o out/b/util.opt.o out/b/Util-2.opt.o out/m.opt.onnx out/m.opt.opt.onnx out/bert.opt.onnx",
	} {
		var got []string
		for _, it := range planned(t, Options{Inputs: inputs, Each: burnish.Options{Output: folder}}).items {
			got = append(got, filepath.ToSlash(it.options.Output))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("in %q the outputs are %s", folder, got)
		}
	}
}

func TestEachInputHasARecipeOfItsOwnWhereverItsOutputGoes(t *testing.T) {
	enter(t, "src/bert.onnx", "", "src/bert.opt.onnx", "")
	for _, folder := range []string{"", "out"} {
		var got []string
		for _, it := range planned(t, Options{
			Inputs: strings.Fields("src/bert.onnx src/bert.opt.onnx zoo:bert"), Each: burnish.Options{Output: folder, SaveRecipe: "r"},
		}).items {
			got = append(got, filepath.Base(it.options.SaveRecipe))
		}
		if strings.Join(got, " ") != "bert.opt.onnx.json bert.opt.opt.onnx.json bert-2.opt.onnx.json" {
			t.Errorf("with -o %q the recipes are %s", folder, got)
		}
	}
}

func TestTheFilesOfASkippedEntryAreKept(t *testing.T) {
	enter(t, "a.c", "", "a.S", "nop", "db.json", `[
		{"directory": ".", "file": "a.c", "command": "clang -c a.c"},
		{"directory": ".", "file": "a.S", "command": "clang -c a.S -o a.opt.o"}]`)
	b := planned(t, Options{Inputs: []string{"db.json"}, Each: burnish.Options{Output: ".", Report: "a.S"}})
	if got := b.items[0].options.Output; got != "a-2.opt.o" {
		t.Errorf("the output is %s", got)
	}
	if err := b.checkCompanions(); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a report in place of a source: got %v", err)
	}
}

func TestWhatBecomesOfADatabasesEntries(t *testing.T) {
	const gcc = "-Wno-everything -Qunused-arguments"
	enter(t, "a.c", "", "a.S", "", "vendor/v.c", "", "more", "-DFROM_FILE -MD", "burnish.toml", `exclude_files = ["vendor/"]`,
		"gcc/bin/arm-none-eabi-gcc", "", "gcc/arm-none-eabi/include/stdlib.h", "", "gcc/arm-none-eabi/include/newlib-nano/newlib.h", "")
	for command, want := range map[string]string{
		"ccache clang -Os -MD -MT a.o -MF a.d -fstack-usage -save-temps -o a.o -c a.c":            "-Os",
		"clang++ @more -Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h -c a.c":    "-DFROM_FILE -Xclang -include -Xclang a.h -x c++",
		"cc -Werror -Wp,-D_FORTIFY_SOURCE=2 -Wp,-MMD,a.d -fconserve-stack a.c other.o -lm -o app": "-Wp,-D_FORTIFY_SOURCE=2 " + gcc,
		"gcc/bin/arm-none-eabi-gcc -mthumb --specs=nano.specs -c a.c":                             "--target=arm-none-eabi -fshort-enums --sysroot=" + resolved("gcc/arm-none-eabi") + " -isystem " + resolved("gcc/arm-none-eabi/include/newlib-nano") + " -mthumb " + gcc,
		"gcc -w -fsingle-precision-constant -funsigned-bitfields -c a.c":                          "-w " + gcc,

		"clang -c -DFROM=a.c":                   "which its command does not name",
		"clang -c a.S":                          "1 × assembly",
		"clang -c vendor/v.c":                   "1 × excluded by the settings",
		"clang -E a.c":                          "1 × no compile",
		"python3 generate.py a.c":               "1 × no compile",
		"clang -cc1 -emit-obj a.c":              "1 × no compile",
		"clang -flto -c a.c":                    "1 × built with -flto",
		"clang -gsplit-dwarf -c a.c":            "1 × the option -gsplit-dwarf",
		"clang -fplugin=./p.so -c a.c":          "-fplugin, which can run a program",
		"clang -Xclang -load -Xclang p -c a.c":  "1 × the option -Xclang -load",
		"clang -Wp,-load,p.so -c a.c":           "which can run a program",
		"clang -B. -fno-integrated-as -c a.c":   "which can run a program",
		"clang --ptxas-path=./p -c a.c":         "which can run a program",
		"clang --target=./p -c a.c":             "which can run a program",
		"clang --config=./more.cfg -O1 -c a.c ": "which can run a program",
	} {
		words := strings.Fields(strings.ReplaceAll(command, "=", " "))
		file := words[slices.IndexFunc(words, func(w string) bool { return strings.HasSuffix(w, ".c") || strings.HasSuffix(w, ".S") })]
		text, _ := json.Marshal([]map[string]string{{"directory": ".", "file": file, "command": command}})
		must(t, os.WriteFile("db.json", text, 0o644))
		b := newBatch(Options{Inputs: []string{"db.json"}})
		if err := b.plan(t.Context()); err != nil {
			if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", command, err, want)
			}
		} else if got := strings.Join(b.items[0].options.LLVM.Flags, " "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
}

func TestAnInterruptionKeepsWhatIsFinished(t *testing.T) {
	enter(t, "a.c", program(t, "crc.c"), "b.c", "int b;")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := Run(ctx, Options{
		Inputs: []string{"b.c", "a.c"}, Each: burnish.Options{Search: "none", LLVM: burnish.LLVMOptions{Jobs: 1}},
		Progress: func(done, _ int) {
			if done == 1 {
				cancel()
			}
		},
	})
	if err == nil || errors.Is(err, fault.ErrInput) || s == nil || s.Files[0].Outcome != report.Unfinished || s.Written != 1 || read(t, "a.opt.o") == "" {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := os.Stat("b.opt.o"); err == nil {
		t.Error("the shorter file was begun")
	}
}
