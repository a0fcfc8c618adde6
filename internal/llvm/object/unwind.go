package object

import (
	"debug/elf"
	"slices"
	"sort"
)

const (
	ehFrame    = ".eh_frame"
	stackSizes = ".stack_sizes"
)

// place is an offset in a section.
type place struct {
	section int
	offset  uint64
}

// entry is the part of an unwind table that describes one function.
type entry struct {
	of   place
	size int
	// folds is true for Arm's "cannot unwind", of which a link keeps one for a whole run of functions.
	folds bool
	// relocs lead to the function's exception table and personality routine.
	relocs []reloc
}

// target returns where a relocation of a plain address points. A REL section keeps the addend in place.
func (f *File) target(s *Section, r reloc) place {
	to := f.Symbols[r.symbol]
	offset := to.Value + uint64(r.addend)
	if (f.Machine == "arm" || f.Machine == "x86") && r.offset+4 <= uint64(len(s.content)) {
		offset += uint64(f.order.Uint32(s.content[r.offset:]))
	}
	if f.Machine == "arm" {
		offset &^= 1
	}
	return place{f.home(to), offset}
}

// within returns the relocations in a range of a section, whose relocations are sorted.
func within(relocs []reloc, from, to uint64) []reloc {
	first := sort.Search(len(relocs), func(i int) bool { return relocs[i].offset >= from })
	last := sort.Search(len(relocs), func(i int) bool { return relocs[i].offset >= to })
	return relocs[first:last]
}

func sorted(relocs []reloc) []reloc {
	return slices.SortedStableFunc(slices.Values(relocs), func(a, b reloc) int { return int(int64(a.offset - b.offset)) })
}

func (f *File) isUnwindIndex(s *Section) bool {
	return s.Kind == Unwind && (s.Name == ehFrame || f.Machine == "arm" && s.Type == armIndexType)
}

// entries splits the unwind tables by function. The rest is what they share.
func (f *File) entries() (entries []entry, shared int) {
	for i := range f.Sections {
		s := &f.Sections[i]
		if !f.isUnwindIndex(s) {
			continue
		}
		relocs := sorted(s.relocs)
		for at := uint64(0); at+8 <= uint64(len(s.content)); {
			first, second := f.order.Uint32(s.content[at:]), f.order.Uint32(s.content[at+4:])
			e, start := entry{size: 8, folds: second == 1}, at
			if s.Name == ehFrame {
				e, start = entry{size: 4 + int(first)}, at+8
			}
			e.relocs = within(relocs, at, at+uint64(e.size))
			k := slices.IndexFunc(e.relocs, func(r reloc) bool { return r.offset == start && f.Symbols[r.symbol].Section != elf.SHN_UNDEF })
			if isCIE := s.Name == ehFrame && second == 0; isCIE || k < 0 {
				shared += e.size
			} else {
				e.of = f.target(s, e.relocs[k])
				entries = append(entries, e)
			}
			at += uint64(e.size)
		}
	}
	return entries, shared
}
