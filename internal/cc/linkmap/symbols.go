package linkmap

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"
)

// Symbols maps the global symbols that an object defines to the names of their sections.
type Symbols map[string]string

// ReadSymbols reads an ELF object. It leaves out symbols in sections that linkers merge,
// because a map does not credit those to their files.
func ReadSymbols(object []byte) (Symbols, error) {
	f, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	all, err := f.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, err
	}
	symbols := Symbols{}
	for _, s := range all {
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL || s.Section == elf.SHN_UNDEF || s.Section >= elf.SHN_LORESERVE || int(s.Section) >= len(f.Sections) {
			continue
		}
		if section := f.Sections[s.Section]; section.Flags&elf.SHF_MERGE == 0 && section.Size > 0 {
			symbols[s.Name] = section.Name
		}
	}
	return symbols, nil
}

// Use is what one image took from one object. Both lists are sorted.
type Use struct {
	Used, Unused []string
}

// Use parts the symbols by whether their sections are among those kept.
func (s Symbols) Use(kept map[string]bool) (u Use) {
	for name, section := range s {
		if kept[section] {
			u.Used = append(u.Used, name)
		} else {
			u.Unused = append(u.Unused, name)
		}
	}
	slices.Sort(u.Used)
	slices.Sort(u.Unused)
	return u
}

// ImageBytes returns the size of a linked ELF file's sections that are loaded and stored.
func ImageBytes(path string) (size int, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }() // it was only read
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			size += int(s.Size)
		}
	}
	return size, nil
}
