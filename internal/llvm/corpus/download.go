package corpus

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/download"
)

// MirrorEnv gives DownloadOptions.Mirror its default.
const MirrorEnv = "BURNISH_CORPUS_MIRROR"

// DownloadOptions says where Download reads from.
type DownloadOptions struct {
	// Mirror is a URL or a folder that holds each file under the last part of its
	// address. With a mirror, the publishers' hosts are never contacted.
	Mirror string
	// Progress, if set, is told the bytes read of the current file, and its size or -1.
	Progress func(done, total int64)
}

// File is one of the files that make up a published dataset.
type File struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// Files lists what Download fetches, for those who fill a mirror.
func (d *Dataset) Files() []File {
	var files []File
	if p, ok := d.store.(*publication); ok {
		for _, part := range p.parts() {
			files = append(files, File{part.url, part.sha256})
		}
	}
	return files
}

// part is a remote file, and what makes it a part of the dataset's folder.
type part struct {
	remote
	name    string
	install func(content io.Reader, root, destination string) error
}

func (p *publication) parts() []part {
	var parts []part
	for _, candidate := range []part{{p.manifest, manifestFile, copyOut}, {p.archive, programsDir, unpack}, {p.data, dataDir, unpack}} {
		if candidate.url != "" {
			parts = append(parts, candidate)
		}
	}
	return parts
}

// Download puts a published dataset in the cache, whole or not at all. Nothing
// is unpacked before its digest has been checked. It does nothing for a
// dataset that is there already, or that needs no download.
func (d *Dataset) Download(ctx context.Context, o DownloadOptions) error {
	p, ok := d.store.(*publication)
	if !ok || d.Downloaded() {
		return nil
	}
	final, err := p.folder()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
		return err
	}
	scratch, err := atomicfile.NewScratch(filepath.Dir(final), ".downloading-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Close() }() // the next download sweeps what is left
	staged := filepath.Join(scratch.Dir, p.short)
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	for _, part := range p.parts() {
		if err := part.add(ctx, o, filepath.Join(scratch.Dir, "download-"+part.name), staged); err != nil {
			return fmt.Errorf("%s was not downloaded: %w", p.short, err)
		}
	}
	// Another process may have finished first.
	if err := os.Rename(staged, final); err != nil && !d.Downloaded() {
		return err
	}
	return nil
}

func (p part) add(ctx context.Context, o DownloadOptions, temporary, staged string) error {
	source := download.Source{Mirror: o.Mirror, MirrorEnv: MirrorEnv, Progress: o.Progress}
	if err := source.Fetch(ctx, download.File{URL: p.url, SHA256: p.sha256, Mirrored: path.Base(p.url)}, temporary); err != nil {
		return err
	}
	file, err := os.Open(temporary)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	content, err := decompress(download.Meter(ctx, file, info.Size(), o.Progress))
	if err == nil {
		err = p.install(content, p.root, filepath.Join(staged, p.name))
	}
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", path.Base(p.url), err)
	}
	return nil
}
