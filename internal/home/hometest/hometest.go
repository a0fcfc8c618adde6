// Package hometest keeps a package's tests out of the user's own folders.
package hometest

import (
	"os"
	"testing"

	"github.com/burnish-rl/burnish/internal/home"
)

// Main is a TestMain that gives the tests an empty BURNISH_HOME, and removes it
// afterwards. Each of the other variables is set to the same folder.
func Main(m *testing.M, others ...string) {
	dir, err := os.MkdirTemp("", "burnish-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, name := range append(others, home.Env) {
		if err := os.Setenv(name, dir); err != nil {
			panic(err)
		}
	}
	m.Run()
}
