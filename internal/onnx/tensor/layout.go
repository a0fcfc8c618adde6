package tensor

import "slices"

// The functions here move elements without reading them. They take strings and
// every type of whole bytes, and expect arguments that are in range.

// Movable reports whether the layout functions can rearrange t.
func (t *Tensor) Movable() bool { return t.Type == String || t.Type.Bits() >= 8 }

// Reshape returns the same elements under other dimensions, without a copy.
func (t *Tensor) Reshape(dims ...int64) *Tensor {
	return &Tensor{Type: t.Type, Dims: slices.Clone(dims), Raw: t.Raw, Strings: t.Strings}
}

// CopyFrom copies n elements of src into a tensor that is not yet shared.
func (t *Tensor) CopyFrom(at int64, src *Tensor, from, n int64) {
	if t.Type == String {
		copy(t.Strings[at:at+n], src.Strings[from:])
		return
	}
	size := int64(t.Type.Bits() / 8)
	copy(t.Raw[at*size:(at+n)*size], src.Raw[from*size:])
}

// Take selects positions along an axis. The position -1 gives zeros.
func (t *Tensor) Take(axis int, positions []int64) *Tensor {
	dims := slices.Clone(t.Dims)
	dims[axis] = int64(len(positions))
	out := Zeros(t.Type, dims...)
	inner := Count(t.Dims[axis+1:])
	if out.Len() == 0 {
		return out
	}
	for outer := range Count(t.Dims[:axis]) {
		for i, p := range positions {
			if p >= 0 {
				out.CopyFrom((outer*dims[axis]+int64(i))*inner, t, (outer*t.Dims[axis]+p)*inner, inner)
			}
		}
	}
	return out
}

// Span lists the integers from start up to, but not including, end.
func Span(start, end int64) []int64 {
	out := make([]int64, max(end-start, 0))
	for i := range out {
		out[i] = start + int64(i)
	}
	return out
}

// Slice keeps the positions from start up to end along an axis.
func (t *Tensor) Slice(axis int, start, end int64) *Tensor { return t.Take(axis, Span(start, end)) }

// Pad adds zeros before and after along an axis.
func (t *Tensor) Pad(axis int, before, after int64) *Tensor {
	zero := []int64{-1}
	return t.Take(axis, slices.Concat(slices.Repeat(zero, int(before)), Span(0, t.Dims[axis]), slices.Repeat(zero, int(after))))
}

// Concat joins tensors that differ only along an axis.
func Concat(axis int, parts ...*Tensor) *Tensor {
	dims := slices.Clone(parts[0].Dims)
	dims[axis] = 0
	for _, p := range parts {
		dims[axis] += p.Dims[axis]
	}
	out := Zeros(parts[0].Type, dims...)
	if out.Len() == 0 {
		return out
	}
	at := int64(0)
	for outer := range Count(dims[:axis]) {
		for _, p := range parts {
			n := Count(p.Dims[axis:])
			out.CopyFrom(at, p, outer*n, n)
			at += n
		}
	}
	return out
}

// Strides gives the distance in elements between neighbours along each axis.
func Strides(dims []int64) []int64 {
	strides := make([]int64, len(dims))
	step := int64(1)
	for i := len(dims) - 1; i >= 0; i-- {
		strides[i] = step
		step *= dims[i]
	}
	return strides
}

// Strided copies out the view of t whose element at index i is offset + i·strides.
func (t *Tensor) Strided(offset int64, dims, strides []int64) *Tensor {
	out := Zeros(t.Type, dims...)
	rank, run := len(dims), int64(1)
	for rank > 0 && (strides[rank-1] == run || dims[rank-1] == 1) {
		rank--
		run *= dims[rank]
	}
	index := make([]int64, rank)
	for at, n := int64(0), Count(dims); at < n; at += run {
		out.CopyFrom(at, t, offset, run)
		for axis := rank - 1; axis >= 0; axis-- {
			index[axis]++
			offset += strides[axis]
			if index[axis] < dims[axis] {
				break
			}
			offset -= strides[axis] * dims[axis]
			index[axis] = 0
		}
	}
	return out
}

// Transpose makes axis perm[i] of t the result's axis i.
func (t *Tensor) Transpose(perm ...int64) *Tensor {
	from := Strides(t.Dims)
	dims, strides := make([]int64, len(perm)), make([]int64, len(perm))
	for i, p := range perm {
		dims[i], strides[i] = t.Dims[p], from[p]
	}
	return t.Strided(0, dims, strides)
}

// Expand broadcasts t to dims.
func (t *Tensor) Expand(dims ...int64) *Tensor {
	from := Strides(t.Dims)
	strides := make([]int64, len(dims))
	for i, d := range t.Dims {
		if d != 1 {
			strides[len(dims)-t.Rank()+i] = from[i]
		}
	}
	return t.Strided(0, dims, strides)
}
