package kernel

// CopyBlock copies rows of cols values, which are lds apart in src and ldd apart in dst.
func CopyBlock(dst, src []float32, rows, cols, ldd, lds int, add bool) {
	holds(dst, rows, cols, ldd)
	holds(src, rows, cols, lds)
	if vector() {
		copyBlockVector(dst, src, rows, cols, ldd, lds, add)
		return
	}
	for i := 0; i < rows && cols > 0; i++ {
		Scale(dst[i*ldd:][:cols], src[i*lds:][:cols], 1, add)
	}
}

// Run is N consecutive values, and where they start in two slices. The assembly relies on its layout.
type Run struct{ Dst, Src, N int32 }

// CopyRuns copies each run from src to dst, in order.
func CopyRuns(dst, src []float32, runs []Run, add bool) {
	for _, r := range runs {
		if r.Dst|r.Src|r.N < 0 || int(r.Dst) > len(dst)-int(r.N) || int(r.Src) > len(src)-int(r.N) {
			panic(sizeError{"a run does not fit slices of %d and %d values", len(dst), len(src)})
		}
	}
	if vector() && len(runs) > 0 {
		copyRunsVector(dst, src, &runs[0].Dst, len(runs), add)
		return
	}
	for _, r := range runs {
		Scale(dst[r.Dst:][:r.N], src[r.Src:][:r.N], 1, add)
	}
}

// Transpose writes the rows×cols matrix src to dst as cols×rows. The two must not overlap.
func Transpose(dst, src []float32, rows, cols int) {
	dense(dst, cols, rows)
	dense(src, rows, cols)
	// A band of rows stays in the cache while its strips are read.
	const band = 32
	for i := 0; i < rows && cols > 0; i += band {
		transpose(dst[i:], src[i*cols:], min(band, rows-i), cols, rows, cols)
	}
}

func transpose(dst, src []float32, rows, cols, ldd, lds int) {
	wholeRows, wholeCols := 0, 0
	if vector() && rows >= 8 {
		wholeRows, wholeCols = rows&^7, cols&^7
		for j := 0; j < wholeCols; j += 8 {
			transposeStripVector(&dst[j*ldd], &src[j], rows/8, ldd, lds)
		}
	}
	for i := wholeRows; i < rows; i++ {
		for j, v := range src[i*lds:][:wholeCols] {
			dst[j*ldd+i] = v
		}
	}
	for j := wholeCols; j < cols; j++ {
		row := dst[j*ldd:][:rows]
		for i := range row {
			row[i] = src[i*lds+j]
		}
	}
}
