package corpus

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/internal/home"
	"github.com/burnish-rl/burnish/internal/llvm/llvmtest"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

// member is an entry of an archive: a file and its content, or a link and its target.
type member struct {
	name, content string
	kind          byte
}

func file(name, content string) member { return member{name, content, tar.TypeReg} }

func archiveOf(t *testing.T, members ...member) []byte {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, m := range members {
		header, content := &tar.Header{Name: m.name, Typeflag: m.kind, Mode: 0o4777, Size: int64(len(m.content))}, m.content
		if m.kind != tar.TypeReg {
			header.Linkname, header.Size, content = m.content, 0, ""
		}
		must(t, w.WriteHeader(header))
		_, err := w.Write([]byte(content))
		must(t, err)
	}
	must(t, w.Close())
	return buffer.Bytes()
}

// standIn is a dataset of the catalogue with files of our own under its names, and their digests.
type standIn struct {
	*publication
	dir string
}

func newStandIn(t *testing.T, short string, manifest string, programs ...member) standIn {
	t.Setenv(home.Env, t.TempDir())
	s := standIn{named(short).store.(*publication), t.TempDir()}
	for i := range programs {
		programs[i].name = s.archive.root + "/" + programs[i].name
	}
	s.publish(t, &s.archive, archiveOf(t, programs...))
	if s.manifest.url != "" {
		s.publish(t, &s.manifest, []byte(manifest))
	}
	return s
}

func (s standIn) publish(t *testing.T, r *remote, content []byte) {
	compressor := map[string]string{".gz": "gzip", ".bz2": "bzip2"}[path.Ext(r.url)]
	out, err := toolchain.Run(t.Context(), toolchain.Command{Path: compressor, Stdin: content})
	must(t, err)
	tree(t, s.dir, path.Base(r.url), string(out.Stdout))
	r.sha256 = fmt.Sprintf("%x", sha256.Sum256(out.Stdout))
}

func serve(t *testing.T, handler http.Handler) DownloadOptions {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return DownloadOptions{Mirror: server.URL}
}

func (s standIn) files() http.Handler { return http.FileServer(http.Dir(s.dir)) }

func (s standIn) wantNothingKept(t *testing.T) {
	t.Helper()
	must(t, filepath.WalkDir(os.Getenv(home.Env), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() || s.dataset().Downloaded() {
			t.Errorf("%s was kept", path)
		}
		return err
	}))
}

func TestBitcodeOfAnOlderLLVMIsDownloadedOptimizedAndRun(t *testing.T) {
	old, err := toolchain.Find(t.Context(), "clang-14")
	must(t, err)
	source := tree(t, t.TempDir(), "q.c", `#include <stdio.h>
int main(int argc, char **argv) {
	int rounds, value;
	if (fscanf(fopen("_finfo_dataset", "r"), "%d", &rounds) + fscanf(fopen(argv[1], "r"), "%d", &value) != 2) return 1;
	fprintf(fopen("sorted_output.dat", "w"), "%d", value);
	fprintf(stdout, "%d round: ", rounds);
}`)
	data := string(compiled(t, old, opened(t, filepath.Join(source, "q.c"), "-fno-pic")))
	s := newStandIn(t, "cbench-v1", "jpeg-c\njpeg-d\nlame\nqsort\n", file("qsort.bc", data), file("lame.bc", data), file("jpeg-c.bc", data))
	s.publish(t, &s.data, archiveOf(t, file("runtime_data/automotive_qsort_data/1.dat", "11"), file("./runtime_data/automotive_qsort_data/3.dat", "33")))
	o := serve(t, s.files())
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if err := s.dataset().Download(t.Context(), o); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	// The default mirror is empty, so a second download would fail.
	must(t, named("cbench-v1").Download(t.Context(), DownloadOptions{}))

	var packages []string
	for _, p := range all(t, named("cbench-v1")) {
		packages = append(packages, strings.TrimPrefix(p.Package, "cbench-v1/"))
	}
	if !slices.Equal(packages, []string{"jpeg", "jpeg", "lame", "qsort"}) || opened(t, "cbench-v1/lame").Runnable() {
		t.Errorf("the packages are %q, or lame can run", packages)
	}
	llvmtest.Each(t, func(t *testing.T, clang *toolchain.Clang) {
		for name, want := range map[string]string{"benchmark://cbench-v1/qsort": "1 round: 11", "benchmark://cbench-v1/qsort?dataset=2": "1 round: 33"} {
			p := opened(t, name)
			optimized := tool(t, clang, "opt", compiled(t, clang, p), "-passes=default<O2>")
			if !p.Runnable() {
				t.Skip("cBench runs only on x86-64 Linux")
			}
			if got, err := execute(t, clang, p, optimized); err != nil || got != want || p.Name != name {
				t.Errorf("%s printed %q, %v", p.Name, got, err)
			}
		}
	})
	for name, want := range map[string]string{
		"qsrot": `the nearest is "qsort"`, "qsort?dataset=20": "from 0 to 19", "../programs/qsort": "has no program", "jpeg-d": "download the dataset again",
	} {
		_, err := Open("cbench-v1/" + name)
		wantInputError(t, err, want)
	}
}

func TestDatasetsOfSources(t *testing.T) {
	clang := llvmtest.Clang(t)
	for _, c := range []struct{ dataset, name, file, source, group, want string }{
		{"anghabench-v1", "repo/src/extr_a.c_f", "repo/src/extr_a.c_f.c", "int bool; f(p) char *p; { return g(p) + p; }", "/repo", "common"},
		{"chstone-v0", "blowfish", "blowfish/bf.c", "main() { return 0; }", "/blowfish", "@main"},
		{"clgen-v0", "k", "k.cl", "kernel void A(global float *a) { a[get_global_id(0)] = sqrt(a[0]); }", "", "nvptx64"},
		{"jotaibench-v0", "extr_f", "extr_f.c", "int f(void) { return 1; }", "", "@f"},
		{"poj104-v1", "3/14", "3/14.txt", "char s[MAX];\r\nmain()\r\n{ gets(s); cout << s; }", "/3", "@main"},
	} {
		s := newStandIn(t, c.dataset, c.name+"\n", file(c.file, c.source))
		must(t, s.dataset().Download(t.Context(), DownloadOptions{Mirror: s.dir}))
		if p := opened(t, c.dataset+"/"+c.name); !strings.Contains(text(t, clang, p), c.want) || p.Package != c.dataset+c.group {
			t.Errorf("%s lacks %s, or its package is not %s", p.Name, c.want, p.Package)
		}
	}
}

func TestAFailedDownloadKeepsNothing(t *testing.T) {
	s := newStandIn(t, "npb-v0", "1\n", file("1.bc", "BC"))
	ctx, cancel := context.WithCancel(t.Context())
	for _, c := range []struct {
		want   string
		answer http.HandlerFunc
	}{
		{"404 Not Found", http.NotFound},
		{"but the published file has " + s.archive.sha256, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>log in")) }},
		{"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") }},
		{"canceled", func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }},
	} {
		mux := http.NewServeMux()
		mux.Handle("/", s.files())
		mux.Handle("/"+path.Base(s.archive.url), c.answer)
		o := serve(t, mux)
		o.Mirror = strings.Replace(o.Mirror, "://", "://user:secret@", 1)
		if err := s.dataset().Download(ctx, o); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, c.want)
		}
		s.wantNothingKept(t)
	}
	wantInputError(t, s.dataset().Download(t.Context(), DownloadOptions{Mirror: "ftp://127.0.0.1"}), "http or https")
	must(t, s.dataset().Download(t.Context(), serve(t, s.files())))
}

func TestAnArchiveStaysInItsFolder(t *testing.T) {
	outside := tree(t, t.TempDir(), "kept", "as it was")
	s := newStandIn(t, "npb-v0", "1\n")
	for _, c := range []struct {
		want    string
		archive []byte
	}{
		{"leads out", archiveOf(t, file("npb-v0/1.bc", ""), file("npb-v0/../../../../escaped", ""))},
		{"leads out", archiveOf(t, file(filepath.Join(outside, "kept"), "changed"))},
		{"no files in npb-v0", archiveOf(t, file("other/1.bc", ""))},
		{"unexpected EOF", archiveOf(t, file("npb-v0/1.bc", strings.Repeat("x", 2000)))[:1000]},
	} {
		s.publish(t, &s.archive, c.archive)
		if err := s.dataset().Download(t.Context(), DownloadOptions{Mirror: s.dir}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		s.wantNothingKept(t)
	}

	s.publish(t, &s.archive, archiveOf(t,
		member{"npb-v0/out", outside, tar.TypeSymlink}, file("npb-v0/out/kept", "changed"),
		member{"npb-v0/up", "../..", tar.TypeSymlink}, member{"npb-v0/stolen", filepath.Join(outside, "kept"), tar.TypeLink},
		member{"npb-v0/pipe", "", tar.TypeFifo}, member{"npb-v0/soft/2.bc", "../1.bc", tar.TypeSymlink},
		file("npb-v0/1.bc", "BC"), member{"npb-v0/3.bc", "npb-v0/1.bc", tar.TypeLink}))
	must(t, s.dataset().Download(t.Context(), DownloadOptions{Mirror: s.dir}))
	dir, _ := s.folder()
	var got []string
	must(t, fs.WalkDir(os.DirFS(filepath.Join(dir, programsDir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); !entry.IsDir() {
			if got = append(got, name); info.Mode()&^0o666 != 0 {
				err = errors.New(name + " is not a plain file")
			}
		}
		return err
	}))
	kept, _ := os.ReadFile(filepath.Join(outside, "kept"))
	if want := []string{"1.bc", "3.bc", "out/kept", "soft/2.bc"}; !slices.Equal(got, want) || string(kept) != "as it was" {
		t.Errorf("unpacked %q, want %q; the file outside is %q", got, want, kept)
	}
}

func TestEveryPublishedFileHasADigestAndItsOwnNameOnAMirror(t *testing.T) {
	seen := map[string]bool{}
	for _, d := range Datasets() {
		for _, f := range d.Files() {
			if u, err := url.Parse(f.URL); err != nil || u.Scheme != "https" || len(f.SHA256) != 2*sha256.Size || seen[path.Base(f.URL)] {
				t.Errorf("%s has %+v", d.Name, f)
			}
			seen[path.Base(f.URL)] = true
		}
	}
}

func TestADatasetIsListedInPagesAndRemoved(t *testing.T) {
	s := newStandIn(t, "jotaibench-v0", "a\nb\nc\n", file("a.c", "int a;"))
	must(t, s.dataset().Download(t.Context(), DownloadOptions{Mirror: s.dir}))
	if page, total, err := s.dataset().Page(1, 1); err != nil || total != 3 || len(page) != 1 || path.Base(page[0].Name) != "b" {
		t.Errorf("%v of %d: %v", page, total, err)
	}
	must(t, s.dataset().Remove())
	must(t, s.dataset().Remove())
	s.wantNothingKept(t)
}
