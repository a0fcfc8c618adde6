package capi

import "unsafe"

var (
	valueType       = bind("TypeOf")
	globalValueType = bind("GlobalGetValueType")
	calledType      = bind("GetCalledFunctionType")
	typeKind        = bind("GetTypeKind")
	integerWidth    = bind("GetIntTypeWidth")
	printType       = bind("PrintTypeToString")
	constInteger    = bind("ConstInt")
	switchCaseValue = bind("GetSwitchCaseValue")
	dataLayout      = bind("GetDataLayoutStr")
	setIdentifier   = bind("SetModuleIdentifier")
	setSourceName   = bind("SetSourceFileName")
	attributeKind   = bind("GetEnumAttributeKindForName")
	enumAttribute   = bind("GetEnumAttributeAtIndex")
	dropAttribute   = bind("RemoveEnumAttributeAtIndex")
)

// Some values of LLVMValueKind.
const (
	KindArgument    = 0
	KindFunction    = 5
	KindInteger     = 18
	KindInstruction = 24

	kindMetadata = 22
)

// IsConstantKind reports whether values of a kind are constants. Functions and globals are.
func IsConstantKind(kind int) bool {
	return kind >= KindFunction && kind < kindMetadata || kind > KindInstruction
}

// Type is the type of a value. Equal types of one module are the same Type.
type Type uintptr

// Type returns the value's type.
func (v Value) Type() Type { return Type(valueType.call(uintptr(v))) }

// ValueType returns the type of what a function or global holds.
func (v Value) ValueType() Type { return Type(globalValueType.call(uintptr(v))) }

// CalledType returns the function type with which a call is made.
func (v Value) CalledType() Type { return Type(calledType.call(uintptr(v))) }

// IntegerBits returns an integer type's width, and 0 for other types.
func (t Type) IntegerBits() int {
	const integer = 8
	if typeKind.number(uintptr(t)) != integer {
		return 0
	}
	return integerWidth.number(uintptr(t))
}

// String prints the type as IR.
func (t Type) String() string { return takeMessage(printType.call(uintptr(t))) }

// IsInteger reports whether a value of an integer type, of any width, is the constant n.
func (v Value) IsInteger(n uint32) bool {
	return v == Value(constInteger.call(uintptr(v.Type()), uintptr(n), 0))
}

// CaseValue returns the constant that leads a switch to its successor i, from 1.
func (v Value) CaseValue(i int) Value {
	if library.major >= 22 { // where the values ceased to be operands
		return Value(switchCaseValue.call(uintptr(v), uintptr(i)))
	}
	return v.Operand(2 * i)
}

// DataLayout returns the module's data layout string.
func (m *Module) DataLayout() string { return goString(dataLayout.call(m.ref)) }

// Rename sets the module's identifier and the name of its source file.
func (m *Module) Rename(name string) {
	setIdentifier.call(m.ref, uintptr(unsafe.Pointer(cString(name))), uintptr(len(name)))
	setSourceName.call(m.ref, uintptr(unsafe.Pointer(cString(name))), uintptr(len(name)))
}

// wholeFunction is LLVMAttributeFunctionIndex.
const wholeFunction = uintptr(^uint32(0))

var attributeKinds = map[string]uintptr{}

func kindOfAttribute(name string) uintptr {
	kind, known := attributeKinds[name]
	if !known {
		kind = uintptr(attributeKind.number(uintptr(unsafe.Pointer(cString(name))), uintptr(len(name))))
		attributeKinds[name] = kind
	}
	return kind
}

// HasAttribute reports whether a function has one of LLVM's own attributes, such as noinline.
func (v Value) HasAttribute(name string) bool {
	return enumAttribute.call(uintptr(v), wholeFunction, kindOfAttribute(name)) != 0
}

// RemoveAttribute takes one of LLVM's own attributes from a function.
func (v Value) RemoveAttribute(name string) {
	dropAttribute.call(uintptr(v), wholeFunction, kindOfAttribute(name))
}
