//go:build unix

package capi

import "github.com/ebitengine/purego"

func open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func lookUp(handle uintptr, symbol string) uintptr {
	address, _ := purego.Dlsym(handle, symbol) // zero says that it is absent
	return address
}
