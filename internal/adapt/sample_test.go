package adapt

import (
	"os"
	"testing"

	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/shipped"
)

// If the keys changed, inputs that a user's policy was trained on would pass for new ones in its test.
func TestAStoredLedgerStillKnowsItsInputs(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	dir, err := shipped.Dir(shipped.LLVM)
	check(t, err)
	check(t, os.CopyFS(dir, os.DirFS("../../testdata/formats/0.1.0/learned_inputs-v1")))
	l, err := readLedger(shipped.LLVM, true)
	check(t, err)
	for _, c := range []struct {
		path, digest  string
		trained, held bool
	}{
		{"/project/a.c", "edited", true, false}, {"/moved/a.c", "aa", true, false},
		{"/project/b.c", "edited", false, true}, {"/moved/b.c", "bb", false, true},
		{"/project/c.c", "cc", false, false},
	} {
		var r run
		r.Input, r.Digest = c.path, c.digest
		if in := (&input{keys: keysOf(r)}); has(l.Trained, in) != c.trained || has(l.Held, in) != c.held {
			t.Errorf("%+v is not so in %+v", c, l)
		}
	}
}
