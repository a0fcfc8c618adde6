//go:build unix

package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Serve("test", func(request []byte) []byte {
		fmt.Println("chatter on standard output")
		switch verb, path, _ := strings.Cut(string(request), " "); verb {
		case "crash":
			panic("last words")
		case "hold": // keeps a named pipe open for as long as this process lives
			_, _ = syscall.Open(path, syscall.O_WRONLY, 0)
			fallthrough
		case "hang":
			time.Sleep(time.Minute)
		case "delegate":
			_ = os.Unsetenv(kindEnv)
			_, _ = New(Spec{Kind: "test"}).Call(context.Background(), 0, []byte("hold "+path))
		}
		return request
	})
	os.Exit(m.Run())
}

func newWorker(t *testing.T) *Worker {
	t.Helper()
	w := New(Spec{Kind: "test"})
	t.Cleanup(w.Close)
	return w
}

func echo(t *testing.T, w *Worker, text string) {
	t.Helper()
	if got, err := w.Call(t.Context(), 0, []byte(text)); err != nil || !bytes.Equal(got, []byte(text)) {
		t.Errorf("%d bytes came back as %d: %v", len(text), len(got), err)
	}
}

func TestConcurrentCallsGetTheirOwnReplies(t *testing.T) {
	w := newWorker(t)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { echo(t, w, strings.Repeat(strconv.Itoa(i), i<<17)) })
	}
	group.Wait()
	if group, err := syscall.Getpgid(w.PID()); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the worker shares its parent's process group: %v", err)
	}
}

func TestCrashKeepsLastWordsButNoStack(t *testing.T) {
	w := newWorker(t)
	_, err := w.Call(t.Context(), 0, []byte("crash"))
	if !errors.Is(err, ErrCrashed) || !strings.Contains(err.Error(), "last words") || strings.Contains(err.Error(), ".go:") {
		t.Errorf("got %v", err)
	}
	echo(t, w, "again")
}

func TestHangIsEnded(t *testing.T) {
	w := newWorker(t)
	if _, err := w.Call(t.Context(), 50*time.Millisecond, []byte("hang")); !errors.Is(err, ErrHung) || w.PID() != 0 {
		t.Errorf("got %v, and process %d", err, w.PID())
	}
	echo(t, w, "again")
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	if _, err := w.Call(ctx, 0, []byte("hang")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	echo(t, w, "again")
	time.AfterFunc(50*time.Millisecond, w.Close)
	for range 2 {
		if _, err := w.Call(t.Context(), 0, []byte("hang")); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestWorkerDiesWithItsParentDuringACall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "alive")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	parent := newWorker(t)
	go func() { _, _ = parent.Call(t.Context(), 0, []byte("delegate "+path)) }()
	alive, err := os.Open(path) // returns once the parent's own worker is in its call
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll(alive)
	if pid := parent.PID(); pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Fatal("the parent is not running")
	}
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, alive)
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(20 * time.Second):
		t.Error("the worker outlives its parent")
	}
}

func TestWorkerThatForgotToServeStartsNoOther(t *testing.T) {
	t.Setenv(kindEnv, "other")
	if _, err := newWorker(t).Call(t.Context(), 0, nil); !errors.Is(err, errNoWorkerMain) {
		t.Errorf("got %v", err)
	}
}
