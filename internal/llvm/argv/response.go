package argv

import (
	"strings"

	"github.com/burnish-rl/burnish/internal/llvm/response"
)

// Expand replaces each @FILE by the words in it.
func Expand(args []string) ([]string, error) { return response.Expand("", args) }

// Response returns the text of a response file that expands to words, none of which may be empty.
func Response(words []string) []byte {
	var text []byte
	for _, word := range words {
		for i := range len(word) {
			if strings.IndexByte(" \t\r\n\"'\\", word[i]) >= 0 {
				text = append(text, '\\')
			}
			text = append(text, word[i])
		}
		text = append(text, '\n')
	}
	return text
}
