package argv

import (
	"os"
	"path/filepath"
	"strings"
)

// LinkerValue returns the last value that the linker is given for an option such as
// Map, with one dash or two, through -Wl or -Xlinker.
func (c *Call) LinkerValue(name string) (value string) {
	words := c.LinkerWords()
	for i, word := range words {
		option, joined, ok := strings.Cut(word, "=")
		if option != "-"+name && option != "--"+name {
			continue
		}
		if value = joined; !ok && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value
}

// LinkerWords returns what -Wl and -Xlinker pass on.
func (c *Call) LinkerWords() []string {
	var words []string
	for _, a := range c.Of(Linker) {
		if list, ok := strings.CutPrefix(a.Words[0], "-Wl,"); ok {
			words = append(words, strings.Split(list, ",")...)
		} else if a.Is("-Xlinker") {
			words = append(words, a.Value())
		}
	}
	return words
}

// LinkedFile returns the file that one of a link's arguments names: an input, or a
// library in one of the -L folders. For any other argument it is empty.
func LinkedFile(args []Arg, i int) string {
	if args[i].Kind == Input {
		return args[i].Value()
	}
	name, isLibrary := args[i].after("-l")
	if !isLibrary {
		return ""
	}
	files := []string{"lib" + name + ".so", "lib" + name + ".a"}
	if exact, ok := strings.CutPrefix(name, ":"); ok {
		files = []string{exact}
	}
	for _, a := range args {
		if dir, ok := a.after("-L"); ok {
			for _, file := range files {
				if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
					return filepath.Join(dir, file)
				}
			}
		}
	}
	return ""
}
