package merged

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/argv"
)

// Module is what a link needs to know of some bitcode.
type Module struct {
	Source    string
	Functions []Function
	// Level is the smallest that any function was compiled with, or empty when none was compiled for size.
	Level string

	cpu, abi string
}

// Function is a definition. Its Level is "z", "s", or empty when it was not compiled for size.
type Function struct{ Name, Level string }

// Read takes a module's text, which needs no libLLVM.
func Read(text []byte) *Module {
	m := &Module{}
	definition := regexp.MustCompile(`^define [^@]*@("[^"]*"|[^"(]+)\(.*\)[^#]*?(?: (#\d+)[ ].*)?\{$`)
	levels, cold := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(string(text)) {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case "source_filename":
			m.Source = unquote(strings.TrimPrefix(rest, "= "))
		case "define":
			if found := definition.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
				m.Functions = append(m.Functions, Function{unquote(found[1]), found[2]})
			}
		case "attributes":
			words := strings.Fields(rest)
			if slices.Contains(words, "minsize") {
				levels[words[0]] = "z"
			} else if slices.Contains(words, "optsize") {
				levels[words[0]] = "s"
			}
			cold[words[0]] = slices.Contains(words, "cold")
			m.cpu = cmp.Or(m.cpu, quotedAfter(rest, `"target-cpu"="`))
		default:
			if strings.HasPrefix(word, "!") {
				m.abi = cmp.Or(m.abi, quotedAfter(rest, `!"target-abi", !"`))
			}
		}
	}
	for i, f := range m.Functions {
		m.Functions[i].Level = levels[f.Level]
		if !cold[f.Level] { // clang marks cold functions for size at every level
			m.Level = max(m.Level, levels[f.Level])
		}
	}
	return m
}

func quotedAfter(line, opening string) string {
	_, rest, _ := strings.Cut(line, opening)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// unquote undoes LLVM's quoting, in which a backslash is followed by another or by two hexadecimal digits.
func unquote(name string) string {
	inner, quoted := strings.CutPrefix(name, `"`)
	if !quoted {
		return name
	}
	return regexp.MustCompile(`\\(\\|[0-9A-F]{2})`).ReplaceAllStringFunc(strings.TrimSuffix(inner, `"`), func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 16, 8); err == nil {
			return string([]byte{byte(code)})
		}
		return `\`
	})
}

// Pattern returns the pattern, as for path.Match, that matches only this name.
func Pattern(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

// TargetFlags returns the options of a link that choose the machine.
func TargetFlags(link *argv.Call) []string {
	return argv.Words(slices.DeleteFunc(link.Of(argv.Code), func(a argv.Arg) bool { return !a.Is("--target=* -target -m* --config*") }))
}

// Movable reports whether a link makes a shared library or a position-independent
// executable, given the commands that `clang -###` prints for it. The linker's is the last.
func Movable(commands []byte) (movable bool) {
	text := strings.TrimSpace(string(commands))
	for word := range strings.FieldsSeq(text[strings.LastIndexByte(text, '\n')+1:]) {
		switch strings.Replace(strings.Trim(word, `"`), "--", "-", 1) {
		case "-shared", "-Bshareable":
			return true
		case "-pie", "-pic-executable":
			movable = true
		case "-no-pie":
			movable = false
		}
	}
	return movable
}

// Flags returns the options with which clang generates the module's code as this link would.
// Like the linker, it goes by the module and the link's command line alone.
func (m *Module) Flags(link *argv.Call, level string, movable bool) []string {
	flags := append([]string{"-O" + level, "-ffunction-sections", "-fdata-sections", "-Qunused-arguments", "-Werror=override-module"}, TargetFlags(link)...)
	if movable {
		flags = append(flags, "-fPIC") // the module says by itself which symbols are local
	} else {
		flags = append(flags, "-fno-pic")
	}
	for _, a := range link.Of(argv.Code) {
		if a.Is("-fomit-frame-pointer -femulated-tls -fno-emulated-tls -fstack-size-section -fno-function-sections -fno-data-sections -ffixed-* -gz*") {
			flags = append(flags, a.Words...)
		}
	}
	words := link.LinkerWords()
	for i, word := range words {
		if option, ok := strings.CutPrefix("-"+strings.TrimLeft(word, "-"), "-plugin-opt=-"); ok {
			flags = append(flags, "-mllvm", "-"+option)
		} else if option, ok := strings.CutPrefix("-"+strings.TrimLeft(word, "-"), "-mllvm="); ok {
			flags = append(flags, "-mllvm", option)
		} else if strings.TrimLeft(word, "-") == "mllvm" && i+1 < len(words) {
			flags = append(flags, "-mllvm", words[i+1])
		}
	}
	if arm := strings.HasPrefix(link.Target(), "arm") || strings.HasPrefix(link.Target(), "thumb"); arm && m.cpu != "" && !link.Has("-mcpu=* -march=*") {
		flags = append(flags, "-mcpu="+m.cpu)
	}
	if m.abi != "" && !link.Has("-mabi=*") {
		flags = append(flags, "-mabi="+m.abi)
	}
	return flags
}
