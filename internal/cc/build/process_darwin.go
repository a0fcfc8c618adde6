package build

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func group() int { return syscall.Getpgrp() }

// inspect returns nil for a process that cannot be seen.
func inspect(pid int) *process {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return nil
	}
	start := time.Unix(info.Proc.P_starttime.Unix())
	return &process{
		pid: pid, parent: int(info.Eproc.Ppid), name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		birth: start.UTC().String(), age: time.Since(start),
	}
}

func (*process) dir() string    { return "" }
func (*process) script() string { return "" }
