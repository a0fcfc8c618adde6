package home

import (
	"path/filepath"
	"testing"
)

func TestEnvMovesBothFolders(t *testing.T) {
	root := t.TempDir()
	t.Setenv(Env, root)
	for want, find := range map[string]func() (string, error){"cache": Cache, "data": Data} {
		if got, err := find(); err != nil || got != filepath.Join(root, want) {
			t.Errorf("the %s folder is %q, %v", want, got, err)
		}
	}
}
