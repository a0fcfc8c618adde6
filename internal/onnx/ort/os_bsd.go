//go:build darwin || freebsd || netbsd

package ort

import (
	"cmp"
	"runtime"
	"syscall"

	"github.com/klauspost/cpuid/v2"
)

// memoryUse knows only the peak.
func memoryUse() Memory {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return Memory{}
	}
	if runtime.GOOS == "darwin" {
		return Memory{Peak: usage.Maxrss}
	}
	return Memory{Peak: usage.Maxrss << 10}
}

func cpuName() string { return cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH) }
