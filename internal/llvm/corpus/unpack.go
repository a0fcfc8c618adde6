package corpus

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	switch magic, err := buffered.Peek(2); {
	case err != nil:
		return nil, err
	case string(magic) == "BZ":
		return bzip2.NewReader(buffered), nil
	default:
		return gzip.NewReader(buffered)
	}
}

func copyOut(content io.Reader, _, destination string) error {
	file, err := os.Create(destination)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}

// unpack writes the files below root in a tar archive to a new folder. It makes
// only folders and plain files, so no entry can lead a later one out of the
// folder. A link to a file below root becomes a second name for it. Other
// links, devices, modes and owners are dropped.
func unpack(content io.Reader, root, destination string) error {
	below := func(name string) (string, bool) {
		rest, ok := strings.CutPrefix(path.Clean(name), root+"/")
		return filepath.Join(destination, rest), ok && filepath.IsLocal(rest)
	}
	var links [][2]string
	files := 0
	for archive := tar.NewReader(content); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if !filepath.IsLocal(entry.Name) {
			return fmt.Errorf("the entry %q leads out of the archive's folder", entry.Name)
		}
		name, wanted := below(entry.Name)
		if !wanted {
			continue
		}
		switch entry.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse:
			if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				return err
			}
			if err := copyOut(archive, "", name); err != nil {
				return err
			}
			files++
		case tar.TypeSymlink, tar.TypeLink:
			target := entry.Linkname
			if entry.Typeflag == tar.TypeSymlink && !path.IsAbs(target) {
				target = path.Join(path.Dir(entry.Name), target)
			}
			if target, inside := below(target); inside {
				links = append(links, [2]string{target, name})
			}
		}
	}
	if files == 0 {
		return fmt.Errorf("it has no files in %s", root)
	}
	return addLinks(links)
}

// addLinks comes last because a link may precede its target.
func addLinks(links [][2]string) error {
	for _, link := range links {
		if info, err := os.Stat(link[0]); err != nil || info.IsDir() {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(link[1]), 0o755); err != nil {
			return err
		}
		if err := os.Link(link[0], link[1]); err != nil {
			return err
		}
	}
	return nil
}
