package record

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// SiteKey is what the store holds in place of a move's site, which may name the user's
// functions. To replay a stored move, find the legal one whose site has this key.
func SiteKey(site string) string {
	if site == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(site))
	return hex.EncodeToString(sum[:6])
}

// withheld stands for a value that was left out.
const withheld = "..."

// Restore puts back the values that were withheld from a run's flags, taking them from
// a command for the same file. It reports whether that command has them all.
func Restore(stored, command []string) (flags []string, ok bool) {
	hidden, _ := withhold(command)
	flags = slices.Clone(stored)
	for i, flag := range flags {
		if !strings.HasSuffix(flag, "="+withheld) {
			continue
		}
		at := slices.Index(hidden, flag)
		if at < 0 {
			return nil, false
		}
		flags[i], hidden[at] = command[at], ""
	}
	return flags, true
}

// withhold returns flags without the values of macros and symbols, which can be code or
// secrets, and the number of flags that lost one. A number of up to three digits stays.
func withhold(flags []string) (kept []string, count int) {
	kept = slices.Clone(flags)
	defines := false // whether the next word is a definition
	for i, flag := range flags {
		if strings.HasPrefix(flag, "-Wp,") || strings.HasPrefix(flag, "-Wa,") || strings.HasPrefix(flag, "-Wl,") {
			kept[i], defines = withholdInList(flag, defines)
		} else if inner, wrapped := strings.CutPrefix(flag, "-Xclang="); wrapped {
			inner, defines = withholdInWord(inner, defines)
			kept[i] = "-Xclang=" + inner
		} else if !slices.Contains([]string{"-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker"}, flag) {
			kept[i], defines = withholdInWord(flag, defines)
		}
		if kept[i] != flag {
			count++
		}
	}
	return kept, count
}

// withholdInList takes a flag such as -Wp,-DA=1,-DB=2. A value may hold commas, so all after one is dropped.
func withholdInList(flag string, defines bool) (kept string, nextIsDefinition bool) {
	words := strings.Split(flag, ",")
	for i := 1; i < len(words); i++ {
		word := words[i]
		if words[i], defines = withholdInWord(word, defines); words[i] != word {
			return strings.Join(words[:i+1], ","), false
		}
	}
	return flag, defines
}

func withholdInWord(word string, isDefinition bool) (kept string, nextIsDefinition bool) {
	start := 0
	if !isDefinition {
		options := []string{"-D", "--define-macro", "-defsym", "--defsym"}
		i := slices.IndexFunc(options, func(option string) bool { return strings.HasPrefix(word, option) })
		if i < 0 || word == options[i] {
			return word, i >= 0
		}
		if start = len(options[i]); word[start] == '=' {
			start++
		}
	}
	end := strings.IndexFunc(word[start:], func(r rune) bool {
		return r != '_' && r != '$' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if end < 0 {
		return word, false
	}
	name, rest := word[:start+end], word[start+end:]
	if value, plain := strings.CutPrefix(rest, "="); plain && len(value) <= 3 && strings.Trim(value, "0123456789") == "" {
		return word, false
	}
	return name + "=" + withheld, false
}
