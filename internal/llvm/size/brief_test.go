package size

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/target"
)

func TestABriefTargetHoldsCandidatesToTheSameBaseline(t *testing.T) {
	// On Thumb clang outlines by itself. The C library's functions can stay undeclared.
	headers := t.TempDir()
	for _, name := range []string{"stdio.h", "string.h"} {
		if err := os.WriteFile(filepath.Join(headers, name), []byte("#include <stddef.h>\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	thumb := []string{"--target=thumbv7em-none-eabi", "-I" + headers, "-Wno-implicit-function-declaration"}
	for _, flags := range [][]string{{"-g"}, thumb} {
		full := open(t, llvmtest.Clang(t), "regex", flags...)
		options := full.Options
		options.Brief = true
		brief, err := Open(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = brief.Close() }()
		if brief.portraits.survey == nil {
			t.Errorf("%q: the pipeline's run was not shared", flags)
		}
		var seen [2][]any
		for i, opened := range []*Target{full, brief} {
			measure, err := opened.Baseline().Measure(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			graph, err := opened.Baseline().Observe(t.Context(), GraphObservation)
			if err != nil {
				t.Fatal(err)
			}
			// Its stack is traced when brief, and analysed otherwise.
			candidate := opened.state(recipe{}.with(append(opened.Baseline().Openings()[1], target.Move{Name: "outline", Arg: "on"})...))
			after, err := candidate.Measure(t.Context())
			if b := opened.builds[candidate.Hash()]; err != nil || (b.analysis == nil) != opened.Brief {
				t.Fatalf("%q, brief %v: %v, or the wrong number of compiles", flags, opened.Brief, err)
			}
			seen[i] = []any{[]int{measure.Stack, after.Stack, after.StackGrowth}, opened.rules.depths, opened.rules.entries, graph}
		}
		if !reflect.DeepEqual(seen[0], seen[1]) {
			t.Errorf("%q: the stack or the observation differs: %v, and when brief %v", flags, seen[0][:3], seen[1][:3])
		}
	}
}
