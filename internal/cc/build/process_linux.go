package build

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

func group() int { return syscall.Getpgrp() }

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// inspect returns nil for a process that cannot be seen.
func inspect(pid int) *process {
	data, err := os.ReadFile(procFile(pid, "stat"))
	stat := string(data)
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if err != nil || open < 0 || end < open {
		return nil
	}
	const parentField, startField = 1, 19 // counted from the one after the name; see proc_pid_stat(5)
	fields := strings.Fields(stat[end+1:])
	if len(fields) <= startField {
		return nil
	}
	p := &process{pid: pid, name: stat[open+1 : end], birth: fields[startField]}
	p.parent, _ = strconv.Atoi(fields[parentField]) // 0 is no process
	var now unix.Timespec
	if start, err := strconv.ParseInt(p.birth, 10, 64); err == nil && unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) == nil {
		p.age = max(time.Duration(now.Nano())-time.Duration(start)*tick, 0)
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	p.birth += string(boot)
	return p
}

func (p *process) dir() string {
	dir, _ := os.Readlink(procFile(p.pid, "cwd"))
	return dir
}

// script is a shell's first argument.
func (p *process) script() string {
	data, _ := os.ReadFile(procFile(p.pid, "cmdline"))
	if words := strings.Split(string(data), "\x00"); len(words) > 1 {
		return words[1]
	}
	return ""
}
