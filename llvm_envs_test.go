package burnish_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/env"
)

func makeLLVMEnv(t *testing.T, name string, options env.Options) env.Env {
	t.Helper()
	e, err := burnish.Make(t.Context(), name, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func TestLLVMEnvsHaveCompilerGymsDefaults(t *testing.T) {
	for name, want := range map[string]string{
		"llvm-v0": "/", "llvm-ic-v0": "/IrInstructionCountOz", "llvm-codesize-v0": "/ObjectTextSizeOz",
		"llvm-autophase-ic-v0": "Autophase/IrInstructionCountOz", "llvm-autophase-codesize-v0": "Autophase/ObjectTextSizeOz",
		"llvm-ir-ic-v0": "Ir/IrInstructionCountOz", "llvm-ir-codesize-v0": "Ir/ObjectTextSizeOz",
	} {
		spec := makeLLVMEnv(t, name, env.Options{"clang": "is-not-looked-for-yet"}).Spec()
		if got := spec.Observation.Name + "/" + spec.Reward.Name; got != want || spec.Action.N != 124 {
			t.Errorf("%s has %s and %d actions", name, got, spec.Action.N)
		}
	}
	for option, value := range map[string]string{"reward": "Size", "pass-limit": "soon", "flags": "'-DX", "runs": "0"} {
		if _, err := burnish.Make(t.Context(), "llvm-v0", env.Options{option: value}); !errors.Is(err, burnish.ErrInput) || !strings.Contains(err.Error(), option) {
			t.Errorf("%s=%s: %v", option, value, err)
		}
	}
}

func TestAnLLVMEpisodeIsSavedAndValidated(t *testing.T) {
	ctx := t.Context()
	e := env.MapReward(makeLLVMEnv(t, "llvm-autophase-ic-v0", nil), env.Reward{Name: "doubled"}, func(r float64) float64 { return 2 * r })
	file := filepath.Join(t.TempDir(), "out.bc")
	if err := burnish.WriteBitcode(ctx, e, file); !errors.Is(err, env.ErrNoEpisode) {
		t.Errorf("before a reset: %v", err)
	}
	_, err := e.Reset(ctx, env.Start{Task: "builtin-v0/crc"})
	if err != nil {
		t.Fatal(err)
	}
	step, err := e.Step(ctx, env.Action{Index: slices.Index(e.Spec().Action.Labels, "-sroa")})
	saved, saveErr := burnish.SaveLLVMState(ctx, e)
	if err := errors.Join(err, saveErr, burnish.WriteBitcode(ctx, e, file)); err != nil || *saved.Reward != step.Reward/2 {
		t.Fatalf("%+v: %v", saved, err)
	}

	other := makeLLVMEnv(t, "llvm-ic-v0", nil)
	for line, valid := range map[string]bool{saved.CommandLine: true, "opt -sroa -die input.bc -o output.bc": true, "opt -dce input.bc -o output.bc": false} {
		saved.CommandLine = line
		v, err := burnish.ValidateLLVMState(ctx, other, saved)
		if err != nil || !v.RewardChecked || !v.BehaviourChecked || v.BehaviourErr != nil || (v.Err() == nil) != valid {
			t.Errorf("%s: %+v, %v", line, v, err)
		}
	}
	saved.CommandLine = "opt -srao input.bc -o output.bc"
	if _, err := burnish.ValidateLLVMState(ctx, other, saved); !errors.Is(err, burnish.ErrInput) {
		t.Errorf("an unknown pass: %v", err)
	}
	if again, err := e.Reset(ctx, env.Start{Task: file}); err != nil || again.Observation.Ints[51] == 0 {
		t.Errorf("an episode from the written bitcode: %v", err)
	}
	if err := burnish.WriteBitcode(ctx, e, file); !errors.Is(err, burnish.ErrInput) {
		t.Errorf("writing over the episode's input: %v", err)
	}
}

func TestValidationRunsTheProgram(t *testing.T) {
	// This is the one way for a program to ask whether it has been optimized.
	const source = `int printf(const char *, ...); int main(void) { int n = 1; printf("%d\n", __builtin_constant_p(n)); }`
	file := filepath.Join(t.TempDir(), "nosy.c")
	if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	e := makeLLVMEnv(t, "llvm-v0", env.Options{"runnable": "true"})
	v, err := burnish.ValidateLLVMState(t.Context(), e, burnish.LLVMState{Benchmark: file, CommandLine: "-mem2reg -lower-constant-intrinsics"})
	if err != nil || v.RewardChecked || !strings.Contains(fmt.Sprint(v.BehaviourErr), `is "1", and was "0"`) {
		t.Errorf("%+v, %v", v, err)
	}
}
