package listing

import (
	"slices"
	"strings"
	"testing"

	"github.com/burnish-rl/burnish/internal/onnx/build"
	"github.com/burnish-rl/burnish/internal/onnx/rewrite"
	"github.com/burnish-rl/burnish/internal/onnx/rules"
	"github.com/burnish-rl/burnish/internal/onnx/tensor"
)

func TestListing(t *testing.T) {
	rule := rewrite.Line(rewrite.Portable, "double: (Mul ?x 2) => (Add ?x ?x)", func(s *build.Sketch) {
		product := s.Op("MatMul", s.Transpose(s.Input(3, 2), 1, 0), s.Weight(3, 4))
		s.Output(s.Op("Mul", product, s.Scalar(tensor.Float32, 2)))
	})
	e, err := Of(t.Context(), rule)
	if err != nil {
		t.Fatal(err)
	}
	const start = "input x1: float32[3,2]; t1 = Transpose(x1) perm=[1,0]; t2 = MatMul(t1, w1[3,4]); "
	if got, want := strings.Join(e.Before, "; "), start+"t3 = Mul(t2, 2); output t3"; got != want {
		t.Errorf("before: got %s, want %s", got, want)
	}
	if got, want := strings.Join(e.After, "; "), start+"t3 = Add(t2, t2); output t3"; got != want {
		t.Errorf("after: got %s, want %s", got, want)
	}
}

func TestEveryRuleShowsAChange(t *testing.T) {
	for _, rule := range rules.All() {
		if e, err := Of(t.Context(), rule); err != nil {
			t.Error(err)
		} else if slices.Equal(e.Before, e.After) {
			t.Errorf("%s: the listings are the same:\n%s", rule.Name, strings.Join(e.Before, "\n"))
		}
	}
}
