package shrink

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/size"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/search"
)

func TestEveryMachineShrinksAndRebuilds(t *testing.T) {
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for machine, flags := range machines {
			t.Run(machine, func(t *testing.T) {
				t.Parallel()
				o := source(t, clang, "lib.c", library, flags...)
				got, plain := shrunk(t, o), byClang(t, o)
				if !got.Improved || got.Notes != nil || got.After.Machine != machine {
					t.Fatalf("no gain on %s: %s %q", got.After.Machine, got.Reason, got.Notes)
				}
				if before, after := parsed(t, plain).Bytes(), parsed(t, got.Object).Bytes(); got.Before.Bytes != before || got.After.Bytes != after || after >= before {
					t.Errorf("it reports %d to %d, and the objects have %d and %d", got.Before.Bytes, got.After.Bytes, before, after)
				}
				if again, _, err := Rebuild(t.Context(), o.Options, got.Moves, got.Fingerprint); err != nil || !bytes.Equal(again, got.Object) {
					t.Errorf("the recipe gives another object: %v", err)
				}
				if empty := shrunk(t, replaying(o)); empty.Improved || !bytes.Equal(empty.Object, plain) {
					t.Error("the empty recipe does not give clang's object")
				}
			})
		}
	})
}

// vm has the computed goto that a cloned module loses, unwind has setjmp, and the others are C++.
func TestProgramsBehaveTheSame(t *testing.T) {
	check := func(t *testing.T, clang *toolchain.Clang, name string, flags ...string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := builtin(t, clang, name, append(flags, "-fPIE")...)
			got := shrunk(t, o)
			if !got.Improved || got.Notes != nil {
				t.Fatalf("no gain: %s %q", got.Reason, got.Notes)
			}
			if want, have := output(t, byClang(t, o)), output(t, got.Object); want != have {
				t.Errorf("it prints %q, not %q, after %v", have, want, got.Moves)
			}
			if again, _, err := Rebuild(t.Context(), o.Options, got.Moves, got.Fingerprint); err != nil || !bytes.Equal(again, got.Object) {
				t.Errorf("the recipe gives another object: %v", err)
			}
		})
	}
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) { check(t, clang, "vm") })
	check(t, llvmtest.Clang(t), "unwind", "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-fcf-protection")
	check(t, llvmtest.Clang(t), "exceptions")
	check(t, llvmtest.Clang(t), "shapes", "-g")
}

func TestEvaluationsAndSeedFixTheResult(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library)
	o.Evals, o.Jobs = 40, 1
	first := shrunk(t, o)
	o.Jobs = 3
	if second := shrunk(t, o); !bytes.Equal(first.Object, second.Object) || !slices.Equal(first.Moves, second.Moves) {
		t.Errorf("one core found %v, and three %v", first.Moves, second.Moves)
	}
}

func TestWithoutLibLLVMTheDriversOptionsAreSearched(t *testing.T) {
	clang := *llvmtest.Clang(t)
	clang.Library = ""
	o := source(t, &clang, "lib.c", library, thumb...)
	o.Evals = 12
	got := shrunk(t, o)
	if !got.Improved || !got.DriverOnly || slices.Contains(got.Checks, "LLVM's verifier") {
		t.Fatalf("improved %v, driver only %v, checks %q", got.Improved, got.DriverOnly, got.Checks)
	}
	if again, _, err := Rebuild(t.Context(), o.Options, got.Moves, got.Fingerprint); err != nil || !bytes.Equal(again, got.Object) {
		t.Errorf("the recipe gives another object: %v", err)
	}
}

func TestTheOtherSearchesWorkOnThisTarget(t *testing.T) {
	for _, name := range search.Names() {
		o := source(t, llvmtest.Clang(t), "lib.c", library, thumb...)
		o.Search, o.Evals = name, 4
		if got := shrunk(t, o); !got.Improved {
			t.Errorf("%s found nothing: %s", name, got.Reason)
		}
	}
}

func TestAChangedSourceIsNoticedAndItsRecipeReused(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library)
	first := shrunk(t, o)
	changed := source(t, o.Clang, "lib.c", strings.ReplaceAll(library, "escape", "quote"))
	if _, _, err := Rebuild(t.Context(), changed.Options, first.Moves, first.Fingerprint); !errors.Is(err, ErrChanged) {
		t.Errorf("another source: %v", err)
	}
	stricter := o.Options
	stricter.Exclude = []string{"sort"}
	if _, _, err := Rebuild(t.Context(), stricter, first.Moves, first.Fingerprint); !errors.Is(err, ErrChanged) {
		t.Errorf("a new exclusion: %v", err)
	}
	changed = replaying(changed, "pass escape licm")
	changed.Moves = append(changed.Moves, first.Moves...)
	if got := shrunk(t, changed); !got.Improved || got.Skipped == 0 || got.Applied+got.Skipped != len(changed.Moves) {
		t.Errorf("improved %v, with %d moves applied and %d skipped", got.Improved, got.Applied, got.Skipped)
	}
}

func TestBadInput(t *testing.T) {
	clang := llvmtest.Clang(t)
	good := source(t, clang, "lib.c", library)
	excluding := good
	excluding.Exclude = []string{"a["}
	for want, o := range map[string]Options{
		"bad.c:1:9: error: expected expression": source(t, clang, "bad.c", "int x = ;"),
		"cut.bc":                                source(t, clang, "cut.bc", "BC\xc0\xde\x35\x14"),
		`unknown pass "lcim"`:                   replaying(good, "pass number lcim"),
		`unknown pass "strip"`:                  replaying(good, "pass strip"),
		`there is no move "enable-ipra"`:        replaying(good, "enable-ipra on"),
		`unknown inline "maybe"`:                replaying(good, "inline digit maybe"),
		`the pattern "a["`:                      excluding,
	} {
		if _, err := Run(t.Context(), o); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInstrumentedBuildsStayClangs(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library, "-fsanitize=address")
	if got := shrunk(t, o); got.Improved || !strings.Contains(got.Reason, "-fsanitize=address") || !bytes.Equal(got.Object, byClang(t, o)) {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
}

func TestAnInterruptionKeepsTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := source(t, llvmtest.Clang(t), "lib.c", library, thumb...)
	o.Evals, o.Progress = 100000, func(p Progress) {
		if p.Ratio < 1 {
			cancel()
		}
	}
	got, err := Run(ctx, o)
	if err != nil || !got.Improved || !got.Disturbed || got.Found.Stop != search.Interrupted {
		t.Fatalf("%+v, %v", got, err)
	}
}

// workers lists this process's children that run the test binary.
func workers() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	self, _ := os.Executable()
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if program, _ := os.Readlink("/proc/" + child + "/exe"); program == self {
				pid, _ := strconv.Atoi(child)
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func TestLostWorkersAreReplaced(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library)
	killed := 0
	o.Evals, o.Progress = 40, func(p Progress) {
		for _, pid := range workers() {
			if worker, err := os.FindProcess(pid); err == nil && p.Stage == "searching" && worker.Signal(syscall.SIGKILL) == nil {
				killed++
			}
		}
	}
	got := shrunk(t, o)
	if killed == 0 {
		t.Skip("this system does not list a process's children")
	}
	if !got.Improved || workers() != nil {
		t.Errorf("after %d kills: improved %v (%s), and %v are left", killed, got.Improved, got.Reason, workers())
	}
}

func TestTheCheckHasTheLastWord(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library)
	plain := byClang(t, o)
	o.Check = func(_ context.Context, object []byte) error {
		if !bytes.Equal(object, plain) {
			return errors.New("wrong checksum")
		}
		return nil
	}
	if got := shrunk(t, o); got.Improved || !bytes.Equal(got.Object, plain) || !strings.Contains(got.Reason, "wrong checksum") {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
	o.Check = func(context.Context, []byte) error { return errors.New("no board") }
	if _, err := Run(t.Context(), o); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a check that always fails: %v", err)
	}
}

func TestNoStackGrowth(t *testing.T) {
	o := source(t, llvmtest.Clang(t), "lib.c", library)
	free := shrunk(t, o)
	if free.After.StackGrowth == 0 || free.After.StackGrowth > size.DefaultStackGrowth {
		t.Fatalf("the stack grows by %d bytes, so this file tests no limit", free.After.StackGrowth)
	}
	o.StackGrowth = size.NoStackGrowth
	if got := shrunk(t, o); !got.Improved || got.After.StackGrowth != 0 {
		t.Errorf("improved %v, with %d bytes more stack", got.Improved, got.After.StackGrowth)
	}
	o.Locked, o.Moves = true, free.Moves
	if got := shrunk(t, o); got.Improved || !strings.Contains(got.Reason, "the stack below "+free.After.GrowthAt) {
		t.Errorf("improved %v, because %q", got.Improved, got.Reason)
	}
}
