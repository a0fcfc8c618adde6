package cleanup_test

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
	"github.com/burnish-rl/burnish/internal/onnx/rules/cleanup"
	"github.com/burnish-rl/burnish/internal/onnx/rules/ruletest"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func TestExamples(t *testing.T) { ruletest.Run(t, cleanup.Rules) }
