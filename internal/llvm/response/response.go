// Package response reads the @FILE arguments of a compiler. It knows no option.
package response

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/burnish-rl/burnish/internal/atomicfile"
)

// maxNesting ends a response file that names itself.
const maxNesting = 32

// Expand replaces each @FILE by the words in it, as clang does outside Windows
// when it runs in dir. An empty dir is the current folder.
func Expand(dir string, args []string) ([]string, error) { return expand(dir, args, 0) }

func expand(dir string, args []string, depth int) ([]string, error) {
	var words []string
	for _, arg := range args {
		path, ok := strings.CutPrefix(arg, "@")
		if !ok {
			words = append(words, arg)
			continue
		}
		if dir != "" && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		text, err := read(path, depth)
		if errors.Is(err, os.ErrNotExist) { // then it is a word like any other, as in `-rpath @loader_path`
			words = append(words, arg)
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, atomicfile.Cause(err))
		}
		inner, err := expand(dir, Split(text), depth+1)
		if err != nil {
			return nil, err
		}
		words = append(words, inner...)
	}
	return words, nil
}

func read(path string, depth int) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // to read a pipe would leave nothing for the compiler
		return "", errors.New("a response file must be a regular file")
	case depth >= maxNesting:
		return "", errors.New("the response file includes itself")
	}
	data, err := os.ReadFile(path)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the response file is not UTF-8 text")
	}
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

// Split follows LLVM's GNU rules: a backslash escapes inside both kinds of
// quotes, and an empty word is dropped.
func Split(text string) []string {
	var words []string
	var word []byte
	var quote byte
	end := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), nil
		}
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			end()
		default:
			word = append(word, c)
		}
	}
	end()
	return words
}
