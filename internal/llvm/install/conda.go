package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/burnish-rl/burnish/internal/download"
	"github.com/burnish-rl/burnish/internal/home"
)

// relocation is an entry of a package's info/paths.json. A file with a placeholder
// spells the folder of its installation so.
type relocation struct {
	Path        string `json:"_path"`
	Placeholder string `json:"prefix_placeholder"`
	Mode        string `json:"file_mode"`
}

// unpack adds a .conda package's files to dir, which will be renamed to final. The package
// is a zip file with two tar archives: info-*.tar.zst describes it, and pkg-*.tar.zst is its content.
func unpack(ctx context.Context, file, dir, final string, tell func(done, total int64)) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }() // it was only read
	// No name and no link leads out of a root.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // each file has been closed

	var info struct{ Paths []relocation }
	err = walk(ctx, archive, "info-", nil, func(entry *tar.Header, content io.Reader) error {
		if entry.Name != "info/paths.json" {
			return nil
		}
		return json.NewDecoder(content).Decode(&info)
	})
	if err != nil {
		return err
	}
	relocations := map[string]relocation{}
	for _, r := range info.Paths {
		if r.Placeholder != "" {
			relocations[r.Path] = r
		}
	}
	return walk(ctx, archive, "pkg-", tell, func(entry *tar.Header, content io.Reader) error {
		if r, ok := relocations[entry.Name]; ok {
			data, err := io.ReadAll(content)
			if err == nil {
				data, err = r.apply(data, final)
			}
			if err != nil {
				return err
			}
			content = bytes.NewReader(data)
		}
		return place(root, entry, content)
	})
}

// walk visits the entries of the tar archive whose name has this beginning.
func walk(ctx context.Context, archive *zip.ReadCloser, beginning string, tell func(done, total int64), visit func(*tar.Header, io.Reader) error) error {
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.HasPrefix(f.Name, beginning) })
	if i < 0 {
		return fmt.Errorf("it has no %s*.tar.zst", beginning)
	}
	compressed, err := archive.File[i].Open()
	if err != nil {
		return err
	}
	defer func() { _ = compressed.Close() }() // it was only read
	plain, err := zstd.NewReader(download.Meter(ctx, compressed, -1, tell))
	if err != nil {
		return err
	}
	defer plain.Close()
	for entries := tar.NewReader(plain); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		entry.Name = path.Clean(entry.Name)
		if err := visit(entry, entries); err != nil {
			return fmt.Errorf("%q: %w", entry.Name, err)
		}
	}
}

var errOutside = errors.New("it leads out of the installation's folder")

// place makes a file or a link, in the place of one from an earlier package. Of the mode it keeps only the right to run.
func place(root *os.Root, entry *tar.Header, content io.Reader) error {
	name := entry.Name
	if !filepath.IsLocal(name) {
		return errOutside
	}
	if entry.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		if path.IsAbs(entry.Linkname) || !filepath.IsLocal(path.Join(path.Dir(name), entry.Linkname)) {
			return errOutside
		}
		return root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		return root.Link(entry.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|fs.FileMode(entry.Mode&0o111))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return cmp.Or(err, file.Close())
	}
	return errors.New("it is no file, folder or link")
}

// apply puts the folder in the place of the placeholder. In a binary nothing may move, so
// each C string that has become shorter is padded with zeros.
func (r relocation) apply(data []byte, folder string) ([]byte, error) {
	old, replacement := []byte(r.Placeholder), []byte(folder)
	if r.Mode != "binary" {
		return bytes.ReplaceAll(data, old, replacement), nil
	}
	if len(replacement) > len(old) {
		return nil, fmt.Errorf("it has room for a folder's name of %d bytes, and %s is longer; set %s to a shorter one", len(old), folder, home.Env)
	}
	for rest := data; ; {
		start := bytes.Index(rest, old)
		if start < 0 {
			return data, nil
		}
		var text []byte
		text, rest, _ = bytes.Cut(rest[start:], []byte{0})
		clear(text[copy(text, bytes.ReplaceAll(text, old, replacement)):])
	}
}
