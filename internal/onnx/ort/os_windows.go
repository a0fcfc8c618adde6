package ort

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"time"
	"unicode/utf16"
	"unsafe"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/windows"
)

func openLibrary(path string) (uintptr, error) {
	// The flag finds the libraries that this one needs in its own folder.
	handle, err := windows.LoadLibraryEx(path, 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
	if _, absent := os.Stat(path); absent == nil && errors.Is(err, windows.ERROR_MOD_NOT_FOUND) {
		return 0, errors.New("a library that it needs is missing; install the Microsoft Visual C++ Redistributable")
	}
	return uintptr(handle), err
}

func findSymbol(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}

// cPath spells a path as ORTCHAR_T.
func cPath(path string) unsafe.Pointer {
	return unsafe.Pointer(&append(utf16.Encode([]rune(path)), 0)[0])
}

var (
	kernel32         = windows.NewLazySystemDLL("kernel32.dll")
	counter          = kernel32.NewProc("QueryPerformanceCounter")
	counterFrequency = kernel32.NewProc("QueryPerformanceFrequency")
	memoryInfo       = kernel32.NewProc("K32GetProcessMemoryInfo")
)

// clock reads the performance counter, because Go's own clock ticks too slowly here.
func clock() time.Duration {
	var ticks, perSecond int64
	// Neither call can fail on any Windows that Go runs on.
	_, _, _ = counterFrequency.Call(uintptr(unsafe.Pointer(&perSecond)))
	_, _, _ = counter.Call(uintptr(unsafe.Pointer(&ticks)))
	return time.Duration(ticks/perSecond)*time.Second + time.Duration(ticks%perSecond*int64(time.Second)/perSecond)
}

// trimHeap has nothing to do: the system heap returns large blocks at once.
func trimHeap() {}

func memoryUse() Memory {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		size, _          uint32
		peak, workingSet uintptr
		_                [6]uintptr
	}
	counters.size = uint32(unsafe.Sizeof(counters))
	// A failure leaves the counters at zero.
	_, _, _ = memoryInfo.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&counters)), uintptr(counters.size))
	return Memory{Resident: int64(counters.workingSet), Peak: int64(counters.peak)}
}

func cpuName() string {
	return cmp.Or(cpuid.CPU.BrandName, os.Getenv("PROCESSOR_IDENTIFIER"), runtime.GOARCH)
}
