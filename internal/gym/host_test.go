//go:build unix

package gym

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/env"
)

// The actions of Trouble-v0.
const (
	harmless = iota
	raise
	hang
	crash
	exit
	nanObservation
	wrongShape
	oldResult
	nanReward
)

func wantGone(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		// An orphan stays a zombie where the first process reaps none.
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) != nil || bytes.Contains(status, []byte(") Z ")) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("process %d is still there", pid)
		}
	}
}

func TestAFailureCostsOneEpisode(t *testing.T) {
	usePython(t)
	e := made(t, trouble, nil)
	if e.Spec().Deterministic {
		t.Error("it is registered as nondeterministic")
	}
	const seed = 1 << 40 // more than NumPy's global generator takes
	first := reset(t, e, seed)
	for _, c := range []struct {
		action int
		want   string
	}{
		{raise, "fixtures.py:"}, {raise, "'no such joint'"}, {exit, "gave up"},
		{nanObservation, "the observation: element 1 is NaN"}, {nanReward, "the reward is NaN"},
		{wrongShape, "has the shape (3,), and its space (2,)"}, {oldResult, "step must return"},
		{crash, "last words"}, {hang, "raise the option time-limit"},
	} {
		step(t, e, env.Action{Index: harmless})
		if c.action == hang {
			e.(*instance).limit = 100 * time.Millisecond
		}
		_, err := e.Step(t.Context(), env.Action{Index: c.action})
		wantError(t, err, false, c.want)
		if _, err := e.Step(t.Context(), env.Action{}); !errors.Is(err, env.ErrNoEpisode) {
			t.Errorf("a step after %q gave %v", c.want, err)
		}
		e.(*instance).limit = 0
		if again := reset(t, e, seed); !slices.Equal(again.Observation.Floats, first.Observation.Floats) {
			t.Errorf("after %q the episode begins with %v, not %v", c.want, again.Observation, first.Observation)
		}
	}
	if other := reset(t, e, 2*seed); slices.Equal(other.Observation.Floats, first.Observation.Floats) {
		t.Error("the high bits of a seed are lost")
	}
}

func TestCopiesShareAProcessForEachCore(t *testing.T) {
	usePython(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var copies []env.Env
	var pids []int
	for range 4 {
		copies = append(copies, made(t, trouble, nil))
		pids = append(pids, int(reset(t, copies[len(copies)-1], 0).Info.Metrics["pid"]))
	}
	if pids[0] == pids[1] || !slices.Equal(pids[:2], pids[2:]) {
		t.Fatalf("the processes are %v", pids)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := copies[0].Step(ctx, env.Action{Index: hang}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	_, err := copies[2].Step(t.Context(), env.Action{})
	wantError(t, err, false, "the episode was lost with its Python process: context deadline exceeded")

	must(t, copies[1].Close())
	step(t, copies[3], env.Action{})
	must(t, copies[3].Close())
	wantGone(t, pids[1])
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	if os.Getenv("GYM_TEST_PARENT") != "" {
		usePython(t)
		e := made(t, trouble, env.Options{"helper": "true"})
		pids := reset(t, e, 0).Info.Metrics
		time.AfterFunc(200*time.Millisecond, func() { fmt.Println(int(pids["pid"]), int(pids["helper"])) })
		step(t, e, env.Action{Index: hang})
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Dir, _ = os.Getwd()
	usePython(t)
	parent.Env = append(os.Environ(), "GYM_TEST_PARENT=1")
	out, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	var worker, helper int
	_, err = fmt.Fscan(bufio.NewReader(out), &worker, &helper)
	must(t, errors.Join(err, parent.Process.Kill()))
	_ = parent.Wait() // it was killed
	wantGone(t, worker)
	wantGone(t, helper)
}
