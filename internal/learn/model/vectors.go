package model

// These methods let a dynamics model read and write a batch whose observations are
// all vector, and whose actions have no sites.

// Vectors has each row's scaled vector.
func (b *Batch) Vectors() []float32 { return b.vector }

// Slice makes b a view of some rows of another batch. It must not then Gather.
func (b *Batch) Slice(of *Batch, from, to int) {
	columns := of.spaces.Columns
	*b = Batch{Rows: to - from, Width: of.Width, Tasks: of.Tasks[from:to], spaces: of.spaces, vector: of.vector[from*columns : to*columns]}
	if of.Mask != nil {
		b.Mask = of.Mask[from*of.Width : to*of.Width]
	}
}

// SetRow replaces a row by a scaled vector, its legal actions and its task. An empty mask allows all.
func (b *Batch) SetRow(i int, vector []float32, mask []bool, task int32) {
	copy(row(b.vector, i, b.spaces.Columns), vector)
	b.Tasks[i] = task
	if b.Mask == nil && len(mask) > 0 {
		b.mask = resize(b.mask, b.Rows*b.Width)
		b.Mask = b.mask
		allow(b.Mask)
	}
	if b.Mask != nil {
		allow(row(b.Mask, i, b.Width))
		copy(row(b.Mask, i, b.Width), mask)
	}
}

func allow(mask []bool) {
	for i := range mask {
		mask[i] = true
	}
}
