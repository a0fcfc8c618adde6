// Package merged knows what a link under full LTO is made of: which of its inputs are
// bitcode, what the merged module was compiled for, and how to link an object in its place. It runs nothing.
package merged

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/burnish-rl/burnish/internal/cc/linkmap"
	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// Input is an object or an archive with bitcode in it.
type Input struct {
	Path    string
	Bitcode []linkmap.Member

	// position is its place among the arguments, and mixed is true for an archive with native members too.
	position int
	mixed    bool
}

// Inputs returns the files with bitcode among a link's inputs and the libraries in its -L folders.
func Inputs(args []argv.Arg) (inputs []Input) {
	for i := range args {
		path := argv.LinkedFile(args, i)
		members, _ := linkmap.Members(path) // the linker will say what is wrong with it
		in := Input{Path: path, position: i}
		for _, m := range members {
			if m.IsBitcode() {
				in.Bitcode = append(in.Bitcode, m)
			}
		}
		if in.mixed = len(in.Bitcode) < len(members); len(in.Bitcode) > 0 {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// thinSummary is the word that opens a module's ThinLTO summary: ENTER_SUBBLOCK in 3 bits, block 20 in 8, and a width
// of 4 in 4. It follows the end of another block, so it is aligned. A module for full LTO has block 24 there.
const thinSummary = 1 | 20<<3 | 4<<11

// Thin reports whether any of the bitcode was compiled for ThinLTO.
func (in Input) Thin() bool {
	return slices.ContainsFunc(in.Bitcode, func(m linkmap.Member) bool {
		data, _ := m.Read(math.MaxInt64)
		for ; len(data) >= 8; data = data[4:] {
			if words := uint64(binary.LittleEndian.Uint32(data[4:])); binary.LittleEndian.Uint32(data) == thinSummary && words > 0 && 4*words < uint64(len(data)) {
				return true
			}
		}
		return false
	})
}

// Replace returns the arguments without their bitcode, twice: with an object where the bitcode
// began, and with it at the end. A mixed archive stays: the object defines all that would draw on its bitcode.
func Replace(args []argv.Arg, inputs []Input, object string) [][]argv.Arg {
	native := argv.Arg{Kind: argv.Input, Words: []string{object}}
	rest, first := slices.Clone(args), 0
	for _, in := range slices.Backward(inputs) {
		if first = in.position; !in.mixed {
			rest = slices.Delete(rest, in.position, in.position+1)
		}
	}
	return [][]argv.Arg{slices.Insert(slices.Clone(rest), first, native), append(rest, native)}
}
