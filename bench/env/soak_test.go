package main

import (
	"os"
	"testing"

	"github.com/burnish-rl/burnish"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
)

func TestMain(m *testing.M) {
	burnish.WorkerMain()
	os.Exit(m.Run())
}

func TestShortSoak(t *testing.T) {
	t.Setenv("BURNISH_HOME", t.TempDir())
	k, leaked, err := runSoak(t.Context(), settings{clang: llvmtest.Clang(t), count: 1500}, "builtin-v0/crc", func(*soak) {})
	if err != nil {
		t.Fatal(err)
	}
	if k.kills == 0 || k.failed > 0 || len(k.lost) > 0 || len(leaked) > 0 {
		t.Errorf("after %d kills, %d moves failed; the episodes lost are %v, and the processes left %v", k.kills, k.failed, k.lost, leaked)
	}
}
