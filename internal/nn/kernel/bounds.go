package kernel

import (
	"fmt"
	"math/bits"
)

// The assembly trusts its arguments, so every exported function checks them here first.

type sizeError struct {
	format string
	a, b   int
}

func (e sizeError) Error() string { return fmt.Sprintf("kernel: "+e.format, e.a, e.b) }

func same(a, b int) {
	if a != b {
		panic(sizeError{"lengths %d and %d differ", a, b})
	}
}

func same3(a, b, c int) {
	same(a, b)
	same(a, c)
}

// divide returns one side of a matrix of total values, given the other.
func divide(total, side int) int {
	if total == 0 && side >= 0 {
		return 0
	}
	if side <= 0 || total%side != 0 {
		panic(sizeError{"%d values do not make a matrix with a side of %d", total, side})
	}
	return total / side
}

// holds checks that data has room for rows of cols values, ld apart.
func holds(data []float32, rows, cols, ld int) {
	if rows|cols|ld < 0 {
		panic(sizeError{"a size or stride of a %d×%d matrix is negative", rows, cols})
	}
	if rows == 0 || cols == 0 {
		return
	}
	overflow, last := bits.Mul(uint(rows-1), uint(ld))
	if overflow != 0 || cols > len(data) || last > uint(len(data)-cols) {
		panic(sizeError{"a %d×%d matrix does not fit its slice", rows, cols})
	}
}

// dense checks that data is exactly rows×cols.
func dense(data []float32, rows, cols int) {
	holds(data, rows, cols, cols)
	same(len(data), rows*cols)
}

func inRange(index []int32, rows int) {
	for _, i := range index {
		if uint(i) >= uint(rows) {
			panic(sizeError{"row %d of a matrix of %d rows", int(i), rows})
		}
	}
}
