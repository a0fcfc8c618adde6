package capi

import (
	"iter"
	"unsafe"
)

var (
	firstFunction    = bind("GetFirstFunction")
	nextFunction     = bind("GetNextFunction")
	firstGlobal      = bind("GetFirstGlobal")
	nextGlobal       = bind("GetNextGlobal")
	firstBlock       = bind("GetFirstBasicBlock")
	nextBlock        = bind("GetNextBasicBlock")
	firstInstruction = bind("GetFirstInstruction")
	nextInstruction  = bind("GetNextInstruction")
	blockTerminator  = bind("GetBasicBlockTerminator")
	valueName        = bind("GetValueName2")
	valueKind        = bind("GetValueKind")
	printValue       = bind("PrintValueToString")
	isDeclaration    = bind("IsDeclaration")
	getOpcode        = bind("GetInstructionOpcode")
	operandCount     = bind("GetNumOperands")
	getOperand       = bind("GetOperand")
	successorCount   = bind("GetNumSuccessors")
	getSuccessor     = bind("GetSuccessor")
	calledValue      = bind("GetCalledValue")
	isFunction       = bind("IsAFunction")
)

// Value is a function, a global, an instruction or a constant. Zero is none.
type Value uintptr

// Block is a basic block.
type Block uintptr

// chain walks one of LLVM's lists. The body may remove the element that it is given.
func chain[T ~uintptr](first, next *function, owner uintptr) iter.Seq[T] {
	return func(yield func(T) bool) {
		for at := first.call(owner); at != 0; {
			after := next.call(at)
			if !yield(T(at)) {
				return
			}
			at = after
		}
	}
}

// Functions lists definitions and declarations.
func (m *Module) Functions() iter.Seq[Value] { return chain[Value](firstFunction, nextFunction, m.ref) }

// Globals lists the global variables.
func (m *Module) Globals() iter.Seq[Value] { return chain[Value](firstGlobal, nextGlobal, m.ref) }

// Blocks lists a function's blocks.
func (v Value) Blocks() iter.Seq[Block] { return chain[Block](firstBlock, nextBlock, uintptr(v)) }

// Instructions lists a block's instructions.
func (b Block) Instructions() iter.Seq[Value] {
	return chain[Value](firstInstruction, nextInstruction, uintptr(b))
}

// Terminator returns a block's last instruction.
func (b Block) Terminator() Value { return Value(blockTerminator.call(uintptr(b))) }

// Name returns a value's name, which may be empty.
func (v Value) Name() string {
	var size uintptr
	text := valueName.call(uintptr(v), uintptr(unsafe.Pointer(&size)))
	return string(view(text, size))
}

// Kind returns the value's LLVMValueKind, as numbered up to LLVM 22.
func (v Value) Kind() int {
	kind := valueKind.number(uintptr(v))
	if library.major >= 23 && kind > KindInteger { // byte constants came in there, and count as integers
		kind--
	}
	return kind
}

// String prints a value as IR.
func (v Value) String() string { return takeMessage(printValue.call(uintptr(v))) }

// IsDeclaration reports whether a function or global is defined elsewhere.
func (v Value) IsDeclaration() bool { return isDeclaration.truth(uintptr(v)) }

// Opcode returns an instruction's LLVMOpcode.
func (v Value) Opcode() int { return getOpcode.number(uintptr(v)) }

// Operands counts an instruction's or a constant's operands.
func (v Value) Operands() int { return operandCount.number(uintptr(v)) }

// Operand returns one of the operands.
func (v Value) Operand(i int) Value { return Value(getOperand.call(uintptr(v), uintptr(i))) }

// Successors counts a terminator's successors.
func (v Value) Successors() int { return successorCount.number(uintptr(v)) }

// Successor returns one of a terminator's successors.
func (v Value) Successor(i int) Block { return Block(getSuccessor.call(uintptr(v), uintptr(i))) }

// Callee returns the function that a call or invoke names, or 0 for an indirect call or inline assembly.
func (v Value) Callee() Value { return Value(isFunction.call(calledValue.call(uintptr(v)))) }
