package record

import (
	"os"
	"path/filepath"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/words"
)

// KeepOutput refuses to replace a dataset or a CSV file, unless the user asked for that.
// A damaged dataset counts too, since most of its episodes may be whole.
func KeepOutput(path string, overwrite bool) error {
	if overwrite || path == "" {
		return nil
	}
	const advice = "or add --overwrite to replace it"
	if old, err := episode.Open(path); err == nil {
		w, err := episode.Create(path, old.Header)
		if err != nil {
			return err // which --overwrite would not change
		}
		w.Abort()
		return fault.Inputf("%s: holds a dataset of %s; choose another folder, %s", path, words.Count(old.Len(), "episode"), advice)
	}
	isFile := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular()
	}
	data := filepath.Clean(path)
	if filepath.Base(data) != "data" || !isFile(filepath.Join(data, "metadata.json")) {
		data = filepath.Join(data, "data")
	}
	switch {
	case isFile(filepath.Join(data, "metadata.json")):
		return fault.Inputf("%s: holds a dataset that cannot be read; choose another folder, %s", path, advice)
	case IsCSV(path) && isFile(path):
		return fault.Inputf("%s: exists; choose another name, %s", path, advice)
	}
	return nil
}
