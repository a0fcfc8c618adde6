//go:build unix

package modelfile

import "golang.org/x/sys/unix"

// Evict takes the mapped weights out of the process's resident memory. They stay
// valid, and come back from the file when they are next read.
func (f *File) Evict() {
	for _, mapped := range f.maps {
		_ = unix.Madvise(mapped, unix.MADV_DONTNEED) // only advice
	}
}
