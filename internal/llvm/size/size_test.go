package size

import (
	"bytes"
	"debug/elf"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/home/hometest"
	"github.com/burnish-rl/burnish/internal/llvm/corpus"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

func TestMain(m *testing.M) {
	WorkerMain()
	hometest.Main(m)
}

func open(t *testing.T, clang *toolchain.Clang, name string, flags ...string) *Target {
	t.Helper()
	program, err := corpus.Open(corpus.Builtin + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	s, err := program.Source(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Open(t.Context(), Options{Clang: clang, Input: s.Path, Dir: s.Dir, Flags: slices.Concat(s.Flags, flags, []string{"-Oz"}), StackGrowth: 1 << 20})
	if err != nil || opened.Unsupported != "" {
		t.Fatal(err, opened)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// Two processes have other addresses, which is what makes a pass's result vary.
func TestEveryMoveWorksOnEveryVersionAndRepeats(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		t.Parallel()
		var objects [2][]byte
		for i := range objects {
			opened := open(t, clang, "regex")
			local, err := opened.Baseline().FunctionMoves(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			whole := slices.Concat(opened.Baseline().SettingMoves(), opened.Baseline().FinalMoves())
			if len(whole) < 25 || len(opened.survey.Refused) > 2 {
				t.Errorf("only %d settings apply, and %q are refused", len(whole), opened.survey.Refused)
			}
			b, err := opened.compile(t.Context(), recipe{}.with(slices.Concat(whole, local)...), false)
			if err != nil {
				t.Fatal(err)
			}
			objects[i] = b.data
		}
		if !bytes.Equal(objects[0], objects[1]) {
			t.Error("one recipe gives two objects")
		}
	})
}

func TestScreeningManyFunctionsAtOnceGivesEachOnesOwnChange(t *testing.T) {
	opened := open(t, llvmtest.Clang(t), "json", "-ffunction-sections")
	base := opened.Baseline()
	moves, err := base.FunctionMoves(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	trials := [][]target.Move{nil}
	for _, m := range moves {
		if m.Name == "frame-pointer" {
			trials = append(trials, []target.Move{m})
		}
	}
	costs, used, err := base.Screen(t.Context(), trials, 1)
	if err != nil || used != 1 || len(trials) < 6 {
		t.Fatalf("%d trials took %d evaluations: %v", len(trials), used, err)
	}
	changed := 0
	for i := 1; i < 4; i++ {
		b, err := opened.compile(t.Context(), recipe{}.with(trials[i]...), false)
		if err != nil {
			t.Fatal(err)
		}
		// The unwind table as a whole is padded to 8 bytes.
		actual, estimate := b.file.Bytes()-opened.original.file.Bytes(), int(costs[i]-costs[0])
		if actual-estimate > 4 || estimate-actual > 4 {
			t.Errorf("%s: estimated %+d, and really %+d", trials[i], estimate, actual)
		}
		changed += max(actual, -actual)
	}
	if _, used, _ := base.Screen(t.Context(), [][]target.Move{slices.Concat(trials...)}, 1); used != 0 || changed == 0 {
		t.Errorf("their sum took %d evaluations, and they change %d bytes", used, changed)
	}
}

func TestEachCheckOfTheObjectCanFail(t *testing.T) {
	opened := open(t, llvmtest.Clang(t), "json", "-g", "-fstack-protector-all")
	symbol := func(f *object.File, name string) *elf.Symbol {
		return &f.Symbols[slices.IndexFunc(f.Symbols, func(s elf.Symbol) bool { return s.Name == name })]
	}
	section := func(f *object.File, name string) *object.Section {
		return &f.Sections[slices.IndexFunc(f.Sections, func(s object.Section) bool { return s.Name == name })]
	}
	for want, spoil := range map[string]func(*object.File){
		"":                          func(*object.File) {},
		"exported symbol main":      func(f *object.File) { symbol(f, "main").Other = byte(elf.STV_HIDDEN) },
		"needs bcmp2":               func(f *object.File) { f.Symbols = append(f.Symbols, elf.Symbol{Name: "bcmp2"}) },
		"call of __stack_chk_fail":  func(f *object.File) { *symbol(f, "__stack_chk_fail") = elf.Symbol{} },
		"section .debug_line":       func(f *object.File) { section(f, ".debug_line").Name = "" },
		"section .ramfunc":          func(f *object.File) { section(f, ".text").Name = ".ramfunc" },
		"implausible":               func(f *object.File) { section(f, ".text").Size = 0 },
		"larger without its COMDAT": func(f *object.File) { section(f, ".text").Size++ },
		"share an address": func(f *object.File) {
			for i := range f.Symbols {
				f.Symbols[i].Value = 0
			}
		},
	} {
		spoiled, _ := object.Read(opened.original.data)
		spoil(spoiled)
		if err := opened.rules.checkObject(opened.original.file, spoiled); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithout(t *testing.T) {
	const pipeline = "a,function<eager-inv>(loop-mssa(licm<x;y>),gvn<>,loop(licm,indvars)),always-inline,cgscc(devirt<4>(inline,licm-like))"
	early, rest := splitAtInliner(without(pipeline, []string{"licm"}))
	if early != "a,function<eager-inv>(gvn<>,loop(indvars)),always-inline" || rest != "cgscc(devirt<4>(inline,licm-like))" {
		t.Errorf("%s and %s", early, rest)
	}
}

func TestThePresetIsOnTheAllowList(t *testing.T) {
	for _, entries := range slices.Concat(slices.Collect(maps.Values(preset)), slices.Collect(maps.Values(bolder))) {
		for _, entry := range entries {
			name, arg, _ := strings.Cut(entry, "=")
			if err := Validate([]target.Move{{Name: name, Arg: arg}}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestCodeInANamedSectionMayOnlyShrink(t *testing.T) {
	was := object.Function{Section: ".ramfunc", Bytes: 100, Refers: []string{"unlock"}, Reads: []string{".bss.page"}}
	r := rules{frozen: map[string]bool{"erase": true}, functions: object.Functions{"erase": &was}}
	for i, change := range []func(*object.Function){
		func(f *object.Function) { f.Bytes = 90 },
		func(f *object.Function) { f.Bytes = 102 },
		func(f *object.Function) { f.Section = ".text.erase" },
		func(f *object.Function) { f.Refers = nil },
		func(f *object.Function) { f.Refers = []string{"OUTLINED_FUNCTION_0", "unlock"} },
		func(f *object.Function) { f.Reads = []string{".bss.page", ".rodata..Lswitch.table.erase"} },
	} {
		is := was
		is.Digest[0]++
		change(&is)
		if refused := r.thawed(object.Functions{"erase": &is}) != ""; refused != (i > 0) {
			t.Errorf("%+v: refused %v", is, refused)
		}
	}
}
