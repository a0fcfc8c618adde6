package sequence

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func TestRules(t *testing.T) { ruletest.Run(t, Rules) }
