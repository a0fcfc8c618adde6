package corpus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

// MirrorEnv gives DownloadOptions.Mirror its default.
const MirrorEnv = "BURNISH_CORPUS_MIRROR"

const (
	stallTimeout = 3 * time.Minute
	// maxDownload stops a server that never ends its answer before it fills the disk.
	maxDownload = 16 << 30
)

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
	o.Mirror = cmp.Or(o.Mirror, os.Getenv(MirrorEnv))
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
		if err := part.add(ctx, o, filepath.Join(scratch.Dir, "download"), staged); err != nil {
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
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it has been read back by then
	if err := p.fetch(ctx, o, file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	content, err := decompress(&meter{ctx: ctx, r: io.NewSectionReader(file, 0, size), total: size, tell: o.Progress})
	if err == nil {
		err = p.install(content, p.root, filepath.Join(staged, p.name))
	}
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", path.Base(p.url), err)
	}
	return nil
}

// fetch writes the file to w, and fails unless it has the expected digest.
func (r remote) fetch(ctx context.Context, o DownloadOptions, w io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data for %v", stallTimeout)) })
	defer watchdog.Stop()
	body, err := r.open(ctx, o.Mirror)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // it was only read
	digest := sha256.New()
	_, err = io.Copy(io.MultiWriter(w, digest), &meter{ctx: ctx, r: io.LimitReader(body, maxDownload), total: body.size, tell: func(done, total int64) {
		if watchdog.Reset(stallTimeout); o.Progress != nil {
			o.Progress(done, total)
		}
	}})
	if err != nil {
		return fmt.Errorf("%s: %w", body.shown, cmp.Or(context.Cause(ctx), err))
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != r.sha256 {
		return fmt.Errorf("%s has SHA-256 %s, but the published file has %s; try again, or use another mirror", body.shown, got, r.sha256)
	}
	return nil
}

// stream is an open download.
type stream struct {
	io.ReadCloser
	size  int64
	shown string // its address, without credentials
}

func (r remote) open(ctx context.Context, mirror string) (stream, error) {
	if mirror != "" && !hasScheme(mirror) {
		return openMirrored(filepath.Join(mirror, path.Base(r.url)))
	}
	u, err := url.Parse(cmp.Or(mirror, r.url))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		// Neither the address nor the parser's message is shown: both may hold a password.
		return stream{}, fault.Inputf("the mirror must be a folder, or an http or https URL; check --mirror and %s", MirrorEnv)
	}
	if mirror != "" {
		u = u.JoinPath(path.Base(r.url))
	}
	shown := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return stream{}, err
	}
	// Otherwise a .tar.gz that a server labels as encoded would arrive decompressed.
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "burnish")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return stream{}, fmt.Errorf("%s: %w; check the network, or name a mirror with --mirror", shown, cmp.Or(context.Cause(ctx), errors.Unwrap(err)))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return stream{}, fmt.Errorf("%s: the server answers %d %s; try again, or name a mirror with --mirror", shown, response.StatusCode, http.StatusText(response.StatusCode))
	}
	return stream{response.Body, response.ContentLength, shown}, nil
}

func openMirrored(path string) (stream, error) {
	_, info, err := stat(path)
	if err != nil {
		return stream{}, err
	}
	file, err := os.Open(path)
	return stream{file, info.Size(), path}, err
}

// meter reports how much has been read, and stops when its context ends.
type meter struct {
	ctx         context.Context
	r           io.Reader
	done, total int64
	tell        func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	if err := context.Cause(m.ctx); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	if m.done += int64(n); m.tell != nil {
		m.tell(m.done, m.total)
	}
	return n, err
}
