//go:build unix

package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/burnish-rl/burnish/internal/download"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/home"
)

var placeholder = "/build/" + strings.Repeat("placehold_", 24)

// member is an entry of a package. A link's content is its target. With a mode it is relocated.
type member struct {
	name, content string
	kind          byte
	mode          string
}

func file(name, content string) member { return member{name, content, tar.TypeReg, ""} }
func link(name, target string) member  { return member{name, target, tar.TypeSymlink, ""} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addTar(t *testing.T, archive *zip.Writer, name string, members ...member) {
	entry, err := archive.Create(name)
	must(t, err)
	compressed, err := zstd.NewWriter(entry)
	must(t, err)
	w := tar.NewWriter(compressed)
	for _, m := range members {
		if m.kind != tar.TypeReg {
			must(t, w.WriteHeader(&tar.Header{Name: m.name, Typeflag: m.kind, Linkname: m.content}))
			continue
		}
		must(t, w.WriteHeader(&tar.Header{Name: m.name, Mode: 0o4555, Size: int64(len(m.content))}))
		_, err := w.Write([]byte(m.content))
		must(t, err)
	}
	must(t, errors.Join(w.Close(), compressed.Close()))
}

// publish writes a package into a mirror's folder.
func publish(t *testing.T, mirror, name string, members ...member) pin {
	var paths []relocation
	for _, m := range members {
		if m.mode != "" {
			paths = append(paths, relocation{m.name, placeholder, m.mode})
		}
	}
	info, err := json.Marshal(map[string]any{"paths": paths})
	must(t, err)
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	addTar(t, archive, "pkg-"+name+".tar.zst", members...)
	addTar(t, archive, "info-"+name+".tar.zst", file("info/paths.json", string(info)))
	below := "noarch/" + name + ".conda"
	must(t, errors.Join(archive.Close(), os.MkdirAll(filepath.Join(mirror, "noarch"), 0o755), os.WriteFile(filepath.Join(mirror, below), data.Bytes(), 0o644)))
	return pin{download.File{URL: "unused:/" + below, Mirrored: below, SHA256: fmt.Sprintf("%x", sha256.Sum256(data.Bytes()))}, int64(data.Len())}
}

// newHome returns the folder of the installation.
func newHome(t *testing.T) string {
	t.Setenv(home.Env, t.TempDir())
	dir, err := prefix()
	must(t, err)
	return dir
}

func serve(t *testing.T, handler http.HandlerFunc) Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Options{Mirror: server.URL}
}

func TestManyAtOnceInstallOneRelocatedCopy(t *testing.T) {
	dir, mirror := newHome(t), t.TempDir()
	binary := "A\x00" + placeholder + "/lib:" + placeholder + "/x\x00B"
	packages := []pin{
		publish(t, mirror, "first", link("bin/clang", "clang-22"), link("lib64", "lib"), link("dangling", "nothing"), file("lib/old", "first")),
		publish(t, mirror, "second", member{"bin/clang-22", binary, tar.TypeReg, "binary"}, file("lib/old", "second"),
			member{"./bin/twin", "bin/clang-22", tar.TypeLink, ""}, member{"bin/a.cfg", "--sysroot=" + placeholder + "/s", tar.TypeReg, "text"}),
	}
	requests := make(chan string, 100)
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r.URL.Path
		http.FileServer(http.Dir(mirror)).ServeHTTP(w, r)
	})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if r, err := o.install(t.Context(), packages); err != nil || r.Clang != filepath.Join(dir, "bin/clang") {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
	if group.Wait(); len(requests) != len(packages) {
		t.Errorf("%d requests fetched %d packages", len(requests), len(packages))
	}
	relocated := "A\x00" + dir + "/lib:" + dir + "/x" + strings.Repeat("\x00", 2*(len(placeholder)-len(dir))) + "\x00B"
	for name, want := range map[string]string{"bin/clang": relocated, "bin/twin": relocated, "lib64/old": "second", "bin/a.cfg": "--sysroot=" + dir + "/s"} {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
		}
	}
	if info, err := os.Stat(Clang()); err != nil || info.Mode()&0o100 == 0 || info.Mode()&os.ModeSetuid != 0 {
		t.Errorf("clang is %v, %v", info, err)
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) != 2 {
		t.Errorf("the cache holds %v, and not only the folder and its lock", left)
	}

	must(t, os.Remove(filepath.Join(dir, "bin/clang-22")))
	if r, err := (Options{Mirror: mirror}).install(t.Context(), packages); err != nil || r.Cached || Clang() == "" {
		t.Errorf("repairing it gave %+v, %v", r, err)
	}
}

func TestADownloadGoesOnWhereItStopped(t *testing.T) {
	for _, c := range []struct {
		name    string
		arrived func(whole []byte) []byte
		ranged  bool
		want    []string
	}{
		{"a good beginning", func(whole []byte) []byte { return whole[:100] }, true, []string{"bytes=100-"}},
		{"a server without ranges", func(whole []byte) []byte { return whole[:100] }, false, []string{"bytes=100-"}},
		{"a wrong beginning", func([]byte) []byte { return []byte("<html>") }, true, []string{"bytes=6-", ""}},
		{"too much", func([]byte) []byte { return make([]byte, 5000) }, true, []string{"bytes=5000-", ""}},
	} {
		newHome(t)
		mirror := t.TempDir()
		packages := []pin{publish(t, mirror, "first", file("a", "a")), publish(t, mirror, "second", file("bin/clang", "b"))}
		whole, err := os.ReadFile(filepath.Join(mirror, packages[1].Mirrored))
		must(t, err)
		_, err = serve(t, func(w http.ResponseWriter, r *http.Request) {
			if path.Base(r.URL.Path) == "first.conda" {
				http.ServeFile(w, r, filepath.Join(mirror, packages[0].Mirrored))
				return
			}
			w.Header().Set("Content-Length", "9999")
			_, _ = w.Write(c.arrived(whole))
		}).install(t.Context(), packages)
		if err == nil || !strings.Contains(err.Error(), "unexpected EOF") || Clang() != "" {
			t.Fatalf("%s: got %v, and the clang %q", c.name, err, Clang())
		}
		var asked []string
		_, err = serve(t, func(w http.ResponseWriter, r *http.Request) {
			if asked = append(asked, r.Header.Get("Range")); !c.ranged {
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(whole))
		}).install(t.Context(), packages)
		if err != nil || !slices.Equal(asked, c.want) || Clang() == "" {
			t.Errorf("%s: got %v after asking for %q, want %q", c.name, err, asked, c.want)
		}
	}
}

func TestABadPackageInstallsNothing(t *testing.T) {
	outside := t.TempDir()
	for _, c := range []struct {
		want    string
		members []member
	}{
		{"leads out", []member{file("../escaped", "")}},
		{"leads out", []member{link("door", outside), file("door/escaped", "")}},
		{"escapes", []member{link("here", "."), link("here/up", ".."), file("up/escaped", "")}},
		{"escapes", []member{{"twin", "../.burnish-lock", tar.TypeLink, ""}}},
		{"no file, folder or link", []member{{"pipe", "", tar.TypeFifo, ""}}},
		{"but the published file has", nil},
	} {
		dir, mirror := newHome(t), t.TempDir()
		p := publish(t, mirror, "bad", append(c.members, file("bin/clang", ""))...)
		if c.members == nil {
			publish(t, mirror, "bad", file("bin/clang", "swapped"))
		}
		t.Setenv(MirrorEnv, mirror)
		_, err := Options{}.install(t.Context(), []pin{p})
		escaped, _ := os.ReadDir(outside)
		if _, absent := os.Stat(dir); err == nil || !strings.Contains(err.Error(), c.want) || absent == nil || len(escaped) > 0 {
			t.Errorf("got %v, want %s; the folder: %v; outside: %v", err, c.want, absent, escaped)
		}
	}
	if _, err := (relocation{Placeholder: "/p", Mode: "binary"}).apply([]byte("/p\x00"), "/longer"); err == nil {
		t.Error("a folder that does not fit in a binary gave no error")
	}
}

func TestPins(t *testing.T) {
	packages, err := pinned("linux-amd64")
	must(t, err)
	var all string
	for _, p := range packages {
		all += p.Mirrored
		if line := p.SHA256 + " " + p.Mirrored; p.size <= 0 || !regexp.MustCompile(`^[0-9a-f]{64} (linux-64|noarch)/[^/]+\.conda$`).MatchString(line) {
			t.Errorf("%q of %d bytes is no pin", line, p.size)
		}
	}
	for _, name := range []string{"clang", "clangxx", "llvm-tools", "lld"} {
		if !strings.Contains(all, "/"+name+"-"+Version+"-") {
			t.Errorf("%s %s is not pinned", name, Version)
		}
	}
	if _, err := pinned("plan9-386"); !errors.Is(err, fault.ErrInput) {
		t.Errorf("another platform gave %v", err)
	}
}
