package experiment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/burnish-rl/burnish/internal/tasks"
)

// A kill may come at any moment, and the next run takes the snapshots that it finds for a whole teacher.
func TestATeacherAppearsOnlyWhenItIsTrained(t *testing.T) {
	g := Graded{Teacher: filepath.Join(t.TempDir(), "teacher"), TeacherSteps: 64}
	g.Setup, g.Threads = Setup{Entries: tasks.Entries(), Env: "CartPole-v1"}, 1
	reached := 0
	g.Stage = func(string, int, string) func(int, float64) {
		return func(done int, _ float64) {
			reached = done
			if early, _ := snapshotsIn(g.Teacher); early != nil {
				t.Errorf("at step %d the folder has %q", done, early)
			}
		}
	}
	st, err := g.open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer st.first.Close()
	paths, err := g.snapshots(t.Context(), st)
	if left, _ := os.ReadDir(g.Teacher); err != nil || reached < 64 || len(paths) == 0 || len(left) != len(paths) {
		t.Errorf("after step %d the folder has %d entries and %d snapshots (%v)", reached, len(left), len(paths), err)
	}
}
