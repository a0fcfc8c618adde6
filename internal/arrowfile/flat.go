package arrowfile

import (
	"encoding/binary"
	"errors"
)

var errOutside = errors.New("its index points outside the file")

// flat reads a FlatBuffer that may be damaged, which the FlatBuffers library for Go
// cannot verify. After a fault it gives zeros, and err says so.
type flat struct {
	data []byte
	err  error
}

func (f *flat) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *flat) bytes(at, n int64) []byte {
	if at < 0 || n < 0 || at > int64(len(f.data)) || n > int64(len(f.data))-at {
		f.fail(errOutside)
	}
	if f.err != nil {
		return nil
	}
	return f.data[at : at+n]
}

// int reads a signed number of 1, 2, 4 or 8 bytes.
func (f *flat) int(at, size int64) int64 {
	var word [8]byte
	copy(word[:], f.bytes(at, size))
	unused := 64 - 8*size
	return int64(binary.LittleEndian.Uint64(word[:])) << unused >> unused
}

func (f *flat) follow(at int64) int64 { return at + f.int(at, 4) }

// slot returns where a table's member lies, or 0 if it or the table is absent.
func (f *flat) slot(table int64, slot int64) int64 {
	if table == 0 {
		return 0
	}
	vtable := table - f.int(table, 4)
	if entry := 4 + 2*slot; entry < f.int(vtable, 2) {
		if offset := f.int(vtable+entry, 2); offset != 0 {
			return table + offset
		}
	}
	return 0
}

func (f *flat) scalar(table, slot, size int64) int64 {
	if at := f.slot(table, slot); at != 0 {
		return f.int(at, size)
	}
	return 0
}

func (f *flat) table(table, slot int64) int64 {
	if at := f.slot(table, slot); at != 0 {
		return f.follow(at)
	}
	return 0
}

// vector returns where the elements start and end.
func (f *flat) vector(table, slot, size int64) (start, end int64) {
	at := f.table(table, slot)
	if at == 0 {
		return 0, 0
	}
	return at + 4, at + 4 + int64(len(f.bytes(at+4, size*f.int(at, 4))))
}
