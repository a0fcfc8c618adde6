package capi

import (
	"iter"
	"unsafe"
)

var (
	getLinkage    = bind("GetLinkage")
	setLinkage    = bind("SetLinkage")
	setComdat     = bind("SetComdat")
	getSection    = bind("GetSection")
	firstAlias    = bind("GetFirstGlobalAlias")
	nextAlias     = bind("GetNextGlobalAlias")
	firstUseOf    = bind("GetFirstUse")
	nextUseOf     = bind("GetNextUse")
	userOfUse     = bind("GetUser")
	argumentCount = bind("GetNumArgOperands")
	countParams   = bind("CountParams")
	isTailCall    = bind("IsTailCall")
	callingConv   = bind("GetFunctionCallConv")
	getModuleFlag = bind("GetModuleFlag")
)

// Linkage is an LLVMLinkage.
type Linkage int

// The linkages that burnish tells apart.
const (
	External            Linkage = 0
	AvailableExternally Linkage = 1
	LinkOnceAny         Linkage = 2
	LinkOnceODR         Linkage = 3
	WeakAny             Linkage = 5
	WeakODR             Linkage = 6
	Appending           Linkage = 7
	Internal            Linkage = 8
	Private             Linkage = 9
)

// Local reports whether other objects cannot name the symbol.
func (l Linkage) Local() bool { return l == Internal || l == Private }

// Linkage returns a function's or global's linkage.
func (v Value) Linkage() Linkage { return Linkage(getLinkage.number(uintptr(v))) }

// SetLinkage changes a function's or global's linkage.
func (v Value) SetLinkage(l Linkage) { setLinkage.call(uintptr(v), uintptr(l)) }

// LeaveComdat takes a function out of its COMDAT group.
func (v Value) LeaveComdat() { setComdat.call(uintptr(v), 0) }

// Section returns the section that the source names for a function or global.
func (v Value) Section() string { return goString(getSection.call(uintptr(v))) }

// Convention returns a function's LLVMCallConv.
func (v Value) Convention() int { return callingConv.number(uintptr(v)) }

// Aliases lists the module's aliases.
func (m *Module) Aliases() iter.Seq[Value] { return chain[Value](firstAlias, nextAlias, m.ref) }

// HasFlag reports whether the module has a flag, such as "PIC Level".
func (m *Module) HasFlag(key string) bool {
	return getModuleFlag.call(m.ref, uintptr(unsafe.Pointer(cString(key))), uintptr(len(key))) != 0
}

// Users lists the instructions and constants that use a value, once for each use.
func (v Value) Users() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for use := range chain[uintptr](firstUseOf, nextUseOf, uintptr(v)) {
			if !yield(Value(userOfUse.call(use))) {
				return
			}
		}
	}
}

// Arguments counts a call's arguments, which are its first operands.
func (v Value) Arguments() int { return argumentCount.number(uintptr(v)) }

// Parameters counts those of a function.
func (v Value) Parameters() int { return countParams.number(uintptr(v)) }

// IsTailCall reports whether a call is marked as one that may become a jump.
func (v Value) IsTailCall() bool { return isTailCall.truth(uintptr(v)) }

// Next returns the instruction after this one in its block, or 0.
func (v Value) Next() Value { return Value(nextInstruction.call(uintptr(v))) }
