package version

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

const samples = "testdata/formats"

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	found, err := fs.Glob(repository, pattern)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// eachFile visits the files below a folder whose names are wanted, but for those of tools and builds.
func eachFile(t *testing.T, dir string, wanted func(name string) bool, visit func(name string, content []byte)) {
	t.Helper()
	err := fs.WalkDir(repository, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (name[0] == '.' || name == "build"):
			return fs.SkipDir
		case entry.IsDir() || !wanted(name):
			return nil
		}
		content, err := fs.ReadFile(repository, name)
		visit(name, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryVersionOfEveryFormatHasASample(t *testing.T) {
	for format, newest := range Formats() {
		for n := 1; n <= newest; n++ {
			if name := fmt.Sprintf("%s-v%d", format, n); len(glob(t, samples+"/*/"+name+"/*")) == 0 {
				t.Errorf("there is no sample %s; %s/README.md says how to add one", name, samples)
			}
		}
	}
}

func TestNoSampleHasChanged(t *testing.T) {
	for _, release := range glob(t, samples+"/[0-9]*") {
		list := release + "/SHA256SUMS"
		text, err := fs.ReadFile(repository, list)
		if err != nil {
			t.Fatal(err)
		}
		sums := map[string]string{}
		for line := range strings.Lines(string(text)) {
			sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
			sums[path.Join(release, name)] = sum
		}
		eachFile(t, release, func(name string) bool { return name != list }, func(name string, content []byte) {
			if want, listed := sums[name]; !listed {
				t.Errorf("%s lacks %s", list, name)
			} else if want != fmt.Sprintf("%x", sha256.Sum256(content)) {
				t.Errorf("%s has changed, and the files that users hold have not; restore it", name)
			}
			delete(sums, name)
		})
		for name := range sums {
			t.Errorf("%s is gone; restore it", name)
		}
	}
}

// Each package opens its own samples, and checks their values.
func TestEverySampleIsOpenedByATest(t *testing.T) {
	var tests strings.Builder
	isTest := func(name string) bool {
		return strings.HasSuffix(name, "_test.go") || path.Ext(name) == ".txtar" || strings.HasPrefix(path.Base(name), "test_") && path.Ext(name) == ".py"
	}
	eachFile(t, ".", isTest, func(_ string, content []byte) { tests.Write(content) })
	for _, sample := range glob(t, samples+"/*/*-v*") {
		if !strings.Contains(tests.String(), path.Base(sample)) {
			t.Errorf("no test opens %s", sample)
		}
	}
}
