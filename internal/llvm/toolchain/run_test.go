//go:build unix

package toolchain_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

func shell(script string) toolchain.Command {
	return toolchain.Command{Path: "sh", Args: []string{"-c", script}}
}

func TestRunPassesInputFolderAndEnvironment(t *testing.T) {
	c := shell(`cat; ls; echo "$WORD" >&2`)
	c.Stdin, c.Dir, c.Env = []byte("in "), t.TempDir(), []string{"WORD=a b"}
	write(t, filepath.Join(c.Dir, "file"), "")
	if out, err := toolchain.Run(t.Context(), c); err != nil || string(out.Stdout) != "in file\n" || string(out.Stderr) != "a b\n" {
		t.Errorf("got %q, %v", out, err)
	}
	// clang takes the folder for debug information from PWD.
	c.Path, c.Args = "printenv", []string{"PWD"}
	if out, err := toolchain.Run(t.Context(), c); err != nil || string(out.Stdout) != c.Dir+"\n" {
		t.Errorf("PWD is %q, %v", out.Stdout, err)
	}
}

func TestFailuresSayWhy(t *testing.T) {
	for script, want := range map[string]struct {
		status int
		text   string
	}{
		"echo why >&2; exit 3": {3, "why"},
		"exit 4":               {4, "sh ended with status 4"},
		"kill -TERM $$":        {-1, "sh was ended by a signal: terminated"},
	} {
		_, err := toolchain.Run(t.Context(), shell(script))
		if exit, ok := errors.AsType[*toolchain.ExitError](err); !ok || exit.Status != want.status || exit.Error() != want.text {
			t.Errorf("%s: got %#v, want %v", script, err, want)
		}
	}
}

func TestTheTimeLimit(t *testing.T) {
	c := shell("sleep 600")
	c.Limit = 50 * time.Millisecond
	if _, err := toolchain.Run(t.Context(), c); !errors.Is(err, toolchain.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingEndsTheChildrenToo(t *testing.T) {
	// The pipe reads its end only when the child that holds it has gone.
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, ended := errors.New("enough"), make(chan error)
	go func() {
		c := shell(`sleep 600 >"$FIFO" & wait`)
		c.Env = []string{"FIFO=" + fifo}
		_, err := toolchain.Run(ctx, c)
		ended <- err
	}()
	pipe, err := os.Open(fifo)
	must(t, err)
	defer func() { _ = pipe.Close() }()
	cancel(cause)
	if err := <-ended; !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := pipe.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the child still runs")
	}
}

// A compiler cache starts its server in this way.
func TestAChildLeftRunningIsNoFailure(t *testing.T) {
	out, err := toolchain.Run(t.Context(), shell("sleep 600 & echo $!"))
	if pid, _ := strconv.Atoi(strings.TrimSpace(string(out.Stdout))); pid > 0 {
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	must(t, err)
}

func TestTheMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux limits memory")
	}
	// Input arrives after the limit is in force, and the memory is never touched.
	path := filepath.Join(t.TempDir(), "allocate")
	cc(t, path, `#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
	while (getchar() != EOF) {}
	for (long left = atol(argv[1]); left > 0; left -= 1 << 28)
		if (!malloc(1 << 28)) return 1;
}`)
	for bytes, fits := range map[int64]bool{toolchain.MemoryLimit / 8: true, toolchain.MemoryLimit + 1: false} {
		_, err := toolchain.Run(t.Context(), toolchain.Command{Path: path, Args: []string{strconv.FormatInt(bytes, 10)}, Stdin: []byte("x"), Limit: time.Minute})
		if (err == nil) != fits {
			t.Errorf("allocating %d bytes: %v", bytes, err)
		}
	}
}

func TestOutputIsBounded(t *testing.T) {
	_, err := toolchain.Run(t.Context(), toolchain.Command{Path: "yes", MaxOutput: 1 << 20})
	if err == nil || !strings.Contains(err.Error(), "printed more than") {
		t.Errorf("got %v", err)
	}
	c := shell("seq 100000; seq 99999 >&2")
	c.Tail = 13
	if out, err := toolchain.Run(t.Context(), c); err != nil || string(out.Stdout) != "99999\n100000\n" || string(out.Stderr) != "\n99998\n99999\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
