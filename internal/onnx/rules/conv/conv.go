package conv

import "github.com/burnish-rl/burnish/internal/onnx/rewrite"

// Rules lists the rules of the package.
var Rules = []rewrite.Rule{}
