package object

import (
	"debug/elf"
	"strings"
)

// Kept returns the stored bytes that a link with --gc-sections keeps, when it
// takes all of the object's global symbols but the unused ones. A COMDAT that
// is unused comes from another object, whoever refers to it.
func (f *File) Kept(unused map[string]bool) int {
	entries, size := f.entries()
	live := f.live(unused, entries)
	for i := range f.Sections {
		if s := &f.Sections[i]; live[i] && s.Stored() && !f.isUnwindIndex(s) {
			size += int(s.Size)
		}
	}
	for _, e := range entries {
		if live[e.of.section] && !e.folds {
			size += e.size
		}
	}
	return size
}

func (f *File) live(unused map[string]bool, entries []entry) []bool {
	wanted, foreign := make([]bool, len(f.Sections)), make([]bool, len(f.Sections))
	for _, s := range f.Symbols {
		if at := f.home(s); at != 0 && isGlobal(s) {
			wanted[at] = wanted[at] || !unused[s.Name]
			foreign[at] = f.Sections[at].Flags&elf.SHF_GROUP != 0
		}
	}
	attached := map[int][]reloc{}
	for _, e := range entries {
		attached[e.of.section] = append(attached[e.of.section], e.relocs...)
	}
	live := make([]bool, len(f.Sections))
	var visit func(int)
	visit = func(at int) {
		if live[at] || foreign[at] && !wanted[at] || f.isUnwindIndex(&f.Sections[at]) {
			return
		}
		live[at] = true
		for _, relocs := range [][]reloc{f.Sections[at].relocs, attached[at]} {
			for _, r := range relocs {
				visit(f.home(f.Symbols[r.symbol]))
			}
		}
	}
	for i, s := range f.Sections {
		// A linker script may KEEP any section of the user's naming.
		if s.Kind != Unloaded && (wanted[i] || s.Flags&retainFlag != 0 || !Ordinary(s.Name)) {
			visit(i)
		}
	}
	return live
}

// Ordinary reports whether a section's name is one that the compiler chooses for code and data.
func Ordinary(section string) bool {
	for _, name := range []string{
		".text", ".rodata", ".data", ".bss", ".tdata", ".tbss", ".sdata", ".sbss", ".srodata", ".ltext", ".lrodata", ".ldata", ".lbss",
		ehFrame, ".sframe", ".gcc_except_table", ".ARM.exidx", ".ARM.extab",
	} {
		if rest, ok := strings.CutPrefix(section, name); ok && (rest == "" || rest[0] == '.' || strings.HasPrefix(name, ".ARM")) {
			return true
		}
	}
	return false
}

// Unshared returns the stored bytes that stay even if other objects supply every COMDAT.
func (f *File) Unshared() (size int) {
	entries, _ := f.entries()
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Stored() && s.Flags&elf.SHF_GROUP == 0 && !f.isUnwindIndex(s) {
			size += int(s.Size)
		}
	}
	for _, e := range entries {
		if f.Sections[e.of.section].Flags&elf.SHF_GROUP == 0 {
			size += e.size
		}
	}
	return size
}
