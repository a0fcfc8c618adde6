// Package download fetches a file whose SHA-256 is known, from its publisher or
// from a mirror, and goes on where an earlier attempt stopped. It does not know
// what the file holds. Proxies and certificates are those of Go's HTTP client.
package download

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
	"path/filepath"
	"strings"
	"time"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	stallTimeout = 3 * time.Minute
	// maxSize stops a server that never ends its answer before it fills the disk.
	maxSize = 16 << 30
)

// File is a published file.
type File struct {
	URL, SHA256 string
	// Mirrored is its path below a mirror, with slashes.
	Mirrored string
}

// Source says where to read from.
type Source struct {
	// Mirror is a URL or a folder. With one, the publisher's host is never contacted.
	// MirrorEnv is the environment variable that gives its default.
	Mirror, MirrorEnv string
	// Progress, if set, is told the bytes so far, and the file's size or -1.
	Progress func(done, total int64)
}

var errDigest = errors.New("try again, or use another mirror")

// Fetch makes path hold the file, and fails unless it has the expected digest. What is
// at path already is taken for the file's beginning, and a failure leaves what has arrived.
func (s Source) Fetch(ctx context.Context, f File, path string) (err error) {
	s.Mirror = cmp.Or(s.Mirror, os.Getenv(s.MirrorEnv))
	to, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, to.Close()) }()
	had, err := s.complete(ctx, f, to)
	if had > 0 && errors.Is(err, errDigest) { // the beginning may be what was wrong
		_, err = s.complete(ctx, f, to)
	}
	return err
}

// complete adds what is missing, and returns how much was there. It empties a file that comes out wrong.
func (s Source) complete(ctx context.Context, f File, to *os.File) (had int64, err error) {
	digest := sha256.New()
	if had, err = io.Copy(digest, io.NewSectionReader(to, 0, maxSize)); err != nil || hex.EncodeToString(digest.Sum(nil)) == f.SHA256 {
		return had, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data for %v", stallTimeout)) })
	defer watchdog.Stop()
	body, err := s.open(ctx, f, had)
	if err != nil {
		return had, err
	}
	defer func() { _ = body.Close() }() // it was only read
	if body.from == 0 {
		if digest.Reset(); had > 0 {
			if err := to.Truncate(0); err != nil {
				return had, err
			}
		}
	}
	_, err = io.Copy(io.MultiWriter(to, digest), Meter(ctx, io.LimitReader(body, maxSize), body.size, func(done, total int64) {
		if watchdog.Reset(stallTimeout); s.Progress != nil {
			s.Progress(body.from+done, total)
		}
	}))
	if err != nil {
		return had, fmt.Errorf("%s: %w", body.shown, cmp.Or(context.Cause(ctx), err))
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != f.SHA256 {
		return body.from, cmp.Or(to.Truncate(0), fmt.Errorf("%s has SHA-256 %s, but the published file has %s; %w", body.shown, got, f.SHA256, errDigest))
	}
	return had, nil
}

// stream is an open download.
type stream struct {
	io.ReadCloser
	// from is the place in the file at which it begins, and size that of the whole file, or -1.
	from, size int64
	shown      string // its address, without credentials
}

func (s Source) open(ctx context.Context, f File, from int64) (stream, error) {
	if s.Mirror != "" && !strings.Contains(s.Mirror, "://") {
		return openLocal(filepath.Join(s.Mirror, filepath.FromSlash(f.Mirrored)))
	}
	u, err := url.Parse(cmp.Or(s.Mirror, f.URL))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		// Neither the address nor the parser's message is shown: both may hold a password.
		return stream{}, fault.Inputf("the mirror must be a folder, or an http or https URL; check --mirror and %s", s.MirrorEnv)
	}
	if s.Mirror != "" {
		u = u.JoinPath(f.Mirrored)
	}
	shown := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return stream{}, err
	}
	// Otherwise a .tar.gz that a server labels as encoded would arrive decompressed.
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "burnish")
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return stream{}, fmt.Errorf("%s: %w; check the network, or name a mirror with --mirror", shown, cmp.Or(context.Cause(ctx), errors.Unwrap(err)))
	}
	switch size := response.ContentLength; response.StatusCode {
	case http.StatusOK:
		return stream{response.Body, 0, size, shown}, nil
	case http.StatusPartialContent:
		if size >= 0 {
			size += from
		}
		return stream{response.Body, from, size, shown}, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusRequestedRangeNotSatisfiable && from > 0 {
		return s.open(ctx, f, 0)
	}
	return stream{}, fmt.Errorf("%s: the server answers %d %s; try again, or name a mirror with --mirror", shown, response.StatusCode, http.StatusText(response.StatusCode))
}

func openLocal(path string) (stream, error) {
	info, err := os.Stat(path)
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return stream{}, fault.Unreadable(path, err)
	}
	return stream{file, 0, info.Size(), path}, nil
}

// Meter returns a reader that stops when ctx ends, and tells how much has been read if tell is set.
func Meter(ctx context.Context, r io.Reader, total int64, tell func(done, total int64)) io.Reader {
	return &meter{ctx: ctx, r: r, total: total, tell: tell}
}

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
