package measure

import (
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/ort/orttest"
)

func TestMain(m *testing.M) { orttest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
