package tensor

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func counting(dims ...int64) *Tensor { return FromInts(Int32, Span(1, 1+Count(dims)), dims...) }

func TestLayout(t *testing.T) {
	x := counting(2, 3)
	for name, c := range map[string]struct {
		got        *Tensor
		dims, want []int64
	}{
		"take":      {x.Take(1, []int64{2, -1, 0}), []int64{2, 3}, []int64{3, 0, 1, 6, 0, 4}},
		"slice":     {x.Slice(0, 1, 2), []int64{1, 3}, []int64{4, 5, 6}},
		"pad":       {x.Pad(1, 1, 0), []int64{2, 4}, []int64{0, 1, 2, 3, 0, 4, 5, 6}},
		"concat":    {Concat(1, x, counting(2, 1)), []int64{2, 4}, []int64{1, 2, 3, 1, 4, 5, 6, 2}},
		"transpose": {x.Transpose(1, 0), []int64{3, 2}, []int64{1, 4, 2, 5, 3, 6}},
		"expand":    {counting(2, 1).Expand(2, 2, 2), []int64{2, 2, 2}, []int64{1, 1, 2, 2, 1, 1, 2, 2}},
		"empty":     {counting(0, 3).Transpose(1, 0), []int64{3, 0}, nil},
	} {
		if !slices.Equal(c.got.Dims, c.dims) || !slices.Equal(c.got.Ints(), c.want) {
			t.Errorf("%s: got %v %v, want %v %v", name, c.got.Dims, c.got.Ints(), c.dims, c.want)
		}
	}
}

func TestTransposeIsUndoneByItsInverse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := counting(rapid.SliceOfN(rapid.Int64Range(1, 4), 0, 5).Draw(t, "dims")...)
		perm := rapid.Permutation(Span(0, int64(x.Rank()))).Draw(t, "perm")
		inverse := make([]int64, len(perm))
		for i, p := range perm {
			inverse[p] = int64(i)
		}
		if back := x.Transpose(perm...).Transpose(inverse...); back.Digest() != x.Digest() {
			t.Fatalf("got %v", back.Ints())
		}
	})
}

func TestRounding(t *testing.T) {
	for _, c := range []struct {
		typ      Type
		in, want float64
	}{
		{Float16, 2049, 2048},
		{Float16, 1e5, math.Inf(1)},
		{BFloat16, 257, 256},
		{BFloat16, 259, 260},
		{Int8, -3.9, -3},
		{Uint8, 255, 255},
		{Bool, 0.25, 1},
	} {
		if got := Scalar(c.typ, c.in).Float(0); got != c.want {
			t.Errorf("%v as %s is %v, want %v", c.in, c.typ, got, c.want)
		}
	}
	if got := Vector(math.MaxInt64 - 1).Int(0); got != math.MaxInt64-1 {
		t.Errorf("a large int64 became %d", got)
	}
}

func TestDigestTellsShapeAndTypeApart(t *testing.T) {
	seen := map[[16]byte]bool{}
	for _, x := range []*Tensor{Zeros(Int32, 2, 3), Zeros(Int32, 3, 2), Zeros(Float32, 2, 3), counting(2, 3)} {
		if seen[x.Digest()] {
			t.Errorf("%s %v repeats a digest", x.Type, x.Dims)
		}
		seen[x.Digest()] = true
	}
}
