// Package generated holds the rules that `burnish rules generate` found, as
// text, and decides where one is worth offering to a search.
package generated

import (
	_ "embed"
	"sync"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rulecheck"
	"github.com/burnish-rl/burnish/internal/onnx/rulefile"
)

//go:embed generated.rules
var text []byte

// Rules parses the rules on its first call. A test verifies them, so this does not.
var Rules = sync.OnceValue(func() (rules []rewrite.Rule) {
	for _, law := range laws(text) {
		rules = append(rules, sparing(careful(rulecheck.Rule(law))))
	}
	return rules
})

func laws(text []byte) (list []*rewrite.Law) {
	entries, err := rulefile.Parse("generated.rules", text)
	if err == nil {
		err = rulefile.Refusal(entries)
	}
	if err != nil {
		panic(err)
	}
	for _, e := range entries {
		list = append(list, e.Law)
	}
	return list
}
