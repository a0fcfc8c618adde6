package object

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// Function is what one function costs and needs. Calls within a section leave
// no trace, so Refers is complete only with -ffunction-sections.
type Function struct {
	// Name is the first of its symbols in alphabetical order.
	Name string
	// Bytes counts the code, its unwind entry, and the tables that the compiler made for it.
	Bytes int
	// Unwind is the part of Bytes that is its unwind entry, and Folds the part that a link drops.
	Unwind, Folds int
	// StackOperands and FarBranches are rough counts of x86's two long encodings that a move can shorten.
	StackOperands, FarBranches int
	// Frame is the stack frame with the return address. It needs -fstack-size-section.
	Frame int
	// Refers lists the functions and undefined symbols that it calls or names, sorted.
	Refers []string
	// Jumps lists those of them that it only jumps to, as in a tail call.
	Jumps []string
	// Reads lists the sections of the data that it names, sorted.
	Reads []string
	// Unwinds is true when an unwind table covers it, and Unwinder lists the undefined symbols that this needs.
	Unwinds  bool
	Unwinder []string
	Global   bool
	Comdat   bool
	Section  string
	// Digest covers the instructions and the names that they refer to.
	Digest [sha256.Size]byte
	// Aliases are its other symbols.
	Aliases []string
}

// Functions is the functions of an object, by symbol.
type Functions map[string]*Function

// layout finds the function at a place.
type layout struct {
	*File
	starts  map[place]string
	inside  map[int][]elf.Symbol
	primary map[string]string
}

func (f *File) layout() layout {
	l := layout{f, map[place]string{}, map[int][]elf.Symbol{}, map[string]string{}}
	symbols := slices.DeleteFunc(slices.Clone(f.Symbols), func(s elf.Symbol) bool { return !isFunction(s) || strings.HasSuffix(s.Name, "$local") })
	slices.SortFunc(symbols, func(a, b elf.Symbol) int { return strings.Compare(a.Name, b.Name) })
	for _, s := range symbols {
		at := place{f.home(s), s.Value}
		if _, taken := l.starts[at]; !taken {
			l.starts[at] = s.Name
			l.inside[at.section] = append(l.inside[at.section], s)
		}
		l.primary[s.Name] = l.starts[at]
	}
	return l
}

// named returns the functions that a symbol may stand for. A section's symbol
// needs an addend that only the instruction's kind explains, so it stands for all.
func (l layout) named(s elf.Symbol) (names []string) {
	for _, function := range l.inside[l.home(s)] {
		if elf.ST_TYPE(s.Info) == elf.STT_SECTION || s.Value == function.Value || s.Value > function.Value && s.Value < function.Value+function.Size {
			names = append(names, function.Name)
		}
	}
	return names
}

// Functions describes every function.
func (f *File) Functions() Functions {
	l, functions := f.layout(), Functions{}
	entries, _ := f.entries()
	unwind := map[place]entry{}
	for _, e := range entries {
		unwind[e.of] = e
	}
	for at, symbols := range l.inside {
		section := &f.Sections[at]
		relocs := sorted(section.relocs)
		for _, s := range symbols {
			e, unwinds := unwind[place{at, s.Value}]
			function := &Function{Name: s.Name, Bytes: int(s.Size) + e.size, Unwind: e.size, Unwinds: unwinds, Comdat: section.Flags&elf.SHF_GROUP != 0, Section: section.Name}
			if e.folds {
				function.Folds = e.size
			}
			l.follow(s, function, within(relocs, s.Value, s.Value+s.Size), e.relocs)
			functions[s.Name] = function
		}
	}
	for _, s := range f.Symbols {
		if function := functions[l.primary[s.Name]]; function != nil && isFunction(s) {
			function.Global = function.Global || isGlobal(s)
			if l.primary[s.Name] != s.Name {
				function.Aliases = append(function.Aliases, s.Name)
			}
		}
	}
	l.readFrames(functions)
	return functions
}

// follow fills in what a function's relocations tell.
func (l layout) follow(s elf.Symbol, function *Function, code, unwind []reloc) {
	h, section := sha256.New(), &l.Sections[l.home(s)]
	if content := section.content; s.Value+s.Size <= uint64(len(content)) {
		h.Write(content[s.Value : s.Value+s.Size])
		if strings.HasPrefix(l.Machine, "x86") {
			function.countLongEncodings(content[s.Value : s.Value+s.Size])
		}
	}
	counted, called := map[place]bool{}, map[string]bool{}
	for i, r := range slices.Concat(code, unwind) {
		to := l.Symbols[r.symbol]
		names := l.named(to)
		if to.Section == elf.SHN_UNDEF && to.Name != "" {
			names = []string{to.Name}
		}
		if i < len(code) {
			fmt.Fprintln(h, r.offset-s.Value, r.kind, names)
			function.Refers = append(function.Refers, names...)
			for _, name := range names {
				called[name] = called[name] || l.useOf(section, r) != jumps
			}
			if data := &l.Sections[l.home(to)]; data.Kind == Data || data.Kind == Zeroed {
				function.Reads = append(function.Reads, data.Name)
			}
		} else if to.Section == elf.SHN_UNDEF {
			function.Unwinder = append(function.Unwinder, names...)
		}
		if at, size := l.table(s.Name, to); !counted[at] {
			counted[at] = true
			function.Bytes += size
		}
	}
	slices.Sort(function.Reads)
	slices.Sort(function.Refers)
	function.Reads = slices.Compact(function.Reads)
	function.Refers = slices.DeleteFunc(slices.Compact(function.Refers), func(name string) bool { return name == s.Name })
	function.Jumps = slices.DeleteFunc(slices.Clone(function.Refers), func(name string) bool { return called[name] })
	function.Digest = [sha256.Size]byte(h.Sum(nil))
}

// countLongEncodings looks for pairs of bytes, and so also counts some that lie inside operands.
func (f *Function) countLongEncodings(code []byte) {
	for i := 1; i < len(code); i++ {
		switch first, second := code[i-1], code[i]; {
		case second == 0x24 && first&7 == 4 && first>>6 != 3: // ModRM and SIB of an address from the stack pointer
			f.StackOperands++
		case first == 0x0f && second>>4 == 8: // Jcc with four bytes of distance
			f.FarBranches++
		}
	}
}

// table returns the size of the data at a symbol, if the compiler made it for this function.
func (l layout) table(function string, to elf.Symbol) (place, int) {
	at := l.home(to)
	switch s := &l.Sections[at]; {
	case s.Kind != Data && s.Kind != Unwind:
	case s.Flags&(elf.SHF_MERGE|elf.SHF_STRINGS) == elf.SHF_MERGE:
		return place{at, to.Value}, int(s.Entsize)
	case strings.HasSuffix(s.Name, "."+function) && !isGlobal(to), strings.Contains(s.Name, "switch.table."), strings.Contains(s.Name, "reltable."):
		return place{section: at}, int(s.Size)
	}
	return place{}, 0
}

func (l layout) readFrames(functions Functions) {
	for i := range l.Sections {
		s := &l.Sections[i]
		if s.Name != stackSizes {
			continue
		}
		for _, r := range s.relocs {
			if at := r.offset + uint64(l.word()); at < uint64(len(s.content)) {
				if function := functions[l.starts[l.target(s, r)]]; function != nil {
					frame, _ := binary.Uvarint(s.content[at:])
					function.Frame = int(frame)
				}
			}
		}
	}
	for _, function := range functions {
		function.Frame += l.returnAddress()
	}
}

// returnAddress is the bytes that a call itself puts on the stack.
func (f *File) returnAddress() int {
	if strings.HasPrefix(f.Machine, "x86") {
		return f.word()
	}
	return 0
}

// Entries lists the functions that code elsewhere can reach: the global ones,
// and those whose address is taken, such as a task's or a callback's. With a link's
// unused symbols, it lists those that it keeps.
func (f *File) Entries(unused map[string]bool) []string {
	l := f.layout()
	entries, _ := f.entries()
	live := f.live(unused, entries)
	var names []string
	for _, s := range f.Symbols {
		if isFunction(s) && live[f.home(s)] && (isGlobal(s) && !unused[s.Name] || f.Sections[f.home(s)].Flags&retainFlag != 0 || !Ordinary(f.Sections[f.home(s)].Name)) {
			names = append(names, l.named(s)...)
		}
	}
	for i, s := range f.Sections {
		if s.Kind != Data && s.Kind != Code || !live[i] {
			continue
		}
		for _, r := range s.relocs {
			to := f.Symbols[r.symbol]
			if s.Kind == Code && (f.home(to) == i || f.useOf(&s, r) != takesAddress) {
				continue
			}
			for _, name := range l.named(to) {
				if isJumpTable := strings.HasSuffix(s.Name, "."+name); !isJumpTable {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
