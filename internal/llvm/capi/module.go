package capi

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

var (
	contextCreate   = bind("ContextCreate")
	contextDispose  = bind("ContextDispose")
	bufferFromCopy  = bind("CreateMemoryBufferWithMemoryRangeCopy")
	bufferStart     = bind("GetBufferStart")
	bufferSize      = bind("GetBufferSize")
	disposeBuffer   = bind("DisposeMemoryBuffer")
	parseIR         = bind("ParseIRInContext")
	writeBitcode    = bind("WriteBitcodeToMemoryBuffer")
	printModule     = bind("PrintModuleToString")
	verifyModule    = bind("VerifyModule")
	getTarget       = bind("GetTarget")
	stripDebugInfo  = bind("StripModuleDebugInfo")
	targetForTriple = bind("GetTargetFromTriple")
	createMachine   = bind("CreateTargetMachine")
	disposeMachine  = bind("DisposeTargetMachine")
	createOptions   = bind("CreatePassBuilderOptions")
	disposeOptions  = bind("DisposePassBuilderOptions")
	runPasses       = bind("RunPasses")
	errorMessage    = bind("GetErrorMessage")
	disposeError    = bind("DisposeErrorMessage")
)

// Module is IR in a context of its own. LLVMCloneModule breaks computed goto,
// so the way to copy one is Parse of its Bitcode.
type Module struct {
	ref, context, machine uintptr
	// Relocation tells passes which addresses the code may hold. Set it before any has run.
	Relocation Relocation
}

// Relocation is LLVMRelocMode. Zero is the target's default, which opt uses whatever the module's flags say.
type Relocation uintptr

// The models that clang chooses from.
const (
	Static Relocation = 1
	PIC    Relocation = 2
)

// Parse reads bitcode or textual IR. The name stands in messages.
func Parse(name string, data []byte) (*Module, error) {
	m := &Module{context: contextCreate.call()}
	buffer := bufferFromCopy.call(uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), uintptr(unsafe.Pointer(cString(name))))
	var message uintptr
	// The parser takes the buffer.
	if parseIR.truth(m.context, buffer, uintptr(unsafe.Pointer(&m.ref)), uintptr(unsafe.Pointer(&message))) {
		m.Close()
		return nil, errors.New(strings.TrimSpace(takeMessage(message)))
	}
	return m, nil
}

// Close frees the module and all its values.
func (m *Module) Close() {
	if m.machine != 0 {
		disposeMachine.call(m.machine)
	}
	contextDispose.call(m.context)
	*m = Module{}
}

// Bitcode writes the module. The order of use lists is not kept.
func (m *Module) Bitcode() []byte { return takeBuffer(writeBitcode.call(m.ref)) }

func takeBuffer(buffer uintptr) []byte {
	defer disposeBuffer.call(buffer)
	return bytes.Clone(view(bufferStart.call(buffer), bufferSize.call(buffer)))
}

// String returns the textual IR.
func (m *Module) String() string { return takeMessage(printModule.call(m.ref)) }

// Triple returns the target, which may be empty.
func (m *Module) Triple() string { return goString(getTarget.call(m.ref)) }

// StripDebugInfo removes all debug information, and reports whether there was any.
func (m *Module) StripDebugInfo() bool { return stripDebugInfo.truth(m.ref) }

// Verify runs LLVM's verifier.
func (m *Module) Verify() error {
	const returnStatus = 2
	var message uintptr
	broken := verifyModule.truth(m.ref, returnStatus, uintptr(unsafe.Pointer(&message)))
	first, _, _ := strings.Cut(takeMessage(message), "\n")
	if broken {
		return fmt.Errorf("the IR is invalid: %s", first)
	}
	return nil
}

// targetMachine is 0 for a module with no known target. Each function names its own processor.
func (m *Module) targetMachine() uintptr {
	if m.machine != 0 {
		return m.machine
	}
	const defaultLevel, defaultModel = 2, 0
	triple, none := cString(m.Triple()), cString("")
	var target, message uintptr
	if targetForTriple.truth(uintptr(unsafe.Pointer(triple)), uintptr(unsafe.Pointer(&target)), uintptr(unsafe.Pointer(&message))) {
		takeMessage(message)
		return 0
	}
	m.machine = createMachine.call(target, uintptr(unsafe.Pointer(triple)), uintptr(unsafe.Pointer(none)), uintptr(unsafe.Pointer(none)), defaultLevel, uintptr(m.Relocation), defaultModel)
	return m.machine
}

// RunPasses runs a pipeline, written as for opt -passes. An error means that the text was refused.
func (m *Module) RunPasses(pipeline string) error {
	options := createOptions.call()
	defer disposeOptions.call(options)
	if failure := runPasses.call(m.ref, uintptr(unsafe.Pointer(cString(pipeline))), m.targetMachine(), options); failure != 0 {
		message := errorMessage.call(failure)
		defer disposeError.call(message)
		return errors.New(goString(message))
	}
	return nil
}
