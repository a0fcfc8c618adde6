// Package rules is the table of burnish's rewrites for ONNX graphs.
package rules

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/algebra"
	"github.com/burnish-rl/burnish/internal/onnx/rules/cleanup"
	"github.com/burnish-rl/burnish/internal/onnx/rules/conv"
	"github.com/burnish-rl/burnish/internal/onnx/rules/sequence"
)

// All returns every rule: the clean-ups in the order in which they are tried,
// and the searched rules with those that most often pay ahead of the others.
func All() []rewrite.Rule {
	return slices.Concat(cleanup.Rules, algebra.Rules, conv.Rules, sequence.Rules, algebra.Merges)
}
