package install

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/burnish-rl/burnish/internal/fault"
)

const everyPlatform = "manylinux_2_28_x86_64.manylinux_2_28_aarch64.macosx_13_0_universal2.win_amd64.win_arm64"

// offer is a wheel on the test index, whose library holds the version as text.
type offer struct {
	version, platform, digest string
	yanked                    bool
}

func (o offer) name() string {
	return fmt.Sprintf("onnxruntime-%s-cp312-cp312-%s.whl", o.version, cmp.Or(o.platform, everyPlatform))
}

func (o offer) content() []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range []string{"libonnxruntime.so.1", "../../stray.so", "onnxruntime_pybind11_state.so"} {
		f, _ := w.Create("onnxruntime/capi/" + name)
		_, _ = f.Write([]byte(o.version))
	}
	_ = w.Close()
	return b.Bytes()
}

func indexOf(asJSON bool, offers ...offer) http.Handler {
	mux := http.NewServeMux()
	var page string
	var files []map[string]any
	for _, o := range offers {
		mux.HandleFunc("/files/"+o.name(), func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(o.content()) })
		link, digest := "../../files/"+o.name(), strings.TrimSpace(cmp.Or(o.digest, fmt.Sprintf("%x", sha256.Sum256(o.content()))))
		files = append(files, map[string]any{"filename": o.name(), "url": link, "hashes": map[string]string{"sha256": digest}, "yanked": o.yanked})
		page += fmt.Sprintf("<a data-requires-python='>=3' href='%s#sha256=%s' %s>x</a>", link, digest, map[bool]string{true: "data-yanked"}[o.yanked])
	}
	mux.HandleFunc("/simple/onnxruntime/", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if asJSON {
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
			_ = json.NewEncoder(w).Encode(map[string]any{"files": files})
		} else {
			_, _ = w.Write([]byte(page))
		}
	})
	return mux
}

func clearPip(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PIP_") {
			t.Setenv(name, "")
		}
	}
}

func put(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// serve configures pip with a loopback index that needs a password and its own certificate.
func serve(t *testing.T, asJSON bool, offers ...offer) *httptest.Server {
	t.Helper()
	server := httptest.NewTLSServer(indexOf(asJSON, offers...))
	t.Cleanup(server.Close)
	clearPip(t)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_INDEX_URL", strings.Replace(server.URL, "://", "://me:secret@", 1)+"/simple")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("PIP_CERT", put(t, filepath.Join(t.TempDir(), "ca.pem"), string(certificate)))
	return server
}

func wantInstalled(t *testing.T, options Options, version string) Result {
	t.Helper()
	got, err := Install(t.Context(), options)
	text, _ := os.ReadFile(got.Library)
	if err != nil || string(text) != version || Current(options.Dir) != got.Library || strings.Contains(got.Index, "secret") {
		t.Errorf("got %+v, %v; want version %s", got, err, version)
	}
	return got
}

func TestChoiceOfVersion(t *testing.T) {
	offers := []offer{{version: "1.9.0"}, {version: "1.20.0"}, {version: "1.98.0", yanked: true},
		{version: "1.99.0rc1"}, {version: "1.97.0", platform: "musllinux_1_2_x86_64"}}
	for _, asJSON := range []bool{true, false} {
		dir := t.TempDir()
		serve(t, asJSON, offers...)
		wantInstalled(t, Options{Dir: dir}, "1.20.0")
		wantInstalled(t, Options{Dir: dir, Version: "1.9.0"}, "1.9.0")
		for _, version := range []string{"1.98.0", "../x"} {
			if _, err := Install(t.Context(), Options{Dir: dir, Version: version}); !errors.Is(err, fault.ErrInput) {
				t.Errorf("version %s gives %v", version, err)
			}
		}
		server := serve(t, asJSON, offer{version: Pinned}, offer{version: "2.0.0"})
		wantInstalled(t, Options{Dir: dir}, Pinned)
		server.Close()
		if !wantInstalled(t, Options{Dir: dir}, Pinned).Cached {
			t.Error("the cached version is not used")
		}
	}
}

func TestFailureInstallsNothingAndShowsNoPassword(t *testing.T) {
	for want, c := range map[string]struct{ digest, from, to string }{
		"but the index lists": {digest: strings.Repeat("0", 64)},
		"gives no SHA-256":    {digest: " "},
		"401":                 {from: "secret", to: "secret2"},
		"not a valid":         {from: "secret", to: "secret%zz"},
		"404":                 {from: "simple", to: "other"},
	} {
		dir := t.TempDir()
		serve(t, true, offer{version: Pinned, digest: c.digest})
		_, err := Install(t.Context(), Options{Dir: dir, Index: strings.Replace(os.Getenv("PIP_INDEX_URL"), c.from, c.to, 1)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s: %v is left", want, left)
		}
	}
}

func TestConcurrentInstallsLeaveOnlyTheLibrary(t *testing.T) {
	serve(t, false, offer{version: Pinned})
	dir := t.TempDir()
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() { wantInstalled(t, Options{Dir: dir}, Pinned) })
	}
	group.Wait()
	top, _ := os.ReadDir(dir)
	inside, _ := os.ReadDir(filepath.Join(dir, Pinned))
	if len(top) != 1 || len(inside) != 1 {
		t.Errorf("the folder holds %v, and in it %v", top, inside)
	}
}

func TestBrokenInstallIsRepaired(t *testing.T) {
	serve(t, true, offer{version: Pinned})
	dir := t.TempDir()
	put(t, filepath.Join(dir, Pinned, "LICENSE"), "")
	wantInstalled(t, Options{Dir: dir}, Pinned)
}

func TestPipPrecedence(t *testing.T) {
	clearPip(t)
	root := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "VIRTUAL_ENV"} {
		t.Setenv(name, root)
	}
	want := func(index string) {
		t.Helper()
		if got, err := readPipSettings(); err != nil || got["index-url"] != index {
			t.Errorf("got %q, %v; want %q", got["index-url"], err, index)
		}
	}
	_, user, base := pipFolders()
	put(t, filepath.Join(user[1], base), "[global]\nfind-links =\n  a\n  b\nindex_url = user;#1\n")
	want("user;#1")
	site := put(t, filepath.Join(root, base), "[global]\nindex-url: site\n")
	want("site")
	t.Setenv("PIP_CONFIG_FILE", put(t, filepath.Join(root, "named"), "[global]\nindex-url = named\n"))
	want("named")
	put(t, site, "[install]\nindex-url = install\n")
	want("install")
	t.Setenv("PIP_INDEX_URL", "variable")
	want("variable")
}
