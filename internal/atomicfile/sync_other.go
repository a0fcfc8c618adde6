//go:build !linux

package atomicfile

func syncDisk(string) (done bool, err error) { return false, nil }
