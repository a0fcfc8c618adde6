package kernel

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// operand returns a matrix with its rows up to three values further apart than they need be, and NaN between them.
func (r *rig) operand(rows, cols int, transposed bool) (data []float32, ld int) {
	if transposed {
		rows, cols = cols, rows
	}
	ld = max(1, cols+r.rng.IntN(2)*r.rng.IntN(4))
	data = r.random(max(0, (rows-1)*ld+cols))
	for i := range rows - 1 {
		Fill(data[i*ld+cols:(i+1)*ld], nan)
	}
	return data, ld
}

func (r *rig) product(m, n, k int, transA, transB bool) Product {
	p := Product{M: m, N: n, K: k, TransA: transA, TransB: transB, Add: r.rng.IntN(2) == 0, ReLU: r.rng.IntN(3) == 0}
	p.A, p.LDA = r.operand(m, k, transA)
	p.B, p.LDB = r.operand(k, n, transB)
	p.C, p.LDC = r.operand(m, n, false)
	if r.rng.IntN(2) == 0 {
		p.Bias = r.random(n)
	}
	return p
}

func describe(p Product) string {
	return fmt.Sprintf("%d×%d×%d, transposed %v %v, strides %d %d %d, add %v, bias %v, ReLU %v",
		p.M, p.N, p.K, p.TransA, p.TransB, p.LDA, p.LDB, p.LDC, p.Add, p.Bias != nil, p.ReLU)
}

func (r *rig) checkProduct(p Product) {
	r.Helper()
	want := wide(p.C)
	if p.M > 0 && p.N > 0 {
		for i := range p.M {
			copy(want[i*p.LDC:], start(p.C[i*p.LDC:][:p.N], p.Add))
		}
		flag := map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}
		if p.K > 0 {
			blas64.Implementation().Dgemm(flag[p.TransA], flag[p.TransB], p.M, p.N, p.K, 1, wide(p.A), p.LDA, wide(p.B), p.LDB, 1, want, p.LDC)
		}
		for i := range p.M * p.N {
			v := &want[i/p.N*p.LDC+i%p.N]
			if p.Bias != nil {
				*v += float64(p.Bias[i%p.N])
			}
			if p.ReLU {
				*v = max(*v, 0)
			}
		}
	}
	Gemm(p)
	r.near(describe(p), p.C, want, 1e-6+3e-7*float64(p.K))
	r.release(describe(p))
}

func eachLayout(f func(transA, transB bool)) {
	for i := range 4 {
		f(i&1 != 0, i&2 != 0)
	}
}

func TestEveryTile(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, m := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 25} {
			for _, n := range []int{0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 32, 33, 47, 48, 63, 64, 65, 128, 199} {
				eachLayout(func(transA, transB bool) {
					depths := []int{0, 1, 3, 6, 8, 16, 17, 35}
					for _, k := range depths {
						r.checkProduct(r.product(m, n, k, transA, transB))
					}
				})
			}
		}
	})
}

func TestProductsOfSeveralBlocks(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, s := range [][3]int{{1, 200, 300}, {2, 70, 530}, {27, 131, 259}, {271, 19, 33}, {541, 3, 40}, {5, 2, maxPanel + 9}, {300, 1, 270}, {1030, 70, 60}} {
			eachLayout(func(transA, transB bool) { r.checkProduct(r.product(s[0], s[1], s[2], transA, transB)) })
		}
	})
}

func TestPackedProduct(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, s := range [][3]int{{1, 70, 9}, {3, 2, 20}, {4, 5, 0}, {4, 0, 5}, {30, 133, 270}} {
			eachLayout(func(transA, transB bool) {
				p := r.product(s[0], s[1], s[2], transA, transB)
				p.B, p.LDB = r.random(p.K*p.N), 0
				packed := p
				packed.B, packed.C, packed.PackedB, packed.Threads = r.random(PackedSize(p.K, p.N)), slices.Clone(p.C), true, 2
				Fill(packed.B, nan)
				Pack(packed.B, p.B, p.K, p.N, transB)
				Gemm(p)
				Gemm(packed)
				r.near(describe(p), packed.C, wide(p.C), 1e-5)
				r.release(describe(p))
			})
		}
	})
}

func TestProductKeepsNaN(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, n := range []int{1, 3, 20, 64} {
			p := r.product(7, n, 20, false, false)
			p.A[5], p.ReLU = nan, true
			r.checkProduct(p)
		}
	})
}

func TestRowsOfAMayOverlap(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, n := range []int{2, 20} {
			p := Product{M: 9, N: n, K: 18, A: r.random(8*6 + 18), LDA: 6, B: r.random(18 * n), C: r.random(9 * n)}
			Gemm(p)
			for i := range p.M {
				row := make([]float32, n)
				Gemm(Product{M: 1, N: n, K: 18, A: p.A[6*i:][:18], B: p.B, C: row})
				r.near(i, p.C[i*n:][:n], wide(row), 0)
			}
			r.release(n)
		}
	})
}

func TestThreadsAndRowsDoNotChangeAProduct(t *testing.T) {
	atEveryLevel(t, func(r *rig) {
		for _, s := range [][3]int{{131, 70, 300}, {33, 130, 600}, {1030, 3, 400}, {1, 1027, 500}} {
			eachLayout(func(transA, transB bool) {
				p := r.product(s[0], s[1], s[2], transA, transB)
				result := func(threads, height int) []float32 {
					c := slices.Clone(p.C)
					for i := 0; i < p.M; i += height {
						part := p
						part.C, part.Threads = c, threads
						part.keepRows(i, min(i+height, p.M))
						Gemm(part)
					}
					return c
				}
				want := wide(result(1, p.M))
				for _, split := range [][2]int{{2, p.M}, {3, p.M}, {7, p.M}, {1, 16}} {
					r.near(describe(p), result(split[0], split[1]), want, 0)
				}
				r.release(describe(p))
			})
		}
	})
}

func BenchmarkGemm(b *testing.B) {
	for _, s := range [][3]int{
		{1, 64, 4}, {1, 64, 64}, {8, 64, 64}, {1, 2, 64}, {64, 64, 4}, {4, 64, 64}, {64, 2, 64}, {64, 64, 2}, {64, 64, 64},
		{128, 128, 128}, {32, 512, 128}, {256, 256, 256}, {512, 512, 512}, {4096, 64, 64}, {64, 64, 4096}, {4096, 16, 36},
	} {
		for _, layout := range []string{"NN", "NT", "TN"} {
			m, n, k := s[0], s[1], s[2]
			p := Product{
				M: m, N: n, K: k, TransA: layout == "TN", TransB: layout == "NT",
				A: make([]float32, m*k), B: make([]float32, k*n), C: make([]float32, m*n),
			}
			b.Run(fmt.Sprintf("%dx%dx%d/%s", m, n, k, layout), func(b *testing.B) {
				for b.Loop() {
					Gemm(p)
				}
				b.ReportMetric(float64(2*m*n*k)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
			})
		}
	}
}
