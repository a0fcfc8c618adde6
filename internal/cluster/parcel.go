package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/burnish-rl/burnish/internal/atomicfile"
	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	// inlineBytes is how much of a parcel travels in its message.
	inlineBytes = 128 << 10
	// A larger file is many objects of pieceBytes. The object store's client sends an object without
	// waiting for the server and cannot resume it, so whole models would fill memory and never arrive.
	pieceBytes   = 2 << 20
	chunkBytes   = 512 << 10
	pieceTimeout = time.Minute
)

// parcel is a JSON value and files: the input of a task, or its output.
type parcel struct {
	Value blob            `json:"value"`
	Files map[string]blob `json:"files,omitempty"`
}

// blob names content. Without Data, the content is in the object store.
type blob struct {
	Digest string `json:"sha256"`
	Size   int64  `json:"bytes"`
	Data   []byte `json:"data,omitempty"`

	source File // on the machine that sends it
}

// errMissing says that content has expired or was damaged, so its sender must send it again.
var errMissing = errors.New("a file is missing from the cluster's store")

// fileError is the failure of a file on this machine, which concerns one task only.
type fileError struct{ error }

func (e fileError) Unwrap() error { return e.error }

func (f File) open() (io.ReadCloser, error) {
	if f.Path == "" {
		return io.NopCloser(bytes.NewReader(f.Data)), nil
	}
	return os.Open(f.Path)
}

func (f File) failed(err error) error {
	return fileError{fault.Inputf("%s cannot be sent: %w", f.Path, atomicfile.Cause(err))}
}

func describe(f File) (blob, error) {
	r, err := f.open()
	if err != nil {
		return blob{}, f.failed(err)
	}
	defer r.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	if err != nil {
		return blob{}, f.failed(err)
	}
	return blob{Digest: hex.EncodeToString(sum.Sum(nil)), Size: size, source: f}, nil
}

// packer describes parcels, and reads a path only once however many of them hold it.
type packer struct{ paths sync.Map }

func (k *packer) pack(value any, files map[string]File) (p parcel, err error) {
	text, err := json.Marshal(value)
	if err != nil {
		return p, err
	}
	p.Value, _ = describe(File{Data: text})
	p.Files = map[string]blob{}
	for name, f := range files {
		if _, err := localName(name); err != nil {
			return p, err
		}
		read := sync.OnceValues(func() (blob, error) { return describe(f) })
		if f.Path != "" {
			first, _ := k.paths.LoadOrStore(f.Path, read)
			read = first.(func() (blob, error))
		}
		if p.Files[name], err = read(); err != nil {
			return p, err
		}
	}
	return p, nil
}

func localName(name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil || name == "." {
		return "", fileError{fault.Inputf("the file name %q leads out of the task's folder", name)}
	}
	return local, nil
}

// bare returns the parcel without the content that it carries.
func (p parcel) bare() parcel {
	p.Value.Data, p.Files = nil, maps.Clone(p.Files)
	for name, b := range p.Files {
		b.Data = nil
		p.Files[name] = b
	}
	return p
}

// send returns the parcel ready for a message: what is small is in it, and the rest in the object store.
func (c *Client) send(ctx context.Context, p parcel) (_ parcel, err error) {
	room := min(inlineBytes, c.conn.MaxPayload()/4)
	place := func(b blob) (blob, error) {
		if b.Size > room {
			return b, c.upload(ctx, b)
		}
		room -= b.Size
		err := b.eachPiece(func(_ string, piece []byte) error {
			b.Data = piece
			return nil
		})
		return b, err
	}
	p = p.bare()
	if p.Value, err = place(p.Value); err != nil {
		return p, err
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		if p.Files[name], err = place(p.Files[name]); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (b blob) pieceName(offset int64) string {
	return fmt.Sprintf("%s.%d", b.Digest, offset/pieceBytes)
}

var errChanged = errors.New("it changed while it was being read")

// eachPiece reads the blob's source. It holds back the last piece unless the whole has the digest.
func (b blob) eachPiece(do func(name string, piece []byte) error) error {
	r, err := b.source.open()
	if err != nil {
		return b.source.failed(err)
	}
	defer r.Close()
	sum, buffer := sha256.New(), make([]byte, min(b.Size, pieceBytes))
	for offset := int64(0); offset < b.Size; offset += pieceBytes {
		piece := buffer[:min(b.Size-offset, pieceBytes)]
		if _, err := io.ReadFull(r, piece); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return b.source.failed(errChanged)
		} else if err != nil {
			return b.source.failed(err)
		}
		sum.Write(piece)
		if offset+pieceBytes >= b.Size && hex.EncodeToString(sum.Sum(nil)) != b.Digest {
			return b.source.failed(errChanged)
		}
		if err := do(b.pieceName(offset), piece); err != nil {
			return err
		}
	}
	return nil
}

// upload stores the pieces that are missing or may expire soon. Tasks that share a file wait for one upload.
func (c *Client) upload(ctx context.Context, b blob) error {
	turn, _ := c.uploads.LoadOrStore(b.Digest, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	defer c.uploads.CompareAndDelete(b.Digest, turn)
	// The last piece is stored last, when the others are fresh, so it answers for them all.
	if fresh, err := c.isFresh(ctx, b.pieceName(b.Size-1)); fresh || err != nil {
		return err
	}
	return b.eachPiece(func(name string, piece []byte) error {
		if fresh, err := c.isFresh(ctx, name); fresh || err != nil {
			return err
		}
		return c.refused(c.transfer(ctx, func(ctx context.Context) error {
			options := &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(chunkBytes, c.conn.MaxPayload()/2))}
			_, err := c.files.Put(ctx, jetstream.ObjectMeta{Name: name, Opts: options}, bytes.NewReader(piece))
			return err
		}))
	})
}

// isFresh reports whether a piece is stored, and has half its time left.
func (c *Client) isFresh(ctx context.Context, name string) (fresh bool, err error) {
	err = c.request(ctx, func(ctx context.Context) error {
		info, err := c.files.GetInfo(ctx, name)
		fresh = err == nil && time.Since(info.ModTime) < keepFor/2
		return err
	})
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return false, nil
	}
	return fresh, err
}

func (c *Client) transfer(ctx context.Context, do func(context.Context) error) error {
	select {
	case c.transfers <- struct{}{}:
		defer func() { <-c.transfers }()
		return c.persist(ctx, pieceTimeout, c.restoring(do))
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// receive writes a parcel's files into an empty folder, and returns its value and their paths.
func (c *Client) receive(ctx context.Context, p parcel, dir string) (json.RawMessage, map[string]string, error) {
	var value bytes.Buffer
	if err := c.download(ctx, p.Value, &value); err != nil {
		return nil, nil, err
	}
	paths := map[string]string{}
	for name, b := range p.Files {
		local, err := localName(name)
		if err != nil {
			return nil, nil, err
		}
		paths[name] = filepath.Join(dir, local)
		err = c.downloadFile(ctx, b, paths[name])
		if _, own := errors.AsType[*fs.PathError](err); own {
			err = fileError{err}
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return value.Bytes(), paths, nil
}

func (c *Client) downloadFile(ctx context.Context, b blob, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := c.download(ctx, b, f); err != nil {
		_ = f.Close()
		return err
	}
	return f.Close()
}

// download checks what it writes against the digest. It marks incomplete or damaged content, so that it is sent again.
func (c *Client) download(ctx context.Context, b blob, w io.Writer) error {
	sum := sha256.New()
	w = io.MultiWriter(w, sum)
	if _, err := w.Write(b.Data); err != nil {
		return err
	}
	var names []string
	for offset := int64(0); len(b.Data) == 0 && offset < b.Size; offset += pieceBytes {
		var piece []byte
		name, last := b.pieceName(offset), b.pieceName(b.Size-1)
		err := c.transfer(ctx, func(ctx context.Context) (err error) {
			piece, err = c.readPiece(ctx, name)
			return err
		})
		// The sound pieces stay. Their sender may be filling the gaps, and would never finish if every
		// task that shares the file removed them. Without the last piece, it looks at each.
		switch missing := errors.Is(err, jetstream.ErrObjectNotFound); {
		case missing && name == last:
			return errMissing
		case missing:
			return c.discard(ctx, last)
		case errors.Is(err, jetstream.ErrDigestMismatch):
			return c.discard(ctx, name, last)
		case err != nil:
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
		names = append(names, name)
	}
	if hex.EncodeToString(sum.Sum(nil)) != b.Digest {
		return c.discard(ctx, names...)
	}
	return nil
}

// discard removes pieces, and returns errMissing unless that fails.
func (c *Client) discard(ctx context.Context, names ...string) error {
	for _, name := range names {
		err := c.request(ctx, func(ctx context.Context) error { return c.files.Delete(ctx, name) })
		if err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
	}
	return errMissing
}

// readPiece returns when its context ends, which the object store's reader does only at a deadline.
func (c *Client) readPiece(ctx context.Context, name string) ([]byte, error) {
	object, err := c.files.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	var piece []byte
	read := make(chan error, 1)
	go func() {
		defer object.Close()
		var err error
		piece, err = io.ReadAll(io.LimitReader(object, pieceBytes+1))
		read <- err
	}()
	select {
	case err := <-read:
		return piece, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
