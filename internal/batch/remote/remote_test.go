package remote

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func TestAWorkerSpellsOnlyWhatShapesTheCode(t *testing.T) {
	for flags, want := range map[string]string{
		"-Iinc -D SECRET=1 -Wall -std=c11 -x c --sysroot=/opt/arm -ffile-prefix-map=/a=. -Oz":       "-Oz",
		"-target thumbv7em-none-eabi -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -ffunction-sections":  "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -ffunction-sections",
		"-fno-builtin-memcpy -ffixed-r9 -mno-red-zone -mllvm=-inline-threshold=5 -g3 -meabi gnu":    "-fno-builtin-memcpy -ffixed-r9 -mno-red-zone -mllvm -inline-threshold=5 -g3 -meabi gnu",
		"-Xclang -include -Xclang pch.h -mllvm -enable-machine-outliner=never -march=rv32imc_zicsr": "-mllvm -enable-machine-outliner=never -march=rv32imc_zicsr",
		"-Wa,-mimplicit-it=thumb -Wa,--noexecstack --param=min-pagesize=0 -fgnuc-version=9":         "-Wa,-mimplicit-it=thumb -Wa,--noexecstack --param min-pagesize=0",
	} {
		options, err := Options(strings.Fields(flags))
		spelled, spellErr := spell(options)
		if got := strings.Join(spelled, " "); err != nil || spellErr != nil || got != want {
			t.Errorf("%s: got %q, %v, %v", flags, got, err, spellErr)
		}
	}
	for _, flags := range []string{
		"-fplugin=a.so", "-fpass-plugin=a.so", "-Xclang -load", "-B/opt/bin", "@more", "--config=a.cfg", "-mllvm -info-output-file=a",
		"-fno-integrated-as", "-Wa,-I.", "-Wa,-mimplicit-it=thumb,-I.", "-march=native", "-fprofile-use=a", "-fropi", "-mthread-model single", "--target=nvptx64", "-fstack-usage",
	} {
		if _, err := Options(strings.Fields(flags)); err == nil {
			t.Errorf("%s would be sent", flags)
		}
	}
}

func TestAWorkerRefusesATaskBeforeItRunsAnything(t *testing.T) {
	absent := &toolchain.Clang{Path: "no such compiler"}
	for task, want := range map[string]string{
		`{"options": [{"name": "-fplugin", "value": "a.so"}]}`:     "takes no -fplugin=a.so",
		`{"options": [{"name": "-fplugin=a.so"}]}`:                 "takes no -fplugin=a.so",
		`{"options": [{"name": "-mcpu", "value": "../a"}]}`:        "takes no -mcpu=../a",
		`{"options": [{"name": "-mcpu", "value": "a\n-B."}]}`:      "takes no -mcpu=a",
		`{"options": [{"name": "-meabi", "value": "@more"}]}`:      "takes no -meabi @more",
		`{"options": [{"name": "-mllvm"}]}`:                        "takes no -mllvm",
		`{"options": [{"name": "-mllvm", "value": "-load=1"}]}`:    "takes no -mllvm -load=1",
		`{"options": [{"name": "-Oz", "value": "-fplugin=a.so"}]}`: "takes no -Oz",
		`{"check": "true"}`: `unknown field "check"`,
		`{}`:                "lacks its bitcode",
	} {
		_, err := searchObject(t.Context(), absent, cluster.Job{Input: json.RawMessage(task)})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", task, err, want)
		}
	}
	for task, want := range map[string]string{
		`{"model": "zoo:bert", "custom_ops": ["a.so"]}`:  "unknown field",
		`{"model": "../model.onnx"}`:                     "did not come with it",
		`{"model": "zoo:bert", "rules": ["mine.rules"]}`: "did not come with it",
		`{"model": "zoo:bert", "threads": 100000}`:       "100000 threads",
	} {
		_, err := searchModel(t.Context(), cluster.Job{Dir: t.TempDir(), Input: json.RawMessage(task)})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", task, err, want)
		}
	}
}
