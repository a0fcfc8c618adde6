package size

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
	"github.com/burnish-rl/burnish/target"
)

// ErrChanged is Rebuild's error when the object is not the one that was checked.
var ErrChanged = errors.New("the object is not the one that was checked")

// Fingerprint lets Rebuild make and recognise this state's object with no baseline.
// It is a digest of the object and of the limits that it was checked against,
// and then two bits for each of the worker's marks.
func (s *State) Fingerprint(ctx context.Context) (string, error) {
	data, err := s.Object(ctx)
	if err != nil {
		return "", err
	}
	packed := make([]byte, len(s.t.marks)/4+1)
	for i, mark := range s.t.marks {
		packed[i/4] |= byte(mark) << (i % 4 * 2)
	}
	if packed = bytes.TrimRight(packed, "\x00"); len(packed) == 0 || s.recipe.empty() {
		return s.t.seal(data, s.recipe), nil
	}
	return s.t.seal(data, s.recipe) + "." + base64.RawURLEncoding.EncodeToString(packed), nil
}

func (c *compiler) seal(data []byte, r recipe) string {
	content := sha256.Sum256(data)
	if file, err := object.Read(data); err == nil {
		content = file.Digest()
	}
	limits := fmt.Sprintf("%q %d", slices.Sorted(slices.Values(c.Exclude)), c.StackGrowth)
	if r.empty() {
		limits = ""
	}
	sum := sha256.Sum256(append(content[:], limits...))
	return hex.EncodeToString(sum[:16])
}

// Rebuild makes the object of a recipe with no baseline and no checks, and returns
// ErrChanged unless it is the one that the fingerprint was taken of.
func Rebuild(ctx context.Context, o Options, moves []target.Move, fingerprint string) (data, diagnostics []byte, err error) {
	if err := Validate(moves); err != nil {
		return nil, nil, err
	}
	c, err := newCompiler(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	seal, marks, _ := strings.Cut(fingerprint, ".")
	packed, _ := base64.RawURLEncoding.DecodeString(marks) // wrong marks give another object
	for i := range 4 * len(packed) {
		c.marks = append(c.marks, transform.Mark(packed[i/4]>>(i%4*2)&3))
	}
	r := recipe{}.with(moves...)
	if data, diagnostics, err = c.replay(ctx, r); err != nil {
		return nil, diagnostics, err
	}
	if c.seal(data, r) != seal {
		return nil, nil, ErrChanged
	}
	return data, diagnostics, nil
}

func (c *compiler) replay(ctx context.Context, r recipe) (data, diagnostics []byte, err error) {
	switch {
	case r.empty():
		return c.baseline(ctx)
	case c.flags.unsupported() != "":
		return nil, nil, ErrChanged
	case c.pool == nil:
		out, err := c.fromSource(ctx, 0, slices.Concat(c.backEndFlags(r, true), c.OnceFlags)...)
		return out.Stdout, out.Stderr, changed(ctx, err)
	}
	// The back end starts at once and waits, since for a small file starting LLVM is most of the work.
	var out toolchain.Output
	var refused, unfinished error
	running, stop := context.WithCancel(ctx)
	defer stop()
	module := make(chan []byte, 1)
	backEnd := c.onIR(slices.Concat(noPasses, c.backEndFlags(r, true))...)
	backEnd.Await = func() []byte { return <-module }
	together(func() { out, err = toolchain.Run(running, backEnd) }, func() {
		defer close(module)
		together(func() { diagnostics, refused = c.frontEnd(ctx, c.OnceFlags...) }, func() {
			c.readPipelines(ctx)
			_, _ = c.pool.Do(ctx, c.limit, transform.Job{}) // loads the library; the next call meets any fault
		})
		var reply *transform.Reply
		if refused == nil {
			reply, unfinished = c.do(ctx, c.job(r))
		}
		if reply == nil {
			stop()
			return
		}
		module <- reply.Bitcode
		c.close()
	})
	if refused != nil {
		return nil, diagnostics, refused
	}
	return out.Stdout, append(diagnostics, out.Stderr...), changed(ctx, cmp.Or(unfinished, err))
}

// changed lays a failure at the recipe's door: a checked run will tell what is wrong.
func changed(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w: %w", ErrChanged, err)
}
