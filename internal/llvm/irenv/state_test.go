package irenv

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/env"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/target"
)

func TestEveryActionRunsAndOptRepeatsTheEpisode(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for seed, program := range []string{"dijkstra", "vm", "exceptions"} {
			s := after(t, load(t, clang, "builtin-v0/"+program), shuffled(uint64(seed))...)
			if err := s.CheckBehaviour(t.Context()); err != nil {
				t.Errorf("%s: %v", program, err)
			}
			if again := must(s.Replay(t.Context(), s.CommandLine())); again.Hash() != s.Hash() {
				t.Errorf("%s: the replay gives other IR", program)
			}
			if oz, o0 := look(t, s, "IrInstructionCountOz").Scalar, look(t, s, "IrInstructionCountO0").Scalar; oz > 0.8*o0 {
				t.Errorf("%s: -Oz leaves %v of %v instructions", program, oz, o0)
			}
			t.Run(program, func(t *testing.T) { repeatWithOpt(t, clang, s) })
		}
	})
}

// Whether a global may be the base of an address depends on the relocation model.
func TestOptAgreesOnLoopsOverGlobals(t *testing.T) {
	const source = "long g[99]; void f(int n) { for (int i = 0; i < n; i++) g[i] = i; }"
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		repeatWithOpt(t, clang, after(t, load(t, clang, write(t, "a.c", []byte(source))), "-sroa", "-loop-rotate", "-indvars", "-loop-reduce"))
	})
}

func TestADatasetIsListedOnceAndFlagsAreAddedOnce(t *testing.T) {
	dir := filepath.Dir(write(t, "a#1.c", []byte("int a = N;")))
	e := engine(t, Options{Flags: []string{"-DN=1"}})
	first := must(e.choose(env.Start{Task: dir}))
	if err := os.WriteFile(filepath.Join(dir, "b.c"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(16) {
		for _, task := range []string{dir, first.Name} {
			if p := must(e.choose(env.Start{Task: task, Seed: seed})); p.Name != first.Name {
				t.Fatalf("%s gives %s, and gave %s", task, p.Name, first.Name)
			}
		}
	}
}

func repeatWithOpt(t *testing.T, clang *toolchain.Clang, s *State) {
	llvmtest.Tool(t, clang, "opt")
	dir := filepath.Dir(write(t, "input.bc", look(t, s, "BitcodeO0").Bytes))
	if _, err := toolchain.Run(t.Context(), toolchain.Command{Path: "sh", Args: []string{"-c", look(t, s, "CommandLine").Text}, Dir: dir}); err != nil {
		t.Fatal(err)
	}
	// Only opt writes down the order of uses, so both files go through the same reader and writer.
	ours := load(t, clang, write(t, "ours.bc", look(t, s, "Bitcode").Bytes))
	if opts := load(t, clang, filepath.Join(dir, "output.bc")); opts.Hash() != ours.Hash() {
		t.Errorf("opt gives other IR, of %d instructions and not %d", opts.summary.instructions, ours.summary.instructions)
	}
}

func TestTheHashChangesJustWhenTheTextDoes(t *testing.T) {
	s := load(t, llvmtest.Clang(t), "builtin-v0/crc")
	text, changes := look(t, s, "Ir").Text, 0
	for _, name := range slices.Concat(shuffled(3), shuffled(4)) {
		next := after(t, s, name)
		nextText := look(t, next, "Ir").Text
		if (next.Hash() == s.Hash()) != (nextText == text) {
			t.Errorf("%s: the hash and the text disagree on whether it had an effect", name)
		}
		if nextText != text {
			changes++
		}
		s, text = next, nextText
	}
	if changes < 20 || changes > 200 {
		t.Errorf("%d of 248 steps changed the IR", changes)
	}
}

func TestTheEnvironmentKeepsTheContract(t *testing.T) {
	e := must(engine(t, Options{Task: "builtin-v0/crc"}).Env("Autophase", "IrInstructionCountOz"))
	var skip []string // the ones that start clang have tests of their own
	for _, s := range e.Spec().Observations {
		if strings.Contains(s.Name, "TextSize") {
			skip = append(skip, s.Name, strings.Replace(s.Name, "Bytes", "Norm", 1))
		}
	}
	if err := env.Check(t.Context(), e, env.CheckOptions{Episodes: 2, Skip: skip}); err != nil {
		t.Fatal(err)
	}
}

func TestForksInParallelGiveWhatOneEpisodeGives(t *testing.T) {
	ctx, clang := t.Context(), llvmtest.Clang(t)
	e := must(engine(t, Options{Task: "builtin-v0/vm", NoCache: true}).Env("InstCount", "IrInstructionCount"))
	must(e.Reset(ctx, env.Start{}))
	must(e.Step(ctx, actions("-mem2reg")[0]))
	var forks sync.WaitGroup
	var got [6]target.Digest
	for i := range got {
		fork := must(e.Fork(ctx))
		forks.Go(func() {
			defer fork.Close()
			must(fork.Step(ctx, actions("-reg2mem")[0]))
			must(fork.Undo(ctx))
			must(fork.Steps(ctx, actions(shuffled(uint64(i))[:20]...)))
			got[i] = fork.(*target.Env).State().Hash()
		})
	}
	forks.Wait()
	first := load(t, clang, "builtin-v0/vm")
	for i := range got {
		if got[i] != after(t, after(t, first, "-mem2reg"), shuffled(uint64(i))[:20]...).Hash() {
			t.Errorf("fork %d ends in other IR", i)
		}
	}
}

func TestAStepSaysThatItHadNoEffect(t *testing.T) {
	e := must(engine(t, Options{}).Env("", "IrInstructionCount"))
	must(e.Reset(t.Context(), env.Start{}))
	for i, a := range actions("-mem2reg", "-mem2reg", "-constprop") {
		if step := must(e.Step(t.Context(), a)); step.Info.NoEffect != (i > 0) || (step.Reward > 0) != (i == 0) {
			t.Errorf("step %d: %+v", i, step)
		}
	}
}

func TestADatasetGivesEachSeedItsProgram(t *testing.T) {
	e := engine(t, Options{Task: "builtin-v0"})
	var names []string
	for _, seed := range []uint64{0, 1, 2, 0} {
		names = append(names, must(e.Load(t.Context(), env.Start{Seed: seed})).Program())
	}
	if names[0] != names[3] || len(slices.Compact(slices.Clone(names))) == 1 {
		t.Errorf("the seeds 0, 1, 2 and 0 give %v", names)
	}
}

func TestOnlyTheProgrammerTurnsPassesOff(t *testing.T) {
	const source = "static int twice(int x) { return 2 * x; }\nint f(int x) { return twice(x); }\n"
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		file := write(t, "plain.c", []byte(source))
		for _, task := range []string{file, write(t, "plain.bc", output(t, clang.Path, "-O0", "-g", "-c", "-emit-llvm", file, "-o", "-"))} {
			s := after(t, load(t, clang, task), "-mem2reg", "-inline")
			if ir := look(t, s, "Ir").Text; s.summary.instructions != 2 || strings.Contains(ir, "plain") {
				t.Errorf("%s is not inlined, or keeps its name:\n%s", task, ir)
			}
		}
		s := load(t, clang, write(t, "marked.c", []byte("__attribute__((optnone)) "+source)))
		if ir := look(t, s, "Ir").Text; !strings.Contains(ir, "optnone") {
			t.Errorf("the programmer's optnone is gone:\n%s", ir)
		}
	})
}

func TestAnEditedFileIsReadAgain(t *testing.T) {
	e, file := engine(t, Options{}), write(t, "a.c", []byte("int f(void) { return 1; }"))
	before := must(e.Load(t.Context(), env.Start{Task: file}))
	if err := os.WriteFile(file, []byte("int f(void) { return 2; }"), 0o644); err != nil {
		t.Fatal(err)
	}
	if must(e.Load(t.Context(), env.Start{Task: file})).Hash() == before.Hash() {
		t.Error("the second episode has the old program")
	}
}

func TestBadBitcodeIsAnInputError(t *testing.T) {
	circular := write(t, "circular.ll", []byte("define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %b\n}\n"))
	invalid := output(t, llvmtest.Tool(t, llvmtest.Clang(t), "llvm-as"), "-disable-verify", circular, "-o", "-")
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		s := load(t, clang, "builtin-v0/crc")
		good := look(t, s, "Bitcode").Bytes
		for name, content := range map[string][]byte{
			"empty.bc":   nil,
			"cut.bc":     good[:len(good)/8*4],
			"spoiled.bc": slices.Concat(good[:400], bytes.Repeat([]byte{0xff}, 400), good[800:]),
			"invalid.bc": invalid,
		} {
			_, err := s.engine.Load(t.Context(), env.Start{Task: write(t, name, content)})
			if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if after(t, s, "-sroa").Hash() == s.Hash() {
			t.Error("the episode that was running does not go on")
		}
	})
}

func TestBitcodeGoesOnlyToLaterVersions(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, writer *toolchain.Clang) {
		file := write(t, "a.bc", look(t, load(t, writer, "builtin-v0/crc"), "Bitcode").Bytes)
		llvmtest.Each(t, func(t *testing.T, reader *toolchain.Clang) {
			_, err := engine(t, Options{Clang: reader.Path}).Load(t.Context(), env.Start{Task: file})
			if refused := errors.Is(err, fault.ErrInput) && strings.Contains(err.Error(), "newer"); refused != (writer.Major > reader.Major) || !refused && err != nil {
				t.Errorf("LLVM %d reads %d's bitcode: %v", reader.Major, writer.Major, err)
			}
		})
	})
}

func TestUnknownNamesAreInputErrors(t *testing.T) {
	s := load(t, llvmtest.Clang(t), "builtin-v0/crc")
	_, passErr := s.Apply(t.Context(), target.Move{Name: "mem2regs"})
	_, spaceErr := s.Observe(t.Context(), "autophase")
	for want, err := range map[string]error{`"-mem2reg"`: passErr, `"Autophase"`: spaceErr} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v does not suggest %s", err, want)
		}
	}
}

func TestFlagsReachTheCompilerOnce(t *testing.T) {
	header := write(t, "once.h", []byte("int f(int x) { return x * FACTOR; }"))
	e := engine(t, Options{Flags: []string{"--target=thumbv7em-none-eabi", "-DFACTOR=3", "-include", header}})
	s := must(e.Load(t.Context(), env.Start{Task: write(t, "100% empty.c", nil)}))
	if ir, size := look(t, s, "Ir").Text, look(t, s, "ObjectTextSizeOz").Scalar; !strings.Contains(ir, "thumbv7em") || size == 0 {
		t.Errorf("%v bytes for\n%s", size, ir)
	}
	if again, err := e.Load(t.Context(), env.Start{Task: s.Program()}); err != nil || again.Program() != s.Program() {
		t.Errorf("%s does not load again: %v", s.Program(), err)
	}
}

func TestGeneratedProgramsLoad(t *testing.T) {
	for _, task := range []string{"generator://csmith-v0/2", "generator://llvm-stress-v0/2"} {
		first := load(t, llvmtest.Clang(t), task)
		if s := after(t, first, "-sroa", "-instcombine"); s.summary.instructions >= first.summary.instructions || look(t, s, "Programl").Graph == nil {
			t.Errorf("%s goes from %d instructions to %d", task, first.summary.instructions, s.summary.instructions)
		}
	}
}

func TestReducedMiscompilesStayBanned(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for program, names := range map[string][]string{
			"builtin-v0/vm":   {"-instcombine", "-attributor", "-dse"},
			"builtin-v0/json": {"-attributor", "-newgvn"},
		} {
			if err := after(t, load(t, clang, program), names...).CheckBehaviour(t.Context()); err != nil {
				t.Errorf("%s after %v: %v", program, names, err)
			}
		}
	})
}
