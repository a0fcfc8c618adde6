package size

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/target"
)

// A gain of more than this share of -Oz's size, and more than this many bytes, is
// likelier to be lost code than better code. Other levels leave more to gain.
const (
	plausibleShare      = 0.4
	plausibleShareOther = 0.75
	plausibleBytes      = 512
)

// Verify returns an error unless a candidate keeps all that the baseline promises,
// and passes the user's check if there is one.
func (t *Target) Verify(ctx context.Context, _, candidate target.State) error {
	s, err := t.own(candidate)
	if err != nil {
		return err
	}
	b, err := s.build(ctx)
	if err != nil {
		return err
	}
	if b != t.original {
		if err := t.checkFunctions(ctx, s.recipe, b); err != nil {
			return err
		}
	}
	if t.Check != nil {
		return t.Check(ctx, b.data)
	}
	return nil
}

// implausible reports whether so many bytes are too many to have been saved.
func (r *rules) implausible(saved int) bool { return saved > r.mostSaved }

// Checks says what Verify does, but for the user's check.
func (t *Target) Checks() []string {
	var checks []string
	if t.pool != nil {
		checks = append(checks, "LLVM's verifier")
	}
	checks = append(checks, "exported and undefined symbols", "distinct function addresses", "sections", "unwind tables", "stack depth")
	if len(t.rules.guards) > 0 {
		checks = append(checks, "hardening calls")
	}
	if len(t.rules.excluded) > 0 {
		checks = append(checks, "unchanged code in excluded functions")
	}
	if len(t.rules.frozen) > len(t.rules.excluded) {
		checks = append(checks, "what code in named sections calls and reads")
	}
	return checks
}

// checkObject compares what a linker sees of two objects.
func (r *rules) checkObject(before, after *object.File) error {
	if name := differ(exports(before), exports(after)); name != "" {
		return fmt.Errorf("the exported symbol %s differs from the baseline's", name)
	}
	if name := differ(r.fixedSections(before), r.fixedSections(after)); name != "" {
		return fmt.Errorf("the section %s differs from the baseline's", name)
	}
	needed := map[string]bool{}
	for _, s := range after.Symbols[1:] {
		if needed[s.Name] = s.Section == elf.SHN_UNDEF; needed[s.Name] && !r.mayNeed(s.Name) {
			return fmt.Errorf("the object needs %s, which the baseline does not", s.Name)
		}
	}
	for _, guard := range r.guards {
		if !needed[guard] {
			return fmt.Errorf("the object has lost its hardening call of %s", guard)
		}
	}
	was, first := addresses(before), map[address]string{}
	for name, at := range addresses(after) {
		if old, existed := was[name]; existed {
			if other, taken := first[at]; taken && was[other] != old {
				return fmt.Errorf("%s and %s have come to share an address", min(name, other), max(name, other))
			}
			first[at] = name
		}
	}
	if r.implausible(before.Bytes() - after.Bytes()) {
		return fmt.Errorf("a fall from %d to %d bytes is implausible", before.Bytes(), after.Bytes())
	}
	if !r.linked && after.Unshared() > before.Unshared() {
		return errors.New("the object is larger without its COMDATs, which another object may supply")
	}
	return nil
}

// mayNeed reports whether an undefined symbol is no news to the link.
func (r *rules) mayNeed(symbol string) bool {
	return r.undefined[symbol] || symbol == "" || symbol == "_GLOBAL_OFFSET_TABLE_"
}

// differ returns the first key that two maps disagree on.
func differ(a, b map[string]string) string {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if a[key] != b[key] {
			return key
		}
	}
	return ""
}

func exports(file *object.File) map[string]string {
	symbols := map[string]string{}
	for _, s := range file.Symbols {
		if s.Section == elf.SHN_UNDEF || elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			continue
		}
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			s.Size = 0
		}
		symbols[s.Name] = fmt.Sprint(s.Info, s.Other, s.Size)
	}
	return symbols
}

// fixedSections describes the sections whose size must stay, and names those that must only exist.
func (r *rules) fixedSections(file *object.File) map[string]string {
	sections, sizes := map[string]string{}, map[string]uint64{}
	for _, s := range file.Sections {
		switch {
		case s.Kind != object.Unloaded && (r.named[s.Name] || !object.Ordinary(s.Name)):
			if s.Kind != object.Code { // whose functions are checked one by one
				sizes[s.Name] += s.Size
			}
			sections[s.Name] = fmt.Sprint(sizes[s.Name], s.Flags)
		case slices.Contains([]string{".debug_info", ".debug_line", ".debug_frame", ".note.GNU-stack"}, s.Name):
			sections[s.Name] = fmt.Sprint(s.Flags &^ elf.SHF_COMPRESSED)
		}
	}
	return sections
}

type address struct {
	section elf.SectionIndex
	offset  uint64
}

func addresses(file *object.File) map[string]address {
	at := map[string]address{}
	for _, s := range file.Symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF {
			at[s.Name] = address{s.Section, s.Value}
		}
	}
	return at
}

// checkFunctions compares a candidate with the baseline function by function.
func (t *Target) checkFunctions(ctx context.Context, r recipe, b *built) error {
	before, after, err := t.analyseBoth(ctx, r, b)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if was := before[name]; was != nil && was.Unwinds && !after[name].Unwinds && !strings.HasPrefix(name, object.OutlinedPrefix) {
			return fmt.Errorf("%s has lost its unwind table", name)
		}
	}
	if name := t.rules.thawed(after); name != "" {
		return fmt.Errorf("the code of %s has changed, and it is excluded or in a named section", name)
	}
	if bytes, at := t.rules.growth(before.Depths(t.rules.entries), after.Depths(t.rules.entries)); bytes > t.rules.maxGrowth {
		return fmt.Errorf("the stack below %s grows by %d bytes, and the limit is %d", at, bytes, t.rules.maxGrowth)
	}
	return nil
}

// thawed returns a frozen function that has appeared, gone or changed. One that is
// only in a named section may become smaller, if it reaches for nothing new: code
// in RAM must not come to need a function or a table in flash.
func (r *rules) thawed(functions object.Functions) string {
	for _, name := range slices.Sorted(maps.Keys(r.frozen)) {
		switch was, is := r.functions[name], functions[name]; {
		case was == nil && is == nil:
		case was == nil || is == nil:
			return name
		case was.Digest == is.Digest && len(was.Reads) == len(is.Reads):
		case r.excluded[name], is.Section != was.Section, is.Bytes > was.Bytes, !slices.Equal(is.Refers, was.Refers),
			slices.ContainsFunc(is.Reads, func(section string) bool { return !slices.Contains(was.Reads, section) }):
			return name
		}
	}
	return ""
}
