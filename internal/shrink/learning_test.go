package shrink

import (
	"bytes"
	"context"
	"testing"

	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/record"
)

func TestRecordingChangesNoResult(t *testing.T) {
	o := builtin(t, llvmtest.Clang(t), "queens")
	o.Evals = 12
	plain := shrunk(t, o)
	o.Record = &record.Run{Command: "optimize"}
	recorded := shrunk(t, o)
	if !bytes.Equal(plain.Object, recorded.Object) || plain.Found.Evals != recorded.Found.Evals {
		t.Errorf("%v in %d evaluations, and recorded %v in %d", plain.Moves, plain.Found.Evals, recorded.Moves, recorded.Found.Evals)
	}
	if plain.Recorded != (record.Saved{}) || recorded.Recorded.Episodes < plain.Found.Evals/2 || recorded.Recorded.Warning != "" {
		t.Errorf("saved %+v unasked, and %+v when asked", plain.Recorded, recorded.Recorded)
	}
}

func TestAnInterruptedSearchIsRecorded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := builtin(t, llvmtest.Clang(t), "queens")
	o.Evals, o.Record = 1000, &record.Run{Command: "optimize"}
	o.Progress = func(p Progress) {
		if p.Evals >= 5 {
			cancel()
		}
	}
	out, err := Run(ctx, o)
	if err != nil || !out.Disturbed || out.Recorded.Episodes == 0 {
		t.Fatalf("%v: %+v", err, out)
	}
}
