package doctest

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands for a word whose value only the running shell knows.
const Unknown = "$UNKNOWN"

// Call is one simple command of a shell block.
type Call struct {
	Words []string // the program, without its folder, and its arguments
	Line  int      // in the page
}

// Calls returns a shell block's commands, those in loops, pipes and substitutions included.
func (b Block) Calls() (calls []Call, err error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(strings.Repeat("\n", b.Line-1)+b.Text), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				words[i] = literal(word.Parts)
			}
			words[0] = path.Base(words[0])
			calls = append(calls, Call{words, int(call.Pos().Line())})
		}
		return true
	})
	return calls, nil
}

func literal(parts []syntax.WordPart) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			texts[i] = p.Value
		case *syntax.SglQuoted:
			texts[i] = p.Value
		case *syntax.DblQuoted:
			texts[i] = literal(p.Parts)
		default:
			texts[i] = Unknown
		}
	}
	if slices.Contains(texts, Unknown) {
		return Unknown
	}
	return strings.Join(texts, "")
}
