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

// Message adds ReLU(row from[i] of src + row i of edge) to row to[i] of dst.
func Message(dst, src, edge []float32, to, from []int32, cols int) {
	checkEdges(dst, src, edge, to, from, cols)
	if vector() {
		messageVector(dst, src, edge, to, from, len(to), cols)
		return
	}
	for i := range to {
		dst, src := dst[int(to[i])*cols:], src[int(from[i])*cols:]
		for j, v := range edge[i*cols:][:cols] {
			dst[j] += max(src[j]+v, 0)
		}
	}
}

// MessageGrad is Message's backward pass. It adds to both dSrc and dEdge.
func MessageGrad(dSrc, dEdge, dy, src, edge []float32, to, from []int32, cols int) {
	same(len(dSrc), len(src))
	same(len(dEdge), len(edge))
	checkEdges(dy, src, edge, to, from, cols)
	if vector() {
		messageGradVector(dSrc, dEdge, dy, src, edge, to, from, len(to), cols)
		return
	}
	for i := range to {
		f, e := int(from[i])*cols, i*cols
		for j, g := range dy[int(to[i])*cols:][:cols] {
			if src[f+j]+edge[e+j] <= 0 {
				continue
			}
			dSrc[f+j] += g
			dEdge[e+j] += g
		}
	}
}

func checkEdges(dst, src, edge []float32, to, from []int32, cols int) {
	same(len(to), len(from))
	dense(edge, len(to), cols)
	if cols > 0 {
		inRange(to, divide(len(dst), cols))
		inRange(from, divide(len(src), cols))
	}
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
