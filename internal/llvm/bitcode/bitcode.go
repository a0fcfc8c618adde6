// Package bitcode reads which LLVM wrote a bitcode file, without loading LLVM.
// It reads nothing of the module itself.
package bitcode

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/burnish-rl/burnish/internal/fault"
)

const (
	magic        = "BC\xc0\xde"
	wrapperMagic = "\xde\xc0\x17\x0b" // of Apple's targets; its third word is the offset of the bitcode
)

// Check returns an input error if data is not bitcode, or comes from an LLVM
// after this major version. LLVM itself reads such a file for as long as it seems to make sense.
func Check(name string, data []byte, major int) error {
	if bytes.HasPrefix(data, []byte(wrapperMagic)) && len(data) >= 12 {
		data = data[min(uint64(binary.LittleEndian.Uint32(data[8:])), uint64(len(data))):]
	}
	stream, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return fault.Inputf("%s: is not LLVM bitcode; make it with `clang -c -emit-llvm`", name)
	}
	var written int
	if _, err := fmt.Sscanf(producer(&reader{data: stream}), "LLVM%d.", &written); err == nil && written > major {
		return fault.Inputf("%s: is bitcode from LLVM %d, which is newer than the LLVM %d in use; use clang %[2]d, or compile it again", name, written, major)
	}
	return nil
}

// producer returns a text such as "LLVM19.1.7", or "" if the stream does not start
// with an identification block as LLVM writes it: an abbreviation for an array
// of characters, and then the record that uses it.
func producer(r *reader) string {
	const (
		enterBlock, defineAbbreviation, firstAbbreviation, unabbreviated = 1, 2, 4, 3
		identificationBlock, stringRecord                                = 13, 1
		array, char6                                                     = 3, 4
		alphabet                                                         = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
	)
	if r.fixed(2) != enterBlock || r.variable(8) != identificationBlock {
		return ""
	}
	width := min(r.variable(4), 32)
	r.at = (r.at+31)/32*32 + 32 // past the padding and the block's length
	if r.fixed(width) != defineAbbreviation || r.variable(5) != 3 ||
		r.fixed(1) != 1 || r.variable(8) != stringRecord || r.fixed(4) != array<<1 || r.fixed(4) != char6<<1 {
		return ""
	}
	var character func() byte
	switch id := r.fixed(width); {
	case id == firstAbbreviation:
		character = func() byte { return alphabet[r.fixed(6)] }
	case id == unabbreviated && r.variable(6) == stringRecord: // for a version such as 19.1.0-rc1
		character = func() byte { return byte(r.variable(6)) }
	default:
		return ""
	}
	text := make([]byte, min(r.variable(6), 64))
	for i := range text {
		text[i] = character()
	}
	return string(text)
}

// reader takes bits from the lowest on, and gives zeros past the end.
type reader struct {
	data []byte
	at   int
}

func (r *reader) fixed(bits int) (n int) {
	for i := range bits {
		if r.at/8 < len(r.data) {
			n |= int(r.data[r.at/8]>>(r.at%8)&1) << i
		}
		r.at++
	}
	return n
}

// variable reads chunks whose top bit says that another follows.
func (r *reader) variable(bits int) (n int) {
	for shift := 0; shift < 24; shift += bits - 1 {
		n |= r.fixed(bits-1) << shift
		if r.fixed(1) == 0 {
			break
		}
	}
	return n
}
