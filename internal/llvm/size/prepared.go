package size

import (
	"context"
	"errors"
	"slices"

	"github.com/burnish-rl/burnish/internal/llvm/object"
)

// Prepared is all that a search needs of a source and its headers, so that it can run where they are not.
type Prepared struct {
	// Flags replace those of Options. For IR they name its target too.
	Flags []string
	// FromIR is true when the input was IR, whose own flags are unknown.
	FromIR bool
	// Bitcode is the front end's output, Object the baseline, and Diagnostics what clang printed for that.
	Bitcode, Object, Diagnostics []byte
}

// ErrNeedsSource is matched by Prepare's error for a compilation that cannot be searched from its bitcode.
var ErrNeedsSource = errors.New("it cannot be searched without its source")

// Prepare compiles the baseline and runs the front end. Clang's refusal of the input is an input error.
func Prepare(ctx context.Context, o Options) (*Prepared, error) {
	c, err := newCompiler(ctx, o)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if c.pool == nil || c.flags.unsupported() != "" {
		return nil, ErrNeedsSource
	}
	p := &Prepared{Flags: c.flags.words, FromIR: c.flags.isIR}
	if p.Object, p.Diagnostics, err = c.baseline(ctx); err != nil {
		return nil, err
	}
	if _, err := object.Read(p.Object); err != nil {
		return nil, ErrNeedsSource
	}
	if _, err := c.frontEnd(ctx); err != nil {
		return nil, err
	}
	p.Bitcode = c.source
	return p, nil
}

// IsSetting reports whether one of LLVM's options, such as -inline-threshold, is among those that moves set.
func IsSetting(option string) bool {
	same := func(other string) bool { return optionName(other) == optionName(option) }
	return slices.ContainsFunc(settings, func(s setting) bool {
		return slices.ContainsFunc(s.values, func(v value) bool {
			return slices.ContainsFunc(v.passOptions, same) || slices.ContainsFunc(v.codeOptions, same)
		})
	})
}
