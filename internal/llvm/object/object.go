// Package object reads relocatable ELF files: what they hold, what each function
// costs, and what a link would keep. It knows nothing of how they were made.
package object

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// ErrNotELF is the error for an object of another format.
var ErrNotELF = errors.New("the object is not an ELF file")

// Kind says what a section's bytes are for.
type Kind int

// Code, Data and Unwind are loaded and stored.
const (
	Unloaded Kind = iota
	Code
	Data
	Unwind
	Zeroed
)

// File is an object file. Sections and symbols keep their ELF indices.
type File struct {
	Machine  string
	Sections []Section
	Symbols  []elf.Symbol

	order binary.ByteOrder
	wide  bool
}

// Section is a section's header with its content and relocations.
type Section struct {
	elf.SectionHeader
	Kind    Kind
	content []byte
	relocs  []reloc
}

type reloc struct {
	offset uint64
	kind   uint32
	symbol int
	addend int64
}

const (
	armIndexType = elf.SHT_LOPROC + 1 // SHT_ARM_EXIDX
	retainFlag   = 0x200000           // SHF_GNU_RETAIN
)

var machines = map[elf.Machine]string{elf.EM_X86_64: "x86-64", elf.EM_386: "x86", elf.EM_AARCH64: "aarch64", elf.EM_ARM: "arm", elf.EM_RISCV: "riscv"}

// Read parses an object that a compiler has just written.
func Read(data []byte) (*File, error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, ErrNotELF
	}
	e, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("reading the object: %w", err)
	}
	f := &File{Machine: machines[e.Machine], order: e.ByteOrder, wide: e.Class == elf.ELFCLASS64}
	if f.Machine == "" {
		f.Machine = strings.ToLower(strings.TrimPrefix(e.Machine.String(), "EM_"))
	}
	symbols, err := e.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, fmt.Errorf("reading the object's symbols: %w", err)
	}
	f.Symbols = append([]elf.Symbol{{}}, symbols...)
	if len(e.Sections) >= int(elf.SHN_LORESERVE) {
		return nil, fmt.Errorf("the object has %d sections, which is too many to check", len(e.Sections))
	}
	for _, s := range e.Sections {
		section := Section{SectionHeader: s.SectionHeader, Kind: f.kindOf(s)}
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			if s.Offset > uint64(len(data)) || s.FileSize > uint64(len(data))-s.Offset {
				return nil, fmt.Errorf("the object ends inside section %s", s.Name)
			}
			section.content = data[s.Offset : s.Offset+s.FileSize]
		}
		f.Sections = append(f.Sections, section)
	}
	for _, s := range f.Sections {
		if (s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA) && int(s.Info) < len(f.Sections) {
			if to := &f.Sections[s.Info]; to.Kind != Unloaded || to.Name == stackSizes {
				to.relocs = f.readRelocs(s)
			}
		}
	}
	for i := range f.Symbols {
		if s := &f.Symbols[i]; f.Machine == "arm" && isFunction(*s) {
			s.Value &^= 1 // the Thumb bit
		}
	}
	return f, nil
}

func (f *File) kindOf(s *elf.Section) Kind {
	switch {
	case s.Flags&elf.SHF_ALLOC == 0:
		return Unloaded
	case s.Type == elf.SHT_NOBITS:
		return Zeroed
	case s.Flags&elf.SHF_EXECINSTR != 0:
		return Code
	case s.Name == ehFrame, s.Name == ".sframe", strings.HasPrefix(s.Name, ".ARM.ex"), strings.HasPrefix(s.Name, ".gcc_except_table"):
		return Unwind
	}
	return Data
}

func (f *File) readRelocs(s Section) (relocs []reloc) {
	word := f.word()
	size := 2 * word
	if s.Type == elf.SHT_RELA {
		size += word
	}
	for b := s.content; len(b) >= size; b = b[size:] {
		var r reloc
		if f.wide {
			info := f.order.Uint64(b[8:])
			r = reloc{offset: f.order.Uint64(b), kind: elf.R_TYPE64(info), symbol: int(elf.R_SYM64(info))}
			if s.Type == elf.SHT_RELA {
				r.addend = int64(f.order.Uint64(b[16:]))
			}
		} else {
			info := f.order.Uint32(b[4:])
			r = reloc{offset: uint64(f.order.Uint32(b)), kind: elf.R_TYPE32(info), symbol: int(elf.R_SYM32(info))}
			if s.Type == elf.SHT_RELA {
				r.addend = int64(int32(f.order.Uint32(b[8:])))
			}
		}
		if r.symbol < len(f.Symbols) {
			relocs = append(relocs, r)
		}
	}
	return relocs
}

func (f *File) word() int {
	if f.wide {
		return 8
	}
	return 4
}

// home returns the index of the section that defines a symbol, or 0.
func (f *File) home(s elf.Symbol) int {
	if int(s.Section) < len(f.Sections) {
		return int(s.Section)
	}
	return 0
}

func isFunction(s elf.Symbol) bool {
	return elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF
}

func isGlobal(s elf.Symbol) bool { return elf.ST_BIND(s.Info) != elf.STB_LOCAL }

// Stored reports whether a section takes room in an image.
func (s *Section) Stored() bool { return s.Kind == Code || s.Kind == Data || s.Kind == Unwind }

// Size returns the bytes in sections of one kind.
func (f *File) Size(kind Kind) (size int) {
	for _, s := range f.Sections {
		if s.Kind == kind {
			size += int(s.Size)
		}
	}
	return size
}

// Bytes returns the size of all sections that are loaded and stored.
func (f *File) Bytes() int { return f.Size(Code) + f.Size(Data) + f.Size(Unwind) }

// Digest identifies what a link would load and the symbols that it would see.
// Debug information and the source's name, which hold paths, are left out.
func (f *File) Digest() [sha256.Size]byte {
	h := sha256.New()
	for _, s := range f.Sections {
		if s.Kind == Unloaded {
			continue
		}
		fmt.Fprintf(h, "%q %d %d %d\n", s.Name, s.Flags, s.Size, s.Addralign)
		h.Write(s.content)
		var line []byte
		for _, r := range s.relocs {
			to := f.Symbols[r.symbol]
			line = append(append(line[:0], to.Name...), f.Sections[f.home(to)].Name...)
			for _, n := range [...]uint64{r.offset, uint64(r.kind), uint64(r.addend), to.Value} {
				line = binary.LittleEndian.AppendUint64(line, n)
			}
			h.Write(line)
		}
	}
	for _, s := range f.Symbols {
		if isGlobal(s) {
			fmt.Fprintf(h, "%q %d %d %q %d\n", s.Name, s.Info, s.Other, f.Sections[f.home(s)].Name, s.Value)
		}
	}
	return [sha256.Size]byte(h.Sum(nil))
}
