// Package kernel holds the float32 loops under package nn, in AVX-512, AVX2 and
// plain Go. It knows nothing of tensors or tapes.
//
// Matrices are row-major. Results come first. Slices of one call have matching
// lengths, or it panics. An element-wise result may be one of its operands.
// With add set, a result is added to its destination instead of replacing it.
// NaN propagates, and nothing allocates in a steady state. Results never depend
// on the number of threads; their last bits depend on the level.
package kernel

//go:generate go run -C gen .

import (
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

type instructions uint8

const (
	portable instructions = iota
	avx2
	avx512
)

const amd64 = runtime.GOARCH == "amd64"

var levelNames = [...]string{portable: "portable", avx2: "avx2", avx512: "avx512"}

var level = choose(os.Getenv("BURNISH_KERNELS"), supported())

// Level names the instructions in use: avx512, avx2 or portable. It is the best
// that the processor has, unless BURNISH_KERNELS names a lower one.
func Level() string { return levelNames[level] }

func supported() instructions {
	x := &cpu.X86
	switch {
	case !amd64 || !x.HasAVX2 || !x.HasFMA:
		return portable
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2:
		return avx512
	}
	return avx2
}

func choose(name string, best instructions) instructions {
	for l := range best {
		if levelNames[l] == name {
			return l
		}
	}
	return best
}

func vector() bool { return amd64 && level != portable }
