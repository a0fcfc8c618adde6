// Package rules is the table of burnish's rewrites for ONNX graphs.
package rules

import (
	"slices"

	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules/algebra"
	"github.com/burnish-rl/burnish/internal/onnx/rules/cleanup"
	"github.com/burnish-rl/burnish/internal/onnx/rules/conv"
	"github.com/burnish-rl/burnish/internal/onnx/rules/generated"
	"github.com/burnish-rl/burnish/internal/onnx/rules/sequence"
)

// All returns the written rules and then the generated ones.
func All() []rewrite.Rule { return slices.Concat(Written(), Generated()) }

// Written returns the clean-ups in the order in which they are tried, and the
// searched rules with those that most often pay ahead of the others.
func Written() []rewrite.Rule {
	return slices.Concat(cleanup.Rules, algebra.Rules, conv.Rules, sequence.Rules, algebra.Merges)
}

// Generated returns the rules that `burnish rules generate` found.
func Generated() []rewrite.Rule { return slices.Clone(generated.Rules()) }
