package capi

import (
	"io"
	"os"
	"runtime"
	"unsafe"
)

// The C API cannot keep the order of use lists, so these are LLVM's C++ functions:
// raw_fd_ostream's constructor and destructor, and WriteBitcodeToFile for libstdc++ and for libc++.
var (
	openStream   = &function{symbol: "_ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE"}
	closeStream  = &function{symbol: "_ZN4llvm14raw_fd_ostreamD1Ev"}
	writeOrdered = []*function{
		{symbol: "_ZN4llvm18WriteBitcodeToFileERKNS_6ModuleERNS_11raw_ostreamEbPKNS_18ModuleSummaryIndexEbPSt5arrayIjLm5EE"},
		{symbol: "_ZN4llvm18WriteBitcodeToFileERKNS_6ModuleERNS_11raw_ostreamEbPKNS_18ModuleSummaryIndexEbPNSt3__15arrayIjLm5EEE"},
	}
)

// ExactBitcode writes the module with the order of its use lists, which sways
// passes and the back end. With a library that cannot, it is Bitcode.
func (m *Module) ExactBitcode() ([]byte, error) {
	for _, write := range writeOrdered {
		if runtime.GOOS != "windows" && write.present() && openStream.present() && closeStream.present() {
			return m.writeThroughPipe(write)
		}
	}
	return m.Bitcode(), nil
}

func (m *Module) writeThroughPipe(write *function) (data []byte, err error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }() // it was only read
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = io.ReadAll(from)
	}()
	stream := new([128]uint64) // ten times a raw_fd_ostream
	var pin runtime.Pinner
	pin.Pin(stream)
	defer pin.Unpin()
	const no, yes = 0, 1
	at := uintptr(unsafe.Pointer(stream))
	openStream.call(at, to.Fd(), no /* close */, no /* unbuffered */, 0)
	write.call(m.ref, at, yes /* keep the order */, 0, no, 0)
	closeStream.call(at)
	_ = to.Close() // LLVM ends the process if a write fails
	<-done
	return data, err
}
