package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Traceable reports whether Traced reads a machine's instructions.
func Traceable(machine string) bool { return machine == "x86-64" || machine == "arm" }

// Traced describes the functions of an object that was not built for analysis, with the Refers,
// Jumps and Frame that -ffunction-sections and -fstack-size-section would give them. It reads the calls
// within a section from the instructions, and the frames from the text that -fstack-usage writes.
// It returns nil where it cannot be sure.
func (f *File) Traced(stackUsage string) Functions {
	t := tracer{layout: f.layout(), symbols: map[place]int{}}
	for i, s := range f.Symbols {
		if at := (place{f.home(s), s.Value}); isFunction(s) && t.starts[at] == s.Name {
			t.symbols[at] = i
		}
	}
	traced := *f
	traced.Sections = slices.Clone(f.Sections)
	for at := range t.inside {
		var sure bool
		if traced.Sections[at].relocs, sure = t.relocs(at); !sure {
			return nil
		}
	}
	functions, frames := traced.Functions(), listedFrames(stackUsage)
	for _, function := range functions {
		names := append([]string{function.Name}, function.Aliases...)
		i := slices.IndexFunc(names, func(name string) bool { _, listed := frames[name]; return listed })
		if i < 0 {
			return nil
		}
		function.Frame = frames[names[i]] + f.returnAddress()
	}
	return functions
}

// tracer finds the references to functions that the assembler has resolved.
type tracer struct {
	layout
	// symbols holds the index of the function that starts at a place.
	symbols map[place]int
}

// relocs returns those that a section of code would have if no two functions shared a section.
func (t tracer) relocs(at int) (all []reloc, sure bool) {
	section, placed := &t.Sections[at], map[uint64]bool{}
	for _, r := range section.relocs {
		if r.symbol, sure = t.meant(r); !sure {
			return nil, false
		}
		all, placed[r.offset] = append(all, r), true
	}
	if len(t.inside[at]) == 1 {
		return all, true
	}
	var found []reloc
	switch {
	case t.order != binary.LittleEndian:
		return nil, false
	case t.Machine == "x86-64":
		found, sure = t.onX86(at)
	case t.Machine == "arm":
		found, sure = t.onThumb(at)
	default:
		return nil, false
	}
	// The room for a relocation looks like a short distance.
	return append(all, slices.DeleteFunc(found, func(r reloc) bool { return placed[r.offset] })...), sure
}

// meant returns a relocation's symbol, or in place of a section's the function that the addend picks.
func (t tracer) meant(r reloc) (symbol int, sure bool) {
	s := t.Symbols[r.symbol]
	if elf.ST_TYPE(s.Info) != elf.STT_SECTION || len(t.inside[t.home(s)]) < 2 {
		return r.symbol, true
	} else if t.Machine != "x86-64" {
		return 0, false
	}
	if kind := elf.R_X86_64(r.kind); kind == elf.R_X86_64_PC32 || kind == elf.R_X86_64_PLT32 {
		r.addend += 4
	}
	symbol, sure = t.symbols[place{t.home(s), uint64(r.addend)}]
	return symbol, sure
}

// endBranch is endbr64, which the decoder does not know.
const endBranch = "\xf3\x0f\x1e\xfa"

// onX86 decodes each function, which has no data among its instructions.
func (t tracer) onX86(at int) (found []reloc, sure bool) {
	content := t.Sections[at].content
	for _, s := range t.inside[at] {
		end := s.Value + s.Size
		if end > uint64(len(content)) {
			return nil, false
		}
		for i := s.Value; i < end; {
			if bytes.HasPrefix(content[i:end], []byte(endBranch)) {
				i += uint64(len(endBranch))
				continue
			}
			instruction, err := x86asm.Decode(content[i:end], 64)
			// The decoder gives a prefix as an instruction where it does not know the rest, and misjudges some of AVX.
			if err != nil || instruction.Op == 0 || slices.Contains([]byte{0xc4, 0xc5, 0x62}, content[i]) {
				return nil, false
			}
			r, next := reloc{offset: i + uint64(instruction.PCRelOff)}, i+uint64(instruction.Len)
			var distance int32
			switch i = next; instruction.PCRel {
			case 1:
				r.kind, distance = uint32(elf.R_X86_64_PC8), int32(int8(content[r.offset]))
			case 4:
				r.kind, distance = uint32(elf.R_X86_64_PC32), int32(binary.LittleEndian.Uint32(content[r.offset:]))
			default:
				continue
			}
			if r.symbol = t.symbols[place{at, next + uint64(distance)}]; r.symbol != 0 {
				found = append(found, r)
			}
		}
	}
	return found, true
}

// onThumb reads the runs of instructions, which Arm's mapping symbols tell from the data between them.
func (t tracer) onThumb(at int) (found []reloc, sure bool) {
	content, marks := t.Sections[at].content, map[uint64]string{}
	for _, s := range t.Symbols {
		if mark, _, _ := strings.Cut(s.Name, "."); t.home(s) == at && (mark == "$a" || mark == "$t" || mark == "$d" && marks[s.Value] == "") {
			marks[s.Value] = mark
		}
	}
	mark := ""
	for i := uint64(0); i+2 <= uint64(len(content)); i += 2 {
		for _, next := range []string{marks[max(i, 1)-1], marks[i]} {
			if next != "" {
				mark = next
			}
		}
		first, second := uint32(binary.LittleEndian.Uint16(content[i:])), uint32(0)
		wide := first>>11 >= 0b11101
		if mark == "$d" {
			continue
		} else if addsPC := first&0xff78 == 0x4478; mark != "$t" || addsPC || wide && i+4 > uint64(len(content)) {
			return nil, false // position-independent code has a function's address as a distance in its data
		} else if wide {
			second = uint32(binary.LittleEndian.Uint16(content[i+2:]))
		}
		if kind, distance := thumbBranch(first, second); kind != elf.R_ARM_NONE {
			if to, is := t.symbols[place{at, i + 4 + uint64(distance)}]; is {
				found = append(found, reloc{offset: i, kind: uint32(kind), symbol: to})
			}
		}
		if wide {
			i += 2
		}
	}
	return found, true
}

// thumbBranch returns the relocation that suits a branch, and its distance.
// The encodings are those of B and BL in the Armv7-M Architecture Reference Manual.
func thumbBranch(first, second uint32) (elf.R_ARM, int32) {
	signed := func(halfwords uint32, bits int) int32 { return int32(halfwords<<(32-bits)) >> (31 - bits) }
	sign, j1, j2 := first>>10&1, second>>13&1, second>>11&1
	far := signed(sign<<23|(1^j1^sign)<<22|(1^j2^sign)<<21|first&0x3ff<<11|second&0x7ff, 24)
	switch {
	case first>>11 == 0b11100:
		return elf.R_ARM_THM_JUMP11, signed(first&0x7ff, 11)
	case first>>12 == 0b1101 && first>>9&7 != 7:
		return elf.R_ARM_THM_JUMP11, signed(first&0xff, 8)
	case first>>11 != 0b11110:
	case second&0xd000 == 0xd000:
		return elf.R_ARM_THM_PC22, far
	case second&0xd000 == 0x9000:
		return elf.R_ARM_THM_JUMP24, far
	case second&0xd000 == 0x8000 && first>>7&7 != 7:
		return elf.R_ARM_THM_JUMP19, signed(sign<<19|j2<<18|j1<<17|first&0x3f<<11|second&0x7ff, 20)
	}
	return elf.R_ARM_NONE, 0
}

// listedFrames reads lines such as "file.c:12:name\t40\tstatic".
func listedFrames(text string) map[string]int {
	frames := map[string]int{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			continue
		}
		name := strings.TrimPrefix(fields[0][strings.LastIndexByte(fields[0], ':')+1:], "\x01")
		if frame, err := strconv.Atoi(fields[1]); err == nil && fields[2] == "static" {
			frames[name] = frame
		} else if err == nil { // -fstack-size-section has no figure for one that allocates as it runs
			frames[name] = 0
		}
	}
	return frames
}
