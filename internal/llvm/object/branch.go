package object

import "debug/elf"

// use is what an instruction does with the symbol that it names.
type use int

const (
	takesAddress use = iota
	calls
	jumps
)

// useOf reads the instruction at a relocation in code. On an unknown machine all are calls.
func (f *File) useOf(s *Section, r reloc) use {
	branch := func(links bool) use {
		if links {
			return calls
		}
		return jumps
	}
	word := func(at uint64) uint32 {
		if at+4 > uint64(len(s.content)) {
			return 0
		}
		return f.order.Uint32(s.content[at:])
	}
	switch f.Machine {
	case "arm":
		switch elf.R_ARM(r.kind) {
		case elf.R_ARM_CALL, elf.R_ARM_THM_PC22:
			return calls
		case elf.R_ARM_THM_JUMP24, elf.R_ARM_THM_JUMP19, elf.R_ARM_THM_JUMP11:
			return jumps
		case elf.R_ARM_JUMP24: // which a conditional call has too
			return branch(word(r.offset)>>24&1 == 1)
		}
	case "aarch64":
		switch elf.R_AARCH64(r.kind) {
		case elf.R_AARCH64_CALL26:
			return calls
		case elf.R_AARCH64_JUMP26, elf.R_AARCH64_CONDBR19, elf.R_AARCH64_TSTBR14:
			return jumps
		}
	case "riscv":
		if kind := elf.R_RISCV(r.kind); kind == elf.R_RISCV_CALL || kind == elf.R_RISCV_CALL_PLT {
			return branch(word(r.offset+4)>>7&31 != 0) // the register that jalr links
		}
	case "x86-64", "x86":
		if f.Machine == "x86-64" && elf.R_X86_64(r.kind) == elf.R_X86_64_PC8 {
			return jumps
		} else if r.offset <= uint64(len(s.content)) {
			return useOnX86(s.content[:r.offset], r.kind)
		}
	default:
		return calls
	}
	return takesAddress
}

// useOnX86 reads the opcode, since a call and a jump have the same relocation.
func useOnX86(before []byte, kind uint32) use {
	var last [2]byte
	copy(last[max(2-len(before), 0):], before[max(len(before)-2, 0):])
	// These two have the same numbers on both machines.
	relative := kind == uint32(elf.R_X86_64_PC32) || kind == uint32(elf.R_X86_64_PLT32)
	switch {
	case relative && last[1] == 0xe8, last == [2]byte{0xff, 0x15}:
		return calls
	case relative && (last[1] == 0xe9 || last[0] == 0x0f && last[1]&0xf0 == 0x80), last == [2]byte{0xff, 0x25}:
		return jumps
	}
	return takesAddress
}
