package ort

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// procField returns the first "name: value" line's value in a file of /proc, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path) // without /proc, nothing is known
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func memoryUse() Memory {
	size := func(name string) int64 {
		kB, _ := strconv.ParseInt(strings.TrimSuffix(procField("/proc/self/status", name), " kB"), 10, 64)
		return kB << 10
	}
	return Memory{Resident: size("VmRSS"), Peak: size("VmHWM")}
}

func cpuName() string {
	const info = "/proc/cpuinfo"
	name := cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), procField(info, "model name"))
	if part := procField(info, "CPU part"); name == "" && part != "" {
		return "Arm implementer " + procField(info, "CPU implementer") + " part " + part
	}
	return cmp.Or(name, runtime.GOARCH)
}
