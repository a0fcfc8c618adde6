package kernel

import "sync"

// The assembly multiplies rows of A, read in place, by one panel of B: a strip
// of columns that is as wide as a tile of registers and fits the first cache.
const (
	widestPanel  = 64
	deepestPanel = 256
	maxPanel     = widestPanel * 128
	tileRows     = 6
	blockRows    = 44 * tileRows // of A, which then stay in the second cache from panel to panel
	narrowCols   = 4
)

func panelWidth() int {
	if level == avx512 {
		return widestPanel
	}
	return 16
}

func panelDepth() int {
	if level == avx512 {
		return maxPanel / widestPanel
	}
	return deepestPanel
}

// scratch is large enough for the allocator to align it to a page.
type scratch struct {
	panel   [maxPanel]float32
	rows    [deepestPanel * (blockRows + 8)]float32 // of a transposed A
	columns [narrowCols * blockRows]float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// evenly returns a block size, at most limit, that leaves no small last block.
func evenly(total, limit, unit int) int {
	if total <= limit {
		return total
	}
	return ceilDiv(total, ceilDiv(total, limit)*unit) * unit
}

func (p *Product) byPanels() {
	depth := evenly(p.K, panelDepth(), 8)
	// Copying a panel pays if it is used often, and its rows are far enough apart to evict each other.
	var s *scratch
	if p.TransB || !p.PackedB && p.M >= 4*tileRows && p.LDB > panelWidth() && depth*p.LDB > 4096 {
		s = scratches.Get().(*scratch)
	}
	height := evenly(p.M, blockRows, tileRows)
	for i := 0; i < p.M; i += height {
		for k := 0; k < p.K; k += depth {
			p.block(i, min(height, p.M-i), k, min(depth, p.K-k), s)
		}
	}
	if s != nil {
		scratches.Put(s)
	}
}

// block multiplies m rows of A from row i, and depth columns from column k, by those rows of B.
func (p *Product) block(i, m, k, depth int, s *scratch) {
	ai, ak := strides(p.LDA, p.TransA)
	a, c := p.A[i*ai+k*ak:], p.C[i*p.LDC:]
	// With its columns a page apart or more, a transposed A defeats both the prefetcher and the caches.
	if p.TransA && p.LDA >= 1024 && p.N >= 64 && s != nil {
		ld := (ceilDiv(m, 16) | 1) * 16 // an odd number of cache lines
		CopyBlock(s.rows[:], a, depth, m, ld, ak, false)
		a, ak = s.rows[:], ld
	}
	add, relu := p.Add || k > 0, p.ReLU && k+depth == p.K
	bias := func(j int) *float32 {
		if p.Bias == nil || k > 0 {
			return nil
		}
		return &p.Bias[j]
	}
	j := 0
	if m <= 2 && p.N >= 64 && !p.TransB && !p.PackedB {
		j = p.N &^ 63
		for row := range m {
			singleRowVector(&a[row*ai], &p.B[k*p.LDB], &c[row*p.LDC], bias(0), 1, j, depth, ai, ak, p.LDB, p.LDC, add, relu)
		}
	}
	for width := panelWidth(); j < p.N; j += width {
		n, ldb := min(width, p.N-j), width
		var b *float32
		switch {
		case p.PackedB:
			b = &p.B[j*p.K+k*width]
		case p.TransB:
			b = &s.panel[0]
			transpose(s.panel[:], p.B[j*p.LDB+k:], n, depth, width, p.LDB)
		case s != nil && n == width:
			b = &s.panel[0]
			packPanelVector(b, &p.B[k*p.LDB+j], depth, p.LDB)
		default:
			b, ldb = &p.B[k*p.LDB+j], p.LDB
		}
		panelVector(&a[0], b, &c[j], bias(j), m, n, depth, ai, ak, ldb, p.LDC, add, relu)
	}
}

// narrow reports whether C has so few columns that a panel would be mostly empty lanes.
func (p *Product) narrow() bool { return p.N <= narrowCols && p.K >= 16 && !p.PackedB }

// byColumns computes the transpose of C, where the vectors are full, and writes it back.
func (p *Product) byColumns() {
	s := scratches.Get().(*scratch)
	for i := 0; i < p.M; i += blockRows {
		m := min(blockRows, p.M-i)
		columns := s.columns[:p.N*m]
		if p.TransA {
			t := Product{M: p.N, N: m, K: p.K, A: p.B, LDA: p.LDB, TransA: !p.TransB, B: p.A[i:], LDB: p.LDA, C: columns, LDC: m}
			t.byPanels()
		} else {
			p.dots(columns, i, m, s)
		}
		for j := range p.N {
			p.finishColumn(i, j, columns[j*m:][:m])
		}
	}
	scratches.Put(s)
}

// dots multiplies m rows of A from row i by each column of B.
func (p *Product) dots(columns []float32, i, m int, s *scratch) {
	bk, bj := strides(p.LDB, p.TransB)
	for k := 0; k < p.K; k += maxPanel {
		depth := min(maxPanel, p.K-k)
		for j := range p.N {
			column := p.B[k*bk+j*bj:]
			if bk != 1 {
				transpose(s.panel[:], column, depth, 1, depth, bk)
				column = s.panel[:]
			}
			rowDotsVector(columns[j*m:][:m], p.A[i*p.LDA+k:], column, depth, p.LDA, k > 0)
		}
	}
}
