//go:build unix

package ort

import (
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

func openLibrary(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func findSymbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }

// cPath spells a path as ORTCHAR_T.
func cPath(path string) unsafe.Pointer { return unsafe.Pointer(cString(path)) }

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }

var mallocTrim = sync.OnceValues(func() (uintptr, error) { return purego.Dlsym(purego.RTLD_DEFAULT, "malloc_trim") })

// trimHeap makes glibc return freed memory, which other allocators do unasked.
func trimHeap() {
	if trim, err := mallocTrim(); err == nil {
		purego.SyscallN(trim, 0)
	}
}
