package kernel

// portable works down strips of four columns, so that four sums share each value of A.
func (p *Product) portable() {
	ai, ak := strides(p.LDA, p.TransA)
	bk, bj := strides(p.LDB, p.TransB)
	const depth, height = 256, 64
	var panel [depth][4]float32
	for i := 0; i < p.M; i += height {
		m := min(height, p.M-i)
		for j := 0; j < p.N; j += 4 {
			n := min(4, p.N-j)
			var sums [4][height]float32
			for k := 0; k < p.K; k += depth {
				rows := panel[:min(depth, p.K-k)]
				for r := range rows {
					for c := range n {
						rows[r][c] = p.B[(k+r)*bk+(j+c)*bj]
					}
				}
				for r := range m {
					s0, s1, s2, s3 := fourDots(p.A[(i+r)*ai+k*ak:], ak, rows)
					sums[0][r] += s0
					sums[1][r] += s1
					sums[2][r] += s2
					sums[3][r] += s3
				}
			}
			for c := range n {
				p.finishColumn(i, j+c, sums[c][:m])
			}
		}
	}
}

func fourDots(a []float32, stride int, panel [][4]float32) (s0, s1, s2, s3 float32) {
	for k := range panel {
		x, b := a[k*stride], &panel[k]
		s0 += x * b[0]
		s1 += x * b[1]
		s2 += x * b[2]
		s3 += x * b[3]
	}
	return s0, s1, s2, s3
}

// finishColumn writes sums down column j of C from row i.
func (p *Product) finishColumn(i, j int, sums []float32) {
	var bias float32
	if p.Bias != nil {
		bias = p.Bias[j]
	}
	c, ldc, add, relu := p.C[i*p.LDC+j:], p.LDC, p.Add, p.ReLU
	for r, v := range sums {
		v += bias
		if add {
			v += c[r*ldc]
		}
		if relu {
			v = max(v, 0)
		}
		c[r*ldc] = v
	}
}
