//go:build !linux

package toolchain

import "time"

func limit(int, time.Duration) {}

// LimitSelf bounds this process's memory by MemoryLimit, where the system can.
func LimitSelf() {}
