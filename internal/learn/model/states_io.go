package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// stream reads or writes little-endian arrays, a piece at a time so that it
// needs little memory of its own. It keeps the first error.
type stream struct {
	w     io.Writer
	r     io.Reader
	bytes int64
	err   error
}

const piece = 1 << 16

func put[T byte | int32 | int64 | float32](s *stream, values []T) {
	for part := range slices.Chunk(values, piece) {
		if s.err == nil {
			s.err = binary.Write(s.w, binary.LittleEndian, part)
			s.bytes += int64(binary.Size(part))
		}
	}
}

// get reads n elements into dst. It grows dst only as data arrives, so a wrong n costs no memory.
func get[T byte | int32 | int64 | float32](s *stream, dst []T, n int64) []T {
	for dst = dst[:0]; int64(len(dst)) < n && s.err == nil; {
		at := len(dst)
		dst = resize(dst, at+int(min(piece, n-int64(at))))
		s.err = binary.Read(s.r, binary.LittleEndian, dst[at:])
		s.bytes += int64(binary.Size(dst[at:]))
	}
	return dst
}

// layout is the size of a slot, by which ReadFrom tells states of other spaces.
func (s *States) layout() []int64 {
	return []int64{int64(s.spaces.floats), int64(s.spaces.bytes), int64(s.maskBytes), int64(s.rules), int64(indicator(s.spaces.HasGraph()))}
}

// tasksFlag, in the layout's element flagsAt, says that each slot's task is stored.
const flagsAt, tasksFlag = 4, 2

// WriteTo writes every slot. The caller gives the data a version and a checksum.
func (s *States) WriteTo(w io.Writer) (int64, error) {
	out := &stream{w: w}
	header, hasTasks := append(s.layout(), int64(s.n)), slices.ContainsFunc(s.tasks, func(task int32) bool { return task != 0 })
	if hasTasks {
		header[flagsAt] |= tasksFlag
	}
	put(out, header)
	if hasTasks {
		put(out, s.tasks)
		put(out, make([]int32, s.n-len(s.tasks)))
	}
	put(out, s.floats)
	put(out, s.bytes)
	put(out, s.illegal)
	put(out, s.sites)
	for _, g := range s.graphs {
		put(out, []int64{int64(len(g.ints)), int64(len(g.floats))})
		put(out, g.ints)
		put(out, g.floats)
	}
	return out.bytes, out.err
}

// ReadFrom replaces the slots by those that WriteTo wrote, and reads no further.
// After an error there are none.
func (s *States) ReadFrom(r io.Reader) (int64, error) {
	in, layout := &stream{r: r}, s.layout()
	header := get[int64](in, nil, int64(len(layout)+1))
	n, hasTasks := header[len(layout)], header[flagsAt]&tasksFlag != 0
	header[flagsAt] &^= tasksFlag
	if in.err == nil && (!slices.Equal(header[:len(layout)], layout) || n < 0 || n > 1<<31) {
		in.err = errors.New("they are of other spaces")
	}
	if s.n, s.tasks = int(n), nil; hasTasks {
		s.tasks = get[int32](in, nil, n)
	}
	s.floats = get(in, s.floats, n*int64(s.spaces.floats))
	s.bytes = get(in, s.bytes, n*int64(s.spaces.bytes))
	s.illegal = get(in, s.illegal, n*int64(s.maskBytes))
	s.sites = get(in, s.sites, n*int64(s.rules))
	for s.graphs = nil; s.spaces.HasGraph() && len(s.graphs) < s.n && in.err == nil; {
		sizes := get[int64](in, nil, 2)
		s.graphs = append(s.graphs, storedGraph{get[int32](in, nil, sizes[0]), get[float32](in, nil, sizes[1])})
	}
	if in.err != nil {
		*s = *NewStates(s.spaces)
		return in.bytes, fmt.Errorf("the stored observations cannot be read: %w", in.err)
	}
	return in.bytes, nil
}
