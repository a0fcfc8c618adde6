package size

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/burnish-rl/burnish/internal/fault"
	"github.com/burnish-rl/burnish/internal/llvm/capi"
	"github.com/burnish-rl/burnish/internal/llvm/object"
	"github.com/burnish-rl/burnish/internal/llvm/transform"
)

// rules is what every candidate must keep of the baseline.
type rules struct {
	// analysis is the baseline as analysisFlags make it, with nothing outlined, and functions is read from it.
	analysis  *object.File
	functions object.Functions
	// symbols holds every name that it defines, exported its global symbols, and undefined those that it needs.
	symbols, exported, undefined map[string]bool
	// guards are the undefined symbols that hardening flags brought in.
	guards []string
	// frozen holds the functions that no move may aim at, and named the sections that the source names.
	frozen, named map[string]bool
	// excluded holds those of them whose very instructions must stay.
	excluded map[string]bool

	// entries are the functions that other objects can reach, and depths the stack below them.
	entries   []string
	depths    map[string]object.Depth
	maxGrowth int
	// mostSaved is the largest gain that is believed. total and unshared are the sum of its functions.
	mostSaved, total, unshared int

	// linked is true when it is known what the link keeps: all that roots reach, but for unused COMDATs.
	linked bool
	unused map[string]bool
	roots  []string
	// separate is true when a link may drop any function, and it is not known which.
	separate bool
	// unmatched lists the patterns of Options.Exclude that name no function.
	unmatched []string
}

func checkPatterns(patterns []string) error {
	for _, p := range patterns {
		if _, err := path.Match(p, ""); err != nil {
			return fault.Inputf("the pattern %q of functions to exclude is malformed; close its brackets, or put \\ before them", p)
		}
	}
	return nil
}

// matches tries a pattern on a symbol, on its demangled name, and on that without parameters.
func matches(pattern, symbol string) bool {
	return slices.ContainsFunc([]string{symbol, demangle.Filter(symbol), demangle.Filter(symbol, demangle.NoParams), demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams)}, func(name string) bool {
		match, _ := path.Match(pattern, name) // checkPatterns has read the pattern
		return match || pattern == name
	})
}

// symbolOf returns the symbol of a name in the IR, where \1 marks a name given with asm.
func symbolOf(name string) string { return strings.TrimPrefix(name, "\x01") }

func (t *Target) newRules(analysis *object.File) rules {
	r := rules{
		analysis: analysis, functions: analysis.Functions(), entries: analysis.Entries(nil),
		symbols: map[string]bool{}, exported: map[string]bool{}, undefined: map[string]bool{}, frozen: map[string]bool{}, excluded: map[string]bool{}, named: map[string]bool{}, unused: map[string]bool{},
		maxGrowth: max(cmp.Or(t.StackGrowth, DefaultStackGrowth), 0), linked: t.Link != nil || t.WholeProgram,
	}
	r.depths, r.separate = r.functions.Depths(r.entries), !r.linked && t.flags.functionSections()
	share := plausibleShareOther
	if t.flags.Last("-O*") == "-Oz" && !t.flags.isIR {
		share = plausibleShare
	}
	r.mostSaved = max(plausibleBytes, int(share*float64(t.original.file.Bytes())))
	r.total, r.unshared = sum(r.functions)
	if t.Link != nil {
		for _, name := range t.Link.Unused {
			r.unused[name] = true
		}
	}
	r.roots = analysis.Entries(r.unused)
	for _, s := range t.original.file.Symbols[1:] {
		if s.Section == elf.SHN_UNDEF {
			if r.undefined[s.Name] = true; isGuard(s.Name) {
				r.guards = append(r.guards, s.Name)
			}
		} else if r.symbols[s.Name] = true; elf.ST_BIND(s.Info) != elf.STB_LOCAL {
			r.exported[s.Name] = true
		}
	}
	r.freeze(t.survey.Symbols, t.Exclude)
	return r
}

func isGuard(symbol string) bool {
	return strings.HasPrefix(symbol, "__") && (strings.HasSuffix(symbol, "_chk") || strings.HasPrefix(symbol, "__stack_chk_"))
}

// staticInitializers is a section that clang names by itself.
const staticInitializers = ".text.startup"

// placed reports whether the source has chosen a function's section. With
// analysisFlags every other function's section ends with its name.
func placed(f *object.Function) bool {
	return !strings.HasPrefix(f.Section, staticInitializers) && !slices.ContainsFunc(append([]string{f.Name}, f.Aliases...), func(name string) bool {
		return object.Ordinary(f.Section) && strings.HasSuffix(f.Section, "."+name)
	}) && !strings.HasPrefix(f.Name, object.OutlinedPrefix)
}

// Outlines reports whether clang's own object has outlined code, which estimates cannot see.
func (t *Target) Outlines() bool { return t.original.file != nil && outlines(t.original.file) }

func outlines(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s elf.Symbol) bool { return strings.HasPrefix(s.Name, object.OutlinedPrefix) })
}

// freeze finds the functions that are excluded or in named sections. The code of
// one that the baseline has inlined is in its callers, so these are frozen too.
func (r *rules) freeze(input []transform.Symbol, exclude []string) {
	callers, matched := map[string][]string{}, map[string]bool{}
	var add func(set map[string]bool, name string)
	add = func(set map[string]bool, name string) {
		if !set[name] {
			if set[name] = true; !r.symbols[name] {
				for _, caller := range callers[name] {
					add(set, caller)
				}
			}
		}
	}
	// A function may have several names.
	consider := func(inSection bool, names ...string) {
		excluded := false
		for _, pattern := range exclude {
			if slices.ContainsFunc(names, func(name string) bool { return matches(pattern, name) }) {
				matched[pattern], excluded = true, true
			}
		}
		for _, name := range names {
			if excluded {
				add(r.excluded, name)
			}
			if excluded || inSection {
				add(r.frozen, name)
			}
		}
	}
	for _, s := range input {
		for _, callee := range s.Callees {
			callers[symbolOf(callee)] = append(callers[symbolOf(callee)], symbolOf(s.Name))
		}
	}
	for _, s := range input {
		named := s.Section != "" && s.Section != staticInitializers && s.Section != "llvm.metadata"
		if named {
			r.named[s.Section] = true
		}
		if s.IsFunction {
			consider(named, symbolOf(s.Name))
		}
	}
	for _, f := range r.functions {
		names := append([]string{f.Name}, f.Aliases...)
		consider(placed(f), names...)
		for _, set := range []map[string]bool{r.frozen, r.excluded} {
			if slices.ContainsFunc(names, func(name string) bool { return set[name] }) {
				set[f.Name] = true
			}
		}
		if placed(f) && f.Section != ".text" { // where assembly puts its functions
			r.named[f.Section] = true
		}
	}
	r.unmatched = slices.DeleteFunc(slices.Clone(exclude), func(pattern string) bool { return matched[pattern] })
}

// marksFor tells the worker what it must know of these rules.
func (r *rules) marksFor(input []transform.Symbol) []transform.Mark {
	marks := make([]transform.Mark, len(input))
	for i, s := range input {
		name := symbolOf(s.Name)
		if r.exported[name] && (s.Linkage == capi.LinkOnceODR || s.Linkage == capi.LinkOnceAny) {
			marks[i] |= transform.Kept
		}
		if r.frozen[name] && r.symbols[name] {
			marks[i] |= transform.Frozen
		}
	}
	return marks
}

// growth returns the most by which the stack has grown below an entry point, and which that is.
func (r *rules) growth(before, after map[string]object.Depth) (bytes int, at string) {
	for _, name := range r.entries {
		was, had := before[name]
		if is, has := after[name]; had && has && is.Over(was) > bytes {
			bytes, at = is.Over(was), name
		}
	}
	return bytes, at
}

// Unmatched lists the patterns of Options.Exclude that name no function here.
func (t *Target) Unmatched() []string { return t.rules.unmatched }
