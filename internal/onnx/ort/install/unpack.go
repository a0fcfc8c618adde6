package install

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxBytes bounds a download and each unpacked file. The CPU wheel is about 20 MB.
const maxBytes = 1 << 30

// download writes a wheel to path and checks its digest.
func (x *index) download(ctx context.Context, wheel file, path string, progress func(done, total int64)) error {
	digest := sha256.New()
	err := x.get(ctx, wheel.url, "*/*", func(r *http.Response) error {
		return writeFile(path, io.TeeReader(r.Body, io.MultiWriter(digest, &meter{total: r.ContentLength, report: progress})))
	})
	if err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); !strings.EqualFold(got, wheel.sha256) {
		return fmt.Errorf("%s has SHA-256 %s but the index lists %q; nothing was installed: try again, or use another index", wheel.name, got, wheel.sha256)
	}
	return nil
}

type meter struct {
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	if m.report != nil {
		m.report(m.done, m.total)
	}
	return len(p), nil
}

// wanted matches the shared libraries and licence texts, and captures a plain
// file name, so no entry can lead out of the folder.
var wanted = regexp.MustCompile(`^onnxruntime/(?:capi/(\w[\w.]*\.(?:so[.\d]*|dylib|dll))|(LICENSE|ThirdPartyNotices\.txt))$`)

func unpack(wheel, dir string) error {
	archive, err := zip.OpenReader(wheel)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }() // only read from
	for _, entry := range archive.File {
		m := wanted.FindStringSubmatch(entry.Name)
		if m == nil || !entry.Mode().IsRegular() || strings.Contains(entry.Name, "pybind") {
			continue
		}
		content, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(writeFile(filepath.Join(dir, m[1]+m[2]), content), content.Close()); err != nil {
			return err
		}
	}
	if LibraryIn(dir) == "" {
		return errors.New("it holds no shared library; ask for a later version")
	}
	return nil
}

// writeFile creates a file and syncs it.
func writeFile(path string, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	n, err := io.Copy(f, io.LimitReader(content, maxBytes+1))
	if err == nil && n > maxBytes {
		err = fmt.Errorf("it is larger than %d bytes", maxBytes)
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
