package kernel

// Gather makes row i of dst row index[i] of src.
func Gather(dst, src []float32, index []int32, cols int, add bool) {
	dense(dst, len(index), cols)
	moveRows(dst, src, nil, index, len(index), cols, add)
}

// ScatterAdd adds row i of src to row index[i] of dst.
func ScatterAdd(dst, src []float32, index []int32, cols int) {
	dense(src, len(index), cols)
	moveRows(dst, src, index, nil, len(index), cols, true)
}

// Propagate adds row from[i] of src to row to[i] of dst.
func Propagate(dst, src []float32, to, from []int32, cols int) {
	same(len(to), len(from))
	moveRows(dst, src, to, from, len(to), cols, true)
}

// moveRows takes a nil index for 0, 1, 2 and so on.
func moveRows(dst, src []float32, to, from []int32, rows, cols int, add bool) {
	if cols == 0 {
		return
	}
	inRange(to, divide(len(dst), cols))
	inRange(from, divide(len(src), cols))
	// A masked store costs more than a few scalar ones.
	if vector() && cols > 3 {
		moveRowsVector(dst, src, to, from, rows, cols, add)
		return
	}
	for i := range rows {
		t, f := i, i
		if to != nil {
			t = int(to[i])
		}
		if from != nil {
			f = int(from[i])
		}
		row := dst[t*cols:][:cols]
		for j, v := range src[f*cols:][:cols] {
			put(&row[j], v, add)
		}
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
