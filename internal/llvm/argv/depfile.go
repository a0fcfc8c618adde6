package argv

import (
	"bytes"
	"slices"
	"strings"
)

// MakeWord escapes a path as clang does in a dependency file, which Make and Ninja both read.
func MakeWord(path string) string {
	return strings.NewReplacer(" ", `\ `, "#", `\#`, "$", "$$").Replace(path)
}

// AddPrerequisites adds files to the first rule of a dependency file. Each also gets
// an empty rule, so that to delete it rebuilds the target and does not stop Make.
func AddPrerequisites(depfile []byte, files []string) []byte {
	if len(files) == 0 || len(depfile) == 0 {
		return depfile
	}
	end := 0
	for line := range bytes.Lines(depfile) {
		text := bytes.TrimRight(line, "\r\n")
		if !bytes.HasSuffix(text, []byte(`\`)) {
			end += len(text)
			break
		}
		end += len(line)
	}
	var added, rules []byte
	for _, file := range files {
		added = append(added, " \\\n  "+MakeWord(file)...)
		rules = append(rules, "\n"+MakeWord(file)+":\n"...)
	}
	return slices.Concat(depfile[:end], added, depfile[end:], rules)
}
