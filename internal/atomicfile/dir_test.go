package atomicfile

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestAFolderOfMoreThanOneBatchArrivesWhole(t *testing.T) {
	staged, path := t.TempDir(), filepath.Join(t.TempDir(), "data")
	const files = syncBatch + 10
	for i := range files {
		if err := os.WriteFile(filepath.Join(staged, strconv.Itoa(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := ReplaceDir(staged, path); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadDir(path); len(got) != files {
		t.Errorf("%d of %d files arrived: %v", len(got), files, err)
	}
}
