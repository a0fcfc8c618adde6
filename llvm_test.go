package burnish

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/report"
)

const ledger, shapes = "testdata/ledger.c", "testdata/shapes.cpp"

func sizes(r *Result) *report.Size { return r.evidence.(*report.Size) }

// shrunk optimizes into a new folder, by a short plain search unless the options say otherwise.
func shrunk(t *testing.T, o Options) *Result {
	t.Helper()
	if o.Output = filepath.Join(t.TempDir(), "out.o"); o.Evals == 0 {
		o.Evals = 16
	}
	o.Policy = cmp.Or(o.Policy, "none")
	r, err := Optimize(t.Context(), o)
	must(t, err)
	return r
}

// clangMakes runs a compiler, and returns the path of its output.
func clangMakes(t *testing.T, clang *toolchain.Clang, name string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	_, err := toolchain.Run(t.Context(), toolchain.Command{Path: clang.Path, Args: append(args, "-o", path)})
	must(t, err)
	return path
}

func openObject(t *testing.T, path string) *elf.File {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(read(t, path)))
	must(t, err)
	return file
}

// storedBytes measures an object without burnish's reader.
func storedBytes(t *testing.T, path string) (total int) {
	t.Helper()
	for _, s := range openObject(t, path).Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			total += int(s.Size)
		}
	}
	return total
}

// gained expects the reported sizes to be those of the files, and the output to be the smaller.
func gained(t *testing.T, r *Result, baseline string) {
	t.Helper()
	before, after := storedBytes(t, baseline), storedBytes(t, r.Output)
	if e := sizes(r); !r.Improved || after >= before || e.Before.Bytes != before || e.After.Bytes != after || r.Ratio != float64(before)/float64(after) {
		t.Errorf("the files have %d and %d bytes, and the summary is\n%s", before, after, summary(r))
	}
}

func runs(t *testing.T, clang *toolchain.Clang, args ...string) {
	t.Helper()
	must(t, exec.Command(clangMakes(t, clang, "program", args...)).Run())
}

func TestEveryMachineGains(t *testing.T) {
	t.Parallel()
	clang := llvmtest.Clang(t)
	for machine, triple := range map[string]string{
		"x86-64": "x86_64-linux-gnu", "aarch64": "aarch64-linux-gnu", "arm": "thumbv7em-none-eabi", "riscv": "riscv32-unknown-elf",
	} {
		t.Run(machine, func(t *testing.T) {
			t.Parallel()
			r := shrunk(t, Options{Input: ledger, LLVM: LLVMOptions{Flags: []string{"--target=" + triple}}})
			gained(t, r, clangMakes(t, clang, "clang.o", "--target="+triple, "-Oz", "-c", ledger))
			says(t, r, "for "+machine)
		})
	}
}

func TestEveryKindOfInputGainsAndRuns(t *testing.T) {
	t.Parallel()
	clang := llvmtest.Clang(t)
	for name, step := range map[string][]string{
		"ledger.i": {"-E"}, "ledger.ll": {"-S", "-emit-llvm"}, "ledger.bc": {"-c", "-emit-llvm"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			input := clangMakes(t, clang, name, append(step, "-Oz", "-DTEST", ledger)...)
			r := shrunk(t, Options{Input: input})
			gained(t, r, clangMakes(t, clang, "clang.o", "-Oz", "-c", input))
			runs(t, clang, r.Output)
		})
	}
}

func TestCPlusPlusWithDebugInformation(t *testing.T) {
	t.Parallel()
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		r := shrunk(t, Options{Input: shapes, LLVM: LLVMOptions{Clang: clang.Path, Flags: []string{"-g"}}})
		gained(t, r, clangMakes(t, clang, "clang.o", "-g", "-Oz", "-c", shapes))
		runs(t, clang, r.Output, "-lstdc++")
		if object := openObject(t, r.Output); object.Section(".debug_info") == nil || object.Section(".debug_line") == nil {
			t.Error("the debug information is gone")
		}
		if !slices.ContainsFunc(sizes(r).Functions, func(f report.Function) bool { return strings.HasPrefix(f.Name, "geometry::") }) {
			t.Errorf("no name is demangled in %v", sizes(r).Functions)
		}
	})
}

func TestEvalsAndSeedFixTheBytesAtAnyJobs(t *testing.T) {
	t.Parallel()
	with := func(jobs int) *Result {
		return shrunk(t, Options{Input: ledger, Evals: 30, Seed: 7, LLVM: LLVMOptions{Jobs: jobs}})
	}
	if one, three := with(1), with(3); !one.Improved || !bytes.Equal(read(t, one.Output), read(t, three.Output)) {
		t.Errorf("one job gives\n%sand three give\n%s", summary(one), summary(three))
	}
}

func TestWithoutLibLLVM(t *testing.T) {
	clang := llvmtest.Clang(t)
	t.Setenv(toolchain.LibraryEnv, "none")
	r := shrunk(t, Options{Input: ledger, LLVM: LLVMOptions{Flags: []string{"-DTEST"}}})
	gained(t, r, clangMakes(t, clang, "clang.o", "-DTEST", "-Oz", "-c", ledger))
	says(t, r, "only clang's options")
	runs(t, clang, r.Output)
}

func TestExcludedFunctionsAndTheStackStayAsTheyAre(t *testing.T) {
	t.Parallel()
	r := shrunk(t, Options{Input: ledger, Evals: 30, LLVM: LLVMOptions{Exclude: []string{"ledger_[co]*"}, MaxStackGrowth: -1}})
	if e := sizes(r); !r.Improved || e.StackGrowth != (report.StackGrowth{}) || e.After.Stack > e.Before.Stack {
		t.Error(summary(r))
	}
	lengths := func(path string) map[string]uint64 {
		symbols, err := openObject(t, path).Symbols()
		must(t, err)
		found := map[string]uint64{}
		for _, s := range symbols {
			found[s.Name] = s.Size
		}
		return found
	}
	before, after := lengths(clangMakes(t, llvmtest.Clang(t), "clang.o", "-Oz", "-c", ledger)), lengths(r.Output)
	for _, name := range []string{"ledger_open", "ledger_close_month"} {
		if before[name] == 0 || after[name] != before[name] {
			t.Errorf("%s had %d bytes and has %d", name, before[name], after[name])
		}
	}
}

func TestACheckThatFailsKeepsClangsObject(t *testing.T) {
	t.Parallel()
	baseline := clangMakes(t, llvmtest.Clang(t), "clang.o", "-Oz", "-c", ledger)
	output := filepath.Join(t.TempDir(), "out.o")
	r, err := Optimize(t.Context(), Options{
		Input: ledger, Output: output, Evals: 16, Policy: "none",
		LLVM: LLVMOptions{Check: `if test -e '` + output + `'; then touch '` + output + `.early'; fi; cmp "$1" '` + baseline + `'`},
	})
	must(t, err)
	if says(t, r, "no gain", "--check ended with status 1", "passed on clang's object"); r.Improved || r.Ratio != 1 || !bytes.Equal(read(t, output), read(t, baseline)) {
		t.Error(summary(r))
	}
	if _, err := os.Stat(output + ".early"); err == nil {
		t.Error("the output was written before the last check")
	}
}

func TestACheckThatIgnoresTheObjectProvesNothing(t *testing.T) {
	t.Parallel()
	r := shrunk(t, Options{Input: ledger, Evals: 4, LLVM: LLVMOptions{Check: "true"}})
	if says(t, r, "passes on an empty file too"); sizes(r).BehaviourChecked {
		t.Error(summary(r))
	}
}

func TestAnInterruptedSearchWritesItsBestObject(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Optimize(ctx, Options{
		Input: ledger, Output: filepath.Join(t.TempDir(), "out.o"), Evals: 1000, Policy: "none", LLVM: LLVMOptions{Check: `test -s "$1"`},
		Progress: func(p Progress) {
			if p.Estimate > 1 {
				cancel()
			}
		},
	})
	must(t, err)
	gained(t, r, clangMakes(t, llvmtest.Clang(t), "clang.o", "-Oz", "-c", ledger))
	says(t, r, "interrupted", "--check passed")
}

func TestBadBitcodeChangesNothing(t *testing.T) {
	t.Parallel()
	whole := read(t, clangMakes(t, llvmtest.Clang(t), "whole.bc", "-Oz", "-c", "-emit-llvm", ledger))
	scrambled := slices.Concat(whole[:len(whole)/2], bytes.Repeat([]byte{0xa5}, 256), whole[len(whole)/2+256:])
	for name, content := range map[string][]byte{"cut.bc": whole[:len(whole)/2], "scrambled.bc": scrambled, "text.bc": []byte("hello\n")} {
		input := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(input, content, 0o600))
		refused(t, Options{Input: input}, name)
	}
}

func TestBitcodeFromANewerLLVMIsRefused(t *testing.T) {
	t.Parallel()
	var clangs []*toolchain.Clang
	llvmtest.Each(t, func(_ *testing.T, clang *toolchain.Clang) { clangs = append(clangs, clang) })
	slices.SortFunc(clangs, func(a, b *toolchain.Clang) int { return a.Major - b.Major })
	oldest, newest := clangs[0], clangs[len(clangs)-1]
	if oldest.Major == newest.Major {
		t.Skipf("%s names only one version", llvmtest.Env)
	}
	input := clangMakes(t, newest, "newer.bc", "-Oz", "-c", "-emit-llvm", ledger)
	refused(t, Options{Input: input, LLVM: LLVMOptions{Clang: oldest.Path}}, "newer.bc", "from LLVM "+strconv.Itoa(newest.Major))
}

// refused expects an input error, and nothing beside the input in its folder.
func refused(t *testing.T, o Options, phrases ...string) {
	t.Helper()
	_, err := Optimize(t.Context(), o)
	if !errors.Is(err, ErrInput) || strings.Contains(err.Error(), "Stack dump") {
		t.Fatalf("%s: got %v", o.Input, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(o.Input)); len(entries) != 1 {
		t.Errorf("%s left %v", o.Input, entries)
	}
}
