package irenv

import (
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/burnish-rl/burnish/internal/llvm/passes"
)

// path is an input and the passes that have run on it. Passes that changed nothing
// belong to it: they may have reordered LLVM's lists of uses, which steer later ones.
type path struct {
	input  []byte
	before *path
	pass   *passes.Pass
	// key is equal for equal paths.
	key xxh3.Uint128
	// visitor is the last worker that was given the path, until it takes the module further. It may have lost it.
	visitor atomic.Pointer[worker]
}

// startPath returns the empty path. Paths of different salts share no live module and no cached step.
func startPath(input []byte, salt uint64) *path {
	return &path{input: input, key: xxh3.Hash128Seed(input, salt)}
}

func (p *path) then(pass *passes.Pass) *path {
	before := p.key.Bytes()
	return &path{input: p.input, before: p, pass: pass, key: xxh3.Hash128(append(before[:], pass.Name...))}
}

// home returns the worker that is likely to hold the longest part of the path, or nil.
func (p *path) home() *worker {
	for ; p != nil; p = p.before {
		if w := p.visitor.Load(); w != nil {
			return w
		}
	}
	return nil
}

// since lists the steps after an ancestor, in order. Nil stands for the start.
func (p *path) since(ancestor *path) []*path {
	var steps []*path
	for ; p != ancestor && p.before != nil; p = p.before {
		steps = append(steps, p)
	}
	slices.Reverse(steps)
	return steps
}
