package dispatch

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/burnish-rl/burnish/episode"
	"github.com/burnish-rl/burnish/internal/cluster"
	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/learn/dream"
)

var plainExtension = regexp.MustCompile(`^\.[a-zA-Z0-9]{1,12}$`)

// archived is the extension of a dataset's folder as one file.
const archived = ".dataset"

// member matches the files of a dataset, from its folder data.
var member = regexp.MustCompile(`^(\d+/)?metadata\.json$|^\d+/part-\d+\.arrow$`)

// addData adds a dataset's folder or a CSV log, and the world model in which it was logged, if there is one.
func (p *parcel) addData(ctx context.Context, name string) error {
	if p.scene.Files[name] != "" {
		return nil
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		file := p.name("") + "/log" + extensionOf(name)
		p.scene.Files[name], p.common[file] = file, cluster.File{Path: name}
		return nil
	}
	r, err := episode.Open(name)
	if err != nil {
		return err
	}
	file := p.name(archived)
	p.scene.Files[name], p.common[file] = file, cluster.File{Path: filepath.Join(p.scratch.Dir, file)}
	if err := writeCompressed(p.common[file].Path, func(w io.Writer) error { return archive(ctx, w, name) }); err != nil {
		return err
	}
	if path, dreamt := dream.File(r.Env); dreamt {
		_ = p.addPolicy(path) // the run says so if the model is gone
	}
	return nil
}

func extensionOf(path string) string {
	if extension := filepath.Ext(path); plainExtension.MatchString(extension) && extension != archived {
		return extension
	}
	return ""
}

func writeCompressed(path string, write func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	z, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	return errors.Join(write(z), z.Close(), buffered.Flush(), f.Close())
}

func readCompressed(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	z, err := gzip.NewReader(bufio.NewReader(f))
	if err != nil {
		return err
	}
	return read(z)
}

// archive writes a dataset's files without their times or owners, so that equal datasets give equal bytes.
func archive(ctx context.Context, w io.Writer, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "data", "metadata.json")); err == nil {
		dir = filepath.Join(dir, "data")
	}
	t, folder := tar.NewWriter(w), os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !member.MatchString(path) {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		if err == nil {
			err = t.WriteHeader(&tar.Header{Name: path, Size: int64(len(data)), Mode: 0o600})
		}
		if err == nil {
			_, err = t.Write(data)
		}
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	return t.Close()
}

// unarchive makes a dataset's folder, and nothing in it but a dataset's files.
func unarchive(ctx context.Context, path, dir string) error {
	return readCompressed(path, func(r io.Reader) error {
		for t := tar.NewReader(r); ctx.Err() == nil; {
			h, err := t.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fault.Inputf("the task's dataset is damaged: %w", err)
			} else if h.Typeflag != tar.TypeReg || !member.MatchString(h.Name) {
				return fault.Inputf("the task's dataset holds %q, which is no file of a dataset", h.Name)
			}
			file := filepath.Join(dir, filepath.FromSlash(h.Name))
			if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
				return err
			}
			f, err := os.Create(file)
			if err != nil {
				return err
			}
			_, err = io.Copy(f, t)
			if err = errors.Join(err, f.Close()); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// DatasetDigest is the SHA-256 of what a dataset's folder holds.
func DatasetDigest(ctx context.Context, dir string) (string, error) {
	sum := sha256.New()
	err := archive(ctx, sum, dir)
	return hex.EncodeToString(sum.Sum(nil)), err
}
