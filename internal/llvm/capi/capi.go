// Package capi binds LLVM's C API through purego. Only worker processes load it,
// since LLVM ends the process on many faults. It is not safe for concurrent use,
// and decides nothing about which passes to run.
package capi

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/burnish-rl/burnish/internal/llvm/toolchain"
)

var library struct {
	handle uintptr
	path   string
	major  int
}

// Load opens libLLVM of a major version, limits this process's memory and
// registers the targets. A process can load one library; later calls do nothing.
func Load(path string, major int) error {
	if library.handle != 0 {
		if path != library.path {
			return fmt.Errorf("%s is loaded already, so %s cannot be", library.path, path)
		}
		return nil
	}
	toolchain.LimitSelf()
	handle, err := open(path)
	if err != nil {
		return fmt.Errorf("loading %s: %w", path, err)
	}
	library.handle, library.path, library.major = handle, path, major
	if getVersion.present() { // since LLVM 16
		var found, minor, patch uint32
		getVersion.call(uintptr(unsafe.Pointer(&found)), uintptr(unsafe.Pointer(&minor)), uintptr(unsafe.Pointer(&patch)))
		if int(found) != major {
			library.handle = 0
			return fmt.Errorf("%s is LLVM %d, but clang is version %d", path, found, major)
		}
	}
	if !runPasses.present() {
		library.handle = 0
		return fmt.Errorf("%s is not libLLVM %d or later", path, toolchain.Oldest)
	}
	for _, name := range []string{"X86", "AArch64", "ARM", "RISCV"} {
		for _, part := range []string{"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"} {
			if initialize := bind("Initialize" + name + part); initialize.present() {
				initialize.call()
			}
		}
	}
	return nil
}

// Major returns the loaded library's major version.
func Major() int { return library.major }

var (
	getVersion     = bind("GetVersion")
	disposeMessage = bind("DisposeMessage")
)

// function is an entry point, which is looked up when it is first used.
type function struct {
	symbol  string
	address uintptr
}

// bind names a function of the C API, without its LLVM prefix.
func bind(name string) *function { return &function{symbol: "LLVM" + name} }

func (f *function) present() bool {
	if f.address == 0 {
		f.address = lookUp(library.handle, f.symbol)
	}
	return f.address != 0
}

// call passes integers and pointers. A Go pointer must be converted in the
// argument list itself, which keeps its object in place.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) uintptr {
	if !f.present() {
		panic(library.path + " has no " + f.symbol)
	}
	result, _, _ := purego.SyscallN(f.address, args...)
	return result
}

// number calls a function that returns an int or unsigned, whose upper half is undefined.
//
//go:uintptrescapes
func (f *function) number(args ...uintptr) int { return int(int32(f.call(args...))) }

//go:uintptrescapes
func (f *function) truth(args ...uintptr) bool { return f.number(args...) != 0 }

// cString returns text with a terminating zero, for uintptr(unsafe.Pointer(...)) in a call.
func cString(text string) *byte { return &append([]byte(text), 0)[0] }

// view returns memory that LLVM owns, without a copy.
func view(address, size uintptr) []byte {
	if address == 0 {
		return nil
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// goString copies a zero-terminated string that LLVM owns.
func goString(address uintptr) string {
	size := uintptr(0)
	for address != 0 && view(address+size, 1)[0] != 0 {
		size++
	}
	return string(view(address, size))
}

// takeMessage copies and frees a string that LLVM made for the caller.
func takeMessage(address uintptr) string {
	if address != 0 {
		defer disposeMessage.call(address)
	}
	return goString(address)
}

var (
	parseOptions = bind("ParseCommandLineOptions")
	resetOptions = &function{symbol: "_ZN4llvm2cl25ResetAllOptionOccurrencesEv"} // llvm::cl::ResetAllOptionOccurrences()
)

// SetOptions replaces LLVM's command-line options, which are global to the
// process. An unknown option is ignored.
func SetOptions(options []string) {
	resetOptions.call()
	var pins runtime.Pinner
	defer pins.Unpin()
	var argv []*byte
	for _, word := range append([]string{"burnish"}, options...) {
		argv = append(argv, cString(word))
		pins.Pin(argv[len(argv)-1])
	}
	parseOptions.call(uintptr(len(argv)), uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(cString(""))))
}
