package algebra

import "github.com/burnish-rl/burnish/internal/onnx/rewrite"

// Rules lists the rules of the package.
var Rules = []rewrite.Rule{}

// Merges lists the merges and splits of TASO.
var Merges = []rewrite.Rule{}
