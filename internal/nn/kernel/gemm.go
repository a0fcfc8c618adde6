package kernel

import (
	"cmp"
	"sync"
)

// Product is C = A·B, with A M×K, B K×N and C M×N. C overlaps neither A nor B.
// The rows of A or of B may overlap each other.
type Product struct {
	M, N, K        int
	A, B, C        []float32
	LDA, LDB, LDC  int       // distance between stored rows; 0 means dense
	TransA, TransB bool      // A is stored K×M; B is stored N×K, which costs a transposition
	PackedB        bool      // Pack wrote B; LDB and TransB do not apply
	Add            bool      // add to C instead of replacing it
	Bias           []float32 // N values added to every row, or nil
	ReLU           bool      // applied last
	Threads        int       // at most this many; 0 means Threads()
}

// threadWork is the fewest multiplications worth another thread: about ten microseconds.
const threadWork = 1 << 19

// Gemm computes p, on several threads if it is large. A row of C does not
// depend on M, so a caller may also split a product by rows.
func Gemm(p Product) {
	p.check()
	if p.M == 0 || p.N == 0 {
		return
	}
	parts := 1
	if work := int64(p.M) * int64(p.N) * int64(p.K); work >= 2*threadWork {
		if p.Threads <= 0 {
			p.Threads = Threads()
		}
		parts = int(min(work/threadWork, int64(p.Threads)))
	}
	if parts <= 1 {
		p.compute(p.narrow())
		return
	}
	s := sharedProducts.Get().(*sharedProduct)
	s.share(&p, parts)
	*s = sharedProduct{}
	sharedProducts.Put(s)
}

// PackedSize is how many values Pack writes for a k×n matrix.
func PackedSize(k, n int) int { return k * ceilDiv(n, widestPanel) * widestPanel }

// Pack rewrites the dense k×n matrix b, which is stored n×k if transposed, in the
// order in which Gemm reads it. That pays if many products with few rows share b.
func Pack(dst, b []float32, k, n int, transposed bool) {
	dense(b, k, n)
	same(len(dst), PackedSize(k, n))
	width := panelWidth()
	if !vector() {
		width = n
	}
	for j := 0; j < n && k > 0; j += width {
		if cols := min(width, n-j); transposed {
			transpose(dst[j*k:], b[j*k:], cols, k, width, k)
		} else {
			CopyBlock(dst[j*k:], b[j:], k, cols, width, n, false)
		}
	}
}

// check also fills in the leading dimensions.
func (p *Product) check() {
	p.LDA = checkOperand(p.A, p.M, p.K, p.LDA, p.TransA)
	if p.PackedB {
		dense(p.B, p.K, PackedSize(1, p.N))
		p.LDB, p.TransB, p.PackedB = p.N, false, vector()
	}
	p.LDB = checkOperand(p.B, p.K, p.N, p.LDB, p.TransB)
	p.LDC = checkOperand(p.C, p.M, p.N, p.LDC, false)
	if p.LDC < p.N {
		panic(sizeError{"rows of %d values cannot be written %d apart", p.N, p.LDC})
	}
	if p.Bias != nil {
		same(len(p.Bias), p.N)
	}
}

func checkOperand(data []float32, rows, cols, ld int, transposed bool) int {
	if transposed {
		rows, cols = cols, rows
	}
	ld = cmp.Or(ld, cols)
	holds(data, rows, cols, ld)
	return ld
}

// strides returns the distances between an operand's rows and between its columns.
func strides(ld int, transposed bool) (row, col int) {
	if transposed {
		return 1, ld
	}
	return ld, 1
}

// keepRows cuts the product down to rows lo to hi of C.
func (p *Product) keepRows(lo, hi int) {
	ai, _ := strides(p.LDA, p.TransA)
	p.M, p.A, p.C = hi-lo, p.A[lo*ai:], p.C[lo*p.LDC:]
}

func (p *Product) keepCols(lo, hi int) {
	_, bj := strides(p.LDB, p.TransB)
	if p.PackedB {
		bj = p.K
	}
	p.N, p.B, p.C = hi-lo, p.B[lo*bj:], p.C[lo:]
	if p.Bias != nil {
		p.Bias = p.Bias[lo:hi]
	}
}

// compute is told whether the whole product is narrow, so that every part of it adds in the same order.
func (p *Product) compute(narrow bool) {
	switch {
	case !vector() || p.K == 0:
		p.portable()
	case narrow:
		p.byColumns()
	default:
		p.byPanels()
	}
}

type sharedProduct struct {
	Product
	byRows bool
	size   int // rows or columns in a part
}

var sharedProducts = sync.Pool{New: func() any { return new(sharedProduct) }}

func (s *sharedProduct) share(p *Product, parts int) {
	// Rows keep a thread on the same samples from layer to layer, but every thread then packs all of B.
	s.Product, s.byRows = *p, p.M >= p.N || p.M >= 96*parts
	total, unit := p.N, panelWidth()
	if s.byRows {
		total, unit = p.M, 2
	}
	s.size = ceilDiv(total, parts*unit) * unit
	Split(parts, ceilDiv(total, s.size), s)
}

func (s *sharedProduct) Run(part int) {
	p, lo := s.Product, part*s.size
	if s.byRows {
		p.keepRows(lo, min(lo+s.size, p.M))
	} else {
		p.keepCols(lo, min(lo+s.size, p.N))
	}
	p.compute(s.narrow())
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
