package toolchain

import (
	"time"

	"golang.org/x/sys/unix"
)

// limit bounds a process's memory, and its processor time, which ends it even
// if its parent has been killed. A stricter limit that is in force stays.
func limit(pid int, wall time.Duration) {
	lower(pid, unix.RLIMIT_DATA, MemoryLimit)
	lower(pid, unix.RLIMIT_CPU, 2*uint64(wall.Seconds()+1))
	lower(pid, unix.RLIMIT_CORE, 0)
}

// LimitSelf bounds this process's memory by MemoryLimit, where the system can.
func LimitSelf() {
	lower(0, unix.RLIMIT_DATA, MemoryLimit)
	lower(0, unix.RLIMIT_CORE, 0)
}

func lower(pid, resource int, value uint64) {
	var now unix.Rlimit
	if unix.Prlimit(pid, resource, nil, &now) == nil && now.Cur > value {
		_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: value, Max: value}, nil) // it may have ended already
	}
}
